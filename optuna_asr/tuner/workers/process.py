"""The tuner's side of its workers: starting, listening to and killing them."""

import contextlib
import os
import signal
import socket
import subprocess
import threading
from collections.abc import Mapping
from multiprocessing.connection import Connection, Pipe, wait
from typing import Self

import psutil

from optuna_asr.flow.store import check_space
from optuna_asr.processes import end_descendants, start_module
from optuna_asr.tuner.workers.task import Failure, Message, Task

_SERVER = "optuna_asr.tuner.workers.fork_server"


class ForkServer:
    """The process that workers are forked from. It begins at once to import ``modules``.

    Its environment, and so the workers', is this process's with ``env`` added.
    """

    def __init__(self, modules: list[str], env: Mapping[str, str]) -> None:
        self._modules = modules
        self._env = env
        self._lock = threading.Lock()
        self._start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stop()

    def fork(self) -> tuple[Connection, Connection]:
        """Ask for a worker. Return the connection to it, and the pipe of its id and exit status."""
        ours, theirs = Pipe()
        status_reader, status_writer = Pipe()
        with self._lock, theirs, status_writer:
            descriptors = [theirs.fileno(), status_writer.fileno()]
            try:
                socket.send_fds(self._control, [b"\0"], descriptors)
            except ConnectionError:  # it has been killed
                self._stop()
                self._start()
                socket.send_fds(self._control, [b"\0"], descriptors)
        return ours, status_reader

    def _start(self) -> None:
        self._control, theirs = socket.socketpair()
        with theirs:
            self._process: subprocess.Popen[bytes] = start_module(
                _SERVER, self._modules, channel=theirs.fileno(), env=self._env
            )

    def _stop(self) -> None:
        self._control.close()
        self._process.kill()
        self._process.wait()


class Worker:
    """One evaluation in a process group of its own, which ends with the ``with`` block."""

    def __init__(self, server: ForkServer, task: Task, launcher: list[str]) -> None:
        self._order = task.pack(), launcher
        self._cache = task.experiment.store.root
        self._connection, self._status_pipe = server.fork()
        self._pid: int | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._kill()

    def receive(self, timeout: float) -> Message | None:
        """Return the next event, the result, what went wrong, or None after ``timeout`` seconds."""
        if not wait([self._connection, self._status_pipe], timeout):
            return None
        with contextlib.suppress(EOFError, OSError):
            if self._pid is None:
                self._pid = self._status_pipe.recv()
                self._connection.send(self._order)
                return None
            if self._connection.poll():
                return self._connection.recv()
        return self._why_it_ended()

    def cpu_seconds(self) -> float:
        """Return the CPU time of the worker's own process."""
        with contextlib.suppress(psutil.Error):
            if self._pid is not None:
                times = psutil.Process(self._pid).cpu_times()
                return times.user + times.system
        return 0.0

    def _why_it_ended(self) -> Failure:
        self._status_pipe.poll(1.0)  # let it end by itself, to learn how
        status = self._kill()
        try:
            check_space(self._cache)
        except OSError as error:
            return Failure.of(error)
        if status is None:
            return Failure("preempted", "The process that starts trials has ended.")
        if status < 0:
            return Failure.of_signal(-status)
        return Failure("error", f"It exited with status {status} and no result.")

    def _kill(self) -> int | None:
        """End the process and its descendants, and return its exit status if that is known."""
        if self._status_pipe.closed:
            return None
        self._connection.close()  # it can then begin no further stage
        with self._status_pipe:
            if self._pid is None:
                return None
            if not self._status_pipe.poll():
                end_descendants(self._pid)
                with contextlib.suppress(OSError):
                    os.kill(self._pid, signal.SIGKILL)  # it may not have formed its group yet
            with contextlib.suppress(OSError):
                os.killpg(self._pid, signal.SIGKILL)
            try:
                return self._status_pipe.recv()
            except (EOFError, OSError):
                return None
