"""Supervising one trial: its worker's events go to the pruners, Optuna and MLflow."""

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import optuna
from optuna.trial import FrozenTrial, TrialState

from optuna_asr.errors import InputError, StudyError, unknown
from optuna_asr.flow import Event
from optuna_asr.search import prune_reason, record_cost, record_stages
from optuna_asr.tune.ledger import Ledger
from optuna_asr.tune.options import SearchOptions
from optuna_asr.tune.process import Worker
from optuna_asr.tune.records import DETAILS, DEV, INTERRUPTED, LIMIT, OWNER, REASON, STAGES
from optuna_asr.tune.recovery import HEARTBEAT, this_tuner
from optuna_asr.tune.tracking import Run, Tracker
from optuna_asr.tune.worker import Failure, Task

CURVE = "dev_wer"  # Optuna keeps one learning curve a trial
_POLL = 0.1  # seconds; how late a cut or an interruption can be
_CHECK = 10.0  # seconds between writes to the stores
_JUDGE = 1.0  # seconds between verdicts on a curve


@dataclass(frozen=True)
class Outcome:
    """How a trial ended. One that was ``interrupted`` is tried again. ``fatal`` ends the study."""

    state: TrialState
    reason: str | None = None
    dev: dict[str, Any] | None = None
    details: dict[str, Any] = field(default_factory=dict)
    too_costly: bool = False
    interrupted: bool = False
    fatal: Exception | None = None

    @classmethod
    def of(cls, message: Failure | dict[str, Any], at_most: Mapping[str, float]) -> "Outcome":
        if isinstance(message, dict):
            dev, details = message["system"]["dev"], message["details"]
            if not math.isfinite(dev["wer"]):
                return cls(TrialState.FAIL, f"Its dev WER is {dev['wer']}.")
            metrics = details["metrics"]
            for name in at_most.keys() - metrics.keys():
                return cls.of(
                    Failure("input", str(unknown("metric in --at-most", name, metrics))), {}
                )
            over = [
                f"{n} is {metrics[n]:.4g}, over {x:g}" for n, x in at_most.items() if metrics[n] > x
            ]
            return cls(
                TrialState.COMPLETE, f"Its {' and '.join(over)}." if over else None, dev, details
            )
        if message.kind == "cut":
            return cls(TrialState.PRUNED, message.reason, too_costly=True)
        fatal = {
            "input": InputError(message.reason),
            "machine": StudyError(f"{message.reason} Make room; the same command resumes."),
        }.get(message.kind)
        return cls(
            TrialState.FAIL, message.reason, interrupted=message.kind != "error", fatal=fatal
        )


@dataclass
class Supervisor:
    """``halt`` is asked often, and returns an outcome when the study must end at once."""

    task: Task
    trial: optuna.Trial
    tracker: Tracker
    run: Run
    ledger: Ledger
    options: SearchOptions
    halt: Callable[[], Outcome | None]
    _reported: int = -1

    def watch(self) -> Outcome:
        """Run the trial until it ends or is stopped."""
        checked = beaten = time.monotonic()
        ledger, limit, news, judged = self.ledger, self.options.trial_limit or math.inf, False, 0.0
        with Worker(self.task) as worker:
            while not (outcome := self.halt()):
                message = worker.receive(_POLL)
                if isinstance(message, Failure | dict):
                    return Outcome.of(message, self.options.at_most)
                if message and message.kind in ("step", "done"):
                    news = self._take(message, news)
                elif message:
                    ledger.add(message)
                now, progress = time.monotonic(), ledger.progress
                over = ledger.cost / (progress or 1) > limit
                if over or now - checked > _CHECK or (news and now - judged > _JUDGE):
                    record_cost(self.trial, ledger.cost, progress=progress)
                    if (over or news) and self.trial.should_prune():
                        return Outcome(TrialState.PRUNED, prune_reason(self.trial))
                    self.tracker.flush(self.run)
                    checked, judged, news = now, now if news else judged, False
                if now - beaten > HEARTBEAT:
                    self.trial.set_user_attr(OWNER, this_tuner())
                    beaten = now
            return outcome

    def _take(self, event: Event, news: bool) -> bool:
        """Record an event, and say whether the pruners now have a point to judge."""
        if event.kind == "done":
            self.task.experiment.store.use(event)  # until it is known whether this is the best
        if not (record := self.ledger.add(event)) or event.kind == "done":
            return False
        self.run.log({f"{record.name}.{k}": v for k, v in event.metrics.items()}, event.step)
        if CURVE not in event.metrics:
            return news
        self._reported = max(event.step, self._reported + 1)  # a later stage continues the curve
        self.trial.report(event.metrics[CURVE], self._reported)
        return not event.cached and event.step != event.steps  # cutting those would save nothing

    def close(self, outcome: Outcome) -> FrozenTrial:
        """Record ``outcome`` in both stores."""
        trial = self.trial
        record_cost(trial, self.ledger.cost, cut=outcome.too_costly)
        done = {k: r.seconds for k, r in self.ledger.stages.items() if r.last.kind == "done"}
        if done:
            names = self.task.experiment.dependencies(trial.params)
            stages = [(names[key], done[key]) for key in done.keys() & names.keys()]
            record_stages(trial, stages, whole=outcome.state == TrialState.COMPLETE)
        attributes = {
            STAGES: self.ledger.summary(),
            DEV: outcome.dev,
            DETAILS: outcome.details,
            LIMIT: self.options.trial_limit,
            REASON: outcome.reason,
            INTERRUPTED: outcome.interrupted,
        }
        for key, value in attributes.items():
            if value:
                trial.set_user_attr(key, value)
        for name, most in self.options.at_most.items() if outcome.dev else ():
            trial.set_constraint(name, outcome.details["metrics"][name] - most)
        trial.study.tell(trial, outcome.dev["wer"] if outcome.dev else None, outcome.state)
        frozen = trial.study._storage.get_trial(trial._trial_id)
        self.tracker.end(self.run, frozen)
        return frozen
