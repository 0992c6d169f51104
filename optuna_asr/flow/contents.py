"""Reading the files of a cache entry: their checksums, and the absolute paths that they hold."""

import functools
import gzip
import hashlib
import json
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from optuna_asr import archive

_CHUNK = 1 << 20
_LOG = re.compile(r"(^|/)logs?/|(^|[/._-])log(\.\d+|\.txt)?$|(^|/)(nohup\.out$|events\.out\.)")
_TIMINGS = ("seconds", "rtf")  # metrics that differ between two runs of the same computation


class Contents(NamedTuple):
    """What a file holds.

    Attributes:
        checksum: The SHA-256 of its bytes, or of a link's target.
        essence: A digest that is the same wherever and whenever the file was made. A log has none.
        places: The absolute paths in it, of those that were looked for. A log has none.
    """

    checksum: str
    essence: str = ""
    places: frozenset[str] = frozenset()


class Places:
    """Folders whose absolute paths are looked for, as given and with their links resolved."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self.paths = {str(path) for f in folders for path in (f.absolute(), f.resolve())}
        spellings = {os.fsencode(path): path for path in self.paths}
        spellings |= {json.dumps(path)[1:-1].encode(): path for path in self.paths}
        # The cache may lie within another place, so the longer path is tried first.
        self._spellings = dict(sorted(spellings.items(), key=lambda item: -len(item[0])))

    def search(self, chunks: Iterable[bytes]) -> tuple[str, frozenset[str]]:
        """Return the checksum of some bytes, and the paths that they hold."""
        overlap = max(map(len, self._spellings), default=1)
        checksum = hashlib.sha256()
        found = set()
        tail = b""
        for chunk in chunks:
            checksum.update(chunk)
            seam = tail + chunk[:overlap]
            for spelling, path in self._spellings.items():
                if spelling in chunk or spelling in seam:
                    found.add(path)
            tail = chunk[-overlap:]
        return checksum.hexdigest(), frozenset(found)

    def checksum_without(self, lines: Iterable[bytes]) -> str:
        """Return the checksum of some lines, with one sign in place of any of the paths."""
        checksum = hashlib.sha256()
        for line in lines:
            for spelling in self._spellings:
                line = line.replace(spelling, b"\0")
            checksum.update(line)
        return checksum.hexdigest()


def is_log(name: str) -> bool:
    """Say whether a path within an entry is named as logs are."""
    return bool(_LOG.search(name.lower()))


def read_contents(folder: Path, name: str, places: Places) -> Contents:
    """Read the file or the link ``name`` of the entry in ``folder``."""
    path = folder / name
    if is_log(name):
        return Contents(checksum_of(path))
    if path.is_symlink():
        return _contents_of(lambda _: [os.fsencode(path.readlink())], places)
    if name == archive.INDEX:
        contents = _contents_of(lambda _: [_without_timings(path.read_bytes())], places)
        return contents._replace(checksum=checksum_of(path))
    if path.suffix == ".gz":  # it hides its paths, and has the time in its header
        try:
            contents = _contents_of(functools.partial(_pieces, gzip.open, path), places)
            return contents._replace(checksum=checksum_of(path))
        except (gzip.BadGzipFile, EOFError, zlib.error):
            pass
    return _contents_of(functools.partial(_pieces, open, path), places)


def checksum_of(path: Path, size: int | None = None) -> str:
    """Return the checksum of a link's target, of a file, or of a file's first ``size`` bytes."""
    if path.is_symlink():
        return hashlib.sha256(os.fsencode(path.readlink())).hexdigest()
    if size is None:
        return archive.file_digest(path)
    checksum = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(min(_CHUNK, size - file.tell())):
            checksum.update(chunk)
    return checksum.hexdigest()


def _contents_of(read: Callable[[bool], Iterable[bytes]], places: Places) -> Contents:
    """Describe the bytes that ``read(by_line)`` gives."""
    checksum, found = places.search(read(False))
    essence = places.checksum_without(read(True)) if found else checksum
    return Contents(checksum, essence, found)


def _pieces(
    opener: Callable[..., IO[bytes] | gzip.GzipFile], path: Path, by_line: bool
) -> Iterator[bytes]:
    with opener(path, "rb") as file:
        read = file.readline if by_line else file.read
        while piece := read(_CHUNK):
            yield piece


def _without_timings(index: bytes) -> bytes:
    """Return a stored result without the times that a score has among its metrics."""
    if b'"metrics"' not in index:
        return index
    try:
        value = json.loads(index)
        value["metrics"] = {k: x for k, x in value["metrics"].items() if k not in _TIMINGS}
    except (ValueError, TypeError, KeyError, AttributeError):  # it is no score
        return index
    return json.dumps(value).encode()
