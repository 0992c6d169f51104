"""How trainers and long loops tell their caller of progress."""

import contextlib
from collections.abc import Callable, Collection, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Protocol, TypeVar

T = TypeVar("T")


class Report(Protocol):
    def __call__(self, step: int, steps: int | None = None, **metrics: float) -> None:
        """Take the metrics after ``step`` of ``steps``."""


def ends_part(step: int, steps: int, parts: int) -> bool:
    """Say whether ``step``, counted from 1, is the last of one of ``parts`` equal parts."""
    return step * parts // steps > (step - 1) * parts // steps


@dataclass
class _Watcher:
    show: Callable[[int, int], None]
    in_loop: bool = False


# A context variable reaches the loops in a user's front-end step, which takes no callback.
_WATCHER: ContextVar[_Watcher | None] = ContextVar("the watcher of loops", default=None)


@contextlib.contextmanager
def watching(show: Callable[[int, int], None]) -> Iterator[None]:
    """Call ``show(done, total)`` after each item of the outermost :func:`tracked` loops."""
    token = _WATCHER.set(_Watcher(show))
    try:
        yield
    finally:
        _WATCHER.reset(token)


def tracked(items: Collection[T]) -> Iterator[T]:
    """Yield the items of a long loop, and tell whoever is :func:`watching` how many are done."""
    watcher = _WATCHER.get()
    if watcher is None or watcher.in_loop:
        yield from items
        return
    watcher.in_loop = True
    try:
        for done, item in enumerate(items, start=1):
            yield item
            watcher.show(done, len(items))
    finally:
        watcher.in_loop = False
