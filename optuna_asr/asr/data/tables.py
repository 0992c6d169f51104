"""Reading rows from CSV, TSV and JSON Lines files."""

import csv
import itertools
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from optuna_asr.asr.data.text import NumberedLines, read_lines
from optuna_asr.errors import InputError

_HEADER_SEARCH_LINES = 100  # a spreadsheet may have a title and notes above its header
_DELIMITERS = ("\t", ",", ";", "|")
_CSV_DELIMITERS = (",", ";")
_QUOTED_CELL = re.compile(r'"((?:[^"]|"")*+)"')

Rows = Iterator[tuple[int, dict[str, Any]]]  # each row's line number, and its values by name
_NumberedCells = Iterator[tuple[int, list[str]]]


class NoHeaderError(InputError):
    """A file has no header line with the required columns."""


class _Header(NamedTuple):
    names: list[str]
    delimiter: str


def column_name(cell: str) -> str:
    """Normalise a header's cell: ``"Speaker ID"`` becomes ``"speaker_id"``."""
    return re.sub(r"[\W_]+", "_", cell.lower()).strip("_")


def rows(path: Path, is_header: Callable[[list[str]], bool], columns: str) -> Rows:
    """Yield the line number and the cells, by column name, of each row below the header.

    Empty rows and repeats of the header are skipped.

    Args:
        path: A table delimited by tabs, commas, semicolons or bars.
        is_header: Given a line's cells as column names, says whether that line is the header.
        columns: The required columns in words, such as "file and room", for the error message.
    """
    lines = read_lines(path, strip=False)
    header = _find_header(lines, is_header)
    if header is None:
        raise NoHeaderError(f"{path} has no header with the columns {columns}.")
    names, delimiter = header
    duplicates = {name for name in names if name and names.count(name) > 1}
    if duplicates:
        raise InputError(f"{path} has two columns named {min(duplicates)}.")

    if delimiter in _CSV_DELIMITERS:
        body = _split_as_csv(path, lines, delimiter)
    else:
        body = _split_at_every_delimiter(lines, delimiter)
    for number, cells in body:
        if not _all_blank(cells[len(names) :]):
            raise InputError(
                f"{path}:{number}: {len(cells)} cells under a header of {len(names)}. "
                f"Put quotes around text that holds {delimiter!r}."
            )
        repeats_header = list(map(column_name, cells)) == names
        if not repeats_header and not _all_blank(cells):
            yield number, dict(zip(names, map(str.strip, cells), strict=False))


def _find_header(lines: NumberedLines, is_header: Callable[[list[str]], bool]) -> _Header | None:
    """Consume ``lines`` up to and including the header, trying each delimiter on each line."""
    for _, line in itertools.islice(lines, _HEADER_SEARCH_LINES):
        for delimiter in _DELIMITERS:
            names = [column_name(cell) for cell in line.split(delimiter)]
            if is_header(names):
                return _Header(names, delimiter)
    return None


def _all_blank(cells: list[str]) -> bool:
    return not "".join(cells).strip()


def _split_as_csv(path: Path, lines: NumberedLines, delimiter: str) -> _NumberedCells:
    """Split rows by CSV's rules. A row that spans several lines is numbered by its first."""
    row_line_numbers: list[int] = []

    def texts() -> Iterator[str]:
        for number, text in lines:
            row_line_numbers.append(number)
            yield text.rstrip() + "\n"

    try:
        for cells in csv.reader(texts(), delimiter=delimiter, strict=True, skipinitialspace=True):
            yield row_line_numbers[0], cells
            row_line_numbers.clear()
    except csv.Error as error:
        where = f"{path}:{row_line_numbers[0]}"
        raise InputError(f"{where}: {error}. Check this row's quotes.") from None


def _split_at_every_delimiter(lines: NumberedLines, delimiter: str) -> _NumberedCells:
    """Split each line at every delimiter, even between quotes.

    Common Voice leaves quotes unescaped, so CSV's rules would join its cells and rows.
    """
    for number, line in lines:
        yield number, [_unquote(cell.strip()) for cell in line.split(delimiter)]


def _unquote(cell: str) -> str:
    """Remove CSV quoting if it encloses the whole cell."""
    match = _QUOTED_CELL.fullmatch(cell)
    return match[1].replace('""', '"') if match else cell


def records(path: Path) -> Rows:
    """Yield the line number and the object of each line of a JSON Lines file."""
    for number, line in read_lines(path):
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise InputError(f"{path}:{number}: expected one JSON object on each line.")
        yield number, record
