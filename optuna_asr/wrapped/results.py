"""Reading a WER, and progress, from what a program prints or writes."""

import json
import math
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from optuna_asr.errors import InputError, unknown
from optuna_asr.wrapped.memory import MemoryWatch
from optuna_asr.wrapped.presets import PRESETS, Found, Preset, Reader
from optuna_asr.wrapped.scores import NUMBER, Labeller, Score, Scores, Unit, line_around

TAG = "optuna-asr:"
UNSCALED_CURVE = "dev_wer_as_printed"  # may be a fraction; the tuner knows the study's unit
_MAX_LINE = 1 << 16  # bytes; a longer one is read in parts
_MAX_METRICS = 100
_MAX_QUOTED_LINES = 4
_MAX_QUOTED_WIDTH = 200
_TERMINAL_CODE = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
_NOT_FINITE = re.compile(r"-?\b(nan|inf(inity)?)\b", re.IGNORECASE)
_EXPONENT = re.compile(r"[eE][-+]?\d{1,4}")
_PARTIAL = re.compile(r"\[PARTIAL\]|, [1-9]\d*+ not present in hyp")
_COUNTS = re.compile(r"[ %]*[\[(] *(?P<errors>\d{1,15}) */ *(?P<words>\d{1,15})")
_PERCENT_AFTER = re.compile(r" ?(?:%(?!\w)|percent|pct)", re.IGNORECASE)
_PERCENT_BEFORE = re.compile(r"(?:%WER|(?<![\d ]) ?%|percent|percentage|pct)\W*$", re.IGNORECASE)
_FRACTION_BEFORE = re.compile(r"(?:fraction|frac|ratio)\W*$", re.IGNORECASE)


class CommandError(Exception):
    """The command gave no result that can count."""


def pattern_for(name: str, text: str) -> Preset | re.Pattern[str]:
    """Return what reads the metric ``name``: a regular expression or, for ``wer``, a preset.

    A preset's name may be followed by a colon and text that its scores' lines must contain.
    """
    if name == "wer":
        preset, _, only = text.partition(":")
        if preset.lower() in PRESETS and "(" not in only:
            return replace(PRESETS[preset.lower()], only=only)
        if preset.isalpha() and "(" not in only:
            raise unknown("preset", preset, [*PRESETS, "a regular expression"])
    try:
        pattern = re.compile(text, re.MULTILINE)
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(f"The pattern {text!r} is not a regular expression: {error}.") from None
    if not pattern.groups:
        raise InputError(f"The pattern {text!r} needs brackets around the number: 'WER ([0-9.]+)'.")
    return pattern


class Lines:
    """Turns chunks of bytes into runs of whole lines, holding back at most one line."""

    def __init__(self) -> None:
        self._rest = b""

    def __call__(self, chunk: bytes) -> str:
        """Take the next chunk, or an empty one at the end."""
        data = self._rest + chunk.replace(b"\r", b"\n")
        end = data.rfind(b"\n") + 1
        if not chunk or len(data) - end > _MAX_LINE:
            end = len(data)
        self._rest = data[end:]
        return _TERMINAL_CODE.sub("", data[:end].decode("utf-8-sig", errors="replace"))


