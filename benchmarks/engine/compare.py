"""Build the same systems with Kaldi and with this engine, on one core, and compare them by stage.

    python benchmarks/engine/compare.py CORPUS --kaldi-bin BIN --kaldi-egs EGS --test

A system's time is that of its own stages, from the alignment it starts with to the scoring of dev.
Kaldi's results are kept in ``--work`` and reused; ours are made anew each time.
"""

import argparse
import os
import shutil
import subprocess
import sys
from itertools import pairwise
from pathlib import Path
from statistics import median

import optuna
import ours
from kaldi import Kaldi
from systems import SYSTEMS, Result, Sizes


def line(system: str, toolkit: str, result: Result) -> str:
    counts = [result.errors.get(split) for split in ("dev", "test")]
    counts.append(tuple(map(sum, zip(*counts, strict=True))) if all(counts) else None)
    wers = "".join(f"{100 * c[0] / c[1]:8.2f}" if c else " " * 8 for c in counts)
    phases = ", ".join(f"{name} {seconds:.1f}" for name, seconds in result.seconds.items())
    total = sum(result.seconds.values())
    return f"{system:7}{toolkit:6}{wers}{total:8.1f}{result.megabytes:8.0f}  {phases}"


def trial_seconds(data: list[str], sizes: Sizes, work: Path, trials: int) -> float:
    """Return the median wall time from the end of one trial of rm-ml to the end of the next."""
    states, gaussians = sizes.triphones
    space = "--set", f"states={states}", "--space", f"gaussians={gaussians - 9}:{gaussians + 9}"
    study = "--study", "s", "--cache", ".", "--trials", str(trials + 1)
    command = [sys.executable, "-m", "optuna_asr", "tune", "rm-ml", *data, *space, *study]
    subprocess.run(command, cwd=work, check=True, capture_output=True)
    done = optuna.load_study(study_name="s", storage=f"sqlite:///{work}/optuna.db").trials
    return median(
        (b.datetime_complete - a.datetime_complete).total_seconds() for a, b in pairwise(done)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--dev-speakers", type=Path)
    parser.add_argument("--kaldi-bin", type=Path, required=True)
    parser.add_argument("--kaldi-egs", type=Path, required=True, help="egs/ of a Kaldi checkout")
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=SYSTEMS, help="in order")
    parser.add_argument("--only-ours", nargs="+", choices=SYSTEMS, default=[], help="after those")
    parser.add_argument("--test", action="store_true", help="score test too, at no charge")
    parser.add_argument("--trials", type=int, default=5, help="of rm-ml to time inside a study")
    parser.add_argument("--work", type=Path, help="with no spaces in its path")
    args = parser.parse_args()
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    work = (args.work or Path(".optuna-asr/against-kaldi", args.corpus.name)).resolve()
    paths = [str(path.resolve()) for path in (args.corpus, args.dev_speakers) if path]
    shutil.rmtree(work / "ours", ignore_errors=True)
    corpus = ours.open_corpus(work / "ours", *paths)
    sizes = Sizes.of(corpus.train.hours)
    kaldi = Kaldi(args.kaldi_bin, args.kaldi_egs, work / "kaldi", sizes)

    print(f"{corpus.summary}\nsystem            dev    test  pooled   CPU s peak MB")
    for name in [*args.systems, *args.only_ours]:
        if name in args.systems:
            print(line(name, "Kaldi", kaldi.build(name, corpus, args.test)))
        print(line(name, "ours", ours.build(name, paths, work / "ours", args.test)), flush=True)
    if args.trials:
        data = [f"--{o}={p}" for o, p in zip(("corpus", "dev-speakers"), paths, strict=False)]
        seconds = trial_seconds(data, sizes, work / "ours", args.trials)
        print(f"A trial of rm-ml inside a study, with all overhead: {seconds:.2f} s of wall time")


if __name__ == "__main__":
    main()
