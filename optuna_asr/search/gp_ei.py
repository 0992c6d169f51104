"""Bayesian optimisation that spends its seconds where they buy the most improvement."""

import contextlib
import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from optuna.study import Study
from optuna.trial import FrozenTrial, TrialState

from optuna_asr.search.base import HistorySampler
from optuna_asr.search.candidates import any_untried, near, near_start, promising
from optuna_asr.search.checks import check_at_least, check_limit
from optuna_asr.search.cost import spent_by
from optuna_asr.search.forecast import Forecast, Forecaster
from optuna_asr.search.history import History
from optuna_asr.search.outcome import loss_sign
from optuna_asr.search.space import Array, Space

_PLAIN_STARTUP_TRIALS = 3
_LOCALITY = 2.0
# A parameter with cells this small is worth a second, closer round of candidates.
_FINE_CELL = 0.02
_HOPELESS = math.log(0.2)


def _thrift(history: History) -> float:
    """Return 1, or down to 0 if nearly every costlier trial has been a better one.

    Cheap, short steps then only crawl towards the costly end. The measure is Kendall's τ between
    cost and merit over the latest results, shrunk while they are few.
    """
    rows = np.flatnonzero(np.isfinite(history.losses))[-100:]
    losses, costs, n = history.losses[rows], history.costs[rows], len(rows)
    agreement = (np.sign(losses - losses[:, None]) * np.sign(costs[:, None] - costs)).sum()
    return float(np.interp(agreement / max(n * n - 1, 1), [0.75, 0.8], [1, 0]))


class GPEISampler(HistorySampler):
    """Expected improvement under a Gaussian process, weighed against predicted cost.

    The first trial is the centre of the space, unless one is enqueued. Each later one maximises
    ``improvement / cost ** exponent`` among the untried points that are likely to finish, where
    cost leaves out the stages that are cached.

    Args:
        seed: With the trial's number, the source of all randomness.
        max_cost: The cost at which a pruner cuts a trial. Candidates likely to exceed it are
            not tried.
        remaining: Returns the real seconds left in the study's budget, or ``None``. Cost
            matters less as the end nears, and the study is stopped once no trial would finish.
        n_trials: The study's total number of trials, if limited. Cost matters less as they run
            out, so that the last go to the best systems at any price.
        cost_exponent: The weight of cost; it starts 2.5 times higher, while little is known.
            0 ignores cost, apart from the limits.
        mcmc_samples: Average over this many draws of the kernel's hyper-parameters, instead of
            taking the most probable ones.
        plain: Algorithm 2 of Watanabe and Le Roux (2014): expected improvement of the raw
            values, with no regard to cost or failure.

    Example:
        >>> import optuna
        >>> study = optuna.create_study(sampler=GPEISampler(seed=0))
        >>> study.optimize(lambda trial: (trial.suggest_int("n", 0, 99) - 30) ** 2, n_trials=20)
        >>> study.best_params
        {'n': 30}
    """

    def __init__(
        self,
        *,
        seed: int | None = None,
        max_cost: float | None = None,
        remaining: Callable[[], float | None] | None = None,
        n_trials: int | None = None,
        cost_exponent: float = 1.2,
        mcmc_samples: int = 0,
        plain: bool = False,
    ) -> None:
        super().__init__(seed)
        check_limit(max_cost)
        check_at_least("n_trials", n_trials, 0)
        check_at_least("cost_exponent", cost_exponent, 0)
        check_at_least("mcmc_samples", mcmc_samples, 0)
        if remaining is not None and not callable(remaining):
            raise TypeError(f"remaining must be a function returning seconds, not {remaining!r}")
        self._max_cost = max_cost
        self._remaining = remaining
        self._n_trials = n_trials
        self._cost_exponent = cost_exponent
        self._mcmc_samples = mcmc_samples
        self._plain = plain

    def _propose(self, history: History, rng: np.random.Generator) -> Array:
        space, n_scored = history.space, np.isfinite(history.losses).sum()
        if self._plain and n_scored < _PLAIN_STARTUP_TRIALS:
            return any_untried(history, rng.random((32, len(space))), rng)[0]
        if history.running.all():
            return any_untried(history, near_start(space, history.start(), rng), rng)[0]
        seconds_left = self._seconds_left()
        forecaster = Forecaster(
            history,
            rng,
            max_cost=self._max_cost,
            seconds_left=seconds_left,
            mcmc_samples=self._mcmc_samples,
            plain=self._plain,
        )
        if not n_scored:
            # Few candidates, or the safest would always be a corner.
            points = any_untried(history, rng.random((16, len(space))), rng)
            return points[forecaster(points).scores(self._cost_exponent).argmax()]

        points = promising(history, rng)
        forecast = self._localised(forecaster(points), history, points)
        exponent = self._exponent(history, forecast, seconds_left)
        scores = forecast.scores(exponent)
        if space.cell.min() < _FINE_CELL:
            leaders = points[np.argsort(-scores)[:8]]
            safest = points[[forecast.chance.argmax()]]  # It sets the standard of safety.
            nearby = history.untried(near(space, leaders, 100, 0.05, rng))
            points = np.vstack([leaders, safest, nearby])
            scores = self._localised(forecaster(points), history, points).scores(exponent)
        return points[scores.argmax()]

    def _seconds_left(self) -> float | None:
        return self._remaining() if self._remaining and not self._plain else None

    def _localised(self, forecast: Forecast, history: History, points: Array) -> Forecast:
        """Discount gains far from the best trial, where they are mostly the model's ignorance."""
        if self._plain:
            return forecast
        best = history.space.features(history.points[[np.nanargmin(history.losses)]])
        distances = ((history.features(points) - best) ** 2).sum(axis=1)
        return replace(forecast, gain=forecast.gain - _thrift(history) * _LOCALITY * distances)

    def _exponent(self, history: History, forecast: Forecast, seconds_left: float | None) -> float:
        """Return the weight of cost now. Time saved is worth nothing once the study ends."""
        done = int((~history.guides).sum())
        share = _thrift(history)
        if self._n_trials:
            share = min(share, 1 - (done + 1) / self._n_trials)
        if seconds_left is not None:
            wanted = forecast.scores(0.0).argmax()
            affordable_runs = seconds_left / math.exp(forecast.cost[wanted])
            share = min(share, (affordable_runs - 2) / 4)
        return self._cost_exponent * (1 + 1.5 * math.exp(-done / 8)) * max(share, 0.0)

    def after_trial(
        self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        """Stop ``study.optimize`` if no further trial is likely to finish in the time left."""
        seconds_left = self._seconds_left()
        if seconds_left is None or seconds_left > spent_by(trial):
            return
        ended = copy.copy(trial)
        ended.state, ended.values = state, values
        trials = [
            t if t.number != trial.number else ended for t in study.get_trials(deepcopy=False)
        ]
        space = Space(self.infer_relative_search_space(study, trial))
        history = History(space, trials, {}, loss_sign(study))
        if not len(space) or not history.complete.any():
            return
        rng = self._rng(trial)
        forecaster = Forecaster(history, rng, max_cost=None, seconds_left=seconds_left)
        if forecaster(promising(history, rng)).chance.max() < _HOPELESS:
            # Outside ``optimize`` there is no loop to stop, and Optuna says so by raising.
            with contextlib.suppress(RuntimeError):
                study.stop()
