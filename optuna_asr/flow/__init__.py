"""Recipes as graphs of cached jobs. Nothing here knows about acoustics or about search."""

from optuna_asr.flow.events import Event, backend, device, elapsed, progress, report, workdir
from optuna_asr.flow.job import Job, stage, with_jobs
from optuna_asr.flow.key import File, digest
from optuna_asr.flow.parameters import Limits, Parameter, Suited, Value
from optuna_asr.flow.plan import Plan, Reading, Score
from optuna_asr.flow.recipe import Recipe
from optuna_asr.flow.store import Store

__all__ = [
    "Event",
    "File",
    "Job",
    "Limits",
    "Parameter",
    "Plan",
    "Reading",
    "Recipe",
    "Score",
    "Store",
    "Suited",
    "Value",
    "backend",
    "device",
    "digest",
    "elapsed",
    "progress",
    "report",
    "stage",
    "with_jobs",
    "workdir",
]
