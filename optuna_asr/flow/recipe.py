"""Recipes: functions whose signatures declare their parameters."""

import importlib.util
import inspect
import math
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args, get_origin, get_type_hints

from optuna.distributions import BaseDistribution, CategoricalDistribution

from optuna_asr.errors import InputError, unknown
from optuna_asr.flow.plan import Plan

if TYPE_CHECKING:
    from optuna_asr.flow.store import Store

Value = int | float | str
ENTRY_POINTS = "optuna_asr.recipes"


@dataclass(frozen=True)
class Limits:
    """Annotation: the values a recipe can run with. ``--set`` and ``--space`` stay inside."""

    low: float = -math.inf
    high: float = math.inf


@dataclass(frozen=True)
class Suited:
    """Annotation: a function from the corpus to a start value and a range (None: not searched)."""

    choose: Callable[[Any], tuple[Value, BaseDistribution | None]]


@dataclass(frozen=True)
class Parameter:
    """A recipe's parameter. Without a ``search`` range it stays at ``start``."""

    kind: type
    start: Value
    search: BaseDistribution | None
    allowed: Limits | tuple[Value, ...]


@dataclass(frozen=True)
class CorpusOptions:
    """What the user said about the data. The recipe's corpus type interprets it."""

    corpus: str = "demo"
    lexicon: Path | None = None
    lm: Path | None = None
    dev_speakers: Path | None = None
    test_speakers: Path | None = None
    rirs: Path | None = None
    keep_punctuation: bool = False
    allow_commands: bool = False


class Recipe:
    """A function from parameters to a :class:`Plan`, found by name or as ``FILE.py:FUNCTION``.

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

    def open_corpus(self, options: CorpusOptions, store: "Store") -> Any:
        return self._hints["corpus"].open(options, store) if "corpus" in self._arguments else None

    @property
    def names(self) -> list[str]:
        return [name for name in self._arguments if name not in ("corpus", "seed")]

    def parameters(self, corpus: Any) -> dict[str, Parameter]:
        return {name: self._parameter(name, corpus) for name in self.names}

    def build(self, corpus: Any, seed: int, params: Mapping[str, Value]) -> Plan:
        reserved = {"corpus": corpus, "seed": seed}
        return self.fn(**{k: v for k, v in reserved.items() if k in self._arguments}, **params)

    def _parameter(self, name: str, corpus: Any) -> Parameter:
        start = self._arguments[name].default
        kind, notes = self._hints.get(name, type(start)), []
        if get_origin(kind) is Annotated:
            kind, *notes = get_args(kind)
        search: BaseDistribution | None = None
        allowed: Limits | tuple[Value, ...] = Limits()
        if get_origin(kind) is Literal:
            allowed = get_args(kind)
            kind, search = type(allowed[0]), CategoricalDistribution(allowed)
        for note in notes:
            if isinstance(note, Limits):
                allowed = note
            elif isinstance(note, BaseDistribution):
                search = note
            elif isinstance(note, Suited):
                start, search = note.choose(corpus)
        if kind not in (int, float, str) or start is inspect.Parameter.empty:
            raise InputError(
                f"{self.name}: parameter {name!r} must be an int, float, str or Literal, "
                "with a default."
            )
        return Parameter(kind, kind(start), None if search and search.single() else search, allowed)


def _find(reference: str) -> Callable[..., Plan]:
    file, _, function = reference.rpartition(":")
    if not file.endswith(".py"):
        installed = entry_points(group=ENTRY_POINTS)
        if reference not in installed.names:
            raise unknown("recipe", reference, [*sorted(installed.names), "FILE.py:FUNCTION"])
        return installed[reference].load()
    path = Path(file).resolve()
    spec = importlib.util.spec_from_file_location(f"optuna_asr_recipe_{path.stem}", path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise InputError(f"{file}: no such recipe file.")
    sys.path.append(str(path.parent))  # for its neighbours, as when it runs as a script
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except (OSError, SyntaxError, ImportError) as error:
        raise InputError(f"Cannot load {file}: {error}") from None
    if not inspect.isfunction(getattr(module, function, None)):
        raise InputError(f"{file} defines no function {function!r}.")
    return getattr(module, function)
