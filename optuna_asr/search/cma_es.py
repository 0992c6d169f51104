"""CMA-ES that starts from the expert's values and keeps away from costly trials."""

import math

import numpy as np

from optuna_asr.search.base import HistorySampler
from optuna_asr.search.candidates import any_untried
from optuna_asr.search.checks import check_at_least, check_limit
from optuna_asr.search.evolution import replay
from optuna_asr.search.forecast import Forecaster
from optuna_asr.search.history import History
from optuna_asr.search.space import Array

_SCREENED_DRAWS = 16
_COST_EXPONENT = 1.0


class CMAESSampler(HistorySampler):
    """The covariance matrix adaptation evolution strategy, for costly mixed spaces.

    Its mean starts at the first trial: the centre of the space, unless one is enqueued. Draws
    that repeat a trial or are unlikely to finish are redrawn, and each trial is the most
    promising for its cost of several draws. Cut and failed trials rank last.

    Args:
        seed: With the trial's number, the source of all randomness.
        max_cost: The cost at which a pruner cuts a trial.
        sigma: The first standard deviation, as a share of each parameter's range.
        population_size: Results in a generation; by default ``4 + 3 ln(parameters)``.
        plain: Algorithm 1 of Watanabe and Le Roux (2014): every draw is tried, and there are
            no restarts.

    Example:
        >>> import optuna
        >>> study = optuna.create_study(sampler=CMAESSampler(seed=0))
        >>> study.enqueue_trial({"n": 20})
        >>> study.optimize(lambda trial: (trial.suggest_int("n", 0, 99) - 30) ** 2, n_trials=20)
        >>> study.best_params
        {'n': 30}
    """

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
        # The wider draws are reached only when too few of the others are new and safe.
        draws = np.vstack([strategy.draw(96, rng, widen) for widen in (1, 2, 4)])
        points = any_untried(history, draws, rng)
        forecast = Forecaster(history, rng, max_cost=self._max_cost)(points)
        screened = np.flatnonzero(forecast.safe())[:_SCREENED_DRAWS]
        return points[screened[forecast.scores(_COST_EXPONENT)[screened].argmax()]]
