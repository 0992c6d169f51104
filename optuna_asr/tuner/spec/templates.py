"""The study files that ``init`` writes."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution

from optuna_asr import defaults
from optuna_asr.flow import Parameter, Value
from optuna_asr.tuner.spec.options import StudySpec
from optuna_asr.tuner.spec.parameters import describe_allowed
from optuna_asr.tuner.spec.ranges import Interval, range_of
from optuna_asr.tuner.spec.study_file import FORMAT

_SEARCH = """
trials = 20
# budget = "2h"             # wall time in all
# trial_limit = "10m"       # cut trials that cost more
# workers = 2               # trials at a time
# sampler = "gp-ei"         # or cma-es, tpe, random
# launcher = "srun -c 4"    # run each trial as a cluster's job
"""

STAGES = f"""\
# Commands run in this file's folder, without a shell. Each stage is cached by the parameters,
# stages and inputs that it names, so a new decoder setting does not train again.
format = {FORMAT}
recipe = "command"
{_SEARCH}
[space]
lr = {{ start = 0.001, low = 0.0001, high = 0.01, log = true }}
beam = {{ start = 10, low = 4, high = 16 }}

[[stage]]
name = "train"
run = ["./train.sh", "--lr", "{{lr}}", "{{out}}"]   # {{out}} is a new, empty folder
inputs = ["conf", "data/train"]                 # a change to these, or to the script, runs it again

# The last stage scores the development set.
[[stage]]
name = "dev"
run = ["./decode.sh", "--beam", "{{beam}}", "{{train}}", "data/dev", "{{out}}"]
inputs = ["data/dev"]
metric = '%WER ([0-9.]+)'                       # or a preset, such as kaldi or huggingface

# Only the start and the winner run this one.
[[stage]]
name = "test"
test = true
run = ["./decode.sh", "--beam", "{{beam}}", "{{train}}", "data/test", "{{out}}"]
inputs = ["data/test"]
metric = '%WER ([0-9.]+)'
"""


def study_file(spec: StudySpec, parameters: Mapping[str, Parameter], folder: Path) -> str:
    """Return a study file for ``folder`` that searches what the recipe does by default."""
    lines = ["# Paths are relative to this file. An option on the command line wins over one here."]
    for name, value in _options(spec, folder).items():
        lines.append(f"{name} = {_toml(value)}")
    lines += [
        _SEARCH,
        "# The first trial has the start values. Coarse steps let trials share a costly stage.",
        "# They suit the corpus and any model named above. For others, run init again.",
        "[space]",
    ]
    for name, parameter in parameters.items():
        if parameter.search is not None:
            lines.append(f"{name} = {_range_table(parameter.start, parameter.search)}")
    lines += [
        "",
        "# These stay at the values shown. Remove the # to change one, or move it up to search it.",
        "[set]",
    ]
    for name, parameter in parameters.items():
        if parameter.search is None:
            setting = f"# {name} = {_toml(parameter.start)}"
            lines.append(f"{setting:34}  # {describe_allowed(parameter)}")
    lines += [
        "",
        "# The winner must keep within these.",
        "[at_most]",
        "# rtf = 0.05        # seconds of decoding for each second of speech",
        "# model_mb = 20",
        "",
    ]
    return "\n".join(lines)


def _options(spec: StudySpec, folder: Path) -> dict[str, Any]:
    def relative(path: str | Path) -> str:
        return os.path.relpath(Path(path).expanduser(), folder)

    recipe = str(spec.recipe)
    options = {"format": FORMAT, "recipe": relative(recipe) if ".py:" in recipe else recipe}
    options["corpus"] = spec.corpus if spec.corpus in ("demo", "an4") else relative(spec.corpus)
    for name, value in vars(spec.corpus_options).items():
        if isinstance(value, Path):
            options[name] = relative(value)
    if spec.model:
        is_folder = Path(spec.model).expanduser().is_dir()
        options["model"] = relative(spec.model) if is_folder else spec.model
    elif recipe == "pretrained":
        options["model"] = defaults.MODEL
    if spec.language:
        options["language"] = spec.language
    if spec.speakers:
        options["speakers"] = spec.speakers
    if spec.keep_punctuation:
        options["keep_punctuation"] = True
    return options


def _toml(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _range_table(start: Value, search: BaseDistribution) -> str:
    entries = [f"start = {_toml(start)}"]
    written = range_of(search)
    if isinstance(search, CategoricalDistribution):
        entries.append(f"choices = {_toml(search.choices)}")
    elif isinstance(written, Interval):
        entries += [f"low = {written.low}", f"high = {written.high}"]
        if written.log:
            entries.append("log = true")
        if written.step is not None:
            entries.append(f"step = {written.step}")
    return "{ " + ", ".join(entries) + " }"
