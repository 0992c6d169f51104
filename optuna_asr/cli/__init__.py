"""The command line. Everything slow to import is imported by the command that needs it."""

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


def _examples(*lines: str) -> str:
    # \b keeps the lines as they are.
    return f"\b\nExample{'s' * (len(lines) > 1)}:\n" + "\n".join(f"  optuna-asr {x}" for x in lines)


app.command(
    cls=study.WithCommand,
    epilog=_examples(
        "tune mgb-ng --corpus an4 --trials 20 --workers 2",
        "tune --space lr=1e-4:1e-1:log --metric '%WER ([0-9.]+)' -- ./run.sh --lr {lr}",
    ),
)(study.tune)
for _command, _example in (
    (study.run, "run rm-ml --set states=220 --set gaussians=2000"),
    (corpus.check, "check --corpus data/clips.csv"),
    (report.report, "report mgb-ng-an4"),
    (transcribe.transcribe, "transcribe models/mgb-ng-an4 talk.mp3 --format srt"),
    (evaluate.evaluate, "evaluate models/mgb-ng-an4 --corpus new_clips.csv"),
    (dashboards.ui, "ui"),
    (housekeeping.init, "init wsj-dt --corpus an4"),
    (housekeeping.recipes, "recipes mgb-ng"),
    (housekeeping.cache, "cache --clear"),
):
    app.command(epilog=_examples(_example))(_command)


def main() -> None:
    app(prog_name="optuna-asr")
