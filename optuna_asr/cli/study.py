"""``tune`` and ``run``. Their arguments declare the options, which ``StudySpec`` then checks."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option
from typer.core import TyperCommand

from optuna_asr import defaults
from optuna_asr.cli import options as o
from optuna_asr.errors import InputError

Recipe = Annotated[
    str,
    typer.Argument(
        metavar="RECIPE",
        help="pretrained, mgb-ng, rm-ml, rm-nn, wsj-dt, reverb, STUDY.toml or FILE.py:FUNCTION.",
    ),
]
Rirs = Annotated[
    Path | None, Option(metavar="DIR", help="Room responses for reverb. [default: simulated]")
]
Settings = Annotated[list[str] | None, o.repeatable("--set", "NAME=VALUE", "Fix a parameter.")]
Backend = Annotated[str, Option(metavar="NAME", help="For MMI statistics: builtin or k2.")]
Seed = Annotated[int, Option(metavar="N", help="For training and search.")]
CacheLimit = Annotated[
    str | None, Option(metavar="SIZE", help="Such as 50G. [default: half of the disk's room]")
]
Metric = Annotated[
    str | None,
    Option(
        metavar="REGEX",
        help="Finds a COMMAND's WER. Or kaldi, icefall, espnet, speechbrain, sclite, huggingface, "
        "lightning or nemo.",
    ),
]
MetricFile = Annotated[
    str | None, Option(metavar="GLOB", help="Where to look, if not in the COMMAND's output.")
]
MetricUnit = Annotated[
    str | None,
    Option(metavar="UNIT", help="percent or fraction, if the COMMAND's output does not show it."),
]
Inputs = Annotated[
    list[str] | None, o.repeatable("--input", "PATH", "Data that the COMMAND reads.")
]
Quiet = Annotated[bool, Option("--quiet", help="Show no progress.")]


class WithCommand(TyperCommand):
    """Keeps what follows ``--`` apart, as the command to wrap."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if "--" in args:
            dashes = args.index("--")
            ctx.meta["command"] = args[dashes + 1 :]
            args = args[:dashes]
        return super().parse_args(ctx, args)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", "[RECIPE | -- COMMAND...]"]


def tune(
    context: typer.Context,
    recipe: Recipe = defaults.RECIPE,
    corpus: o.Corpus = defaults.CORPUS,
    lexicon: o.Lexicon = None,
    lm: o.Lm = None,
    lm_text: o.LmText = None,
    dev_speakers: o.SpeakerList = None,
    test_speakers: o.SpeakerList = None,
    split_version: o.SplitVersion = o.SPLIT_VERSION,
    speakers: o.Speakers = None,
    model: o.Pretrained = None,
    language: o.Language = None,
    rirs: Rirs = None,
    keep_punctuation: o.KeepPunctuation = False,
    allow_commands: o.AllowCommands = False,
    sampler: Annotated[
        str, Option(metavar="NAME", help="gp-ei, cma-es, plain-cma-es, tpe or random.")
    ] = defaults.SAMPLER,
    trials: Annotated[
        int | None,
        Option(metavar="N", help="End at N trials in all. [default: 10, if no --budget]"),
    ] = None,
    budget: Annotated[
        str | None, Option(metavar="TIME", help="End after this long in all, such as 2h.")
    ] = None,
    trial_limit: Annotated[
        str | None,
        Option(metavar="TIME", help="Cut trials that cost more, cached stages included."),
    ] = None,
    workers: Annotated[int, Option(metavar="N", help="Trials at a time.")] = 1,
    settings: Settings = None,
    space: Annotated[
        list[str] | None,
        o.repeatable("--space", "NAME=RANGE", "Search LOW:HIGH[:log|:step=N] or A,B,C."),
    ] = None,
    starts: Annotated[
        list[str] | None, o.repeatable("--start", "NAME=VALUE", "The first trial's value.")
    ] = None,
    at_most: Annotated[
        list[str] | None,
        o.repeatable(
            "--at-most", "NAME=VALUE", "Limit the winner's rtf, model_mb or other metric."
        ),
    ] = None,
    metric: Metric = None,
    metric_file: MetricFile = None,
    metric_unit: MetricUnit = None,
    inputs: Inputs = None,
    from_studies: Annotated[
        list[str] | None, o.repeatable("--from", "STUDY", "Learn from that study's trials.")
    ] = None,
    study: Annotated[
        str | None, Option(metavar="NAME", help="The study to resume. [default: RECIPE-CORPUS]")
    ] = None,
    storage: o.Storage = o.STORAGE,
    launcher: Annotated[
        str | None, Option(metavar="COMMAND", help="Runs each trial, such as 'srun -c 4'.")
    ] = None,
    export: Annotated[
        Path | None, Option(metavar="DIR", help="For the best model. [default: models/STUDY]")
    ] = None,
    device: o.Device = "cpu",
    backend: Backend = "builtin",
    seed: Seed = 0,
    cache: o.Cache = o.CACHE,
    cache_limit: CacheLimit = None,
    quiet: Quiet = False,
    as_json: o.Json = False,
) -> None:
    """Search a recipe's parameters on dev, then compare the start and the best on test."""
    with o.exit_on_error():
        from optuna_asr.processes import interruptible
        from optuna_asr.report import terminal
        from optuna_asr.tuner.api import run_study
        from optuna_asr.tuner.spec.study_file import read_spec

        o.silence_optuna()
        spec = read_spec(o.typed_options(context, ignoring=("as_json",)))
        with interruptible("resumes the study"):
            result = run_study(spec)
    if as_json:
        o.print_json(result.as_json())
    else:
        terminal.show_study(result)


