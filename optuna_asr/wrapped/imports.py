"""Finding the local modules that Python code imports, without running it."""

import ast
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from optuna_asr.flow.source import dotted_name
from optuna_asr.wrapped.paths import is_folder, joined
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
            function = ".".join(dotted_name(node.func) or ())
            if function in ("importlib.import_module", "import_module", "__import__"):
                modules += [Import(name) for name in _literals(node)[:1]]
            elif function in ("sys.path.append", "sys.path.insert"):
                added_paths.append("/".join(_literals(node)))
    return Imports(modules=tuple(modules), added_paths=tuple(added_paths))


@until_changed
def imports_of(path: Path) -> Imports:
    return imports_in(path.read_bytes())


class ModuleSearch:
    """Follows imports through the local modules of a project in ``folder``.

    Args:
        add: Takes a path that may be a module, and its name if it lies below a known folder. It
            says whether that is a file to follow.
    """

    def __init__(self, folder: Path, add: Callable[[Path, str | None], bool]) -> None:
        self._folder = folder
        self._add = add
        self._followed: set[tuple[Path, tuple[Path, ...]]] = set()

    def follow(self, imports: Imports, file: Path | None, roots: Sequence[Path]) -> None:
        """Record the local modules that ``file`` imports, and those that they import."""
        roots = [root for root in dict.fromkeys(roots) if not _is_installed(root)]
        pending = [(imports, file)]
        while pending:
            imports, file = pending.pop()
            roots += [x for x in self._added_roots(imports, file) if x not in roots]
            for path in _imported_files(imports, file, roots):
                visit = (path, tuple(roots))
                if visit in self._followed:
                    continue
                self._followed.add(visit)
                if self._add(path, self._module_name(path, roots)):
                    try:
                        pending.append((imports_of(path), path))
                    except OSError:
                        continue

    def _added_roots(self, imports: Imports, file: Path | None) -> Iterator[Path]:
        """Yield the folders that additions to ``sys.path`` may mean."""
        near = list(file.parents)[:3] if file else []
        for base in [self._folder, *(x for x in near if x.is_relative_to(self._folder))]:
            for added in imports.added_paths:
                root = joined(base, added)
                if not _is_installed(root) and is_folder(root):
                    yield root

    def _module_name(self, path: Path, roots: Sequence[Path]) -> str | None:
        for root in [self._folder, *roots]:
            if path.is_relative_to(root):
                return str(path.relative_to(root))
        return None


def _imported_files(imports: Imports, file: Path | None, roots: Sequence[Path]) -> Iterator[Path]:
    for module in imports.modules:
        if not module.level:
            for root in roots:
                yield from _module_files(module.name, root)
        elif file and module.level <= len(file.parents) and not _is_installed(file):
            package = file.parents[module.level - 1]
            yield package / "__init__.py"
            yield from _module_files(module.name, package)


def _module_files(name: str, root: Path) -> Iterator[Path]:
    """Yield the files below ``root`` that importing ``name`` may run, packages first."""
    package = root
    for part in name.split("."):
        if not part.isidentifier():
            return
        yield package / f"{part}.py"
        package = package / part
        if not is_folder(package):
            return
        yield package / "__init__.py"


def _is_installed(path: Path) -> bool:
    return "site-packages" in path.parts or "dist-packages" in path.parts


def _literals(call: ast.Call) -> Sequence[str]:
    """Return the string literals within a call, from left to right."""
    constants = [node for node in ast.walk(call) if isinstance(node, ast.Constant)]
    constants.sort(key=lambda node: (node.lineno, node.col_offset))
    return [node.value for node in constants if isinstance(node.value, str)]
