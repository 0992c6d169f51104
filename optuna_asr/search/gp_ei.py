"""Bayesian optimisation that spends its seconds where they buy the most improvement."""

from collections.abc import Callable

import numpy as np

from optuna_asr.search.acquisition import Acquisition, Budget
from optuna_asr.search.base import HistorySampler
from optuna_asr.search.candidates import any_untried, around, reusing_stages
from optuna_asr.search.checks import check_at_least, check_limit
from optuna_asr.search.history import History
from optuna_asr.search.space import Array


class GPEISampler(HistorySampler):
    """Expected improvement under a Gaussian process, weighed against predicted cost."""

    def __init__(
        self,
        *,
        seed: int | None = None,
        max_cost: float | None = None,
        remaining: Callable[[], float | None] | None = None,
        n_trials: int | None = None,
        cost_exponent: float = 1.5,
        mcmc_samples: int = 0,
        plain: bool = False,
    ) -> None:
        super().__init__(seed)
        check_limit(max_cost)
        check_at_least("n_trials", n_trials, 1)
        check_at_least("cost_exponent", cost_exponent, 0)
        check_at_least("mcmc_samples", mcmc_samples, 0)
        self._max_cost = max_cost
        self._remaining = remaining
        self._n_trials = n_trials
        self._cost_exponent = cost_exponent
        self._mcmc_samples = mcmc_samples
        self._plain = plain

    def _propose(self, history: History, rng: np.random.Generator) -> Array:
        space = history.space
        if history.running.all():
            return any_untried(history, around(space, history.points[[0] * 8], 0.25, 1, rng), rng)[
                0
            ]
        budget = Budget(self._max_cost, self._remaining() if self._remaining else None)
        exponent = self._cost_exponent
        if self._n_trials:
            exponent *= max(0.0, 1 - len(history.trials) / self._n_trials)
        acquisition = Acquisition(
            history,
            budget,
            rng,
            cost_exponent=exponent,
            mcmc_samples=self._mcmc_samples,
            plain=self._plain,
        )
        ranked = np.argsort(history.losses, kind="stable")
        centres = history.points[ranked[(rng.geometric(0.5, 400) - 1) % len(ranked)]]
        steps = np.exp(rng.uniform(np.log(0.02), np.log(0.4), (400, 1)))
        points = np.vstack([rng.random((300, len(space))), around(space, centres, steps, 0.5, rng)])
        points = np.vstack([points, reusing_stages(history, points[::2], rng)])
        points = any_untried(history, points, rng)
        return points[acquisition(points).argmax()]
