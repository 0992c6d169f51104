"""The numbers that a user's regular expression finds, and their units."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from optuna_asr.wrapped.presets import Found
from optuna_asr.wrapped.scores import NUMBER, Labeller, Unit, line_around

_NOT_FINITE = re.compile(r"-?\b(nan|inf(inity)?)\b", re.IGNORECASE)
_EXPONENT = re.compile(r"[eE][-+]?\d{1,4}")
_COUNTS = re.compile(r"[ %]*[\[(] *(?P<errors>\d{1,15}) */ *(?P<words>\d{1,15})")
_PERCENT_AFTER = re.compile(r" ?(?:%(?!\w)|percent|pct)", re.IGNORECASE)
_PERCENT_BEFORE = re.compile(r"(?:%WER|(?<![\d ]) ?%|percent|percentage|pct)\W*$", re.IGNORECASE)
_FRACTION_BEFORE = re.compile(r"(?:fraction|frac|ratio)\W*$", re.IGNORECASE)


@dataclass(frozen=True)
class Number:
    value: float
    begin: int
    end: int


def numbers_in(pattern: re.Pattern[str], text: str) -> list[Number]:
    """Return the first group of each match, in order. One that is no number has the value NaN."""
    numbers: dict[int, Number] = {}
    for match in pattern.finditer(text):
        if match[1] is None:
            continue
        begin, end = match.span(1)
        spelt = match[1].rstrip().rstrip(".,%")
        if exponent := _EXPONENT.match(text, end):  # ([0-9.]+) stops short in 1.0e+02
            spelt += exponent[0]
        value = float(spelt) if re.fullmatch(NUMBER, spelt.strip()) else math.nan
        numbers[begin] = Number(value, begin, begin + len(spelt))

    # ([0-9.]+) passes over "nan", which would leave an earlier epoch's value as the last one.
    lowered = text.lower()
    if "nan" in lowered or "inf" in lowered:
        ends = {match.start(): match.end() for match in _NOT_FINITE.finditer(text)}
        as_zeros = _NOT_FINITE.sub(lambda match: "0.".ljust(len(match[0]), "0"), text)
        for match in pattern.finditer(as_zeros) if ends else ():
            begin = match.start(1)
            if begin in ends:
                numbers[begin] = Number(math.nan, begin, ends[begin])
    return [numbers[begin] for begin in sorted(numbers)]


class PatternReader:
    """Finds the WERs that a user's regular expression matches."""

    def __init__(self, file: str, pattern: re.Pattern[str]) -> None:
        self._pattern = pattern
        self._labeller = Labeller(file)

    def read(self, text: str) -> Iterator[Found]:
        done = 0
        for number in numbers_in(self._pattern, text):
            before, after = line_around(text, number.begin, number.end)
            self._labeller.skip(text[done : number.begin - len(before)])
            done = number.end + len(after)
            unit = _unit(number.value, before=before, after=after)
            counts = _COUNTS.match(after)
            score = self._labeller.score(
                100 * number.value if unit == "fraction" else number.value,
                unit,
                before=before,
                number=text[number.begin : number.end],
                after=after,
                words=int(counts["words"]) if counts else None,
            )
            yield Found(score)
        self._labeller.skip(text[done:])


def _unit(value: float, *, before: str, after: str) -> Unit:
    """Tell a number's unit from the text around it. Its size alone says nothing."""
    key = before[-40:]
    if _PERCENT_AFTER.match(after) or _PERCENT_BEFORE.search(key):
        return "percent"
    if _FRACTION_BEFORE.search(key):
        return "fraction"
    counts = _COUNTS.match(after)
    if counts and int(counts["words"]):
        fraction = int(counts["errors"]) / int(counts["words"])
        if math.isclose(value, 100 * fraction, rel_tol=0.1):
            return "percent"
        if math.isclose(value, fraction, rel_tol=0.1, abs_tol=0.005):
            return "fraction"
    return "unknown"
