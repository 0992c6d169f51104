"""What a candidate promises: its improvement, its cost, and its chance of finishing."""

from dataclasses import dataclass

import numpy as np

from optuna_asr.search.cost_model import CostModel, log_chance_within
from optuna_asr.search.history import History
from optuna_asr.search.loss_model import LossModel
from optuna_asr.search.outcome import Outcome
from optuna_asr.search.risk_model import RiskModel
from optuna_asr.search.space import Array, Mask

_MAX_ROWS = 200
# A candidate is safe if its chance of finishing is at least this share of the safest one's.
_SAFE = np.log(0.85)


@dataclass(frozen=True)
class Forecast:
    """What the models expect of each candidate, as natural logs."""

    gain: Array  # Expected improvement.
    cost: Array  # Seconds that it is charged, given the cache.
    chance: Array  # Probability that it finishes.

    def safe(self) -> Mask:
        """Mark the candidates that are likely to finish, or else the least unlikely."""
        return self.chance >= self.chance.max() + _SAFE

    def scores(self, cost_exponent: float) -> Array:
        """Return ``log(gain * chance / cost ** cost_exponent)``, or -inf if not safe.

        Expected improvement stays large wherever nothing has finished, so weighing it by the
        chance is not enough to keep a search out of a region that is always cut.
        """
        return np.where(self.safe(), self.gain + self.chance - cost_exponent * self.cost, -np.inf)


def modelled_rows(history: History, rng: np.random.Generator) -> Mask:
    """Choose the trials to fit, so that the time of a suggestion stays bounded.

    Beyond ``_MAX_ROWS`` they are the best, the latest, and a random sample of the rest.
    """
    priority = rng.random(len(history.points))
    priority[-_MAX_ROWS // 4 :] = -1
    priority[np.argsort(history.losses)[: _MAX_ROWS // 3]] = -1
    priority[history.running] = 2
    rows = np.zeros(len(priority), dtype=bool)
    rows[np.argsort(priority, kind="stable")[:_MAX_ROWS]] = True
    return rows & ~history.running


class Forecaster:
    """The models of loss, cost and risk, each fitted once there are trials to fit it to.

    ``max_cost`` limits a trial's cost without the cache, and ``seconds_left`` its cost with it.
    With ``plain``, only the loss is modelled.
    """

    def __init__(
        self,
        history: History,
        rng: np.random.Generator,
        *,
        max_cost: float | None,
        seconds_left: float | None = None,
        mcmc_samples: int = 0,
        plain: bool = False,
    ) -> None:
        self._history = history
        self._max_cost = max_cost or np.inf
        self._seconds_left = np.inf if seconds_left is None else seconds_left
        rows, setbacks = modelled_rows(history, rng), history.setbacks()
        timed = rows & (history.outcomes != Outcome.FAILED)
        self._loss = self._cost = self._risk = None
        if np.isfinite(history.losses[rows]).any():
            self._loss = LossModel(history, rows, rng, mcmc_samples, plain)
        if timed.any() and not plain:
            self._cost = CostModel(history, timed)
        if setbacks[rows].any() and not plain:
            self._risk = RiskModel(history, rows, setbacks)

    def __call__(self, points: Array) -> Forecast:
        x = self._history.features(points)
        gain = cost = chance = np.zeros(len(x))
        if self._loss is not None:
            gain = self._loss.log_improvement(x)
        if self._risk is not None:
            chance = self._risk.log_chance(x)
        if self._cost is not None:
            mean, deviation = self._cost.predict(x)
            share = self._cost.uncached(points)
            # The discount runs out once a stage's reuses have cost as much as a fresh trial.
            # Otherwise a search can polish cheap parameters without ever trying the costly ones.
            cost = mean + np.log(np.minimum(share * self._cost.uses(points), 1))
            limit = np.minimum(self._max_cost - self._cost.shared, self._seconds_left / share)
            # Both models learn from the same cut trials, so a product would count them twice.
            chance = np.minimum(chance, log_chance_within(mean, deviation, limit))
        return Forecast(gain, cost, chance)
