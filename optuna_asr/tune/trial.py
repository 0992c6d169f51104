"""Supervising one trial: its worker's events go to the pruners, Optuna and MLflow."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import optuna
from optuna.trial import TrialState

from optuna_asr.flow import Event
from optuna_asr.search import prune_reason, record_cost, record_stages
from optuna_asr.tune.experiment import Experiment
from optuna_asr.tune.ledger import Ledger
from optuna_asr.tune.process import Worker
from optuna_asr.tune.study import DEV, INTERRUPTED, LIMIT, REASON, STAGES
from optuna_asr.tune.tracking import Run
from optuna_asr.tune.worker import Failure

CURVE = "dev_wer"  # Optuna keeps one learning curve a trial
_POLL = 0.1  # seconds; how late a cut or an interruption can be
_CHECK = 1.0  # seconds between writes to the stores
# MLflow has no status for a pruned run.
_STATUS = {TrialState.COMPLETE: "FINISHED", TrialState.PRUNED: "KILLED", TrialState.FAIL: "FAILED"}


@dataclass(frozen=True)
class Outcome:
    """How a trial ended. One that was ``interrupted`` is tried again when the study resumes."""

    state: TrialState
    reason: str | None = None
    dev: dict[str, Any] | None = None
    too_costly: bool = False
    interrupted: bool = False
    bad_input: bool = False

    @classmethod
    def of(cls, message: Failure | dict[str, Any]) -> "Outcome":
        if isinstance(message, dict):
            if math.isfinite(wer := message["dev"]["wer"]):
                return cls(TrialState.COMPLETE, dev=message["dev"])
            return cls(TrialState.FAIL, f"Its dev WER is {wer}.")
        if message.kind == "memory":
            return cls(TrialState.PRUNED, message.reason, too_costly=True)
        bad_input = message.kind == "input"
        return cls(TrialState.FAIL, message.reason, interrupted=bad_input, bad_input=bad_input)


@dataclass
class Supervisor:
    """``halt`` is asked often, and returns an outcome when the study must end at once."""

    experiment: Experiment
    trial: optuna.Trial
    run: Run
    ledger: Ledger
    limit: float | None
    halt: Callable[[], Outcome | None]
    _reported: int = -1

    def watch(self, log: Path) -> Outcome:
        """Run the trial until it ends or is stopped."""
        checked = time.monotonic()
        with Worker(self.experiment, self.trial.params, False, log) as worker:
            while not (outcome := self.halt()):
                message = worker.receive(_POLL)
                if isinstance(message, Failure | dict):
                    return Outcome.of(message)
                news = message is not None and self._take(message)
                over = self.limit is not None and self.ledger.cost > self.limit
                if news or over or time.monotonic() - checked > _CHECK:
                    record_cost(self.trial, self.ledger.cost, progress=self.ledger.progress)
                    if self.trial.should_prune():
                        return Outcome(TrialState.PRUNED, prune_reason(self.trial))
                    self.run.flush()
                    checked = time.monotonic()
            return outcome

    def _take(self, event: Event) -> bool:
        """Record an event, and say whether it gave the pruners a new point to judge."""
        record = self.ledger.add(event)
        if record and event.kind == "done":
            self.run.log({f"seconds.{record.name}": event.seconds})
        if not record or event.kind != "step":
            return False
        self.run.log({f"{record.name}.{k}": v for k, v in event.metrics.items()}, event.step)
        if CURVE not in event.metrics:
            return False
        self._reported = max(event.step, self._reported + 1)  # a later stage continues the curve
        self.trial.report(event.metrics[CURVE], self._reported)
        return not event.cached and event.step != event.steps  # cutting those would save nothing

    def close(self, outcome: Outcome) -> float:
        """Record ``outcome`` in both stores, and return the trial's cost."""
        trial, cost = self.trial, self.ledger.cost
        record_cost(trial, cost, cut=outcome.too_costly)
        done = {k: r.seconds for k, r in self.ledger.stages.items() if r.last.kind == "done"}
        if done:
            names = self.experiment.dependencies(trial.params)
            stages = [(names[key], done[key]) for key in done.keys() & names.keys()]
            record_stages(trial, stages, whole=outcome.state == TrialState.COMPLETE)
        attributes = {
            STAGES: self.ledger.summary(),
            DEV: outcome.dev,
            LIMIT: self.limit,
            REASON: outcome.reason,
            INTERRUPTED: outcome.interrupted,
        }
        for key, value in attributes.items():
            if value:
                trial.set_user_attr(key, value)
        trial.study.tell(trial, outcome.dev["wer"] if outcome.dev else None, outcome.state)
        self.run.log({"cost": cost})
        self.run.log_score("dev", outcome.dev or {})
        self.run.end(
            _STATUS[outcome.state], state=outcome.state.name.lower(), reason=outcome.reason
        )
        return cost
