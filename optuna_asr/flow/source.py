"""A Python source file, as its top-level statements and the names that each binds and uses."""

import ast
import functools
import hashlib
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

Dotted = tuple[str, ...]  # ``np.linalg.inv`` is ("np", "linalg", "inv")

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_ASSIGNMENTS = (ast.Assign, ast.AnnAssign, ast.AugAssign)
_MUTATING_METHODS = frozenset({"add", "append", "extend", "insert", "setdefault", "update"})


@dataclass(frozen=True)
class Import:
    """What an imported name stands for: ``target``, from ``level`` packages up if above 0."""

    target: Dotted
    level: int = 0


class Statement:
    """A top-level statement."""

    def __init__(self, node: ast.stmt) -> None:
        self.node = node

    @functools.cached_property
    def code(self) -> "_Code":
        return _Code(self.node)


class _Code:
    """A statement's syntax as ``tokens``, without comments and docstrings, and what it ``uses``."""

    def __init__(self, node: ast.stmt) -> None:
        self.tokens: list[str] = []
        self.uses: set[Dotted] = set()
        self._visit(node, arguments=frozenset())

    def _visit(self, node: object, arguments: frozenset[str]) -> None:
        if isinstance(node, list):
            self.tokens.append("[")
            for item in node:
                if not _is_docstring(item):
                    self._visit(item, arguments)
            self.tokens.append("]")
        elif not isinstance(node, ast.AST):
            self.tokens.append(repr(node))
        elif name := dotted_name(node):
            self.tokens.append(".".join(name))
            if name[0] not in arguments:  # an argument hides a global of its name
                self.uses.add(name)
        else:
            self.tokens.append(type(node).__name__)
            for field, value in ast.iter_fields(node):
                if field == "body" and isinstance(node, ast.FunctionDef | ast.Lambda):
                    self._visit(value, arguments | _argument_names(node.args))
                elif field in ("annotation", "returns"):
                    self._visit(_unquoted(value), arguments)
                else:
                    self._visit(value, arguments)


