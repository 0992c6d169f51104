"""Running an evaluation through a cluster's launcher, such as ``srun``.

The task goes to the job's standard input, which then stays open as its lifeline. Messages come
back on its standard output.
"""

import contextlib
import io
import json
import os
import pickle
import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from optuna_asr.processes import thread_limits

if TYPE_CHECKING:
    from optuna_asr.tune.worker import Message, Task

_TAG = "optuna-asr-message "
# What Slurm prints when it ends a job, the most telling first.
_ENDINGS = (
    (r"DUE TO TIME LIMIT", "cut", "It reached the job's time limit."),
    (r"oom[-_]kill|Out Of Memory|[Ee]xceeded (job )?memory", "cut", "It passed the job's memory."),
    (
        r"CANCELLED AT|PREEMPTION|[Pp]reempted|NODE FAILURE|Node failure|REQUEUE|has been revoked"
        r"|Force Terminated|Job step aborted|Job has been cancelled",
        "preempted",
        "The scheduler ended its job.",
    ),
)


def relay(task: "Task", send: Callable[["Message"], None]) -> None:
    """Submit ``task`` and pass its messages on. Time in the queue has no event, and so no cost."""
    from optuna_asr.flow import Event
    from optuna_asr.tune.worker import Failure

    command = [*task.launcher, sys.executable, "-P", "-m", __name__]
    command += ["--own-engine"] * (not task.experiment.wrapped)
    send(Event("the scheduler", "", "wait"))
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    said, heard, last = "", False, None
    with (
        contextlib.suppress(BrokenPipeError),  # closing its input, if the job never read the task
        subprocess.Popen(command, stderr=subprocess.STDOUT, **pipes) as job,
    ):
        assert job.stdin and job.stdout
        with contextlib.suppress(BrokenPipeError):
            pickle.dump(task, job.stdin)
            job.stdin.flush()
        for line in io.TextIOWrapper(job.stdout, errors="replace"):
            if _TAG not in line:
                print(line, end="", file=sys.stderr)
                said = (said + line)[-4000:]
                continue
            kind, content = json.loads(line.partition(_TAG)[2])
            heard = True
            if kind == "Event":
                send(Event(**content))
            else:
                last = Failure(**content) if kind == "Failure" else content
    if not isinstance(last, dict):
        ending = next((rest for pattern, *rest in _ENDINGS if re.search(pattern, said)), None)
        if ending or job.returncode in (-15, 143):
            last = Failure(*(ending or _ENDINGS[-1][1:]))
        elif last is None:
            why = f"exited with status {job.returncode}: {' '.join(said.split())[-300:]}"
            last = Failure("error" if heard else "input", f"{task.launcher[0]} {why}")
    send(last)


def main() -> None:
    os.environ.update(thread_limits(1, "--own-engine" in sys.argv))
    from optuna_asr.tune.worker import Task, serve

    out = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever a recipe prints as it is imported is no message

    def send(message: "Message") -> None:
        content = message if isinstance(message, dict) else asdict(message)
        print(_TAG + json.dumps([type(message).__name__, content]), file=out, flush=True)

    # It comes from the tuner that started this process, through a pipe.
    serve(pickle.load(sys.stdin.buffer), Task.run, send, lambda: os.read(0, 1))


if __name__ == "__main__":
    main()
