"""MLflow's client, with the few compound calls that a study needs."""

import contextlib
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from mlflow.entities import Metric, Run, RunTag

from optuna_asr.tuner.results import SplitScore
from optuna_asr.tuner.tracking.messages import Point, now
from optuna_asr.tuner.tracking.store import open_client

Timed = Callable[[float], contextlib.AbstractContextManager[None]]
PARENT = "mlflow.parentRunId"
_SLOWEST_UPLOAD = 1e6  # bytes a second
_LONGEST_TAG = 5000


class Client:
    """An ``MlflowClient`` whose every call runs within ``timed``.

    A call that sends files says how much with ``upload_bytes``, and gets more time for that.
    """

    def __init__(self, uri: str, timed: Timed) -> None:
        self._client = open_client(uri)
        self._timed = timed

    def __getattr__(self, name: str) -> Any:
        def call(*args: Any, upload_bytes: int = 0, **kwargs: Any) -> Any:
            with self._timed(upload_bytes / _SLOWEST_UPLOAD):
                return getattr(self._client, name)(*args, **kwargs)

        return call

    def write(
        self,
        run_id: str,
        points: Sequence[Point] = (),
        tags: Mapping[str, Any] | None = None,
        model_id: str | None = None,
    ) -> None:
        """Log metrics, and the tags that are not None."""
        metrics = [
            Metric(valid_key(point.name), point.value, point.time, point.step, model_id=model_id)
            for point in points
        ]
        run_tags = [
            RunTag(valid_key(name), str(value)[:_LONGEST_TAG])
            for name, value in (tags or {}).items()
            if value is not None
        ]
        if metrics or run_tags:
            self.log_batch(run_id, metrics=metrics, tags=run_tags)

    def trial_runs(self, parent: Run, condition: str | None = None) -> list[Run]:
        """Return the runs of a study's trials that meet a condition in MLflow's search syntax."""
        query = f"tags.`{PARENT}` = '{parent.info.run_id}'"
        if condition:
            query += f" and {condition}"
        runs = []
        token = None
        while True:
            page = self.search_runs([parent.info.experiment_id], query, page_token=token)
            runs += [run for run in page if "trial" in run.data.tags]
            token = page.token
            if not token:
                return runs


def score_metrics(split: str, score: SplitScore | None) -> dict[str, float]:
    if score is None:
        return {}
    numbers = {name: x for name, x in score.as_json().items() if name != "conditions"}
    metrics = {f"{split}_{name}": value for name, value in numbers.items()}
    return metrics | {f"{split}_wer.{name}": part.wer for name, part in score.conditions.items()}


def points_of(metrics: Mapping[str, float], step: int = 0) -> list[Point]:
    return [Point(name, value, now(), step) for name, value in metrics.items()]


def valid_key(name: str) -> str:
    return re.sub(r"[^\w.-]", "_", name)[:250]
