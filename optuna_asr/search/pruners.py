"""Pruners for costly runs and hopeless learning curves, and a way to combine them."""

import math
from statistics import median

from optuna.pruners import BasePruner
from optuna.study import Study
from optuna.trial import FrozenTrial, TrialState

from optuna_asr.private_api import stored_trial
from optuna_asr.search.checks import check_at_least, check_limit
from optuna_asr.search.cost import cost_of, spent_by
from optuna_asr.search.outcome import feasible, loss_sign, prune_reason, record_verdict


class CostPruner(BasePruner):
    """Cut a trial that has cost more than ``max_cost``, or whose progress shows that it will.

    Args:
        max_cost: Seconds, as if nothing were cached. ``None`` never cuts.
    """

    def __init__(self, *, max_cost: float | None = None) -> None:
        check_limit(max_cost)
        self._max_cost = max_cost

    def prune(self, study: Study, trial: FrozenTrial) -> bool:
        if self._max_cost is None:
            return False
        return _cut_over(study, trial, self._max_cost, f"the limit of {self._max_cost:.4g} s")


class RelativeCostPruner(BasePruner):
    """Cut a trial that costs far more than the complete trials did.

    The limit is ``factor`` times the larger of the median cost and the best trial's cost, so it
    rises when the good systems are the slow ones. A trial whose learning curve is ahead of the
    best trial's is never cut, and neither is trial 0.

    Args:
        factor: The multiple of the usual cost at which a trial is cut.
        n_startup_trials: Nothing is cut until this many trials are complete.
    """

    def __init__(self, *, factor: float = 10.0, n_startup_trials: int = 5) -> None:
        check_at_least("factor", factor, 1)
        check_at_least("n_startup_trials", n_startup_trials, 1)
        self._factor = factor
        self._n_startup_trials = n_startup_trials

    def prune(self, study: Study, trial: FrozenTrial) -> bool:
        complete = _complete(study)
        if trial.number == 0 or len(complete) < self._n_startup_trials:
            return False
        sign = loss_sign(study)
        best = min(complete, key=lambda other: _final(other, sign))
        step = trial.last_step
        if step is not None and _best_by(trial, step, sign) < _best_by(best, step, sign) < math.inf:
            return False
        usual = max(median(map(spent_by, complete)), spent_by(best))
        limit = f"{self._factor:g} times the usual {usual:.4g} s"
        return _cut_over(study, trial, self._factor * usual, limit)


class CurvePruner(BasePruner):
    """Stop a trial whose reported values leave it no real chance of beating the best trial.

    The trial is granted the largest gain that any complete trial made from this step to its
    final value, or its own latest rate of gain kept up to the last step if that is more. It is
    stopped if ``margin`` times that gain still leaves it behind the best result, and it is also
    behind the median of the complete trials at this step. Trial 0 is never stopped.

    Args:
        margin: The multiple of the granted gain that must still fall short.
        n_startup_trials: The complete trials that must have reached the step.
        n_warmup_reports: The values that a trial may report before it is judged.
    """

    def __init__(
        self, *, margin: float = 2.0, n_startup_trials: int = 3, n_warmup_reports: int = 1
    ) -> None:
        check_at_least("margin", margin, 0)
        check_at_least("n_startup_trials", n_startup_trials, 1)
        check_at_least("n_warmup_reports", n_warmup_reports, 0)
        self._margin = margin
        self._n_startup_trials = n_startup_trials
        self._n_warmup_reports = n_warmup_reports

    def prune(self, study: Study, trial: FrozenTrial) -> bool:
        steps = sorted(trial.intermediate_values)
        if trial.number == 0 or len(steps) <= self._n_warmup_reports:
            return False
        sign, step, complete = loss_sign(study), steps[-1], _complete(study)
        peers = [
            (loss, _final(other, sign), other.last_step or 0)
            for other in complete
            if math.isfinite(loss := _best_by(other, step, sign)) and (other.last_step or 0) >= step
        ]
        if len(peers) < self._n_startup_trials:
            return False
        so_far, finals, last_steps = zip(*peers, strict=True)
        now = _best_by(trial, step, sign)
        if step == max(last_steps) or now <= median(so_far):
            return False
        gain = max(0.0, *(then - final for then, final in zip(so_far, finals, strict=True)))
        if len(steps) > 1 and math.isfinite(now):
            # Averaged over two reports, so that one flat step does not end a falling curve.
            earlier = steps[-3:][0]
            rate = (_best_by(trial, earlier, sign) - now) / (step - earlier)
            gain = max(gain, rate * (max(last_steps) - step))
        best = min(_final(other, sign) for other in complete)
        if now - self._margin * gain <= best:
            return False
        reason = f"At step {step} it has {sign * now:.4g}, too far from the best result"
        record_verdict(study, trial, "curve", f"{reason}, {sign * best:.4g}, to catch up.")
        return True


class AnyPruner(BasePruner):
    """Stop a trial as soon as one of ``pruners``, ours or Optuna's own, would stop it."""

    def __init__(self, *pruners: BasePruner) -> None:
        for pruner in pruners:
            if not isinstance(pruner, BasePruner):
                raise TypeError(f"AnyPruner takes pruners as separate arguments, not {pruner!r}")
        self._pruners = pruners

    def prune(self, study: Study, trial: FrozenTrial) -> bool:
        for pruner in self._pruners:
            if pruner.prune(study, trial):
                if prune_reason(stored_trial(study, trial)) is None:
                    reason = f"{type(pruner).__name__} stopped it."
                    record_verdict(study, trial, "curve", reason)
                return True
        return False


def default_pruner(max_cost: float | None) -> BasePruner:
    """Return the safe combination: the fixed limit, and hopeless learning curves.

    It has no relative limit, because that can cut the best system for being slow.
    """
    return AnyPruner(CostPruner(max_cost=max_cost), CurvePruner())


def _cut_over(study: Study, trial: FrozenTrial, limit: float, described: str) -> bool:
    total = cost_of(trial).seconds
    if total <= limit:
        return False
    spent = spent_by(trial)
    if spent > limit:
        reason = f"It has cost {spent:.4g} s, over {described}."
    else:
        reason = f"It would cost at least {total:.4g} s, over {described}."
    record_verdict(study, trial, "cost", reason)
    return True


def _complete(study: Study) -> list[FrozenTrial]:
    return list(filter(feasible, study.get_trials(deepcopy=False, states=(TrialState.COMPLETE,))))


def _final(trial: FrozenTrial, sign: float) -> float:
    return math.inf if trial.value is None else sign * trial.value


def _best_by(trial: FrozenTrial, step: int, sign: float) -> float:
    """Return the lowest loss reported up to ``step``, or infinity if there is none."""
    values = trial.intermediate_values.items()
    return min((sign * v for at, v in values if at <= step and not math.isnan(v)), default=math.inf)
