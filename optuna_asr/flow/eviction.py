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

from optuna_asr.flow.store import MARKER, Store, size_of

_SLACK = 0.9  # of the limit: trimming to that puts off the next scan
_RESCAN = 300.0  # seconds, after which other tuners' results are counted too


@dataclass(frozen=True)
class Entry:
    """A stage's folder. One that is unfinished was never ``used``."""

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
    return {name for f in store.root.glob("pins/*.json") for name in json.loads(f.read_bytes())}


def entries(store: Store) -> list[Entry]:
    """List the folders in the order of eviction."""
    found, pinned = [], _pinned(store)
    for folder in store.root.glob("*-" + "[0-9a-f]" * 24):
        try:
            marker = folder / MARKER
            size, used = json.loads(marker.read_bytes())[-1].get("size"), marker.stat().st_mtime
        except (OSError, ValueError):
            size, used = None, 0.0
        found.append(Entry(folder, size or size_of(folder), used, folder.name in pinned))
    return sorted(found, key=lambda entry: entry.used)


def trim(store: Store, limit: float, pinned_too: bool = False) -> int:
    """Delete what nobody uses or has pinned until ``limit`` bytes are left. Return those left."""
    found = entries(store)
    total = sum(entry.size for entry in found)
    with store.lock("pins"):
        pinned = set() if pinned_too else _pinned(store)
        for entry in found:
            if (total > limit or not limit) and entry.folder.name not in pinned:
                total -= entry.size * _evict(store, entry.folder)
    return total


def _evict(store: Store, folder: Path) -> bool:
    try:
        with store.lock(folder.name.rpartition("-")[2]).acquire(blocking=False):
            with contextlib.suppress(FileNotFoundError), (folder / MARKER).open("rb+") as marker:
                fcntl.flock(marker, fcntl.LOCK_EX | fcntl.LOCK_NB)
                (folder / MARKER).unlink()
            shutil.rmtree(folder, ignore_errors=True)
    except (Timeout, BlockingIOError, PermissionError):
        return False
    return True


class Janitor:
    """Trims a store when it has grown past ``limit``: by default, half the room its disk has."""

    def __init__(self, store: Store, limit: float | None) -> None:
        self._store, self._given, self._lock = store, limit, threading.Lock()
        self._total, self._limit, self._scanned = 0, 0.0, -math.inf

    def added(self, size: int) -> None:
        with self._lock:
            self._total += size
            if time.monotonic() - self._scanned > _RESCAN:
                self._total = sum(entry.size for entry in entries(self._store))
                free = shutil.disk_usage(self._store.root.parent).free
                self._limit = self._given or (free + self._total) / 2
                self._scanned = time.monotonic()
            if self._total > self._limit:
                self._total = trim(self._store, _SLACK * self._limit)
