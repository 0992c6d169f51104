"""The stage cache: each job is computed once, by one process, in a folder named by its key."""

import contextlib
import dataclasses
import errno
import fcntl
import functools
import json
import os
import secrets
import shutil
import sys
import time
import weakref
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self, TypeVar

from filelock import FileLock, Timeout

from optuna_asr import archive
from optuna_asr.errors import PlanError
from optuna_asr.flow.contents import Places
from optuna_asr.flow.edits import watching_imports
from optuna_asr.flow.events import CONTEXT, Context, Emit, Event
from optuna_asr.flow.integrity import Editor, checked_seal
from optuna_asr.flow.job import Job
from optuna_asr.flow.key import digest
from optuna_asr.flow.marker import MARKER, mark_finished, stored_events
from optuna_asr.flow.recorder import Recorder
from optuna_asr.flow.seal import SEAL, DamageError, Seal

T = TypeVar("T")

BOOKKEEPING = (MARKER, SEAL)  # the files of an entry that are no part of its result
_DEFAULTS = {"device": "cpu", "backend": "builtin"}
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
        except (FileNotFoundError, NotADirectoryError, PermissionError):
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

    def key(self, job: Job[object]) -> str:
        """Return the key of ``job``'s result on this store's device and backend.

        It is ``job.key`` unless the job uses one of them, and that one is not the default.
        """
        settings = {"device": self.device.partition(":")[0], "backend": self.backend}
        used = {name: settings[name] for name in job.uses if settings[name] != _DEFAULTS[name]}
        return digest(job.key, used) if used else job.key

    def folder(self, job: Job[object] | Event) -> Path:
        if isinstance(job, Event):
            return self.root.absolute() / f"{job.stage}-{job.key}"
        return self.root.absolute() / f"{job.name}-{self.key(job)}"

    def holds(self, job: Job[object]) -> bool:
        """Say whether ``job``'s result is finished, intact and up to date."""
        return bool(self._replay(job))

    def run(self, job: Job[T], emit: Emit = lambda event: None) -> T:
        """Return the result of ``job``, computing whatever is missing for it."""
        self.ensure(job, emit)
        return self._load(job)

    def ensure(self, job: Job[object], emit: Emit) -> Path:
        """Compute what is missing, damaged or stale in ``job``'s lineage, and return its folder.

        Stored jobs replay their events, so a listener sees the same costs and curves either way.
        """
        now = time.time_ns()
        for depth, step in enumerate(job.lineage()):
            stored = self._replay(step) if self.use(step) else []
            stored = stored or self._compute_once(step, emit)
            marker = self.folder(step) / MARKER
            # A result is dated before what it was made from, so that it is evicted first.
            used = now - 1000 * depth
            # The cache may be another user's, and a damaged result may be under repair.
            with contextlib.suppress(PermissionError, FileNotFoundError):
                if not stored or marker.stat().st_mtime_ns < used:
                    os.utime(marker, ns=(used, used))
            for event in stored:
                emit(dataclasses.replace(event, cached=True))
        return self.folder(job)

    def use(self, job: Job[object] | Event) -> bool:
        """Keep a result from eviction, and say whether there is one. It is not checked."""
        return self._in_use.acquire(self.folder(job) / MARKER)

    def release(self) -> None:
        self._in_use.release()

    def lock(self, key: str) -> FileLock:
        """Return the lock of whoever writes or deletes the folder of ``key``."""
        return FileLock(self.root / "locks" / key)

    def _load(self, job: Job[object]) -> Any:
        if job.result_type is archive.Encoded:
            return archive.Encoded(json.loads((self.folder(job) / archive.INDEX).read_bytes()))
        return archive.load(self.folder(job), _layouts(job.result_type).__getitem__)

    def _seal_lock(self, job: Job[object]) -> FileLock:
        return self.lock(f"{self.key(job)}.seal")

    def _places(self, job: Job[object]) -> Places:
        return Places([self.root, *job.places])

    def _replay(self, job: Job[object], announce_damage: bool = False) -> list[Event]:
        """Return the events of ``job``'s result, or none if there is none that can be used."""
        folder = self.folder(job)
        if not os.path.lexists(folder / MARKER):
            return []
        try:
            events = stored_events(folder)
            if not events:
                raise DamageError(f"{MARKER} cannot be read")
            seal = checked_seal(folder, self._seal_lock(job))
        except DamageError as damage:
            if announce_damage:
                message = f"The cached {folder.name} is damaged ({damage}). Computing it again."
                print(message, file=sys.stderr)
            return []
        return [] if self._is_stale(job, seal) else events

    def _is_stale(self, job: Job[object], seal: Seal) -> bool:
        """Say whether an intact result no longer fits its place or the results before it."""
        if not self._places(job).paths.issuperset(seal.places):
            return True
        if not self._input_contents(job).items() <= seal.inputs.items():
            return True
        if not seal.written_into:
            return False
        # What the stage wrote into an earlier folder is lost when that is computed again.
        edited = self._seals(step for step in job.lineage() if self.key(step) in seal.written_into)
        return any(now.edition != seal.written_into[key] for key, now in edited.items())

    def _input_contents(self, job: Job[object]) -> dict[str, str]:
        return {key: seal.content for key, seal in self._seals(job.inputs).items()}

    def _seals(self, jobs: Iterable[Job[object]]) -> dict[str, Seal]:
        """Return, by key, the seals of those of ``jobs`` that have one."""
        seals = {}
        for job in jobs:
            with contextlib.suppress(DamageError):
                seals[self.key(job)] = Seal.read(self.folder(job))
        return seals

    def _compute_once(self, job: Job[object], emit: Emit) -> list[Event]:
        """Compute ``job``. If another process does so meanwhile, return its events instead."""
        lock = self.lock(self.key(job))
        try:
            lock.acquire(blocking=False)
        except Timeout:
            emit(Event(job.name, self.key(job), "wait"))
            lock.acquire()
        try:
            self.use(job)
            stored = self._replay(job, announce_damage=True)
            if not stored:
                self._compute(job, emit)
            return stored
        finally:
            lock.release()

    def _compute(self, job: Job[object], emit: Emit) -> None:
        folder = self.folder(job)
        if os.path.lexists(folder):
            with self._seal_lock(job):
                _discard(folder)
        folder.mkdir()
        inputs = self._input_contents(job)
        editors = self._editors(job)
        with contextlib.ExitStack() as editing:
            for editor in editors.values():
                editing.enter_context(editor)
            with Recorder(job.name, self.key(job), emit) as recorder:
                self._call(job, recorder)
            done = recorder.done()
        done = dataclasses.replace(done, size=size_of(folder))
        written = {key: e.written_edition for key, e in editors.items() if e.written_edition}
        Seal.of(folder, self._places(job), inputs=inputs, written_into=written).write(folder)
        mark_finished(folder, [*recorder.events, done])
        self.use(job)
        emit(done)

    def _call(self, job: Job[object], recorder: Recorder) -> None:
        """Run the stage, and save its result."""
        folder = self.folder(job)
        token = CONTEXT.set(Context(folder, self.device, self.backend, recorder))
        try:
            inputs = {earlier.key: earlier for earlier in job.inputs}
            with watching_imports():
                result = job.call({key: self._load(earlier) for key, earlier in inputs.items()})
            archive.save(result, folder, functools.partial(_declared_layout, job))
        finally:
            CONTEXT.reset(token)
            check_space(self.root)

    def _editors(self, job: Job[object]) -> dict[str, Editor]:
        """Return, by key, an editor for each entry that ``job`` may write into."""
        if not job.edits_inputs:
            return {}
        # An input's links and configuration files may lead to any earlier folder.
        return {
            self.key(step): Editor(self.folder(step), self._seal_lock(step), self._places(step))
            for step in job.lineage()[:-1]
        }


def _discard(folder: Path) -> None:
    """Free an entry's name at once. What cannot be deleted yet is left for eviction."""
    aside = folder.rename(folder.with_name(f"discarded-{secrets.token_hex(12)}"))
    if aside.is_symlink() or not aside.is_dir():
        aside.unlink(missing_ok=True)
    shutil.rmtree(aside, ignore_errors=True)


def _layouts(result_type: Any) -> dict[str, archive.Layout]:
    """Return, by name, the layouts of the dataclasses that a return annotation names."""
    classes = filter(dataclasses.is_dataclass, archive.classes_in(result_type))
    return {layout.name: layout for layout in map(archive.Layout.as_defined, classes)}


def _declared_layout(job: Job[object], cls: type) -> archive.Layout:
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
