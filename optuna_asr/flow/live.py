"""Digests of definitions that were made in a notebook, at a prompt or in the running script.

Such a definition has no source that could be trusted, so it is digested from its objects: its
bytecode, annotations, defaults and closure, and the globals that it names, to any depth. Modules
and the definitions in them count as they do for any stage. Other objects count by what pickle would
save of them. Docstrings and line numbers do not count.
"""

import contextlib
import copyreg
import dataclasses
import enum
import functools
import hashlib
import inspect
import pickle
import sys
import weakref
from collections.abc import Callable, Iterator, Mapping
from types import (
    CodeType,
    FunctionType,
    GetSetDescriptorType,
    MappingProxyType,
    MemberDescriptorType,
    ModuleType,
)
from typing import Any, get_type_hints

import numpy as np

from optuna_asr.errors import PlanError
from optuna_asr.flow import bytecode, pickling, tracing
from optuna_asr.flow.source import Dotted
from optuna_asr.flow.tracing import Trace

Definition = Callable[..., Any]

_LIVE_MODULES = ("__main__", "__mp_main__")
_FLOW = "optuna_asr.flow"
_SCALARS = frozenset({type(None), type(...), bool, int, float, complex, str})
# What Python keeps in a class for its own use, and what is digested in another form.
_CLASS_BOOKKEEPING = frozenset(
    {
        "__abstractmethods__",
        "__annotations__",
        "__dataclass_fields__",
        "__dataclass_params__",
        "__doc__",
        "__firstlineno__",
        "__module__",
        "__slotnames__",
        "__static_attributes__",
        "_abc_impl",
    }
)

_traces: weakref.WeakKeyDictionary[Definition, Trace] = weakref.WeakKeyDictionary()


def is_live(definition: Any) -> bool:
    """Say whether a function or a class was defined outside any importable module."""
    if inspect.isfunction(definition) and definition.__globals__.get("__name__") in _LIVE_MODULES:
        return True  # it may be a live decorator's wrapper, under the name of what it wraps
    return getattr(definition, "__module__", None) in _LIVE_MODULES


def trace(definition: Definition) -> Trace:
    """Digest a live definition, unless that was done since the last :func:`forget`."""
    if definition not in _traces:
        _traces[definition] = _Walk().trace(definition)
    return _traces[definition]


def known(*recipes: Definition) -> dict[Definition, Trace]:
    """Return the digests that a worker must :func:`adopt`.

    Pickle them in one call with the definitions that the worker gets. Annotations in quotes are
    evaluated in place here, since the worker will lack the globals that they name.

    Args:
        recipes: Functions that the worker will call. Every live definition that they lead to is
            included, even a stage that no plan has used so far.
    """
    pickling.register_reducers()
    walk = _Walk(strict=False)
    for definition in [*recipes, *_traces]:
        walk.trace(definition)
    for definition in walk.definitions:
        with contextlib.suppress(PlanError):  # it is raised again if a key needs the definition
            trace(definition)
        if annotations := _annotations(definition):
            definition.__annotations__.update(annotations)
    return dict(_traces)


def adopt(traces: Mapping[Definition, Trace]) -> None:
    """Use the digests that the tuner had :func:`known`, so that both have the same keys."""
    _traces.update(traces)


def forget() -> None:
    _traces.clear()


