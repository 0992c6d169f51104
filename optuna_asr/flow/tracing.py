"""Digests of the code that a function or a class in a source file uses.

From a definition, the names that it uses are followed through its own file, its own source tree
and this package. The digest covers the syntax of the top-level statements that are reached, and
the version of each library that they name. Comments, docstrings and layout do not count.
"""

import functools
import hashlib
import importlib.metadata
import importlib.util
import inspect
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from optuna_asr.flow.source import (
    Dotted,
    Import,
    Module,
    Statement,
    forget_modules,
    modules_outside,
    read_module,
)

SETTINGS = frozenset({"device", "backend"})  # the functions of flow on which a result can depend

_PACKAGE = Path(__file__).parents[1]
_FLOW = (_PACKAGE.name, "flow")
_LIBRARY_FOLDERS = ("site-packages", "dist-packages")
# Code that uses one of these can reach any definition of its file without naming it.
_REFLECTION = frozenset({("globals",), ("eval",), ("exec",), ("sys", "modules")})


class Trace(NamedTuple):
    """A ``digest`` of some code, and which of ``SETTINGS`` that code ``uses``."""

    digest: str
    uses: frozenset[str] = frozenset()


@functools.cache
def trace_definition(definition: Callable[..., Any]) -> Trace:
    """Follow what a function or a class uses, directly or not."""
    path = source_file(definition)
    if path is None:
        library = definition.__module__.partition(".")[0]
        return Trace(f"{definition.__module__} {_version(library)}")
    module = read_module(path)
    reached = _Reached()
    if inspect.isfunction(definition):
        code = definition.__code__
        name = code.co_qualname.partition(".")[0]
        statement = module.statement_at(code.co_firstlineno)
        if name in module.bindings and statement not in module.bindings[name]:
            reached.add_name(module, (name,))  # the file has been edited since it was imported
        else:
            reached.add_statement(module, statement)
    else:
        reached.add_name(module, (definition.__qualname__.partition(".")[0],))
    return reached.trace()


@functools.cache
def trace_name(name: Dotted) -> Trace:
    """Follow an absolute name such as ``tools.text.clean``. Its module is not imported."""
    reached = _Reached()
    if name[0] == _PACKAGE.name:
        reached.add_import(_PACKAGE / "__init__.py", Import(name))
    elif (path := _local_module(name[0])) is None:
        return Trace(f"{name[0]} {_version(name[0])}")
    elif path.name == "__init__.py":
        reached.add_import(path, Import(name[1:], level=1))
    else:
        reached.add_import(path, Import((path.stem, *name[1:]), level=1))
    return reached.trace()


def is_library(module: str) -> bool:
    """Say whether a module is known by its version: it is neither ours nor the user's source."""
    top_name = module.partition(".")[0]
    return top_name != _PACKAGE.name and _local_module(top_name) is None


@functools.cache
def _local_module(top_name: str) -> Path | None:
    """Return the source file of a top-level module, or None if it is a library."""
    if top_name in sys.stdlib_module_names:
        return None
    try:
        spec = importlib.util.find_spec(top_name)
    except (ImportError, ValueError):
        return None
    if spec is None:
        return None
    folders = list(spec.submodule_search_locations or ())
    path = Path(folders[0], "__init__.py") if folders else Path(spec.origin or "")
    is_installed = any(part in _LIBRARY_FOLDERS for part in path.parts)
    return path.absolute() if path.suffix == ".py" and not is_installed else None


def user_modules() -> list[Module]:
    """List the source files outside this package that have been read."""
    return modules_outside(_PACKAGE)


def forget_user_files() -> None:
    """Drop all that was read from source files outside this package."""
    forget_modules(keep=_PACKAGE)
    for remembered in (
        trace_definition,
        trace_name,
        remember_sources,
        _local_module,
        _imported_files,
        _is_file,
        _is_folder,
        _root_of,
    ):
        remembered.cache_clear()


def source_file(definition: Callable[..., Any]) -> Path | None:
    try:
        path = Path(inspect.getfile(definition)).absolute()
    except (TypeError, OSError):  # it is built in, or was typed at a prompt
        return None
    return path if path.suffix == ".py" and path.is_file() else None


@functools.cache
def remember_sources(path: Path) -> set[Path]:
    """Read and list a file and its local imports, so that a later edit cannot label this code."""
    seen = {path}
    waiting = [path]
    while waiting:
        new = _imported_files(waiting.pop()) - seen
        seen |= new
        waiting += new
    return seen


def users_sources(path: Path) -> list[Path]:
    """List a user's file and its local imports, without this package's."""
    return [file for file in remember_sources(path) if not file.is_relative_to(_PACKAGE)]


@functools.cache
def _imported_files(path: Path) -> set[Path]:
    imports = [x for x in read_module(path).all_imports if x.target[:2] != _FLOW]
    return {file for imported in imports for file, _ in _modules_along(path, imported)}


