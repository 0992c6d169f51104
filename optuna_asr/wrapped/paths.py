"""The files that a command's words name. A word may be any text."""

import os
from pathlib import Path

from optuna_asr.wrapped.shell import UNKNOWN

_SYSTEM_FOLDERS = ("/bin", "/sbin", "/usr/bin", "/usr/sbin")


def joined(folder: Path, word: str) -> Path:
    """Return the path that a word names in a folder. Links stay as they are where possible."""
    if word.startswith("~/"):
        return Path.home() / word[2:]
    path = folder / word
    if ".." not in path.parts or UNKNOWN in str(path):
        return path
    if path.name == "..":
        return _real(path)
    return _real(path.parent) / path.name


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def is_system(path: Path) -> bool:
    return str(path.parent) in _SYSTEM_FOLDERS or str(_real(path).parent) in _SYSTEM_FOLDERS


def is_file(path: Path) -> bool:
    # Unlike Path.is_file, this accepts any word: one that is too long for a name, for example.
    return os.path.isfile(path)  # noqa: PTH113


def is_folder(path: Path) -> bool:
    return os.path.isdir(path)  # noqa: PTH112
