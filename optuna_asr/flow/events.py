"""What a running stage can ask of its surroundings, and what it tells them."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal


@dataclass(frozen=True)
class Event:
    """A stage's progress. Times count from the stage's start.

    A stage that is ``cached`` replays the events of its computation. The event of kind ``done``
    has the result's ``size`` on disk, in bytes.
    """

    stage: str
    key: str
    kind: Literal["wait", "start", "step", "tick", "done"]
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    step: int = 0
    steps: int | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    cached: bool = False
    size: int = 0


@dataclass(frozen=True)
class Context:
    """The surroundings of the running stage."""

    folder: Path
    device: str
    backend: str
    report: Callable[[int, int | None, dict[str, float]], None]


CONTEXT: ContextVar[Context] = ContextVar("the running stage")


def workdir() -> Path:
    """Return the running stage's own folder, which is kept with its result."""
    return CONTEXT.get().folder


def device() -> str:
    """Return the torch device for the running stage. It is not part of the cache key."""
    return CONTEXT.get().device


def backend() -> str:
    """Return the value of ``--backend``. It is not part of the cache key."""
    return CONTEXT.get().backend


def report(step: int, steps: int | None = None, **metrics: float) -> None:
    """Add a point to the running stage's learning curves.

    Give ``steps`` if the stage will take that many, none quicker than the first ones: a run that
    cannot finish in time is then cut early. A metric named ``dev_wer`` reaches the pruners.
    """
    CONTEXT.get().report(step, steps, {name: float(value) for name, value in metrics.items()})
