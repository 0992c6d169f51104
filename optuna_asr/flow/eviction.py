"""Keeping the stage cache within a size: the least recently used results go first."""

import contextlib
import fcntl
import json
import math
import shutil
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from filelock import Timeout

from optuna_asr.flow.marker import MARKER, stored_events
from optuna_asr.flow.store import Store, size_of

_SLACK = 0.9  # of the limit: trimming to that puts off the next scan
_RESCAN = 300.0  # seconds, after which other tuners' results are counted too
_RESULT_FOLDERS = "*-" + "[0-9a-f]" * 24
_NO_MARKER = (FileNotFoundError, IsADirectoryError, NotADirectoryError)


@dataclass(frozen=True)
class Entry:
    """A stage's folder, with the time of its last use. That is 0 without a sound marker."""

    folder: Path
    size: int
    used: float
    pinned: bool


def pin(store: Store, owner: str, folders: list[str]) -> None:
    """Keep the ``folders`` of these names, in place of those that ``owner`` pinned before."""
    (store.root / "pins").mkdir(parents=True, exist_ok=True)
    with store.lock("pins"):
        partial = store.root / "pins" / "partial"
        partial.write_text(json.dumps(folders))
        partial.replace(partial.with_name(f"{owner}.json"))


def _pinned(store: Store) -> set[str]:
    pinned: set[str] = set()
    for path in store.root.glob("pins/*.json"):
        # A damaged list pins nothing, until its owner writes it again.
        with contextlib.suppress(OSError, ValueError, TypeError):
            pinned.update(json.loads(path.read_bytes()))
    return pinned


def entries(store: Store) -> list[Entry]:
    """List the folders in the order of eviction."""
    pinned = _pinned(store)
    listed = []
    for folder in store.root.glob(_RESULT_FOLDERS):
        size = 0
        used = 0.0
        if events := stored_events(folder):
            size = events[-1].size
            with contextlib.suppress(OSError):  # it has just been evicted
                used = (folder / MARKER).stat().st_mtime
        listed.append(Entry(folder, size or size_of(folder), used, pinned=folder.name in pinned))
    return sorted(listed, key=lambda entry: entry.used)


def trim(store: Store, limit: float, pinned_too: bool = False) -> int:
    """Delete what nobody uses or has pinned until ``limit`` bytes are left. Return those left."""
    listed = entries(store)
    total = sum(entry.size for entry in listed)
    with store.lock("pins"):
        pinned = set() if pinned_too else _pinned(store)
        for entry in listed:
            if limit and total <= limit:
                break
            if entry.folder.name not in pinned and _evict(store, entry.folder):
                total -= entry.size
    return total


def _evict(store: Store, folder: Path) -> bool:
    """Delete a result unless it is being computed or used, and say whether it is gone."""
    key = folder.name.rpartition("-")[2]
    try:
        with store.lock(key).acquire(blocking=False):
            with contextlib.suppress(*_NO_MARKER), (folder / MARKER).open("rb+") as marker:
                fcntl.flock(marker, fcntl.LOCK_EX | fcntl.LOCK_NB)
                (folder / MARKER).unlink()
            shutil.rmtree(folder, ignore_errors=True)
    except (Timeout, BlockingIOError, PermissionError):
        return False
    return True


class CacheEvictor:
    """Trims a store when it has grown past ``limit``: by default, half the room its disk has."""

    def __init__(self, store: Store, limit: float | None) -> None:
        self._store = store
        self._given_limit = limit
        self._limit = 0.0
        self._total = 0
        self._last_scan = -math.inf
        self._lock = threading.Lock()

    def added(self, size: int) -> None:
        """Count ``size`` new bytes, and trim the store if that is too many."""
        with self._lock:
            self._total += size
            if time.monotonic() - self._last_scan > _RESCAN:
                self._scan()
            if self._total > self._limit:
                self._total = trim(self._store, _SLACK * self._limit)

    def _scan(self) -> None:
        self._total = sum(entry.size for entry in entries(self._store))
        free = shutil.disk_usage(self._store.root.parent).free
        self._limit = self._given_limit or (free + self._total) / 2
        self._last_scan = time.monotonic()
