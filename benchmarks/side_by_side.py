"""Time commands in turn, and print their median wall time, CPU time and peak memory.

    python benchmarks/side_by_side.py --repeats 3 \\
        'optuna-asr run rm-ml --corpus an4 --seed {n}' './my_kaldi_trial.sh'

``{n}`` is the number of the repeat, so that a command can avoid its own cache. Repeat 0 is not
counted: it fills the shared stages. Memory is the largest resident size of any one process.
"""

import argparse
import contextlib
import resource
import shlex
import subprocess
import time
from statistics import median

import psutil


def measure(command: str) -> tuple[float, float, float]:
    """Return wall seconds, CPU seconds of the processes waited for, and peak megabytes."""
    before, began, peak = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter(), 0
    process = psutil.Popen(shlex.split(command), stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, *(member.memory_info().rss for member in family))
        with contextlib.suppress(psutil.TimeoutExpired):
            process.wait(0.2)
    wall, after = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN)
    if process.returncode:
        raise SystemExit(f"{command} exited with status {process.returncode}")
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description="Time commands side by side.")
    parser.add_argument("commands", nargs="+")
    parser.add_argument("--repeats", type=int, default=3, help="0 times one cold run of each")
    args = parser.parse_args()
    rounds = [
        [measure(command.replace("{n}", str(n))) for command in args.commands]
        for n in range(args.repeats + 1)
    ]
    print("wall s   CPU s  peak MB  command")
    for command, *runs in zip(args.commands, *(rounds[1:] or rounds), strict=True):
        wall, cpu, peak = map(median, zip(*runs, strict=True))
        print(f"{wall:6.1f} {cpu:7.1f} {peak:8.0f}  {command}")


if __name__ == "__main__":
    main()
