"""The command that builds one of a study's systems again."""

import dataclasses
import shlex
from collections.abc import Mapping

from optuna_asr.corpus_options import CorpusOptions
from optuna_asr.flow import Value
from optuna_asr.flow.recipe import FunctionRecipe, Recipe
from optuna_asr.tuner.spec.options import StudySpec, option_name
from optuna_asr.tuner.study.records import StoredStudy

_RUN = ["optuna-asr", "run"]
_OPTIONS = (
    *(field.name for field in dataclasses.fields(CorpusOptions)),
    *("seed", "device", "backend", "metric", "metric_file", "metric_unit"),
)


def rebuild_words(spec: StudySpec, recipe: Recipe) -> list[str] | None:
    """Return the command without the parameters' values, or None for a recipe with no file."""
    words = list(_RUN)
    commands = spec.commands
    if isinstance(recipe, FunctionRecipe):
        if recipe.reference is None:
            return None
        words.append(recipe.reference)
    elif commands and commands.file:
        words.append(str(commands.file))
    for name in _OPTIONS:
        value = getattr(spec, name)
        if value is True:
            words.append(option_name(name))
        elif value != StudySpec.model_fields[name].default:
            words += [option_name(name), str(value)]
    for pattern in spec.inputs:
        words += ["--input", pattern]
    return [*words, "--", *spec.command] if spec.command else words


def rebuild_command(stored: StoredStudy, params: Mapping[str, Value]) -> str | None:
    """Return a shell command, for the folder where ``tune`` ran, that builds this system."""
    about = stored.about
    words = about.rebuild if about.id else _words_of_earlier_format(stored)
    if words is None:
        return None
    options = []
    for name, value in params.items():
        options += ["--set", f"{name}={value}"]
    if stored.unit and "--metric-unit" not in words:
        options += ["--metric-unit", stored.unit]
    end = words.index("--") if "--" in words else len(words)
    return shlex.join([*words[:end], *options, *words[end:]])


def _words_of_earlier_format(stored: StoredStudy) -> list[str]:
    settings = stored.definition.settings
    seed = ["--seed", str(settings["seed"])]
    words = stored.about.rebuild
    if words is None:  # format 1 did not record its corpus's options
        return [*_RUN, settings["recipe"], "--corpus", "CORPUS", *seed]
    if words[:2] == _RUN:
        return words
    _, metric, metric_file = settings["stage run"]  # a one-line command was stored bare
    options = ["--metric", metric] if metric else []
    if metric_file:
        options += ["--metric-file", metric_file]
    return [*_RUN, *seed, *options, "--", *words]