class _Reached:
    """The statements, imported names and libraries that a definition leads to."""

    def __init__(self) -> None:
        self._statements: dict[Module, set[Statement]] = {}
        self._names: set[tuple[Module, Dotted]] = set()
        self._whole: set[Module] = set()
        self._imports: set[str] = set()
        self._settings: set[str] = set()

    def add_statement(self, module: Module, statement: Statement | None) -> None:
        self._enter(module)
        if statement is None:
            self._add_module(module)
        elif statement not in self._statements[module]:
            self._statements[module].add(statement)
            for name in statement.code.uses:
                self.add_name(module, name)

    def add_name(self, module: Module, name: Dotted) -> None:
        if (module, name) in self._names:
            return
        self._names.add((module, name))
        self._enter(module)
        if name[:2] in _REFLECTION or name[-1] == "__subclasses__":
            self._add_module(module)
        for statement in module.bindings.get(name[0], ()):
            self.add_statement(module, statement)
        for imported in module.imports.get(name[0], ()):
            self._imports.add(f"{module.path.stem}: {name[0]} is {imported}")
            self.add_import(module.path, Import(imported.target + name[1:], imported.level))
        for imported in module.imports.get("*", ()):
            self._imports.add(f"{module.path.stem}: * is {imported}")
            self.add_import(module.path, Import(imported.target + name, imported.level))

    def _enter(self, module: Module) -> None:
        """Add what importing a module does, whichever of its names is used."""
        if module not in self._statements:
            self._statements[module] = set()
            for statement in module.effects:
                self.add_statement(module, statement)
            for imported in module.imports_for_effect:
                self.add_import(module.path, imported)

    def _add_module(self, module: Module) -> None:
        if module not in self._whole:
            self._whole.add(module)
            for statement in module.statements:
                self.add_statement(module, statement)
            for name in module.imports:
                self.add_name(module, (name,))

    def add_import(self, importer: Path, imported: Import) -> None:
        if imported.target[:2] == _FLOW:  # how a stage is run and cached is no part of its result
            self._settings |= SETTINGS.intersection(imported.target[2:])
            return
        along = list(_modules_along(importer, imported))
        if not along and not imported.level:
            library = imported.target[0]
            self._imports.add(f"{library} {_version(library)}")
        for file, rest in along:
            module = read_module(file)
            if rest:
                self.add_name(module, rest)
            else:
                self._enter(module)
                self._add_module(module)

    def trace(self) -> Trace:
        parts = sorted(self._imports)
        modules = []
        for module, reached in self._statements.items():
            code = [" ".join(s.code.tokens) for s in module.statements if s in reached]
            modules.append("\n".join([module.path.stem, *code]))
        parts += sorted(modules)
        digest = hashlib.sha256("\n".join(parts).encode(errors="surrogatepass")).hexdigest()
        return Trace(digest, frozenset(self._settings))


def _modules_along(importer: Path, imported: Import) -> Iterator[tuple[Path, Dotted]]:
    """Yield each local file that a dotted name passes through, with the rest of the name."""
    rest = imported.target
    if imported.level:
        folder = importer.parents[imported.level - 1]
        yield from _existing(folder / "__init__.py", rest)
    elif (root := _root_of(rest[0], importer)) is not None:
        folder = root
    else:
        return
    while rest:
        part, rest = rest[0], rest[1:]
        yield from _existing(folder / f"{part}.py", rest)
        folder = folder / part
        if not _is_folder(folder):
            return
        yield from _existing(folder / "__init__.py", rest)


def _existing(file: Path, rest: Dotted) -> Iterator[tuple[Path, Dotted]]:
    if _is_file(file):
        yield file, rest


_is_file = functools.cache(Path.is_file)
_is_folder = functools.cache(Path.is_dir)


@functools.cache
def _root_of(top_name: str, importer: Path) -> Path | None:
    """Return the folder in which to look for a top-level module, or None if it is a library."""
    if top_name == _PACKAGE.name:
        return _PACKAGE.parent
    root = importer.parent
    while _is_file(root / "__init__.py"):
        root = root.parent
    # Beside an installed package lie all the libraries, which are not its source.
    installed = root.name in _LIBRARY_FOLDERS or importer.is_relative_to(_PACKAGE)
    if installed and top_name != importer.relative_to(root).parts[0]:
        return None
    return root


@functools.cache
def _version(library: str) -> str:
    """Return the version of the distribution that has this top-level module, if there is one."""
    if library in sys.stdlib_module_names:
        return ""
    try:
        return importlib.metadata.version(library)
    except importlib.metadata.PackageNotFoundError:
        if library not in sys.modules and importlib.util.find_spec(library) is None:
            return ""  # an optional library that is missing. Listing all distributions is slow.
        return " ".join(map(importlib.metadata.version, _distributions().get(library, [])))


_distributions = functools.cache(importlib.metadata.packages_distributions)
