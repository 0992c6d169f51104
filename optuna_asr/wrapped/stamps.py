"""Stamps that change when a file is edited, and stay when it is moved."""

import functools
import hashlib
import os
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

_WHOLE_DATA = 1 << 20  # bytes; a larger file is sampled
_WHOLE_CODE = 32 << 20
_SAMPLES = 8
_SAMPLE_BYTES = 4096
_COARSEST_TICK_NS = 2_000_000_000  # some file systems keep dates to two seconds
_KERNEL_TICK_NS = 20_000_000
_INTERPRETER_FOLDER = re.compile(rb"\A#! *+/\S*/(?=python)")


def until_changed(read: Callable[[Path], T]) -> Callable[[Path], T]:
    """Memoise a function of a file for as long as the file's status stays the same.

    A file that has just changed could change again and keep its dates, so it is read every time.
    """
    known: dict[Path, tuple[tuple[int, ...], T]] = {}

    @functools.wraps(read)
    def memoised(path: Path) -> T:
        stat = path.stat()
        status = (stat.st_dev, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        if path in known and known[path][0] == status:
            return known[path][1]
        is_settled = time.time_ns() - stat.st_ctime_ns > _COARSEST_TICK_NS
        result = read(path)
        if is_settled:
            known[path] = (status, result)
        return result

    return memoised


@until_changed
def data_stamp(path: Path) -> str:
    """Return a hash of a small file's content, or of a large one's size, date and some blocks."""
    stat = path.stat()
    if stat.st_size <= _WHOLE_DATA:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    if 0 <= time.time_ns() - stat.st_mtime_ns < _KERNEL_TICK_NS:
        time.sleep(_KERNEL_TICK_NS / 1e9)  # so that any later edit gets a later date
    microseconds = stat.st_mtime_ns // 1000  # not every file system keeps the nanoseconds
    return hashlib.sha256(b"%d %b" % (microseconds, _sampled(path))).hexdigest()


@until_changed
def code_stamp(path: Path) -> str:
    """Return a hash of a script or program. Installing the same one again keeps it."""
    if path.stat().st_size > _WHOLE_CODE:
        return hashlib.sha256(_sampled(path)).hexdigest()
    # pip writes the environment's location into the first line of each program it installs.
    content = _INTERPRETER_FOLDER.sub(b"#!", path.read_bytes())
    return hashlib.sha256(content).hexdigest()


def _sampled(path: Path) -> bytes:
    """Return a large file's size, and evenly spaced blocks from its first to its last."""
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        last = max(0, size - _SAMPLE_BYTES)
        offsets = [last * index // (_SAMPLES - 1) for index in range(_SAMPLES)]
        blocks = [os.pread(file.fileno(), _SAMPLE_BYTES, offset) for offset in offsets]
    return b"%d %b" % (size, b"".join(blocks))
