"""Running an evaluation through a cluster's launcher, such as ``srun``.

The task goes to the job's standard input, which then stays open as its lifeline. Messages come
back on its standard output, one a line.
"""

import base64
import contextlib
import io
import os
import pickle
import re
import signal
import subprocess
import sys
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING

from optuna_asr.processes import thread_limits

if TYPE_CHECKING:
    from optuna_asr.tuner.workers.task import Failure, Message, PackedTask, Send

_TAG = "optuna-asr-message "
_OWN_ENGINE = "--own-engine"
_WAITS = (1, 2, 5, 10, 20, 30, *[60] * 14)  # seconds between submissions: a quarter of an hour

# What Slurm prints when it ends a job
_OUT_OF_TIME = "DUE TO TIME LIMIT"
_OUT_OF_MEMORY = r"oom[-_]kill|Out Of Memory|[Ee]xceeded (job )?memory"
_ENDED = (
    r"CANCELLED AT|PREEMPTION|[Pp]reempted|NODE FAILURE|Node failure|REQUEUE|has been revoked"
    r"|Force Terminated|Job step aborted|Job has been cancelled"
)
# What it prints when its controller is busy, restarting or out of reach, or the queue is full
_PASSING = (
    r"Socket timed out|Unable to contact slurm controller|[Tt]emporarily (unable|unavailable|dis)"
    r"|Communication \w+ failure|Connection (refused|timed out|reset)|Zero Bytes were transmitted"
    r"|Transport endpoint is not connected|in standby mode|Unable to confirm allocation"
    r"|credential expired|Unexpected message received|MaxSubmitJob|nodes are busy"
)


@dataclass
class _Submission:
    """How one job went. ``output`` is the end of what the launcher printed."""

    output: str = ""
    started: bool = False
    last_message: "Message | None" = None
    status: int = 0


def relay(task: "PackedTask", launcher: list[str], send: "Send") -> None:
    """Submit ``task`` and pass its messages on. Time in the queue has no event, and so no cost."""
    from optuna_asr.flow import Event
    from optuna_asr.tuner.results import Evaluation

    send(Event("the scheduler", "", "wait"))
    job = _submit(task, launcher, send)
    for seconds in _WAITS:
        if job.started or not re.search(_PASSING, job.output):
            break
        print(f"Submitting again in {seconds} s.", file=sys.stderr)
        time.sleep(seconds)
        job = _submit(task, launcher, send)
    if isinstance(job.last_message, Evaluation):
        send(job.last_message)
    else:
        send(_failure(job, launcher[0]))


def _submit(task: "PackedTask", launcher: list[str], send: "Send") -> _Submission:
    from optuna_asr.flow import Event

    command = [*launcher, sys.executable, "-P", "-m", __name__]
    if task.own_engine:
        command.append(_OWN_ENGINE)
    job = _Submission()
    process = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    assert process.stdin and process.stdout
    with contextlib.suppress(BrokenPipeError):  # the launcher has refused the job
        pickle.dump(task, process.stdin)
        process.stdin.flush()
    for line in io.TextIOWrapper(process.stdout, errors="replace"):
        if _TAG not in line:
            print(line, end="", file=sys.stderr)
            job.output = (job.output + line)[-4000:]
            continue
        job.started = True
        # It comes from this package's own code, run by this user.
        message = pickle.loads(base64.b64decode(line.partition(_TAG)[2]))
        if isinstance(message, Event):
            send(message)
        else:
            job.last_message = message
    with contextlib.suppress(BrokenPipeError):
        process.stdin.close()
    job.status = process.wait()
    return job


def _failure(job: _Submission, program: str) -> "Failure":
    from optuna_asr.tuner.workers.task import Failure

    if _OUT_OF_TIME in job.output:
        return Failure("cut", "It reached the job's time limit.")
    if re.search(_OUT_OF_MEMORY, job.output):
        return Failure("cut", "It passed the job's memory.")
    if re.search(_ENDED, job.output) or job.status in (-signal.SIGTERM, 128 + signal.SIGTERM):
        return Failure("preempted", "The scheduler ended its job.")
    if isinstance(job.last_message, Failure):
        return job.last_message
    reason = f"{program} exited with status {job.status}: {' '.join(job.output.split())[-300:]}"
    if re.search(_PASSING, job.output):
        return Failure("preempted" if job.started else "machine", reason)
    if job.started and job.status in (-signal.SIGKILL, 128 + signal.SIGKILL):
        return Failure.of_signal(signal.SIGKILL)
    return Failure("error" if job.started else "input", reason)


def main() -> None:
    """Run the task on the cluster's node."""
    os.environ.update(thread_limits(workers=1, own_engine=_OWN_ENGINE in sys.argv))
    from optuna_asr.tuner.workers.task import serve  # NumPy reads those limits as it loads

    messages = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever a recipe prints is no message

    def send(message: "Message") -> None:
        print(_TAG + base64.b64encode(pickle.dumps(message)).decode(), file=messages, flush=True)

    task = pickle.load(sys.stdin.buffer)  # from the tuner that started this process
    serve(task, task.run, send, until_abandoned=lambda: os.read(0, 1))


if __name__ == "__main__":
    main()
