"""The scores that a command gives, and the rule that decides whether they are one series.

Scores are one series if they have the same label, and either that label names the development set
or each score has its own epoch, step or LM weight. Anything else could be dev and then test.
"""

import math
import re
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Literal

Unit = Literal["percent", "fraction", "unknown"]
Position = tuple[float, ...]

NUMBER = r"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?|(?i:nan|inf))"
_CONTEXT = 1000  # characters read on each side of a score, so that a long line costs no more
# Regular expressions read 7 MB a second, so they see only a part of a flood of output.
_FLOOD = 8000
_TAIL = 500
_TELLING = ("epoch", "step", "iter", "dev", "val", "test", "predict", "train")
_MAX_SERIES = 100
_MAX_POSITIONS = 10_000

_COUNTER = re.compile(
    r"""(?<![a-z])(?:
        (?P<epoch>epoch|ep)
      | (?P<weight>lmwt|lmw|weight|scale|alpha|beta|penalty|wip|beam(?:[ _-]size)?|avg)
      | (?P<step>step|iter|iteration|updates?|checkpoint|ckpt)
    )[\s'"_=:\#\[(-]{0,4}(?P<value>\d{1,12}(?:\.\d{1,20})?)""",
    re.IGNORECASE | re.VERBOSE,
)
_COUNTER_KINDS = ("epoch", "weight", "step")  # slowest first: steps may restart in each epoch
_ESPNET_EPOCH = re.compile(r"\b(\d{1,9})epoch\b")
# Kaldi keeps each LM weight and insertion penalty in wer_10_0.5, or in the folder score_10_0.5.
_KALDI_WEIGHTS = re.compile(r"\b(?:wer|a?score)_(\d{1,9})(?:_(-?\d{1,9}(?:\.\d{1,9})?))?\b")
_WORD = re.compile(r"\b[^\W\d]\w*")
_DATE_WORDS = re.compile(
    r"\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec|AM|PM)\b"
)
_PROGRESS_BAR = re.compile(r".*(?:it/s|s/it)(?:[^\]]*\]|.*,)?")
_ABSOLUTE_FOLDER = re.compile(r"(?<![\w./])/\S*/")
_DEV = re.compile(r"(?<![a-z])(?:dev|devel|development|val|valid|validation)(?![a-z])", re.I)
_TEST = re.compile(r"(?<![a-z])(?:test|testing|testset|tst|predict)(?![a-z])", re.I)
_ANY_SET = re.compile(r"(?<![a-z])(?:dev|val|eval|test|tst|predict|train)", re.I)


@dataclass(frozen=True)
class Score:
    """One WER, and what its line says about it.

    Attributes:
        wer: In percent, unless ``unit`` is unknown.
        line: The text around it, to quote.
        column: Where the number starts in ``line``.
        file: The file that holds it, or "" if it was printed.
        label: The words that say what was scored.
        position: Its epoch, step or LM weight, from its line and its file's name.
        headings: The last value of each kind of counter in the lines since the score before it.
        words: The number of reference words, if given.
        rounding: How far the exact WER may be from ``wer``, where a toolkit is known to round.
        is_dev: The label names the development set.
        is_test: The label names a test set, or names no set and follows a line that does.
    """

    wer: float
    unit: Unit
    line: str
    column: int
    file: str
    label: tuple[str, ...]
    position: Position = ()
    headings: dict[str, float] = field(default_factory=dict)
    words: int | None = None
    rounding: float = 0.0
    is_dev: bool = False
    is_test: bool = False

    def has_words_of(self, other: "Score") -> bool:
        """Say whether the word counts allow both scores to be of one set."""
        if self.words is None or other.words is None:
            return True
        # With optional words in the reference, sclite's count varies a little between hypotheses.
        return math.isclose(self.words, other.words, rel_tol=0.002)

    def repeats(self, other: "Score") -> bool:
        """Say whether this is the other's value again, perhaps with more or fewer digits."""
        if math.isnan(self.wer) and math.isnan(other.wer):
            return True
        rounding = max(self.rounding, other.rounding)
        return self.has_words_of(other) and math.isclose(self.wer, other.wer, abs_tol=rounding)


