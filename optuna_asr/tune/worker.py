"""The child process that evaluates one system."""

import contextlib
import errno
import gc
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Literal

from optuna_asr.errors import InputError
from optuna_asr.flow import Event, Value
from optuna_asr.processes import adopt_orphans, end_descendants
from optuna_asr.tune.experiment import Experiment
from optuna_asr.wrapped.results import CommandError


@dataclass(frozen=True)
class Failure:
    """``cut`` is for lack of memory or time. ``input`` and ``machine`` end the study."""

    kind: Literal["error", "cut", "input", "machine", "preempted"]
    reason: str

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        text = " ".join(str(error).split())
        if isinstance(error, InputError | CommandError):
            return cls("input" if isinstance(error, InputError) else "error", text)
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return cls("machine", f"The cache's disk is full ({error.strerror}).")
        reason = f"{type(error).__name__}: {text[:300]}".removesuffix(": ")
        # torch raises a RuntimeError for it, in other words on the CPU than on CUDA.
        phrases = ("out of memory", "can't allocate memory", "cannot allocate memory")
        if isinstance(error, MemoryError) or any(phrase in text.lower() for phrase in phrases):
            return cls("cut", f"Out of memory ({reason}).")
        return cls("error", reason)


Message = Event | Failure | dict[str, Any]


@dataclass(frozen=True)
class Task:
    """One evaluation, with the variables that it adds to the environment."""

    experiment: Experiment
    params: dict[str, Value]
    final: bool
    log: Path
    launcher: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)

    def run(self, send: Callable[[Message], None]) -> None:
        send(self.experiment.evaluate(self.params, self.final, send))


def work(
    tuner: Connection, task: Task, run: Callable[[Task, Callable[[Message], None]], None]
) -> None:
    os.setsid()  # so that one signal ends whatever the recipe starts
    if os.environ.get("PYTHONSAFEPATH") == "optuna-asr":
        del os.environ["PYTHONSAFEPATH"]
    # The tuner sends nothing, so polling returns when its end closes.
    serve(task, run, tuner.send, lambda: tuner.poll(None))


def serve(
    task: Task,
    run: Callable[[Task, Callable[[Message], None]], None],
    send: Callable[[Message], None],
    until_abandoned: Callable[[], object],
) -> None:
    """``send`` each event, and at the end the result or a :class:`Failure`."""
    gc.freeze()  # collecting the preloaded libraries' objects would only copy their pages
    adopt_orphans()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.environ.update(task.env)
    abandoned = threading.Event()

    def die_with_the_tuner() -> None:
        until_abandoned()
        abandoned.set()
        end_descendants(os.getpid())
        os.kill(0 if os.getpgrp() == os.getpid() else os.getpid(), signal.SIGKILL)

    (watcher := threading.Thread(target=die_with_the_tuner, daemon=True)).start()
    with contextlib.suppress(OSError):  # if memory runs out, Linux takes a trial and not the tuner
        Path("/proc/self/oom_score_adj").write_text("1000")

    def tell(message: Message) -> None:
        if abandoned.is_set():  # going on could start a process that nobody ends
            watcher.join()
        send(message)

    try:
        with task.log.open("ab") as file:
            os.dup2(file.fileno(), 1)
            os.dup2(file.fileno(), 2)
        sys.stdout = sys.stderr  # line by line, so that a killed trial's log is whole
        run(task, tell)
    except BaseException as error:
        with contextlib.suppress(OSError):
            if not isinstance(error, CommandError):
                traceback.print_exc()
        with contextlib.suppress(OSError):
            tell(Failure.of(error))
    finally:
        end_descendants(os.getpid())
