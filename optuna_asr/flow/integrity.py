"""Checking a cache entry against its seal, while later stages may be writing into it.

Such a stage, an editor, leaves a note in the entry and keeps it locked. While a note is locked, any
change may be that editor's work. A note that is not locked was left by an editor that was killed.
"""

import contextlib
import fcntl
import secrets
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock

from optuna_asr.flow.contents import Places
from optuna_asr.flow.seal import DamageError, Seal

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


@contextlib.contextmanager
def editing(folder: Path, lock: FileLock, places: Places) -> Iterator[None]:
    """Allow changes to an entry's files, and seal it again afterwards, even after an error."""
    note = folder / f"{_NOTE}{secrets.token_hex(8)}"
    with contextlib.ExitStack() as cleanup:
        # No note can be left in another user's entry, which cannot be edited either.
        with lock, contextlib.suppress(PermissionError, FileNotFoundError):
            file = cleanup.enter_context(note.open("wb"))
            fcntl.flock(file, fcntl.LOCK_EX)
        try:
            yield
        finally:
            with lock, contextlib.suppress(DamageError, OSError):
                if note.exists():  # or else the entry has been computed again
                    seal = Seal.read(folder)
                    _replace_seal(folder, seal, seal.with_edits(folder, places))
                    note.unlink()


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