class _Walk:
    """A visit to all that a definition leads to. Unless ``strict``, it passes over faults."""

    def __init__(self, strict: bool = True) -> None:
        self.definitions: list[Definition] = []  # the live ones that were met
        self._strict = strict
        self._uses: set[str] = set()
        self._seen: dict[int, tuple[Any, str]] = {}  # holding an object keeps its id from reuse
        self._depth = 0
        self._place = "it"  # the name through which the present object was reached

    def trace(self, definition: Definition) -> Trace:
        return Trace(self._digest(definition), frozenset(self._uses))

    def _digest(self, value: Any) -> str:
        if type(value) in _SCALARS:
            return repr(value)
        if id(value) not in self._seen:
            self._seen[id(value)] = value, f"the object at depth {self._depth}"  # for a cycle
            self._depth += 1
            text = "\n".join(self._parts(value))
            self._depth -= 1
            self._seen[id(value)] = value, _hash(text.encode(errors="surrogatepass"))
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> list[str]:
        """Return the strings that stand for an object."""
        kind = type(value)
        if kind in (list, tuple):
            return [kind.__name__, *map(self._digest, value)]
        if kind in (dict, MappingProxyType):
            return ["dict", *(self._digest(part) for item in value.items() for part in item)]
        if kind in (set, frozenset):
            return ["set", *sorted(map(self._digest, value))]
        if kind in (bytes, bytearray):
            return ["bytes", _hash(value)]
        if kind in (np.ndarray, np.memmap) and not value.dtype.hasobject:
            data = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
            return ["array", str(value.dtype), str(value.shape), _hash(data.data)]
        if isinstance(value, ModuleType):
            return self._named(tuple(value.__name__.split(".")))
        if isinstance(value, CodeType):
            return ["code", self._digest(bytecode.listing(value))]
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, type):
            return self._class(value) if is_live(value) else self._imported(value)
        return [self._digest(kind), self._digest(self._state(value))]

    def _function(self, function: FunctionType) -> list[str]:
        if is_live(function):
            self.definitions.append(function)
        home = str(function.__globals__.get("__name__"))  # a wrapper's `__module__` is borrowed
        if home in _LIVE_MODULES:
            return [*self._live_code(function), *self._captured(function)]
        wrapped = getattr(function, "__wrapped__", None)
        if wrapped and (home.startswith(_FLOW) or tracing.is_library(home)):
            return ["wrapper", home, self._digest(wrapped)]
        if "<locals>" in function.__code__.co_qualname:
            return [*self._imported(function), *self._captured(function)]
        return self._imported(function)

    def _live_code(self, function: FunctionType) -> list[str]:
        code = function.__code__
        parts = [code.co_qualname, self._digest(code), self._digest(_annotations(function))]
        for name in sorted(bytecode.global_names(code)):
            self._place = f"{name[0]}, which {code.co_qualname} uses,"
            if name[0] in function.__globals__:
                parts += [name[0], *self._global(function.__globals__[name[0]], name[1:])]
            elif name[0] == "globals" and self._strict:
                raise PlanError(f"{code.co_qualname} calls globals(). Name what it uses.")
        for name in sorted(bytecode.imported_names(code)):
            parts += self._named(name)
            if name[0] == "optuna_asr":  # it may be bound to a local name, which is not followed
                self._uses |= tracing.SETTINGS & bytecode.all_names(code)
        return parts

    def _global(self, value: Any, attributes: Dotted) -> list[str]:
        if isinstance(value, ModuleType):
            return self._named((*value.__name__.split("."), *attributes))
        return [self._digest(value)]

    def _captured(self, function: FunctionType) -> list[str]:
        """Digest a function's defaults, and what it took from an enclosing function."""
        self._place = f"a default of {function.__qualname__}"
        parts = [self._digest(function.__defaults__), self._digest(function.__kwdefaults__)]
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        for name, cell in cells:
            self._place = f"{name}, which {function.__qualname__} uses,"
            try:
                value = cell.cell_contents
            except ValueError:  # it is not yet assigned
                continue
            parts += [name, self._digest(value)]
        return parts

    def _class(self, cls: type) -> list[str]:
        self.definitions.append(cls)
        header = [cls.__qualname__, type(cls), cls.__bases__, _annotations(cls)]
        parts = ["class", self._digest(header)]
        for name, member in _members(cls):
            self._place = f"{cls.__qualname__}.{name}"
            parts += [name, self._digest(member)]
        return parts

    def _imported(self, definition: Definition) -> list[str]:
        """Digest a function or a class that a module defines."""
        module = definition.__module__ or "builtins"
        if module.startswith(_FLOW) or tracing.is_library(module):
            return self._named((*module.split("."), definition.__qualname__))
        traced = tracing.trace_definition(definition)
        self._uses |= traced.uses
        return [definition.__qualname__, traced.digest]

    def _named(self, name: Dotted) -> list[str]:
        traced = tracing.trace_name(name)
        self._uses |= traced.uses
        return [".".join(name), traced.digest]

    def _state(self, value: Any) -> Any:
        """Return what an object is made of."""
        if isinstance(value, staticmethod | classmethod):
            return value.__func__
        if isinstance(value, property):
            return value.fget, value.fset, value.fdel
        if isinstance(value, functools.cached_property):
            return value.func
        if callable(value) and "__wrapped__" in getattr(value, "__dict__", {}):
            return value.__wrapped__  # as of `functools.cache` or `numba.njit`
        torch = sys.modules.get("torch")
        try:
            if torch and isinstance(value, torch.Tensor):  # its pickle holds a memory address
                flat = value.detach().cpu().to_dense().contiguous().reshape(-1)
                return str(value.dtype), tuple(value.shape), flat.view(torch.uint8).numpy()
            return _reduced(value)
        except (TypeError, ValueError, RuntimeError, pickle.PicklingError):
            if not self._strict:
                return None
            raise PlanError(
                f"{self._place} holds a {type(value).__name__}, which cannot be part of a cache "
                "key. Make it inside the stage, or define the stage in a module."
            ) from None


