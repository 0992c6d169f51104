"""Rows of delimited text as spreadsheets save it, and of JSON Lines."""

import csv
import itertools
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from optuna_asr.asr.data.text import read_lines
from optuna_asr.errors import InputError

_TITLE_LINES = 100  # that may stand above a header

Rows = Iterator[tuple[int, dict[str, Any]]]


class NoHeaderError(InputError):
    pass


def column_name(cell: str) -> str:
    return re.sub(r"[\W_]+", "_", cell.lower()).strip("_")


def rows(path: Path, is_header: Callable[[list[str]], bool], columns: str) -> Rows:
    """Yield the line number and the cells of each row that is below the header and not empty.

    The header is the first line that ``is_header``, with tabs, commas, semicolons or bars in it.
    """
    lines = read_lines(path, strip=False)
    for (_, line), delimiter in (
        (x, d) for x in itertools.islice(lines, _TITLE_LINES) for d in "\t,;|"
    ):
        if is_header(header := [column_name(cell) for cell in line.split(delimiter)]):
            break
    else:
        raise NoHeaderError(f"{path} has no header with the columns {columns}.")
    if twice := {name for name in header if name and header.count(name) > 1}:
        raise InputError(f"{path} has two columns named {min(twice)}.")
    for number, cells in (_quoted if delimiter in ",;" else _plain)(path, lines, delimiter):
        if "".join(cells[len(header) :]).strip():
            raise InputError(
                f"{path}:{number}: {len(cells)} cells under a header of {len(header)}. "
                f"Put quotes around text that holds {delimiter!r}."
            )
        if "".join(cells).strip() and list(map(column_name, cells)) != header:
            yield number, dict(zip(header, map(str.strip, cells), strict=False))


def _quoted(
    path: Path, lines: Iterator[tuple[int, str]], delimiter: str
) -> Iterator[tuple[int, list[str]]]:
    numbers: list[int] = []

    def texts() -> Iterator[str]:
        for number, text in lines:
            numbers.append(number)
            yield text.rstrip() + "\n"

    try:
        for cells in csv.reader(texts(), delimiter=delimiter, strict=True, skipinitialspace=True):
            yield numbers[0], cells
            numbers.clear()
    except csv.Error as error:
        raise InputError(f"{path}:{numbers[0]}: {error}. Check this row's quotes.") from None


def _plain(
    path: Path, lines: Iterator[tuple[int, str]], delimiter: str
) -> Iterator[tuple[int, list[str]]]:
    """Common Voice leaves quotes unescaped, so here an open quote never swallows a delimiter."""
    for number, line in lines:
        cells = [cell.strip() for cell in line.split(delimiter)]
        whole = [re.fullmatch(r'"((?:[^"]|"")*+)"', cell) for cell in cells]
        yield (
            number,
            [m[1].replace('""', '"') if m else c for m, c in zip(whole, cells, strict=True)],
        )


def records(path: Path) -> Rows:
    """Yield the line number and the object of each line of JSON."""
    for number, line in read_lines(path):
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise InputError(f"{path}:{number}: expected one JSON object on each line.")
        yield number, record
