"""The command line. Everything slow to import is imported by the command that needs it."""

import contextlib
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from optuna_asr.errors import InputError, StudyError

app = typer.Typer(
    help="Tune a speech recogniser for word error rate (WER), unattended.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

Recipe = Annotated[str, typer.Argument(metavar="RECIPE", help="mgb-ng, rm-ml or FILE.py:FUNCTION.")]
Corpus = Annotated[
    str, Option(metavar="NAME|DIR", help="demo (synthetic), an4 (downloaded once), or a folder.")
]
Lexicon = Annotated[Path | None, Option(metavar="FILE", help="Replaces the corpus's lexicon.")]
Lm = Annotated[Path | None, Option(metavar="FILE", help="Replaces the corpus's ARPA model.")]
Speakers = Annotated[Path | None, Option(metavar="FILE", help="Ids of the speakers in this split.")]
Settings = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="Fix a parameter. Repeatable.")
]
Device = Annotated[str, Option(metavar="DEVICE", help="For networks: cpu, cuda or cuda:N.")]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="For training and search.")]
Cache = Annotated[
    Path, Option(metavar="DIR", envvar="OPTUNA_ASR_CACHE", help="Holds stage results and logs.")
]
Json = Annotated[bool, Option("--json", help="Print only the result, as JSON, on standard output.")]
CACHE = Path(".optuna-asr")


@app.command(epilog="Example: optuna-asr tune mgb-ng --corpus an4 --trials 20 --workers 2")
def tune(
    recipe: Recipe = "mgb-ng",
    corpus: Corpus = "demo",
    lexicon: Lexicon = None,
    lm: Lm = None,
    dev_speakers: Speakers = None,
    test_speakers: Speakers = None,
    sampler: Annotated[str, Option(metavar="NAME", help="gp-ei, cma-es, tpe or random.")] = "gp-ei",
    trials: Annotated[
        int | None,
        Option(min=1, metavar="N", help="End at N trials in all. [default: 10, if no --budget]"),
    ] = None,
    budget: Annotated[
        str | None, Option(metavar="TIME", help="End after this long in all, such as 2h.")
    ] = None,
    trial_limit: Annotated[
        str | None,
        Option(metavar="TIME", help="Cut trials that cost more, cached stages included."),
    ] = None,
    workers: Annotated[int, Option(min=1, max=1024, metavar="N", help="Trials at a time.")] = 1,
    settings: Settings = None,
    space: Annotated[
        list[str] | None,
        Option(metavar="NAME=RANGE", help="Search LOW:HIGH, LOW:HIGH:log or A,B,C. Repeatable."),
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
    _share_cores(workers)
    from optuna_asr.flow import CorpusOptions
    from optuna_asr.tune import display
    from optuna_asr.tune.experiment import Experiment
    from optuna_asr.tune.options import SearchOptions
    from optuna_asr.tune.tuner import tune

    def job() -> dict[str, Any]:
        search = SearchOptions.parse(sampler, trials, budget, trial_limit, workers, study, storage)
        data = CorpusOptions(corpus, lexicon, lm, dev_speakers, test_speakers)
        experiment = Experiment.open(recipe, data, settings or [], space or [], seed, device, cache)
        return tune(experiment, search)

    _finish(job, as_json, display.show_study)


@app.command(epilog="Example: optuna-asr run rm-ml --set states=220 --set gaussians=2000")
def run(
    recipe: Recipe,
    corpus: Corpus = "demo",
    lexicon: Lexicon = None,
    lm: Lm = None,
    dev_speakers: Speakers = None,
    test_speakers: Speakers = None,
    settings: Settings = None,
    device: Device = "cpu",
    seed: Seed = 0,
    cache: Cache = CACHE,
    as_json: Json = False,
) -> None:
    """Build one system, with no search, and score it on dev and test."""
    _share_cores(1)
    from optuna_asr.flow import CorpusOptions
    from optuna_asr.tune import display
    from optuna_asr.tune.experiment import Experiment
    from optuna_asr.tune.single import run

    def job() -> dict[str, Any]:
        data = CorpusOptions(corpus, lexicon, lm, dev_speakers, test_speakers)
        return run(Experiment.open(recipe, data, settings or [], [], seed, device, cache))

    _finish(job, as_json, display.show_system)


def _share_cores(workers: int) -> None:
    """Give each worker its share of threads. Libraries read this when they are first imported."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    os.environ.setdefault("OMP_NUM_THREADS", str(max((cores or 1) // workers, 1)))
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's products here are too small


def _finish(
    job: Callable[[], dict[str, Any]], as_json: bool, show: Callable[[dict[str, Any]], None]
) -> None:
    try:
        with contextlib.redirect_stdout(sys.stderr):  # whatever a recipe prints is no result
            result = job()
    except (InputError, StudyError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2 if isinstance(error, InputError) else 1) from None
    if as_json:
        typer.echo(json.dumps(result, indent=2))
    else:
        show(result)


def main() -> None:
    app(prog_name="optuna-asr")
