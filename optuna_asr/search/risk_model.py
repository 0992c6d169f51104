"""The chance that a candidate runs to its end, learned from cut and failed trials."""

import numpy as np
from scipy.special import log_ndtr

from optuna_asr.search.gp import Prior
from optuna_asr.search.history import History
from optuna_asr.search.inference import fit
from optuna_asr.search.space import Array, Mask

# The strong trend lets a few setbacks rule out a whole side of the space.
_PRIOR = Prior(length=(0.5, 0.7), amplitude=(1.0, 1.0), noise=(0.01, 1.5), slope=10.0)


class RiskModel:
    """A Gaussian-process classifier: a trial finishes where a latent function is positive."""

    def __init__(self, history: History, rows: Mask, setbacks: Mask) -> None:
        x = history.space.features(history.points[rows])
        self._posterior = fit(x, np.zeros(len(x)), np.where(setbacks[rows], -1.0, 1.0), _PRIOR)

    def log_chance(self, x: Array) -> Array:
        """Return the log probability of finishing."""
        mean, variance = self._posterior.predict(x)
        return log_ndtr(mean / np.sqrt(variance + self._posterior.noise))
