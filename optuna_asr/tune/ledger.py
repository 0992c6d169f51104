"""One evaluation's events, added up."""

import math
import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

from optuna_asr.flow import Event

_ENOUGH_STEPS = 3  # reports needed before a stage's pace is believed


@dataclass
class StageRecord:
    """``name`` is unique in its ledger: a stage's second use is ``name_2``."""

    name: str
    last: Event
    heard: float
    reports: int = 0
    pace: float = math.inf  # the fewest seconds that a step has taken

    @property
    def seconds(self) -> float:
        running = self.last.kind in ("start", "step") and not self.last.cached
        return self.last.seconds + running * (time.monotonic() - self.heard)


class Ledger:
    def __init__(self) -> None:
        self.stages: dict[str, StageRecord] = {}
        self._uses: Counter[str] = Counter()
        self._current: StageRecord | None = None

    def add(self, event: Event) -> StageRecord | None:
        """Take in an event and return its stage, or None if that has been seen to finish."""
        if not event.key:  # a wait for something other than a stage
            self._current = StageRecord(event.stage, event, 0.0)
            return None
        record = self.stages.get(event.key)
        if record is None:
            self._uses[event.stage] += 1
            use = self._uses[event.stage]
            name = f"{event.stage}_{use}" if use > 1 else event.stage
            record = self.stages[event.key] = StageRecord(name, event, 0.0)
        elif record.last.kind == "done":
            return None
        if event.kind == "step":
            if record.reports and (steps := event.step - record.last.step) > 0:
                record.pace = min(record.pace, (event.seconds - record.last.seconds) / steps)
            record.reports += 1
        record.last, record.heard = event, time.monotonic()
        self._current = record
        return record

    @property
    def cost(self) -> float:
        """Seconds so far, as if nothing were cached and no lock had been waited for."""
        return sum(record.seconds for record in self.stages.values())

    @property
    def written(self) -> int:
        """The bytes that it added to the cache."""
        return sum(record.last.size for record in self.stages.values() if not record.last.cached)

    @property
    def progress(self) -> float | None:
        """An upper bound on the share of the whole cost spent, if the stage says how far it is.

        The steps to come are taken to go as fast as the fastest so far.
        """
        record = self._current
        if not record or not record.last.steps or record.reports < _ENOUGH_STEPS:
            return None
        pace = record.pace if record.pace < math.inf else 0
        total = record.last.seconds + pace * (record.last.steps - record.last.step)
        cost = self.cost
        return cost / (cost + max(total - record.seconds, 0))

    @property
    def activity(self) -> str:
        record = self._current
        if record is None:
            return "starting"
        if record.last.kind == "wait":
            return f"waiting for {record.name}"
        share = f" {record.last.step / record.last.steps:.0%}" if record.last.steps else ""
        return record.name + share

    def summary(self) -> list[dict[str, Any]]:
        """List the finished stages. A cached one has the times it took when it was computed."""
        return [
            {
                "name": record.name,
                "seconds": round(record.seconds, 3),
                "cpu_seconds": round(record.last.cpu_seconds, 3),
                "cached": record.last.cached,
            }
            for record in self.stages.values()
            if record.last.kind == "done"
        ]
