"""Stamps of the data and the code that a command reads."""

import glob
import hashlib
import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from optuna_asr.errors import InputError
from optuna_asr.wrapped.scripts import code_files
from optuna_asr.wrapped.stamps import code_stamp, data_stamp

_IGNORED = (".", "__pycache__", "mlruns", "mlflow.db", "optuna.db")  # how such names start


def fingerprint(pattern: str, folder: Path) -> dict[str, str]:
    """Return a stamp for each file of a declared input, by its path relative to ``folder``.

    Args:
        pattern: A file, a folder or a glob pattern. If it is absolute and outside ``folder``, its
            files keep their absolute paths, which stay the same when ``folder`` moves.
        folder: Where the command runs.

    Raises:
        InputError: The pattern names nothing, or a file cannot be read.
    """
    folder = folder.absolute()
    expanded = os.path.expanduser(pattern)  # noqa: PTH111
    if os.path.exists(folder / expanded):  # noqa: PTH110
        names = [expanded]
    else:
        names = sorted(glob.glob(expanded, root_dir=folder, recursive=True))  # noqa: PTH207
    if not names:
        raise InputError(f"The input {pattern!r} names nothing in {folder}.")

    stamps = {}
    visited: set[Path] = set()
    try:
        for name in names:
            for path in _files_under(folder / name, visited):
                shown = path.relative_to(folder) if path.is_relative_to(folder) else path
                try:
                    stamps[str(shown)] = data_stamp(path)
                except FileNotFoundError:
                    continue  # removed since its folder was listed
    except OSError as error:
        raise InputError(f"Cannot read the input {error.filename}: {error.strerror}.") from None
    return stamps


def _files_under(path: Path, visited: set[Path]) -> Iterator[Path]:
    """Yield the regular files at or below a path. Links are followed, to each folder once."""
    if path.is_file():
        yield path
    elif path.is_dir() and path.resolve() not in visited:
        visited.add(path.resolve())
        for child in sorted(path.iterdir()):
            if not child.name.startswith(_IGNORED):
                yield from _files_under(child, visited)


def code_of(words: Sequence[str], folder: Path) -> dict[str, str]:
    """Return a stamp for each script, module, program and configuration that a command runs.

    Files are named by their paths relative to ``folder``. Programs on ``PATH`` have their bare
    names, and modules on ``PYTHONPATH`` their paths below it, so no name is absolute.

    Args:
        words: The command line. A word with a placeholder in it names no file.
        folder: Where the command runs.
    """
    return code_stamps(code_files(words, folder))


def code_stamps(files: Mapping[Path, str]) -> dict[str, str]:
    """Return a stamp for each name that :func:`code_files` has given."""
    stamps: dict[str, list[str]] = defaultdict(list)
    for path, name in files.items():
        try:
            stamps[name].append(code_stamp(path))
        except OSError:
            continue  # a program may be executable without being readable
    return {name: _combined(stamps[name]) for name in sorted(stamps) if stamps[name]}


def _combined(stamps: list[str]) -> str:
    """Return one stamp for files that share a name, such as a local script and one on PATH."""
    if len(stamps) == 1:
        return stamps[0]
    return hashlib.sha256(" ".join(sorted(stamps)).encode()).hexdigest()
