"""What both samplers share: reading the study, seeding, and keeping workers apart."""

import functools
import threading
import time
from abc import abstractmethod
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler
from optuna.study import Study
from optuna.trial import FrozenTrial, TrialState
from threadpoolctl import ThreadpoolController

from optuna_asr.private_api import set_trial_system_attr
from optuna_asr.search.candidates import any_untried, near_start
from optuna_asr.search.checks import check_at_least
from optuna_asr.search.history import PLAN, History, fixed_params, params_of
from optuna_asr.search.outcome import loss_sign
from optuna_asr.search.space import Array, Space

# Threads take turns, so that each sees the plans of those before it.
_LOCK = threading.Lock()
_ATTEMPTS = 4


@functools.cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


class HistorySampler(BaseSampler):
    """A sampler that is a function of its seed, the trial's number and the stored trials."""

    def __init__(self, seed: int | None) -> None:
        check_at_least("seed", seed, 0)
        self._seed = np.random.SeedSequence(seed).generate_state(4).tolist()

    @abstractmethod
    def _propose(self, history: History, rng: np.random.Generator) -> Array:
        """Return the point to try next."""

    def infer_relative_search_space(
        self, study: Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        """Return every parameter that any trial has had, with its latest distribution."""
        _require_one_objective(study)
        space: dict[str, BaseDistribution] = {}
        for other in study.get_trials(deepcopy=False):
            space.update(other.distributions)
        return {name: space[name] for name in sorted(space) if not space[name].single()}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        _require_one_objective(study)
        if not search_space or trial.number == 0:
            return {}
        space, rng, began = Space(search_space), self._rng(trial), time.perf_counter()
        # The matrices are small: more threads would only take cores from the trials.
        with _LOCK, _thread_pools().limit(limits=1, user_api="blas"):
            others = _others(study, trial)
            for _ in range(_ATTEMPTS):
                history = History(space, others, fixed_params(trial), loss_sign(study))
                if not history.trials:
                    return {}
                plan = space.decode(self._propose(history, rng))
                _announce(study, trial, plan, began)
                # Another process may have announced the same point in the meantime.
                known = {other.number for other in history.trials}
                others = _others(study, trial)
                if not any(_agree(params_of(o), plan) for o in others if o.number not in known):
                    break
        return plan

    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        """Choose a parameter that no trial has had yet: at its start value, or near it."""
        _require_one_objective(study)
        if param_distribution.single():
            # Its one value is its lower bound, or its first choice.
            return param_distribution.to_external_repr(getattr(param_distribution, "low", 0))
        space, rng = Space({param_name: param_distribution}), self._rng(trial, param_name)
        began = time.perf_counter()
        with _LOCK:
            others = _others(study, trial)
            twins = [other for other in others if _agree(trial.params, params_of(other))]
            history = History(space, twins, fixed_params(trial), loss_sign(study))
            given = space.encode([fixed_params(others[0]) if others and trial.number else {}])[0]
            start = np.where(np.isnan(given), space.centre, given)
            draws = near_start(space, start, rng)
            if trial.number == 0:
                draws[0] = start
            chosen = space.decode(any_untried(history, draws, rng)[0])
            _announce(study, trial, chosen, began)
        return chosen[param_name]

    def _rng(self, trial: FrozenTrial, name: str = "") -> np.random.Generator:
        return np.random.default_rng([*self._seed, trial.number, *name.encode()])


def _require_one_objective(study: Study) -> None:
    if len(study.directions) > 1:
        raise ValueError("this sampler needs a study with one objective; use TPESampler for more")


def _others(study: Study, trial: FrozenTrial) -> list[FrozenTrial]:
    return [other for other in study.get_trials(deepcopy=False) if other.number != trial.number]


def _agree(some: dict[str, Any], other: dict[str, Any]) -> bool:
    return bool(other) and all(other.get(name, value) == value for name, value in some.items())


def _announce(study: Study, trial: FrozenTrial, params: dict[str, Any], began: float) -> None:
    """Store a trial's point at once: Optuna stores parameters only as they are asked for."""
    if trial.state != TrialState.RUNNING:
        return
    earlier = trial.system_attrs.get(PLAN, {"params": {}, "seconds": 0.0})
    seconds = earlier["seconds"] + time.perf_counter() - began
    plan = {"params": earlier["params"] | params, "seconds": seconds}
    set_trial_system_attr(study, trial, PLAN, plan)
