"""The command line. Everything slow to import is imported by the command that needs it."""

import contextlib
import inspect
import json
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer
from typer import Option

from optuna_asr.errors import InputError, StudyError
from optuna_asr.tune.study_file import COUNTS, TABLES, with_study_file

if TYPE_CHECKING:
    from optuna_asr.tune.experiment import Experiment

T = TypeVar("T")

app = typer.Typer(
    help="Tune a speech recogniser for word error rate (WER), unattended.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _count(name: str, text: str) -> Any:
    return Option(min=COUNTS[name][0], max=COUNTS[name][1], metavar="N", help=text)


Recipe = Annotated[
    str,
    typer.Argument(
        metavar="RECIPE",
        help="mgb-ng, rm-ml, rm-nn, wsj-dt, reverb, STUDY.toml or FILE.py:FUNCTION.",
    ),
]
Corpus = Annotated[
    str, Option(metavar="NAME|DIR", help="demo (synthetic), an4 (downloaded once), or a folder.")
]
Lexicon = Annotated[Path | None, Option(metavar="FILE", help="Replaces the corpus's lexicon.")]
Lm = Annotated[Path | None, Option(metavar="FILE", help="Replaces the corpus's ARPA model.")]
Speakers = Annotated[Path | None, Option(metavar="FILE", help="Ids of the speakers in this split.")]
Rirs = Annotated[
    Path | None, Option(metavar="DIR", help="Room responses for reverb. [default: simulated]")
]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="Fix a parameter. Repeatable.")
]
Device = Annotated[str, Option(metavar="DEVICE", help="For networks: cpu, cuda or cuda:N.")]
Seed = Annotated[int, _count("seed", "For training and search.")]
Cache = Annotated[
    Path, Option(metavar="DIR", envvar="OPTUNA_ASR_CACHE", help="Holds stage results and logs.")
]
Json = Annotated[bool, Option("--json", help="Print only the result, as JSON, on standard output.")]
CACHE = Path(".optuna-asr")


@app.command(epilog="Example: optuna-asr tune mgb-ng --corpus an4 --trials 20 --workers 2")
def tune(
    context: typer.Context,
    recipe: Recipe = "mgb-ng",
    corpus: Corpus = "demo",
    lexicon: Lexicon = None,
    lm: Lm = None,
    dev_speakers: Speakers = None,
    test_speakers: Speakers = None,
    rirs: Rirs = None,
    sampler: Annotated[str, Option(metavar="NAME", help="gp-ei, cma-es, tpe or random.")] = "gp-ei",
    trials: Annotated[
        int | None,
        _count("trials", "End at N trials in all. [default: 10, if no --budget]"),
    ] = None,
    budget: Annotated[
        str | None, Option(metavar="TIME", help="End after this long in all, such as 2h.")
    ] = None,
    trial_limit: Annotated[
        str | None,
        Option(metavar="TIME", help="Cut trials that cost more, cached stages included."),
    ] = None,
    workers: Annotated[int, _count("workers", "Trials at a time.")] = 1,
    settings: Settings = None,
    space: Annotated[
        list[str] | None,
        Option(metavar="NAME=RANGE", help="Search LOW:HIGH[:log|:step=N] or A,B,C. Repeatable."),
    ] = None,
    starts: Annotated[
        list[str] | None,
        Option("--start", metavar="NAME=VALUE", help="The first trial's value. Repeatable."),
    ] = None,
    study: Annotated[
        str | None, Option(metavar="NAME", help="The study to resume. [default: RECIPE-CORPUS]")
    ] = None,
    storage: Annotated[
        str, Option(metavar="URL", help="Optuna's database.")
    ] = "sqlite:///optuna.db",
    device: Device = "cpu",
    seed: Seed = 0,
    cache: Cache = CACHE,
    as_json: Json = False,
) -> None:
    """Search a recipe's parameters on dev, then compare the start and the best on test."""
    arguments = dict(locals())
    with _one_message():
        options = _options(context, arguments)
        _share_cores(options["workers"])
        from optuna_asr.tune import display, tuner
        from optuna_asr.tune.options import SearchOptions

        search = _call(SearchOptions.parse, options)
        result = tuner.tune(_experiment(options), search)
    (_print_json if as_json else display.show_study)(result)


@app.command(epilog="Example: optuna-asr run rm-ml --set states=220 --set gaussians=2000")
def run(
    context: typer.Context,
    recipe: Recipe,
    corpus: Corpus = "demo",
    lexicon: Lexicon = None,
    lm: Lm = None,
    dev_speakers: Speakers = None,
    test_speakers: Speakers = None,
    rirs: Rirs = None,
    settings: Settings = None,
    device: Device = "cpu",
    seed: Seed = 0,
    cache: Cache = CACHE,
    as_json: Json = False,
) -> None:
    """Build one system, with no search, and score it on dev and test."""
    arguments = dict(locals())
    with _one_message():
        options = _options(context, arguments)
        _share_cores(1)
        from optuna_asr.tune import display, single

        result = single.run(_experiment(options))
    (_print_json if as_json else display.show_system)(result)


def _options(context: typer.Context, arguments: dict[str, Any]) -> dict[str, Any]:
    """Return a command's arguments, with those of its study file if it names one."""
    if not arguments["recipe"].lower().endswith(".toml"):
        return arguments
    sources = {name: context.get_parameter_source(name) for name in arguments}
    typed = {name for name, source in sources.items() if source and source.name == "COMMANDLINE"}
    return with_study_file(arguments, typed)


def _call(function: Callable[..., T], options: dict[str, Any]) -> T:
    """Call ``function`` with the options that it names."""
    return function(**{name: options[name] for name in inspect.signature(function).parameters})


def _experiment(options: dict[str, Any]) -> "Experiment":
    from optuna_asr.flow import CorpusOptions
    from optuna_asr.tune.experiment import Experiment

    lists = {name: options.get(name) or [] for name in TABLES.values()}
    return _call(Experiment.open, options | lists | {"data": _call(CorpusOptions, options)})


def _share_cores(workers: int) -> None:
    """Give each worker its share of threads. Libraries read this when they are first imported."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    os.environ.setdefault("OMP_NUM_THREADS", str(max((cores or 1) // workers, 1)))
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's products here are too small


@contextlib.contextmanager
def _one_message() -> Iterator[None]:
    """End an expected failure with one line and its exit status."""
    try:
        with contextlib.redirect_stdout(sys.stderr):  # whatever a recipe prints is no result
            yield
    except (InputError, StudyError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2 if isinstance(error, InputError) else 1) from None


def _print_json(result: dict[str, Any]) -> None:
    typer.echo(json.dumps(result, indent=2))


def main() -> None:
    app(prog_name="optuna-asr")
