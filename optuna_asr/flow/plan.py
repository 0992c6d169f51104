"""What a recipe returns."""

from dataclasses import dataclass, field
from typing import Any

from optuna_asr.flow.job import Job


@dataclass(frozen=True)
class Score:
    """Word errors on one split, and the decoder ``settings`` that gave them.

    ``conditions`` has the errors and words of each part of the split, if it has parts. ``metrics``
    are what ``--at-most`` can limit. ``utterances`` has the errors of each independent part, for a
    significance test, and ``mistakes`` counts the commonest, by ``"SAID HEARD"``.
    """

    errors: int
    words: int
    settings: dict[str, float] = field(default_factory=dict)
    conditions: dict[str, list[int]] = field(default_factory=dict)
    metrics: dict[str, float] = field(default_factory=dict)
    utterances: list[int] = field(default_factory=list)
    mistakes: dict[str, int] = field(default_factory=dict)

    @property
    def wer(self) -> float:
        return 100 * self.errors / self.words

    def summary(self) -> dict[str, Any]:
        whole = {"wer": self.wer, "errors": self.errors, "words": self.words, **self.settings}
        parts = {name: Score(e, w).summary() for name, (e, w) in self.conditions.items()}
        return whole | ({"conditions": parts} if parts else {})


@dataclass(frozen=True)
class Reading:
    """The WER that a program gave, or whatever else it is to make small, and its other numbers."""

    wer: float
    metrics: dict[str, float] = field(default_factory=dict)

    def summary(self) -> dict[str, Any]:
        return {"wer": self.wer}


@dataclass(frozen=True)
class Plan:
    """One system. Every trial runs ``dev``; only the start and the winner run ``test``.

    The folder of ``recognizer`` is a model that can be moved elsewhere, and is what is exported.
    """

    dev: Job[Score] | Job[Reading]
    test: Job[Score] | Job[Reading] | None = None
    model: Job[Any] | None = None
    recognizer: Job[Any] | None = None

    def lineage(self) -> list[Job[Any]]:
        ends = self.dev, self.test, self.model, self.recognizer
        return list({job.key: job for end in ends if end for job in end.lineage()}.values())
