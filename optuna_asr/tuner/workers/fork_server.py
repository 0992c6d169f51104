"""The warm process that workers are forked from: a trial can be shorter than importing torch.

It is started afresh and not by ``multiprocessing``, whose server takes the caller's environment
and runs the caller's main script again.

The tuner asks for a worker by sending two descriptors: the worker's end of its connection, and a
pipe. Through the pipe it gets the worker's process id, and later its exit status.
"""

import contextlib
import functools
import importlib
import os
import select
import signal
import socket
import sys
from multiprocessing.connection import Connection

from optuna_asr.processes import imports_done
from optuna_asr.tuner.workers import launcher
from optuna_asr.tuner.workers.task import serve


class _Server:
    def __init__(self, control: socket.socket) -> None:
        self._control = control
        self._status_pipes: dict[int, Connection] = {}
        self._wakeups, self._waker = socket.socketpair()
        self._waker.setblocking(False)
        signal.signal(signal.SIGCHLD, lambda number, frame: None)
        signal.set_wakeup_fd(self._waker.fileno())

    def run(self) -> None:
        """Serve until the tuner closes its end."""
        while True:
            ready, _, _ = select.select([self._control, self._wakeups], [], [])
            if self._wakeups in ready:
                self._wakeups.recv(4096)
                self._report_exits()
            if self._control in ready:
                _, descriptors, _, _ = socket.recv_fds(self._control, 1, maxfds=2)
                if not descriptors:
                    return
                for descriptor in descriptors:
                    os.set_inheritable(descriptor, False)
                self._fork(tuner=Connection(descriptors[0]), status_pipe=Connection(descriptors[1]))

    def _fork(self, tuner: Connection, status_pipe: Connection) -> None:
        pid = os.fork()
        if pid == 0:
            try:
                status_pipe.close()
                self._leave()
                _work(tuner)
            finally:
                os._exit(0)
        tuner.close()
        self._status_pipes[pid] = status_pipe
        with contextlib.suppress(OSError):
            status_pipe.send(pid)

    def _leave(self) -> None:
        """In a new worker, let go of all that is the server's."""
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for end in (self._control, self._wakeups, self._waker):
            end.close()
        for pipe in self._status_pipes.values():
            pipe.close()

    def _report_exits(self) -> None:
        for pid in list(self._status_pipes):
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended:
                with contextlib.suppress(OSError), self._status_pipes.pop(pid) as pipe:
                    pipe.send(os.waitstatus_to_exitcode(status))


def _work(tuner: Connection) -> None:
    os.setsid()  # so that one signal ends whatever the recipe starts
    task, launcher_words = tuner.recv()
    run = functools.partial(launcher.relay, task, launcher_words) if launcher_words else task.run
    # The tuner sends nothing more, so polling returns when its end closes.
    serve(task, run, tuner.send, until_abandoned=lambda: tuner.poll(None))


def main() -> None:
    descriptor, *modules = sys.argv[1:]
    os.set_inheritable(int(descriptor), False)
    for module in modules:
        with contextlib.suppress(ImportError):  # the worker that needs it will say so
            importlib.import_module(module)
    imports_done()
    _Server(socket.socket(fileno=int(descriptor))).run()
    os._exit(0)
