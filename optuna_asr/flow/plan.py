"""What a recipe returns."""

from dataclasses import dataclass, field
from typing import Any

from optuna_asr.flow.job import Job


@dataclass(frozen=True)
class Score:
    """Word errors on one split, and the decoder ``settings`` that gave them.

    ``conditions`` has the errors and words of each part of the split, if it has parts.
    """

    errors: int
    words: int
    settings: dict[str, float] = field(default_factory=dict)
    conditions: dict[str, list[int]] = field(default_factory=dict)

    @property
    def wer(self) -> float:
        return 100 * self.errors / self.words

    def summary(self) -> dict[str, Any]:
        whole = {"wer": self.wer, "errors": self.errors, "words": self.words, **self.settings}
        parts = {name: Score(e, w).summary() for name, (e, w) in self.conditions.items()}
        return whole | ({"conditions": parts} if parts else {})


@dataclass(frozen=True)
class Plan:
    """One system. Every trial runs ``dev``; only the start and the winner run ``test``."""

    dev: Job[Score]
    test: Job[Score] | None = None
    model: Job[Any] | None = None
