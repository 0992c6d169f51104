"""Repeat the experiments of Watanabe and Le Roux (2014) on a corpus of your choice.

    python benchmarks/paper.py --corpus DIR --dev-speakers FILE --rirs DIR

Give absolute paths. Studies are kept in ``--work``, so the command resumes. Intervals are 95%:
Student's over seeds, and a paired bootstrap over utterances for a tuned system against its start.
"""

import argparse
import itertools
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from scipy import stats

from optuna_asr.report.findings import Findings
from optuna_asr.tuner.study.catalogue import find_study
from optuna_asr.tuner.study.database import StudyDatabase

RECIPES = Path(__file__).resolve().parents[1] / "recipes"
BAD_START = "--start", "states=100", "--start", "gaussians=500"


def tune(work: Path, name: str, recipe: str, *args: object) -> dict[str, Any]:
    """Run a study from a recipe's study file. Add its best dev WER after each trial."""
    kept = work / f"{name}.json"
    if not kept.exists():
        command = [sys.executable, "-m", "optuna_asr", "tune", RECIPES / recipe / "study.toml"]
        command += [*map(str, args), "--study", name, "--json"]
        with (work / "log").open("a") as log:
            kept.write_bytes(subprocess.check_output(command, cwd=work, stderr=log))
    trials = optuna.load_study(study_name=name, storage=f"sqlite:///{work}/optuna.db").trials
    wers = [np.inf if trial.value is None else trial.value for trial in trials]
    return json.loads(kept.read_text()) | {"curve": list(itertools.accumulate(wers, min))}


def over_seeds(values: list[float]) -> str:
    half = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return f"{np.mean(values):.2f} ± {half:.2f}"


def samplers(work: Path, data: list[str], seeds: int, trials: int) -> None:
    """The paper's table 1 and figure 1."""
    searches = {name: ("--sampler", name) for name in ("cma-es", "gp-ei", "random")}
    searches["cma-es-bad-start"] = ("--sampler", "cma-es", *BAD_START)
    marks = sorted({1, trials // 3, 2 * trials // 3, trials})
    print(f"rm-ml | dev after trials {marks} | test of the start | of the best | change")
    for name, options in searches.items():
        runs = [
            tune(work, f"{name}-{s}", "rm-ml", *data, *options, "--seed", s, "--trials", trials)
            for s in range(seeds)
        ]
        start, best = (np.array([run[r]["test"]["wer"] for run in runs]) for r in ("start", "best"))
        columns = [
            *([run["curve"][n - 1] for run in runs] for n in marks),
            start,
            best,
            best - start,
        ]
        print(name, *map(over_seeds, columns), sep=" | ", flush=True)


def tuned_against_start(work: Path, recipe: str, data: list[str]) -> None:
    result = tune(work, recipe, recipe, *data)
    verdict = Findings.of(find_study(StudyDatabase(str(work / "optuna.db")), recipe)).verdict
    start, best = result["start"], result["best"]
    cells = [f"{start[split]['wer']:.2f} → {best[split]['wer']:.2f}" for split in ("dev", "test")]
    print(recipe, *cells, verdict, best["params"], sep=" | ", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--corpus", required=True)
    parser.add_argument("--dev-speakers", type=Path)
    parser.add_argument("--rirs", type=Path)
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--trials", type=int, default=18, help="of each study of rm-ml")
    parser.add_argument("--work", type=Path, default=Path(".optuna-asr/paper"))
    args = parser.parse_args()
    (work := args.work.resolve()).mkdir(parents=True, exist_ok=True)

    def given(recipe: str) -> list[str]:
        own = {"corpus": args.corpus, "dev_speakers": args.dev_speakers}
        own["rirs"] = args.rirs if recipe == "reverb" else None
        return [f"--{name.replace('_', '-')}={value}" for name, value in own.items() if value]

    print("recipe | dev: start → best | test | verdict | best parameters")
    for recipe in ("reverb", "wsj-dt", "rm-nn", "rm-ml"):
        tuned_against_start(work, recipe, given(recipe))
    samplers(work, given("rm-ml"), args.seeds, args.trials)


if __name__ == "__main__":
    main()
