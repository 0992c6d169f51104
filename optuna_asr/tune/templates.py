"""The study files that ``init`` writes."""

import json
import os
from pathlib import Path
from typing import Any

from optuna.distributions import CategoricalDistribution

from optuna_asr.flow import Parameter
from optuna_asr.tune.experiment import Experiment
from optuna_asr.tune.space import describe_allowed
from optuna_asr.tune.study_file import FORMAT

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
metric = '%WER ([0-9.]+)'                       # or kaldi, icefall, espnet, speechbrain, sclite

# Only the start and the winner run this one.
[[stage]]
name = "test"
test = true
run = ["./decode.sh", "--beam", "{{beam}}", "{{train}}", "data/test", "{{out}}"]
inputs = ["data/test"]
metric = '%WER ([0-9.]+)'
"""


def study(experiment: Experiment, folder: Path) -> str:
    """Return a study file for ``folder`` that searches what the recipe does by default."""

    def located(path: str | Path) -> str:
        return os.path.relpath(Path(path).expanduser(), folder)

    recipe, data = experiment.recipe.reference, experiment.data  # type: ignore[union-attr]
    options = {"format": FORMAT, "recipe": located(recipe) if ".py:" in recipe else recipe}
    if experiment.corpus:
        options["corpus"] = data.corpus if data.corpus in ("demo", "an4") else located(data.corpus)
    options |= {name: located(x) for name, x in vars(data).items() if isinstance(x, Path)}
    if data.speakers:
        options["speakers"] = data.speakers
    parameters = experiment.parameters.items()
    lines = [
        "# Paths are relative to this file. An option on the command line wins over one here.",
        *(f"{name} = {_toml(value)}" for name, value in options.items()),
        _SEARCH,
        "# The first trial has the start values. Coarse steps let trials share a costly stage.",
        "[space]",
        *(f"{name} = {_range(p)}" for name, p in parameters if p.search),
        "",
        "# These stay at the values shown. Remove the # to change one, or move it up to search it.",
        "[set]",
        *(
            f"{f'# {name} = {_toml(p.start)}':34}  # {describe_allowed(p)}"
            for name, p in parameters
            if not p.search
        ),
        "",
        "# The winner must keep within these.",
        "[at_most]",
        "# rtf = 0.05        # seconds of decoding for each second of speech",
        "# model_mb = 20",
    ]
    return "\n".join([*lines, ""])


def _toml(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _range(parameter: Parameter) -> str:
    search: Any = parameter.search
    if isinstance(search, CategoricalDistribution):
        entries: dict[str, Any] = {"choices": search.choices}
    else:
        entries = {"low": search.low, "high": search.high} | ({"log": True} if search.log else {})
        entries |= (
            {"step": search.step}
            if search.step not in (None, 1) or isinstance(search.step, float)
            else {}
        )
    pairs = {"start": parameter.start, **entries}.items()
    return "{ " + ", ".join(f"{key} = {_toml(value)}" for key, value in pairs) + " }"
