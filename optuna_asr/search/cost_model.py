"""What a candidate would cost, from nothing and with the stages that are cached now."""

from collections import Counter

import numpy as np
from optuna.distributions import IntDistribution
from scipy.special import log_ndtr

from optuna_asr.search.gp import Prior
from optuna_asr.search.history import History
from optuna_asr.search.inference import fit
from optuna_asr.search.space import Array, Axis, Mask, row_keys

_SHORTEST = 1e-6
# Even a trial with every stage cached must start, load them and score.
_LEAST_SHARE = 0.05


class CostModel:
    """A Gaussian process on log seconds. Unfinished runs among ``rows`` are lower bounds.

    ``shared`` is the seconds of the cached stages that no parameter changes. They are the same in
    every trial, and are left out of all that the methods return.
    """

    def __init__(self, history: History, rows: Mask) -> None:
        self._history = history
        stages = history.cached_stages()
        self.shared = max(stages.get((), {}).values(), default=0.0)
        own = history.costs.copy()
        for row, seconds in stages.pop((), {}).items():
            own[row] = max(own[row] - seconds, _LEAST_SHARE * own[row])
        x = history.space.features(history.points[rows])
        y = np.log(np.maximum(own[rows], _SHORTEST))
        exact = history.complete[rows]
        axes = history.space.feature_axes()
        self._slope = np.array([_expected_slope(axis) for axis in axes])
        y = y - x @ self._slope
        self._level = float(y[exact].mean() if exact.any() else y.max())
        spread = np.array([16.0 if axis.n_choices else 8.0 for axis in axes])
        prior = Prior(length=(1.0, 0.7), amplitude=(0.2, 1.5), noise=(0.01, 1.5), slope=spread)
        self._posterior = fit(x, y - self._level, np.where(exact, 0.0, 1.0), prior)
        self._cache = []
        for columns, by_row in stages.items():
            owners = list(by_row)
            points = history.points[owners]
            expected = np.exp(self.predict(history.space.features(points))[0])
            totals = np.where(
                history.complete[owners], own[owners], np.maximum(own[owners], expected)
            )
            shares = np.array(list(by_row.values())) / np.maximum(totals, _SHORTEST)
            self._cache.append((list(columns), _by_key(points[:, columns], shares)))

    def predict(self, x: Array) -> tuple[Array, Array]:
        """Return the mean and standard deviation of log seconds, with no more cached."""
        mean, variance = self._posterior.predict(x)
        return mean + self._level + x @ self._slope, np.sqrt(variance + self._posterior.noise)

    def uncached(self, points: Array) -> Array:
        """Return the share of each candidate's seconds that it would not find in the cache.

        A stage is taken to be the same share of a candidate as of the trials that ran it.
        Subtracting its seconds instead would load all doubt about the total onto the small rest.
        """
        share = np.ones(len(points))
        points = self._history.conditions.apply(points)
        for columns, shares in self._cache:
            share -= [shares.get(key, 0.0) for key in row_keys(points[:, columns])]
        return np.maximum(share, _LEAST_SHARE)

    def uses(self, points: Array) -> Array:
        """Return how many trials have used the most used of each candidate's cached stages."""
        uses = np.ones(len(points))
        points = self._history.conditions.apply(points)
        for columns, _ in self._cache:
            counts = Counter(row_keys(self._history.points[:, columns]))
            uses = np.maximum(uses, [counts[key] for key in row_keys(points[:, columns])])
        return uses


def _expected_slope(axis: Axis) -> float:
    """Until trials say otherwise, an integer counts something, and more of it costs more."""
    if not isinstance(axis.distribution, IntDistribution):
        return 0.0
    return 1.0 if axis.log or axis.step > 1 else 0.3


def _by_key(points: Array, values: Array) -> dict[bytes, float]:
    groups: dict[bytes, list[float]] = {}
    for key, value in zip(row_keys(points), values.tolist(), strict=True):
        groups.setdefault(key, []).append(value)
    return {key: sum(group) / len(group) for key, group in groups.items()}


def log_chance_within(mean: Array, deviation: Array, seconds: Array | float) -> Array:
    """Return the log probability that a log-normal cost is at most ``seconds``."""
    return log_ndtr((np.log(np.maximum(seconds, _SHORTEST)) - mean) / deviation)
