"""CMA-ES's search distribution over mixed parameters, rebuilt from the finished trials."""

import math

import numpy as np

from optuna_asr.private_api import cma_covariance
from optuna_asr.search.history import History
from optuna_asr.search.space import Array, Space

# A discrete coordinate's deviation, in cells, never falls below this, so it can always move.
_MARGIN = 0.35
_START_CHOICE = 0.3
_CHOICE_RATE = 0.4
_CHOICE_FLOOR = 0.2


class Strategy:
    """A Gaussian over the numeric parameters, and probabilities for each categorical one."""

    def __init__(self, space: Space, start: Array, sigma: float, population_size: int) -> None:
        from cmaes import CMA  # Slow to import, because it loads scipy.stats.

        self.space, self.population_size = space, population_size
        self._numeric = np.flatnonzero(~space.categorical)
        # The library needs a dimension even when every parameter is categorical.
        mean = start[self._numeric] if len(self._numeric) else np.zeros(1)
        self._cma = CMA(mean=mean, sigma=sigma, population_size=population_size, seed=0)
        self._choices = {
            j: self._mixed(self._counts(j, start[[j]], np.ones(1)), 1 - _START_CHOICE)
            for j in np.flatnonzero(space.categorical).tolist()
        }

    def _counts(self, column: int, units: Array, weights: Array) -> Array:
        size = self.space.axes[column].n_choices
        return (
            np.bincount(np.minimum(units * size, size - 1).astype(int), weights, minlength=size)
            / weights.sum()
        )

    @staticmethod
    def _mixed(probabilities: Array, uniform_share: float) -> Array:
        return (1 - uniform_share) * probabilities + uniform_share / len(probabilities)

    def _covariance(self) -> Array:
        return cma_covariance(self._cma)  # cmaes itself draws only one point at a time

    def _root(self) -> Array:
        values, vectors = np.linalg.eigh(self._covariance())
        return vectors * np.sqrt(np.maximum(values, 1e-30))

    def draw(self, count: int, rng: np.random.Generator, widen: float = 1.0) -> Array:
        """Return ``count`` points, with deviations multiplied by ``widen``."""
        points = np.empty((count, len(self.space)))
        if len(self._numeric):
            shape = (count, len(self._numeric))
            lacking = (
                _MARGIN * self.space.cell[self._numeric]
            ) ** 2 - self._covariance().diagonal()
            steps = rng.standard_normal(shape) @ self._root().T
            steps += np.sqrt(np.maximum(lacking, 0)) * rng.standard_normal(shape)
            points[:, self._numeric] = self._cma.mean + widen * steps
        for j, probabilities in self._choices.items():
            chances = self._mixed(probabilities, min(1.0, _CHOICE_FLOOR * widen))
            points[:, j] = (rng.choice(len(chances), count, p=chances) + 0.5) / len(chances)
        return points

    def tell(self, ranked: Array) -> None:
        """Update from one generation of points, the best first."""
        if len(self._numeric):
            steps = np.nan_to_num(ranked[:, self._numeric] - self._cma.mean)
            # Enqueued, rounded and late points were not drawn from the present Gaussian.
            # Bounding their Mahalanobis length keeps the update stable.
            size = len(self._numeric)
            lengths = np.linalg.norm(np.linalg.solve(self._root(), steps.T), axis=0)
            longest = math.sqrt(size) + 2 * size / (size + 2)
            steps *= (longest / np.maximum(lengths, longest))[:, None]
            self._cma.tell([(self._cma.mean + step, rank) for rank, step in enumerate(steps)])
        parents = len(ranked) // 2
        weights = np.log(parents + 0.5) - np.log(np.arange(1, parents + 1))
        for j, probabilities in self._choices.items():
            present = ~np.isnan(ranked[:parents, j])
            if present.any():
                winners = self._counts(j, ranked[:parents, j][present], weights[present])
                probabilities += _CHOICE_RATE * (winners - probabilities)

    def collapsed(self) -> bool:
        """Tell whether the Gaussian has become too narrow or too ill-conditioned to go on."""
        values = np.linalg.eigvalsh(self._covariance())
        return bool(values[-1] < 1e-16 or values[0] < 1e-13 * values[-1])


def replay(
    history: History, sigma: float, population_size: int, restart_rng: np.random.Generator | None
) -> Strategy:
    """Return the strategy after every finished trial, taken in the order they finished.

    Any ``population_size`` results make a generation, so none is lost to parallel workers.
    A run that stalls is restarted at a random point with twice the population, if there is a
    ``restart_rng``.
    """
    space = history.space
    strategy = Strategy(space, history.start(), sigma, population_size)
    finished = np.flatnonzero(~history.running).tolist()
    queue = np.array(
        sorted(finished, key=lambda row: history.trials[row].datetime_complete or 0), dtype=int
    )
    best, stalled = math.inf, 0
    while len(queue) >= strategy.population_size:
        rows, queue = np.split(queue, [strategy.population_size])
        losses = np.where(history.complete[rows], history.losses[rows], np.inf)
        order = np.lexsort((history.costs[rows], losses, history.outcomes[rows]))
        strategy.tell(history.points[rows[order]])
        best, stalled = (losses.min(), 0) if losses.min() < best else (best, stalled + 1)
        patience = 10 + 10 * len(space) // strategy.population_size
        if restart_rng is not None and (stalled > patience or strategy.collapsed()):
            start = restart_rng.random(len(space))
            strategy = Strategy(space, start, sigma, 2 * strategy.population_size)
            best, stalled = math.inf, 0
    return strategy
