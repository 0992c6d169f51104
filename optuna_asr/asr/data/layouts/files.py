"""Finding a corpus's files, and telling from their names which split they are."""

import math
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from optuna_asr.errors import InputError

AUDIO_SUFFIXES = (
    *(".wav", ".flac", ".sph", ".nist", ".wv1", ".aiff", ".aif", ".au"),
    *(".opus", ".ogg", ".mp3"),
)
_SPLITS = {
    "train": "train|training",
    "dev": "dev|devel|development|val|valid|validation",
    "test": "test|testing|eval|evaluation",
}


def split_named(name: str) -> str | None:
    """Return the split that a name such as ``cuts_dev-clean`` or ``test_dev93`` speaks of."""
    words = set(re.findall("[a-z]+", name.lower()))
    for split in ("dev", "train", "test"):
        if words & set(_SPLITS[split].split("|")):
            return split
    return None


def by_split(paths: Iterable[Path]) -> dict[str, list[Path]]:
    """Group files or folders by split. One named for its split alone hides the others of it.

    Those of no split, such as Common Voice's ``validated.tsv``, count only if none is for training.
    """
    groups: dict[str | None, list[Path]] = {}
    for path in sorted(paths):
        groups.setdefault(split_named(path.name), []).append(path)
    unnamed = groups.pop(None, [])
    if unnamed:
        groups.setdefault("train", unnamed)
    return {
        split: [p for p in own if p.name.lower().split(".")[0] == split] or own
        for split, own in groups.items()
        if split
    }


def walk(root: Path) -> Iterator[Path]:
    """Yield every file that is not hidden, in order, following links but never in a circle."""
    seen = set()
    for parent, folders, names in os.walk(root, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        yield from (Path(parent, name) for name in sorted(names) if not name.startswith("."))


def audio_by_name(files: Iterable[Path]) -> dict[str, Path]:
    """Index recordings by their lower-case name without the extension. A lossless one wins."""
    audio = [file for file in files if file.suffix.lower() in AUDIO_SUFFIXES]
    audio.sort(key=lambda file: -AUDIO_SUFFIXES.index(file.suffix.lower()))
    return {file.stem.lower(): file for file in audio}


class AudioFiles:
    """Finds a recording by its path without the extension, listing each folder once."""

    def __init__(self) -> None:
        self._folders: dict[Path, dict[str, Path]] = {}

    def find(self, folder: Path, name: str) -> Path:
        if folder not in self._folders:
            self._folders[folder] = audio_by_name(folder.glob("*"))
        return self._folders[folder].get(name.lower()) or folder / f"{name}.wav"


def locate(name: str, listing: Path) -> str:
    """Find a path that a ``listing`` gives: from its folder, one of those above, or here."""
    folder = str(listing.parent)
    bases = [folder, f"{folder}/clips", *map(str, listing.parents[1:4]), "."]
    spellings = dict.fromkeys([name, os.path.expanduser(name.replace("\\", "/"))])  # noqa: PTH111
    tries = (os.path.join(base, spelling) for base in bases for spelling in spellings)  # noqa: PTH118
    found = next(filter(os.path.isfile, tries), os.path.join(folder, name))  # noqa: PTH118
    return os.path.abspath(found)  # noqa: PTH100  (pathlib costs more than all else here)


def seconds(text: Any, where: str) -> float:
    """Read ``61.5``, ``61,5`` or ``1:01.5``."""
    try:
        parts = [float(part) for part in str(text).replace(",", ".").split(":")]
    except ValueError:
        parts = [math.nan]
    if not all(abs(part) < 1e9 for part in parts) or len(parts) > 3:
        raise InputError(f"{where}: {str(text)[:60]!r} is not a time in seconds.")
    return sum(part * 60**i for i, part in enumerate(reversed(parts)))
