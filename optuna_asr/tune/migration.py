"""Resuming studies of earlier formats. Their stored definitions are read, never rewritten."""

from dataclasses import replace
from typing import Any

from optuna_asr.tune.experiment import Experiment
from optuna_asr.tune.records import FORMAT
from optuna_asr.tune.space import describe, override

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
    parameters, added = experiment.parameters, {}
    if name in _ADDED:
        defaults = experiment.recipe.parameters(experiment.corpus)
        new = {key: p.start for key, p in defaults.items() if f"parameter {key}" not in stored}
        added = {f"parameter {key}": value for key, value in (new | _ADDED[name]).items()}
        given = {
            key: ("--space" if isinstance(value, str) and key not in new else "--set", str(value))
            for key in (*new, *_CHANGED[name])
            for value in [(stored | added)[f"parameter {key}"]]
            if (describe(p.search) if (p := parameters[key]).search else p.start)
            == (describe(d.search) if (d := defaults[key]).search else d.start)
        }
        parameters = override(parameters, given)
    return replace(experiment, parameters=parameters), stored | added | {"format": FORMAT}
