"""Starting, listening to and killing worker processes."""

import contextlib
import multiprocessing
import multiprocessing.forkserver
import os
import signal
import threading
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any, Self

import psutil

from optuna_asr.flow import Event, Value
from optuna_asr.tune import worker
from optuna_asr.tune.experiment import Experiment
from optuna_asr.tune.worker import Failure

_CONTEXT = multiprocessing.get_context("forkserver")
# Starting a process reaps all others, which would race with their own threads' joins.
_REAPING = threading.Lock()


def warm_up(modules: list[str]) -> None:
    """Begin importing ``modules`` in the process that workers are forked from.

    A trial can be shorter than importing torch.
    """
    os.environ["PYTHONSAFEPATH"] = "1"  # a random.py in the working folder must shadow nothing
    _CONTEXT.set_forkserver_preload([worker.__name__, *modules])
    # It inherits this, so Ctrl-C during its imports prints no traceback.
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        multiprocessing.forkserver.ensure_running()
    finally:
        signal.signal(signal.SIGINT, handler)


class Worker:
    """One evaluation in a process group of its own, which ends with the ``with`` block."""

    def __init__(
        self, experiment: Experiment, params: dict[str, Value], test: bool, log: Path
    ) -> None:
        self._pipe, theirs = _CONTEXT.Pipe()
        log.parent.mkdir(parents=True, exist_ok=True)
        args = (theirs, log, experiment, params, test)
        self._process = _CONTEXT.Process(target=worker.work, args=args)
        with _REAPING, theirs:
            self._process.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._kill()
        self._pipe.close()

    def receive(self, timeout: float) -> Event | Failure | dict[str, Any] | None:
        """Return the next event, the result, what went wrong, or None after ``timeout`` seconds."""
        if not wait([self._pipe, self._process.sentinel], timeout):
            return None
        with contextlib.suppress(EOFError, OSError):
            if self._pipe.poll():
                return self._pipe.recv()
        wait([self._process.sentinel], 1.0)  # let it end by itself, to learn how
        status = self._kill()
        if status == -signal.SIGKILL:
            return Failure("memory", "The system killed it (SIGKILL), most likely out of memory.")
        if status < 0:
            return Failure("error", f"It crashed: {signal.strsignal(-status)} (signal {-status}).")
        return Failure("error", f"It exited with status {status} and no result.")

    def _kill(self) -> int:
        """End the process and its descendants, and return its exit status."""
        pid = self._process.pid
        assert pid is not None
        with _REAPING:
            family = []
            with contextlib.suppress(psutil.Error):
                if self._process.is_alive():
                    family = [leader := psutil.Process(pid), *leader.children(recursive=True)]
            with contextlib.suppress(OSError):
                os.killpg(pid, signal.SIGKILL)
            for member in family:  # those that have left the group, or not yet formed it
                with contextlib.suppress(psutil.Error):
                    member.kill()
            self._process.join()
            return self._process.exitcode or 0