def names_test(text: str) -> bool:
    # A project may well lie in /home/test.
    return bool(_TEST.search(_ABSOLUTE_FOLDER.sub("", text)))


def _names_dev(text: str) -> bool:
    return bool(_DEV.search(_ABSOLUTE_FOLDER.sub("", text)))


def line_around(text: str, begin: int, end: int) -> tuple[str, str]:
    """Return what stands before and after ``text[begin:end]`` on its line."""
    before = text[max(0, begin - _CONTEXT) : begin].rpartition("\n")[2]
    after = text[end : end + _CONTEXT].partition("\n")[0]
    return before, after


def position_in(text: str) -> Position:
    """Return the epochs, steps and LM weights that a line or a file's name gives."""
    values = [match["value"] for match in _COUNTER.finditer(text)]
    values += _ESPNET_EPOCH.findall(text)
    for weight, penalty in _KALDI_WEIGHTS.findall(text):
        values += [weight, penalty or "0"]
    return tuple(map(float, values))


def without_counters(text: str) -> str:
    return _KALDI_WEIGHTS.sub(" ", _COUNTER.sub(" ", text))


def _label_text(before: str, after: str) -> str:
    """Return the part of a line that says what was scored.

    After the number, only paths of Kaldi's scores and names of sets count. The rest is often a
    remark, such as "new best", that only some epochs have.
    """
    if bar := _PROGRESS_BAR.match(before):
        before = before[bar.end() :]
    names_set = _names_dev(before) or names_test(before)
    parts = [before]
    for word in after.split():
        is_set = _ANY_SET.search(_ABSOLUTE_FOLDER.sub("", word))
        if _KALDI_WEIGHTS.search(word) or (is_set and not names_set):
            parts.append(word)
    return " ".join(parts)


def _telling_lines(text: str) -> str:
    """Return the end of a long text, after the last line that has each word of ``_TELLING``."""
    lowered = text.lower()
    tail = lowered.rfind("\n", 0, -_TAIL) + 1
    found = [lowered.rfind(word, 0, tail) for word in _TELLING]
    starts = sorted({lowered.rfind("\n", 0, at) + 1 for at in found if at >= 0})
    lines = [lowered[start : lowered.index("\n", start) + 1] for start in starts]
    return "".join(lines) + lowered[tail:]


class Labeller:
    """Makes scores from matches in one stream of text, using the lines between them too."""

    def __init__(self, file: str) -> None:
        self._file = file
        self._headings: dict[str, float] = {}
        self._after_test = False

    def skip(self, text: str) -> None:
        """Take note of text that lies between scores."""
        if len(text) > _FLOOD:
            text = _telling_lines(text)
        for match in _COUNTER.finditer(text):
            kind = next(kind for kind in _COUNTER_KINDS if match[kind])
            self._headings[kind] = float(match["value"])
        for line in reversed(text.splitlines()) if _ANY_SET.search(text) else ():
            if _ANY_SET.search(_ABSOLUTE_FOLDER.sub("", line)):
                self._after_test = names_test(line) and not _names_dev(line)
                break

    def score(
        self,
        wer: float,
        unit: Unit,
        *,
        before: str,
        number: str,
        after: str,
        words: int | None = None,
        rounding: float = 0.0,
    ) -> Score:
        """Return the score that is spelt ``number``, between ``before`` and ``after``."""
        text = _label_text(before, after)
        label = _WORD.findall(_DATE_WORDS.sub("", without_counters(text)))
        named = f"{text} {PurePath(self._file).name}"
        is_dev = _names_dev(named) and not names_test(named)
        position = position_in(f"{self._file}\n{before}\n{after}")
        if not is_dev:  # a line without an epoch does not continue those that have one
            label.append(f"{len(position)} counters")
        score = Score(
            wer=wer,
            unit=unit,
            line=before + number + after,
            column=len(before),
            file=self._file,
            label=(without_counters(self._file), *label),
            position=position,
            headings=self._headings,
            words=words,
            rounding=rounding,
            is_dev=is_dev,
            is_test=names_test(named) or (self._after_test and not is_dev),
        )
        self._headings = {}
        self._after_test = False
        return score


