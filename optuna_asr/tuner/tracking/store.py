"""Opening MLflow's store. Import this only under :func:`.location.mlflow_environment`."""

import contextlib
import itertools
import os
import sqlite3
from pathlib import Path

from mlflow import MlflowClient

from optuna_asr.tuner.study.database import create_whole
from optuna_asr.tuner.tracking.location import store_file

_EXPERIMENT = "optuna-asr"
_ARTIFACTS = "mlruns"
_PATH_COLUMNS = {
    "experiments": "artifact_location",
    "runs": "artifact_uri",
    "logged_models": "artifact_location",
}


def open_client(uri: str) -> MlflowClient:
    if file := store_file(uri):
        file.parent.mkdir(parents=True, exist_ok=True)
        create_whole(file, lambda new: MlflowClient(new).search_experiments())
        _follow_move(file)
    return MlflowClient(uri)


def _follow_move(file: Path) -> None:
    """MLflow keeps absolute paths to its artifacts. Mend them if both have been moved together."""
    here = file.parent / _ARTIFACTS
    with contextlib.closing(sqlite3.connect(file, timeout=60)) as database, database:
        query = "SELECT artifact_location FROM experiments WHERE name LIKE ?"
        for (location,) in database.execute(query, [f"{_experiment_name()}%"]).fetchall():
            old = Path(location)
            has_moved = old.is_absolute() and old.parent.name == _ARTIFACTS and old.parent != here
            if not has_moved or not (here / old.name).is_dir():
                continue
            for table, column in _PATH_COLUMNS.items():
                database.execute(
                    f"UPDATE {table} SET {column} = :new || substr({column}, length(:old) + 1) "
                    f"WHERE {column} = :old OR substr({column}, 1, length(:old) + 1) = :old || '/'",
                    {"old": location, "new": str(here / old.name)},
                )


def _experiment_name() -> str:
    return os.environ.get("MLFLOW_EXPERIMENT_NAME", _EXPERIMENT)


def open_experiment(client: MlflowClient) -> str:
    """Return the id of the experiment for new studies. A deleted one keeps its name."""
    base = _experiment_name()
    tags = {"mlflow.experimentKind": "custom_model_development"}  # opens on runs, not traces
    for name in itertools.chain([base], (f"{base}-{n}" for n in itertools.count(2))):
        found = client.get_experiment_by_name(name)
        if found is None:
            try:
                return client.create_experiment(name, tags=tags)
            except Exception:  # another tuner may have been quicker
                found = client.get_experiment_by_name(name)
                if found is None:
                    raise
        if found.lifecycle_stage == "active":
            break
    return found.experiment_id
