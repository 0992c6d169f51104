"""Defaults and fixed names, which the command line needs before anything slow is imported."""

import os
from pathlib import Path

RECIPE = "mgb-ng"
RECIPE_GROUP = "optuna_asr.recipes"  # of entry points
MODULE_PREFIX = "optuna_asr_recipe_"  # of a recipe's file, so that a random.py shadows nothing
CORPUS = "demo"
MODEL = "openai/whisper-base"
SAMPLER = "gp-ei"
CACHE = Path(".optuna-asr")
STORAGE = "sqlite:///optuna.db"
CACHE_VARIABLE = "OPTUNA_ASR_CACHE"
STORAGE_VARIABLE = "OPTUNA_ASR_STORAGE"


def cache() -> Path:
    return Path(os.environ.get(CACHE_VARIABLE) or CACHE)


def storage() -> str:
    return os.environ.get(STORAGE_VARIABLE) or STORAGE
