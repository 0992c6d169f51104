"""A command's wall time alone and beside busy processes, with the costs that it records.

python benchmarks/busy_machine.py tune --trials 1
"""

import json
import os
import subprocess
import sys
import tempfile
import time


def timed(words: list[str], busy: int) -> tuple[float, float, float]:
    """Return the wall time, and the start's recorded cost and rtf, from an empty cache."""
    spin = [sys.executable, "-c", "while True: pass"]
    others = [subprocess.Popen(spin, start_new_session=True) for _ in range(busy)]
    try:
        with tempfile.TemporaryDirectory() as folder:
            began = time.monotonic()
            command = [sys.executable, "-m", "optuna_asr", *words, "--json", "--quiet"]
            result = json.loads(subprocess.check_output(command, cwd=folder))
            seconds = time.monotonic() - began
    finally:
        for process in others:
            process.kill()
            process.wait()
    system = result.get("start", result)
    return seconds, sum(stage["seconds"] for stage in system["stages"]), system["metrics"]["rtf"]


def main() -> None:
    alone = None
    for busy in (0, 1, len(os.sched_getaffinity(0))):
        seconds, cost, rtf = timed(sys.argv[1:], busy)
        alone = alone or seconds
        print(
            f"{busy} busy: {seconds:.0f} s, {seconds / alone:.2f} times as long; "
            f"cost {cost:.1f} s, rtf {rtf:.4f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
