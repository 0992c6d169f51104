"""A stage's seconds leave out pauses and others' work, and ticks tell of them meanwhile."""

import signal
import subprocess
import sys
import threading
import time

import pytest

from optuna_asr.flow import Store, elapsed, progress, report, stage
from optuna_asr.flow.clock import Interval
from optuna_asr.flow.usage import ThreadTimes


@pytest.mark.parametrize(
    ("wall", "threads", "others_cpu", "stopped", "alone"),
    [
        pytest.param(1, [(0, 0)], 2, False, 1, id="asleep on a busy machine"),
        pytest.param(1, [(1, 0)], 1, False, 1, id="with a core of its own"),
        pytest.param(1, [(0.4, 0.6)], 1.6, False, 0.4, id="waiting for a core"),
        pytest.param(1, [(0.2, 0.3)], 1.8, False, 0.7, id="half asleep"),
        pytest.param(1, [(0.2, 0.3)] * 2, 1.6, False, 0.4, id="two programs in turn"),
        pytest.param(1, [(0.5, 0.5)] * 2, 1, False, 0.5, id="two threads beside two others"),
        pytest.param(1, [(0.5, 0.5)] * 4, 0, False, 1, id="more threads than cores"),
        pytest.param(1, [(0.25, 0.25)] * 4, 0, False, 0.99, id="the same, half of the time"),
        pytest.param(1, [(0.25, 0.75)] * 4, 1, False, 0.5, id="the same, beside others"),
        pytest.param(60, [(0.5, 0)], 0, False, 1, id="paused"),
        pytest.param(60, [(40, 20)], 80, False, 40, id="holding the GIL"),
        pytest.param(1, [(0.1, 0)], 0, True, 0.1, id="its command is stopped"),
    ],
)
def test_the_time_that_an_interval_would_have_taken_alone(
    wall, threads, others_cpu, stopped, alone
):
    threads = [ThreadTimes(*times) for times in threads]
    interval = Interval(
        wall, period=1, threads=threads, cores=2, others_cpu=others_cpu, stopped=stopped
    )
    assert interval.seconds_alone() == pytest.approx(alone)


@stage
def wait_with_a_stopped_command() -> list[float]:
    with subprocess.Popen(["sleep", "60"]) as command:
        time.sleep(1.5)
        asleep = elapsed()
        command.send_signal(signal.SIGSTOP)
        time.sleep(2)
        stopped = elapsed() - asleep
        command.kill()
    return [asleep, stopped]


def test_sleep_counts_and_a_stopped_command_does_not(tmp_path):
    asleep, stopped = Store(tmp_path).run(wait_with_a_stopped_command())
    assert stopped < 1 < asleep


PAUSED = """
import pathlib, sys
from optuna_asr.flow import Store, stage

@stage
def wait() -> None:
    print(flush=True)
    input()

events = []
Store(pathlib.Path(sys.argv[1])).run(wait(), events.append)
print(events[-1].seconds)
"""


def test_a_pause_of_the_whole_process_does_not_count(tmp_path):
    command = [sys.executable, "-c", PAUSED, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGSTOP)
        time.sleep(3)
        process.send_signal(signal.SIGCONT)
        assert float(process.communicate(b"\n")[0]) < 1.5


ticked = threading.Event()


@stage
def count(items: int) -> None:
    for done in range(1, items + 1):
        progress(done, items)
    progress(1, 3)  # a second pass, which only a later tick tells of
    while not ticked.wait(0.01):
        report(0)


def test_ticks_repeat_the_progress_one_at_a_time_and_are_not_stored(tmp_path):
    events = []
    emitting = threading.Lock()

    def emit(event):
        assert emitting.acquire(blocking=False)
        time.sleep(0.005)
        events.append(event)
        emitting.release()
        if (event.kind, event.step, event.steps) == ("tick", 1, 3):
            ticked.set()

    ticked.clear()
    Store(tmp_path).run(count(10_000), emit)
    shown = [event.step for event in events if event.steps == 10_000]
    assert set(range(200, 10_001, 200)) <= set(shown)
    assert len(shown) < 200
    assert [event.seconds for event in events] == sorted(event.seconds for event in events)
    assert (events[0].kind, events[-1].kind) == ("start", "done")
    replayed = []
    Store(tmp_path).run(count(10_000), replayed.append)
    assert [e.kind for e in replayed] == [e.kind for e in events if e.kind != "tick"]


def test_an_error_in_a_ticks_listener_ends_the_stage(tmp_path):
    def emit(event):
        if threading.current_thread() is not threading.main_thread():
            raise BrokenPipeError

    ticked.clear()
    with pytest.raises(BrokenPipeError):
        Store(tmp_path).run(count(1), emit)
    assert not Store(tmp_path).holds(count(1))
