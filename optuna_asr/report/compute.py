"""Where a study's time went, and what the cache and the pruners saved of it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import median
from typing import NamedTuple

from optuna.trial import FrozenTrial, TrialState

from optuna_asr.search import cost_of, feasible
from optuna_asr.search.cost import COST, spent_by
from optuna_asr.tune.records import INTERRUPTED, STAGES


class Point(NamedTuple):
    """A complete trial, with the seconds that all trials had computed by its end."""

    trial: int
    seconds: float
    wer: float
    feasible: bool


def _computed(trial: FrozenTrial) -> Iterator[tuple[str, float]]:
    """Yield the stages that a trial really ran, with their seconds."""
    stages = trial.user_attrs.get(STAGES, [])
    yield from ((re.sub(r"_\d+$", "", x["name"]), x["seconds"]) for x in stages if not x["cached"])
    if trial.state != TrialState.COMPLETE and COST in trial.user_attrs:
        yield "(unfinished)", max(spent_by(trial) - sum(x["seconds"] for x in stages), 0)


def by_stage(finished: Sequence[FrozenTrial]) -> dict[str, float]:
    spent: dict[str, float] = defaultdict(float)
    for name, seconds in (pair for trial in finished for pair in _computed(trial)):
        spent[name] += seconds
    return {name: spent[name] for name in sorted(spent, key=lambda x: -spent[x]) if spent[name]}


def saved(finished: Sequence[FrozenTrial]) -> dict[str, float]:
    """A pruned trial would have cost as much as the median complete one, or as its pace showed."""
    stages = (stage for trial in finished for stage in trial.user_attrs.get(STAGES, ()))
    usual = median([spent_by(t) for t in finished if t.state == TrialState.COMPLETE] or [0])
    cut = (t for t in finished if t.state == TrialState.PRUNED and INTERRUPTED not in t.user_attrs)
    return {
        "cache": sum(stage["seconds"] for stage in stages if stage["cached"]),
        "pruners": sum(max(usual, cost_of(trial).seconds) - spent_by(trial) for trial in cut),
    }


def progress(finished: Sequence[FrozenTrial]) -> list[Point]:
    points, total = [], 0.0
    for trial in sorted(finished, key=lambda trial: trial.datetime_complete or 0):
        total += sum(seconds for _, seconds in _computed(trial))
        if trial.state == TrialState.COMPLETE:
            points.append(Point(trial.number, total, trial.values[0], feasible(trial)))
    return points
