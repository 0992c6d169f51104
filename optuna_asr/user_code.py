"""Importing a Python file that the user has named."""

import importlib.util
import os
import sys
from pathlib import Path
from types import ModuleType

from optuna_asr.errors import InputError


def import_file(file: str | os.PathLike[str]) -> ModuleType:
    """Run a recipe's file as a module that can import its neighbours, as a script can."""
    path = Path(file).resolve()
    spec = importlib.util.spec_from_file_location(f"optuna_asr_recipe_{path.stem}", path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise InputError(f"{file}: no such recipe file.")
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    module = importlib.util.module_from_spec(spec)
    sys.modules[spec.name] = module
    try:
        spec.loader.exec_module(module)
    except (OSError, SyntaxError, ImportError) as error:
        raise InputError(f"Cannot load {file}: {error}") from None
    return module