class Scanner:
    """Reads one command's output and files for its WER, its other metrics and its progress.

    Args:
        patterns: A regular expression for each metric. That of ``wer`` may be a preset's name.
            Without one, the WER comes from a line such as ``optuna-asr: wer=12.3``.
        report: Called as ``report(step, steps, **metrics)`` for each point of a learning curve.

    Attributes:
        preset: The preset that reads the WER, if one does.
        values: The last value of each metric other than the WER.
    """

    def __init__(self, patterns: Mapping[str, str], report: Callable[..., None]) -> None:
        self.preset: Preset | None = None
        self.values: dict[str, float] = {}
        self._patterns: dict[str, re.Pattern[str]] = {}
        for name, text in patterns.items():
            pattern = pattern_for(name, text)
            if isinstance(pattern, Preset):
                self.preset = pattern
            else:
                self._patterns[name] = pattern
        self._metric = patterns.get("wer")
        self._wer_pattern = self._patterns.pop("wer", None)
        self._report = report
        self._tagged_step = 0
        self._preset_step = -1
        self._is_partial = False
        self._memory = MemoryWatch()
        self._printed_scores = Scores(take="lowest" if self.preset else "last")
        self._written_scores = Scores(take="lowest" if self.preset else "last")
        self._output_reader = self._reader("")
        self._file = ""
        self._file_reader = self._reader("")

    @property
    def has_wer(self) -> bool:
        return bool(self._written_scores or self._printed_scores)

    @property
    def unit(self) -> Unit:
        """The unit in which the text gave the WER. Unless it is unknown, `wer` converts it."""
        candidates = self._candidates()
        return candidates[0].unit if candidates else "unknown"

    @property
    def out_of_memory(self) -> str | None:
        """The line that reports a lack of memory, unless the program carried on after it."""
        return self._memory.line

    def printed(self, text: str, for_wer: bool) -> None:
        """Read the next whole lines of output. Without ``for_wer``, files will give the WER."""
        self._memory.read(text)
        if TAG in text:
            for line in text.splitlines():
                self._read_tagged(line)
        self._read_metrics(text)
        if for_wer and _is_partial(text):
            self._is_partial = True
        for found in self._wanted(self._output_reader.read(text)):
            if for_wer or self._metric is None:
                self._printed_scores.add(found.score)
            if found.step is not None and found.step > self._preset_step:
                self._preset_step = found.step
                name = UNSCALED_CURVE if found.score.unit == "unknown" else "dev_wer"
                self._report(found.step, None, **{name: found.score.wer})

    def written(self, text: str, file: str) -> None:
        """Read the next whole lines of a file. Finish each file before starting the next."""
        if file != self._file:
            self._file = file
            self._file_reader = self._reader(file)
        self._read_metrics(text)
        if _is_partial(text):
            self._is_partial = True
        for found in self._wanted(self._file_reader.read(text)):
            self._written_scores.add(found.score)

    def wer(self) -> float:
        """Return the WER in percent, or as it was given if `unit` is unknown.

        Raises:
            CommandError: There is no result that can count. The message says why.
        """
        if self._is_partial:
            raise CommandError("Its score is partial: some utterances have no hypothesis.")
        candidates = self._candidates()
        if not candidates and self._metric is None:
            raise CommandError(f"It gave no WER. Print '{TAG} wer=12.3'.")
        if not candidates:
            raise CommandError("It gave no WER. Nothing matched --metric.")
        if len(candidates) > 1:
            raise CommandError(self._several_scores(candidates))
        wer = candidates[0].wer
        if not math.isfinite(wer):
            raise CommandError(f"Its WER is {wer}.")
        return wer

    def _candidates(self) -> list[Score]:
        return (self._written_scores or self._printed_scores).candidates()

    def _reader(self, file: str) -> Reader:
        if self.preset:
            return self.preset.reader(file)
        if self._wer_pattern:
            return _PatternReader(file, self._wer_pattern)
        return _TagReader(file)

    def _wanted(self, all_found: Iterator[Found]) -> Iterator[Found]:
        only = self.preset.only if self.preset else ""
        return (x for x in all_found if only in x.score.line or only in x.score.file)

    def _read_metrics(self, text: str) -> None:
        for name, pattern in self._patterns.items():
            if numbers := _numbers(pattern, text):
                self.values[name] = numbers[-1].value

    def _read_tagged(self, line: str) -> None:
        tagged = _Tagged.parse(line)
        if tagged is None:
            return
        metrics = dict(tagged.metrics)
        if len(self.values.keys() | metrics.keys()) > _MAX_METRICS:
            raise CommandError(f"It reports more than {_MAX_METRICS} different metrics.")
        wer = metrics.pop("wer", None)
        if not tagged.is_curve_point:
            self.values |= metrics
            return
        if wer is not None:
            metrics.setdefault("dev_wer", wer)
        self._tagged_step = self._tagged_step + 1 if tagged.step is None else tagged.step
        self._report(self._tagged_step, tagged.steps, **metrics)

    def _several_scores(self, scores: Sequence[Score]) -> str:
        """Return the message that quotes competing scores and says how to pick one."""
        scores = sorted(scores, key=lambda score: (score.is_test, not score.is_dev))
        lines = ["It gave several scores that could be meant:"]
        lines += [f"  {_quoted(score)}" for score in scores[:_MAX_QUOTED_LINES]]
        first, *others = scores
        if self.preset and self._metric:
            text = _text_only_in(first, others)
            example = f"{self._metric.partition(':')[0]}:{text}" if text else None
        else:
            example = _pattern_only_for(first, others)
        if all(score.file != first.file for score in others):
            lines.append("Name only the development set's file with --metric-file.")
        elif example:
            lines.append(
                f"Pick the development set's: --metric {shlex.quote(example)} reads the first."
            )
        else:
            lines.append(
                "Make the command score only the development set, or print the set's name or the "
                "epoch on each score's line."
            )
        return "\n".join(lines)


def _is_partial(text: str) -> bool:
    may_be = "[PARTIAL]" in text or "not present" in text  # far quicker than the pattern
    return may_be and bool(_PARTIAL.search(text))


@dataclass(frozen=True)
class _Tagged:
    """A line such as ``optuna-asr: step=3 steps=10 dev_wer=12.3``, or the same in JSON."""

    step: int | None
    steps: int | None
    metrics: dict[str, float]

    @property
    def is_curve_point(self) -> bool:
        return self.step is not None or "dev_wer" in self.metrics

    @staticmethod
    def parse(line: str) -> "_Tagged | None":
        """Return None for any other line, such as prose or a shell's echo of the print command."""
        text = line.partition(TAG)[2].strip()
        if not text:
            return None
        try:
            if text.startswith("{"):
                pairs = json.loads(text)
            else:
                pairs = dict(word.split("=") for word in text.split())
            metrics = {name: float(str(value).rstrip("%,")) for name, value in pairs.items()}
            step = int(metrics.pop("step", -1))
            steps = int(metrics.pop("steps", 0))
        except (ValueError, OverflowError, RecursionError):
            return None
        return _Tagged(
            step=step if step >= 0 else None, steps=steps if steps > 0 else None, metrics=metrics
        )


