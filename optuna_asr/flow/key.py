"""Cache keys: canonical digests of arguments, files and code."""

import ast
import functools
import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from optuna_asr.archive import file_digest


def digest(*values: Any) -> str:
    """Hash JSON values and objects that carry a ``key``. Any other type raises."""

    def by_key(value: Any) -> dict[str, str]:
        if not isinstance(getattr(value, "key", None), str):
            raise TypeError(f"A {type(value).__name__} cannot be part of a cache key.")
        return {"$key": value.key}

    text = json.dumps(values, sort_keys=True, default=by_key)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


@dataclass(frozen=True)
class File:
    """A file as a stage's argument: it is known by its content, wherever it lies."""

    path: Path
    key: str

    @classmethod
    def of(cls, path: Path) -> Self:
        return cls(path, file_digest(path))


@functools.cache
def code_digest(path: Path) -> str:
    """Hash a source file and all that it imports, directly or not, from its own source tree."""
    root = path.parent
    while (root / "__init__.py").exists():
        root = root.parent
    # Beside an installed package lie all the libraries, which are not its source.
    installed = root.name in ("site-packages", "dist-packages")
    own = root / path.relative_to(root).parts[0] if installed else root
    found, waiting = {path}, [path]
    while waiting:
        new = {file for file in _read(waiting.pop(), root)[1] if file.is_relative_to(own)} - found
        found |= new
        waiting += new
    return digest(sorted(_read(file, root)[0] for file in found))


@functools.cache
def _read(path: Path, root: Path) -> tuple[str, frozenset[Path]]:
    """Return a file's digest and the files under ``root`` that it imports."""
    source = path.read_bytes()
    modules: list[Path] = []
    statements: list[ast.AST] = [ast.parse(source)]
    while statements:
        node = statements.pop()
        if isinstance(node, ast.Import):
            modules += [root.joinpath(*alias.name.split(".")) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = path.parents[node.level - 1] if node.level else root
            module = base.joinpath(*(node.module or "").split("."))
            modules += [module, *(module / alias.name for alias in node.names)]
        else:
            statements += [n for n in ast.iter_child_nodes(node) if not isinstance(n, ast.expr)]
    files = (f for m in modules for f in (Path(f"{m}.py"), m / "__init__.py"))
    return hashlib.sha256(source).hexdigest(), frozenset(f for f in files if f.is_file())
