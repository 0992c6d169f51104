"""Resuming studies of earlier formats. Their stored definitions are read, never rewritten."""

from dataclasses import replace
from typing import Any

from optuna_asr.tune.experiment import Experiment
from optuna_asr.tune.records import FORMAT
from optuna_asr.tune.space import override, setting

# What built-in recipes did before they had a parameter for it, or had another default.
_ADDED = {"mgb-ng": {"fisher": "utterance", "smoothing": 0.0}}
_CHANGED = {"mgb-ng": ("updates", "acoustic_scale")}


def from_format_1(
    experiment: Experiment, stored: dict[str, Any]
) -> tuple[Experiment, dict[str, Any]]:
    """Return the experiment with the defaults of that time, and the definition in today's form."""
    name = stored["recipe"]
    if name != experiment.recipe.name:
        return experiment, stored | {"format": FORMAT}
    if experiment.corpus and experiment.corpus.key != stored["corpus"]:  # punctuation was kept
        data = replace(experiment.data, keep_punctuation=True)
        corpus = experiment.recipe.open_corpus(data, experiment.store.on_any_machine())
        rebuild = [*experiment.rebuild, "--keep-punctuation"]
        experiment = replace(experiment, corpus=corpus, data=data, rebuild=rebuild)
    parameters, upgraded = experiment.parameters, stored | {"format": FORMAT}
    defaults = experiment.recipe.parameters(experiment.corpus) if name in _ADDED else {}
    for key, default in defaults.items():
        added = f"parameter {key}" not in stored
        then = upgraded.setdefault(f"parameter {key}", _ADDED[name].get(key, default.start))
        if (added or key in _CHANGED[name]) and setting(parameters[key]) == setting(default):
            option = "--space" if isinstance(then, str) and not added else "--set"
            parameters = override(parameters, {key: (option, str(then))})
    return replace(experiment, parameters=parameters), upgraded
