"""Creating or resuming the Optuna study."""

import time
from collections.abc import Callable
from typing import Any

import optuna
from optuna.samplers import BaseSampler

from optuna_asr.errors import InputError
from optuna_asr.search import CMAESSampler, GPEISampler, default_pruner
from optuna_asr.tune import migration
from optuna_asr.tune.experiment import Experiment
from optuna_asr.tune.options import SearchOptions
from optuna_asr.tune.records import ABOUT, DEFINITION, FORMAT
from optuna_asr.tune.space import setting
from optuna_asr.tune.storage import Storage


def study_name(experiment: Experiment) -> str:
    corpus = f"-{experiment.corpus.name}" if experiment.corpus else ""
    return experiment.recipe.name + corpus + (f"-seed{experiment.seed}" if experiment.seed else "")


def open_study(
    experiment: Experiment, options: SearchOptions, storage: Storage
) -> tuple[optuna.Study, Experiment]:
    """Return the study, refusing one whose trials answer a different question.

    The experiment comes back too: a study of an earlier format keeps the defaults it began with.
    """
    name = options.study or study_name(experiment)
    with storage.turn():
        study = optuna.create_study(
            storage=storage.optuna,
            study_name=name,
            direction="minimize",
            pruner=default_pruner(options.trial_limit),
            load_if_exists=True,
        )
        if not study.get_trials(deepcopy=False):
            study.set_user_attr(DEFINITION, definition(experiment, options))
            # Optuna's own metric names would rename a column of `trials_dataframe`.
            named = study._study_id, "dashboard:objective_names", ["dev WER"]
            study._storage.set_study_system_attr(*named)
            study.enqueue_trial({key: experiment.start[key] for key in experiment.space})
    before = stored_definition(study)
    if before.get("format", FORMAT) < FORMAT:
        experiment, before = migration.upgraded(experiment, before)
    now = definition(experiment, options)
    for key in dict.fromkeys([*before, *now]):
        if before.get(key) != now.get(key):
            change = f"{key} was {before.get(key)} and is now {now.get(key)}"
            if key == "corpus":
                change = "audio, text, split, lexicon or LM has changed"
            raise InputError(
                f"Study {name!r} exists, and cannot be resumed: its {change}. "
                "Name a new one with --study; it will share the cache."
            )
    about = {"corpus": experiment.corpus and experiment.corpus.name, "opened": time.time()}
    about |= {"wrapped": experiment.wrapped, "rebuild": experiment.rebuild}
    study.set_user_attr(ABOUT, about)
    return study, experiment


def stored_definition(study: optuna.Study) -> dict[str, Any]:
    found = study.user_attrs.get(DEFINITION)
    if not isinstance(found, dict):
        raise InputError(f"Study {study.study_name!r} is none of optuna-asr's. Use another name.")
    if found.get("format", 0) > FORMAT:
        raise InputError(f"Study {study.study_name!r} is of a later format. Upgrade optuna-asr.")
    return found


def definition(experiment: Experiment, options: SearchOptions) -> dict[str, Any]:
    """Return all that must stay the same for a study's trials to be comparable."""
    parameters = experiment.parameters.items()
    return {
        "format": FORMAT,
        **{f"start of {name}": value for name, value in experiment.chosen_start.items()},
        "recipe": experiment.recipe.name,
        **experiment.recipe.definition,
        "corpus": experiment.corpus and experiment.corpus.key,
        **({"--speakers": experiment.speakers} if experiment.corpus else {}),
        "seed": experiment.seed,
        **{f"limit on {name}": value for name, value in options.at_most.items()},
    } | {f"parameter {n}": setting(p) for n, p in parameters}


def sampler_for(
    options: SearchOptions, seed: int, trials: int, remaining: Callable[[], float] | None
) -> BaseSampler:
    """Return the sampler for the trial that follows ``trials`` others."""
    if options.sampler == "gp-ei":
        return GPEISampler(
            seed=seed, max_cost=options.trial_limit, remaining=remaining, n_trials=options.trials
        )
    if options.sampler.endswith("cma-es"):
        plain = options.sampler != "cma-es"
        return CMAESSampler(seed=seed, max_cost=options.trial_limit, plain=plain)
    # With one seed, Optuna's own would repeat their draws on resuming, and in every other tuner.
    kind = optuna.samplers.TPESampler if options.sampler == "tpe" else optuna.samplers.RandomSampler
    return kind(seed=(seed + 1_000_003 * trials) % 2**32)
