"""What the tuner itself costs: by trial, with many workers, and under a flood of output.

python benchmarks/overhead.py
"""

import argparse
import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import mean

import optuna
import psutil

TUNE = [sys.executable, "-m", "optuna_asr", "tune", "--sampler", "random", "--study", "s"]
SPACE = ["--space", "x=0.0:1", "--space", "n=1:1000"]


def tune(script: str, *options: object) -> tuple[list[optuna.trial.FrozenTrial], float, float]:
    """Return the trials, the seconds after the last one, and the tuner's peak megabytes."""
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
        command = ["bash", "-c", script + "; echo optuna-asr: wer={x} n={n}"]
        words = [*TUNE, *SPACE, *map(str, options), "--", *command]
        peak = 0
        with psutil.Popen(words, cwd=folder, stdout=log, stderr=log) as tuner:
            while tuner.poll() is None:
                peak = max(peak, tuner.memory_info().rss)
                time.sleep(0.1)
        if tuner.returncode:
            raise subprocess.CalledProcessError(tuner.returncode, words)
        ended = time.time()
        trials = optuna.load_study(study_name="s", storage=f"sqlite:///{folder}/optuna.db").trials
    return trials, ended - max(t.datetime_complete for t in trials).timestamp(), peak / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=1020)
    parser.add_argument("--sleep", type=float, default=10, help="seconds of a sleeping trial")
    args = parser.parse_args()

    trials, after, _ = tune("true", "--trials", args.trials)
    gaps = [(b.datetime_start - a.datetime_start).total_seconds() for a, b in pairwise(trials)]
    for first in (10, 100, len(gaps) - 20):
        print(f"Trials {first} to {first + 20}: {mean(gaps[first : first + 20]):.3f} s each")
    print(f"After the last trial: {after:.1f} s", flush=True)

    trials, *_ = tune(f"sleep {args.sleep}", "--trials", 128, "--workers", 32)
    span = max(t.datetime_complete for t in trials) - trials[0].datetime_start
    busy = len(trials) * args.sleep / 32 / span.total_seconds()
    print(f"32 workers on trials of {args.sleep:g} s are busy {busy:.0%} of the time", flush=True)

    for size in ("1K", "1G"):
        script = f"sleep 5; yes 'epoch 1, batch 100, loss 0.123' | head -c {size}; echo"
        (trial,), _, peak = tune(script, "--trials", 1)
        print(f"A trial prints {size}B: {trial.user_attrs['cost']:.1f} s, the tuner {peak:.0f} MB")


if __name__ == "__main__":
    main()
