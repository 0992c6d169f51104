"""The model of the loss, and the improvement that it expects of a candidate."""

import numpy as np
from scipy.special import log_ndtr

from optuna_asr.search.gp import Data, Posterior, Prior
from optuna_asr.search.history import History
from optuna_asr.search.inference import inverse_mills, most_probable, sample_hyperparameters
from optuna_asr.search.outcome import Outcome
from optuna_asr.search.space import Array, Mask

_PRIOR = Prior(length=(0.6, 0.8), amplitude=(1.0, 0.7), noise=(0.01, 2.0))


def log_expected_improvement(mean: Array, variance: Array, best: float) -> Array:
    """Return the log of eq. 13 for a loss, accurate also where improvement is very unlikely."""
    deviation = np.sqrt(variance)
    z = (best - mean) / deviation
    near = np.maximum(z, -30.0)
    # z Φ(z) + N(z) = Φ(z) (z + N(z) / Φ(z)), and the last factor tends to -1 / z.
    excess = (near + inverse_mills(near)) * 30 / np.maximum(-z, 30.0)
    return np.log(deviation * excess) + log_ndtr(z)


def warp(losses: Array) -> Array:
    """Stretch the differences between good results, and squash those between disasters."""
    above = losses - losses.min()
    scale = np.median(above) or above.max() or 1.0
    return np.log(above / scale + 0.3)


class LossModel:
    """Gaussian processes fitted to the complete and the hopeless trials among ``rows``."""

    def __init__(
        self, history: History, rows: Mask, rng: np.random.Generator, mcmc_samples: int, plain: bool
    ) -> None:
        scored = rows & np.isfinite(history.losses)
        poor = rows & ((history.outcomes == Outcome.HOPELESS) | (history.losses == np.inf))
        y = history.losses[scored] if plain else warp(history.losses[scored])
        y = (y - y.mean()) / (y.std() or 1.0)
        # A stopped curve's last value is no final result. All we know is that it was poor.
        y = np.append(y, np.full(poor.sum(), max(np.quantile(y, 0.75), y.min() + 1)))
        variance = np.append(np.zeros(scored.sum()), np.full(poor.sum(), 0.1))
        x = history.space.features(np.vstack([history.points[scored], history.points[poor]]))
        data = Data(x, y, variance)
        if mcmc_samples:
            thetas = sample_hyperparameters(data, _PRIOR, mcmc_samples, rng)
        else:
            thetas = [most_probable(data, _PRIOR)]
        pending = history.features(history.points[history.running])
        self._posteriors = [Posterior(data, theta, _PRIOR).believing(pending) for theta in thetas]
        # Under noise the lowest loss seen is too lucky a mark to beat: use the lowest mean.
        self._bests = [float(p.predict(p.data.x)[0].min()) for p in self._posteriors]

    def log_improvement(self, x: Array) -> Array:
        """Return the log expected improvement, averaged over the hyper-parameters."""
        gains = [
            log_expected_improvement(*posterior.predict(x), best)
            for posterior, best in zip(self._posteriors, self._bests, strict=True)
        ]
        return np.logaddexp.reduce(gains, axis=0) - np.log(len(gains))
