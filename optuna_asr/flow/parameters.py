"""A recipe's parameters, as its signature declares them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args, get_origin

from optuna.distributions import BaseDistribution, CategoricalDistribution

Value = int | float | str


@dataclass(frozen=True)
class Limits:
    """Annotation: the values a recipe can run with. ``--set`` and ``--space`` stay inside."""

    low: float = -math.inf
    high: float = math.inf


@dataclass(frozen=True)
class Suited:
    """Annotation: a start value and a range that suit the corpus.

    ``choose(corpus)`` returns both. With a range of None, the parameter is not searched.
    """

    choose: Callable[[Any], tuple[Value, BaseDistribution | None]]


@dataclass(frozen=True)
class Parameter:
    """A recipe's parameter. Without a ``search`` range it stays at ``start``."""

    kind: type
    start: Value
    search: BaseDistribution | None
    allowed: Limits | tuple[Value, ...]


@dataclass(frozen=True)
class Declaration:
    """A parameter's annotation, and its default or None."""

    annotation: Any
    default: Value | None

    def parameter(self, corpus: Any) -> Parameter | None:
        """Return what is declared for this corpus, or None if that is no usable parameter."""
        kind = self.annotation
        notes: list[Any] = []
        if get_origin(kind) is Annotated:
            kind, *notes = get_args(kind)
        start = self.default
        search: BaseDistribution | None = None
        allowed: Limits | tuple[Value, ...] = Limits()
        if get_origin(kind) is Literal:
            allowed = get_args(kind)
            kind = type(allowed[0])
            search = CategoricalDistribution(allowed)
        for note in notes:
            if isinstance(note, Limits):
                allowed = note
            elif isinstance(note, BaseDistribution):
                search = note
            elif isinstance(note, Suited):
                start, search = note.choose(corpus)
        if kind not in (int, float, str) or start is None:
            return None
        if search is not None and search.single():
            search = None
        return Parameter(kind, kind(start), search, allowed)
