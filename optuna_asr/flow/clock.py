"""A stage's cost: the wall time that it would have taken if it had had the machine to itself.

The time between two samples of the process tree is split in two. While the stage had work for a
core, it is charged what that work needs on idle cores. The rest is sleep, or waiting for a disk or
a GPU, and is charged in full unless the stage was paused.
"""

import time
from dataclasses import dataclass

from optuna_asr.flow.usage import ProcessTree, ThreadTimes, Usage

PERIOD = 0.25  # seconds between samples
_LATE = 0.25  # seconds: a sample that is this overdue shows that the whole process was paused
_OVERHEAD = 0.005  # the share of a core that sampling may take; a large tree is sampled less often
_COUNTER_ERROR = 0.02  # seconds: the machine's CPU time is counted in hundredths
_MEMORY = 0.5  # the weight of earlier samples in the estimate of the wait for a core


@dataclass(frozen=True)
class Interval:
    """The time between two samples. All times are in seconds.

    Attributes:
        wall: Its length.
        period: The length that it should have had.
        threads: What each thread ran and waited in it.
        cores: The number of cores that the stage may use.
        others_cpu: The CPU time that other processes had on those cores.
        stopped: Whether a process of the stage was stopped by a signal at its end.
    """

    wall: float
    period: float
    threads: list[ThreadTimes]
    cores: int
    others_cpu: float
    stopped: bool = False

    def seconds_alone(self) -> float:
        """Return how long it would have been with no pause and no other work."""
        ran = sum(thread.ran for thread in self.threads)
        ready = ran + sum(thread.waited for thread in self.threads)
        # Threads are taken to have worked in turn, as far as the interval has room for that.
        busy = max([min(ready, self.wall), *map(sum, self.threads)])
        lost = 0.0
        if ready:
            cores_wanted = min(ready / busy, self.cores)
            needed = max(ran / cores_wanted, *(thread.ran for thread in self.threads))
            # What others did not take, the stage's threads took from each other.
            lost = min(busy - needed, (self.others_cpu + _COUNTER_ERROR) / cores_wanted)
        return max(self._unpaused(busy) - max(lost, 0.0), 0.0)

    def _unpaused(self, busy: float) -> float:
        if self.stopped:
            return min(busy, self.wall)
        if self.wall > self.period + _LATE:  # a pause, or else a busy kernel that held the GIL
            return min(max(busy, self.period), self.wall)
        return self.wall


class Clock:
    """Counts a stage's seconds from when it is made. One thread may use it at a time.

    Call :meth:`sample` every ``period`` seconds: a longer gap is taken for a pause.
    """

    def __init__(self) -> None:
        self.period = PERIOD
        self.sampler_id: int | None = None  # a thread whose waits do not hold the stage up
        self._tree = ProcessTree()
        self._usage = self._tree.usage()
        self._sampled_at = time.perf_counter()
        self._charged = 0.0  # up to the last sample
        self._told = 0.0
        self._rate = 1.0  # seconds charged for each second of the last interval
        self._unseen_cpu = 0.0
        self._recent = ThreadTimes()

    def seconds(self) -> float:
        """Return the seconds so far, which never fall. Between samples they are extrapolated."""
        if time.perf_counter() - self._sampled_at > self.period:
            self.sample()
        elapsed = min(time.perf_counter() - self._sampled_at, self.period)
        self._told = max(self._told, self._charged + self._rate * elapsed)
        return self._told

    def sample(self) -> None:
        began = time.thread_time()
        now = time.perf_counter()
        usage = self._tree.usage()
        if self.sampler_id is not None:
            usage.threads.pop(self.sampler_id, None)
        threads = self._threads_since_last(usage)
        ran = sum(thread.ran for thread in threads)
        interval = Interval(
            wall=now - self._sampled_at,
            period=self.period,
            threads=threads,
            cores=usage.cores,
            others_cpu=max(usage.machine_cpu - self._usage.machine_cpu - ran, 0.0),
            stopped=usage.stopped,
        )
        seconds = interval.seconds_alone()
        self._charged += seconds
        self._rate = seconds / interval.wall
        self._usage = usage
        self._sampled_at = now
        self.period = max(PERIOD, (time.thread_time() - began) / _OVERHEAD)

    def _threads_since_last(self, usage: Usage) -> list[ThreadTimes]:
        """Return each thread's times since the last sample, and one entry for all that ended."""
        threads = []
        for thread_id, total in usage.threads.items():
            before = self._usage.threads.get(thread_id, ThreadTimes())
            ran = max(total.ran - before.ran, 0.0)
            threads.append(ThreadTimes(ran, waited=max(total.waited - before.waited, 0.0)))
        seen_cpu = sum(thread.ran for thread in threads)
        self._recent = ThreadTimes(
            ran=_MEMORY * self._recent.ran + seen_cpu,
            waited=_MEMORY * self._recent.waited + sum(thread.waited for thread in threads),
        )

        # A process that has ended leaves its CPU time with its parent, but not its waits. They are
        # taken to be in proportion to those seen. A negative rest is rounding, and is carried on.
        self._unseen_cpu += usage.cpu - self._usage.cpu - seen_cpu
        ended_cpu = max(self._unseen_cpu - _COUNTER_ERROR, 0.0)
        self._unseen_cpu -= ended_cpu
        if ended_cpu:
            threads += self._ended_threads(ended_cpu)
        return threads

    def _ended_threads(self, cpu: float) -> list[ThreadTimes]:
        """Return the fewest threads that could have used ``cpu`` seconds since the last sample."""
        waited = cpu * self._recent.waited / max(self._recent.ran, 1e-3)
        wall = time.perf_counter() - self._sampled_at
        count = max(round((cpu + waited) / wall), 1)
        return [ThreadTimes(cpu / count, min(waited / count, max(wall - cpu / count, 0.0)))] * count
