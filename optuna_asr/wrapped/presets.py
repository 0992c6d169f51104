"""Where each toolkit puts its WER, and readers for those forms."""

import csv
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath
from typing import Protocol

from optuna_asr.wrapped.scores import (
    NUMBER,
    Labeller,
    Position,
    Score,
    Unit,
    line_around,
    names_test,
    without_counters,
)


@dataclass(frozen=True)
class Found:
    """A score, and its step on the learning curve if it is a point of that."""

    score: Score
    step: int | None = None


class Reader(Protocol):
    """Finds the scores in one file, or in the output."""

    def read(self, text: str) -> Iterator[Found]:
        """Read the next run of whole lines."""


@dataclass(frozen=True)
class Preset:
    """A toolkit's way of giving a WER.

    Attributes:
        reader: Makes a reader for the file of a name, or for the output if the name is "".
        files: Glob patterns under ``{out}``, which are read if the output has no score.
        only: Text that a score's line or file name must contain.
    """

    reader: Callable[[str], Reader]
    files: tuple[str, ...]
    only: str = ""


@dataclass(frozen=True)
class _Form:
    """A kind of line with a WER in percent.

    Attributes:
        pattern: Has the group ``wer``, or ``errors`` and ``words``. It may have ``epoch``.
        rounding: How far ``wer`` may be from the exact value.
        one_set: All such lines of a file, or of the output, score the same set.
    """

    pattern: str
    rounding: float = 0.0
    one_set: bool = False


_COUNTS = r" *+\[ *+(?P<errors>\d{1,15}) *+/ *+(?P<words>\d{1,15})"
_SCLITE_SIZE = r" *+\| *+\d++ ++(?P<words>\d{1,15}) *+\|"
_KALDI = _Form(rf"%WER ++(?P<wer>{NUMBER}){_COUNTS}")
_KALDI_SCLITE = _Form(rf"%WER ++(?P<wer>{NUMBER}){_SCLITE_SIZE}", rounding=0.05)
_SCLITE = (
    _Form(rf"Sum/Avg{_SCLITE_SIZE}(?: *+[\d.]++ ){{4}} *+(?P<wer>{NUMBER})", rounding=0.05),
    _Form(rf"\| *+Sum{_SCLITE_SIZE}(?: *+\d++ ){{4}} *+(?P<errors>\d{{1,15}})"),
)
_ICEFALL = _Form(rf"%WER ++(?P<wer>{NUMBER})%{_COUNTS}")
_ICEFALL_FILES = (
    _Form(rf"^\S++\t(?P<wer>{NUMBER}) *+$", one_set=True),
    _Form(rf"^%WER = (?P<wer>{NUMBER})"),
)
_SPEECHBRAIN = _Form(
    rf"\b[Ee]poch: (?P<epoch>\d{{1,9}})\b.{{0,1000}}?\bvalid WER: (?P<wer>{NUMBER})", one_set=True
)
_SPEECHBRAIN_TOTAL = _Form(rf"^{_KALDI.pattern}")  # each utterance's line starts with its id


class _FormReader:
    """Reads toolkits that give each score on a line of a fixed form."""

    def __init__(
        self, file: str, *, anywhere: Sequence[_Form] = (), in_files: Sequence[_Form] = ()
    ) -> None:
        self._file = file
        self._forms = [*anywhere, *in_files] if file else anywhere
        self._labeller = Labeller(file)

    def read(self, text: str) -> Iterator[Found]:
        matches = [
            (match, form)
            for form in self._forms
            for match in re.finditer(form.pattern, text, re.MULTILINE)
        ]
        done = 0
        for match, form in sorted(matches, key=lambda pair: pair[0].start()):
            group = "wer" if "wer" in match.groupdict() else "errors"
            before, after = line_around(text, *match.span(group))
            self._labeller.skip(text[done : match.start(group) - len(before)])
            done = match.end(group) + len(after)
            score = self._score(match, form, before=before, number=match[group], after=after)
            epoch = match.groupdict().get("epoch")
            yield Found(score, step=int(epoch) if epoch else None)
        self._labeller.skip(text[done:])

    def _score(
        self, match: re.Match[str], form: _Form, *, before: str, number: str, after: str
    ) -> Score:
        groups = match.groupdict()
        words = int(groups["words"]) if "words" in groups else None
        if words == 0:
            wer = math.nan
        elif words and "errors" in groups:
            wer = 100 * int(groups["errors"]) / words
        else:
            wer = float(number)
        if form.one_set:
            return Score(
                wer=wer,
                unit="percent",
                line=before + number + after,
                column=len(before),
                file=self._file,
                label=(without_counters(self._file),),
                is_dev=True,
            )
        return self._labeller.score(
            wer,
            "percent",
            before=before,
            number=number,
            after=after,
            words=words,
            rounding=form.rounding,
        )


