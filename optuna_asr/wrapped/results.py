"""Reading a WER, and progress, from what a program prints or writes."""

import json
import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from optuna_asr.errors import InputError, unknown

TAG = "optuna-asr:"
_MAX_LINE = 1 << 16  # bytes; a longer one is read in parts
_MAX_METRICS = 100
_NUMBER = r"[-+]?(?:\d+\.?\d*(?:[eE][-+]?\d+)?|\.\d+|(?i:nan|inf))"
_NOT_FINITE = re.compile(r"-?\b(nan|inf(inity)?)\b", re.IGNORECASE)
_PARTIAL = re.compile(r"\[PARTIAL\]|, [1-9]\d* not present in hyp")
_COUNTS = r" *\[ *(?P<errors>\d+) */ *(?P<words>\d+)"
_SCLITE = (
    rf"Sum/Avg *\| *\d+ +(?P<words>\d+) *\|(?: *[\d.]+ ){{4}} *(?P<wer>{_NUMBER})",
    r"\| *Sum *\| *\d+ +(?P<words>\d+) *\|(?: *\d+ ){4} *(?P<errors>\d+)",
)


class Preset(NamedTuple):
    """Patterns for a toolkit's output, and for its ``files`` under ``{out}`` if that has none."""

    printed: tuple[str, ...]
    files: tuple[str, ...]
    written: tuple[str, ...] = ()


PRESETS = {
    "kaldi": Preset((rf"%WER +(?P<wer>{_NUMBER}){_COUNTS}",), ("**/wer_[0-9]*", "**/best_wer")),
    "icefall": Preset(
        (rf"%WER +(?P<wer>{_NUMBER})%{_COUNTS}",),
        ("**/wer-summary-*.txt",),
        (rf"^\S+\t(?P<wer>{_NUMBER})\s*$", rf"^%WER = (?P<wer>{_NUMBER})"),
    ),
    # What ESPnet prints has character and token error rates in tables that look the same.
    "espnet": Preset((), ("**/score_wer/result.txt",), _SCLITE),
    "speechbrain": Preset(
        (rf"\bepoch: (?P<step>\d+)\b.*\bvalid WER: (?P<wer>{_NUMBER})",),
        ("**/train_log.txt",),
        (rf"^%WER +(?P<wer>{_NUMBER}){_COUNTS}",),
    ),
    "sclite": Preset(_SCLITE, ("**/*.sys", "**/*.raw")),
}


class CommandError(Exception):
    """The command gave no result that can count."""


def pattern_for(name: str, text: str) -> Preset | re.Pattern[str]:
    if name == "wer" and text.lower() in PRESETS:
        return PRESETS[text.lower()]
    if name == "wer" and text.isalpha():
        raise unknown("preset", text, [*PRESETS, "a regular expression"])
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
        data = (self._rest + chunk).replace(b"\r", b"\n")
        end = data.rfind(b"\n") + 1
        end = len(data) if not chunk or len(data) - end > _MAX_LINE else end
        self._rest = data[end:]
        text = data[:end].decode("utf-8-sig", errors="replace")
        return re.sub(r"\x1b\[[\d;]*[mK]", "", text) if "\x1b" in text else text


@dataclass
class _Best:
    rounded: bool
    wer: float


