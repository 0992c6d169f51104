"""A finished study's test scores and model, in MLflow."""

import contextlib
import re
from pathlib import Path

from mlflow.entities import LoggedModelOutput, Run
from mlflow.exceptions import MlflowException

from optuna_asr.flow.store import size_of
from optuna_asr.tuner import export
from optuna_asr.tuner.results import System
from optuna_asr.tuner.study import standings
from optuna_asr.tuner.study.records import StoredStudy
from optuna_asr.tuner.tracking.client import Client, points_of, score_metrics, valid_key


def log_result(client: Client, parent: Run, stored: StoredStudy, step: int) -> None:
    """Log the start and the best. MLflow shows the value at a metric's highest ``step``."""
    result = standings.result_of(stored)
    summary: dict[str, float] = {}
    for role, system in (("start", result.start), ("best", result.best)):
        if system is None:
            continue
        summary |= {f"{role}_{name}": wer for name, wer in _wers(system).items()}
        on_test = score_metrics("test", system.test)
        on_test |= score_metrics("test_alone", system.test_alone)
        for run_id in _runs_of(client, parent, system):
            client.write(run_id, points_of(on_test), {"model": system.model})
    if result.baseline:
        summary |= {f"baseline_{name}": wer for name, wer in _wers(result.baseline).items()}
    if best := result.best:
        final = best.final
        tags = {"best_trial": best.trial, "model": final.model}
        client.write(parent.info.run_id, points_of(summary, step), tags)
        if final.model and export.is_recognizer(final.model):
            _log_model(client, parent, stored, best, final.model)


def _log_model(
    client: Client, parent: Run, stored: StoredStudy, best: System, folder: Path
) -> None:
    assert best.trial is not None
    system = best.final
    origin = "baseline" if best.baseline_wins else f"trial-{best.trial}"
    parent_id = parent.info.run_id
    identity = f"{best.trial} {stored.finals[best.trial].key}"
    earlier = client.get_run(parent_id).data.tags
    if earlier.get("model_of") == identity:
        return
    model_id = client.create_logged_model(
        parent.info.experiment_id,
        name=re.sub(r"[^\w-]", "_", f"{stored.name}-{origin}"),
        source_run_id=parent_id,
        tags={"study": stored.name, "current": "true"},
        params={valid_key(name): str(value) for name, value in system.params.items()},
    ).model_id
    client.log_model_artifacts(model_id, str(folder), upload_bytes=size_of(folder))
    client.finalize_logged_model(model_id, "READY")
    client.log_outputs(parent_id, [LoggedModelOutput(model_id, 0)])
    # A model's metrics need a run. On the study's, they would sort it among the trials.
    for run_id in _runs_of(client, parent, system):
        client.write(run_id, points_of(_wers(system) | system.metrics), model_id=model_id)
    if "model_uri" in earlier:
        with contextlib.suppress(MlflowException):  # the user may have deleted it
            superseded = earlier["model_uri"].removeprefix("models:/")
            client.set_logged_model_tags(superseded, {"current": "false"})
    client.write(parent_id, tags={"model_uri": f"models:/{model_id}", "model_of": identity})


def _wers(system: System) -> dict[str, float]:
    scores = {"dev_wer": system.dev, "test_wer": system.test}
    return {name: score.wer for name, score in scores.items() if score}


def _runs_of(client: Client, parent: Run, system: System) -> list[str]:
    runs = client.trial_runs(parent, f"tags.trial = '{system.trial}'")
    return [run.info.run_id for run in runs]
