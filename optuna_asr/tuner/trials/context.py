"""What a study's trials share: the stores, the workers, and their room in the cache."""

from collections.abc import Mapping
from pathlib import Path

from optuna_asr.flow import Plan, Value
from optuna_asr.flow.eviction import CacheEvictor, pin
from optuna_asr.processes import gpu_shares
from optuna_asr.terminal import Terminal
from optuna_asr.tuner import units
from optuna_asr.tuner.experiment import Purpose
from optuna_asr.tuner.results import Evaluation
from optuna_asr.tuner.spec.options import StudySpec, Unit
from optuna_asr.tuner.study import catalogue
from optuna_asr.tuner.study.database import StudyDatabase
from optuna_asr.tuner.study.opening import OpenStudy
from optuna_asr.tuner.study.standings import best_trial, start_trial
from optuna_asr.tuner.study.tuners import Tuner
from optuna_asr.tuner.tracking.tracker import Tracker
from optuna_asr.tuner.workers.process import ForkServer, Worker
from optuna_asr.tuner.workers.task import Task


def export_folder(spec: StudySpec, study_name: str) -> Path:
    return spec.export or Path("models", catalogue.file_name(study_name))


class StudyContext:
    """One tuner's run of one study."""

    def __init__(
        self,
        spec: StudySpec,
        opened: OpenStudy,
        database: StudyDatabase,
        tuner: Tuner,
        server: ForkServer,
        tracker: Tracker,
        terminal: Terminal,
    ) -> None:
        self.spec = spec
        self.stored = opened.stored
        self.experiment = opened.experiment
        self.reviewer = opened.reviewer
        self.guidance = opened.guidance
        self.database = database
        self.tuner = tuner
        self.tracker = tracker
        self.terminal = terminal
        self.evictor = CacheEvictor(self.experiment.store, spec.cache_limit)
        self._server = server
        about = self.stored.about
        logs = catalogue.log_folder(self.stored)
        assert logs and about.id
        self._logs = logs
        self._study_id = about.id
        logs.mkdir(parents=True, exist_ok=True)
        gpu_is_chosen = bool(spec.launcher) or ":" in spec.device  # by the scheduler, or the user
        self._gpus = [{}] * spec.workers if gpu_is_chosen else gpu_shares(spec.workers)

    @property
    def unit(self) -> Unit | None:
        """How a command's WER is read if it does not say, once that is known."""
        return self.spec.metric_unit or self.stored.unit

    def in_percent(self, evaluation: Evaluation) -> Evaluation:
        if not units.is_unsettled(evaluation):
            return evaluation
        with self.database.lock():
            known = self.unit
            evaluation, unit = units.settle(evaluation, known, self.terminal)
            if unit != known:
                self.stored.unit = unit
        return evaluation

    def log_of(self, number: int) -> Path:
        return catalogue.trial_log(self._logs, number)

    def task(
        self, number: int, params: Mapping[str, Value], plan: Plan, purpose: Purpose, slot: int = 0
    ) -> Task:
        """Describe the evaluation of a trial. ``slot`` is the number of the worker that runs it."""
        self._logs.mkdir(parents=True, exist_ok=True)
        return Task(
            experiment=self.experiment.with_own_store(),
            params=dict(params),
            key=self.experiment.final_key(plan),
            plan=plan if self.experiment.wrapped else None,
            purpose=purpose,
            log=self.log_of(number),
            env=self._gpus[slot],
        )

    def start_worker(self, task: Task) -> Worker:
        return Worker(self._server, task, self.spec.launcher)

    def pin_start_and_best(self) -> None:
        """Keep what those two are made of in the cache. The caller holds the database's lock."""
        trials = self.stored.trials()
        finals = self.stored.finals
        folders = set()
        for trial in filter(None, (start_trial(self.stored, trials), best_trial(trials))):
            if evaluation := self.stored.record_of(trial).evaluation:
                folders.update(evaluation.folders)
            if trial.number in finals:
                folders.update(finals[trial.number].evaluation.folders)
        pin(self.experiment.store, self._study_id, sorted(folders))
