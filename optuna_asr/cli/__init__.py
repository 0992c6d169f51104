"""The command line. Everything slow to import is imported by the command that needs it."""

import gc
from typing import Annotated

import typer

from optuna_asr.cli import corpus, dashboards, evaluate, housekeeping, report, study, transcribe

app = typer.Typer(
    help="Tune a speech recogniser for word error rate (WER), unattended.",
    epilog="Example: optuna-asr tune mgb-ng --corpus an4 --trials 20 --workers 2",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"optuna-asr {version('optuna-asr')}")
        raise typer.Exit()


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    pass


def _examples(*lines: str) -> str:
    heading = "Example:" if len(lines) == 1 else "Examples:"
    # \b keeps the lines as they are.
    return "\n".join(["\b", heading, *(f"  optuna-asr {line}" for line in lines)])


app.command(
    cls=study.WithCommand,
    epilog=_examples(
        "tune mgb-ng --corpus an4 --trials 20 --workers 2",
        "tune --space lr=1e-4:1e-1:log --metric '%WER ([0-9.]+)' -- ./run.sh --lr {lr}",
    ),
)(study.tune)
app.command(
    cls=study.WithCommand, epilog=_examples("run rm-ml --set states=220 --set gaussians=2000")
)(study.run)
for _command, _example in (
    (corpus.check, "check --corpus data/clips.csv"),
    (report.report, "report mgb-ng-an4"),
    (report.studies, "studies --delete mgb-ng-an4"),
    (transcribe.transcribe, "transcribe models/mgb-ng-an4 talk.mp3 --format srt"),
    (evaluate.evaluate, "evaluate models/mgb-ng-an4 --corpus new_clips.csv"),
    (dashboards.ui, "ui"),
    (housekeeping.init, "init wsj-dt --corpus an4"),
    (housekeeping.recipes, "recipes mgb-ng"),
    (housekeeping.cache, "cache --clear"),
):
    app.command(epilog=_examples(_example))(_command)


def main() -> None:
    # Importing the libraries would set off full collections, which take a second and free nothing.
    young, middle, _ = gc.get_threshold()
    gc.set_threshold(young, middle, 1000)
    app(prog_name="optuna-asr")
