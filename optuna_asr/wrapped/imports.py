"""Finding the local modules that Python code imports, without running it."""

import ast
import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from optuna_asr.wrapped.stamps import until_changed


@dataclass(frozen=True)
class Import:
    """A module's dotted ``name``, to be found from ``level`` packages up if that is above 0."""

    name: str
    level: int = 0


@dataclass(frozen=True)
class Imports:
    """What a piece of Python imports anywhere in it.

    Attributes:
        modules: The modules. ``from a import b`` gives ``a.b``, since ``b`` may be one.
        added_paths: For each addition to ``sys.path``, its string literals joined as a path.
    """

    modules: tuple[Import, ...] = ()
    added_paths: tuple[str, ...] = ()


def imports_in(source: str | bytes) -> Imports:
    """Return the imports of source code, or none if it does not parse."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return Imports()
    modules = []
    added_paths = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules += [Import(alias.name) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            prefix = f"{node.module}." if node.module else ""
            modules += [Import(prefix + alias.name, node.level) for alias in node.names]
        elif isinstance(node, ast.Call):
            function = _dotted_name(node.func)
            if function in ("importlib.import_module", "import_module", "__import__"):
                modules += [Import(name) for name in _literals(node)[:1]]
            elif function in ("sys.path.append", "sys.path.insert"):
                added_paths.append("/".join(_literals(node)))
    return Imports(modules=tuple(modules), added_paths=tuple(added_paths))


@until_changed
def imports_of(path: Path) -> Imports:
    return imports_in(path.read_bytes())


def module_files(name: str, root: Path) -> Iterator[Path]:
    """Yield the files below ``root`` that importing ``name`` may run, packages first."""
    package = root
    for part in name.split("."):
        if not part.isidentifier():
            return
        yield package / f"{part}.py"
        package = package / part
        if not os.path.isdir(package):  # noqa: PTH112
            return
        yield package / "__init__.py"


def is_installed(path: Path) -> bool:
    return "site-packages" in path.parts or "dist-packages" in path.parts


def _dotted_name(node: ast.expr) -> str:
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    if not isinstance(node, ast.Name):
        return ""
    return ".".join([node.id, *reversed(parts)])


def _literals(call: ast.Call) -> Sequence[str]:
    """Return the string literals within a call, from left to right."""
    constants = [node for node in ast.walk(call) if isinstance(node, ast.Constant)]
    constants.sort(key=lambda node: (node.lineno, node.col_offset))
    return [node.value for node in constants if isinstance(node.value, str)]
