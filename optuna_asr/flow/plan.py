"""What a recipe returns."""

from dataclasses import dataclass, field
from typing import Any

from optuna_asr.flow.job import Job


@dataclass(frozen=True)
class Score:
    """Word errors on one split, and the decoder ``settings`` that gave them."""

    errors: int
    words: int
    settings: dict[str, float] = field(default_factory=dict)

    @property
    def wer(self) -> float:
        return 100 * self.errors / self.words

    def summary(self) -> dict[str, float]:
        return {"wer": self.wer, "errors": self.errors, "words": self.words, **self.settings}


@dataclass(frozen=True)
class Plan:
    """One system. Every trial runs ``dev``; only the start and the winner run ``test``."""

    dev: Job[Score]
    test: Job[Score] | None = None
    model: Job[Any] | None = None
