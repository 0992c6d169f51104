"""How a trial ended, and why a pruner stopped it."""

from enum import IntEnum
from typing import Literal

from optuna.study import Study
from optuna.trial import FrozenTrial, Trial, TrialState

from optuna_asr.private_api import set_trial_system_attr, stored_trial
from optuna_asr.search.cost import CUT

_VERDICT = "optuna_asr:verdict"


class Outcome(IntEnum):
    """What a trial tells a sampler, from the most welcome result to the least."""

    COMPLETE = 0
    HOPELESS = 1  # Pruned for its learning curve: a poor result, at an acceptable cost.
    CUT = 2  # Pruned for its cost or its memory.
    FAILED = 3  # Or complete, but outside a constraint: either way a region to avoid.
    RUNNING = 4


def record_verdict(
    study: Study, trial: FrozenTrial, kind: Literal["cost", "curve"], reason: str
) -> None:
    """Store why a pruner wants this trial stopped."""
    # A pruner sees only a frozen trial, so the storage is its one way to write.
    set_trial_system_attr(study, trial, _VERDICT, {"kind": kind, "reason": reason})


def prune_reason(trial: Trial | FrozenTrial) -> str | None:
    """Return one sentence on why a pruner of this package stopped the trial, if one did."""
    if not isinstance(trial, FrozenTrial):
        trial = stored_trial(trial.study, trial)
    return trial.system_attrs.get(_VERDICT, {}).get("reason")


def feasible(trial: FrozenTrial) -> bool:
    """Say whether the trial keeps all that was given to ``Trial.set_constraint``."""
    return not trial.system_attrs or all(excess <= 0 for excess in trial.constraints.values())


def outcome_of(trial: FrozenTrial) -> Outcome:
    """Classify a trial. One pruned without a verdict was cut, unless it reported a curve."""
    if trial.state == TrialState.COMPLETE:
        return Outcome.COMPLETE if feasible(trial) else Outcome.FAILED
    if trial.state == TrialState.FAIL:
        return Outcome.FAILED
    if trial.state != TrialState.PRUNED:
        return Outcome.RUNNING
    if trial.user_attrs.get(CUT):
        return Outcome.CUT
    if verdict := trial.system_attrs.get(_VERDICT):
        return Outcome.CUT if verdict["kind"] == "cost" else Outcome.HOPELESS
    return Outcome.HOPELESS if trial.intermediate_values else Outcome.CUT


def loss_sign(study: Study) -> float:
    """Return the factor that turns the study's values into losses, where lower is better."""
    return -1.0 if study.direction.name == "MAXIMIZE" else 1.0
