"""Tables of audio and text: CSV, TSV or JSON Lines, as from Common Voice, NeMo or a spreadsheet."""

import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from optuna_asr.asr.data import tables
from optuna_asr.asr.data.layouts.files import by_split, locate, seconds, split_named
from optuna_asr.asr.data.utterance import Layout, Utterance
from optuna_asr.errors import InputError

# The names that each column may have in a table, the preferred one first.
_COLUMN_NAMES = {
    "audio": (
        "audio_filepath",
        "audio",
        "audio_path",
        "audio_file",
        "path",
        "file_path",
        "filepath",
        "file",
        "file_name",
        "filename",
        "wav",
        "wav_path",
        "wav_filename",
    ),
    "text": ("text", "sentence", "transcript", "transcription", "words", "wrd"),
    "speaker": ("speaker", "speaker_id", "spk", "spk_id", "client_id"),
    "id": ("id", "utterance_id", "utt_id", "utterance"),
    "start": ("start", "start_time", "offset", "begin"),
    "end": ("end", "end_time", "stop"),
    "duration": ("duration",),
    "channel": ("channel",),
    "split": ("split", "part", "subset", "set"),
    "condition": ("condition",),
}
_TIME_COLUMN_NAMES = {*_COLUMN_NAMES["start"], *_COLUMN_NAMES["end"], *_COLUMN_NAMES["duration"]}
_JSON_SUFFIXES = (".jsonl", ".json", ".manifest")
_TABLE_SUFFIXES = (".csv", ".tsv", *_JSON_SUFFIXES)
_MAX_CHANNEL_DIGITS = 4
# In 1,203 or 1.203, the mark may be a decimal mark or a thousands separator.
_AMBIGUOUS_NUMBER = re.compile(r"[1-9]\d{0,2}(?P<mark>[,.])\d{3}")


class _Cells(NamedTuple):
    """A row's text in each column of ``_COLUMN_NAMES``. An absent column is empty."""

    audio: str
    text: str
    speaker: str
    id: str
    start: str
    end: str
    duration: str
    channel: str
    split: str
    condition: str


def read(root: Path) -> Layout | None:
    """Read the table ``root``, or the tables in that folder.

    A row's split is the one in its split column, or else the one that its file is used for.
    """
    tables_by_split = {"train": [root]} if root.is_file() else by_split(_find_tables(root))
    if not tables_by_split:
        return None
    parts: dict[str, list[Utterance]] = defaultdict(list)
    for file_split, paths in tables_by_split.items():
        parts.setdefault(file_split, [])  # an empty table still defines its split
        for path in paths:
            for number, row in _reject_ambiguous_times(_read_rows(path), path):
                where = f"{path}:{number}"
                cells = _read_cells(row, where)
                _check_cells(cells, where)
                split = split_named(cells.split) or file_split
                parts[split].append(_utterance(cells, path, where))
    return Layout(dict(parts))


def _find_tables(folder: Path) -> list[Path]:
    """List the files of a table format that are named for a split, or hold audio and text."""
    candidates = [path for path in folder.glob("[!.]*") if _suffix(path) in _TABLE_SUFFIXES]
    return [path for path in candidates if split_named(path.name) or _is_corpus_table(path)]


