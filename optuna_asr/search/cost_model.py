"""What a candidate would cost, from nothing and with the stages that are cached now."""

import numpy as np
from optuna.distributions import IntDistribution
from scipy.special import log_ndtr, ndtri_exp

from optuna_asr.search.gp import Prior
from optuna_asr.search.history import History
from optuna_asr.search.inference import fit
from optuna_asr.search.space import Array, Axis, Mask, row_keys

_SHORTEST = 1e-6
# Even a trial with every stage cached must start, load them and score.
_LEAST_SHARE = 0.05


class CostModel:
    """A Gaussian process on log seconds. Unfinished runs among ``rows`` are lower bounds."""

    def __init__(self, history: History, rows: Mask) -> None:
        self._history = history
        x = history.space.features(history.points[rows])
        y = np.log(np.maximum(history.costs[rows], _SHORTEST))
        exact = history.complete[rows]
        axes = history.space.feature_axes()
        self._slope = np.array([_expected_slope(axis) for axis in axes])
        y = y - x @ self._slope
        self._level = float(y[exact].mean() if exact.any() else y.max())
        spread = np.array([16.0 if axis.n_choices else 8.0 for axis in axes])
        prior = Prior(length=(1.0, 0.7), amplitude=(0.2, 1.5), noise=(0.01, 1.5), slope=spread)
        self._posterior = fit(x, y - self._level, np.where(exact, 0.0, 1.0), prior)
        self._cache = [
            (list(columns), _by_key(history.points[list(by_row)][:, columns], by_row))
            for columns, by_row in history.cached_stages().items()
        ]

    def predict(self, x: Array) -> tuple[Array, Array]:
        """Return the mean and standard deviation of log seconds, with nothing cached."""
        mean, variance = self._posterior.predict(x)
        return mean + self._level + x @ self._slope, np.sqrt(variance + self._posterior.noise)

    def saved(self, points: Array) -> Array:
        """Return the seconds that each candidate would find in the cache."""
        saved = np.zeros(len(points))
        points = self._history.conditions.apply(points)
        for columns, seconds in self._cache:
            saved += [seconds.get(key, 0.0) for key in row_keys(points[:, columns])]
        return saved


def _expected_slope(axis: Axis) -> float:
    """Until trials say otherwise, an integer counts something, and more of it costs more."""
    if not isinstance(axis.distribution, IntDistribution):
        return 0.0
    return 1.0 if axis.log or axis.step > 1 else 0.3


def _by_key(points: Array, by_row: dict[int, float]) -> dict[bytes, float]:
    seconds: dict[bytes, float] = {}
    for key, value in zip(row_keys(points), by_row.values(), strict=True):
        seconds[key] = max(value, seconds.get(key, 0.0))
    return seconds


def log_cost_now(mean: Array, deviation: Array, saved: Array) -> Array:
    """Return the log of the median of ``total - saved``, for a log-normal total above ``saved``."""
    z = (mean - np.log(np.maximum(saved, 1e-300))) / deviation
    total = np.exp(mean - deviation * ndtri_exp(log_ndtr(z) - np.log(2)))
    return np.log(np.maximum(total - saved, _LEAST_SHARE * total))


def log_chance_within(mean: Array, deviation: Array, seconds: Array | float) -> Array:
    """Return the log probability that a log-normal cost is at most ``seconds``."""
    return log_ndtr((np.log(np.maximum(seconds, _SHORTEST)) - mean) / deviation)
