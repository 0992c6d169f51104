"""Results on standard output."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console
from rich.table import Table

from optuna_asr.report import sections
from optuna_asr.tune.display import PLAIN

if TYPE_CHECKING:
    from optuna_asr.report.findings import Findings


def stdout_console() -> Console:
    # A pipe has no width: nothing is folded or cut there.
    return Console(width=None if sys.stdout.isatty() else 10_000, **PLAIN)


def show_table(header: Sequence[str], rows: Sequence[Sequence[str]], right: bool = True) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for i, heading in enumerate(header):
        words = heading in ("parameters", "heard")
        table.add_column(
            heading, justify="right" if i and right and not words else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*row, style="bold" if " WER" in row[0] else None)
    stdout_console().print("", table)


def show_system(result: dict[str, Any]) -> None:
    _show("Result", sections.side_by_side({"value": result}, result["corpus"]), result)


def show_study(result: dict[str, Any]) -> None:
    _show(sections.title(result), sections.start_and_best(result), result["best"])
    stdout_console().print(
        "`optuna-asr report` says whether the winner is really better.", soft_wrap=True
    )


def _show(title: str, table: list[list[str]], system: dict[str, Any]) -> None:
    stdout_console().print(f"\n{title}", soft_wrap=True)
    show_table(table[0], table[1:])
    stdout_console().print(f"\nModel: {system['model']}" if system["model"] else "", soft_wrap=True)


def show_report(findings: "Findings") -> None:
    console = stdout_console()
    console.print(sections.title(findings.result, findings.running), style="bold", soft_wrap=True)
    for section in sections.sections(findings):
        console.print(f"\n{section.title}", style="bold underline")
        for text in filter(None, (section.text, section.code)):
            console.print(text, soft_wrap=True)
        if section.table:
            show_table(section.table[0], section.table[1:])
