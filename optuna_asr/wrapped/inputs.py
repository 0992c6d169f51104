"""Fingerprints of the scripts and data that a command reads."""

import glob
import os
from pathlib import Path
from typing import Any

from optuna_asr.archive import file_digest
from optuna_asr.errors import InputError
from optuna_asr.flow import digest

SCRIPTS = (".sh", ".bash", ".py", ".pl", ".yaml", ".yml", ".conf", ".cfg", ".toml")
_READ_WHOLE = 1 << 20  # bytes; a larger file is known by its size and date
_IGNORED = ("__pycache__", "mlruns", "mlflow.db", "optuna.db")


def fingerprint(pattern: str, folder: Path) -> str:
    """Hash the files that a path or a glob pattern names, and all below such folders."""
    named = folder / os.path.expanduser(pattern)  # noqa: PTH111
    found = [str(named)] if named.exists() else glob.glob(pattern, root_dir=folder, recursive=True)  # noqa: PTH207
    if not found:
        raise InputError(f"The input {pattern!r} names nothing in {folder}.")
    seen: set[Path] = set()

    def visit(path: Path) -> Any:
        if not path.is_dir():
            if not path.is_file():  # a broken link, a pipe or a device
                return None
            stat = path.stat()
            small = stat.st_size <= _READ_WHOLE
            return (
                file_digest(path) if small else (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
            )
        if path.resolve() in seen:
            return None
        seen.add(path.resolve())
        own = (child for child in path.iterdir() if not child.name.startswith((".", *_IGNORED)))
        return digest({child.name: visit(child) for child in sorted(own)})

    return digest(
        {os.path.relpath(folder / name, folder): visit(folder / name) for name in sorted(found)}
    )
