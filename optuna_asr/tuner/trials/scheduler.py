"""Threads that each supervise one trial at a time, until the search is done."""

import math
import re
import threading
import time
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import replace

import optuna
from optuna.exceptions import UpdateFinishedTrialError
from optuna.samplers import BruteForceSampler
from optuna.trial import FrozenTrial, TrialState

from optuna_asr import private_api
from optuna_asr.errors import StudyError
from optuna_asr.search import feasible
from optuna_asr.terminal import plural
from optuna_asr.tuner.study import recovery
from optuna_asr.tuner.study.standings import best_trial, is_start
from optuna_asr.tuner.trials.context import StudyContext
from optuna_asr.tuner.trials.outcome import Outcome
from optuna_asr.tuner.trials.progress import Progress
from optuna_asr.tuner.trials.samplers import pruner_for, sampler_for
from optuna_asr.tuner.trials.supervisor import Supervisor
from optuna_asr.tuner.workers.task import Failure

SUPERSEDED = "Another tuner has changed the study's code, data or ranges, so this one stops."
_INTERRUPTED = Outcome.of_interruption("The study was interrupted.")
_OUT_OF_TIME = Outcome(TrialState.PRUNED, reason="The study's budget ran out.", interrupted=True)
_ALIKE = 3  # first trials that fail in the same way, after which no more are tried
_MAX_ATTEMPTS = 10  # at a point that is pre-empted, after which it counts as failed
_MAX_PROMISING = 6  # points that did well before a change, and are run again at once


