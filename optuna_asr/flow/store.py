"""The stage cache: each job is computed once, by one process, in a folder named by its key."""

import contextlib
import copy
import dataclasses
import errno
import fcntl
import json
import math
import os
import shutil
import time
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

from filelock import FileLock, Timeout

from optuna_asr import archive
from optuna_asr.flow.events import CONTEXT, Context, Event
from optuna_asr.flow.job import Job

T = TypeVar("T")
Emit = Callable[[Event], None]

# Written last: a folder without it is unfinished. Its date is the last use, and each user has a
# shared lock on it.
MARKER = "events.json"
_FULL = 1 << 20  # free bytes below which a program may have lost output without noticing


@dataclass(frozen=True, eq=False)
class Store:
    """What a store has used cannot be evicted until :meth:`release`, or until the store is gone."""

    root: Path
    device: str = "cpu"
    backend: str = "builtin"
    _held: dict[Path, int] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        weakref.finalize(self, _close, self._held)

    def __reduce__(self) -> tuple[type, tuple[Path, str, str]]:
        return Store, (self.root, self.device, self.backend)

    def on_any_machine(self) -> "Store":
        """Return this store, holding what it holds, but asking for no GPU and no k2."""
        plain = copy.copy(self)
        vars(plain).update(device="cpu", backend="builtin", _held=self._held)
        return plain

    def folder(self, job: Job[Any] | Event) -> Path:
        name = job.stage if isinstance(job, Event) else job.name
        return self.root.absolute() / f"{name}-{job.key}"

    def holds(self, job: Job[Any]) -> bool:
        return (self.folder(job) / MARKER).exists()

    def run(self, job: Job[T], emit: Emit = lambda event: None) -> T:
        self.ensure(job, emit)
        return self._load(job)

    def ensure(self, job: Job[Any], emit: Emit) -> Path:
        """Compute what is missing of ``job``'s lineage, and return its folder.

        Stored jobs replay their events, so a listener sees the same costs and curves either way.
        """
        now = time.time_ns()
        for depth, step in enumerate(job.lineage()):
            marker, computed = self.folder(step) / MARKER, False
            while not self.use(step):
                computed = self._compute_once(step, emit)
            # Older than what it was made from, and so evicted before it.
            used = now - 1000 * depth
            with contextlib.suppress(PermissionError):  # a cache that several users share
                if computed or marker.stat().st_mtime_ns < used:
                    os.utime(marker, ns=(used, used))
            for record in () if computed else json.loads(marker.read_bytes()):
                emit(Event(**record | {"cached": True}))
        return self.folder(job)

    def use(self, job: Job[Any] | Event) -> bool:
        """Keep a result from eviction, and say whether there is one."""
        marker = self.folder(job) / MARKER
        with contextlib.suppress(FileNotFoundError):
            if marker in self._held:
                if os.path.samestat(os.fstat(self._held[marker]), marker.stat()):
                    return True
                os.close(self._held.pop(marker))
            self._held[marker] = os.open(marker, os.O_RDONLY)
            fcntl.flock(self._held[marker], fcntl.LOCK_SH)
        return marker.exists() and self.use(job)  # it may have been evicted meanwhile

    def release(self) -> None:
        _close(self._held)

    def lock(self, key: str) -> FileLock:
        """Return the lock of whoever writes or deletes the folder of ``key``."""
        return FileLock(self.root / "locks" / key)

    def _load(self, job: Job[T]) -> T:
        return archive.load(get_type_hints(job.fn).get("return", Any), self.folder(job))

    def _compute_once(self, job: Job[Any], emit: Emit) -> bool:
        """Compute ``job`` unless another process does meanwhile; say whether this one did."""
        lock = self.lock(job.key)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            emit(Event(job.name, job.key, "wait"))
            lock.acquire()
        try:
            if self.holds(job):
                return False
            self._compute(job, emit)
            return True
        finally:
            lock.release()

    def _compute(self, job: Job[Any], emit: Emit) -> None:
        folder = self.folder(job)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        wall, cpu = time.perf_counter(), _cpu_seconds()
        events: list[Event] = []

        def record(kind: Any, **fields: Any) -> Event:
            seconds, cpu_seconds = time.perf_counter() - wall, _cpu_seconds() - cpu
            events.append(Event(job.name, job.key, kind, seconds, cpu_seconds, **fields))
            return events[-1]

        def report(step: int, steps: int | None, metrics: dict[str, float]) -> None:
            for name, value in metrics.items():
                if not math.isfinite(value):
                    raise FloatingPointError(f"{name} is {value} at step {step}")
            emit(record("step", step=step, steps=steps, metrics=metrics))

        emit(record("start"))
        token = CONTEXT.set(Context(folder, self.device, self.backend, report))
        try:
            args = {k: self._load(v) if isinstance(v, Job) else v for k, v in job.args.items()}
            archive.save(job.fn(**args), folder)
        finally:
            CONTEXT.reset(token)
            check_space(self.root)
        done = record("done", size=size_of(folder))
        partial = folder / f"{MARKER}.partial"
        partial.write_text(json.dumps([dataclasses.asdict(event) for event in events]))
        for path in filter(Path.is_file, folder.iterdir()):
            with path.open("rb") as file:  # or a power cut could leave the marker and not the data
                os.fsync(file)
        partial.replace(folder / MARKER)
        self.use(job)
        emit(done)


def check_space(folder: Path) -> None:
    """Raise if the disk is full, which is then the likeliest cause of whatever else went wrong."""
    usage = shutil.disk_usage(folder)
    if usage.total and usage.free < _FULL:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(folder))


def size_of(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):  # a running stage deletes files
                total += Path(parent, name).lstat().st_size
    return total


def _cpu_seconds() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def _close(held: dict[Path, int]) -> None:
    while held:
        os.close(held.popitem()[1])
