"""The events of one computation: timing them, passing them on, and keeping those to be stored."""

import math
import os
import threading
import time
from typing import Any, Literal, Self

from optuna_asr.flow.clock import Clock
from optuna_asr.flow.events import Emit, Event

_PROGRESS_EVENTS = 50  # the most that are emitted at once, and not with the next tick


class Recorder:
    """Emits "start" on entry, and then a "tick" every quarter of a second or so until exit.

    Ticks come from a thread of their own. If ``emit`` raises there, they cease, and the error is
    raised in the stage's thread at its next report or at its end.
    """

    def __init__(self, stage: str, key: str, emit: Emit) -> None:
        self.events: list[Event] = []  # without ticks
        self._stage = stage
        self._key = key
        self._emit = emit
        self._clock = Clock()
        self._cpu_start = _cpu_seconds()
        self._lock = threading.RLock()  # for the clock and for `emit`
        self._ended = threading.Event()
        self._ticker = threading.Thread(target=self._tick, name="stage clock", daemon=True)
        self._tick_error: BaseException | None = None
        self._progress: dict[str, int] = {}
        self._part_shown = -1

    def __enter__(self) -> Self:
        self._record("start")
        self._ticker.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._ticker.join()

    def report(self, step: int, steps: int | None, metrics: dict[str, float]) -> None:
        for name, value in metrics.items():
            if not math.isfinite(value):
                raise FloatingPointError(f"{name} is {value} at step {step}")
        self._record("step", step=step, steps=steps, metrics=metrics)

    def progress(self, done: int, total: int) -> None:
        self._progress = {"step": done, "steps": total}
        part = _PROGRESS_EVENTS * min(done, total) // max(total, 1)
        if part > self._part_shown:
            self._part_shown = part
            self._record("tick", **self._progress)

    def seconds(self) -> float:
        with self._lock:
            return self._clock.seconds()

    def done(self) -> Event:
        """Return the last event, after exit. It is for the caller to store and to emit."""
        if self._tick_error:
            raise self._tick_error
        self._clock.sample()
        return self._event("done")

    def _tick(self) -> None:
        self._clock.sampler_id = threading.get_native_id()
        try:
            while not self._ended.wait(self._clock.period):
                with self._lock:
                    self._clock.sample()
                    self._record("tick", **self._progress)
        except BaseException as error:
            self._tick_error = error

    def _record(self, kind: Literal["start", "step", "tick"], **fields: Any) -> None:
        if self._tick_error:
            raise self._tick_error
        with self._lock:
            if self._ended.is_set():  # a thread that the stage left running
                return
            event = self._event(kind, **fields)
            if kind != "tick":
                self.events.append(event)
            self._emit(event)

    def _event(self, kind: Literal["start", "step", "tick", "done"], **fields: Any) -> Event:
        return Event(
            stage=self._stage,
            key=self._key,
            kind=kind,
            seconds=self._clock.seconds(),
            cpu_seconds=_cpu_seconds() - self._cpu_start,
            **fields,
        )


def _cpu_seconds() -> float:
    times = os.times()
    return time.process_time() + times.children_user + times.children_system
