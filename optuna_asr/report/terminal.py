"""Results on standard output."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table

from optuna_asr.report import sections
from optuna_asr.terminal import PLAIN
from optuna_asr.tuner.results import RunResult, StudyResult, System

if TYPE_CHECKING:
    from optuna_asr.report.findings import Findings


def stdout_console() -> Console:
    # A pipe has no width: nothing is folded or cut there.
    return Console(width=None if sys.stdout.isatty() else 10_000, **PLAIN)


def show_table(header: Sequence[str], rows: Sequence[Sequence[str]], right: bool = True) -> None:
    """Print a table. With ``right``, the columns of numbers are aligned to the right."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, heading in enumerate(header):
        is_numeric = right and index > 0 and heading not in sections.TEXT_COLUMNS
        table.add_column(heading, justify="right" if is_numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*row, style="bold" if " WER" in row[0] else None)
    stdout_console().print("", table)


def show_system(result: RunResult) -> None:
    system = result.system
    systems = {"value": system}
    if system.baseline:
        systems = {"baseline": system.baseline, "fine-tuned": system}
    table = sections.side_by_side(systems, result.corpus, list(system.params), {})
    _show("Result", table, system)


def show_study(result: StudyResult) -> None:
    assert result.best
    _show(sections.title(result), sections.start_and_best(result), result.best)
    advice = "`optuna-asr report` says whether the winner is really better."
    if result.start and result.start.trial == result.best.trial:
        advice = "No trial beat the start. `optuna-asr report` says more."
    stdout_console().print(advice, soft_wrap=True)


def _show(title: str, table: sections.Table, system: System) -> None:
    console = stdout_console()
    console.print(f"\n{title}", soft_wrap=True)
    show_table(table[0], table[1:])
    if system.baseline:
        console.print(f"\n{sections.on_baseline(system)}", soft_wrap=True)
    model = system.final.model
    console.print(f"\nModel: {model}" if model else "", soft_wrap=True)


def show_report(findings: "Findings") -> None:
    console = stdout_console()
    console.print(sections.title(findings.result), style="bold", soft_wrap=True)
    console.print(findings.status.sentence, soft_wrap=True)
    for section in sections.sections(findings):
        console.print(f"\n{section.title}", style="bold underline")
        for text in filter(None, (section.text, section.code)):
            console.print(text, soft_wrap=True)
        if section.table:
            show_table(section.table[0], section.table[1:])
        for entry in section.entries:
            console.print(entry.text, soft_wrap=True)
            for line in entry.lines:
                console.print(f"  | {line}", soft_wrap=True)
