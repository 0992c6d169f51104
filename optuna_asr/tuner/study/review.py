"""Deciding which trials still compete, now that code, data or ranges may have changed.

A trial competes if today's recipe, given the trial's parameters, would compute the very same dev
WER: the two have one cache key. The verdict is written on the trial as a constraint, so that
Optuna's own ``best_trial`` agrees with the tuner's.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from optuna.trial import FrozenTrial, TrialState

from optuna_asr.errors import unknown
from optuna_asr.private_api import Amendment, amend, contains
from optuna_asr.tuner.experiment import Experiment
from optuna_asr.tuner.results import over_limits
from optuna_asr.tuner.study.database import StudyDatabase
from optuna_asr.tuner.study.records import (
    OUTDATED,
    REASON,
    REPLACED_BY,
    TEST_WER,
    StoredStudy,
    is_interrupted,
    is_outdated,
    metrics_of,
    origin_of,
)

_CONSTRAINT = "constraints:"


def excesses(metrics: Mapping[str, float], limits: Mapping[str, float]) -> dict[str, float]:
    """Return how far each limited metric lies over its limit."""
    for name in limits:
        if name not in metrics:
            raise unknown("metric in --at-most", name, metrics)
    return {name: metrics[name] - limit for name, limit in limits.items()}


def constraint_attrs(constraints: Mapping[str, float]) -> dict[str, Any]:
    """Return constraints as system attributes: by name for Optuna, and listed for its dashboard."""
    attrs: dict[str, Any] = {_CONSTRAINT + name: value for name, value in constraints.items()}
    if constraints:
        attrs["constraints"] = [max(constraints.values())]
    return attrs


class Reviewer:
    """Judges each finished trial of a study once, by the experiment as it is now."""

    def __init__(
        self, stored: StoredStudy, database: StudyDatabase, experiment: Experiment
    ) -> None:
        self._stored = stored
        self._database = database
        self._experiment = experiment
        self._space = experiment.space
        self._judged: set[int] = set()

    def accept(self, trial: FrozenTrial) -> None:
        """Note a trial that this experiment has just run."""
        self._judged.add(trial.number)

    def review(self, trials: Sequence[FrozenTrial]) -> list[FrozenTrial]:
        """Mark the finished trials not yet judged. Return those that stop competing by that."""
        amendments = []
        lost = []
        for trial in trials:
            if not trial.state.is_finished() or trial.number in self._judged:
                continue
            self._judged.add(trial.number)
            outdated = not self._holds_today(trial)
            if outdated and not is_outdated(trial):
                lost.append(trial)
            if amendment := self._amendment(trial, outdated):
                amendments.append(amendment)
        if amendments:
            amend(self._database.storage, amendments)
        return lost

    def disqualify(self, trial: FrozenTrial) -> None:
        """Mark a trial as outdated, whatever its key."""
        if amendment := self._amendment(trial, outdated=True):
            amend(self._database.storage, [amendment])

    def replace(self, trial: FrozenTrial, repeat: FrozenTrial) -> None:
        """Outdate a trial for good: its model is lost, and ``repeat`` has another score."""
        finals = self._stored.finals
        finals.pop(trial.number, None)
        self._stored.finals = finals
        amend(self._database.storage, [Amendment(trial, {REPLACED_BY: repeat.number})])
        self.disqualify(trial)
        self.review([repeat])

    def drop_stale_finals(self, trials: Sequence[FrozenTrial]) -> None:
        """Forget the test scores of valid trials, if the test set or its code has changed."""
        finals = self._stored.finals
        valid = [trials[number] for number in finals if not is_outdated(trials[number])]
        stale = [trial for trial in valid if finals[trial.number].key != self._final_key(trial)]
        if stale:
            amend(self._database.storage, [Amendment(trial, {TEST_WER: None}) for trial in stale])
            for trial in stale:
                del finals[trial.number]
            self._stored.finals = finals

    def _final_key(self, trial: FrozenTrial) -> str:
        return self._experiment.final_key(self._experiment.plan(self._stored.point_of(trial)))

    def _holds_today(self, trial: FrozenTrial) -> bool:
        if REPLACED_BY in trial.user_attrs:
            return False
        origin = origin_of(trial)
        is_of_this_revision = self._stored.is_of_latest_revision(trial)
        point = self._stored.point_of(trial)
        in_range = all(contains(self._space[name], value) for name, value in point.items())
        # A point that the user has enqueued may lie outside the ranges.
        if not in_range and not is_of_this_revision:
            return False
        try:
            key = self._experiment.dev_key(self._experiment.plan(point))
        except Exception:  # the recipe refuses these values
            return origin.key is None and is_of_this_revision
        if origin.key is None and is_interrupted(trial):  # before it had a plan
            return is_of_this_revision
        return key == origin.key

    def _amendment(self, trial: FrozenTrial, outdated: bool) -> Amendment | None:
        """Return what must be written on a trial, if anything."""
        user_attrs: dict[str, Any] = {}
        if outdated != is_outdated(trial):
            user_attrs[OUTDATED] = outdated
        system_attrs = {}
        if trial.state == TrialState.COMPLETE:
            # An attribute cannot be removed, so a constraint that no longer applies becomes 0.
            names = (key for key in trial.system_attrs if key.startswith(_CONSTRAINT))
            constraints = {key.removeprefix(_CONSTRAINT): 0.0 for key in names}
            if outdated:
                constraints[OUTDATED] = 1.0
            else:
                limits = self._stored.definition.limits
                constraints |= excesses(metrics_of(trial), limits)
                reason = over_limits(metrics_of(trial), limits)
                if reason != trial.user_attrs.get(REASON):
                    user_attrs[REASON] = reason
            for key, value in constraint_attrs(constraints).items():
                if trial.system_attrs.get(key) != value:
                    system_attrs[key] = value
        if not user_attrs and not system_attrs:
            return None
        return Amendment(trial, user_attrs, system_attrs)
