"""A cache entry's seal: the record by which damage to its files is noticed."""

import contextlib
import hashlib
import json
import os
import secrets
import stat
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

from optuna_asr.flow.contents import Places, checksum_of, read_contents

SEAL = "seal.json"


class DamageError(Exception):
    """An entry is not as it was written. The message says in what way."""


class FileRecord(NamedTuple):
    size: int
    mtime_ns: int
    checksum: str


@dataclass(frozen=True)
class Seal:
    """What an entry held when its stage finished.

    Attributes:
        files: Each file and link, by its path within the entry.
        content: A digest of the files and of ``inputs``. Logs, timings and ``places`` do not count.
        inputs: The ``content`` of each entry that it was made from, by that entry's key.
        places: The absolute paths of movable folders that its files hold.
        edition: A token that differs for each computation, even of the same content.
        written_into: The ``edition`` of each earlier entry that its stage wrote into, by key.
    """

    files: dict[str, FileRecord]
    content: str
    inputs: dict[str, str]
    places: list[str]
    edition: str
    written_into: dict[str, str]

    @classmethod
    def of(
        cls, folder: Path, places: Places, inputs: dict[str, str], written_into: dict[str, str]
    ) -> Self:
        """Read every file of a finished stage."""
        files = {}
        essences = {}
        found: set[str] = set()
        for name, status in files_in(folder):
            with contextlib.suppress(FileNotFoundError, PermissionError):
                contents = read_contents(folder, name, places)
                files[name] = FileRecord(status.st_size, status.st_mtime_ns, contents.checksum)
                found |= contents.places
                if contents.essence:
                    essences[name] = contents.essence
        return cls(
            files=files,
            content=_digest([essences, inputs]),
            inputs=inputs,
            places=sorted(found),
            edition=secrets.token_hex(8),
            written_into=written_into,
        )

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Return the seal in ``folder``, or raise :class:`DamageError`."""
        try:
            stored = json.loads((folder / SEAL).read_bytes())
            fields = stored["seal"]
            if stored["checksum"] != _digest(fields):
                raise ValueError
            files = {name: FileRecord(*record) for name, record in fields.pop("files").items()}
            return cls(files=files, **fields)
        except FileNotFoundError:
            raise DamageError(f"it has no {SEAL}") from None
        except (OSError, ValueError, TypeError, KeyError):
            raise DamageError(f"{SEAL} cannot be read") from None

    def write(self, folder: Path) -> None:
        partial = folder / f"{SEAL}.partial"
        partial.write_text(json.dumps({"seal": vars(self), "checksum": _digest(vars(self))}))
        partial.replace(folder / SEAL)

    def touched(self, folder: Path) -> list[str]:
        """List the files that are gone, or have another size or date. None is opened."""
        names = []
        for name, record in self.files.items():
            try:
                status = os.lstat(f"{folder}/{name}")
            except OSError:
                names.append(name)
                continue
            if (status.st_size, status.st_mtime_ns) != (record.size, record.mtime_ns):
                names.append(name)
        return names

    def verified(self, folder: Path, allow_appends: bool) -> Self:
        """Return the seal with the files' present dates, or raise :class:`DamageError`."""
        files = dict(self.files)
        for name in self.touched(folder):
            try:
                files[name] = _verified(folder / name, name, files[name], allow_appends)
            except FileNotFoundError:
                raise DamageError(f"{name} is missing") from None
            except OSError:
                raise DamageError(f"{name} cannot be read") from None
        return replace(self, files=files)

    def with_edits(self, folder: Path, places: Places) -> Self:
        """Return the seal with its files as they are now, and the same ``content``.

        Added files stay outside it: they belong to the later stage, whose next run replaces them.
        """
        files = dict(self.files)
        found = set(self.places)
        for name in self.touched(folder):
            try:
                status = (folder / name).lstat()
                contents = read_contents(folder, name, places)
            except OSError:
                del files[name]
                continue
            files[name] = FileRecord(status.st_size, status.st_mtime_ns, contents.checksum)
            found |= contents.places
        return replace(self, files=files, places=sorted(found))


def _verified(path: Path, name: str, record: FileRecord, allow_appends: bool) -> FileRecord:
    status = path.lstat()
    has_grown = allow_appends and status.st_size > record.size
    if status.st_size != record.size and not has_grown:
        raise DamageError(f"{name} has {status.st_size} bytes, not {record.size}")
    if checksum_of(path, record.size) != record.checksum:
        raise DamageError(f"{name} has changed")
    checksum = checksum_of(path) if has_grown else record.checksum
    return FileRecord(status.st_size, status.st_mtime_ns, checksum)


def files_in(folder: Path) -> Iterator[tuple[str, os.stat_result]]:
    """Yield the regular files and the links, at any depth. Links are not followed."""
    for parent, folders, files in os.walk(folder):
        for name in (*folders, *files):
            path = Path(parent, name)
            with contextlib.suppress(FileNotFoundError):
                status = path.lstat()
                if stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode):
                    yield path.relative_to(folder).as_posix(), status


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
