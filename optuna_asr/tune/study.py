"""Creating or resuming the Optuna study, and what is kept in it."""

import math
import os
import socket
from collections.abc import Callable
from typing import Any

import optuna
import psutil
from optuna.samplers import BaseSampler
from optuna.trial import FrozenTrial, TrialState

from optuna_asr.errors import InputError, brief
from optuna_asr.search import CMAESSampler, GPEISampler, default_pruner
from optuna_asr.tune.experiment import Experiment
from optuna_asr.tune.options import SearchOptions
from optuna_asr.tune.space import describe

FORMAT = 1

# User attributes of the study,
DEFINITION, SECONDS = "definition", "seconds"
# of both,
MLFLOW_RUN = "mlflow_run"
# and of trials.
OWNER, REASON, INTERRUPTED, RETRY_OF = "owner", "reason", "interrupted", "retry_of"
DEV, STAGES, LIMIT = "dev", "stages", "trial_limit"


def study_name(experiment: Experiment) -> str:
    corpus = f"-{experiment.corpus.name}" if experiment.corpus else ""
    return experiment.recipe.name + corpus + (f"-seed{experiment.seed}" if experiment.seed else "")


def open_study(experiment: Experiment, options: SearchOptions) -> optuna.Study:
    """Return the study, refusing one whose trials answer a different question."""
    name = options.study or study_name(experiment)
    try:
        sqlite = {"connect_args": {"timeout": 60}} if options.storage.startswith("sqlite") else None
        storage = optuna.storages.RDBStorage(options.storage, engine_kwargs=sqlite)
    except Exception as error:
        raise InputError(f"Cannot open --storage: {brief(error.__cause__ or error)}") from None
    study = optuna.create_study(
        storage=storage,
        study_name=name,
        direction="minimize",
        pruner=default_pruner(options.trial_limit),
        load_if_exists=True,
    )
    now = definition(experiment)
    if not study.get_trials(deepcopy=False):
        study.set_user_attr(DEFINITION, now)
        study.enqueue_trial({key: experiment.start[key] for key in experiment.space})
    before = study.user_attrs.get(DEFINITION, {"recipe": "none of optuna-asr's"})
    for key in dict.fromkeys([*before, *now]):
        if before.get(key) != now.get(key):
            change = f"{key} was {before.get(key)} and is now {now.get(key)}"
            if key == "corpus":
                change = "audio, text, split, lexicon or LM has changed"
            raise InputError(
                f"Study {name!r} exists, and cannot be resumed: its {change}. "
                "Name a new one with --study; it will share the cache."
            )
    return study


def definition(experiment: Experiment) -> dict[str, Any]:
    """Return all that must stay the same for a study's trials to be comparable."""
    parameters = experiment.parameters.items()
    return {
        "format": FORMAT,
        **{f"start of {name}": value for name, value in experiment.chosen_start.items()},
        "recipe": experiment.recipe.name,
        "corpus": experiment.corpus and experiment.corpus.key,
        "seed": experiment.seed,
    } | {f"parameter {n}": describe(p.search) if p.search else p.start for n, p in parameters}


def make_sampler(
    study: optuna.Study, options: SearchOptions, seed: int, remaining: Callable[[], float] | None
) -> BaseSampler:
    if options.sampler == "gp-ei":
        return GPEISampler(
            seed=seed, max_cost=options.trial_limit, remaining=remaining, n_trials=options.trials
        )
    if options.sampler == "cma-es":
        return CMAESSampler(seed=seed, max_cost=options.trial_limit)
    # Optuna's own would replay their first draws when a study resumes.
    seed = (seed + 1_000_003 * len(study.get_trials(deepcopy=False))) % 2**32
    kind = optuna.samplers.TPESampler if options.sampler == "tpe" else optuna.samplers.RandomSampler
    return kind(seed=seed)


def this_tuner() -> dict[str, Any]:
    return {"host": socket.gethostname(), "pid": os.getpid()}


def recover(study: optuna.Study, limit: float | None) -> list[FrozenTrial]:
    """Close and return the trials that a dead tuner left running.

    Interrupted trials are queued again, and so is a start point that was cut under a lower limit.
    """
    abandoned = [t for t in study.get_trials(states=[TrialState.RUNNING]) if _abandoned(t)]
    for trial in abandoned:
        for key, value in ((INTERRUPTED, True), (REASON, "Its tuner was killed.")):
            study._storage.set_trial_user_attr(trial._trial_id, key, value)
        study.tell(trial.number, state=TrialState.FAIL)
    trials = study.get_trials(deepcopy=False)
    retried = {trial.user_attrs.get(RETRY_OF) for trial in trials}
    for trial in trials:
        cut_start = trial.state == TrialState.PRUNED and trial.params == trials[0].params
        fits_now = cut_start and trial.user_attrs.get(LIMIT, math.inf) < (limit or math.inf)
        if (fits_now or trial.user_attrs.get(INTERRUPTED)) and trial.number not in retried:
            params = trial.system_attrs.get("fixed_params", {}) | trial.params
            study.enqueue_trial(params, {RETRY_OF: trial.number})
    return abandoned


def _abandoned(trial: FrozenTrial) -> bool:
    owner = trial.user_attrs.get(OWNER, {})
    if owner.get("host") != socket.gethostname() or trial.datetime_start is None:
        return False
    try:
        process = psutil.Process(owner["pid"])
        # A process younger than the trial merely has its owner's number.
        reused = process.create_time() > trial.datetime_start.timestamp() + 1
        return reused or owner == this_tuner() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def counted(study: optuna.Study) -> int:
    """Return how many trials count towards ``--trials``."""
    trials = study.get_trials(deepcopy=False)
    return sum(t.state != TrialState.WAITING and INTERRUPTED not in t.user_attrs for t in trials)