_AFTER_TRAINING = -1.0  # starts the position of an evaluation that belongs to no epoch
_QUOTED = 300  # characters kept on each side of a score
_TRAINER_WER = re.compile(
    rf"""(?<![\w-])(?P<key>eval_(?:[\w.-]{{1,80}}_)?wer)
    (?:['"]:\ *+['"]?|(?P<summary>\ ++=\ ++))(?P<wer>{NUMBER})""",
    re.VERBOSE | re.IGNORECASE,
)
_TRAINER_EPOCH = re.compile(rf"""['"]epoch['"]: *+['"]?({NUMBER})""")


def _excerpt(line: str, column: int) -> tuple[str, int]:
    """Return the part of a line around a column, and that column within it."""
    begin = max(0, column - _QUOTED)
    return line[begin : column + _QUOTED], column - begin


class _TrainerReader:
    """Reads ``eval_wer`` from Hugging Face's Trainer: its dicts, its summary and its JSON files.

    The script computes that value, as a fraction or in percent, so the unit is unknown. An epoch
    need not be whole, so the curve's steps count the evaluations.
    """

    def __init__(self, file: str) -> None:
        self._file = file
        self._run_folder = re.sub(r"(^|/)checkpoint-\d+$", "", str(PurePath(file).parent)) or "."
        self._epoch: Position = ()
        self._evaluated: Position | None = None
        self._evaluations = 0

    def read(self, text: str) -> Iterator[Found]:
        for line in text.splitlines():
            # In a printed dict the epoch is on the score's line, and in a JSON file above it.
            if epoch := _TRAINER_EPOCH.search(line):
                self._epoch = (float(epoch[1]),)
            for match in _TRAINER_WER.finditer(line):
                if not names_test(match["key"]):
                    yield self._found(match)

    def _found(self, match: re.Match[str]) -> Found:
        is_final = bool(match["summary"]) or self._file.endswith("_results.json")
        line, column = _excerpt(match.string, match.start("wer"))
        score = Score(
            wer=float(match["wer"]),
            unit="unknown",
            line=line,
            column=column,
            file=self._file,
            label=(self._run_folder, match["key"]),
            position=(_AFTER_TRAINING,) if is_final else self._epoch,
            rounding=5e-5 if match["summary"] else 0.0,
        )
        if is_final or self._epoch == self._evaluated:
            return Found(score)
        self._evaluated = self._epoch
        self._evaluations += 1
        return Found(score, step=self._evaluations)


_VAL_WER = r"(?P<key>(?i:(?:val|valid|validation|dev)[_/]wer)(?:_epoch)?(?:/dataloader_idx_\d++)?)"
_LIGHTNING_EPOCH = re.compile(r"\bEpoch (\d{1,9})\b")
_LIGHTNING_BAR = re.compile(rf"(?<!\S){_VAL_WER}(?:=|: )(?P<wer>{NUMBER})(?=[,\]\s]|$)")
_LIGHTNING_CHECKPOINT = re.compile(rf"(?<!\S)'?{_VAL_WER}'? reached (?P<wer>{NUMBER})")
_LIGHTNING_TABLE = re.compile(rf"^[\s│|]*+{_VAL_WER}[\s│|]++(?P<wer>{NUMBER})[\s│|]*+$")


