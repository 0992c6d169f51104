"""What this process and its descendants have had of the cores, and how long they waited for one."""

import contextlib
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import psutil

_HAS_SCHEDSTAT = Path("/proc/thread-self/schedstat").exists()
_LISTS_CHILDREN = Path("/proc/thread-self/children").exists()


class ThreadTimes(NamedTuple):
    """The seconds that a thread ``ran``, and those that it ``waited`` for a core while ready."""

    ran: float = 0.0
    waited: float = 0.0


@dataclass
class Usage:
    """A reading of the counters of a process tree. All are totals, in seconds.

    Attributes:
        threads: The times of each living thread, by its id.
        cpu: The CPU time of the tree, with that of its threads and processes that have ended.
        machine_cpu: The CPU time of all processes, on the cores that this one may use.
        cores: The number of those cores.
        stopped: Whether a signal has stopped any process of the tree.
    """

    threads: dict[int, ThreadTimes] = field(default_factory=dict)
    cpu: float = 0.0
    machine_cpu: float = 0.0
    cores: int = 1
    stopped: bool = False


class ProcessTree:
    """This process, and the descendants that it gets from now on."""

    def __init__(self) -> None:
        self._pid = os.getpid()
        self._earlier_children = set(_children(self._pid, _thread_ids(self._pid)))

    def usage(self) -> Usage:
        cores = _usable_cores()
        usage = Usage(machine_cpu=_machine_cpu(cores), cores=len(cores))
        waiting = [self._pid]
        while waiting:
            pid = waiting.pop()
            with contextlib.suppress(OSError, psutil.Error):  # it has just ended
                thread_ids = _thread_ids(pid)
                _add_process(usage, pid, thread_ids)
                waiting += set(_children(pid, thread_ids)) - self._earlier_children
        return usage


def _add_process(usage: Usage, pid: int, thread_ids: list[int]) -> None:
    process = psutil.Process(pid)
    with process.oneshot():
        times = process.cpu_times()
        usage.stopped |= process.status() == psutil.STATUS_STOPPED
    usage.cpu += times.user + times.system + times.children_user + times.children_system
    if not _HAS_SCHEDSTAT:
        usage.threads[pid] = ThreadTimes(ran=times.user + times.system)
        return
    for thread_id in thread_ids:
        if nanoseconds := _numbers_in(f"/proc/{pid}/task/{thread_id}/schedstat"):
            usage.threads[thread_id] = ThreadTimes(nanoseconds[0] / 1e9, nanoseconds[1] / 1e9)


def _thread_ids(pid: int) -> list[int]:
    try:
        return list(map(int, os.listdir(f"/proc/{pid}/task")))  # noqa: PTH208
    except OSError:
        return []


def _children(pid: int, thread_ids: list[int]) -> Iterator[int]:
    if not _LISTS_CHILDREN:  # psutil reads every process of the machine, which is slower
        yield from (child.pid for child in psutil.Process(pid).children())
        return
    for thread_id in thread_ids:
        yield from _numbers_in(f"/proc/{pid}/task/{thread_id}/children")


def _numbers_in(path: str) -> list[int]:
    """Return the integers in a file of ``/proc``, or none if its thread has ended."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            return list(map(int, file.read().split()))
    except OSError:
        return []


def _usable_cores() -> set[int]:
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(0)
    return set(range(os.cpu_count() or 1))


def _machine_cpu(cores: set[int]) -> float:
    by_core = enumerate(psutil.cpu_times(percpu=True))
    return sum(times.user + times.nice + times.system for core, times in by_core if core in cores)
