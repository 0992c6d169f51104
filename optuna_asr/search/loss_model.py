"""The model of the loss, and the improvement that it expects of a candidate."""

from dataclasses import replace

import numpy as np
from scipy.special import log_ndtr

from optuna_asr.search.gp import Data, Posterior, Prior
from optuna_asr.search.history import History
from optuna_asr.search.inference import inverse_mills, most_probable, sample_hyperparameters
from optuna_asr.search.outcome import Outcome
from optuna_asr.search.space import Array, Mask

_PRIOR = Prior(length=(0.55, 1.0), amplitude=(1.5, 0.7), noise=(0.01, 2.0), slope=1.5, waves=1.0)
_BOWL = 0.8
_GUIDE_VARIANCE = 0.2  # of an estimated loss, as a share of the variance of all losses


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
    scale = np.quantile(above, 0.75) or above.max() or 1.0
    return np.log(above + 0.15 * scale)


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
        variance = np.append(_GUIDE_VARIANCE * history.guides[scored], np.full(poor.sum(), 0.1))
        x = history.space.features(np.vstack([history.points[scored], history.points[poor]]))
        self._bowl = 0.0 if plain else _BOWL
        prior = replace(_PRIOR, slope=0.0, waves=0.0) if plain else _PRIOR
        data = Data(x, y - self._prior_mean(x) + self._prior_mean(x).mean(), variance)
        if mcmc_samples:
            thetas = sample_hyperparameters(data, prior, mcmc_samples, rng)
        else:
            thetas = [most_probable(data, prior)]
        pending = history.features(history.points[history.running])
        self._posteriors = [Posterior(data, theta, prior).believing(pending) for theta in thetas]
        # Under noise the lowest loss seen is too lucky a mark to beat: use the lowest mean.
        self._bests = [float(self._predict(p, p.data.x)[0].min()) for p in self._posteriors]

    def _prior_mean(self, x: Array) -> Array:
        """People centre ranges on what works, so expect the edges to be somewhat worse."""
        return self._bowl * (x * x).sum(axis=1)

    def _predict(self, posterior: Posterior, x: Array) -> tuple[Array, Array]:
        mean, variance = posterior.predict(x)
        return mean + self._prior_mean(x), variance

    def log_improvement(self, x: Array) -> Array:
        """Return the log expected improvement, averaged over the hyper-parameters."""
        gains = [
            log_expected_improvement(*self._predict(posterior, x), best)
            for posterior, best in zip(self._posteriors, self._bests, strict=True)
        ]
        return np.logaddexp.reduce(gains, axis=0) - np.log(len(gains))
