"""Where a study's time went, and what the cache and the pruners saved of it."""

import re
from collections import defaultdict
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from optuna.trial import FrozenTrial, TrialState

from optuna_asr.search import cost_of, feasible
from optuna_asr.search.cost import COST, spent_by
from optuna_asr.tuner.study.records import is_interrupted, stages_of


class Point(NamedTuple):
    """A complete trial, with the seconds that all trials had computed by its end."""

    trial: int
    seconds: float
    wer: float
    feasible: bool


def _computed(trial: FrozenTrial) -> dict[str, float]:
    """Return the seconds that a trial really computed, by stage."""
    stages = stages_of(trial)
    seconds: dict[str, float] = defaultdict(float)
    for stage in stages:
        if not stage.cached:
            seconds[re.sub(r"_\d+$", "", stage.name)] += stage.seconds
    if trial.state != TrialState.COMPLETE and COST in trial.user_attrs:
        seconds["(unfinished)"] = max(spent_by(trial) - sum(s.seconds for s in stages), 0)
    return seconds


def by_stage(finished: Sequence[FrozenTrial]) -> dict[str, float]:
    """Return the seconds computed in each stage, the costliest first."""
    spent: dict[str, float] = defaultdict(float)
    for trial in finished:
        for name, seconds in _computed(trial).items():
            spent[name] += seconds
    ranked = sorted(spent.items(), key=lambda item: -item[1])
    return {name: seconds for name, seconds in ranked if seconds}


def saved(finished: Sequence[FrozenTrial]) -> dict[str, float]:
    """Return the seconds that the cache and the pruners saved.

    A pruned trial would have cost as much as the median complete one, or as its pace showed.
    """
    cached = [stage for trial in finished for stage in stages_of(trial) if stage.cached]
    usual = median([spent_by(t) for t in finished if t.state == TrialState.COMPLETE] or [0])
    pruned = [t for t in finished if t.state == TrialState.PRUNED and not is_interrupted(t)]
    return {
        "cache": sum(stage.seconds for stage in cached),
        "pruners": sum(max(usual, cost_of(trial).seconds) - spent_by(trial) for trial in pruned),
    }


def progress(finished: Sequence[FrozenTrial]) -> list[Point]:
    points = []
    total = 0.0
    for trial in sorted(finished, key=lambda trial: trial.datetime_complete or 0):
        total += sum(_computed(trial).values())
        if trial.state == TrialState.COMPLETE:
            points.append(Point(trial.number, total, trial.values[0], feasible(trial)))
    return points
