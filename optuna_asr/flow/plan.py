"""What a recipe returns."""

from dataclasses import dataclass, field
from typing import Any

from optuna_asr.errors import PlanError
from optuna_asr.flow import annotations
from optuna_asr.flow.job import Job


@dataclass(frozen=True)
class Score:
    """Word errors on one split.

    Attributes:
        errors: Substitutions, deletions and insertions.
        words: The number of words in the references.
        settings: The decoder's settings that gave these errors.
        conditions: ``[errors, words]`` for each part of the split, if it has parts.
        metrics: What ``--at-most`` can limit.
        utterances: The errors of each independent part, for a significance test.
        mistakes: Counts of the commonest errors, by ``"REFERENCE HYPOTHESIS"``.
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
        summary: dict[str, Any] = {"wer": self.wer, "errors": self.errors, "words": self.words}
        summary |= self.settings
        if self.conditions:
            summary["conditions"] = {
                name: Score(errors, words).summary()
                for name, (errors, words) in self.conditions.items()
            }
        return summary


@dataclass(frozen=True)
class Reading:
    """The WER that a program reported, or whatever else it minimises, and its other numbers.

    Attributes:
        wer: In percent, unless ``may_be_fraction``.
        metrics: What ``--at-most`` can limit.
        may_be_fraction: The program did not say whether 0.25 means 25%. The tuner decides that
            once for the whole study.
    """

    wer: float
    metrics: dict[str, float] = field(default_factory=dict)
    may_be_fraction: bool = False


@dataclass(frozen=True)
class Plan:
    """The jobs of one system. Every trial runs ``dev``; only the start and the winner run the rest.

    Attributes:
        dev: The score that the search minimises.
        test: The score on held-out speech.
        model: The job whose folder holds the acoustic model.
        recognizer: The job whose folder is a model that can be moved elsewhere. It is exported.
        test_alone: If ``test`` pools each speaker's files, the score with each file alone.
        baseline: A system that needs no training. It is scored with the winner, and is exported
            in the winner's place unless the winner is better on dev.
    """

    dev: Job[Score | Reading]
    test: Job[Score | Reading] | None = None
    model: Job[object] | None = None
    recognizer: Job[object] | None = None
    test_alone: Job[Score] | None = None
    baseline: "Plan | None" = None

    def __post_init__(self) -> None:
        for name, job in self._ends().items():
            if not isinstance(job, Job):
                given = type(job).__name__
                raise PlanError(f"A plan's {name} must be a call of a stage, not a {given}.")
            is_score = name in ("dev", "test", "test_alone")
            if is_score and not annotations.fits(job.result_type, Score | Reading):
                given = annotations.name_of(job.result_type)
                raise PlanError(
                    f"A plan's {name} must be a Score or a Reading, but {job.name} returns {given}."
                )

    def _ends(self) -> dict[str, Job[object]]:
        ends = {name: job for name, job in vars(self).items() if job is not None}
        ends.pop("baseline", None)
        return ends

    def lineage(self) -> list[Job[object]]:
        """Return every job of the plan, once each."""
        jobs = {job.key: job for end in self._ends().values() for job in end.lineage()}
        if self.baseline:
            jobs |= {job.key: job for job in self.baseline.lineage()}
        return list(jobs.values())
