"""The systems that both toolkits build, and what is measured of each."""

import subprocess
import tempfile
from dataclasses import dataclass, field
from typing import Any, Self

# Each starts from the one before, except that the last three all start from "sat".
SYSTEMS = ("shared", "tri", "lda", "sat", "bmmi", "fmmi", "nnet")


@dataclass(frozen=True)
class Sizes:
    """States and Gaussians before and after LDA, and fMMI's background model and rate."""

    triphones: tuple[int, int]
    adapted: tuple[int, int]
    ubm: int
    fmmi_rate: float

    @classmethod
    def of(cls, hours: float) -> Self:
        """Those that suit Kaldi on AN4, or those of its recipe for Mini LibriSpeech."""
        if hours < 2:
            return cls((220, 2000), (220, 2000), 64, 0.0025)
        return cls((2000, 10000), (2500, 15000), 250, 0.0025)


@dataclass
class Result:
    """CPU seconds by phase, the peak of any one process, and errors and words by split."""

    seconds: dict[str, float] = field(default_factory=dict)
    megabytes: float = 0.0
    errors: dict[str, tuple[int, int]] = field(default_factory=dict)

    def add(self, phase: str, seconds: float, megabytes: float = 0.0) -> None:
        self.seconds[phase] = self.seconds.get(phase, 0.0) + seconds
        self.megabytes = max(self.megabytes, megabytes)


def measured(command: list[str], **options: Any) -> tuple[float, float]:
    """Run a command. Return the CPU seconds of its processes, and the largest one's megabytes.

    GNU time does the measuring, because a child of this process inherits this one's peak.
    """
    with tempfile.NamedTemporaryFile("r") as file:
        timed = ["time", "--format", "%U %S %M", "--output", file.name, *command]
        subprocess.run(timed, check=True, **options)
        user, system, kilobytes = map(float, file.read().split())
    return user + system, kilobytes / 1024
