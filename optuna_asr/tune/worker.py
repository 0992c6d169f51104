"""The child process that evaluates one system."""

import contextlib
import gc
import os
import signal
import sys
import threading
import traceback
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Literal

from optuna_asr.errors import InputError
from optuna_asr.flow import Value
from optuna_asr.tune.experiment import Experiment


@dataclass(frozen=True)
class Failure:
    kind: Literal["error", "memory", "input"]
    reason: str

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        text = " ".join(str(error).split())
        if isinstance(error, InputError):
            return cls("input", text)
        reason = f"{type(error).__name__}: {text[:300]}".removesuffix(": ")
        # torch raises a RuntimeError for it, in other words on the CPU than on CUDA.
        phrases = ("out of memory", "can't allocate memory", "cannot allocate memory")
        if isinstance(error, MemoryError) or any(phrase in text.lower() for phrase in phrases):
            return cls("memory", f"Out of memory ({reason}).")
        return cls("error", reason)


def work(
    tuner: Connection, log: Path, experiment: Experiment, params: dict[str, Value], test: bool
) -> None:
    """Send ``tuner`` each event, and at the end the result or a :class:`Failure`."""
    gc.freeze()  # collecting the preloaded libraries' objects would only copy their pages
    os.setsid()  # so that one signal ends whatever the recipe starts
    threading.Thread(target=_die_with, args=(tuner,), daemon=True).start()
    with contextlib.suppress(OSError):  # if memory runs out, Linux takes a trial and not the tuner
        Path("/proc/self/oom_score_adj").write_text("1000")
    with log.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    sys.stdout = sys.stderr  # line by line, so that a killed trial's log is whole
    try:
        tuner.send(experiment.evaluate(params, test, tuner.send))
    except BaseException as error:
        traceback.print_exc()
        tuner.send(Failure.of(error))


def _die_with(tuner: Connection) -> None:
    tuner.poll(None)  # the tuner sends nothing, so this returns when its end closes
    os.killpg(0, signal.SIGKILL)
