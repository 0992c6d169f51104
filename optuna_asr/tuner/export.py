"""Copying a model out of the cache, and finding it again.

The target folder is filled in place and never renamed, because it may be a mount point.
"""

import contextlib
import fcntl
import filecmp
import itertools
import json
import os
import shutil
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from optuna_asr.archive import INDEX
from optuna_asr.errors import InputError
from optuna_asr.flow.store import BOOKKEEPING

NO_MODEL = "Nothing is exported: the recipe has given no model. A command must write it to {out}."
_LABEL = ".optuna-asr.json"  # written last
_INCOMING = ".optuna-asr-incoming"
_EARLIER = "earlier"
_FILE_SYSTEM_OWN = "lost+found"
_NOT_THE_MODEL = (*BOOKKEEPING, _LABEL)


@dataclass(frozen=True)
class _Label:
    """Says which systems have the model in a folder, and how large each of its files is."""

    keys: list[str]
    sizes: dict[str, int]

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        try:
            return cls(**json.loads((folder / _LABEL).read_bytes()))
        except (OSError, ValueError, TypeError):
            return None


def is_recognizer(folder: Path) -> bool:
    return (folder / "MLmodel").is_file() and (folder / INDEX).is_file()


def check_target(target: Path) -> None:
    """Raise unless a model can be put at ``target`` without mixing it with the user's files."""
    existing = next(path for path in (target, *target.absolute().parents) if path.exists())
    if existing == target and (target.is_file() or not _is_ours_or_empty(target)):
        raise InputError(
            f"{target} exists and is not an exported model. Name another with --export."
        )
    if not existing.is_dir() or not os.access(existing, os.W_OK):
        raise InputError(f"Cannot write a model to {target}. Name another folder with --export.")


def _is_ours_or_empty(folder: Path) -> bool:
    if (folder / _LABEL).exists() or (folder / _INCOMING).exists() or is_recognizer(folder):
        return True
    return not _contents(folder)


def export(source: Path, target: Path, key: str) -> Path:
    """Copy a model, and label it with ``key``. Another that is there already is kept aside."""
    target = target.resolve()
    check_target(target)
    target.mkdir(parents=True, exist_ok=True)
    sizes = {name: _size(source / name) for name in _files(source)}
    with _locked(target):
        label = _Label.read(target)
        if label and label.sizes == sizes and _are_equal(source, target, list(sizes)):
            keys = sorted({*label.keys, key})
        else:
            keys = [key]
            _replace(target, source)
        (target / _LABEL).write_text(json.dumps(asdict(_Label(keys, sizes))))
        shutil.rmtree(target / _INCOMING, ignore_errors=True)
    return target


def locate(target: Path, key: str) -> Path | None:
    """Return the folder that holds the whole model ``key``: ``target``, or where it was kept."""
    earlier = itertools.takewhile(Path.exists, _places_aside(target))
    return next((folder for folder in (target, *earlier) if _holds(folder, key)), None)


def _holds(folder: Path, key: str) -> bool:
    label = _Label.read(folder)
    if label is None or key not in label.keys:
        return False
    try:
        return all(_size(folder / name) == size for name, size in label.sizes.items())
    except OSError:
        return False


def _replace(target: Path, source: Path) -> None:
    incoming = target / _INCOMING
    shutil.rmtree(incoming, ignore_errors=True)
    _copy(source, incoming)
    _move_aside(target)
    for path in incoming.iterdir():
        path.rename(target / path.name)


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with contextlib.suppress(OSError):  # NFS locks only files that are open for writing
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _files(model: Path) -> list[str]:
    """List a model's files by their relative paths, without the cache's own."""
    paths = (path.relative_to(model) for path in model.rglob("*") if path.is_file())
    return [str(path) for path in paths if str(path) not in _NOT_THE_MODEL]


def _size(file: Path) -> int:
    return file.stat().st_size


def _are_equal(source: Path, target: Path, names: list[str]) -> bool:
    same, _, _ = filecmp.cmpfiles(source, target, names, shallow=False)
    return len(same) == len(names)


def _copy(source: Path, copy: Path) -> None:
    """Copy a folder. A link becomes what it points to, unless that is a folder of the user's."""
    real_source = source.resolve()
    cache = next((folder for folder in real_source.parents if folder.name == "stages"), real_source)

    def copy_folder(folder: Path, to: Path, ancestors: frozenset[Path]) -> None:
        to.mkdir()
        for path in folder.iterdir():
            real = Path(os.path.realpath(path))
            if folder == source and path.name in _NOT_THE_MODEL:
                continue
            if path.is_file():
                shutil.copy(path, to / path.name)
            elif path.is_dir() and not real.is_relative_to(cache):
                (to / path.name).symlink_to(real)
            elif path.is_dir() and real not in ancestors:
                copy_folder(path, to / path.name, ancestors | {real})

    copy_folder(source, copy, frozenset({real_source}))


def _contents(target: Path) -> list[Path]:
    """List what belongs to the model in ``target``."""
    aside = set(itertools.takewhile(Path.exists, _places_aside(target)))
    others = {target / _INCOMING, target / _FILE_SYSTEM_OWN, *aside}
    return [path for path in target.iterdir() if path not in others]


def _move_aside(target: Path) -> None:
    if contents := _contents(target):
        aside = next(folder for folder in _places_aside(target) if not folder.exists())
        aside.mkdir()
        for path in contents:
            shutil.move(path, aside / path.name)


def _places_aside(target: Path) -> Iterator[Path]:
    """Yield ``TARGET.1`` and so on. What lies beside a mount point may be lost with a container."""
    inside = os.path.ismount(target) or not os.access(target.parent, os.W_OK)
    base = target / _EARLIER if inside else target
    return (Path(f"{base}.{n}") for n in itertools.count(1))
