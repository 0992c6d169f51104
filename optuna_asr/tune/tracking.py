"""MLflow: a parent run for the study, and a nested run for each trial."""

import contextlib
import itertools
import os
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from optuna_asr.errors import InputError, brief

EXPERIMENT = "optuna-asr"


class Tracker:
    """Writes to ``MLFLOW_TRACKING_URI``, else to where a bare ``mlflow ui`` looks.

    Once it is open, a write that fails is reported through ``warn`` and costs no trial.
    """

    def __init__(self, warn: Callable[[str], None]) -> None:
        os.environ.update(MLFLOW_DISABLE_TELEMETRY="true", DO_NOT_TRACK="true")
        os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "WARNING")
        os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")  # 7 take four minutes
        import mlflow

        self._warn, self._warned, self._lock = warn, False, threading.Lock()
        try:
            self._client = mlflow.MlflowClient()
            self._experiment = self._open_experiment()
        except Exception as error:
            raise InputError(f"Cannot open MLflow's store: {brief(error)}") from None

    def _open_experiment(self) -> str:
        base = os.environ.get("MLFLOW_EXPERIMENT_NAME", EXPERIMENT)
        # A deleted experiment keeps its name.
        for name in itertools.chain([base], (f"{base}-{n}" for n in itertools.count(2))):
            found = self._client.get_experiment_by_name(name)
            if found is None or found.lifecycle_stage == "active":
                break
        tags = {"mlflow.experimentKind": "custom_model_development"}  # opens on runs, not traces
        return found.experiment_id if found else self._client.create_experiment(name, tags=tags)

    def resume(self, run_id: str | None) -> "Run | None":
        """Return the run with this id, if this store has it."""
        with contextlib.suppress(Exception), self._lock:
            if run_id and self._client.get_run(run_id).info.lifecycle_stage == "active":
                return Run(self, run_id)
        return None

    def start(self, name: str, params: Mapping[str, Any], tags: Mapping[str, Any]) -> "Run":
        from mlflow.entities import Param

        run_id = None
        with self.writing() as client:
            text = {key: str(value) for key, value in tags.items() if value is not None}
            run_id = client.create_run(self._experiment, tags=text, run_name=name).info.run_id
            client.log_batch(run_id, params=[Param(_key(k), str(v)) for k, v in params.items()])
        return Run(self, run_id)

    @contextlib.contextmanager
    def writing(self) -> Iterator[Any]:
        with self._lock:
            try:
                yield self._client
            except Exception as error:
                if not self._warned:
                    self._warn(f"MLflow is missing some results; Optuna has them: {brief(error)}")
                self._warned = True


class Run:
    """Collects metrics, and writes them together: one at a time is 200 times slower."""

    def __init__(self, tracker: Tracker, run_id: str | None) -> None:
        self.id, self._tracker = run_id, tracker
        self._pending: list[tuple[str, float, int, int]] = []

    def log(self, metrics: Mapping[str, float], step: int = 0) -> None:
        now = int(1000 * time.time())
        self._pending += [(_key(name), value, now, step) for name, value in metrics.items()]

    def log_score(self, split: str, score: Mapping[str, Any]) -> None:
        self.log({f"{split}_{k}": v for k, v in score.items() if k != "conditions"})
        self.log({f"{split}_wer.{k}": v["wer"] for k, v in score.get("conditions", {}).items()})

    def flush(self, **tags: Any) -> None:
        from mlflow.entities import Metric, RunTag

        pending, self._pending = self._pending, []
        if self.id and (pending or tags):
            with self._tracker.writing() as client:
                client.log_batch(
                    self.id,
                    metrics=[Metric(*point) for point in pending],
                    tags=[RunTag(k, str(v)) for k, v in tags.items() if v is not None],
                )

    def end(self, status: str, **tags: Any) -> None:
        self.flush(**tags)
        if self.id:
            with self._tracker.writing() as client:
                client.set_terminated(self.id, status)


def _key(name: str) -> str:
    return re.sub(r"[^\w.-]", "_", name)[:250]
