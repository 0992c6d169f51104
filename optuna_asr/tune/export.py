"""Copying a recogniser out of the cache."""

import filecmp
import itertools
import shutil
from pathlib import Path

from filelock import FileLock

from optuna_asr.archive import INDEX
from optuna_asr.errors import InputError
from optuna_asr.flow.store import MARKER

NO_RECOGNIZER = "Nothing is exported: this recipe gives no recogniser."


def is_model(folder: Path) -> bool:
    return (folder / "MLmodel").is_file() and (folder / INDEX).is_file()


def check_target(target: Path | None) -> None:
    if (
        target
        and target.exists()
        and not is_model(target)
        and (target.is_file() or any(target.iterdir()))
    ):
        raise InputError(
            f"{target} exists and is not an exported model. Name another with --export."
        )


def export(source: Path, target: Path) -> Path:
    """Copy a model. Another that is there already is kept, as ``TARGET.1`` and so on."""
    check_target(target := target.resolve())
    names = [path.name for path in source.iterdir() if path.name != MARKER]
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_name(f".{target.name}.lock")):
        if len(filecmp.cmpfiles(source, target, names, shallow=False)[0]) < len(names):
            partial = target.with_name(f".{target.name}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            for name in names:
                shutil.copyfile(source / name, partial / name)
            if is_model(target):
                spares = (Path(f"{target}.{n}") for n in itertools.count(1))
                target.rename(next(path for path in spares if not path.exists()))
            partial.rename(target)
    return target
