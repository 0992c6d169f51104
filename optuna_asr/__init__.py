"""Unattended, cost-aware tuning of speech recognisers with Optuna."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from optuna_asr.asr.recognizer import Recognizer as Recognizer
    from optuna_asr.search import CMAESSampler, CostPruner, GPEISampler
    from optuna_asr.tuner.api import tune as tune

# `import *` gives the search alone, which needs no torch.
__all__ = ["CMAESSampler", "CostPruner", "GPEISampler"]
_MODULES = dict.fromkeys(__all__, "search") | {"Recognizer": "asr.recognizer", "tune": "tuner.api"}


def __getattr__(name: str) -> Any:
    # Deferred, so that the command line can print its help without loading Optuna or torch.
    if name in _MODULES:
        return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
