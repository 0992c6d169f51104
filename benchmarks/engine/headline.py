"""The 2014 paper's set-up, Kaldi under plain CMA-ES, against our defaults: time to one dev WER.

    python benchmarks/engine/headline.py AN4 --dev-speakers FILE --kaldi-bin BIN --kaldi-egs EGS

Both search the states and Gaussians of triphones, from the start and over the ranges of
recipes/kaldi-an4, one trial at a time. For each seed, the WER to reach is the best that Kaldi's
study finds. A side's time is that of its stages up to that trial, as if its cache began empty.
"""

import argparse
import math
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from statistics import median

import optuna
import ours
from kaldi import Kaldi
from systems import Sizes

EXAMPLE = Path(__file__).resolve().parents[2] / "recipes/kaldi-an4"


def study(folder: Path, name: str, *args: object) -> list[optuna.trial.FrozenTrial]:
    command = [sys.executable, "-m", "optuna_asr", "tune", *map(str, args), "--study", name]
    with (folder / f"{name}.log").open("a") as log:
        subprocess.run(command, cwd=folder, check=True, stdout=log, stderr=log)
    return optuna.load_study(study_name=name, storage=f"sqlite:///{folder}/optuna.db").trials


def seconds_to(trials: list[optuna.trial.FrozenTrial], wer: float) -> tuple[float, float]:
    """Return the seconds of the stages that all trials share, and of the others until ``wer``."""
    shared = sum(x for names, x in trials[0].user_attrs["cached_stages"] if not names)
    total = 0.0
    for trial in trials:
        total += trial.user_attrs["cost"] - shared
        if trial.value is not None and trial.value <= wer + 1e-9:
            return shared, total
    return shared, math.inf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--dev-speakers", type=Path, required=True)
    parser.add_argument("--kaldi-bin", type=Path, required=True)
    parser.add_argument("--kaldi-egs", type=Path, required=True, help="egs/ of a Kaldi checkout")
    parser.add_argument("--seeds", type=int, default=3, help="0 only prepares Kaldi's folder")
    parser.add_argument("--trials", type=int, default=10, help="of Kaldi; ours get twice as many")
    parser.add_argument("--work", type=Path, default=Path(".optuna-asr/headline"))
    args = parser.parse_args()
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    work, paths = args.work.resolve(), [str(x.resolve()) for x in (args.corpus, args.dev_speakers)]
    corpus = ours.open_corpus(work / "ours", *paths)
    kaldi = Kaldi(args.kaldi_bin, args.kaldi_egs, work / "kaldi", Sizes.of(corpus.train.hours))
    prepared = sum(kaldi.build("shared", corpus, False).seconds.values())
    shutil.copytree(EXAMPLE, work / "kaldi", dirs_exist_ok=True)

    own = ["rm-ml", "--corpus", paths[0], "--dev-speakers", paths[1], "--trials", 2 * args.trials]
    for name, x in tomllib.loads((EXAMPLE / "study.toml").read_text())["space"].items():
        own += ["--space", f"{name}={x['low']}:{x['high']}:log", "--start", f"{name}={x['start']}"]
    print(
        "seed  dev WER  Kaldi: shared + search s  ours: shared + search s  ratio  of search alone"
    )
    ratios = []
    for seed in range(args.seeds):
        search = "--sampler", "plain-cma-es", "--trials", args.trials, "--seed", seed
        theirs = study(work / "kaldi", f"kaldi-{seed}", "study.toml", *search)
        target = min(trial.value for trial in theirs if trial.value is not None)
        slow = prepared, seconds_to(theirs, target)[1]
        fast = seconds_to(study(work / "ours", f"ours-{seed}", *own, "--seed", seed), target)
        ratios.append((sum(slow) / sum(fast), slow[1] / fast[1]))
        figures = "{:14.1f} + {:6.1f} {:15.1f} + {:6.1f} {:9.1f} {:8.1f}".format(
            *slow, *fast, *ratios[-1]
        )
        print(f"{seed:4} {target:8.2f} {figures}", flush=True)
    if ratios:
        print("Median ratios: {:.1f} and {:.1f}".format(*map(median, zip(*ratios, strict=True))))


if __name__ == "__main__":
    main()
