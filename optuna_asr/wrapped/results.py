"""Reading a WER, and progress, from what a program prints or writes."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from optuna_asr.errors import InputError, unknown
from optuna_asr.wrapped.ambiguity import several_scores
from optuna_asr.wrapped.memory import MemoryWatch
from optuna_asr.wrapped.patterns import PatternReader, numbers_in
from optuna_asr.wrapped.presets import PRESETS, Found, Preset, Reader
from optuna_asr.wrapped.scores import Score, Scores, Unit
from optuna_asr.wrapped.tagged import TAG, Tagged, TagReader

UNSCALED_CURVE = "dev_wer_as_printed"  # may be a fraction; the tuner knows the study's unit
_MAX_LINE = 1 << 16  # bytes; a longer one is read in parts
_MAX_METRICS = 100
_TERMINAL_CODE = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
_PARTIAL = re.compile(r"\[PARTIAL\]|, [1-9]\d*+ not present in hyp")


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
            preset = self._metric.partition(":")[0] if self.preset and self._metric else None
            raise CommandError(several_scores(candidates, preset))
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
            return PatternReader(file, self._wer_pattern)
        return TagReader(file)

    def _wanted(self, all_found: Iterator[Found]) -> Iterator[Found]:
        only = self.preset.only if self.preset else ""
        return (x for x in all_found if only in x.score.line or only in x.score.file)

    def _read_metrics(self, text: str) -> None:
        for name, pattern in self._patterns.items():
            if numbers := numbers_in(pattern, text):
                self.values[name] = numbers[-1].value

    def _read_tagged(self, line: str) -> None:
        tagged = Tagged.parse(line)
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


def _is_partial(text: str) -> bool:
    may_be = "[PARTIAL]" in text or "not present" in text  # far quicker than the pattern
    return may_be and bool(_PARTIAL.search(text))
