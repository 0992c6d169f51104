"""Every use of Optuna's and cmaes's private attributes. Check this file when upgrading either."""

import copy
import json
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler
from optuna.storages import BaseStorage, RDBStorage
from optuna.trial import FrozenTrial, Trial, TrialState

TrialFilter = Callable[[list[FrozenTrial]], list[FrozenTrial]]


def cma_covariance(cma: Any) -> np.ndarray:
    """Return the covariance of a ``cmaes.CMA``'s search distribution, step size included."""
    return cma._sigma**2 * cma._C


def contains(distribution: BaseDistribution, value: Any) -> bool:
    """Say whether a distribution can give this value."""
    try:
        return distribution._contains(distribution.to_internal_repr(value))
    except ValueError:
        return False


def suggest(trial: Trial, name: str, distribution: BaseDistribution) -> Any:
    """Have the sampler choose a parameter from any kind of distribution."""
    return trial._suggest(name, distribution)


def study_id(study: optuna.Study) -> int:
    return study._study_id


def study_system_attrs(study: optuna.Study) -> dict[str, Any]:
    return study._storage.get_study_system_attrs(study._study_id)


def study_system_attr(study: optuna.Study, key: str) -> Any:
    """Return one system attribute, or None. From a database, the others are not fetched."""
    storage = getattr(study._storage, "_backend", study._storage)
    if not isinstance(storage, RDBStorage):
        return study_system_attrs(study).get(key)
    from optuna.storages._rdb.models import StudySystemAttributeModel
    from optuna.storages._rdb.storage import _create_scoped_session

    with _create_scoped_session(storage.scoped_session) as session:
        rows = session.query(StudySystemAttributeModel.value_json)
        text = rows.filter_by(study_id=study._study_id, key=key).scalar()
    return None if text is None else json.loads(text)


def set_study_system_attr(study: optuna.Study, key: str, value: Any) -> None:
    study._storage.set_study_system_attr(study._study_id, key, value)


def set_trial_system_attr(
    study: optuna.Study, trial: Trial | FrozenTrial, key: str, value: Any
) -> None:
    study._storage.set_trial_system_attr(trial._trial_id, key, value)


def set_trial_user_attr(study: optuna.Study, trial: FrozenTrial, key: str, value: Any) -> None:
    study._storage.set_trial_user_attr(trial._trial_id, key, value)


def stored_trial(study: optuna.Study, trial: Trial | FrozenTrial) -> FrozenTrial:
    """Return a trial as the storage has it now."""
    return study._storage.get_trial(trial._trial_id)


def fail_trial(study: optuna.Study, trial: FrozenTrial) -> None:
    """Close a running or a waiting trial, without telling the sampler."""
    study._storage.set_trial_state_values(trial._trial_id, TrialState.FAIL)


class ChangeableStorage(RDBStorage):
    """A database in which a parameter's choices, type or scale may differ between trials."""

    def _set_trial_param(
        self,
        trial_id: int,
        param_name: str,
        param_value_internal: float,
        distribution: BaseDistribution,
        previous_distribution: BaseDistribution | None,
    ) -> None:
        super()._set_trial_param(
            trial_id, param_name, param_value_internal, distribution, distribution
        )


@dataclass(frozen=True)
class Amendment:
    """Attributes to set on a finished trial."""

    trial: FrozenTrial
    user_attrs: dict[str, Any] = field(default_factory=dict)
    system_attrs: dict[str, Any] = field(default_factory=dict)


def amend(storage: RDBStorage, amendments: Sequence[Amendment]) -> None:
    """Set attributes of finished trials, which Optuna's own methods refuse, in one transaction.

    The trial objects are changed too. Those of ``get_trials(deepcopy=False)`` are the study's
    cache, which never reads a finished trial again.
    """
    import sqlalchemy  # slow, and the samplers do without it
    from optuna.storages._rdb import models
    from optuna.storages._rdb.storage import _create_scoped_session

    with _create_scoped_session(storage.scoped_session) as session:

        def replace_rows(model: Any, trial: FrozenTrial, attrs: dict[str, Any]) -> None:
            old_rows = (model.trial_id == trial._trial_id) & model.key.in_(attrs)
            session.execute(sqlalchemy.delete(model).where(old_rows))
            for key, value in attrs.items():
                session.add(model(trial_id=trial._trial_id, key=key, value_json=json.dumps(value)))

        for change in amendments:
            replace_rows(models.TrialUserAttributeModel, change.trial, change.user_attrs)
            replace_rows(models.TrialSystemAttributeModel, change.trial, change.system_attrs)
    for change in amendments:
        change.trial.user_attrs.update(change.user_attrs)
        change.trial.system_attrs.update(change.system_attrs)


class _FilteredStorage:
    """Passes every call on to a storage, but lists only what a filter makes of its trials."""

    def __init__(self, storage: BaseStorage, visible: TrialFilter) -> None:
        self._storage = storage
        self._visible = visible

    def __getattr__(self, name: str) -> Any:
        return getattr(self._storage, name)

    def get_all_trials(
        self, study_id: int, deepcopy: bool = True, states: Container[TrialState] | None = None
    ) -> list[FrozenTrial]:
        trials = self._visible(self._storage.get_all_trials(study_id, deepcopy=False))
        if states is not None:
            trials = [trial for trial in trials if trial.state in states]
        return copy.deepcopy(trials) if deepcopy else trials


class StudyView(optuna.Study):
    """A study that writes to ``study``, and reads its trials through the filter ``visible``.

    Attributes:
        stopped: A sampler has called ``stop``, as Optuna's grid sampler does when it is done.
    """

    def __init__(
        self, study: optuna.Study, visible: TrialFilter, sampler: BaseSampler | None = None
    ) -> None:
        storage: Any = _FilteredStorage(study._storage, visible)
        super().__init__(study.study_name, storage, sampler=sampler)
        self.stopped = False

    def stop(self) -> None:
        self.stopped = True