class _Series:
    """Scores of one set, over epochs or LM weights."""

    def __init__(self, first: Score) -> None:
        self.first = first
        self.last = first
        self.lowest = first
        self.length = 1
        self._wers = {first.position: first.wer}

    def continues_with(self, score: Score) -> bool:
        if score.label != self.first.label or not score.has_words_of(self.first):
            return False
        if score.is_test and not self.first.is_test:
            return False
        if score.is_dev or score.position not in self._wers:
            return True
        for kind in _COUNTER_KINDS:
            if kind in score.headings and kind in self.last.headings:
                is_later = score.headings[kind] > self.last.headings[kind]
                return is_later and not position_in(score.line)
        return False

    def has_seen(self, score: Score) -> bool:
        """Say whether the score was given before, as each process of a parallel run may do."""
        if score.label != self.first.label or not score.has_words_of(self.first):
            return False
        return self._wers.get(score.position) == score.wer

    def has_value_of(self, score: Score) -> bool:
        return score.has_words_of(self.first) and score.wer in self._wers.values()

    def add(self, score: Score) -> None:
        self.length += 1
        self._wers[score.position] = score.wer
        if len(self._wers) > _MAX_POSITIONS:
            del self._wers[next(iter(self._wers))]
        # Files come in the order of their names, in which epoch 9 follows epoch 10.
        if score.file == self.last.file or score.position >= self.last.position:
            self.last = score
        if not math.isfinite(self.lowest.wer):
            return  # a run that diverged has no result
        if score.repeats(self.lowest):
            self.lowest = min(self.lowest, score, key=lambda candidate: candidate.rounding)
        elif score.wer < self.lowest.wer or not math.isfinite(score.wer):
            self.lowest = score


class Scores:
    """The scores of one command, sorted into series. Each series gives its last or its lowest."""

    def __init__(self, take: Literal["last", "lowest"]) -> None:
        self._take = take
        self._series: list[_Series] = []  # the one that had a score most recently is last
        self._overflowed = False

    def __bool__(self) -> bool:
        return bool(self._series)

    def add(self, score: Score) -> None:
        if self._overflowed:
            return
        # The longest goes first, so that a repeated line does not start a series of its own.
        for series in sorted(self._series, key=lambda series: -series.length):
            if series.continues_with(score):
                series.add(score)
                self._series.remove(series)
                self._series.append(series)
                return
        for series in self._series:
            if series.has_seen(score):
                return
        self._series.append(_Series(score))
        self._overflowed = len(self._series) > _MAX_SERIES

    def candidates(self) -> list[Score]:
        """Return the scores that could be meant. A summary that repeats a score adds none."""
        if not self._series:
            return []
        main = max(self._series, key=lambda series: series.length)
        results = [self._result(series) for series in self._series]
        rivals = [
            self._result(series)
            for series in self._series
            if series is not main and not self._is_repeat(self._result(series), main)
        ]
        if self._overflowed:
            return [self._result(main), *(rivals or results)]
        if rivals:
            return [self._result(main), *rivals]
        if self._take == "last":
            return [results[-1]]
        same = [score for score in results if score.repeats(main.lowest)]
        return [min(same, key=lambda score: score.rounding)]

    def _result(self, series: _Series) -> Score:
        return series.last if self._take == "last" else series.lowest

    def _is_repeat(self, score: Score, series: _Series) -> bool:
        if self._take == "last" and score.is_test != series.last.is_test:
            return False
        if score.repeats(series.last) or score.repeats(series.lowest):
            return True
        return self._take == "lowest" and series.has_value_of(score)
