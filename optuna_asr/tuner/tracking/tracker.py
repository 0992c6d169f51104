"""The tuner's side of MLflow, which never waits for it while trials run.

Another process does the writing, so a store that hangs stalls nothing, and MLflow changes nothing
in the caller. Optuna has every result, so what MLflow misses is logged from there later.
"""

import contextlib
import math
import os
import queue
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from multiprocessing.connection import Pipe

from optuna.trial import FrozenTrial

from optuna_asr.processes import start_module
from optuna_asr.tuner.study.database import StudyDatabase
from optuna_asr.tuner.study.records import StoredStudy
from optuna_asr.tuner.study.tuners import Tuner
from optuna_asr.tuner.tracking import location, messages

_SWITCH = "OPTUNA_ASR_MLFLOW"
_WRITER = "optuna_asr.tuner.tracking.writer"
# At the end, one call to a server is waited for this share of the study's time, within bounds.
_PATIENCE = 0.05
_LEAST_PATIENCE = 2.0
_MOST_PATIENCE = 60.0
_LOCAL_PATIENCE = 300.0  # a file can be locked for long, but does not hang


def new_tracker(warn: Callable[[str], None]) -> "Tracker":
    is_off = os.environ.get(_SWITCH, "").lower() in ("0", "off", "false", "no")
    return Tracker() if is_off else MlflowTracker(warn)


class Tracker:
    """Is told how a study goes. This base class keeps none of it."""

    def close(self) -> None:
        pass

    @contextlib.contextmanager
    def tracking(
        self, stored: StoredStudy, database: StudyDatabase, tuner: Tuner
    ) -> Iterator[None]:
        """Show the study as running for as long as the block lasts."""
        yield

    def begin(self, trial: FrozenTrial) -> None:
        pass

    def add_points(self, trial: int, metrics: Mapping[str, float], step: int) -> None:
        """Collect points of a trial's curves."""

    def flush_points(self, trial: int) -> None:
        """Write them together, which is 200 times quicker than one by one."""

    def end(self, trial: FrozenTrial, is_best: bool) -> None:
        pass


class MlflowTracker(Tracker):
    """Sends a study's trials to MLflow. Its process starts at once, since MLflow loads slowly."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._uri = location.tracking_uri()
        self._warn = warn
        self._has_warned = False
        self._began = time.monotonic()
        self._call_began = math.inf
        self._points: dict[int, list[messages.Point]] = defaultdict(list)
        self._orders: queue.SimpleQueue[messages.Order] = queue.SimpleQueue()
        self._connection, theirs = Pipe()
        with theirs:
            env = location.mlflow_environment("CRITICAL")
            self._process = start_module(_WRITER, [], theirs.fileno(), env, quiet=True)
        self._sender = threading.Thread(target=self._send, daemon=True)
        self._listener = threading.Thread(target=self._listen, daemon=True)

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        for thread in (self._listener, self._sender):
            if thread.is_alive():
                thread.join()
        self._connection.close()

    @contextlib.contextmanager
    def tracking(
        self, stored: StoredStudy, database: StudyDatabase, tuner: Tuner
    ) -> Iterator[None]:
        stored.about = replace(stored.about, mlflow=location.to_record(stored, self._uri))
        self._orders.put(messages.Open(database.url, stored.name, tuner.token, self._uri))
        status: messages.RunStatus = "KILLED"
        try:
            self._listener.start()
            self._sender.start()
            yield
            status = "FINISHED"
        except Exception:
            status = "FAILED"
            raise
        finally:
            self._orders.put(messages.Close(status))
            self._wait_for_writer()

    def begin(self, trial: FrozenTrial) -> None:
        self._orders.put(messages.Began(trial))

    def add_points(self, trial: int, metrics: Mapping[str, float], step: int) -> None:
        now = messages.now()
        self._points[trial] += [messages.Point(*metric, now, step) for metric in metrics.items()]

    def flush_points(self, trial: int) -> None:
        if points := self._points.pop(trial, None):
            self._orders.put(messages.Points(trial, points))

    def end(self, trial: FrozenTrial, is_best: bool) -> None:
        self.flush_points(trial.number)
        self._orders.put(messages.Ended(trial, is_best))

    def _send(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                order = self._orders.get()
                self._connection.send(order)
                if isinstance(order, messages.Close):
                    return

    def _listen(self) -> None:
        with contextlib.suppress(EOFError, OSError):
            while True:
                reply = self._connection.recv()
                if isinstance(reply, messages.Unreachable):
                    self._warn_once(reply.reason)
                elif reply.seconds is None:
                    self._call_began = math.inf
                else:
                    self._call_began = time.monotonic() + reply.seconds

    def _wait_for_writer(self) -> None:
        """Wait for as long as the store answers."""
        patience = _PATIENCE * (time.monotonic() - self._began)
        patience = min(max(patience, _LEAST_PATIENCE), _MOST_PATIENCE)
        if not location.is_server(self._uri):
            patience = _LOCAL_PATIENCE
        while self._listener.is_alive():
            if time.monotonic() - self._call_began > patience:
                self._warn_once("it does not answer")
                return
            self._listener.join(0.05)
        if status := self._process.wait():
            self._warn_once(f"its process ended with status {status}")

    def _warn_once(self, reason: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            self._warn(f"MLflow will get the missing runs when it can be reached: {reason}")
