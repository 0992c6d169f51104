"""MLflow: a parent run for the study, and a nested run for each trial.

One thread writes, behind the study. Optuna has every result, so what MLflow misses while it cannot
be reached, or because a tuner was killed, is logged from there later.
"""

import itertools
import math
import os
import re
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

import optuna
from optuna.trial import FrozenTrial, TrialState

from optuna_asr.errors import brief
from optuna_asr.search import cost_of
from optuna_asr.tune import records
from optuna_asr.tune.recovery import is_ours, orphaned
from optuna_asr.tune.storage import Storage, create_whole, sqlite_file

EXPERIMENT = "optuna-asr"
_RETRY = 60.0  # seconds after a failure
# MLflow has no status for a pruned run.
_STATUS = {TrialState.COMPLETE: "FINISHED", TrialState.PRUNED: "KILLED", TrialState.FAIL: "FAILED"}


def mlflow_environment(level: str) -> dict[str, str]:
    """Return the variables under which MLflow is quiet, gives up soon and calls nobody."""
    usual = {"MLFLOW_LOGGING_LEVEL": level, "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true"}
    usual |= {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1", "MLFLOW_HTTP_REQUEST_TIMEOUT": "20"}
    private = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true"}
    return {name: os.environ.get(name, value) for name, value in usual.items()} | private


def open_mlflow() -> Any:
    """Return a client of ``MLFLOW_TRACKING_URI``, else of where a bare ``mlflow ui`` looks."""
    os.environ.update(mlflow_environment("CRITICAL"))  # it logs tracebacks of what it raises
    import mlflow

    uri = mlflow.get_tracking_uri()
    if uri.startswith("sqlite:") and (path := sqlite_file(uri)):
        path.parent.mkdir(parents=True, exist_ok=True)
        create_whole(path, lambda new: mlflow.MlflowClient(new).search_experiments())
    return mlflow.MlflowClient()


@dataclass
class Run:
    """Collects metrics to write together: one at a time is 200 times slower."""

    id: str | None = None
    pending: list[tuple[str, float, int, int]] = field(default_factory=list)

    def log(self, metrics: Mapping[str, float], step: int = 0) -> None:
        now = int(1000 * time.time())
        self.pending += [(_key(name), value, now, step) for name, value in metrics.items()]

    def log_score(self, split: str, score: Mapping[str, Any]) -> None:
        self.log({f"{split}_{k}": v for k, v in score.items() if k != "conditions"})
        self.log({f"{split}_wer.{k}": v["wer"] for k, v in score.get("conditions", {}).items()})


class Tracker:
    def __init__(self, study: optuna.Study, storage: Storage, warn: Callable[[str], None]) -> None:
        self._study, self._storage, self._warn = study, storage, warn
        self._definition = study.user_attrs[records.DEFINITION]
        self._thread, self._client = ThreadPoolExecutor(1), None
        self._failed, self._warned = -math.inf, False
        self._closed: set[int] = set()
        self._waiting: set[int] = set()
        self.parent = Run()
        self._later(lambda client: None)

    def begin(self, trial: FrozenTrial) -> Run:
        run = Run()
        self._waiting.add(trial.number)
        self._later(lambda client: self._create(client, run, trial))
        return run

    def flush(self, run: Run, **tags: Any) -> None:
        points, run.pending = run.pending, []
        if points or tags:
            self._later(lambda client: _write(client, Run(run.id, points), tags))

    def end(self, run: Run, trial: FrozenTrial) -> None:
        self._later(lambda client: self._close(client, run, trial))
        self._thread.submit(self._waiting.discard, trial.number)

    def log_final(
        self, systems: Mapping[int, Mapping[str, Any]], best: int, model: str | None
    ) -> None:
        """Add test scores to the trials' runs, and the exported ``model`` to the study's."""

        def write(client: Any) -> None:
            for number, system in systems.items():
                for found in self._search(client, f"tags.trial = '{number}'"):
                    (run := Run(found.info.run_id)).log_score("test", system["test"] or {})
                    run.log_score("test_alone", system.get("test_alone", {}))
                    _write(client, run, {"model": system["model"]})
            if model:
                self._log_model(client, model, f"{best} {systems[best]['acoustic_model']}")

        self._failed = -math.inf
        self._later(write)

    def finish(self, status: str) -> None:
        def write(client: Any) -> None:
            self._catch_up(client)
            client.set_terminated(self.parent.id, status)

        self.flush(self.parent)
        self._later(write)
        self._thread.shutdown()

    def _later(self, write: Callable[[Any], object]) -> None:
        def attempt() -> None:
            try:
                if self._client is None and time.monotonic() - self._failed > _RETRY:
                    self._client = self._open()
                    self._catch_up(self._client)
                if self._client:
                    write(self._client)
            except Exception as error:
                if not self._warned:
                    self._warn(
                        f"MLflow will get the missing runs when it can be reached: {brief(error)}"
                    )
                self._client, self._failed, self._warned = None, time.monotonic(), True

        self._thread.submit(attempt)

    def _open(self) -> Any:
        client = open_mlflow()
        self._experiment = open_experiment(client)
        with self._storage.turn():
            attributes = self._study.user_attrs
            known = attributes.get(records.MLFLOW_RUNS, {})
            for run_id in filter(None, [*known, attributes.get("mlflow_run")]):  # format 1's
                if info := _active(client, run_id):
                    self.parent.id, self._experiment = run_id, info.experiment_id
                    return client
            name = self._study.study_name
            self.parent.id = _start(
                client, self._experiment, name, self._definition, {"study": name}
            )
            self._study.set_user_attr(records.MLFLOW_RUNS, known | {self.parent.id: 0})
            self._closed.clear()
        return client

    def _create(self, client: Any, run: Run, trial: FrozenTrial) -> None:
        tags = {"mlflow.parentRunId": self.parent.id, "study": self._study.study_name}
        params, name = records.params_of(self._definition, trial), f"trial-{trial.number}"
        run.id = _start(
            client, self._experiment, name, params, tags | {"trial": trial.number}, _began(trial)
        )

    def _close(self, client: Any, run: Run, trial: FrozenTrial) -> None:
        own = trial.user_attrs
        if not run.id:
            self._create(client, run, trial)
        run.log(
            {f"seconds.{stage['name']}": stage["seconds"] for stage in own.get(records.STAGES, ())}
        )
        run.log(records.metrics_of(trial) | {"cost": own.get("cost", cost_of(trial).seconds)})
        run.log_score("dev", own.get(records.DEV, {}))
        _write(client, run, {"state": trial.state.name.lower(), "reason": own.get(records.REASON)})
        ended = trial.datetime_complete and int(1000 * trial.datetime_complete.timestamp())
        client.set_terminated(run.id, _STATUS[trial.state], ended)
        self._closed.add(trial.number)

    def _catch_up(self, client: Any) -> None:
        """Log the finished trials that no live tuner is about to, and note how far that is."""
        known = self._study.user_attrs.get(records.MLFLOW_RUNS, {})
        trials = self._study.get_trials(deepcopy=False)[known.get(self.parent.id, 0) :]
        doubtful = [t for t in trials if t.state.is_finished() and t.number not in self._closed]
        # Asked first: a tuner that ends after the search may have logged them by then.
        unclaimed = {t.number for t in doubtful if is_ours(t) or orphaned(t)} - self._waiting
        since = min(map(_began, doubtful), default=0) - 86_400_000  # a day, for other time zones
        found = self._search(client, f"attributes.start_time >= {since}") if doubtful else ()
        runs = {run.data.tags.get("trial"): run.info for run in found}
        for trial in doubtful:
            info = runs.get(str(trial.number))
            if info and info.status != "RUNNING":
                self._closed.add(trial.number)
            elif trial.number in unclaimed:
                run = Run(info and info.run_id)
                for step, value in trial.intermediate_values.items():
                    run.log({"curve.dev_wer": value}, step)
                self._close(client, run, trial)
        if logged := list(itertools.takewhile(lambda trial: trial.number in self._closed, trials)):
            with self._storage.turn():
                known = self._study.user_attrs.get(records.MLFLOW_RUNS, {})
                self._study.set_user_attr(
                    records.MLFLOW_RUNS, known | {self.parent.id: logged[-1].number + 1}
                )

    def _search(self, client: Any, condition: str) -> Iterator[Any]:
        query, page = f"tags.`mlflow.parentRunId` = '{self.parent.id}' and {condition}", None
        while page is None or page.token:
            page = client.search_runs(
                [self._experiment], query, page_token=getattr(page, "token", None)
            )
            yield from page

    def _log_model(self, client: Any, folder: str, key: str) -> None:
        from mlflow.entities import LoggedModelOutput

        if client.get_run(self.parent.id).data.tags.get("model_of") != key:
            model = client.create_logged_model(
                self._experiment, "recognizer", self.parent.id
            ).model_id
            client.log_model_artifacts(model, folder)
            client.finalize_logged_model(model, "READY")
            client.log_outputs(self.parent.id, [LoggedModelOutput(model, 0)])
            _write(client, Run(self.parent.id), {"model_uri": f"models:/{model}", "model_of": key})


def open_experiment(client: Any) -> str:
    base = os.environ.get("MLFLOW_EXPERIMENT_NAME", EXPERIMENT)
    tags = {"mlflow.experimentKind": "custom_model_development"}  # opens on runs, not traces
    # A deleted experiment keeps its name.
    for name in itertools.chain([base], (f"{base}-{n}" for n in itertools.count(2))):
        if (found := client.get_experiment_by_name(name)) is None:
            try:
                return client.create_experiment(name, tags=tags)
            except Exception:  # another tuner may have been quicker
                if (found := client.get_experiment_by_name(name)) is None:
                    raise
        if found.lifecycle_stage == "active":
            break
    return found.experiment_id


def _active(client: Any, run_id: str) -> Any:
    try:
        info = client.get_run(run_id).info
    except Exception as error:
        if getattr(error, "error_code", "") != "RESOURCE_DOES_NOT_EXIST":
            raise
        return None
    return info if info.lifecycle_stage == "active" else None


def _start(
    client: Any,
    experiment: str,
    name: str,
    params: Mapping[str, Any],
    tags: Mapping[str, Any],
    began: int | None = None,
) -> str:
    from mlflow.entities import Param

    run_id = client.create_run(
        experiment, began, {k: str(v) for k, v in tags.items()}, name
    ).info.run_id
    client.log_batch(run_id, params=[Param(_key(k), str(v)) for k, v in params.items()])
    return run_id


def _write(client: Any, run: Run, tags: Mapping[str, Any]) -> None:
    from mlflow.entities import Metric, RunTag

    if run.id:
        metrics = [Metric(*point) for point in run.pending]
        given = [RunTag(name, str(value)) for name, value in tags.items() if value is not None]
        client.log_batch(run.id, metrics=metrics, tags=given)


def _began(trial: FrozenTrial) -> int:
    return int(1000 * trial.datetime_start.timestamp()) if trial.datetime_start else 0


def _key(name: str) -> str:
    return re.sub(r"[^\w.-]", "_", name)[:250]
