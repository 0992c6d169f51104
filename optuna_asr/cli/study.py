"""``tune`` and ``run``."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option
from typer.core import TyperCommand

from optuna_asr.cli import options as o
from optuna_asr.errors import InputError
from optuna_asr.tune.study_file import TABLES, with_study_file

if TYPE_CHECKING:
    from optuna_asr.tune.experiment import Experiment

Recipe = Annotated[
    str,
    typer.Argument(
        metavar="RECIPE",
        help="mgb-ng, rm-ml, rm-nn, wsj-dt, reverb, STUDY.toml or FILE.py:FUNCTION.",
    ),
]
Rirs = Annotated[
    Path | None, Option(metavar="DIR", help="Room responses for reverb. [default: simulated]")
]
Settings = Annotated[list[str] | None, o.repeatable("--set", "NAME=VALUE", "Fix a parameter.")]
Backend = Annotated[str, Option(metavar="NAME", help="For MMI statistics: builtin or k2.")]
Seed = Annotated[int, o.count("seed", "For training and search.")]
CacheLimit = Annotated[
    str | None, Option(metavar="SIZE", help="Such as 50G. [default: half of the disk's room]")
]
_DATA = ("corpus", "lexicon", "lm", "dev_speakers", "test_speakers", "rirs")


class WithCommand(TyperCommand):
    """Keeps what follows ``--`` apart, as the command to wrap."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if "--" in args:
            args, ctx.meta["command"] = args[: args.index("--")], args[args.index("--") + 1 :]
        return super().parse_args(ctx, args)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", "[RECIPE | -- COMMAND...]"]


def tune(
    context: typer.Context,
    recipe: Recipe = "mgb-ng",
    corpus: o.Corpus = "demo",
    lexicon: o.Lexicon = None,
    lm: o.Lm = None,
    dev_speakers: o.SpeakerList = None,
    test_speakers: o.SpeakerList = None,
    split_version: o.SplitVersion = o.SPLIT_VERSION,
    speakers: o.Speakers = None,
    rirs: Rirs = None,
    keep_punctuation: o.KeepPunctuation = False,
    allow_commands: o.AllowCommands = False,
    sampler: Annotated[
        str, Option(metavar="NAME", help="gp-ei, cma-es, plain-cma-es, tpe or random.")
    ] = "gp-ei",
    trials: Annotated[
        int | None, o.count("trials", "End at N trials in all. [default: 10, if no --budget]")
    ] = None,
    budget: Annotated[
        str | None, Option(metavar="TIME", help="End after this long in all, such as 2h.")
    ] = None,
    trial_limit: Annotated[
        str | None,
        Option(metavar="TIME", help="Cut trials that cost more, cached stages included."),
    ] = None,
    workers: Annotated[int, o.count("workers", "Trials at a time.")] = 1,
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
    metric: Annotated[
        str | None,
        Option(
            metavar="REGEX",
            help="Finds a COMMAND's WER. Or kaldi, icefall, espnet, speechbrain or sclite.",
        ),
    ] = None,
    metric_file: Annotated[
        str | None, Option(metavar="GLOB", help="Where to look, if not in the COMMAND's output.")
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
    as_json: o.Json = False,
) -> None:
    """Search a recipe's parameters on dev, then compare the start and the best on test."""
    arguments = dict(locals())
    with o.one_message():
        options = _options(context, arguments)
        from optuna_asr.report import terminal
        from optuna_asr.tune import tuner
        from optuna_asr.tune.options import SearchOptions

        search = o.call(SearchOptions.parse, options)
        result = tuner.tune(_experiment(options), search)
    (o.print_json if as_json else terminal.show_study)(result)


def run(
    context: typer.Context,
    recipe: Recipe,
    corpus: o.Corpus = "demo",
    lexicon: o.Lexicon = None,
    lm: o.Lm = None,
    dev_speakers: o.SpeakerList = None,
    test_speakers: o.SpeakerList = None,
    split_version: o.SplitVersion = o.SPLIT_VERSION,
    speakers: o.Speakers = None,
    rirs: Rirs = None,
    keep_punctuation: o.KeepPunctuation = False,
    allow_commands: o.AllowCommands = False,
    settings: Settings = None,
    export: Annotated[Path | None, Option(metavar="DIR", help="Copy the model there.")] = None,
    device: o.Device = "cpu",
    backend: Backend = "builtin",
    seed: Seed = 0,
    cache: o.Cache = o.CACHE,
    cache_limit: CacheLimit = None,
    as_json: o.Json = False,
) -> None:
    """Build one system, with no search, and score it on dev and test."""
    arguments = dict(locals())
    with o.one_message():
        options = _options(context, arguments) | {"launcher": None}
        from optuna_asr.report import terminal
        from optuna_asr.tune import single
        from optuna_asr.tune.options import parse_size

        limit = parse_size(options["cache_limit"])
        result = single.run(_experiment(options), limit, options["export"])
    (o.print_json if as_json else terminal.show_system)(result)


def _options(context: typer.Context, arguments: dict[str, Any]) -> dict[str, Any]:
    """Return a command's arguments, with those of its study file, and share out the cores."""
    sources = {name: context.get_parameter_source(name) for name in arguments}
    typed = {name for name, source in sources.items() if source and source.name == "COMMANDLINE"}
    options, command = arguments, context.meta.get("command")
    if command is not None and (not command or "recipe" in typed):
        raise InputError("Give either a RECIPE, or -- and the command to tune.")
    if not command and typed & {"metric", "metric_file"}:
        raise InputError("--metric and --metric-file are for a command, which comes after --.")
    if arguments["recipe"].lower().endswith(".toml"):
        options = with_study_file(arguments, typed)
    options = options | {name: options.get(name) or [] for name in TABLES.values()}

    from optuna_asr.processes import thread_limits

    own_engine, tuning = not command and isinstance(options["recipe"], str), "workers" in arguments
    if not (tuning and options["launcher"]):  # a job knows its own share
        os.environ.update(thread_limits(options["workers"] if tuning else 1, own_engine))
    if command:
        from optuna_asr.wrapped.recipe import Commands

        options["recipe"] = Commands.line(command, options["metric"], options["metric_file"])
    return options | {"rebuild": command or _rebuild(arguments["recipe"], options)}


def _rebuild(given: str, options: dict[str, Any]) -> list[str]:
    recipe = options["recipe"]
    words = ["optuna-asr", "run", recipe if isinstance(recipe, str) else given]
    for name in (*_DATA, "keep_punctuation", "allow_commands", "speakers", "seed"):
        if (value := options[name]) and value != "demo":
            words += [f"--{name.replace('_', '-')}", *[str(value)] * (value is not True)]
    if options["split_version"] != o.SPLIT_VERSION:
        words += ["--split-version", str(options["split_version"])]
    return words


def _experiment(options: dict[str, Any]) -> "Experiment":
    from optuna_asr.corpus_options import CorpusOptions
    from optuna_asr.tune.experiment import Experiment

    return o.call(Experiment.open, options | {"data": o.call(CorpusOptions, options)})
