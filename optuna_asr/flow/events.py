"""What a running stage can ask of its surroundings, and what it tells them."""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol


@dataclass(frozen=True)
class Event:
    """A stage's progress. Times count from the stage's start.

    ``seconds`` is the wall time that the stage would have taken alone: pauses and waits for a core
    that others held are left out (see :mod:`optuna_asr.flow.clock`).

    A running stage emits a ``tick`` about four times a second. Its ``step`` and ``steps`` are those
    last given to :func:`progress`, and are for display only. A stage that is ``cached`` replays the
    events of its computation, without ticks. The event of kind ``done`` has the result's ``size``
    on disk, in bytes.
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


Emit = Callable[[Event], None]


class Listener(Protocol):
    """What takes a running stage's reports, and keeps its time."""

    def report(self, step: int, steps: int | None, metrics: dict[str, float]) -> None: ...

    def progress(self, done: int, total: int) -> None: ...

    def seconds(self) -> float: ...


@dataclass(frozen=True)
class Context:
    """The surroundings of the running stage."""

    folder: Path
    device: str
    backend: str
    listener: Listener


CONTEXT: ContextVar[Context] = ContextVar("the running stage")


def workdir() -> Path:
    """Return the running stage's own folder, which is kept with its result."""
    return CONTEXT.get().folder


def device() -> str:
    """Return the torch device for the running stage. Each kind has its own results."""
    return CONTEXT.get().device


def backend() -> str:
    """Return the value of ``--backend``. Each backend has its own results."""
    return CONTEXT.get().backend


def report(step: int, steps: int | None = None, **metrics: float) -> None:
    """Add a point to the running stage's learning curves.

    Give ``steps`` if the stage will take that many, none quicker than the first ones: a run that
    cannot finish in time is then cut early. A metric named ``dev_wer`` reaches the pruners.
    """
    numbers = {name: float(value) for name, value in metrics.items()}
    CONTEXT.get().listener.report(step, steps, numbers)


def progress(done: int, total: int) -> None:
    """Say how far the running stage is, for display only. It is cheap enough for any loop.

    A stage that makes several passes may count each from the start.
    """
    CONTEXT.get().listener.progress(done, total)


def elapsed() -> float:
    """Return the running stage's seconds so far, as :class:`Event` counts them."""
    return CONTEXT.get().listener.seconds()
