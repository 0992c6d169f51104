"""``report``."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from optuna_asr.cli import options as o


def report(
    study: Annotated[
        str | None, Argument(metavar="[STUDY]", help="Its name. [default: the latest to run]")
    ] = None,
    html: Annotated[
        Path | None, Option(metavar="FILE", help="The page to write. [default: STUDY.html]")
    ] = None,
    storage: o.Storage = o.STORAGE,
    as_json: o.Json = False,
) -> None:
    """Say what a study found and what it cost, here and on one HTML page."""
    with o.one_message():
        from optuna_asr.report import page, terminal
        from optuna_asr.report.findings import Findings, load_study

        findings = Findings.of(load_study(storage, study))
        path = page.write(findings, html)
    if as_json:
        o.print_json(findings.as_json() | {"html": str(path)})
    else:
        terminal.show_report(findings)
        typer.echo(f"\nPage: {path}")
