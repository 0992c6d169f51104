"""Recipes: functions whose signatures declare their parameters."""

import dataclasses
import inspect
from collections.abc import Callable, Iterator, Mapping
from importlib.metadata import entry_points
from typing import Any, get_type_hints

from optuna_asr.corpus_options import CorpusOptions
from optuna_asr.errors import InputError, PlanError, unknown
from optuna_asr.flow.parameters import Declaration, Parameter, Value
from optuna_asr.flow.plan import Plan
from optuna_asr.flow.store import Store
from optuna_asr.user_code import import_file

ENTRY_POINTS = "optuna_asr.recipes"
_RESERVED = ("corpus", "seed")


class Recipe:
    """A function from parameters to a :class:`Plan`, found by name or as ``FILE.py:FUNCTION``.

    Each argument of the function is a parameter. An argument that is annotated with a dataclass is
    a group: each of its fields is a parameter, under the field's own name.

    Two argument names are reserved. ``seed`` gets the study's seed. ``corpus`` gets the result of
    ``open(options, store)`` on its annotated type, which must have a ``key`` for its content, a
    ``name`` and a ``summary`` line, and may name modules to ``preload`` in workers.
    """

    output = ""  # where the model lies within its stage's folder

    def __init__(self, reference: str) -> None:
        self.reference = reference
        self.fn = _find(reference)
        self.name = self.fn.__name__.replace("_", "-")
        self._arguments = inspect.signature(self.fn).parameters
        self._hints = get_type_hints(self.fn, include_extras=True)
        self._groups: dict[str, Any] = {}
        self._declarations: dict[str, Declaration] = {}
        for name, declaration in _declarations(self.fn, self._hints):
            if name in _RESERVED:
                continue
            if not dataclasses.is_dataclass(declaration.annotation):
                self._declare(name, declaration)
                continue
            self._groups[name] = declaration.annotation
            group = self._groups[name]
            for field, inner in _declarations(group, get_type_hints(group, include_extras=True)):
                self._declare(field, inner)

    def _declare(self, name: str, declaration: Declaration) -> None:
        if name in self._declarations:
            raise InputError(f"{self.name}: two parameters are named {name!r}. Rename one.")
        self._declarations[name] = declaration

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Recipe, (self.reference,)

    @property
    def preload(self) -> list[str]:
        """Modules that are slow to import and that every trial needs."""
        return [self.fn.__module__, *getattr(self._hints.get("corpus"), "preload", ())]

    @property
    def definition(self) -> dict[str, Any]:
        """What a study must not change, besides the name and the parameters."""
        return {}

    def open_corpus(self, options: CorpusOptions, store: Store) -> Any:
        if "corpus" not in self._arguments:
            return None
        return self._hints["corpus"].open(options, store)

    @property
    def names(self) -> list[str]:
        return list(self._declarations)

    def parameters(self, corpus: Any) -> dict[str, Parameter]:
        parameters = {}
        for name, declaration in self._declarations.items():
            parameter = declaration.parameter(corpus)
            if parameter is None:
                raise InputError(
                    f"{self.name}: parameter {name!r} must be an int, float, str or Literal, "
                    "with a default."
                )
            parameters[name] = parameter
        return parameters

    def build(self, corpus: Any, seed: int, params: Mapping[str, Value]) -> Plan:
        """Call the recipe with a value for every parameter."""
        values = {**params, "corpus": corpus, "seed": seed}
        for name, group in self._groups.items():
            fields = inspect.signature(group).parameters
            values[name] = group(**{field: params[field] for field in fields})
        plan = self.fn(**{name: values[name] for name in self._arguments})
        if not isinstance(plan, Plan):
            raise PlanError(
                f"{self.name} must return a Plan, such as a system's plan(), "
                f"but returned {type(plan).__name__}."
            )
        return plan


def _declarations(
    definition: Callable[..., Any], hints: Mapping[str, Any]
) -> Iterator[tuple[str, Declaration]]:
    """Yield the arguments of a function, or the fields of a dataclass."""
    for name, argument in inspect.signature(definition).parameters.items():
        default = None if argument.default is argument.empty else argument.default
        yield name, Declaration(hints.get(name, type(default)), default)


def _find(reference: str) -> Callable[..., Plan]:
    file, _, name = reference.rpartition(":")
    if not file.endswith(".py"):
        installed = entry_points(group=ENTRY_POINTS)
        if reference not in installed.names:
            raise unknown("recipe", reference, [*sorted(installed.names), "FILE.py:FUNCTION"])
        return installed[reference].load()
    function = getattr(import_file(file), name, None)
    if not inspect.isfunction(function):
        raise InputError(f"{file} defines no function {name!r}.")
    return function
