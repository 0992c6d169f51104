"""Results, and the JSON that is printed and stored for them."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import optuna

from optuna_asr.flow import Value


@dataclass(frozen=True)
class SplitScore:
    """The WER on dev or on test.

    Attributes:
        wer: In percent.
        errors: With ``words``, the counts behind it. A wrapped command gives none.
        settings: The decoder's settings that gave it, such as ``lm_weight``.
        conditions: The score of each part of the split, if it has parts.
        may_be_fraction: A command did not say whether ``wer`` is in percent. The tuner settles
            that before the score is stored or shown.
    """

    wer: float
    errors: int | None = None
    words: int | None = None
    settings: dict[str, float] = field(default_factory=dict)
    conditions: dict[str, "SplitScore"] = field(default_factory=dict)
    may_be_fraction: bool = False

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "SplitScore":
        rest = dict(stored)
        conditions = rest.pop("conditions", {})
        return cls(
            wer=rest.pop("wer"),
            errors=rest.pop("errors", None),
            words=rest.pop("words", None),
            settings=rest,
            conditions={name: cls.from_json(part) for name, part in conditions.items()},
        )

    def as_json(self) -> dict[str, Any]:
        stored: dict[str, Any] = {"wer": self.wer}
        if self.words is not None:
            stored |= {"errors": self.errors, "words": self.words}
        stored |= self.settings
        if self.conditions:
            stored["conditions"] = {name: part.as_json() for name, part in self.conditions.items()}
        return stored


@dataclass(frozen=True)
class StageTime:
    """A finished stage. One that was ``cached`` has the times that it took when it was computed."""

    name: str
    seconds: float
    cached: bool
    cpu_seconds: float = 0.0


@dataclass(frozen=True)
class Evaluation:
    """What building one system gave. A trial has ``dev`` alone; the start and the best have all.

    Attributes:
        metrics: What ``--at-most`` can limit.
        mistakes: Counts of the commonest errors on dev, by ``"REFERENCE HYPOTHESIS"``.
        test_alone: If ``test`` pools each speaker's files, the score with each file alone.
        test_errors: The errors of each utterance of test, for a significance test.
        folders: The names of the cache's folders that it is made of.
        model: The folder to export, if there is one.
        acoustic_model: If ``model`` is a whole recogniser, that part of it in the cache.
        baseline: The scores of the system that needs no training, if the recipe has one.
        baseline_wins: This system does not beat that one on dev, so ``model`` is the baseline's.
    """

    dev: SplitScore
    metrics: dict[str, float] = field(default_factory=dict)
    mistakes: dict[str, int] = field(default_factory=dict)
    test: SplitScore | None = None
    test_alone: SplitScore | None = None
    test_errors: list[int] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)
    model: Path | None = None
    acoustic_model: Path | None = None
    baseline: "Evaluation | None" = None
    baseline_wins: bool = False


@dataclass(frozen=True)
class System:
    """One system as users see it. What it lacks is None.

    Attributes:
        params: All its parameters, the fixed ones too.
        dev: The score that it was chosen by.
        test: The score on held-out speech.
        test_alone: If ``test`` pools each speaker's files, the score with each file alone.
        metrics: What ``--at-most`` can limit, such as ``rtf``.
        model: The folder of its model, which exists.
        acoustic_model: That part of a recogniser alone, in the cache.
        stages: What each of its stages cost.
        trial: Its number in the study.
        reason: Why it gave no result, or which limit it breaks.
        baseline: For the best system, the one that needs no training, if the recipe has one.
        baseline_wins: The baseline is no worse on dev, and is exported in this system's place.
    """

    params: dict[str, Value]
    dev: SplitScore | None = None
    test: SplitScore | None = None
    test_alone: SplitScore | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    model: Path | None = None
    acoustic_model: Path | None = None
    stages: list[StageTime] = field(default_factory=list)
    trial: int | None = None
    reason: str | None = None
    baseline: "System | None" = None
    baseline_wins: bool = False

    @property
    def final(self) -> "System":
        """The one of this system and its baseline that is exported."""
        return self.baseline if self.baseline and self.baseline_wins else self

    def with_evaluation(self, evaluation: Evaluation) -> Self:
        model = _if_present(evaluation.model)
        baseline = None
        if evaluation.baseline:
            baseline = System(params={}).with_evaluation(evaluation.baseline)
            if evaluation.baseline_wins:
                baseline = replace(baseline, model=model)
                model = None
        return replace(
            self,
            dev=evaluation.dev,
            test=evaluation.test,
            test_alone=evaluation.test_alone,
            metrics=evaluation.metrics,
            model=model,
            acoustic_model=_if_present(evaluation.acoustic_model),
            baseline=baseline,
            baseline_wins=evaluation.baseline_wins,
        )

    def as_json(self, wrapped: bool) -> dict[str, Any]:
        """A ``wrapped`` command has plain values in place of scores."""
        stored: dict[str, Any] = {} if self.trial is None else {"trial": self.trial}
        stored["params"] = self.params
        if wrapped:
            stored["value"] = self.dev and self.dev.wer
            stored["test_value"] = self.test and self.test.wer
        else:
            stored["dev"] = self.dev and self.dev.as_json()
            stored["test"] = self.test and self.test.as_json()
        if self.test_alone:
            stored["test_alone"] = self.test_alone.as_json()
        stored["metrics"] = self.metrics
        stored["model"] = self.model and str(self.model)
        if self.acoustic_model:
            stored["acoustic_model"] = str(self.acoustic_model)
        stored["stages"] = [asdict(stage) for stage in self.stages]
        if self.reason:
            stored["reason"] = self.reason
        return stored


def _if_present(folder: Path | None) -> Path | None:
    return folder if folder and folder.is_dir() else None


@dataclass(frozen=True)
class TrialCounts:
    """How many trials there are of each kind.

    Attributes:
        complete: With ``pruned`` and ``failed``, the finished trials that still compete.
        running: Those of a tuner that is alive.
        interrupted: Those that were stopped from outside, and so say nothing of their parameters.
        outdated: Those that ran on other code, data or values than the study has now.
    """

    complete: int = 0
    pruned: int = 0
    failed: int = 0
    running: int = 0
    interrupted: int = 0
    outdated: int = 0


@dataclass(frozen=True)
class FrontPoint:
    """A trial that no other beats on both WER and ``speed``, which is one of its metrics."""

    trial: int
    wer: float
    speed: float
    params: dict[str, Value]


@dataclass(frozen=True)
class StudyResult:
    """What a study has found.

    Attributes:
        study: The Optuna study, for its trials and for Optuna's plots.
        corpus: The corpus's name, if the recipe has one.
        wrapped: The recipe is made of commands.
        trials: How many trials there are of each kind.
        searched: The names of the parameters that are searched.
        limits: What ``--at-most`` asks of the winner.
        start: The system with the start values.
        best: The trial with the lowest dev WER among those that compete and keep the limits.
        speed_metric: The metric that ``front`` weighs against WER.
        front: The trials that no other beats on both, the fastest first.
    """

    study: optuna.Study
    corpus: str | None
    wrapped: bool
    trials: TrialCounts
    searched: list[str]
    limits: dict[str, float]
    start: System | None
    best: System | None
    speed_metric: str
    front: list[FrontPoint]

    @property
    def final(self) -> System | None:
        """The system that is exported: the best, unless the baseline is no worse on dev."""
        return self.best and self.best.final

    @property
    def baseline(self) -> System | None:
        """A pretrained model as it comes. It is scored when the study ends."""
        return self.best and self.best.baseline

    def as_json(self) -> dict[str, Any]:
        """Return what ``tune --json`` prints."""
        counts = asdict(self.trials)
        stored: dict[str, Any] = {"study": self.study.study_name, "corpus": self.corpus}
        stored["trials"] = {name: counts.pop(name) for name in ("complete", "pruned", "failed")}
        stored |= counts
        stored["at_most"] = self.limits
        for role, system in (("start", self.start), ("best", self.best), ("final", self.final)):
            stored[role] = system and system.as_json(self.wrapped)
        if self.baseline:
            stored["baseline"] = self.baseline.as_json(self.wrapped)
        stored["front"] = [
            {"trial": p.trial, "wer": p.wer, self.speed_metric: p.speed, "params": p.params}
            for p in self.front
        ]
        return stored


@dataclass(frozen=True)
class RunResult:
    """The one system that ``optuna-asr run`` has built."""

    system: System
    corpus: str | None
    wrapped: bool

    def as_json(self) -> dict[str, Any]:
        stored = {"corpus": self.corpus, **self.system.as_json(self.wrapped)}
        if baseline := self.system.baseline:
            stored["baseline"] = baseline.as_json(self.wrapped)
            stored["final"] = self.system.final.as_json(self.wrapped)
        return stored


def over_limits(metrics: Mapping[str, float], limits: Mapping[str, float]) -> str | None:
    excesses = [
        f"{name} is {metrics[name]:.4g}, over the limit of {limit:g}"
        for name, limit in limits.items()
        if name in metrics and metrics[name] > limit
    ]
    return f"Its {' and its '.join(excesses)}." if excesses else None