class Scheduler:
    def __init__(self, context: StudyContext) -> None:
        self._context = context
        self._spec = spec = context.spec
        self._stored = stored = context.stored
        self._stop = threading.Event()
        self._lock = threading.Lock()
        self._began = time.monotonic() - stored.seconds

        guidance = context.guidance
        # An exhaustive sampler would take a guide's point as done.
        is_exhaustive = isinstance(spec.sampler, BruteForceSampler)
        for_sampler = guidance.competing if is_exhaustive else guidance.guided
        sampler = sampler_for(spec, [], self._budget_left)
        self._sampled = private_api.StudyView(stored.study, for_sampler, sampler)
        self._judged = private_api.StudyView(stored.study, guidance.competing, sampler)
        self._pruner = pruner_for(spec)

        promising = min(max((spec.max_trials or 10**9) // 3, 1), _MAX_PROMISING)
        with context.database.lock():
            self._agenda = recovery.Agenda(
                stored, spec.trial_limit, guidance.most_promising(promising)
            )
            trials = stored.trials()
            context.pin_start_and_best()
        done = self._agenda.counted(trials)
        if done:
            after = plural(done, "trial")
            context.terminal.say(f"Resuming after {after}. --trials and --budget are totals.")
        best = best_trial(trials)
        best_wer = best.values[0] if best else math.inf
        self._progress = Progress(spec, context.terminal, done, best_wer, self._budget_left)
        self._first_failures: list[str] | None = None if best else []

    def run(self) -> None:
        workers = self._spec.workers
        with self._progress.shown(), ThreadPoolExecutor(workers) as pool:
            try:
                loops = [pool.submit(self._loop, slot) for slot in range(workers)]
                while True:
                    ended, running = wait(loops, timeout=1.0, return_when=FIRST_EXCEPTION)
                    if not running or any(loop.exception() for loop in ended):
                        break
                    self._progress.refresh()
            finally:
                self._stop.set()
        for loop in loops:
            loop.result()

    def _budget_left(self) -> float:
        return max((self._spec.budget or math.inf) - (time.monotonic() - self._began), 0.0)

    def _halt(self) -> Outcome | None:
        if self._stop.is_set():
            return _INTERRUPTED
        return None if self._budget_left() else _OUT_OF_TIME

    def _loop(self, slot: int) -> None:
        while trial := self._ask():
            self._run_trial(trial, slot)

    def _ask(self) -> optuna.Trial | None:
        """Begin the next trial, if any. One at a time, so the sampler sees all that are running."""
        context = self._context
        with context.database.lock():
            if self._halt() or self._sampled.stopped:
                return None
            if self._stored.is_superseded():
                raise StudyError(SUPERSEDED)
            trials = recovery.close_abandoned(self._stored)
            context.reviewer.review(trials)
            self._agenda.drop_start_if_begun(trials)
            is_full = self._agenda.counted(trials) >= (self._spec.max_trials or math.inf)
            if is_full and not self._agenda.lacks_start:
                return None
            self._agenda.queue_next(trials)
            self._sampled.sampler = sampler_for(self._spec, trials, self._budget_left)
            trial = self._sampled.ask()
            context.tuner.claim(trial)
            self._stored.set_origin(trial, key=None)
            for name, search in context.experiment.space.items():
                private_api.suggest(trial, name, search)
            return trial

    def _run_trial(self, trial: optuna.Trial, slot: int) -> None:
        context = self._context
        supervisor = Supervisor(context, trial, slot, self._should_prune, self._halt)
        context.tracker.begin(private_api.stored_trial(trial.study, trial))
        self._progress.started(trial.number, supervisor.times)
        try:
            outcome = self._outcome_of(trial, supervisor)
            finished = supervisor.close(outcome)
        except UpdateFinishedTrialError:  # this tuner was suspended, and taken for dead
            outcome = Outcome.of_interruption("Another tuner took it over.")
        else:
            self._keep(finished)
        supervisor.release()
        context.evictor.added(supervisor.times.bytes_written)
        with self._lock:
            self._stored.seconds = time.monotonic() - self._began
            if outcome.fatal:
                raise outcome.fatal
            self._progress.finished(
                trial.number, trial.params, outcome, supervisor.dependencies, supervisor.log
            )
            self._stop_if_hopeless(outcome)

    def _should_prune(self, trial: FrozenTrial) -> bool:
        return self._pruner.prune(self._judged, trial)

    def _outcome_of(self, trial: optuna.Trial, supervisor: Supervisor) -> Outcome:
        """Run a trial, and decide whether its point is to be tried again."""
        try:
            outcome = supervisor.run()
        except UpdateFinishedTrialError:
            raise
        except Exception as error:  # the tuner's own trouble, which no later trial would escape
            return Outcome.of_interruption(Failure.of(error).reason, fatal=error)
        if outcome.fatal or self._halt() or not (outcome.interrupted or outcome.killed):
            return outcome
        trials = self._stored.trials()
        attempts = recovery.attempts(trials, trial.number)
        if outcome.killed and attempts == 1 and is_start(self._stored, trials[trial.number]):
            # Without the start there is nothing to compare the winner with.
            return Outcome.of_interruption(f"{outcome.reason} The start is tried again.")
        if outcome.interrupted and attempts >= _MAX_ATTEMPTS:
            return replace(outcome, interrupted=False)
        return outcome

    def _keep(self, trial: FrozenTrial) -> None:
        """Pass a finished trial on to MLflow, and keep it in the cache if it is the best."""
        context = self._context
        if self._stored.is_superseded():
            context.reviewer.disqualify(trial)
        context.reviewer.accept(trial)
        with self._lock:
            is_complete = trial.state == TrialState.COMPLETE
            is_best = is_complete and feasible(trial) and trial.values[0] < self._progress.best
            if is_best:
                self._progress.best = trial.values[0]
            context.tracker.end(trial, is_best)
        if is_best or (is_complete and is_start(self._stored, trial)):
            with context.database.lock():
                context.pin_start_and_best()

    def _stop_if_hopeless(self, outcome: Outcome) -> None:
        """Give up if this tuner's first trials fail alike and the study has no result."""
        failures = self._first_failures
        if failures is None or outcome.interrupted:
            return
        if outcome.state != TrialState.FAIL:
            self._first_failures = None
            return
        first_line = (outcome.reason or "").partition("\n")[0]
        failures.append(re.sub(r"[-+.\d]+", "", first_line))
        # A quick failure can overtake a first trial that is going well.
        enough = _ALIKE + self._spec.workers - 1
        if len(failures) >= enough and len(set(failures)) == 1:
            raise StudyError(
                f"The first {len(failures)} trials all failed alike, so no more are tried. "
                f"{outcome.reason} Once that is mended, the same command starts again."
            )
