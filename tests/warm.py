"""Runs the command line in forks of a process that has imported it already.

Imports are most of the time of a short command. A study's helper processes are such forks too,
made before the command begins, so that they know nothing of the user's code.
"""

import contextlib
import gc
import importlib
import json
import logging
import os
import runpy
import signal
import socket
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

MODULES = [
    "alembic.command",
    "lhotse",
    "matplotlib.backends.backend_svg",
    "matplotlib.figure",
    "optuna.storages._rdb.models",
    "rich.progress",
    "scipy.optimize",
    "scipy.signal",
    "scipy.stats",
    "sqlalchemy.dialects.sqlite",
    "torch._dynamo",
    "optuna_asr.cli",
    "optuna_asr.recipes.mgb_ng",
    "optuna_asr.recipes.stages.preload",
    "optuna_asr.report.page",
    "optuna_asr.tuner.api",
    "optuna.importance",
    "mlflow.store.tracking.sqlalchemy_store",
]
# Each helper, and the module that starts it.
HELPERS = {
    "optuna_asr.tuner.workers.fork_server": "optuna_asr.tuner.workers.process",
    "optuna_asr.tuner.tracking.writer": "optuna_asr.tuner.tracking.tracker",
}


class WarmPython:
    """The test's side. It runs one command at a time."""

    def __init__(self):
        self._server = None

    def run(self, args, folder, env):
        """Do what ``subprocess.run`` of ``python -m optuna_asr ARGS`` does, capturing text."""
        if self._server is None:
            self._server = subprocess.Popen(
                [sys.executable, __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
            )
        with tempfile.TemporaryDirectory() as output:
            order = {"args": args, "folder": str(folder), "env": env, "output": output}
            try:
                print(json.dumps(order), file=self._server.stdin, flush=True)
                status = int(self._server.stdout.readline())
            except BaseException:  # such as the test's timeout
                self.close()
                raise
            stdout, stderr = (Path(output, name).read_text() for name in ("stdout", "stderr"))
        return subprocess.CompletedProcess(args, status, stdout, stderr)

    def close(self):
        if self._server:
            with self._server:
                self._server.terminate()
            self._server = None


class Child:
    """A fork, with the two methods of ``subprocess.Popen`` that the tuner calls."""

    def __init__(self, pid):
        self.is_used = False
        self._pid = pid
        self._status = None

    def kill(self):
        if self._status is None:
            os.kill(self._pid, signal.SIGKILL)

    def wait(self):
        if self._status is None:
            self._status = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        return self._status


def keep_ready(module, starter):
    """Fork a process that runs ``module`` when ``starter`` first asks for it, and return it."""
    ours, theirs = socket.socketpair()
    pid = os.fork()
    if pid == 0:
        ours.close()
        os.setsid()
        order, descriptors, _, _ = socket.recv_fds(theirs, 1 << 16, maxfds=1)
        if not order:
            os._exit(0)
        arguments, env = json.loads(order)
        os.environ.update(env)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        del sys.path[0]
        sys.argv[1:] = [str(descriptors[0]), *arguments]
        sys.modules[module].main()
    theirs.close()
    helper = Child(pid)
    start_afresh = sys.modules[starter].start_module

    def start(module, arguments, channel, env, quiet=False):
        sys.modules[starter].start_module = start_afresh
        helper.is_used = True
        socket.send_fds(ours, [json.dumps([arguments, env]).encode()], [channel])
        return helper

    sys.modules[starter].start_module = start
    return helper


def become_the_program(args, folder, env, output):
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for descriptor, name in ((1, "stdout"), (2, "stderr")):
        os.dup2(os.open(Path(output, name), os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    sys.path[0] = folder
    sys.argv[1:] = args
    sys.modules["numpy"].random.seed()  # or every fork would draw the same numbers
    sys.modules["torch"].seed()
    helpers = [keep_ready(*pair) for pair in HELPERS.items()] if args[:1] == ["tune"] else []
    status = 0
    try:
        runpy.run_module("optuna_asr", run_name="__main__", alter_sys=True)
    except SystemExit as ending:
        status = ending.code or 0
    except BaseException:
        traceback.print_exc()
        status = 1
    for helper in helpers:
        if not helper.is_used:  # the program must end the others
            helper.kill()
            helper.wait()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def serve():
    gc.disable()
    for module in [*MODULES, *HELPERS]:
        importlib.import_module(module)
    logging.getLogger("mlflow").setLevel(logging.CRITICAL)  # MLflow reads that level as it loads
    gc.freeze()
    gc.enable()
    for line in sys.stdin:
        pid = os.fork()
        if pid == 0:
            become_the_program(**json.loads(line))
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            _, status = os.waitpid(pid, 0)
        except KeyboardInterrupt:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
            return
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        print(os.waitstatus_to_exitcode(status), flush=True)


if __name__ == "__main__":
    serve()
