"""A study in MLflow: a parent run, and a nested run for each trial."""

import contextlib
import itertools
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from mlflow.entities import Param, Run
from mlflow.exceptions import MlflowException
from optuna.trial import FrozenTrial, TrialState

from optuna_asr.search import feasible
from optuna_asr.search.cost import spent_by
from optuna_asr.tuner.study import catalogue, standings
from optuna_asr.tuner.study.database import StudyDatabase
from optuna_asr.tuner.study.records import REPLACED_BY, StoredStudy, is_interrupted
from optuna_asr.tuner.study.tuners import is_orphaned, owner_of, tuners_of
from optuna_asr.tuner.tracking.client import (
    PARENT,
    Client,
    Timed,
    points_of,
    score_metrics,
    valid_key,
)
from optuna_asr.tuner.tracking.messages import Point, RunStatus, now
from optuna_asr.tuner.tracking.result import log_result
from optuna_asr.tuner.tracking.store import open_experiment

_MAX_LOG_BYTES = 20_000_000  # of a longer log, the end is kept
_A_DAY = 86_400_000  # milliseconds; for clocks in other time zones


class Mirror:
    """Writes a study to the store at ``uri``. Any method may raise if the store fails.

    Args:
        timed: Is entered for each call to the store, with the extra seconds that it may need.
        tuner_is_dead: Says when to leave the missed trials to the next tuner.
    """

    def __init__(
        self,
        stored: StoredStudy,
        database: StudyDatabase,
        uri: str,
        timed: Timed = lambda seconds: contextlib.nullcontext(),
        tuner_is_dead: Callable[[], bool] = lambda: False,
    ) -> None:
        self._stored = stored
        self._database = database
        self._client = Client(uri, timed)
        self._tuner_is_dead = tuner_is_dead
        self._logs = catalogue.log_folder(stored)
        self._token: str | None = None
        self._open_runs: dict[int, str] = {}
        self._closed: set[int] = set()
        self.parent = self._find_parent()

    # The study's run

    def resume(self, token: str, reported: Collection[int]) -> None:
        """Mark the study as running, and log what earlier tuners left out.

        Args:
            token: This tuner's. Its trials are logged as it reports them.
            reported: Those that it has reported in vain.
        """
        self._token = token
        if self.parent is None:
            self._create_parent()
        assert self.parent
        self._client.update_run(self._parent_id, status="RUNNING")
        revision = str(len(self._stored.revisions))
        tags = {f"study.{name}": x for name, x in self._stored.definition.summary().items()}
        self._catch_up(reported)
        if self.parent.data.tags.get("revision") != revision:
            self._retag_trials()
        self._client.write(self._parent_id, tags=tags | {"revision": revision})
        trials = self._stored.trials()
        if best := standings.best_trial(trials):
            self.name_best(best, step=_last_finished(trials))
        elif "best_trial" in self.parent.data.tags:
            self._client.write(self._parent_id, tags={"best_trial": "none"})

    def name_best(self, trial: FrozenTrial, step: int) -> None:
        """MLflow shows the value at a metric's highest ``step``."""
        points = points_of({"best_dev_wer": trial.values[0]}, step)
        self._client.write(self._parent_id, points, {"best_trial": trial.number})

    def close(self, status: RunStatus) -> None:
        # Optuna never reads a finished trial again, and the tuner may have outdated one since.
        self._stored = catalogue.load(self._database, self._stored.name)
        trials = self._stored.trials()
        self._catch_up(reported=range(len(trials)))
        if status == "FINISHED":
            assert self.parent
            if any(REPLACED_BY in trial.user_attrs for trial in trials):
                self._retag_trials()
            log_result(self._client, self.parent, self._stored, step=_last_finished(trials))
        others = (t for token, t in tuners_of(self._stored.study).items() if token != self._token)
        if not any(tuner.is_alive() for tuner in others):
            self._client.set_terminated(self._parent_id, status)

    def abandon(self) -> None:
        """Close the runs that this process left open, now that its tuner has been killed."""
        for run_id in self._open_runs.values():
            self._client.set_terminated(run_id, "KILLED")
        if standings.status_of(self._stored).word != "running":
            self._client.set_terminated(self._parent_id, "KILLED")

    def close_if_stopped(self) -> None:
        """Close the runs of a study whose tuner and writer were both killed."""
        if self.parent is None or self.parent.info.status != "RUNNING":
            return
        if standings.status_of(self._stored).word != "running":
            for run in self._trial_runs("attributes.status = 'RUNNING'"):
                self._client.set_terminated(run.info.run_id, "KILLED")
            self._client.set_terminated(self._parent_id, "KILLED")

    @property
    def _parent_id(self) -> str:
        assert self.parent
        return self.parent.info.run_id

    @property
    def experiment_id(self) -> str:
        assert self.parent
        return self.parent.info.experiment_id

    def _find_parent(self) -> Run | None:
        for run_id in self._stored.mlflow_runs:
            try:
                run = self._client.get_run(run_id)
            except MlflowException as error:
                if error.error_code != "RESOURCE_DOES_NOT_EXIST":
                    raise
            else:
                if run.info.lifecycle_stage == "active":
                    return run
        return None

    def _create_parent(self) -> None:
        """No call to MLflow is made under the database's lock, which trials need too."""
        name = self._stored.name
        experiment = open_experiment(self._client)
        known = set(self._stored.mlflow_runs)
        self.parent = self._find_parent()
        if self.parent:
            return
        run = self._client.create_run(experiment, tags={"study": name}, run_name=name)
        while self.parent is None:
            with self._database.lock():
                is_first = set(self._stored.mlflow_runs) == known
                if is_first:
                    self._stored.set_mlflow_run(run.info.run_id, logged_trials=0)
                known = set(self._stored.mlflow_runs)
            self.parent = run if is_first else self._find_parent()
        if self.parent is not run:
            self._client.delete_run(run.info.run_id)

    # Trials' runs

    def begin_trial(self, trial: FrozenTrial) -> None:
        if trial.number in self._closed:
            return
        name = self._stored.name
        tags = {PARENT: self._parent_id, "study": name, "trial": str(trial.number)}
        run = self._client.create_run(
            self.experiment_id, _began(trial), tags, run_name=f"{name}-trial-{trial.number}"
        )
        self._open_runs[trial.number] = run.info.run_id
        self._log_params(run.info.run_id, trial)

    def add_points(self, number: int, points: Sequence[Point]) -> None:
        if number in self._open_runs:
            self._client.write(self._open_runs[number], points)

    def end_trial(self, trial: FrozenTrial) -> None:
        if trial.number in self._closed:
            return
        if trial.number not in self._open_runs:
            self._log_missed([trial], self._runs_by_trial([trial]))
            return
        run_id = self._open_runs.pop(trial.number)
        record = self._stored.record_of(trial)
        metrics = {f"seconds.{stage.name}": stage.seconds for stage in record.stages}
        metrics["cost"] = spent_by(trial)
        if record.evaluation:
            metrics |= record.evaluation.metrics | score_metrics("dev", record.evaluation.dev)
        self._client.write(run_id, points_of(metrics), self._tags_of(trial))
        self._upload_log(run_id, trial.number)
        ended = trial.datetime_complete and int(1000 * trial.datetime_complete.timestamp())
        self._client.set_terminated(run_id, _status_of(trial), ended)
        self._closed.add(trial.number)

    def _log_params(self, run_id: str, trial: FrozenTrial) -> None:
        params = [
            Param(valid_key(name), str(x)) for name, x in self._stored.params_of(trial).items()
        ]
        self._client.log_batch(run_id, params=params)

    def _tags_of(self, trial: FrozenTrial) -> dict[str, Any]:
        state = standings.kind_of(trial, tuners={})
        can_win = state == "complete" and feasible(trial)
        return {
            "state": state,
            "can_win": str(can_win).lower(),
            "reason": standings.reason_of(self._stored, trial),
        }

    def _retag_trials(self) -> None:
        """After a revision, say anew of each trial whether it is outdated or within the limits."""
        trials = self._stored.trials()
        for run in self._trial_runs():
            trial = trials[int(run.data.tags["trial"])]
            if trial.state.is_finished():
                tags = {name: value or "" for name, value in self._tags_of(trial).items()}
                changed = {n: x for n, x in tags.items() if run.data.tags.get(n, "") != x}
                self._client.write(run.info.run_id, tags=changed)

    def _upload_log(self, run_id: str, number: int) -> None:
        log = self._logs and catalogue.trial_log(self._logs, number)
        if not log or not log.is_file():
            return
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "trial.log")
            with log.open("rb") as source, copy.open("wb") as target:
                source.seek(max(log.stat().st_size - _MAX_LOG_BYTES, 0))
                shutil.copyfileobj(source, target)
            try:
                self._client.log_artifact(run_id, str(copy), upload_bytes=copy.stat().st_size)
            except Exception:  # a server may take runs, and keep artifacts out of this user's reach
                self._client.write(run_id, tags={"log": log})

    def _catch_up(self, reported: Collection[int]) -> None:
        """Log the finished trials that no live tuner is about to, and note how far that is."""
        first = self._stored.mlflow_runs.get(self._parent_id, 0)
        trials = self._stored.trials()[first:]
        doubtful = [t for t in trials if t.state.is_finished() and t.number not in self._closed]
        # Asked first: a tuner that ends after the search may have logged its trials by then.
        tuners = tuners_of(self._stored.study)
        with self._claim_orphans() as may_log_orphans:
            missed = []
            for trial in doubtful:
                owner = owner_of(trial, tuners)
                is_ours = owner is not None and owner.token == self._token
                is_orphan = is_orphaned(trial, tuners)
                if (is_orphan and may_log_orphans) or (is_ours and trial.number in reported):
                    missed.append(trial)
            runs = self._runs_by_trial(doubtful)
            self._closed |= {number for number, run in runs.items() if _is_closed(run)}
            self._log_missed(missed, runs)
        logged = list(itertools.takewhile(lambda trial: trial.number in self._closed, trials))
        if logged:
            with self._database.lock():
                self._stored.set_mlflow_run(self._parent_id, logged_trials=logged[-1].number + 1)

    @contextlib.contextmanager
    def _claim_orphans(self) -> Iterator[bool]:
        """Yield whether this tuner may log the trials of dead ones. Two would log each twice."""
        with self._database.lock():
            holder = tuners_of(self._stored.study).get(self._stored.mlflow_claim(self._parent_id))
            is_free = holder is None or holder.token == self._token or not holder.is_alive()
            if is_free:
                self._stored.set_mlflow_claim(self._parent_id, self._token or "")
        try:
            yield is_free
        finally:
            with self._database.lock():
                if self._stored.mlflow_claim(self._parent_id) == self._token:
                    self._stored.set_mlflow_claim(self._parent_id, "")

    def _log_missed(self, trials: Sequence[FrozenTrial], runs: Mapping[int, Run]) -> None:
        for trial in trials:
            if self._tuner_is_dead():
                return
            run = runs.get(trial.number)
            if run and _is_closed(run):
                continue
            if run:
                self._open_runs[trial.number] = run.info.run_id
                if not run.data.params:
                    self._log_params(run.info.run_id, trial)
            else:
                self.begin_trial(trial)
            curve = trial.intermediate_values.items()
            written = now()
            self.add_points(
                trial.number, [Point("curve.dev_wer", x, written, at) for at, x in curve]
            )
            self.end_trial(trial)

    def _trial_runs(self, condition: str | None = None) -> list[Run]:
        assert self.parent
        return self._client.trial_runs(self.parent, condition)

    def _runs_by_trial(self, trials: Sequence[FrozenTrial]) -> dict[int, Run]:
        if not trials:
            return {}
        since = min(map(_began, trials)) - _A_DAY
        runs = self._trial_runs(f"attributes.start_time >= {since}")
        return {int(run.data.tags["trial"]): run for run in runs}


def _status_of(trial: FrozenTrial) -> RunStatus:
    """MLflow has no status for a pruned run."""
    if trial.state == TrialState.COMPLETE:
        return "FINISHED"
    return "KILLED" if trial.state == TrialState.PRUNED or is_interrupted(trial) else "FAILED"


def _is_closed(run: Run) -> bool:
    """A run that was closed for a dead tuner lacks the trial's record."""
    return run.info.status != "RUNNING" and "state" in run.data.tags


def _last_finished(trials: Sequence[FrozenTrial]) -> int:
    return max((trial.number for trial in trials if trial.state.is_finished()), default=0)


def _began(trial: FrozenTrial) -> int:
    when = trial.datetime_start or trial.datetime_complete
    return int(1000 * when.timestamp()) if when else 0