def _suffix(path: Path) -> str:
    """Return the lower-case extension, ignoring a final ``.gz``."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _is_corpus_table(path: Path) -> bool:
    """Say whether a file has a first row with audio and text.

    A CSV or TSV file with the right header and a faulty first row raises, rather than be ignored.
    """
    try:
        return next(_read_rows(path), None) is not None
    except InputError as error:
        if isinstance(error, tables.NoHeaderError) or _suffix(path) in _JSON_SUFFIXES:
            return False
        raise


def _has_audio_and_text(names: Collection[str]) -> bool:
    has_audio = any(name in names for name in _COLUMN_NAMES["audio"])
    has_text = any(name in names for name in _COLUMN_NAMES["text"])
    return has_audio and has_text


def _read_rows(path: Path) -> tables.Rows:
    if _suffix(path) in _JSON_SUFFIXES:
        return _read_json_rows(path)
    return tables.rows(path, is_header=_has_audio_and_text, columns="audio and text")


def _read_json_rows(path: Path) -> tables.Rows:
    for number, record in tables.records(path):
        row = {tables.column_name(key): value for key, value in record.items()}
        if not _has_audio_and_text(row):
            raise InputError(f"{path}:{number}: expected the keys audio_filepath and text.")
        yield number, row


def _reject_ambiguous_times(rows: tables.Rows, path: Path) -> tables.Rows:
    """Yield ``rows`` unchanged, and then raise if a time may have had a thousands separator.

    A time such as ``1,203`` is accepted if another, such as ``0,5``, shows that its mark is the
    decimal mark. If no time shows which mark that is, it is taken to be the point.
    """
    first_ambiguous: dict[str, str] = {}  # for each mark, a place and a time to quote
    decimal_marks: set[str] = set()
    for number, row in rows:
        for name in row.keys() & _TIME_COLUMN_NAMES:
            time = str(row[name])
            ambiguous = _AMBIGUOUS_NUMBER.fullmatch(time)
            if ambiguous:
                first_ambiguous.setdefault(ambiguous["mark"], f"{path}:{number}: {time!r}")
            else:
                decimal_marks |= set(time) & {",", "."}
        yield number, row

    unexplained_marks = first_ambiguous.keys() - (decimal_marks or {"."})
    if unexplained_marks:
        example = first_ambiguous[unexplained_marks.pop()]
        raise InputError(f"{example} may have a thousands separator. Write 1203 or 1.2030.")


def _read_cells(row: dict[str, Any], where: str) -> _Cells:
    """Pick out the known columns of a row, under whichever names it has them, as text."""
    texts = {}
    for column, names in _COLUMN_NAMES.items():
        value = _first_value(row, names)
        if isinstance(value, list | dict):
            raise InputError(f"{where}: {column} must be text or a number.")
        text = "" if value is None else str(value).strip()
        # `isprintable` is fast, and spares nearly every cell the search.
        if not text.isprintable() and _has_null_or_surrogate(text):
            raise InputError(f"{where}: {column} holds characters that are not text.")
        texts[column] = text
    return _Cells(**texts)


def _first_value(row: dict[str, Any], names: tuple[str, ...]) -> Any:
    for name in names:
        if name in row:
            return row[name]
    return None


def _has_null_or_surrogate(text: str) -> bool:
    return "\0" in text or any("\ud800" <= character <= "\udfff" for character in text)


def _check_cells(cells: _Cells, where: str) -> None:
    if not cells.audio:
        raise InputError(f"{where}: this row names no audio file.")
    if cells.split and not split_named(cells.split):
        raise InputError(f"{where}: the split is {cells.split!r}, not train, dev or test.")
    is_channel_number = cells.channel.isdecimal() and len(cells.channel) <= _MAX_CHANNEL_DIGITS
    if cells.channel and not is_channel_number:
        raise InputError(f"{where}: the channel is {cells.channel!r}. Number them from 0.")


def _utterance(cells: _Cells, table: Path, where: str) -> Utterance:
    start = seconds(cells.start or 0, where)
    if cells.end:
        duration = seconds(cells.end, where) - start
    elif cells.start and cells.duration:
        duration = seconds(cells.duration, where)
    else:
        duration = None  # a duration without a start is only the file's length, rounded
    channel = cells.channel or "0"
    recording = cells.audio.rpartition(".")[0] or cells.audio  # without the extension
    return Utterance.listed(
        where=where,
        name=cells.id or _default_id(recording, channel, start),
        speaker=cells.speaker or recording,
        text=cells.text,
        audio=locate(cells.audio, table),
        start=start,
        duration=duration,
        channel=int(channel),
        condition=cells.condition,
    )


def _default_id(recording: str, channel: str, start: float) -> str:
    """Name an utterance ``RECORDING[-CHANNEL][-START]``, leaving out what is zero."""
    name = recording
    if channel != "0":
        name += f"-{channel}"
    if start:
        name += f"-{start:g}"
    return name
