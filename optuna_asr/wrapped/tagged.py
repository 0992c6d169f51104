"""Lines that a script prints for the tuner, such as ``optuna-asr: wer=12.3``."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from optuna_asr.wrapped.presets import Found
from optuna_asr.wrapped.scores import Labeller, line_around

TAG = "optuna-asr:"


@dataclass(frozen=True)
class Tagged:
    """A line such as ``optuna-asr: step=3 steps=10 dev_wer=12.3``, or the same in JSON."""

    step: int | None
    steps: int | None
    metrics: dict[str, float]

    @property
    def is_curve_point(self) -> bool:
        return self.step is not None or "dev_wer" in self.metrics

    @staticmethod
    def parse(line: str) -> "Tagged | None":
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
        return Tagged(
            step=step if step >= 0 else None, steps=steps if steps > 0 else None, metrics=metrics
        )


class TagReader:
    """Finds results such as ``optuna-asr: wer=12.3``, which are in percent by definition."""

    _WER = re.compile(r"""(?<=[\s:{,"])wer"?\s*[=:]\s*"?([^\s,}"]*)""")

    def __init__(self, file: str) -> None:
        self._labeller = Labeller(file)

    def read(self, text: str) -> Iterator[Found]:
        skipped: list[str] = []
        for line in text.splitlines() if TAG in text else [text]:
            tagged = Tagged.parse(line)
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