def run(
    context: typer.Context,
    recipe: Recipe = "",
    corpus: o.Corpus = defaults.CORPUS,
    lexicon: o.Lexicon = None,
    lm: o.Lm = None,
    lm_text: o.LmText = None,
    dev_speakers: o.SpeakerList = None,
    test_speakers: o.SpeakerList = None,
    split_version: o.SplitVersion = o.SPLIT_VERSION,
    speakers: o.Speakers = None,
    model: o.Pretrained = None,
    language: o.Language = None,
    rirs: Rirs = None,
    keep_punctuation: o.KeepPunctuation = False,
    allow_commands: o.AllowCommands = False,
    settings: Settings = None,
    metric: Metric = None,
    metric_file: MetricFile = None,
    metric_unit: MetricUnit = None,
    inputs: Inputs = None,
    export: Annotated[Path | None, Option(metavar="DIR", help="Copy the model there.")] = None,
    device: o.Device = "cpu",
    backend: Backend = "builtin",
    seed: Seed = 0,
    cache: o.Cache = o.CACHE,
    cache_limit: CacheLimit = None,
    quiet: Quiet = False,
    as_json: o.Json = False,
) -> None:
    """Build one system, with no search, and score it on dev and test."""
    with o.exit_on_error():
        options = o.typed_options(context, ignoring=("as_json",))
        if "recipe" not in options and "command" not in options:
            raise InputError("Give either a RECIPE, or -- and the command to run.")
        from optuna_asr.processes import interruptible, thread_limits

        # The system is built in this process, and libraries read these as they are imported.
        limits = thread_limits(workers=1, own_engine=True)
        os.environ.update(limits)
        from optuna_asr.report import terminal
        from optuna_asr.tuner import single
        from optuna_asr.tuner.spec.study_file import read_spec

        spec = read_spec(options | {"launcher": []})
        if spec.commands and "OPENBLAS_NUM_THREADS" in limits:
            del os.environ["OPENBLAS_NUM_THREADS"]  # that limit suits only our own engine
        with interruptible("goes on from the last finished stage"):
            result = single.run(spec)
    if as_json:
        o.print_json(result.as_json())
    else:
        terminal.show_system(result)
