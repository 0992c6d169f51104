"""Checking a cache entry against its seal, while later stages may be writing into it.

Such a stage, an editor, leaves a note in the entry and keeps it locked. While a note is locked, any
change may be that editor's work. A note that is not locked was left by an editor that was killed.
"""

import contextlib
import fcntl
import secrets
from pathlib import Path
from typing import Self

from filelock import FileLock

from optuna_asr.flow.contents import Places, is_log
from optuna_asr.flow.marker import MARKER
from optuna_asr.flow.seal import SEAL, DamageError, Seal, files_in

_NOTE = ".editor-"


def checked_seal(folder: Path, lock: FileLock) -> Seal:
    """Return the seal of an intact entry, or raise :class:`DamageError`.

    Args:
        folder: The entry.
        lock: The lock of whoever rewrites its seal. It is taken only if a file has been touched.
    """
    seal = Seal.read(folder)
    if not seal.touched(folder):
        return seal
    with lock:
        seal = Seal.read(folder)  # another process may have renewed it meanwhile
        notes = _notes(folder)
        if any(map(_is_locked, notes)):
            return seal
        renewed = seal.verified(folder, allow_appends=bool(notes))
        with contextlib.suppress(OSError):  # the next use then reads the files again
            _replace_seal(folder, seal, renewed)
        return renewed


class Editor:
    """Allows changes to an entry's files, and seals it again on exit, even after an error.

    Attributes:
        written_edition: After exit, the entry's edition if more than logs were written into it.
    """

    def __init__(self, folder: Path, lock: FileLock, places: Places) -> None:
        self.written_edition: str | None = None
        self._folder = folder
        self._lock = lock
        self._places = places
        self._note = folder / f"{_NOTE}{secrets.token_hex(8)}"
        self._open_note = contextlib.ExitStack()

    def __enter__(self) -> Self:
        # No note can be left in another user's entry, which cannot be edited either.
        with self._lock, contextlib.suppress(PermissionError, FileNotFoundError):
            file = self._open_note.enter_context(self._note.open("wb"))
            fcntl.flock(file, fcntl.LOCK_EX)
        return self

    def __exit__(self, *_: object) -> None:
        # If the note is gone, the entry has been computed again meanwhile.
        with self._lock, self._open_note, contextlib.suppress(DamageError, OSError):
            began = self._note.stat().st_ctime_ns
            seal = Seal.read(self._folder)
            if _written_since(self._folder, began):
                self.written_edition = seal.edition
            _replace_seal(self._folder, seal, seal.with_edits(self._folder, self._places))
            self._note.unlink()


def _written_since(folder: Path, time_ns: int) -> bool:
    """Say whether a file other than a log, or the cache's own, was added or changed since then."""
    return any(
        status.st_ctime_ns >= time_ns
        for name, status in files_in(folder)
        if not is_log(name) and not name.startswith((_NOTE, SEAL, MARKER))
    )


def _replace_seal(folder: Path, old: Seal, new: Seal) -> None:
    """Write a seal that covers what killed editors did, and remove their notes."""
    if new != old:
        new.write(folder)
    for note in _notes(folder):
        if not _is_locked(note):
            note.unlink(missing_ok=True)


def _notes(folder: Path) -> list[Path]:
    return list(folder.glob(f"{_NOTE}*"))


def _is_locked(note: Path) -> bool:
    try:
        with note.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
