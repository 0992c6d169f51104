"""Imported, for its effect alone, by the process that trials are forked from.

No trial then pays for importing Lhotse or for compiling a kernel.
"""

import importlib

import optuna_asr.asr.recognizer
import optuna_asr.recipes.systems  # noqa: F401
from optuna_asr.asr.kernel import compile_all
from optuna_asr.asr.lhotse_loader import load_lhotse

load_lhotse()
importlib.import_module("torch._dynamo")  # torch's optimisers import it
compile_all()