class _LightningReader:
    """Reads ``val_wer`` from Lightning's progress bars, checkpoint messages and tables."""

    def __init__(self, file: str, unit: Unit) -> None:
        self._file = file
        self._unit = unit
        self._epoch: int | None = None
        self._in_bar: float | None = None

    def read(self, text: str) -> Iterator[Found]:
        for line in text.splitlines():
            previous_epoch = self._epoch
            if epochs := _LIGHTNING_EPOCH.findall(line):
                self._epoch = int(epochs[-1])
            if "wer" not in line.lower():
                continue
            for match in _LIGHTNING_CHECKPOINT.finditer(line):
                yield Found(self._score(match, rounding=5e-6), step=self._epoch)
            for match in _LIGHTNING_BAR.finditer(line):
                yield self._from_bar(match, previous_epoch)
            if row := _LIGHTNING_TABLE.match(line):
                yield Found(self._score(row, rounding=0.0, is_table=True))

    def _from_bar(self, match: re.Match[str], previous_epoch: int | None) -> Found:
        """Read a bar, which shows the last epoch's value until this epoch has been validated."""
        score = self._score(match, rounding=5e-4)
        shown = self._in_bar
        self._in_bar = score.wer
        if score.wer != shown:
            return Found(score, step=self._epoch)
        if self._epoch != previous_epoch:  # that epoch ended with the value unchanged
            return Found(score, step=previous_epoch)
        return Found(score)

    def _score(self, match: re.Match[str], *, rounding: float, is_table: bool = False) -> Score:
        scale = 100 if self._unit == "fraction" else 1
        line, column = _excerpt(match.string, match.start("wer"))
        position: Position = ()
        if is_table:
            position = (_AFTER_TRAINING, -1 if self._epoch is None else self._epoch)
        return Score(
            wer=scale * float(match["wer"]),
            unit=self._unit,
            line=line,
            column=column,
            file=self._file,
            label=(self._file, match["key"].replace("_epoch", "")),
            position=position,
            rounding=scale * rounding,
            is_dev=not is_table,  # `validate` may be called on one set after another
        )


class _MetricsCsvReader:
    """Reads the ``val_wer`` column of the file that Lightning's CSVLogger writes."""

    def __init__(self, file: str, unit: Unit) -> None:
        self._file = file
        self._unit = unit
        self._columns: dict[int, str] | None = None

    def read(self, text: str) -> Iterator[Found]:
        scale = 100 if self._unit == "fraction" else 1
        for line in filter(None, text.splitlines()):
            try:
                cells = next(csv.reader([line]))
            except csv.Error:
                continue
            if self._columns is None:
                self._columns = {i: x for i, x in enumerate(cells) if re.fullmatch(_VAL_WER, x)}
                continue
            for index, cell in enumerate(cells):
                if index in self._columns and re.fullmatch(NUMBER, cell):
                    key = self._columns[index]
                    score = Score(
                        wer=scale * float(cell),
                        unit=self._unit,
                        line=f"{key} {cell}",
                        column=len(key) + 1,
                        file=self._file,
                        label=(self._file, key),
                        is_dev=True,
                    )
                    yield Found(score)


def _lightning_reader(file: str, *, unit: Unit) -> Reader:
    if file.endswith(".csv"):
        return _MetricsCsvReader(file, unit)
    return _LightningReader(file, unit)


PRESETS = {
    "kaldi": Preset(
        partial(_FormReader, anywhere=[_KALDI, _KALDI_SCLITE], in_files=_SCLITE),
        files=("**/wer_[0-9]*", "**/best_wer", "**/*score_[0-9]*/*.sys"),
    ),
    "icefall": Preset(
        partial(_FormReader, anywhere=[_ICEFALL], in_files=_ICEFALL_FILES),
        files=("**/wer-summary-*.txt",),
    ),
    # What ESPnet prints has character and token error rates in tables that look the same.
    "espnet": Preset(partial(_FormReader, in_files=_SCLITE), files=("**/score_wer/result.txt",)),
    "speechbrain": Preset(
        partial(_FormReader, anywhere=[_SPEECHBRAIN], in_files=[_SPEECHBRAIN_TOTAL]),
        files=("**/train_log.txt",),
    ),
    "sclite": Preset(partial(_FormReader, anywhere=_SCLITE), files=("**/*.sys", "**/*.raw")),
    "huggingface": Preset(_TrainerReader, files=("**/trainer_state.json", "**/eval_results.json")),
    "lightning": Preset(partial(_lightning_reader, unit="unknown"), files=("**/metrics.csv",)),
    "nemo": Preset(
        partial(_lightning_reader, unit="fraction"),
        files=("**/lightning_logs.txt", "**/metrics.csv"),
    ),
}
