"""Starting, listening to and killing worker processes."""

import contextlib
import multiprocessing
import multiprocessing.forkserver
import os
import signal
import threading
from multiprocessing.connection import wait
from typing import Self

from optuna_asr.flow.store import check_space
from optuna_asr.processes import end_descendants
from optuna_asr.tune import launcher, worker
from optuna_asr.tune.worker import Failure, Message, Task

_CONTEXT = multiprocessing.get_context("forkserver")
# Starting a process reaps all others, which would race with their own threads' joins.
_REAPING = threading.Lock()


def warm_up(modules: list[str]) -> None:
    """Begin importing ``modules`` in the process that workers are forked from.

    A trial can be shorter than importing torch.
    """
    # A random.py in the working folder must shadow nothing. Workers unset this value.
    os.environ.setdefault("PYTHONSAFEPATH", "optuna-asr")
    os.environ.pop("OPTUNA_ASR_STORAGE", None)  # it may hold a password, and scripts print these
    _CONTEXT.set_forkserver_preload([__name__, *modules])
    # It inherits this, so Ctrl-C during its imports prints no traceback.
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        multiprocessing.forkserver.ensure_running()
    finally:
        signal.signal(signal.SIGINT, handler)


class Worker:
    """One evaluation in a process group of its own, which ends with the ``with`` block."""

    def __init__(self, task: Task) -> None:
        self._pipe, theirs = _CONTEXT.Pipe()
        self._store = task.experiment.store
        run = launcher.relay if task.launcher else Task.run
        self._process = _CONTEXT.Process(target=worker.work, args=(theirs, task, run))
        with _REAPING, theirs:
            self._process.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._kill()

    def receive(self, timeout: float) -> Message | None:
        """Return the next event, the result, what went wrong, or None after ``timeout`` seconds."""
        if not wait([self._pipe, self._process.sentinel], timeout):
            return None
        with contextlib.suppress(EOFError, OSError):
            if self._pipe.poll():
                return self._pipe.recv()
        wait([self._process.sentinel], 1.0)  # let it end by itself, to learn how
        status = self._kill()
        try:
            check_space(self._store.root)
        except OSError as error:
            return Failure.of(error)
        if status == -signal.SIGKILL:
            return Failure("cut", "The system killed it (SIGKILL), most likely out of memory.")
        if status < 0:
            return Failure("error", f"It crashed: {signal.strsignal(-status)} (signal {-status}).")
        return Failure("error", f"It exited with status {status} and no result.")

    def _kill(self) -> int:
        """End the process and its descendants, and return its exit status."""
        pid = self._process.pid
        assert pid is not None
        self._pipe.close()  # it can then begin no further stage
        if not wait([self._process.sentinel], 0):
            end_descendants(pid)
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)  # it may not have formed its group yet
        with contextlib.suppress(OSError):
            os.killpg(pid, signal.SIGKILL)
        wait([self._process.sentinel])
        with _REAPING:
            self._process.join()
            return self._process.exitcode or 0
