"""Tables of audio and text: CSV, TSV or JSON Lines, as from Common Voice, NeMo or a spreadsheet."""

import itertools
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from optuna_asr.asr.data import tables
from optuna_asr.asr.data.layouts.files import by_split, locate, seconds, split_named
from optuna_asr.asr.data.utterance import Layout, Utterance
from optuna_asr.errors import InputError

# Each column's names, the preferred one first.
_COLUMNS = {
    "audio": "audio_filepath audio audio_path audio_file path file_path filepath file file_name "
    "filename wav wav_path wav_filename",
    "text": "text sentence transcript transcription words wrd",
    "speaker": "speaker speaker_id spk spk_id client_id",
    "id": "id utterance_id utt_id utterance",
    "start": "start start_time offset begin",
    "end": "end end_time stop",
    "duration": "duration",
    "channel": "channel",
    "split": "split part subset set",
}
_NAMES = {column: names.split() for column, names in _COLUMNS.items()}
_TIMES = {*_NAMES["start"], *_NAMES["end"], *_NAMES["duration"]}
_DELIMITED, _JSON = (".csv", ".tsv"), (".jsonl", ".json", ".manifest")


def read(root: Path) -> Layout | None:
    if root.is_file():
        groups = {"train": [root]}
    else:
        named = [path for path in root.glob("[!.]*") if _suffix(path) in _DELIMITED + _JSON]
        groups = by_split(path for path in named if split_named(path.name) or _is_table(path))
    parts: dict[str, list[Utterance]] = defaultdict(list)
    for part, paths in groups.items():
        parts[part] += []
        for path in paths:
            for number, row in _one_notation(_rows(path), path):
                own, utterance = _utterance(row, path, f"{path}:{number}")
                parts[own or part].append(utterance)
    return Layout(dict(parts)) if groups else None


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _has_both(names: Collection[str]) -> bool:
    return all(any(name in names for name in _NAMES[column]) for column in ("audio", "text"))


def _rows(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    if _suffix(path) not in _JSON:
        yield from tables.rows(path, _has_both, "audio and text")
        return
    for number, record in tables.records(path):
        row = {tables.column_name(key): value for key, value in record.items()}
        if not _has_both(row):
            raise InputError(f"{path}:{number}: expected the keys audio_filepath and text.")
        yield number, row


def _one_notation(rows: tables.Rows, path: Path) -> tables.Rows:
    """Pass the rows on, then refuse a time such as ``1,203`` if the others do not explain it."""
    doubtful: dict[str, str] = {}
    decimal = set()
    for number, row in rows:
        for name in row.keys() & _TIMES:
            if match := re.fullmatch(r"[1-9]\d{0,2}([,.])\d{3}", text := str(row[name])):
                doubtful.setdefault(match[1], f"{path}:{number}: {text!r}")
            else:
                decimal.update(set(text) & set(",."))
        yield number, row
    for mark in doubtful.keys() - (decimal or {"."}):
        raise InputError(f"{doubtful[mark]} may have a thousands separator. Write 1203 or 1.2030.")


def _is_table(path: Path) -> bool:
    """Pass over other files that a corpus's folder holds, but never over a table with a fault."""
    try:
        return bool(list(itertools.islice(_rows(path), 1)))
    except InputError as error:
        if isinstance(error, tables.NoHeaderError) or _suffix(path) in _JSON:
            return False
        raise


def _utterance(row: dict[str, Any], path: Path, where: str) -> tuple[str | None, Utterance]:
    cell = {}
    for column, names in _NAMES.items():
        value = next((row[name] for name in names if name in row), None)
        if isinstance(value, list | dict):
            raise InputError(f"{where}: {column} must be text or a number.")
        cell[column] = "" if value is None else str(value).strip()
        if not cell[column].isprintable() and ("\0" in cell[column] or _surrogates(cell[column])):
            raise InputError(f"{where}: {column} holds characters that are not text.")
    if not cell["audio"]:
        raise InputError(f"{where}: this row names no audio file.")
    if cell["split"] and not split_named(cell["split"]):
        raise InputError(f"{where}: the split is {cell['split']!r}, not train, dev or test.")
    if not (channel := cell["channel"] or "0").isdecimal() or len(channel) > 4:
        raise InputError(f"{where}: the channel is {channel!r}. Number them from 0.")
    start, duration = seconds(cell["start"] or 0, where), None
    if cell["end"]:
        duration = seconds(cell["end"], where) - start
    elif cell["start"] and cell["duration"]:  # alone, it is only the file's, and rounded
        duration = seconds(cell["duration"], where)
    recording = cell["audio"].rpartition(".")[0] or cell["audio"]
    name = cell["id"] or recording + f"-{channel}" * (channel != "0") + f"-{start:g}" * bool(start)
    utterance = Utterance.listed(
        where,
        name,
        cell["speaker"] or recording,
        cell["text"],
        locate(cell["audio"], path),
        start=start,
        duration=duration,
        channel=int(channel),
    )
    return split_named(cell["split"]), utterance


def _surrogates(text: str) -> bool:
    return any("\ud800" <= character <= "\udfff" for character in text)
