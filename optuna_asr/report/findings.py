"""The answers that a report gives."""

import itertools
import math
import re
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import optuna
from optuna.trial import FrozenTrial, TrialState

from optuna_asr.flow import Value
from optuna_asr.private_api import StudyView, contains
from optuna_asr.report import compute
from optuna_asr.report.significance import Change
from optuna_asr.report.verdict import verdict
from optuna_asr.search import feasible
from optuna_asr.tuner.results import Evaluation, StudyResult, System
from optuna_asr.tuner.spec.ranges import Interval, parse_range
from optuna_asr.tuner.study import catalogue, standings
from optuna_asr.tuner.study.definition import Definition
from optuna_asr.tuner.study.guidance import in_space
from optuna_asr.tuner.study.rebuild import rebuild_command
from optuna_asr.tuner.study.records import StoredStudy, metrics_of
from optuna_asr.tuner.study.standings import Status

_ENOUGH_TRIALS = 8  # complete ones, to say which parameters matter
_NEAR = 0.03  # of a range, from its end


@dataclass(frozen=True)
class Setback:
    """A trial that failed, was pruned, or broke a limit. ``log`` is given only if it exists."""

    trial: int
    params: dict[str, Value]
    reason: str
    last_lines: list[str]
    log: str | None


@dataclass(frozen=True)
class Findings:
    """All that a report says. It covers the trials that still compete.

    Attributes:
        change: That on test, from the start to the winner.
        revisions: What changed each time that the study was revised.
        seconds: The time computed in each stage.
        saved: The time that the cache and the pruners saved.
        mistakes: The winner's commonest errors: the word said, the word heard, and how often.
        speeds: The speed and the WER of each trial that has both, and whether it keeps the limits.
    """

    result: StudyResult
    status: Status
    verdict: str
    change: Change | None
    change_from_baseline: Change | None
    revisions: list[list[str]]
    importance: dict[str, float]
    on_bounds: list[str]
    seconds: dict[str, float]
    saved: dict[str, float]
    failures: list[Setback]
    pruned: list[Setback]
    over_limits: list[Setback]
    mistakes: list[tuple[str, str, int]]
    rebuild: str | None
    progress: list[compute.Point]
    speeds: list[tuple[float, float, bool]]

    @classmethod
    def of(cls, stored: StoredStudy) -> Self:
        result = standings.result_of(stored)
        status = standings.status_of(stored)
        trials = stored.trials()
        competing = standings.competing(trials)
        complete = standings.complete(trials)
        change = _change_on_test(stored, result)
        best = result.best
        speed = result.speed_metric
        return cls(
            result=result,
            status=status,
            verdict=verdict(result, change, status),
            change=change,
            change_from_baseline=_change_from_baseline(stored, result),
            revisions=[now.changes_since(was) for was, now in itertools.pairwise(stored.revisions)],
            importance=_importance(stored, complete),
            on_bounds=_on_bounds(stored.definition, best) if best else [],
            seconds=compute.by_stage(competing),
            saved=compute.saved(competing),
            failures=_setbacks(stored, [t for t in competing if t.state == TrialState.FAIL]),
            pruned=_setbacks(stored, [t for t in competing if t.state == TrialState.PRUNED]),
            over_limits=_setbacks(stored, [t for t in complete if not feasible(t)]),
            mistakes=_mistakes(stored, standings.best_trial(trials)),
            rebuild=rebuild_command(stored, best.params) if best else None,
            progress=compute.progress(competing),
            speeds=[
                (metrics_of(trial)[speed], trial.values[0], feasible(trial))
                for trial in complete
                if speed in metrics_of(trial)
            ],
        )

    def as_json(self) -> dict[str, Any]:
        """Return what ``report --json`` prints."""
        return self.result.as_json() | {
            "status": self.status.word,
            "verdict": self.verdict,
            "change": self.change and asdict(self.change),
            "change_from_baseline": self.change_from_baseline and asdict(self.change_from_baseline),
            "revisions": self.revisions,
            "importance": self.importance,
            "on_bounds": self.on_bounds,
            "seconds": self.seconds,
            "saved": self.saved,
            "reasons": Counter(kind_of_reason(x.reason) for x in self.failures + self.pruned),
            "failures": [asdict(setback) for setback in self.failures],
            "pruned": [asdict(setback) for setback in self.pruned],
            "over_limits": [asdict(setback) for setback in self.over_limits],
            "mistakes": self.mistakes,
            "rebuild": self.rebuild,
        }


