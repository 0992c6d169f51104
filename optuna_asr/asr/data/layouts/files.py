"""What the corpus readers share: finding files, telling splits from names, and parsing times."""

import math
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from optuna_asr.errors import InputError

_LOSSLESS_SUFFIXES = (".wav", ".flac", ".sph", ".nist", ".wv1", ".aiff", ".aif", ".au")
_LOSSY_SUFFIXES = (".opus", ".ogg", ".mp3")
AUDIO_SUFFIXES = _LOSSLESS_SUFFIXES + _LOSSY_SUFFIXES  # the preferred one first

# Tried in order, so Kaldi's `train_dev` and `test_dev93` are both dev sets.
_SPLIT_WORDS = {
    "dev": {"dev", "devel", "development", "val", "valid", "validation"},
    "train": {"train", "training"},
    "test": {"test", "testing", "eval", "evaluation"},
}
_MAX_TIME_FIELDS = 3  # hours, minutes and seconds
_MAX_TIME_VALUE = 1e9


def split_named(name: str) -> str | None:
    """Return "train", "dev" or "test" if a word of ``name`` gives it, as in ``cuts_dev-clean``."""
    words = set(re.findall("[a-z]+", name.lower()))
    for split, split_words in _SPLIT_WORDS.items():
        if words & split_words:
            return split
    return None


def by_split(paths: Iterable[Path]) -> dict[str, list[Path]]:
    """Group files or folders by the split that their names give.

    If one is named exactly after its split, the others of that split are dropped: ``train`` is
    used, and ``train_10k`` is not. Those whose names give no split, such as Common Voice's
    ``validated.tsv``, are used for training, unless another is named for training.
    """
    groups: dict[str, list[Path]] = {}
    without_split = []
    for path in sorted(paths):
        split = split_named(path.name)
        if split:
            groups.setdefault(split, []).append(path)
        else:
            without_split.append(path)
    if without_split and "train" not in groups:
        groups["train"] = without_split

    chosen = {}
    for split, group in groups.items():
        exactly_named = [path for path in group if path.name.lower().split(".")[0] == split]
        chosen[split] = exactly_named or group
    return chosen


def if_exists(path: Path) -> Path | None:
    """Return ``path``, or None if there is no such file."""
    return path if path.exists() else None


def walk(root: Path) -> Iterator[Path]:
    """Yield every file under ``root`` that is not hidden, in sorted order.

    Symbolic links are followed, but no folder is visited twice.
    """
    visited = set()
    # os.walk descends only into the names that are left in `folders`.
    for parent, folders, names in os.walk(root, followlinks=True):
        real_path = os.path.realpath(parent)
        if real_path in visited:
            folders.clear()
            continue
        visited.add(real_path)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        for name in sorted(names):
            if not name.startswith("."):
                yield Path(parent, name)


def files_by_relative_path(root: Path) -> dict[str, Path]:
    """Index the files under ``root`` by lower-case relative path, as discs vary in case."""
    return {path.relative_to(root).as_posix().lower(): path for path in walk(root)}


def audio_by_name(files: Iterable[Path]) -> dict[str, Path]:
    """Index the audio among ``files`` by lower-case name, without the extension.

    Of files that share a name, the one whose format comes first in ``AUDIO_SUFFIXES`` is kept.
    """
    audio = [file for file in files if file.suffix.lower() in AUDIO_SUFFIXES]
    # The preferred formats go last, so that they overwrite the others.
    audio.sort(key=lambda file: AUDIO_SUFFIXES.index(file.suffix.lower()), reverse=True)
    return {file.stem.lower(): file for file in audio}


class AudioFiles:
    """Finds audio files whose extension and letter case are unknown, listing each folder once."""

    def __init__(self) -> None:
        self._folders: dict[Path, dict[str, Path]] = {}

    def find(self, folder: Path, name: str) -> Path:
        """Return the audio file ``name`` in ``folder``, or ``name.wav`` if there is none."""
        if folder not in self._folders:
            self._folders[folder] = audio_by_name(folder.glob("*"))
        return self._folders[folder].get(name.lower()) or folder / f"{name}.wav"


def locate(name: str, listing: Path) -> str:
    """Return the absolute path of a file that a table, manifest or ``wav.scp`` refers to.

    A relative path is tried from the listing's folder, from its ``clips`` folder (Common Voice),
    from the three folders above, and from the working directory. If the file is in none of them,
    the first is assumed.

    Args:
        name: The path as it is written. It may use ``~`` or backslashes.
        listing: The file in which it is written.
    """
    # This runs for every row of a table, and pathlib would cost more than all the rest of it.
    folder = str(listing.parent)
    folders_above = [str(parent) for parent in listing.parents[1:4]]
    expanded = os.path.expanduser(name.replace("\\", "/"))  # noqa: PTH111
    spellings = [name] if expanded == name else [name, expanded]
    for base in (folder, f"{folder}/clips", *folders_above, "."):
        for spelling in spellings:
            candidate = os.path.join(base, spelling)  # noqa: PTH118
            if os.path.isfile(candidate):  # noqa: PTH113
                return os.path.abspath(candidate)  # noqa: PTH100
    return os.path.abspath(os.path.join(folder, name))  # noqa: PTH100, PTH118


def seconds(text: Any, where: str) -> float:
    """Parse a time such as ``61.5``, ``61,5`` or ``1:01.5`` into seconds.

    Args:
        text: The time, as text or as a number.
        where: The file and line that hold it, for the error message.
    """
    try:
        fields = [float(field) for field in str(text).replace(",", ".").split(":")]
    except ValueError:
        fields = [math.nan]
    in_range = all(abs(field) < _MAX_TIME_VALUE for field in fields)  # false for NaN too
    if not in_range or len(fields) > _MAX_TIME_FIELDS:
        raise InputError(f"{where}: {str(text)[:60]!r} is not a time in seconds.")
    return sum(field * 60**i for i, field in enumerate(reversed(fields)))