def _reduced(value: Any) -> Any:
    """Return what pickle would save of an object, without what its cached properties hold."""
    reducer: Any = copyreg.dispatch_table.get(type(value))
    reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    if isinstance(reduced, str):  # it is saved by name
        return getattr(value, "__module__", None), reduced
    padded: list[Any] = [*reduced, None, None, None]
    build, arguments, state, items, pairs = padded[:5]
    if isinstance(state, dict):
        state = {name: x for name, x in state.items() if not _is_cached(type(value), name)}
        state = state or None
    if isinstance(value, set | frozenset):  # a subclass, which lists its items in any order
        arguments = (set(value),)
    return build, arguments, state, list(items or ()), list(pairs or ())


def _is_cached(cls: type, name: Any) -> bool:
    return isinstance(inspect.getattr_static(cls, str(name), None), functools.cached_property)


def _members(cls: type) -> Iterator[tuple[str, Any]]:
    """Yield what was written in a class's body, by name."""
    if dataclasses.is_dataclass(cls):
        yield "@dataclass", repr(cls.__dataclass_params__)  # type: ignore[attr-defined]
        for field in dataclasses.fields(cls):
            defaults = (field.default, field.default_factory)
            given = [default for default in defaults if default is not dataclasses.MISSING]
            yield field.name, [given, field.init, field.compare, field.kw_only]
    is_enum = issubclass(cls, enum.Enum)
    for name, member in sorted(vars(cls).items()):
        if is_enum and isinstance(member, cls):
            yield name, vars(member)["_value_"]
        elif is_enum and name.startswith("_") and not is_live(member):
            continue
        elif name not in _CLASS_BOOKKEEPING and not _is_generated(member):
            yield name, member


def _is_generated(member: Any) -> bool:
    """Say whether Python made a class's member: a slot, or a dataclass's own method."""
    if inspect.isfunction(member):
        code = getattr(inspect.unwrap(member), "__code__", member.__code__)
        return code.co_qualname.startswith("__create_fn__")
    return isinstance(member, GetSetDescriptorType | MemberDescriptorType)


def _annotations(definition: Definition) -> dict[str, Any]:
    """Return a definition's own annotations, evaluated if they can be."""
    written = inspect.get_annotations(definition)
    try:
        evaluated = get_type_hints(definition, include_extras=True)
    except (NameError, AttributeError, TypeError, SyntaxError):
        return written
    return {name: evaluated.get(name, hint) for name, hint in written.items()}


def _hash(data: bytes | bytearray | memoryview) -> str:
    return hashlib.sha256(data).hexdigest()
