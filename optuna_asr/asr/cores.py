"""Training with no more threads than there are free cores.

oneDNN's convolutions spin while they wait for their other threads, whatever ``OMP_WAIT_POLICY``
says. With one thread too many, training is ten times slower than with one too few.
"""

import os
import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeVar

import psutil
import torch

T = TypeVar("T")
_WINDOW = 0.5  # seconds over which the free cores are counted


class _Sample(NamedTuple):
    """A moment, and the CPU seconds until then that no other process has taken."""

    time: float
    free_seconds: float


def _sample() -> _Sample:
    cores = psutil.cpu_times(percpu=True)
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(len(cores))
    idle = sum(
        core.idle + getattr(core, "iowait", 0.0) + getattr(core, "steal", 0.0)
        for number, core in enumerate(cores)
        if number in allowed or len(cores) <= len(allowed)  # a container may renumber them
    )
    return _Sample(time.monotonic(), idle + time.process_time())


def on_free_cores(steps: Iterable[T]) -> Iterator[T]:
    """Yield ``steps``. Between them, fit torch's threads to the cores that others leave free.

    The number changes only when two windows in a row ask for it, and never passes its first value.
    """
    most = torch.get_num_threads()
    if most == 1:
        yield from steps
        return
    last = _sample()
    wanted = most
    try:
        for step in steps:
            yield step
            if time.monotonic() - last.time < _WINDOW:
                continue
            now = _sample()
            free = (now.free_seconds - last.free_seconds) / (now.time - last.time)
            wanted_before = wanted
            wanted = min(max(round(free), 1), most)
            fewer, more = sorted((wanted_before, wanted))
            torch.set_num_threads(min(max(torch.get_num_threads(), fewer), more))
            last = now
    finally:
        torch.set_num_threads(most)