class Module:
    """A source file, as it was when this process first read it.

    Attributes:
        statements: The top-level statements other than imports, in order.
        bindings: For each global name, the statements that give it a value or change that value.
        imports: For each name that is imported anywhere in the file, what it stands for. The name
            ``*`` has the modules whose every name is imported.
        effects: The statements that may change anything when the module is imported.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.statements: list[Statement] = []
        self.bindings: dict[str, list[Statement]] = defaultdict(list)
        self.imports: dict[str, set[Import]] = defaultdict(set)
        self.effects: list[Statement] = []
        self._imported_modules: dict[Import, str] = {}  # by ``import x``, with the name bound
        self._written = path.stat().st_mtime_ns
        text = path.read_bytes()
        self.digest = hashlib.sha256(text).hexdigest()
        for node in _top_level(ast.parse(text).body):
            self._add(node)

    def has_been_written(self) -> bool:
        """Say whether the file has been saved or deleted since it was read."""
        try:
            return self.path.stat().st_mtime_ns != self._written
        except OSError:
            return True

    def _add(self, node: ast.stmt) -> None:
        statement = Statement(node)
        for inner in _statements_in(node):
            self._add_import(inner)
            for name in _changed_names(inner):
                self.bindings[name].append(statement)
        if isinstance(node, ast.Import | ast.ImportFrom) or _is_docstring(node):
            return
        self.statements.append(statement)
        names = _bound_names(node)
        for name in names:
            self.bindings[name].append(statement)
        decorators = getattr(node, "decorator_list", [])
        if not set(names) - {"_"} or not all(map(self._only_wraps, decorators)):
            self.effects.append(statement)

    def _add_import(self, node: ast.AST) -> None:
        if isinstance(node, ast.Import):
            for alias in node.names:
                module = tuple(alias.name.split("."))
                name = alias.asname or module[0]
                self.imports[name].add(Import(module if alias.asname else module[:1]))
                self._imported_modules[Import(module)] = name
        elif isinstance(node, ast.ImportFrom):
            module = tuple(node.module.split(".")) if node.module else ()
            for alias in node.names:
                target = module if alias.name == "*" else (*module, alias.name)
                self.imports[alias.asname or alias.name].add(Import(target, node.level))

    def _only_wraps(self, decorator: ast.expr) -> bool:
        """Say whether a decorator is known not to register what it decorates anywhere."""
        name = dotted_name(decorator.func if isinstance(decorator, ast.Call) else decorator)
        if not name:
            return False
        sources = {imported.target[0] for imported in self.imports.get(name[0], ())}
        return bool(sources) and sources <= {*sys.stdlib_module_names, "optuna_asr"}

    @property
    def all_imports(self) -> set[Import]:
        return set(self._imported_modules).union(*self.imports.values())

    @functools.cached_property
    def imports_for_effect(self) -> list[Import]:
        """The modules of ``import x`` lines whose ``x`` is never used."""
        unused = dict(self._imported_modules)
        for statement in self.statements:
            if not unused:
                break
            used = {name[0] for name in statement.code.uses}
            unused = {module: name for module, name in unused.items() if name not in used}
        return list(unused)

    def statement_at(self, line: int) -> Statement | None:
        """Return the first top-level statement that ends at or after ``line``."""
        return next((s for s in self.statements if (s.node.end_lineno or 0) >= line), None)


_modules: dict[Path, Module] = {}


def read_module(path: Path) -> Module:
    if path not in _modules:
        _modules.setdefault(path, Module(path))
    return _modules[path]


def modules_outside(folder: Path) -> list[Module]:
    """List the files that have been read, other than those in ``folder``."""
    prefix = f"{folder}/"
    return [module for path, module in list(_modules.items()) if not str(path).startswith(prefix)]


def forget_modules(keep: Path) -> None:
    """Read every file outside the folder ``keep`` again when it is next needed."""
    for module in modules_outside(keep):
        _modules.pop(module.path, None)


def dotted_name(node: ast.AST) -> Dotted | None:
    """Return the parts of an expression such as ``a.b.c``, or None if it is anything else."""
    if isinstance(node, ast.Name):
        return (node.id,)
    if isinstance(node, ast.Attribute) and (owner := dotted_name(node.value)):
        return (*owner, node.attr)
    return None


def _top_level(body: list[ast.stmt]) -> Iterator[ast.stmt]:
    """Yield what runs on import, and what is imported for type annotations alone."""
    for node in body:
        if not isinstance(node, ast.If):
            yield node
            continue
        condition = ast.unparse(node.test)
        if condition in ("TYPE_CHECKING", "typing.TYPE_CHECKING"):
            yield from node.body + node.orelse
        elif condition == "__name__ == '__main__'":
            yield from node.orelse
        else:
            yield node


def _statements_in(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    for field in ("body", "orelse", "finalbody", "handlers", "cases"):
        for child in getattr(node, field, ()):
            yield from _statements_in(child)


def _targets(node: ast.AST) -> list[ast.expr]:
    if not isinstance(node, _ASSIGNMENTS):
        return []
    targets = node.targets if isinstance(node, ast.Assign) else [node.target]
    return [part for target in targets for part in getattr(target, "elts", [target])]


def _bound_names(node: ast.stmt) -> list[str]:
    """List the names that a definition or a plain assignment binds; for other statements, none."""
    if isinstance(node, _DEFINITIONS):
        return [node.name]
    targets = _targets(node)
    names = [target.id for target in targets if isinstance(target, ast.Name)]
    return names if len(names) == len(targets) else []


def _changed_names(node: ast.AST) -> Iterator[str]:
    """Yield each ``x`` of ``global x``, ``x[k] = ...``, ``x.a = ...`` and ``x.append(...)``."""
    if isinstance(node, ast.Global):
        yield from node.names
    for target in _targets(node):
        owner = target
        while isinstance(owner, ast.Subscript | ast.Attribute):
            owner = owner.value
        if owner is not target and isinstance(owner, ast.Name):
            yield owner.id
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        name = dotted_name(node.value.func)
        if name and name[-1] in _MUTATING_METHODS:
            yield name[0]


def _is_docstring(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _argument_names(arguments: ast.arguments) -> set[str]:
    return {a.arg for a in (*arguments.posonlyargs, *arguments.args, *arguments.kwonlyargs)}


def _unquoted(annotation: ast.expr | None) -> ast.expr | None:
    """Return the expression in an annotation that is written in quotes."""
    if isinstance(annotation, ast.Constant) and isinstance(annotation.value, str):
        try:
            return ast.parse(annotation.value, mode="eval").body
        except SyntaxError:
            pass
    return annotation