class _TagReader:
    """Finds results such as ``optuna-asr: wer=12.3``, which are in percent by definition."""

    _WER = re.compile(r"""(?<=[\s:{,"])wer"?\s*[=:]\s*"?([^\s,}"]*)""")

    def __init__(self, file: str) -> None:
        self._labeller = Labeller(file)

    def read(self, text: str) -> Iterator[Found]:
        skipped: list[str] = []
        for line in text.splitlines() if TAG in text else [text]:
            tagged = _Tagged.parse(line)
            if tagged is None:
                skipped.append(line)
            elif "wer" in tagged.metrics and not tagged.is_curve_point:
                self._labeller.skip("\n".join(skipped))
                skipped.clear()
                match = self._WER.search(line, line.index(TAG))
                begin, end = match.span(1) if match else (len(line), len(line))
                before, after = line_around(line, begin, end)
                wer = tagged.metrics["wer"]
                yield Found(
                    self._labeller.score(
                        wer, "percent", before=before, number=line[begin:end], after=after
                    )
                )
        self._labeller.skip("\n".join(skipped))


@dataclass(frozen=True)
class _Number:
    value: float
    begin: int
    end: int


def _numbers(pattern: re.Pattern[str], text: str) -> list[_Number]:
    """Return the first group of each match, in order. One that is no number has the value NaN."""
    numbers: dict[int, _Number] = {}
    for match in pattern.finditer(text):
        if match[1] is None:
            continue
        begin, end = match.span(1)
        spelt = match[1].rstrip().rstrip(".,%")
        if exponent := _EXPONENT.match(text, end):  # ([0-9.]+) stops short in 1.0e+02
            spelt += exponent[0]
        value = float(spelt) if re.fullmatch(NUMBER, spelt.strip()) else math.nan
        numbers[begin] = _Number(value, begin, begin + len(spelt))

    # ([0-9.]+) passes over "nan", which would leave an earlier epoch's value as the last one.
    lowered = text.lower()
    if "nan" in lowered or "inf" in lowered:
        ends = {match.start(): match.end() for match in _NOT_FINITE.finditer(text)}
        as_zeros = _NOT_FINITE.sub(lambda match: "0.".ljust(len(match[0]), "0"), text)
        for match in pattern.finditer(as_zeros) if ends else ():
            begin = match.start(1)
            if begin in ends:
                numbers[begin] = _Number(math.nan, begin, ends[begin])
    return [numbers[begin] for begin in sorted(numbers)]


class _PatternReader:
    """Finds the WERs that a user's regular expression matches."""

    def __init__(self, file: str, pattern: re.Pattern[str]) -> None:
        self._pattern = pattern
        self._labeller = Labeller(file)

    def read(self, text: str) -> Iterator[Found]:
        done = 0
        for number in _numbers(self._pattern, text):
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


def _quoted(score: Score) -> str:
    begin = max(0, score.column - _MAX_QUOTED_WIDTH // 2)
    line = score.line[begin : begin + _MAX_QUOTED_WIDTH].strip()
    return f"{score.file}: {line}" if score.file else line


def _text_only_in(score: Score, others: Sequence[Score]) -> str | None:
    """Return a word or folder of a score's line that no other's line or file name contains."""
    for text in [*score.label, *_scored_folders(score)]:
        if text in score.line and all(text not in x.line and text not in x.file for x in others):
            return text
    return None


def _scored_folders(score: Score) -> list[str]:
    """Return the last one, two and three folders above Kaldi's ``wer_10`` or ``score_10``."""
    path = re.search(r" (\S+)/(?:wer|a?score)_\d", score.line)
    if not path:
        return []
    folders = path[1].split("/")
    return ["/".join(folders[-count:]) + "/" for count in (1, 2, 3)]


def _pattern_only_for(score: Score, others: Sequence[Score]) -> str | None:
    """Return a regular expression that matches this score and none of the others."""
    if any(x.line == score.line and x.column == score.column for x in others):
        return None
    before = score.line[: score.column][-40:]
    number = _number_after(r"[^\W\d]*\W*$", before)
    patterns = [number]
    for word in filter(str.isidentifier, score.label):
        patterns += [rf"\b{word} {number}", rf"\b{word}\b.*?{number}", rf"{number}.*\b{word}\b"]
    patterns += [f"{number}.*{re.escape(folder)}" for folder in _scored_folders(score)]
    patterns.append(_number_after(r"\D*$", before))

    other_lines = [x.line for x in others if x.line != score.line]
    for pattern in patterns:
        columns = [match.start(1) for match in re.finditer(pattern, score.line)]
        if columns == [score.column] and not any(re.search(pattern, x) for x in other_lines):
            return pattern
    return None


def _number_after(ending: str, text: str) -> str:
    """Return a pattern for a number after the part of ``text`` that ``ending`` matches."""
    literal = re.escape(re.findall(ending, text)[0]).replace("\\ ", " ")
    return re.sub(" {2,}", " +", literal) + "([0-9.]+)"
