"""What the tuner and its MLflow process tell each other."""

import time
from dataclasses import dataclass
from typing import Literal, NamedTuple

from optuna.trial import FrozenTrial

RunStatus = Literal["FINISHED", "FAILED", "KILLED"]


def now() -> int:
    """Return the time as MLflow keeps it, in milliseconds."""
    return int(1000 * time.time())


class Point(NamedTuple):
    """One value of a metric. The time is in milliseconds since the epoch."""

    name: str
    value: float
    time: int
    step: int


@dataclass(frozen=True)
class Open:
    """The first message. ``token`` is the tuner's, and ``uri`` MLflow's."""

    storage: str
    study: str
    token: str
    uri: str


@dataclass(frozen=True)
class Began:
    trial: FrozenTrial


@dataclass(frozen=True)
class Points:
    trial: int
    points: list[Point]


@dataclass(frozen=True)
class Ended:
    trial: FrozenTrial
    is_best: bool


@dataclass(frozen=True)
class Close:
    """The last message."""

    status: RunStatus


Order = Open | Began | Points | Ended | Close


@dataclass(frozen=True)
class Calling:
    """A call to the store has begun, and may need extra ``seconds``. With None, it has ended."""

    seconds: float | None


@dataclass(frozen=True)
class Unreachable:
    reason: str
