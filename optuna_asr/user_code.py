"""Importing a Python file that the user has named."""

import contextlib
import glob
import importlib.util
import os
import sys
from pathlib import Path
from types import ModuleType

from optuna_asr.defaults import MODULE_PREFIX
from optuna_asr.errors import InputError


def import_file(file: str | os.PathLike[str]) -> ModuleType:
    """Run a recipe's file as a module that can import its neighbours, as a script can."""
    path = Path(file).resolve()
    spec = importlib.util.spec_from_file_location(MODULE_PREFIX + path.stem, path)
    if not path.is_file() or spec is None:
        raise InputError(f"{file}: no such recipe file.")
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    module = importlib.util.module_from_spec(spec)
    sys.modules[spec.name] = module
    try:
        # From the source, since a .pyc file can be stale.
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (OSError, SyntaxError, ImportError) as error:
        raise InputError(f"Cannot load {file}: {error}") from None
    return module


def drop_stale_bytecode(source: Path) -> None:
    """Delete the ``.pyc`` files that are older than a module.

    Python compares only the second and the length, and would run the code from before a quick edit.
    """
    for compiled in source.parent.glob(f"__pycache__/{glob.escape(source.stem)}.*.pyc"):
        with contextlib.suppress(OSError):
            if compiled.stat().st_mtime_ns <= source.stat().st_mtime_ns:
                compiled.unlink()
