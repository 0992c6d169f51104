"""Resuming studies of earlier formats. Their stored definitions are read, never rewritten."""

from dataclasses import replace
from typing import Any

from optuna_asr.tune.display import say
from optuna_asr.tune.experiment import Experiment
from optuna_asr.tune.records import FORMAT
from optuna_asr.tune.space import override, setting

# By format and recipe: the values of parameters that did not exist yet, where those differ from
# today's defaults, and the parameters whose defaults have changed since.
_ADDED: dict[tuple[int, str], dict[str, object]] = {
    (1, "mgb-ng"): {"weight_decay": 0.1, "fisher": "utterance", "smoothing": 0.0},
    (2, "mgb-ng"): {"weight_decay": 0.1},
}
_CHANGED = {
    (1, "mgb-ng"): ("learning_rate", "epochs", "dropout", "updates", "acoustic_scale"),
    (2, "mgb-ng"): ("learning_rate", "epochs", "dropout", "smoothing"),
}


def upgraded(experiment: Experiment, stored: dict[str, Any]) -> tuple[Experiment, dict[str, Any]]:
    """Return the experiment with the defaults of that time, and the definition in today's form."""
    definition = stored | {"format": FORMAT}
    if stored["recipe"] != experiment.recipe.name or not experiment.corpus:
        return experiment, definition
    definition["--speakers"] = "corpus"
    experiment = _with_earlier_corpus(experiment, stored)

    version = stored["format"], stored["recipe"]
    if version not in _CHANGED:
        return experiment, definition
    parameters = experiment.parameters
    for name, default in experiment.recipe.parameters(experiment.corpus).items():
        added = f"parameter {name}" not in stored
        if added:
            definition[f"parameter {name}"] = _ADDED.get(version, {}).get(name, default.start)
        earlier = definition[f"parameter {name}"]
        left_to_recipe = setting(parameters[name]) == setting(default)
        if left_to_recipe and (added or name in _CHANGED[version]):
            is_range = isinstance(earlier, str) and not added
            option = "--space" if is_range else "--set"
            parameters = override(parameters, {name: (option, str(earlier))})
    return replace(experiment, parameters=parameters), definition


def _with_earlier_corpus(experiment: Experiment, stored: dict[str, Any]) -> Experiment:
    """Add the options under which the corpus is read and scored as it was then."""
    added: list[str] = []
    if experiment.data.speakers is None:
        if experiment.speakers != "corpus":
            added += ["--speakers", "corpus"]
        experiment = experiment.with_data(replace(experiment.data, speakers="corpus"))
    if experiment.corpus.key != stored["corpus"]:
        earlier = experiment.with_data(replace(experiment.data, split_version=1))
        if earlier.corpus.key != experiment.corpus.key:
            added += ["--split-version", "1"]
            experiment = earlier
    if experiment.corpus.key != stored["corpus"] and stored["format"] == 1:
        added.append("--keep-punctuation")
        experiment = experiment.with_data(replace(experiment.data, keep_punctuation=True))
    if added and experiment.corpus.key == stored["corpus"]:
        say(f"This study is from an earlier version, and goes on with {' '.join(added)}.")
    return replace(experiment, rebuild=[*experiment.rebuild, *added])
