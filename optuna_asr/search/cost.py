"""What a trial cost and what it left in the cache, kept in its user attributes."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from numbers import Real

from optuna.trial import FrozenTrial, Trial, TrialState

from optuna_asr.search.checks import check_at_least

COST = "cost"
COST_BOUND = "cost_at_least"
CUT = "cut"
STAGES = "cached_stages"
UNUSED = "unused_params"

# The projected total is rewritten only once it has grown by this factor, to spare the storage.
_BOUND_GROWTH = 1.02


@dataclass(frozen=True)
class Cost:
    """Seconds as if nothing were cached. With ``cut``, a lower bound on the whole run's."""

    seconds: float
    cut: bool


def record_cost(
    trial: Trial, seconds: float, *, cut: bool = False, progress: float | None = None
) -> None:
    """Record what a trial has cost so far, for the pruners and the samplers.

    Args:
        trial: The running trial.
        seconds: Its cost so far, as if nothing were cached.
        cut: The trial is being stopped for its cost or for lack of memory.
        progress: An upper bound, in (0, 1], on the share of the whole run's cost spent so far.
    """
    check_at_least("seconds", seconds, 0)
    if progress is not None and not 0 < progress <= 1:
        raise ValueError(f"progress must be in (0, 1], or None if unknown, not {progress!r}")
    stored = trial.user_attrs
    if stored.get(COST) != seconds:
        trial.set_user_attr(COST, float(seconds))
    total = seconds / (progress or 1.0)
    if total > _BOUND_GROWTH * max(seconds, stored.get(COST_BOUND, 0.0)):
        trial.set_user_attr(COST_BOUND, float(total))
    if cut and not stored.get(CUT):
        trial.set_user_attr(CUT, True)


def record_stages(
    trial: Trial, stages: Sequence[tuple[Collection[str], float]], *, whole: bool = False
) -> None:
    """Record the stages that a trial left in the cache.

    Each is the names of all the parameters it depends on, upstream ones included, and its
    seconds. A later trial that agrees with this one on those names gets those seconds free.

    ``whole`` says that the trial, if it completes, consists of these stages alone. A parameter
    that none of them names then had no effect, and the samplers do not vary it there.
    """
    totals: dict[tuple[str, ...], float] = {}
    for names, seconds in stages:
        if isinstance(names, str):
            raise TypeError(f"a stage needs a collection of names: write [{names!r}]")
        check_at_least("a stage's seconds", seconds, 0)
        key = tuple(sorted(set(names)))
        totals[key] = totals.get(key, 0.0) + float(seconds)
    trial.set_user_attr(STAGES, [[list(names), seconds] for names, seconds in totals.items()])
    if whole and (unused := set(trial.params).difference(*totals)):
        trial.set_user_attr(UNUSED, sorted(unused))


def stages_of(trial: FrozenTrial) -> list[tuple[tuple[str, ...], float]]:
    """Return the seconds that a trial left in the cache, for each set of parameter names."""
    return [(tuple(names), seconds) for names, seconds in trial.user_attrs.get(STAGES, ())]


def spent_by(trial: FrozenTrial) -> float:
    """Return the trial's attribute ``"cost"`` if that is a cost, else its duration so far."""
    seconds = trial.user_attrs.get(COST)
    if isinstance(seconds, Real) and 0 <= float(seconds) < math.inf:
        return float(seconds)
    if trial.datetime_start is None:
        return 0.0
    return ((trial.datetime_complete or datetime.now()) - trial.datetime_start).total_seconds()


def cost_of(trial: FrozenTrial) -> Cost:
    """Return the cost of a complete trial, or the best lower bound on that of any other."""
    if trial.state == TrialState.COMPLETE:
        return Cost(spent_by(trial), cut=False)
    return Cost(max(spent_by(trial), trial.user_attrs.get(COST_BOUND, 0.0)), cut=True)
