"""Threads that each supervise one worker process at a time, until the study is done."""

import math
import re
import threading
import time
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import replace

import optuna
from optuna.exceptions import UpdateFinishedTrialError
from optuna.trial import FrozenTrial, TrialState

from optuna_asr.errors import StudyError
from optuna_asr.search import feasible
from optuna_asr.tune import recovery
from optuna_asr.tune.display import Progress, say
from optuna_asr.tune.ledger import Ledger
from optuna_asr.tune.records import OWNER, SECONDS, start_and_best
from optuna_asr.tune.storage import Storage
from optuna_asr.tune.study import sampler_for
from optuna_asr.tune.tracking import Tracker
from optuna_asr.tune.trial import Outcome, Supervisor
from optuna_asr.tune.worker import Failure
from optuna_asr.tune.workplace import Workplace

_INTERRUPTED = Outcome(TrialState.FAIL, "The study was interrupted.", interrupted=True)
_OUT_OF_TIME = Outcome(TrialState.PRUNED, "The study's budget ran out.", interrupted=True)
_ALIKE = 3  # first trials that fail in the same way, after which no more are tried
_PREEMPTIONS = 10  # of one point, after which it counts as failed


class Scheduler:
    def __init__(self, place: Workplace, storage: Storage, tracker: Tracker) -> None:
        self._place, self._storage, self._tracker = place, storage, tracker
        self._study, self._options = place.study, place.options
        self._began = time.monotonic() - self._study.user_attrs.get(SECONDS, 0.0)
        self._stop, self._lock = threading.Event(), threading.Lock()
        with storage.turn():
            self._forgiven = recovery.forgive(self._study)
            trials = recovery.recover(self._study, self._options.trial_limit, self._forgiven)
        if done := recovery.counted(trials, self._forgiven):
            say(f"Resuming after {done} trials. --trials and --budget are totals.")
        best = start_and_best(trials).get("best")
        self._best = best.values[0] if best else math.inf
        self._start = trials[0].system_attrs.get("fixed_params")
        self._failures: list[str] | None = None if best else []
        self._progress = Progress(self._options, done, self._remaining, lambda: self._best)

    def run(self) -> None:
        with self._progress, ThreadPoolExecutor(self._options.workers) as pool:
            try:
                loops = [pool.submit(self._loop, slot) for slot in range(self._options.workers)]
                wait(loops, return_when=FIRST_EXCEPTION)
            finally:
                self._stop.set()
        for loop in loops:
            loop.result()

    def _remaining(self) -> float:
        return max((self._options.budget or math.inf) - (time.monotonic() - self._began), 0.0)

    def _halt(self) -> Outcome | None:
        return _INTERRUPTED if self._stop.is_set() else None if self._remaining() else _OUT_OF_TIME

    def _ask(self) -> optuna.Trial | None:
        """Begin the next trial, if any. One at a time, so the sampler sees all that are running."""
        study, options, experiment = self._study, self._options, self._place.experiment
        with self._storage.turn():
            if self._halt():
                return None
            trials = recovery.recover(study, options.trial_limit, self._forgiven)
            if options.trials and recovery.counted(trials, self._forgiven) >= options.trials:
                return None
            remaining = self._remaining if options.budget else None
            study.sampler = sampler_for(options, experiment.seed, len(trials), remaining)
            trial = study.ask()
            trial.set_user_attr(OWNER, recovery.this_tuner())
            for name, search in experiment.space.items():
                trial._suggest(name, search)  # as ask(space) would, but with the owner on record
            return trial

    def _loop(self, slot: int) -> None:
        while trial := self._ask():
            task, ledger = self._place.task(trial.number, trial.params, False, slot), Ledger()
            run = self._tracker.begin(trial._cached_frozen_trial)
            self._progress.started(trial.number, ledger)
            supervisor = Supervisor(
                task, trial, self._tracker, run, ledger, self._options, self._halt
            )
            try:
                outcome = self._watch(supervisor)
                frozen = supervisor.close(outcome)
            except UpdateFinishedTrialError:  # this tuner was suspended, and taken for dead
                outcome = Outcome(TrialState.FAIL, "Another tuner took it over.", interrupted=True)
            else:
                self._keep_if_best(frozen)
            task.experiment.store.release()
            self._place.evictor.added(ledger.written)
            with self._lock:
                self._study.set_user_attr(SECONDS, time.monotonic() - self._began)
                if outcome.fatal:
                    raise outcome.fatal
                self._progress.finished(trial.number, trial.params, outcome, ledger.cost, task.log)
                self._stop_if_hopeless(outcome)

    def _watch(self, supervisor: Supervisor) -> Outcome:
        try:
            outcome = supervisor.watch()
        except UpdateFinishedTrialError:
            raise
        except Exception as error:  # the tuner's own trouble, which no later trial would escape
            return Outcome(TrialState.FAIL, Failure.of(error).reason, interrupted=True, fatal=error)
        if outcome.interrupted and not outcome.fatal and not self._halt():
            trials = self._study.get_trials(deepcopy=False)
            if recovery.attempts(trials, supervisor.trial.number) >= _PREEMPTIONS:
                return replace(outcome, interrupted=False)
        return outcome

    def _keep_if_best(self, trial: FrozenTrial) -> None:
        if trial.state != TrialState.COMPLETE:
            return
        with self._lock:
            better = feasible(trial) and trial.values[0] <= self._best
            if better:
                self._best = trial.values[0]
                self._tracker.parent.log({"best_dev_wer": self._best}, trial.number)
                self._tracker.flush(self._tracker.parent)
        if better or trial.params == self._start:
            with self._storage.turn():
                self._place.pin()

    def _stop_if_hopeless(self, outcome: Outcome) -> None:
        """Give up if this tuner's first trials fail alike and the study has no result."""
        if self._failures is None or outcome.interrupted:
            return
        if outcome.state != TrialState.FAIL:
            self._failures = None
            return
        self._failures.append(re.sub(r"[-+.\d]+", "", outcome.reason or ""))
        # A quick failure can overtake a first trial that is going well.
        if (
            len(self._failures) >= _ALIKE + self._options.workers - 1
            and len(set(self._failures)) == 1
        ):
            raise StudyError(
                f"The first {len(self._failures)} trials all failed alike, so no more are tried. "
                f"{outcome.reason} Once that is mended, the same command starts again."
            )
