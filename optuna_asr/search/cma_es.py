"""CMA-ES that starts from the expert's values and keeps away from costly trials."""

import math

import numpy as np

from optuna_asr.search.acquisition import Acquisition, Budget
from optuna_asr.search.base import HistorySampler
from optuna_asr.search.candidates import any_untried
from optuna_asr.search.checks import check_at_least, check_limit
from optuna_asr.search.evolution import replay
from optuna_asr.search.history import History
from optuna_asr.search.space import Array

_DRAWS = 16


class CMAESSampler(HistorySampler):
    """The covariance matrix adaptation evolution strategy, for costly mixed spaces."""

    def __init__(
        self,
        *,
        seed: int | None = None,
        max_cost: float | None = None,
        sigma: float = 0.25,
        population_size: int | None = None,
        plain: bool = False,
    ) -> None:
        super().__init__(seed)
        check_limit(max_cost)
        check_at_least("sigma", sigma, 1e-6)
        check_at_least("population_size", population_size, 4)
        self._max_cost = max_cost
        self._sigma = sigma
        self._population_size = population_size
        self._plain = plain

    def _propose(self, history: History, rng: np.random.Generator) -> Array:
        size = self._population_size or 4 + int(3 * math.log(len(history.space)))
        restart_rng = None if self._plain else np.random.default_rng(self._seed)
        strategy = replay(history, self._sigma, size, restart_rng)
        if self._plain:
            return history.allowed(strategy.draw(1, rng))[0]
        draws = np.vstack([strategy.draw(4 * _DRAWS, rng, widen) for widen in (1, 2, 4)])
        points = any_untried(history, draws, rng)[:_DRAWS]
        acquisition = Acquisition(history, Budget(self._max_cost), rng, cost_exponent=1.0)
        return points[acquisition(points).argmax()]
