"""One evaluation, as the worker process runs it."""

import contextlib
import errno
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

import cloudpickle
import optuna

from optuna_asr.errors import InputChangedError, InputError, StudyError
from optuna_asr.flow import Event, Plan, Value, edits, live
from optuna_asr.flow.recipe import FunctionRecipe
from optuna_asr.processes import adopt_orphans, end_descendants
from optuna_asr.terminal import assignments
from optuna_asr.tuner.experiment import Experiment, Purpose
from optuna_asr.tuner.results import Evaluation
from optuna_asr.wrapped.execute import CommandKilledError
from optuna_asr.wrapped.results import CommandError

FailureKind = Literal[
    "error", "cut", "pruned", "killed", "preempted", "input", "changed", "machine"
]
# torch raises a RuntimeError for it, in other words on the CPU than on CUDA.
_OUT_OF_MEMORY = ("out of memory", "can't allocate memory", "cannot allocate memory")
_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@dataclass(frozen=True)
class Failure:
    """Why an evaluation gave no result.

    Attributes:
        kind: One of
            ``error``: the recipe failed at these parameters;
            ``cut``: it lacked memory or time;
            ``pruned``: the recipe gave up, by raising ``optuna.TrialPruned``;
            ``killed``: it got the signal ``number`` from outside;
            ``preempted``: the cluster or the machine ended it, so it is tried again;
            ``input``, ``changed`` and ``machine``: no other trial would fare better.
        reason: One sentence for the user.
    """

    kind: FailureKind
    reason: str
    number: int | None = None

    @classmethod
    def of(cls, error: BaseException) -> Self:
        text = " ".join(str(error).split())
        if isinstance(error, InputChangedError):
            return cls("changed", text)
        if isinstance(error, InputError):
            return cls("input", text)
        if isinstance(error, optuna.TrialPruned):
            return cls("pruned", text or "The recipe pruned it.")
        if isinstance(error, CommandKilledError):
            return cls.of_signal(error.number)
        if isinstance(error, CommandError):
            return cls("error", str(error))
        if isinstance(error, OSError) and error.errno in _DISK_FULL:
            return cls("machine", f"The cache's disk is full ({error.strerror}). Make room.")
        reason = f"{type(error).__name__}: {text[:300]}".removesuffix(": ")
        if isinstance(error, MemoryError) or any(words in text.lower() for words in _OUT_OF_MEMORY):
            return cls("cut", f"Out of memory ({text[:300].rstrip('.') or reason}).")
        return cls("error", reason)

    @classmethod
    def of_signal(cls, number: int) -> Self:
        if number == signal.SIGKILL:
            reason = "It was killed (SIGKILL), from outside or for lack of memory."
            return cls("killed", reason, number)
        if number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            return cls(
                "killed", f"It was ended from outside ({signal.Signals(number).name}).", number
            )
        return cls("error", f"It crashed: {signal.strsignal(number)} (signal {number}).")

    @property
    def fatal(self) -> Exception | None:
        """The error that ends the study, if this must."""
        if self.kind == "input":
            return InputError(self.reason)
        if self.kind == "changed":
            return InputChangedError(self.reason)
        if self.kind == "machine":
            return StudyError(f"{self.reason} The same command resumes the study.")
        return None


Message = Event | Failure | Evaluation
Send = Callable[[Message], None]


@dataclass(frozen=True)
class Task:
    """One evaluation.

    Attributes:
        key: What the tuner's own plan for ``params`` stands for. The worker's must be the same.
        plan: That plan, if it is plain data. One that holds functions is built again.
        purpose: Says whether test is scored too, and the model gathered.
        env: Variables to add to the worker's environment.
    """

    experiment: Experiment
    params: dict[str, Value]
    key: str
    plan: Plan | None
    purpose: Purpose
    log: Path
    env: dict[str, str] = field(default_factory=dict)

    def run(self, send: Send) -> None:
        plan = self.plan or self.experiment.plan(self.params)
        if self.experiment.final_key(plan) != self.key:
            raise InputError(
                "The recipe's code has changed since the tuner loaded it, or its plan differs from "
                "call to call. Start again, and the study goes on with the code as it is now."
            )

        def emit(event: Event) -> None:
            if line := _log_line(event):
                print(line, file=sys.stderr)
            send(event)

        send(self.experiment.evaluate(plan, self.purpose, emit))

    def pack(self) -> "PackedTask":
        recipe = self.experiment.recipe
        functions = [recipe.fn] if isinstance(recipe, FunctionRecipe) else []
        try:
            live_digests = live.known(*filter(live.is_live, functions))
            # A worker takes those digests on trust, so it must check the files behind them.
            sources = edits.source_digests() if live_digests else {}
            pickled = cloudpickle.dumps((self, live_digests, sources))
        except Exception as error:
            raise InputError(f"The recipe cannot be sent to a worker process: {error}") from error
        import_paths = [os.path.abspath(path) for path in sys.path]  # noqa: PTH100
        return PackedTask(pickled, import_paths, self.log, self.env, not self.experiment.wrapped)


@dataclass(frozen=True)
class PackedTask:
    """A task, with what a worker must set up before it can import the task's recipe."""

    pickled: bytes
    import_paths: list[str]
    log: Path
    env: dict[str, str]
    own_engine: bool

    def run(self, send: Send) -> None:
        sys.path += [path for path in self.import_paths if path not in sys.path]
        task, live_digests, sources = cloudpickle.loads(self.pickled)
        edits.check_sources(sources)
        live.adopt(live_digests)
        task.run(send)


def _log_line(event: Event) -> str | None:
    if event.cached:
        return f"[{event.stage}] cached" if event.kind == "done" else None
    if event.kind == "start":
        return f"[{event.stage}] started"
    if event.kind == "done":
        return f"[{event.stage}] done in {event.seconds:.1f} s"
    if event.kind == "step":
        of = f"/{event.steps}" if event.steps else ""
        return f"[{event.stage}] step {event.step}{of} {assignments(event.metrics)}"
    return None


def serve(
    task: PackedTask,
    run: Callable[[Send], None],
    send: Send,
    until_abandoned: Callable[[], object],
) -> None:
    """Call ``run`` with this process's output in the task's log.

    Args:
        send: Takes each event, and at the end the result or a :class:`Failure`.
        until_abandoned: Returns when the tuner is gone. This process and all its descendants are
            then ended.
    """
    adopt_orphans()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.environ.update(task.env)
    abandoned = threading.Event()

    def die_with_the_tuner() -> None:
        with contextlib.suppress(OSError):
            until_abandoned()
        abandoned.set()
        end_descendants(os.getpid())
        leads_group = os.getpgrp() == os.getpid()
        os.kill(0 if leads_group else os.getpid(), signal.SIGKILL)

    watcher = threading.Thread(target=die_with_the_tuner, daemon=True)
    watcher.start()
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
        run(tell)
    except BaseException as error:
        with contextlib.suppress(OSError):
            if not isinstance(error, CommandError | InputChangedError):
                traceback.print_exc()
        with contextlib.suppress(OSError):
            tell(Failure.of(error))
    finally:
        end_descendants(os.getpid())
