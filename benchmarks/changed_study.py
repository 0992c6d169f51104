"""What a study that goes on after a change saves, beside a fresh study of the new question.

python benchmarks/changed_study.py AN4 --dev-speakers SPEAKERS

The changes are ranges twice as wide at each end, and 20% more training speakers. Compute is the
seconds of the stages that really ran after the change. A fresh study has an empty cache.
"""

import argparse
import math
import os
import shutil
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

from optuna.distributions import IntDistribution
from optuna.trial import FrozenTrial

from optuna_asr import tune
from optuna_asr.report import compute
from optuna_asr.tuner.study.standings import competing


def with_fewer_speakers(an4: Path, dev_speakers: Path, copy: Path) -> Path:
    """Copy AN4 without every sixth training speaker."""
    shutil.copytree(an4 / "etc", copy / "etc", copy_function=shutil.copyfile)
    (copy / "wav").symlink_to(an4 / "wav")
    ids = (an4 / "etc/an4_train.fileids").read_text().splitlines()
    speakers = [line.split("/")[1] for line in ids]
    dropped = sorted(set(speakers) - set(dev_speakers.read_text().split()))[::6]
    for name in ("an4_train.fileids", "an4_train.transcription"):
        lines = (an4 / "etc" / name).read_text().splitlines(keepends=True)
        kept = [line for line, who in zip(lines, speakers, strict=True) if who not in dropped]
        (copy / "etc" / name).write_text("".join(kept))
    return copy


def study(folder: Path, **options: Any) -> list[FrozenTrial]:
    """Run or resume the study in ``folder``, and return the trials that compete."""
    folder.mkdir(exist_ok=True)
    places = {"storage": folder / "db", "cache": folder / "cache", "export": folder / "model"}
    result = tune("rm-ml", study="study", quiet=True, **places, **options)
    return competing(result.study.trials)


def seconds_to(wer: float, trials: list[FrozenTrial]) -> float:
    reached = (point.seconds for point in compute.progress(trials) if point.wer <= wer)
    return next(reached, math.inf)


def compare(
    name: str, fresh: list[FrozenTrial], kept: list[FrozenTrial], added: list[FrozenTrial]
) -> tuple[float, float]:
    """Return the compute to the fresh study's best, as shares of its own to there and in all."""
    target = min(trial.value for trial in fresh)
    has_it_already = any(trial.value <= target for trial in kept)
    seconds = 0.0 if has_it_already else seconds_to(target, added)
    to_best = seconds_to(target, fresh)
    whole = compute.progress(fresh)[-1].seconds
    best = min(trial.value for trial in kept + added)
    print(
        f"  {name}: fresh {target:.2f} after {to_best:.0f} of {whole:.0f} s; "
        f"going on reaches that after {seconds:.0f} s, and ends at {best:.2f}",
        flush=True,
    )
    return seconds / to_best, seconds / whole


def one_seed(args: argparse.Namespace, seed: int, work: Path) -> dict[str, tuple[float, float]]:
    options = {"seed": seed, "dev_speakers": args.dev_speakers, "trials": args.trials}
    usual = study(work / "usual", corpus=args.an4, **options)

    ranges = usual[0].distributions.items()
    wide = {name: IntDistribution(x.low // 2, x.high * 2, log=True) for name, x in ranges}
    fresh_wide = study(work / "wide", corpus=args.an4, space=wide, **options)
    longer = options | {"trials": 2 * args.trials}
    widened = []
    if min(trial.value for trial in usual) > min(trial.value for trial in fresh_wide):
        widened = study(work / "usual", corpus=args.an4, space=wide, **longer)[args.trials :]

    smaller = with_fewer_speakers(args.an4, args.dev_speakers, work / "an4")
    study(work / "grown", corpus=smaller, **options)
    grown = study(work / "grown", corpus=args.an4, **options)
    print(f"Seed {seed}")
    return {
        "wider ranges": compare("wider ranges", fresh_wide, kept=usual, added=widened),
        "more data": compare("more data", usual, kept=[], added=grown),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("an4", type=lambda text: Path(text).resolve())
    parser.add_argument("--dev-speakers", type=lambda text: Path(text).resolve(), required=True)
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--seeds", type=int, nargs="+", default=range(5))
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the studies")
    args = parser.parse_args()

    os.environ["OPTUNA_ASR_MLFLOW"] = "off"
    shares = []
    with tempfile.TemporaryDirectory() as temporary:
        for seed in args.seeds:
            work = (args.keep or Path(temporary)).resolve() / f"seed-{seed}"
            work.mkdir(parents=True)
            shares.append(one_seed(args, seed, work))
    for change in shares[0]:
        to_best, whole = (median(share[change][i] for share in shares) for i in (0, 1))
        print(f"{change}: {to_best:.2f} of the compute to its best, {whole:.2f} of all of it")


if __name__ == "__main__":
    main()
