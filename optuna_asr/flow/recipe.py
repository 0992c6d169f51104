"""Recipes: functions whose signatures declare their parameters."""

import contextlib
import dataclasses
import inspect
import os
from collections.abc import Callable, Iterator, Mapping
from importlib.metadata import entry_points
from numbers import Real
from pathlib import Path
from typing import Any, Protocol, get_type_hints

from optuna_asr.corpus_options import CorpusOptions
from optuna_asr.defaults import RECIPE_GROUP
from optuna_asr.errors import InputError, PlanError, unknown
from optuna_asr.flow.job import stage
from optuna_asr.flow.key import digest
from optuna_asr.flow.parameters import Declaration, Parameter, Value
from optuna_asr.flow.plan import Plan, Reading, Score
from optuna_asr.flow.store import Store
from optuna_asr.flow.tracing import source_file, users_sources
from optuna_asr.user_code import drop_stale_bytecode, import_file

_RESULTS = (float, int, Score, Reading)
_RESERVED = ("corpus", "seed")


class Recipe(Protocol):
    """What the tuner needs of a recipe, be it a Python function or wrapped commands."""

    name: str
    output: str  # where the model lies within its stage's folder

    @property
    def names(self) -> list[str]:
        """The names of its parameters."""

    @property
    def preload(self) -> list[str]:
        """Modules that are slow to import and that every trial needs."""

    def open_corpus(self, options: CorpusOptions, store: Store) -> "OpenCorpus | None": ...

    def parameters(self, corpus: Any) -> dict[str, Parameter]: ...

    def build(self, corpus: Any, seed: int, params: Mapping[str, Value]) -> Plan:
        """Return the jobs of the system that has these values for all its parameters."""

    def sources(self, plan: Plan) -> dict[str, str]:
        """Return a digest of each piece of code or input behind a plan, by its name for users."""

    def check_inputs(self, plan: Plan) -> None:
        """Raise an ``InputChangedError`` if an input has changed since the plan was built."""


class OpenCorpus(Protocol):
    """What a recipe's ``corpus`` argument receives. ``key`` stands for its content.

    It may also have ``settings``: a dict of whatever else a study should record of it.
    """

    name: str
    key: str
    summary: str


class FunctionRecipe:
    """A function from parameters to a :class:`Plan`: itself, its name, or ``FILE.py:FUNCTION``.

    Each argument of the function is a parameter. An argument that is annotated with a dataclass is
    a group: each of its fields is a parameter, under the field's own name.

    Two argument names are reserved. ``seed`` gets the study's seed. ``corpus`` gets the result of
    ``open(options, store)`` on its annotated type, which is an :class:`OpenCorpus` and may name
    modules to ``preload`` in workers.

    A function that returns a number, a ``Score`` or a ``Reading`` does the work itself, and becomes
    the one stage of the plan. If no annotation says so, it is called once here to find out.
    """

    output = ""

    def __init__(self, reference: str | Callable[..., Any], is_objective: bool = False) -> None:
        self._reference = reference
        self.fn = _find(reference) if isinstance(reference, str) else reference
        if not inspect.isfunction(self.fn):
            raise InputError(f"A recipe must be a function, not a {type(self.fn).__name__}.")
        self.name = self.fn.__name__.strip("<>").replace("_", "-")
        self._arguments = inspect.signature(self.fn).parameters
        self._hints = get_type_hints(self.fn, include_extras=True)
        self._is_objective = is_objective or self._hints.get("return") in _RESULTS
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

    def __reduce__(self) -> tuple[type, tuple[Any, bool]]:
        return FunctionRecipe, (self._reference, self._is_objective)

    @property
    def reference(self) -> str | None:
        """The name by which the command line finds the function, if it can."""
        if isinstance(self._reference, str):
            return self._reference
        file = source_file(self.fn)
        is_top_level = self.fn.__qualname__.isidentifier()
        if file is None or self.fn.__module__ == "__main__" or not is_top_level:
            return None
        return f"{os.path.relpath(file)}:{self.fn.__name__}"

    @property
    def preload(self) -> list[str]:
        modules = list(getattr(self._hints.get("corpus"), "preload", ()))
        if isinstance(self._reference, str) and not self._reference.count(".py:"):
            modules.append(self.fn.__module__)
        return modules

    def sources(self, plan: Plan) -> dict[str, str]:
        return {f"the code of {job.name}": digest(job.fn) for job in plan.dev.lineage()}

    def check_inputs(self, plan: Plan) -> None:
        """A stage checks each file as it reads it, and the code is that which was loaded."""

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
                    "with a default, which is its start. A recipe takes its parameters as "
                    "arguments, and gets no Optuna trial."
                )
            parameters[name] = parameter
        return parameters

    def build(self, corpus: Any, seed: int, params: Mapping[str, Value]) -> Plan:
        values = {**params, "corpus": corpus, "seed": seed}
        for name, group in self._groups.items():
            fields = inspect.signature(group).parameters
            values[name] = group(**{field: params[field] for field in fields})
        arguments = {name: values[name] for name in self._arguments}
        if not self._is_objective:
            returned = self.fn(**arguments)
            if isinstance(returned, Plan):
                return returned
            if not isinstance(returned, Real | Score | Reading):
                raise PlanError(
                    f"{self.name} must return a Plan, such as a system's plan(), or else a WER, "
                    f"but returned {type(returned).__name__}."
                )
            self._is_objective = True
        job = stage(_objective)(self.fn, arguments)
        return Plan(job.named(self.fn.__name__.strip("<>")))


def _objective(function: Any, arguments: dict[str, Any]) -> Score | Reading:
    result = function(**arguments)
    return result if isinstance(result, Score | Reading) else Reading(float(result))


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
        installed = entry_points(group=RECIPE_GROUP)
        if reference not in installed.names:
            raise unknown("recipe", reference, [*sorted(installed.names), "FILE.py:FUNCTION"])
        return installed[reference].load()
    with contextlib.suppress(OSError, SyntaxError):  # importing it says what is wrong
        for source in users_sources(Path(file).resolve()):
            drop_stale_bytecode(source)
    function = getattr(import_file(file), name, None)
    if not inspect.isfunction(function):
        raise InputError(f"{file} defines no function {name!r}.")
    return function
