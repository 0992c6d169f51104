"""Where MLflow's store is, and the environment in which MLflow is run."""

import os
from pathlib import Path

from optuna_asr.errors import without_passwords
from optuna_asr.tuner.study.database import sqlite_file
from optuna_asr.tuner.study.records import StoredStudy

URI_VARIABLE = "MLFLOW_TRACKING_URI"
_DEFAULT_FILE = "mlflow.db"  # where a bare `mlflow ui` looks


def mlflow_environment(level: str) -> dict[str, str]:
    """Return the variables under which MLflow is quiet, gives up soon and calls nobody."""
    defaults = {
        "MLFLOW_LOGGING_LEVEL": level,
        "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
        "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
        "MLFLOW_HTTP_REQUEST_TIMEOUT": "20",
    }
    private = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true"}
    return {name: os.environ.get(name, value) for name, value in defaults.items()} | private


def tracking_uri() -> str:
    """Return the store that ``tune`` writes to."""
    return os.environ.get(URI_VARIABLE) or f"sqlite:///{Path(_DEFAULT_FILE).absolute()}"


def store_file(uri: str) -> Path | None:
    return sqlite_file(uri) if uri.startswith("sqlite:") else None


def is_server(uri: str) -> bool:
    return uri.startswith(("http", "databricks"))


def to_record(stored: StoredStudy, uri: str) -> str:
    """Return what a study keeps of its store's address."""
    file = store_file(uri)
    return stored.portable(file) if file else without_passwords(uri)


def recorded_uri(stored: StoredStudy) -> str:
    """Return the store that a study last wrote to. An earlier format's lies beside the database."""
    recorded = stored.about.mlflow or _DEFAULT_FILE
    if "://" in recorded or is_server(recorded):
        return recorded
    return f"sqlite:///{stored.path(recorded).absolute()}"
