"""The stage cache: each job is computed once, by one process, in a folder named by its key."""

import contextlib
import dataclasses
import errno
import fcntl
import functools
import json
import math
import os
import shutil
import time
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from filelock import FileLock, Timeout

from optuna_asr import archive
from optuna_asr.errors import PlanError
from optuna_asr.flow.events import CONTEXT, Context, Event
from optuna_asr.flow.job import Job

T = TypeVar("T")
Emit = Callable[[Event], None]

# Written last: a folder without it is unfinished. Its date is the last use, and each user has a
# shared lock on it.
MARKER = "events.json"
_FULL = 1 << 20  # free bytes below which a program may have lost output without noticing


class _SharedLocks:
    """Shared locks on the markers of results in use, which keep those from being evicted."""

    def __init__(self) -> None:
        self._descriptors: dict[Path, int] = {}
        weakref.finalize(self, _close_all, self._descriptors)

    def acquire(self, marker: Path) -> bool:
        """Lock a marker, and say whether there is one."""
        try:
            # A result may be evicted, and even computed again, between opening and locking.
            while not self._holds(marker):
                self._descriptors[marker] = os.open(marker, os.O_RDONLY)
                fcntl.flock(self._descriptors[marker], fcntl.LOCK_SH)
        except FileNotFoundError:
            return False
        return True

    def _holds(self, marker: Path) -> bool:
        if marker not in self._descriptors:
            return False
        if os.path.samestat(os.fstat(self._descriptors[marker]), marker.stat()):
            return True
        os.close(self._descriptors.pop(marker))
        return False

    def release(self) -> None:
        _close_all(self._descriptors)


def _close_all(descriptors: dict[Path, int]) -> None:
    while descriptors:
        _, descriptor = descriptors.popitem()
        os.close(descriptor)


@dataclass(frozen=True, eq=False)
class Store:
    """A folder of stage results, and the means to compute those that it lacks.

    A result that a store has used cannot be evicted until :meth:`release`, or until the store is
    garbage-collected.
    """

    root: Path
    device: str = "cpu"
    backend: str = "builtin"
    _in_use: _SharedLocks = field(default_factory=_SharedLocks, repr=False)

    def __reduce__(self) -> tuple[type, tuple[Path, str, str]]:
        return Store, (self.root, self.device, self.backend)

    def cpu_only(self) -> Self:
        """Return a view that needs no GPU and no k2, and shares this store's locks."""
        return dataclasses.replace(self, device="cpu", backend="builtin")

    def with_own_locks(self) -> Self:
        """Return a view whose results in use can be released apart from this store's."""
        return dataclasses.replace(self, _in_use=_SharedLocks())

    def key(self, job: Job[Any]) -> str:
        """Return the key of ``job``'s result on this store's device and backend."""
        return job.key

    def seconds(self, job: Job[Any]) -> float | None:
        """Return what a finished job cost, or None. Its files are not checked."""
        return None

    def folder(self, job: Job[Any] | Event) -> Path:
        name = job.stage if isinstance(job, Event) else job.name
        return self.root.absolute() / f"{name}-{job.key}"

    def holds(self, job: Job[Any]) -> bool:
        return (self.folder(job) / MARKER).exists()

    def run(self, job: Job[T], emit: Emit = lambda event: None) -> T:
        """Return the result of ``job``, computing whatever is missing for it."""
        self.ensure(job, emit)
        return self._load(job)

    def ensure(self, job: Job[Any], emit: Emit) -> Path:
        """Compute what is missing of ``job``'s lineage, and return its folder.

        Stored jobs replay their events, so a listener sees the same costs and curves either way.
        """
        now = time.time_ns()
        for depth, step in enumerate(job.lineage()):
            computed = False
            while not self.use(step):
                computed = self._compute_once(step, emit)
            marker = self.folder(step) / MARKER
            # A result is dated before what it was made from, so that it is evicted first.
            used = now - 1000 * depth
            with contextlib.suppress(PermissionError):  # a cache that several users share
                if computed or marker.stat().st_mtime_ns < used:
                    os.utime(marker, ns=(used, used))
            if not computed:
                for record in json.loads(marker.read_bytes()):
                    emit(dataclasses.replace(Event(**record), cached=True))
        return self.folder(job)

    def use(self, job: Job[Any] | Event) -> bool:
        """Keep a result from eviction, and say whether there is one."""
        return self._in_use.acquire(self.folder(job) / MARKER)

    def release(self) -> None:
        self._in_use.release()

    def lock(self, key: str) -> FileLock:
        """Return the lock of whoever writes or deletes the folder of ``key``."""
        return FileLock(self.root / "locks" / key)

    def _load(self, job: Job[Any]) -> Any:
        if job.result_type is archive.Encoded:
            return archive.Encoded(json.loads((self.folder(job) / archive.INDEX).read_bytes()))
        return archive.load(self.folder(job), _layouts(job.result_type).__getitem__)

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
        log = _EventLog(job)

        def report(step: int, steps: int | None, metrics: dict[str, float]) -> None:
            for name, value in metrics.items():
                if not math.isfinite(value):
                    raise FloatingPointError(f"{name} is {value} at step {step}")
            emit(log.add("step", step=step, steps=steps, metrics=metrics))

        emit(log.add("start"))
        token = CONTEXT.set(Context(folder, self.device, self.backend, report))
        try:
            inputs = {earlier.key: earlier for earlier in job.inputs}
            result = job.call({key: self._load(earlier) for key, earlier in inputs.items()})
            archive.save(result, folder, functools.partial(_declared_layout, job))
        finally:
            CONTEXT.reset(token)
            check_space(self.root)
        done = log.add("done", size=size_of(folder))
        _mark_finished(folder, log.events)
        self.use(job)
        emit(done)


class _EventLog:
    """The events of one computation, timed from when this is made."""

    def __init__(self, job: Job[Any]) -> None:
        self.events: list[Event] = []
        self._job = job
        self._wall_start = time.perf_counter()
        self._cpu_start = _cpu_seconds()

    def add(self, kind: Literal["start", "step", "done"], **fields: Any) -> Event:
        event = Event(
            stage=self._job.name,
            key=self._job.key,
            kind=kind,
            seconds=time.perf_counter() - self._wall_start,
            cpu_seconds=_cpu_seconds() - self._cpu_start,
            **fields,
        )
        self.events.append(event)
        return event


def _mark_finished(folder: Path, events: list[Event]) -> None:
    partial = folder / f"{MARKER}.partial"
    partial.write_text(json.dumps([dataclasses.asdict(event) for event in events]))
    for path in filter(Path.is_file, folder.iterdir()):
        with path.open("rb") as file:  # or a power cut could leave the marker and not the data
            os.fsync(file)
    partial.replace(folder / MARKER)


def _layouts(result_type: Any) -> dict[str, archive.Layout]:
    """Return, by name, the layouts of the dataclasses that a return annotation names."""
    classes = filter(dataclasses.is_dataclass, archive.classes_in(result_type))
    return {layout.name: layout for layout in map(archive.Layout.as_defined, classes)}


def _declared_layout(job: Job[Any], cls: type) -> archive.Layout:
    layout = archive.Layout.as_defined(cls)
    if layout.name not in _layouts(job.result_type):
        raise PlanError(
            f"Stage {job.name} returned a {cls.__name__}. Name that class in its return "
            "annotation, so that the result can be read back."
        )
    return layout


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
