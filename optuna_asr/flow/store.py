"""The stage cache: each job is computed once, by one process, in a folder named by its key."""

import dataclasses
import json
import math
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, get_type_hints

from filelock import FileLock, Timeout

from optuna_asr import archive
from optuna_asr.flow.events import CONTEXT, Context, Event
from optuna_asr.flow.job import Job

T = TypeVar("T")
Emit = Callable[[Event], None]

_EVENTS = "events.json"  # written last: a folder without it is unfinished


@dataclass(frozen=True)
class Store:
    root: Path
    device: str = "cpu"

    def folder(self, job: Job[Any]) -> Path:
        return self.root.absolute() / f"{job.name}-{job.key}"

    def holds(self, job: Job[Any]) -> bool:
        return (self.folder(job) / _EVENTS).exists()

    def run(self, job: Job[T], emit: Emit = lambda event: None) -> T:
        self.ensure(job, emit)
        return self._load(job)

    def ensure(self, job: Job[Any], emit: Emit) -> Path:
        """Compute what is missing of ``job``'s lineage, and return its folder.

        Stored jobs replay their events, so a listener sees the same costs and curves either way.
        """
        for step in job.lineage():
            if self.holds(step) or not self._compute_once(step, emit):
                for record in json.loads((self.folder(step) / _EVENTS).read_bytes()):
                    emit(Event(**record | {"cached": True}))
        return self.folder(job)

    def _load(self, job: Job[T]) -> T:
        return archive.load(get_type_hints(job.fn).get("return", Any), self.folder(job))

    def _compute_once(self, job: Job[Any], emit: Emit) -> bool:
        """Compute ``job`` unless another process does meanwhile; say whether this one did."""
        locks = self.root / "locks"
        locks.mkdir(parents=True, exist_ok=True)
        lock = FileLock(locks / job.key)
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
        wall, cpu = time.perf_counter(), time.process_time()
        events: list[Event] = []

        def record(kind: Any, **fields: Any) -> Event:
            seconds, cpu_seconds = time.perf_counter() - wall, time.process_time() - cpu
            events.append(Event(job.name, job.key, kind, seconds, cpu_seconds, **fields))
            return events[-1]

        def report(step: int, steps: int | None, metrics: dict[str, float]) -> None:
            for name, value in metrics.items():
                if not math.isfinite(value):
                    raise FloatingPointError(f"{name} is {value} at step {step}")
            emit(record("step", step=step, steps=steps, metrics=metrics))

        emit(record("start"))
        token = CONTEXT.set(Context(folder, self.device, report))
        try:
            args = {k: self._load(v) if isinstance(v, Job) else v for k, v in job.args.items()}
            archive.save(job.fn(**args), folder)
        finally:
            CONTEXT.reset(token)
        done = record("done")
        partial = folder / f"{_EVENTS}.partial"
        partial.write_text(json.dumps([dataclasses.asdict(event) for event in events]))
        partial.replace(folder / _EVENTS)
        emit(done)
