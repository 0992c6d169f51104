"""Runs the command line in forks of a process that has imported its libraries already.

Importing them is most of the time of a short command. The package itself is imported afresh by
each fork, and its workers and helpers start as they always do.
"""

import contextlib
import gc
import importlib
import json
import os
import runpy
import signal
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

LIBRARIES = [
    "alembic.command",
    "lhotse",
    "matplotlib.backends.backend_svg",
    "matplotlib.figure",
    "numba.np.arraymath",
    "optuna.storages._rdb.models",
    "pydantic.main",
    "rich.progress",
    "scipy.optimize",
    "scipy.signal",
    "scipy.stats",
    "sqlalchemy.dialects.sqlite",
    "torch._dynamo",
    "typer",
]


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
    status = 0
    try:
        runpy.run_module("optuna_asr", run_name="__main__", alter_sys=True)
    except SystemExit as ending:
        status = ending.code or 0
    except BaseException:
        traceback.print_exc()
        status = 1
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def serve():
    gc.disable()
    for library in LIBRARIES:
        importlib.import_module(library)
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
