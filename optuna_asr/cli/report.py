"""``report`` and ``studies``."""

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
    with o.exit_on_error():
        from optuna_asr.report import page, terminal
        from optuna_asr.report.findings import Findings
        from optuna_asr.tuner.study.catalogue import find_study
        from optuna_asr.tuner.study.database import StudyDatabase

        o.silence_optuna()
        findings = Findings.of(find_study(StudyDatabase(storage, create=False), study))
        path = page.write(findings, html)
    if as_json:
        o.print_json(findings.as_json() | {"html": str(path)})
    else:
        terminal.show_report(findings)
        typer.echo(f"\nPage: {path}")


def studies(
    delete: Annotated[
        str | None,
        Option(metavar="NAME", help="Delete this study and its logs. Its model stays."),
    ] = None,
    storage: o.Storage = o.STORAGE,
    as_json: o.Json = False,
) -> None:
    """List the studies, the latest last, or delete one."""
    with o.exit_on_error():
        from optuna_asr.report import listing
        from optuna_asr.tuner.study import catalogue
        from optuna_asr.tuner.study.database import StudyDatabase

        o.silence_optuna()
        if delete is not None:
            catalogue.delete_study(StudyDatabase(storage, create=False), delete)
            typer.echo(f"Deleted study {delete}. Its exported model and its MLflow runs stay.")
        rows = listing.list_studies(storage)
    if as_json:
        o.print_json([row.as_json() for row in rows])
    elif delete is None:
        listing.show_studies(rows)