def kind_of_reason(reason: str) -> str:
    """Return a reason without the time in it, so that like ones can be counted together."""
    return re.sub(r"[\d.]+(?= s\b)", "…", reason)


def _change_on_test(stored: StoredStudy, result: StudyResult) -> Change | None:
    finals = stored.finals
    if not result.start or not result.best or result.start.trial == result.best.trial:
        return None
    if result.start.trial not in finals or result.best.trial not in finals:
        return None
    return _change(finals[result.start.trial].evaluation, finals[result.best.trial].evaluation)


def _change_from_baseline(stored: StoredStudy, result: StudyResult) -> Change | None:
    if not result.best or not result.baseline:
        return None
    assert result.best.trial is not None
    best = stored.finals[result.best.trial].evaluation
    return _change(best.baseline, best) if best.baseline else None


def _change(before: Evaluation, after: Evaluation) -> Change | None:
    are_paired = before.test_errors and len(before.test_errors) == len(after.test_errors)
    if not are_paired or not after.test or not after.test.words:
        return None
    return Change.between(before.test_errors, after.test_errors, after.test.words)


def _importance(stored: StoredStudy, complete: list[FrozenTrial]) -> dict[str, float]:
    """PED-ANOVA (Watanabe, Bansal and Hutter, 2023): how the best trials differ from the rest."""
    if len(complete) < _ENOUGH_TRIALS or len({trial.value for trial in complete}) < 2:
        return {}
    # Ranges may have changed. The latest trial has the nearest to today's.
    latest = complete[-1].distributions
    space = {name: latest[name] for name in stored.definition.start if name in latest}
    moved = (in_space(stored, trial, space) for trial in complete)
    comparable = [
        trial for trial in moved if all(contains(space[name], trial.params[name]) for name in space)
    ]
    if not space or len(comparable) < _ENOUGH_TRIALS:
        return {}
    study = StudyView(stored.study, lambda trials: comparable, optuna.samplers.RandomSampler())
    with warnings.catch_warnings(action="ignore"):
        evaluator = optuna.importance.PedAnovaImportanceEvaluator(
            target_quantile=max(0.1, 3 / len(comparable))
        )
        shares = optuna.importance.get_param_importances(study, evaluator=evaluator)
    return {name: float(share) for name, share in shares.items()}


def _on_bounds(definition: Definition, best: System) -> list[str]:
    found = []
    for name in definition.start:
        interval = parse_range(name, definition.parameters[name])
        if not isinstance(interval, Interval):
            continue
        value = float(best.params[name])
        bounds = {"lower": float(interval.low), "upper": float(interval.high)}
        scale = math.log if interval.log and value > 0 else float
        width = scale(bounds["upper"]) - scale(bounds["lower"])
        for end, bound in bounds.items():
            if abs(scale(value) - scale(bound)) <= _NEAR * width:
                found.append(f"{name} = {value:.4g} is at its {end} bound, {bound:g}")
    return found


def _setbacks(stored: StoredStudy, trials: Sequence[FrozenTrial]) -> list[Setback]:
    logs = catalogue.log_folder(stored)
    setbacks = []
    for trial in trials:
        log = logs and catalogue.trial_log(logs, trial.number)
        setback = Setback(
            trial=trial.number,
            params=trial.params,
            reason=standings.reason_of(stored, trial) or "No reason is on record.",
            last_lines=stored.record_of(trial).last_lines,
            log=str(log) if log and log.is_file() else None,
        )
        setbacks.append(setback)
    return setbacks


def _mistakes(stored: StoredStudy, best: FrozenTrial | None) -> list[tuple[str, str, int]]:
    evaluation = stored.record_of(best).evaluation if best else None
    mistakes = []
    for pair, count in (evaluation.mistakes if evaluation else {}).items():
        said, _, heard = pair.partition(" ")
        mistakes.append((said, heard, count))
    return mistakes
