"""What samplers and pruners see of a study, and what they learn from trials that do not compete.

A complete trial that ran on other code or data, or in another study, is a *guide*. Its WER says
where to look, but not what will be found there: more data lowers every WER. So the guides of each
revision are shifted by the change in WER at the points that have been run again.
"""

import copy
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import mean, median

from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.trial import FrozenTrial, TrialState

from optuna_asr.flow import Value, digest
from optuna_asr.private_api import contains
from optuna_asr.search.cost import COST
from optuna_asr.search.history import GUIDE
from optuna_asr.tuner.experiment import Experiment
from optuna_asr.tuner.results import over_limits
from optuna_asr.tuner.spec.parameters import nearest
from optuna_asr.tuner.study.records import (
    StoredStudy,
    is_interrupted,
    is_outdated,
    metrics_of,
)

Point = tuple[Value, ...]
# Guides are dropped once the study has this many results of its own for each, and at least ten.
_RESULTS_A_GUIDE = 2
_LEAST_RESULTS = 10


@dataclass(frozen=True)
class Guide:
    """An earlier result at a ``point`` of today's space. Those of one ``group`` are comparable."""

    trial: FrozenTrial
    point: Point
    group: str
    number: int


class Guidance:
    """Presents a study's trials in today's space. ``sources`` are the studies of ``--from``."""

    def __init__(
        self, stored: StoredStudy, experiment: Experiment, sources: Sequence[StoredStudy]
    ) -> None:
        self._stored = stored
        self._space = experiment.space
        self._start = experiment.start
        self._converted: dict[int, FrozenTrial] = {}
        self.guides: list[Guide] = []
        borrowed = [(source, trial) for source in sources for trial in source.trials()]
        for index, (source, trial) in enumerate(borrowed):
            self._add_guide(source, trial, number=index - len(borrowed))
        for trial in filter(is_outdated, stored.trials()):
            self._add_guide(stored, trial, number=trial.number)

    def most_promising(self, count: int) -> list[dict[str, Value]]:
        """Return the best guides' points, those of the latest revision first."""
        recency = {guide.group: place for place, guide in enumerate(self.guides)}
        ranked = sorted(self.guides, key=lambda g: (-recency[g.group], g.trial.values[0]))
        points = list(dict.fromkeys(guide.point for guide in ranked))[:count]
        return [dict(zip(self._space, point, strict=True)) for point in points]

    def competing(self, trials: list[FrozenTrial]) -> list[FrozenTrial]:
        """Keep the trials that say something of today's study, running and waiting ones too."""
        kept = (trial for trial in trials if not is_outdated(trial) and not is_interrupted(trial))
        return [self._in_todays_space(trial) for trial in kept]

    def guided(self, trials: list[FrozenTrial]) -> list[FrozenTrial]:
        """Keep the competing trials, and add a guide at each point where there is none."""
        visible = self.competing(trials)
        if not self.guides:
            return visible
        finished = [trial for trial in visible if trial.state.is_finished()]
        results = {self._point(t): t.values[0] for t in finished if t.state == TrialState.COMPLETE}
        if len(results) >= max(_RESULTS_A_GUIDE * len(self.guides), _LEAST_RESULTS):
            return visible
        shifts = self._shifts(results)
        latest = {guide.point: guide for guide in self.guides}
        for trial in finished:
            latest.pop(self._point(trial), None)
        guides = [self._as_trial(guide, shifts[guide.group]) for guide in latest.values()]
        return sorted(guides + visible, key=lambda trial: trial.number)

    def _add_guide(self, source: StoredStudy, trial: FrozenTrial, number: int) -> None:
        params = source.params_of(trial)
        if trial.state != TrialState.COMPLETE or params.keys().isdisjoint(self._space):
            return
        if over_limits(metrics_of(trial), self._stored.definition.limits):
            return
        point = []
        for name, search in self._space.items():
            value = _within(search, params.get(name, self._start[name]))
            if value is None:
                return
            point.append(value)
        definition = source.definition_of(trial)
        group = digest(source.name, definition.settings, definition.sources, definition.fixed)
        self.guides.append(Guide(trial, tuple(point), group, number))

    def _shifts(self, results: Mapping[Point, float]) -> dict[str, float]:
        """Return what to add to the WERs of each group of guides, given today's ``results``."""
        groups: dict[str, list[Guide]] = defaultdict(list)
        for guide in self.guides:
            groups[guide.group].append(guide)
        shifts: dict[str, float] = {}
        for group, guides in groups.items():
            changes = [results[g.point] - g.trial.values[0] for g in guides if g.point in results]
            if changes:
                shifts[group] = mean(changes)
            else:
                level = median(results.values()) if results else 0.0
                shifts[group] = level - median(guide.trial.values[0] for guide in guides)
        return shifts

    def _as_trial(self, guide: Guide, shift: float) -> FrozenTrial:
        params = dict(zip(self._space, guide.point, strict=True))
        trial = _moved_to(guide.trial, params, self._space)
        trial.number = guide.number
        trial.values = [guide.trial.values[0] + shift]
        trial.intermediate_values = {}
        trial.user_attrs = {key: x for key, x in guide.trial.user_attrs.items() if key == COST}
        trial.system_attrs = {GUIDE: True}
        return trial

    def _in_todays_space(self, trial: FrozenTrial) -> FrozenTrial:
        is_current = self._stored.is_of_latest_revision(trial)
        if is_current or not trial.state.is_finished():
            return trial
        if trial.number not in self._converted:
            self._converted[trial.number] = in_space(self._stored, trial, self._space)
        return self._converted[trial.number]

    def _point(self, trial: FrozenTrial) -> Point:
        return tuple(trial.params.get(name, self._start[name]) for name in self._space)


def in_space(
    stored: StoredStudy, trial: FrozenTrial, space: Mapping[str, BaseDistribution]
) -> FrozenTrial:
    """Return a copy of a trial with its values for ``space``, whose names are searched today."""
    point = stored.point_of(trial)
    return _moved_to(trial, {name: point[name] for name in space}, space)


def _moved_to(
    trial: FrozenTrial, params: dict[str, Value], space: Mapping[str, BaseDistribution]
) -> FrozenTrial:
    """Return a shallow copy of a trial, as if it had drawn ``params`` from ``space``."""
    moved = copy.copy(trial)
    moved.params = params
    moved.distributions = dict(space)
    return moved


def _within(search: BaseDistribution, value: Value) -> Value | None:
    """Return a value, or the nearest step to it, or None if it lies outside the range."""
    if isinstance(search, CategoricalDistribution):
        return value if contains(search, value) else None
    if isinstance(value, str) or not search.low <= value <= search.high:  # type: ignore[attr-defined]
        return None
    return nearest(search, value)
