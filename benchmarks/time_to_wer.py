"""How soon the default search reaches the dev WER that Optuna's TPE reaches in a fixed budget.

    python benchmarks/time_to_wer.py --budget 240 --seeds 0 1 2 3 4 -- mgb-ng --corpus an4

Every study has one worker and a cache of its own, which begins with the stages that no parameter
changes. Times run from the start of the first trial. Finished studies in ``--work`` are reused.
"""

import argparse
import math
import shutil
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import optuna
from optuna.trial import TrialState

PROGRAM = [sys.executable, "-m", "optuna_asr"]


def curve(folder: Path) -> list[tuple[float, float]]:
    """Return the seconds at which each trial completed, and its dev WER."""
    trials = optuna.load_study(study_name="study", storage=f"sqlite:///{folder}/optuna.db").trials
    return [
        ((trial.datetime_complete - trials[0].datetime_start).total_seconds(), trial.value)
        for trial in trials
        if trial.state == TrialState.COMPLETE
    ]


def study(folder: Path, shared: Path, args: list[str], enough: float) -> list[tuple[float, float]]:
    """Run a study until its budget ends or its WER is down to ``enough``."""
    if not (folder / "done").exists():
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(shared, folder / ".optuna-asr")
        command = [*PROGRAM, "tune", *args, "--study", "study"]
        with (
            (folder / "log").open("w") as log,
            subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as tuner,
        ):
            while tuner.poll() is None:
                time.sleep(2)
                began = "dev WER" in (folder / "log").read_text()
                if began and any(wer <= enough for _, wer in curve(folder)):
                    tuner.terminate()
                    tuner.wait()
        shutil.rmtree(folder / ".optuna-asr")
        (folder / "done").touch()
    return curve(folder)


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the default search against TPE.")
    parser.add_argument("--budget", type=int, default=240, help="seconds")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--work", type=Path, default=Path(".optuna-asr/time-to-wer"))
    parser.add_argument("recipe", nargs="+", help="the recipe and its corpus; paths absolute")
    args = parser.parse_args()
    shared = args.work / "shared"
    if not shared.exists():
        # A seed that no study has, so that only stages without parameters can be reused.
        shared.mkdir(parents=True)
        warm = [*PROGRAM, "tune", *args.recipe, "--seed", "999999", "--trials", "1"]
        subprocess.run([*warm, "--cache", "shared"], cwd=args.work, check=True, capture_output=True)

    print("seed  start WER  TPE's WER  our WER  our seconds")
    times = []
    for seed in args.seeds:
        common = [*args.recipe, "--seed", str(seed), "--budget", str(args.budget)]
        peer = study(args.work / f"tpe-{seed}", shared, [*common, "--sampler", "tpe"], -1)
        target = min(wer for _, wer in peer)
        ours = study(args.work / f"default-{seed}", shared, common, target)
        times.append(min((when for when, wer in ours if wer <= target), default=math.inf))
        best = min(wer for _, wer in ours)
        print(f"{seed:4} {peer[0][1]:10.2f} {target:10.2f} {best:8.2f} {times[-1]:12.0f}")
    print(f"Median: {median(times):.0f} s of {args.budget}")


if __name__ == "__main__":
    main()
