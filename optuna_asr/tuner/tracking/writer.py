"""The process that writes a running study to MLflow."""

import contextlib
import importlib
import math
import os
import queue
import sys
import threading
import time
from collections.abc import Iterator
from multiprocessing.connection import Connection

from optuna_asr.errors import brief
from optuna_asr.processes import imports_done
from optuna_asr.tuner.study import catalogue
from optuna_asr.tuner.study.database import StudyDatabase
from optuna_asr.tuner.tracking import messages
from optuna_asr.tuner.tracking.mirror import Mirror

_RETRY_AFTER = 60.0  # seconds
_AFTER_TUNERS_DEATH = 10.0  # seconds in which the runs may still be closed


class _Writer:
    """Applies the tuner's orders. After a failure it skips them, until it can catch up."""

    def __init__(
        self, tuner: Connection, first: messages.Open, tuner_is_dead: threading.Event
    ) -> None:
        self._tuner = tuner
        self._tuner_is_dead = tuner_is_dead
        self._first = first
        self._database = StudyDatabase(first.storage, create=False)
        self._mirror: Mirror | None = None
        self._failed_at = -math.inf
        self._ended: set[int] = set()

    def apply(self, order: messages.Order) -> None:
        try:
            if self._mirror is None and self._may_try(order):
                self._mirror = self._connect()
            if self._mirror:
                _apply(order, self._mirror)
        except Exception as error:
            self._mirror = None
            self._failed_at = time.monotonic()
            self._reply(messages.Unreachable(brief(error)))
        if isinstance(order, messages.Ended):
            self._ended.add(order.trial.number)

    def abandon(self) -> None:
        if self._mirror:
            self._mirror.abandon()

    def _may_try(self, order: messages.Order) -> bool:
        is_last_chance = isinstance(order, messages.Close)
        return is_last_chance or time.monotonic() - self._failed_at > _RETRY_AFTER

    def _connect(self) -> Mirror:
        stored = catalogue.load(self._database, self._first.study)
        mirror = Mirror(
            stored,
            self._database,
            self._first.uri,
            timed=self._timed,
            tuner_is_dead=self._tuner_is_dead.is_set,
        )
        mirror.resume(self._first.token, reported=self._ended)
        return mirror

    @contextlib.contextmanager
    def _timed(self, extra_seconds: float) -> Iterator[None]:
        self._reply(messages.Calling(extra_seconds))
        try:
            yield
        finally:
            self._reply(messages.Calling(None))

    def _reply(self, reply: messages.Calling | messages.Unreachable) -> None:
        with contextlib.suppress(OSError):
            self._tuner.send(reply)


def _apply(order: messages.Order, mirror: Mirror) -> None:
    match order:
        case messages.Began(trial):
            mirror.begin_trial(trial)
        case messages.Points(number, points):
            mirror.add_points(number, points)
        case messages.Ended(trial, is_best):
            mirror.end_trial(trial)
            if is_best:
                mirror.name_best(trial, step=trial.number)
        case messages.Close(status):
            mirror.close(status)


def main() -> None:
    # MLflow imports this when it first opens a database. Here, the tuner is still starting.
    importlib.import_module("mlflow.store.tracking.sqlalchemy_store")
    imports_done()
    tuner = Connection(int(sys.argv[1]))
    orders: queue.SimpleQueue[messages.Order] = queue.SimpleQueue()
    tuner_is_dead = threading.Event()

    def read() -> None:
        with contextlib.suppress(EOFError, OSError):
            while True:
                orders.put(tuner.recv())
        tuner_is_dead.set()
        orders.put(messages.Close("KILLED"))
        time.sleep(_AFTER_TUNERS_DEATH)
        os._exit(1)

    threading.Thread(target=read, daemon=True).start()
    order = orders.get()
    if isinstance(order, messages.Open) and not tuner_is_dead.is_set():
        writer = _Writer(tuner, order, tuner_is_dead)
        # What a dead tuner leaves is for the next one, which may have begun already.
        while not tuner_is_dead.is_set():
            writer.apply(order)
            if isinstance(order, messages.Close):
                os._exit(0)
            order = orders.get()
        writer.abandon()
    os._exit(0)
