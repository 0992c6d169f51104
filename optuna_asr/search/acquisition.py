"""How much a candidate is worth trying: improvement, per second, if it finishes."""

from dataclasses import dataclass

import numpy as np

from optuna_asr.search.cost_model import CostModel, log_chance_within, log_cost_now
from optuna_asr.search.history import History
from optuna_asr.search.loss_model import LossModel
from optuna_asr.search.risk_model import RiskModel
from optuna_asr.search.space import Array, Mask

_MAX_ROWS = 200
_SAFE = np.log(0.8)
_UNSAFE_PENALTY = 1e4


@dataclass(frozen=True)
class Budget:
    """The seconds allowed for one trial and left for the study; ``None`` is no limit."""

    max_cost: float | None = None
    seconds_left: float | None = None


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


class Acquisition:
    """Scores candidates by ``log EI - cost_exponent * log cost + log P(finishing)``."""

    def __init__(
        self,
        history: History,
        budget: Budget,
        rng: np.random.Generator,
        *,
        cost_exponent: float,
        mcmc_samples: int = 0,
        plain: bool = False,
    ) -> None:
        self._history, self._budget, self.cost_exponent = history, budget, cost_exponent
        rows, setbacks = modelled_rows(history, rng), history.setbacks()
        self._loss = self._cost = self._risk = None
        if np.isfinite(history.losses[rows]).any():
            self._loss = LossModel(history, rows, rng, mcmc_samples, plain)
        if rows.any() and not plain:
            self._cost = CostModel(history, rows)
        if setbacks[rows].any() and not plain:
            self._risk = RiskModel(history, rows, setbacks)

    def __call__(self, points: Array) -> Array:
        """Return a score for each candidate; higher is better."""
        x = self._history.features(points)
        score, chance = np.zeros(len(x)), np.zeros(len(x))
        if self._loss is not None:
            score += self._loss.log_improvement(x)
        if self._risk is not None:
            chance += self._risk.log_chance(x)
        if self._cost is not None:
            mean, deviation = self._cost.predict(x)
            saved = self._cost.saved(points)
            score -= self.cost_exponent * log_cost_now(mean, deviation, saved)
            limit = np.full(len(x), self._budget.max_cost or np.inf)
            if self._budget.seconds_left is not None:
                limit = np.minimum(limit, self._budget.seconds_left + saved)
            chance = np.minimum(chance, log_chance_within(mean, deviation, limit))
        # Improvement is always large where nothing has finished, so a product would keep going
        # there. Risky candidates come after all safe ones instead, the least risky first.
        return score + chance + _UNSAFE_PENALTY * np.minimum(chance - _SAFE, 0.0)
