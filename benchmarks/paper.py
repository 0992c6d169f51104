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
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from scipy import stats

from optuna_asr import archive
from optuna_asr.asr.data.features import Features
from optuna_asr.asr.decode import word_errors
from optuna_asr.flow import CorpusOptions
from optuna_asr.tune.experiment import Experiment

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


def errors_by_utterance(experiment: Experiment, params: dict[str, Any], split: str) -> np.ndarray:
    """An utterance's copies in several rooms are not independent, so they are added up."""
    job = getattr(experiment.plan(params), split)
    features = archive.load(Features, experiment.store.folder(job.args["features"]))
    lines = (experiment.store.folder(job) / "hypotheses.txt").read_text().splitlines()
    errors: Counter[str] = Counter()
    for name, text, line in zip(features.ids, features.texts, lines, strict=True):
        errors[name.partition("@")[0]] += word_errors(text.split(), line.split()[1:])
    return np.array(list(errors.values()))


def tuned_against_start(work: Path, recipe: str, data: list[str], options: CorpusOptions) -> None:
    result = tune(work, recipe, recipe, *data)
    experiment = Experiment.open(recipe, options, [], [], [], 0, "cpu", work / ".optuna-asr")
    cells = []
    for split in ("dev", "test"):
        start, best = (result[role] for role in ("start", "best"))
        before, after = (errors_by_utterance(experiment, s["params"], split) for s in (start, best))
        draws = np.random.default_rng(0).choice(after - before, (10_000, len(after)))
        low, high = 100 * np.quantile(draws.sum(1), [0.025, 0.975]) / start[split]["words"]
        cells.append(
            f"{start[split]['wer']:.2f} → {best[split]['wer']:.2f} ({low:+.2f}, {high:+.2f})"
        )
    print(recipe, *cells, best["params"], sep=" | ", flush=True)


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

    def given(recipe: str) -> tuple[list[str], CorpusOptions]:
        own = {"corpus": args.corpus, "dev_speakers": args.dev_speakers}
        own["rirs"] = args.rirs if recipe == "reverb" else None
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in own.items() if value]
        return flags, CorpusOptions(**own)

    print("recipe | dev: start → best (interval of the change) | test | best parameters")
    for recipe in ("reverb", "wsj-dt", "rm-nn", "rm-ml"):
        tuned_against_start(work, recipe, *given(recipe))
    samplers(work, given("rm-ml")[0], args.seeds, args.trials)


if __name__ == "__main__":
    main()
