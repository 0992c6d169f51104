"""What is kept in an Optuna study, and the result that can be read from it alone."""

from collections.abc import Mapping, Sequence
from typing import Any

import optuna
from optuna.trial import FrozenTrial, TrialState

from optuna_asr.search import feasible
from optuna_asr.search.history import fixed_params

FORMAT = 3

# User attributes of the study,
DEFINITION, SECONDS, ABOUT = "definition", "seconds", "about"
FORGIVEN, MLFLOW_RUNS = "forgiven", "mlflow_runs"
# and of trials.
OWNER, REASON, INTERRUPTED, RETRY_OF = "owner", "reason", "interrupted", "retry_of"
DEV, STAGES, DETAILS, LIMIT = "dev", "stages", "details", "trial_limit"
_SCORED = "optuna_asr:scored"  # a system attribute, which the dashboard does not print

STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}


def scored(study: optuna.Study) -> dict[str, Any]:
    """Return, by trial number, the final evaluations of the start and the best."""
    return study._storage.get_study_system_attrs(study._study_id).get(_SCORED, {})


def set_scored(study: optuna.Study, evaluations: Mapping[int, Any]) -> None:
    by_number = {str(number): evaluation for number, evaluation in evaluations.items()}
    study._storage.set_study_system_attr(study._study_id, _SCORED, by_number)


def params_of(definition: Mapping[str, Any], trial: FrozenTrial) -> dict[str, Any]:
    """Return a trial's parameters, the fixed ones too."""
    prefix, chosen = "parameter ", fixed_params(trial)
    own = {key.removeprefix(prefix): x for key, x in definition.items() if key.startswith(prefix)}
    return own | chosen


def start_and_best(trials: Sequence[FrozenTrial]) -> dict[str, FrozenTrial]:
    """Return those of the two that there are. The best keeps every constraint."""
    finished = [trial for trial in trials if trial.state.is_finished()]
    complete = [trial for trial in finished if trial.state == TrialState.COMPLETE]
    start = trials[0].system_attrs.get("fixed_params") if trials else None
    found = {}
    if starts := [trial for trial in finished if trial.params == start or not trial.number]:
        found["start"] = next((t for t in starts if t.state == TrialState.COMPLETE), starts[-1])
    if allowed := list(filter(feasible, complete)):
        found["best"] = min(allowed, key=lambda trial: (trial.values[0], trial.number))
    return found


def metrics_of(trial: FrozenTrial) -> dict[str, float]:
    return trial.user_attrs.get(DETAILS, {}).get("metrics", {})


def front(trials: Sequence[FrozenTrial]) -> tuple[str, list[FrozenTrial]]:
    """Return the measure of speed, and the trials that no other beats on both it and WER."""
    complete = [trial for trial in trials if trial.state == TrialState.COMPLETE]
    speed = "rtf" if any("rtf" in metrics_of(trial) for trial in complete) else "seconds"
    kept: list[FrozenTrial] = []
    timed = (trial for trial in complete if speed in metrics_of(trial))
    for trial in sorted(timed, key=lambda trial: (metrics_of(trial)[speed], trial.values[0])):
        if not kept or trial.values[0] < kept[-1].values[0]:
            kept.append(trial)
    return speed, kept


def result_of(study: optuna.Study) -> dict[str, Any]:
    """Return what ``tune --json`` and ``report --json`` print."""
    attributes, trials = study.user_attrs, study.get_trials(deepcopy=False)
    definition, about = attributes[DEFINITION], attributes.get(ABOUT, {})
    counts = {name: sum(t.state == state for t in trials) for name, state in STATES.items()}
    result = {"study": study.study_name, "corpus": about.get("corpus"), "trials": counts}
    result |= {"start": None, "best": None}
    for role, trial in start_and_best(trials).items():
        own = trial.user_attrs
        system = {"trial": trial.number, "params": params_of(definition, trial)}
        system |= {"dev": own.get(DEV), "test": None, "model": own.get(DETAILS, {}).get("model")}
        system |= {"metrics": metrics_of(trial), "stages": own.get(STAGES, [])}
        system |= {"reason": own[REASON]} if REASON in own else {}
        system |= scored(study).get(str(trial.number), {}).get("system", {})
        result[role] = as_values(system) if about.get("wrapped") else system
    speed, fastest_first = front(trials)
    result["front"] = [
        {"trial": t.number, "wer": t.value, speed: metrics_of(t)[speed], "params": t.params}
        for t in fastest_first
    ]
    return result


def as_values(system: dict[str, Any]) -> dict[str, Any]:
    """A wrapped command gives a value, and no counts of errors."""
    names = {"dev": "value", "test": "test_value"}
    return {names.get(k, k): x and x["wer"] if k in names else x for k, x in system.items()}
