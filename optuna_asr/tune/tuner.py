"""``optuna-asr tune``: run trials until the study is done, then compare its start and its best."""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from typing import Any
from urllib.parse import quote

import optuna
from filelock import FileLock
from optuna.trial import TrialState

from optuna_asr.errors import InputError, StudyError
from optuna_asr.tune import process
from optuna_asr.tune import study as studies
from optuna_asr.tune.compare import compare
from optuna_asr.tune.display import Progress, say
from optuna_asr.tune.experiment import Experiment
from optuna_asr.tune.ledger import Ledger
from optuna_asr.tune.options import SearchOptions
from optuna_asr.tune.space import describe
from optuna_asr.tune.tracking import Run, Tracker
from optuna_asr.tune.trial import Outcome, Supervisor
from optuna_asr.tune.worker import Failure

_INTERRUPTED = Outcome(TrialState.FAIL, "The study was interrupted.", interrupted=True)
_OUT_OF_TIME = Outcome(TrialState.PRUNED, "The study's budget ran out.", interrupted=True)


def tune(experiment: Experiment, options: SearchOptions) -> dict[str, Any]:
    if not experiment.space:
        raise InputError("No parameter is left to search. Add --space, or use `optuna-asr run`.")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    with FileLock(experiment.store.root.with_name("setup.lock")):  # SQLite races when created
        study = studies.open_study(experiment, options)
        process.warm_up(experiment.recipe.preload)
        tracker = Tracker(say)
        for trial in studies.recover(study, options.trial_limit):
            if run := tracker.resume(trial.user_attrs.get(studies.MLFLOW_RUN)):
                run.end("FAILED", state="fail", reason="Its tuner was killed.")
        parent = tracker.resume(study.user_attrs.get(studies.MLFLOW_RUN))
        parent = parent or tracker.start(
            study.study_name, studies.definition(experiment), {"study": study.study_name}
        )
        study.set_user_attr(studies.MLFLOW_RUN, parent.id)

    if experiment.corpus:
        say(experiment.corpus.summary)
    ranges = ", ".join(f"{name}={describe(search)}" for name, search in experiment.space.items())
    say(f"Study {study.study_name}: {options.sampler} over {ranges}")
    if done := studies.counted(study):
        say(f"Resuming after {done} trials. --trials and --budget are totals.")

    search = _Search(experiment, options, study, tracker, parent)
    status = "FAILED"
    try:
        with _terminate_as_interrupt():
            search.run()
            result = compare(experiment, study, tracker, parent, search.logs)
        status = "FINISHED"
        return result
    except KeyboardInterrupt:
        status = "KILLED"
        raise StudyError("Interrupted. The same command resumes the study.") from None
    finally:
        parent.end(status)


@contextlib.contextmanager
def _terminate_as_interrupt() -> Iterator[None]:
    handler = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, handler)


class _Search:
    """Threads that each supervise one worker process at a time. Only they write to the stores."""

    def __init__(
        self,
        experiment: Experiment,
        options: SearchOptions,
        study: optuna.Study,
        tracker: Tracker,
        parent: Run,
    ) -> None:
        self._experiment, self._options, self._study = experiment, options, study
        self._tracker, self._parent = tracker, parent
        self.logs = (
            experiment.store.root.with_name("logs") / f"study-{quote(study.study_name, '')[:200]}"
        )
        self._began = time.monotonic() - study.user_attrs.get(studies.SECONDS, 0.0)
        self._lock, self._stop = threading.Lock(), threading.Event()
        remaining = self._remaining if options.budget else None
        study.sampler = studies.make_sampler(study, options, experiment.seed, remaining)
        complete = study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])
        best = min((trial.values[0] for trial in complete), default=None)
        self._progress = Progress(options, studies.counted(study), best, self._remaining)

    def run(self) -> None:
        with self._progress, ThreadPoolExecutor(self._options.workers) as pool:
            try:
                loops = [pool.submit(self._loop) for _ in range(self._options.workers)]
                wait(loops, return_when=FIRST_EXCEPTION)
            finally:
                self._stop.set()
        for loop in loops:
            loop.result()

    def _remaining(self) -> float:
        return max((self._options.budget or float("inf")) - (time.monotonic() - self._began), 0.0)

    def _halt(self) -> Outcome | None:
        return _INTERRUPTED if self._stop.is_set() else None if self._remaining() else _OUT_OF_TIME

    def _ask(self) -> optuna.Trial | None:
        """Begin the next trial, if any. One at a time, so the sampler sees all that are running."""
        with self._lock:
            limit = self._options.trials
            if self._halt() or (limit and studies.counted(self._study) >= limit):
                return None
            trial = self._study.ask()
            trial.set_user_attr(studies.OWNER, studies.this_tuner())
            for name, search in self._experiment.space.items():
                trial._suggest(name, search)  # as ask(space) would, but with the owner on record
            return trial

    def _loop(self) -> None:
        while trial := self._ask():
            tags = {"mlflow.parentRunId": self._parent.id, "study": self._study.study_name}
            params = self._experiment.start | trial.params
            run = self._tracker.start(
                f"trial-{trial.number}", params, tags | {"trial": trial.number}
            )
            trial.set_user_attr(studies.MLFLOW_RUN, run.id)
            ledger, log = Ledger(), self.logs / f"trial-{trial.number}.log"
            self._progress.started(trial.number, ledger)
            supervisor = Supervisor(
                self._experiment, trial, run, ledger, self._options.trial_limit, self._halt
            )
            try:
                outcome = supervisor.watch(log)
            except Exception as error:  # the tuner's own trouble, which no later trial would escape
                supervisor.close(
                    Outcome(TrialState.FAIL, Failure.of(error).reason, interrupted=True)
                )
                raise
            cost = supervisor.close(outcome)
            with self._lock:
                self._study.set_user_attr(studies.SECONDS, time.monotonic() - self._began)
                if outcome.bad_input:
                    raise InputError(outcome.reason)
                best = self._progress.finished(trial.number, trial.params, outcome, cost, log)
                if best is not None:
                    self._parent.log({"best_dev_wer": best}, trial.number)
