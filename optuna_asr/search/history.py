"""A study's stored trials as arrays: all the state that the samplers have."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from optuna.trial import FrozenTrial

from optuna_asr.search.conditions import Conditions
from optuna_asr.search.cost import COST, UNUSED, cost_of, stages_of
from optuna_asr.search.outcome import Outcome, outcome_of
from optuna_asr.search.space import Array, Mask, Space, row_keys

PLAN = "optuna_asr:plan"
GUIDE = "optuna_asr:guide"
# Below this many seconds, differences in duration are the storage's and the scheduler's.
_SHORTEST_DURATION = 0.005


def params_of(trial: FrozenTrial) -> dict[str, Any]:
    """Return a trial's parameters, with those that an unfinished one has yet to ask for."""
    if trial.state.is_finished():
        return trial.params
    return {**trial.system_attrs.get(PLAN, {}).get("params", {}), **fixed_params(trial)}


def fixed_params(trial: FrozenTrial) -> dict[str, Any]:
    """Return the parameters that a sampler cannot change: enqueued or already suggested."""
    return {**trial.system_attrs.get("fixed_params", {}), **trial.params}


def _seconds(trial: FrozenTrial) -> float:
    """Return a trial's cost. A duration is taken without the time that the sampler used."""
    seconds = cost_of(trial).seconds
    if COST in trial.user_attrs:
        return seconds
    return max(seconds - trial.system_attrs.get(PLAN, {}).get("seconds", 0.0), _SHORTEST_DURATION)


class History:
    """The other trials of a study, one row each, in the order of their numbers.

    Attributes:
        points: Their positions in ``space``, without the parameters that had no effect.
        outcomes: Their ``Outcome``.
        losses: Their values with lower better; NaN unless complete.
        costs: Their seconds; lower bounds unless complete.
        guides: Marks those that ran on other data or code, as the system attribute ``GUIDE``
            says. Their values are only estimates, so their points may be tried again.
        pinned: The coordinates that the trial to be suggested must have; NaN where it is free.
    """

    def __init__(
        self, space: Space, others: Sequence[FrozenTrial], fixed: Mapping[str, Any], sign: float
    ) -> None:
        self.space = space
        self.trials = [trial for trial in others if params_of(trial)]
        self._asked = space.encode([params_of(trial) for trial in self.trials])
        self.outcomes = np.array([outcome_of(trial) for trial in self.trials], dtype=int)
        self.complete: Mask = self.outcomes == Outcome.COMPLETE
        self.running: Mask = self.outcomes == Outcome.RUNNING
        self.guides: Mask = np.array([GUIDE in t.system_attrs for t in self.trials], dtype=bool)
        self.points = self._asked.copy()
        for row in np.flatnonzero(self.complete).tolist():
            if unused := self.trials[row].user_attrs.get(UNUSED):
                self.points[row, np.isin(space.names, unused)] = np.nan
        values = [math.nan if trial.value is None else trial.value for trial in self.trials]
        self.losses = np.where(self.complete, sign * np.array(values), np.nan)
        self.costs = np.array([_seconds(trial) for trial in self.trials])
        self.pinned = space.encode([fixed])[0]
        self.conditions = Conditions(space, self.points[self.complete])
        # Plans and unfinished trials may hold parameters that a whole run would not use.
        asked = self.conditions.apply(self._asked[~self.guides])
        self._tried = {*row_keys(self.points[~self.guides]), *row_keys(asked)}

    def start(self) -> Array:
        """Return the first trial's point, with the centre for any parameter that it lacks."""
        return np.clip(np.where(np.isnan(self._asked[0]), self.space.centre, self._asked[0]), 0, 1)

    def allowed(self, points: Array) -> Array:
        """Return the nearest points that the trial to be suggested could take."""
        return np.where(np.isnan(self.pinned), self.space.snap(points), self.pinned)

    def untried(self, points: Array) -> Array:
        """Return the allowed points, once each and in order, that no other trial has taken."""
        points = self.allowed(points)
        first: dict[bytes, int] = {}
        for row, key in enumerate(row_keys(self.conditions.apply(points))):
            if key not in self._tried:
                first.setdefault(key, row)
        return points[list(first.values())]

    def features(self, points: Array) -> Array:
        """Return the regression inputs of candidates."""
        return self.space.features(self.conditions.apply(points))

    def setbacks(self) -> Mask:
        """Mark the cut and failed trials, except those whose point also ran to a result."""
        finished = set(row_keys(self._asked[self.complete & ~self.guides]))
        retried = np.array([key in finished for key in row_keys(self._asked)], dtype=bool)
        return np.isin(self.outcomes, (Outcome.CUT, Outcome.FAILED)) & ~retried

    def cached_stages(self) -> dict[tuple[int, ...], dict[int, float]]:
        """Return, for each set of columns that stages depend on, the seconds cached by row."""
        column = {name: j for j, name in enumerate(self.space.names)}
        stages: dict[tuple[int, ...], dict[int, float]] = {}
        for row, trial in enumerate(self.trials):
            for names, seconds in stages_of(trial):
                # Parameters that are not searched are the same in every trial.
                columns = tuple(sorted(column[name] for name in names if name in column))
                by_row = stages.setdefault(columns, {})
                by_row[row] = by_row.get(row, 0.0) + seconds
        return stages
