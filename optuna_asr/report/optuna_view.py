"""A database as Optuna Dashboard is shown it.

The dashboard takes the lowest value as the best trial whatever its constraints, prints every user
attribute on one line, and believes that a killed tuner's trials are still running.
"""

import copy
from collections.abc import Container
from typing import Any

from optuna.storages import BaseStorage
from optuna.trial import FrozenTrial, TrialState

from optuna_asr.search.cost import COST
from optuna_asr.terminal import percent
from optuna_asr.tuner.study import catalogue, standings
from optuna_asr.tuner.study.database import StudyDatabase
from optuna_asr.tuner.study.records import (
    DEFINITION,
    INTERRUPTED,
    OUTDATED,
    REASON,
    RETRY_OF,
    TEST_WER,
    StoredStudy,
    metrics_of,
)
from optuna_asr.tuner.study.recovery import TUNER_KILLED
from optuna_asr.tuner.study.review import constraint_attrs
from optuna_asr.tuner.study.tuners import Tuner, is_orphaned, tuners_of

_SHOWN = (TEST_WER, COST, REASON, OUTDATED, INTERRUPTED, RETRY_OF)


@BaseStorage.register
class DashboardStorage:
    """Passes every call on to the database's storage, and rewrites what it says of our studies."""

    def __init__(self, database: StudyDatabase) -> None:
        self._database = database
        self._storage = database.storage

    def __getattr__(self, name: str) -> Any:
        return getattr(self._storage, name)

    def get_all_studies(self) -> list[Any]:
        studies = self._storage.get_all_studies()
        for study in studies:
            if DEFINITION in study.user_attrs:
                study.user_attrs = _study_attrs(catalogue.load(self._database, study.study_name))
        return studies

    def get_study_user_attrs(self, study_id: int) -> dict[str, Any]:
        stored = self._ours(study_id)
        return _study_attrs(stored) if stored else self._storage.get_study_user_attrs(study_id)

    def get_all_trials(
        self, study_id: int, deepcopy: bool = True, states: Container[TrialState] | None = None
    ) -> list[FrozenTrial]:
        stored = self._ours(study_id)
        if stored is None:
            return self._storage.get_all_trials(study_id, deepcopy, states)
        tuners = tuners_of(stored.study)
        test_wers = _test_wers(stored)
        trials = [_readable(trial, tuners, test_wers) for trial in stored.trials()]
        return [trial for trial in trials if states is None or trial.state in states]

    def get_best_trial(self, study_id: int) -> FrozenTrial:
        stored = self._ours(study_id)
        best = standings.best_trial(stored.trials()) if stored else None
        if stored and best:
            return _readable(best, {}, _test_wers(stored))
        # The dashboard must be given one. The study's attribute "winner" says that there is none.
        lowest = self._storage.get_best_trial(study_id)
        return _readable(lowest, {}, {}) if stored else lowest

    def _ours(self, study_id: int) -> StoredStudy | None:
        if DEFINITION not in self._storage.get_study_user_attrs(study_id):
            return None
        return catalogue.load(self._database, self._storage.get_study_name_from_id(study_id))


def _study_attrs(stored: StoredStudy) -> dict[str, Any]:
    status = standings.status_of(stored).sentence
    best = standings.best_trial(stored.trials())
    winner = f"trial {best.number}" if best else "none: no valid trial is within the limits"
    if best and (test_wer := _test_wers(stored).get(best.number)) is not None:
        winner += f", with a test WER of {percent(test_wer)}"
    return {"status": status, "winner": winner, **stored.study.user_attrs[DEFINITION]}


def _test_wers(stored: StoredStudy) -> dict[int, float]:
    tests = {number: final.evaluation.test for number, final in stored.finals.items()}
    return {number: test.wer for number, test in tests.items() if test}


def _readable(
    trial: FrozenTrial, tuners: dict[str, Tuner], test_wers: dict[int, float]
) -> FrozenTrial:
    attrs = trial.user_attrs | {TEST_WER: test_wers.get(trial.number)}
    shown = copy.copy(trial)
    if trial.value is not None:
        shown.value = float(f"{trial.value:.6g}")
    if trial.state == TrialState.RUNNING and is_orphaned(trial, tuners):
        shown.state = TrialState.FAIL
        shown.datetime_complete = trial.datetime_start
        attrs |= {INTERRUPTED: True, REASON: TUNER_KILLED}
    chosen = {name: attrs[name] for name in _SHOWN if attrs.get(name) not in (None, "")}
    shown.user_attrs = {
        name: float(f"{value:.4g}") if isinstance(value, float) else value
        for name, value in (chosen | metrics_of(trial)).items()
        if value is not False
    }
    # Formats before 4 lack the list that the dashboard reads.
    shown.system_attrs = trial.system_attrs | constraint_attrs(trial.constraints)
    return shown
