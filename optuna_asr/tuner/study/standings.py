"""Where a study stands: its start, its best trial, and whether it is running.

All of it is read from the study alone, so it needs neither the recipe nor the corpus.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from optuna.trial import FrozenTrial, TrialState

from optuna_asr.search import feasible
from optuna_asr.tuner import export
from optuna_asr.tuner.results import FrontPoint, StudyResult, System, TrialCounts, over_limits
from optuna_asr.tuner.study.records import (
    REASON,
    Final,
    StoredStudy,
    is_interrupted,
    is_outdated,
    metrics_of,
)
from optuna_asr.tuner.study.tuners import Tuner, is_orphaned, tuners_of

_STATES = {TrialState.COMPLETE: "complete", TrialState.PRUNED: "pruned", TrialState.FAIL: "failed"}


@dataclass(frozen=True)
class Status:
    """Whether a study is running, as a ``word`` and as a ``sentence``."""

    word: Literal["running", "stopped", "finished"]
    sentence: str


def status_of(stored: StoredStudy) -> Status:
    tuners = tuners_of(stored.study)
    running = [trial for trial in stored.trials() if trial.state == TrialState.RUNNING]
    has_live_trial = any(not is_orphaned(trial, tuners) for trial in running)
    if has_live_trial or any(tuner.is_alive() for tuner in tuners.values()):
        return Status("running", "The study is running.")
    latest = max(tuners.values(), key=lambda tuner: tuner.heard, default=None)
    if latest is None:
        has_finished = bool(stored.finals) and not running
    else:
        has_finished = latest.ending == "finished"
    if has_finished:
        return Status("finished", "The study has finished.")
    if latest and latest.ending == "failed":
        return Status("stopped", f"The study has stopped with an error: {latest.error}")
    how = "was interrupted" if latest and latest.ending else "was killed"
    return Status(
        "stopped", f"The study has stopped: its tuner {how}. The same command resumes it."
    )


def kind_of(trial: FrozenTrial, tuners: Mapping[str, Tuner]) -> str | None:
    """Return the field of :class:`TrialCounts` that counts a trial, or None if it is waiting."""
    if trial.state == TrialState.WAITING:
        return None
    if trial.state == TrialState.RUNNING:
        return "interrupted" if is_orphaned(trial, tuners) else "running"
    if is_interrupted(trial):
        return "interrupted"
    return "outdated" if is_outdated(trial) else _STATES[trial.state]


def competing(trials: Sequence[FrozenTrial]) -> list[FrozenTrial]:
    """Return the finished trials whose outcome holds for the study as it is now."""
    finished = (trial for trial in trials if trial.state.is_finished())
    return [trial for trial in finished if not is_outdated(trial) and not is_interrupted(trial)]


def complete(trials: Sequence[FrozenTrial]) -> list[FrozenTrial]:
    return [trial for trial in competing(trials) if trial.state == TrialState.COMPLETE]


def best_trial(trials: Sequence[FrozenTrial]) -> FrozenTrial | None:
    """Return the first trial with the lowest dev WER, of those that compete within the limits."""
    allowed = filter(feasible, complete(trials))
    return min(allowed, key=lambda trial: (trial.values[0], trial.number), default=None)


def is_start(stored: StoredStudy, trial: FrozenTrial) -> bool:
    return stored.point_of(trial) == stored.definition.start


def start_trial(stored: StoredStudy, trials: Sequence[FrozenTrial]) -> FrozenTrial | None:
    """Return the first complete trial with the start values, or else the latest attempt."""
    latest = None
    for trial in competing(trials):
        if is_start(stored, trial):
            if trial.state == TrialState.COMPLETE:
                return trial
            latest = trial
    return latest


def result_of(stored: StoredStudy) -> StudyResult:
    trials = stored.trials()
    tuners = tuners_of(stored.study)
    kinds = Counter(filter(None, (kind_of(trial, tuners) for trial in trials)))
    finals = stored.finals
    start = start_trial(stored, trials)
    best = best_trial(trials)
    results = complete(trials)
    speed_metric = "rtf" if any("rtf" in metrics_of(trial) for trial in results) else "seconds"
    about = stored.about
    return StudyResult(
        study=stored.study,
        corpus=about.corpus,
        wrapped=about.wrapped,
        trials=TrialCounts(**kinds),
        searched=list(stored.definition.start),
        limits=stored.definition.limits,
        start=_system(stored, start, finals.get(start.number)) if start else None,
        best=_system(stored, best, finals.get(best.number)) if best else None,
        speed_metric=speed_metric,
        front=_front(results, speed_metric),
    )


def _system(stored: StoredStudy, trial: FrozenTrial, final: Final | None) -> System:
    record = stored.record_of(trial)
    # A fixed value may have changed since the trial ran, if that has no effect on it.
    params = stored.definition.parameters | stored.point_of(trial)
    system = System(
        params, stages=record.stages, trial=trial.number, reason=reason_of(stored, trial)
    )
    if final is None:
        return system.with_evaluation(record.evaluation) if record.evaluation else system
    evaluation = final.evaluation
    if final.exported and final.key and evaluation.model:
        evaluation = replace(evaluation, model=export.locate(evaluation.model, final.key))
    return replace(system, stages=final.stages or record.stages).with_evaluation(evaluation)


def reason_of(stored: StoredStudy, trial: FrozenTrial) -> str | None:
    """Say why a trial gave no result, or which of today's limits it breaks."""
    if trial.state == TrialState.COMPLETE:
        return over_limits(metrics_of(trial), stored.definition.limits)
    return trial.user_attrs.get(REASON)


def _front(results: Sequence[FrozenTrial], speed_metric: str) -> list[FrontPoint]:
    points = [
        FrontPoint(trial.number, trial.values[0], metrics_of(trial)[speed_metric], trial.params)
        for trial in results
        if speed_metric in metrics_of(trial)
    ]
    front: list[FrontPoint] = []
    for point in sorted(points, key=lambda point: (point.speed, point.wer)):
        if not front or point.wer < front[-1].wer:
            front.append(point)
    return front
