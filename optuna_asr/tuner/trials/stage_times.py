"""One evaluation's events, added up: what it has cost, and how far it is."""

import math
from collections import Counter
from dataclasses import dataclass
from datetime import timedelta

from optuna_asr.flow import Event
from optuna_asr.tuner.results import StageTime

_ENOUGH_REPORTS = 3  # before a stage's pace is believed


@dataclass
class StageProgress:
    """One stage of an evaluation.

    Attributes:
        name: Unique in its evaluation: a stage's second use is ``name_2``.
        latest: Its latest event.
        latest_step: Its latest event of kind ``step``.
        share_done: How far it says that it is, from 0 to 1.
        reports: How many steps it has reported.
        best_pace: The fewest seconds that one step has taken.
    """

    name: str
    latest: Event
    latest_step: Event | None = None
    share_done: float | None = None
    reports: int = 0
    best_pace: float = math.inf

    @property
    def is_done(self) -> bool:
        return self.latest.kind == "done"

    def take(self, event: Event) -> None:
        self.latest = event
        if event.steps:
            self.share_done = min(event.step / event.steps, 1.0)
        if event.kind != "step":
            return
        before = self.latest_step
        if before and event.step > before.step:
            pace = (event.seconds - before.seconds) / (event.step - before.step)
            self.best_pace = min(self.best_pace, pace)
        self.latest_step = event
        self.reports += 1


class StageTimes:
    """Takes an evaluation's events in order. Another thread may read it meanwhile."""

    def __init__(self) -> None:
        self.stages: dict[str, StageProgress] = {}
        self._uses: Counter[str] = Counter()
        self._current: StageProgress | None = None

    def add(self, event: Event) -> StageProgress | None:
        """Take in an event and return its stage, or None if that has been seen to finish."""
        if not event.key:  # a wait for something other than a stage
            self._current = StageProgress(event.stage, event)
            return None
        stage = self.stages.get(event.key)
        if stage is None:
            self._uses[event.stage] += 1
            use = self._uses[event.stage]
            name = event.stage if use == 1 else f"{event.stage}_{use}"
            stage = self.stages[event.key] = StageProgress(name, event)
        elif stage.is_done:
            return None
        stage.take(event)
        self._current = stage
        return stage

    @property
    def cost(self) -> float:
        """Seconds so far, as if nothing were cached and no lock had been waited for."""
        return sum(stage.latest.seconds for stage in list(self.stages.values()))

    @property
    def is_computing(self) -> bool:
        stage = self._current
        return bool(stage and stage.latest.kind in ("start", "step", "tick"))

    @property
    def bytes_written(self) -> int:
        return sum(stage.latest.size for stage in self.stages.values() if not stage.latest.cached)

    @property
    def least_seconds_left(self) -> float:
        """A lower bound on what the current stage still needs, or 0 if it does not say.

        The steps to come are taken to go as fast as the fastest so far.
        """
        stage = self._current
        step = stage.latest_step if stage else None
        if not stage or not step or not step.steps or stage.is_done:
            return 0.0
        if stage.reports < _ENOUGH_REPORTS or stage.best_pace == math.inf:
            return 0.0
        total = step.seconds + stage.best_pace * (step.steps - step.step)
        return max(total - stage.latest.seconds, 0.0)

    @property
    def current_name(self) -> str:
        return self._current.name if self._current else "starting"

    @property
    def activity(self) -> str:
        """Say what the evaluation is doing, such as ``frame_train 40%, 0:01:30 left``."""
        stage = self._current
        if stage is None:
            return "starting"
        if stage.latest.kind == "wait":
            return f"waiting for {stage.name}"
        seconds = stage.latest.seconds
        if not stage.share_done:
            return f"{stage.name}, for {clock(seconds)}"
        left = seconds * (1 / stage.share_done - 1)
        return f"{stage.name} {stage.share_done:.0%}, {clock(left)} left"

    def finished(self) -> list[StageTime]:
        return [
            StageTime(
                name=stage.name,
                seconds=round(stage.latest.seconds, 3),
                cpu_seconds=round(stage.latest.cpu_seconds, 3),
                cached=stage.latest.cached,
            )
            for stage in self.stages.values()
            if stage.is_done
        ]


def clock(seconds: float) -> str:
    return str(timedelta(seconds=round(min(seconds, 1e9))))
