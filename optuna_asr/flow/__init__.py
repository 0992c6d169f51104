"""Recipes as graphs of cached jobs. Nothing here knows about acoustics or about search."""

from optuna_asr.flow.events import Event, backend, device, report, workdir
from optuna_asr.flow.job import Job, stage
from optuna_asr.flow.key import File, digest
from optuna_asr.flow.plan import Plan, Reading, Score
from optuna_asr.flow.recipe import CorpusOptions, Limits, Parameter, Recipe, Suited, Value
from optuna_asr.flow.store import Store

__all__ = [
    "CorpusOptions",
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
    "report",
    "stage",
    "workdir",
]