class Scanner:
    """Keeps the last value of each pattern, or the lowest WER that a preset finds.

    A toolkit prints a WER for each LM weight or epoch, and itself keeps the best.
    """

    def __init__(self, patterns: Mapping[str, str], report: Callable[..., None]) -> None:
        compiled = {name: pattern_for(name, text) for name, text in patterns.items()}
        self._patterns = {n: p for n, p in compiled.items() if isinstance(p, re.Pattern)}
        self.preset = next((p for p in compiled.values() if isinstance(p, Preset)), None)
        self._report, self._explicit, self._step = report, "wer" in patterns, 0
        self._sets: dict[str, _Best] = {}
        self._partial = False
        self.values: dict[str, float] = {}

    @property
    def has_wer(self) -> bool:
        return bool(self._sets) or "wer" in self.values

    def printed(self, text: str, for_wer: bool) -> None:
        for line in text.splitlines() if TAG in text else ():
            if TAG in line:
                self._reported(line.partition(TAG)[2].strip())
        self._scan(text, [name for name in self._patterns if for_wer or name != "wer"])
        if self.preset and for_wer:
            self._scan_preset(text, self.preset.printed, None)
        self._partial |= (
            for_wer and ("PARTIAL" in text or "not present" in text) and bool(_PARTIAL.search(text))
        )

    def written(self, text: str, file: str) -> None:
        self._scan(text, list(self._patterns))
        if self.preset:
            self._scan_preset(text, self.preset.printed + self.preset.written, file)
        self._partial |= bool(_PARTIAL.search(text))

    def wer(self) -> float:
        """Return the result, or say why there is none."""
        if self._partial:
            raise CommandError("Its score is partial: some utterances have no hypothesis.")
        if len(self._sets) > 1:
            raise CommandError(
                f"It scored several sets ({'; '.join(list(self._sets)[:4])}). Name the development "
                "set's result with --metric-file."
            )
        if not self.has_wer:
            how = "Nothing matched --metric." if self._explicit else f"Print '{TAG} wer=12.3'."
            raise CommandError(f"It gave no WER. {how}")
        wer = next(iter(self._sets.values())).wer if self._sets else self.values["wer"]
        if not math.isfinite(wer):
            raise CommandError(f"Its WER is {wer}.")
        return wer

    def _reported(self, text: str) -> None:
        """Read ``step=3 steps=10 dev_wer=12.3``, or the same as a JSON object."""
        try:
            pairs = (
                json.loads(text).items()
                if text[:1] == "{"
                else (x.split("=") for x in text.split())
            )
            values = {name: float(str(value).rstrip("%,")) for name, value in pairs}
            step, steps = (int(values.pop(name, -1)) for name in ("step", "steps"))
        except (ValueError, OverflowError, RecursionError):
            return  # prose, or a shell's echo of the line that prints one
        if len(self.values.keys() | values.keys()) > _MAX_METRICS:
            raise CommandError(f"It reports more than {_MAX_METRICS} different metrics.")
        if step >= 0 or "dev_wer" in values:
            self._step = step if step >= 0 else self._step + 1
            curve = {"dev_wer" if name == "wer" else name: x for name, x in values.items()}
            self._report(self._step, steps if steps > 0 else None, **curve)
        else:
            self.values |= {n: x for n, x in values.items() if not (n == "wer" and self._explicit)}

    def _scan(self, text: str, names: list[str]) -> None:
        for name in names:
            if found := max(_numbers(self._patterns[name], text), default=None):
                self.values[name] = found[1]

    def _scan_preset(self, text: str, patterns: tuple[str, ...], file: str | None) -> None:
        for match in (m for pattern in patterns for m in re.finditer(pattern, text, re.MULTILINE)):
            found = match.groupdict()
            counted, words = "errors" in found, float(found.get("words", 1))
            wer = 100 * float(found["errors"]) / (words or 1) if counted else float(found["wer"])
            wer = wer if words else math.nan
            if "step" in found and file is None:
                self._report(int(found["step"][:9]), None, dev_wer=wer)
            name = f"one of {found['words']} words" if "words" in found else file or "printed"
            old = self._sets.get(name)
            better = old and (not counted, wer) < (old.rounded, old.wer)
            if (better or not math.isfinite(wer)) if old else len(self._sets) < _MAX_METRICS:
                self._sets[name] = _Best(not counted, wer)


def _numbers(pattern: re.Pattern[str], text: str) -> Iterator[tuple[int, float]]:
    """Yield the place and value of each match.

    ``([0-9.]+)`` would pass over ``nan`` and stop short in ``1.0e+02``, so both are looked for.
    """
    lowered = text.lower()
    odd = "nan" in lowered or "inf" in lowered
    spans = {m.start() for m in _NOT_FINITE.finditer(text)} if odd else set()
    masked = _NOT_FINITE.sub(lambda m: "0." + "0" * (len(m[0]) - 2), text) if spans else text
    for source in dict.fromkeys([text, masked]):
        for match in pattern.finditer(source):
            begin, end = match.span(1)
            if begin in spans:
                yield begin, math.nan
            elif source is text and begin >= 0:
                more = re.match(r"[eE][-+]?\d+", text[end : end + 6])
                spelled = match[1].strip().rstrip(".,%") + (more[0] if more else "")
                yield begin, float(spelled) if re.fullmatch(_NUMBER, spelled) else math.nan
