"""Repeat the tables of Haider and Woodland (2017), with the same seconds for every optimiser.

    python benchmarks/sequence/poster.py CORPUS --bigram FILE

All start from mgb-ng's cross-entropy network. Each gets three short runs on dev to choose its step
size or damping, and then one long run, which alone is scored on test. Times leave out decoding.
"""

import argparse
import json
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

from optuna_asr.asr.decode import Decoded, decode, weight_grid
from optuna_asr.asr.nnet.hybrid import Hybrid
from optuna_asr.asr.nnet.sequence import Settings, train_sequences
from optuna_asr.flow import CorpusOptions
from optuna_asr.report.significance import Change
from optuna_asr.tune.experiment import Experiment

OPTIMIZERS = {
    "SGD": {"optimizer": "sgd"},
    "NG": {},
    "HF": {"optimizer": "hf"},
    "DSAG-HF": {"optimizer": "dsag-hf"},
    "NG by frame": {"fisher": "frame"},
    "NG by utterance": {"fisher": "utterance"},
}


class Bench:
    def __init__(self, corpus: str, bigram: Path, cache: Path) -> None:
        self.graphs = {}
        for name, lm in (("bigram", bigram), ("trigram", None)):
            found = Experiment.open(
                "mgb-ng", CorpusOptions(corpus, lm=lm), [], [], [], 0, "cpu", cache
            )
            plan, load = found.plan({}), found.store.run
            self.graphs[name] = load(plan.dev.args["graph"]), load(plan.dev.args["grammar"]).words
        # Both LMs decode the same features, which the corpus's own LM helped to adapt.
        given = plan.model.args
        self.start, self.train, self.targets, self.dev = (
            load(given[name]) for name in ("model", "features", "targets", "dev")
        )
        self.test, self.beam = load(plan.test.args["features"]), given["beam"]
        values = found.start | {"seed": 0}
        self.settings = Settings(**{name: values[name] for name in given["settings"]})

    def on_dev(self, model: Hybrid, lm: str = "trigram") -> Decoded:
        return decode(model, self.dev, *self.graphs[lm], weight_grid(model), self.beam)

    def run(self, settings: Settings, updates: int) -> list[tuple[int, float, Hybrid]]:
        """Return the update, the seconds and the model at each checkpoint."""
        models, steps = [], []

        def keep(model: Hybrid) -> float:
            models.append((time.perf_counter(), model))
            return 0.0

        def report(step: int, total: int | None = None, **metrics: float) -> None:
            steps.extend([step] * ("dev_wer" in metrics))

        data = self.start, self.train, self.targets, keep, replace(settings, updates=updates)
        train_sequences(*data, device="cpu", report=report)
        return [(n, at - models[0][0], x) for n, (at, x) in zip(steps, models, strict=True)][1:]

    def score(self, checkpoints: list[tuple[int, float, Hybrid]]) -> dict[str, Any]:
        decoded = [self.on_dev(model) for *_, model in checkpoints]
        best = min(range(len(decoded)), key=lambda i: decoded[i].wer)
        model, weights = checkpoints[best][2], [decoded[best].weights]
        test = decode(model, self.test, *self.graphs["trigram"], weights, self.beam)
        return {
            "curve": [(*point[:2], x.wer) for point, x in zip(checkpoints, decoded, strict=True)],
            "wers": [self.on_dev(model, "bigram").wer, decoded[best].wer, test.wer],
            "errors": test.errors.tolist(),
            "words": test.words,
        }

    def tuned(self, changes: dict[str, str], short: float) -> tuple[Settings, float, list[float]]:
        """Return the best of three settings, the seconds of an update, and the three dev WERs."""
        usual = replace(self.settings, **changes)
        knob = "step_scale" if usual.small_steps else "damping"
        self.run(usual, 1)  # compiles kernels
        updates, seconds, _ = self.run(usual, 20 if usual.small_steps else 1)[-1]
        tried = [
            replace(usual, **{knob: factor * getattr(usual, knob)}) for factor in (1 / 3, 1, 3)
        ]
        ends = [self.run(own, max(round(short * updates / seconds), 1))[-1] for own in tried]
        wers = [self.on_dev(model).wer for *_, model in ends]
        pace = sum(end[1] for end in ends) / sum(end[0] for end in ends)
        return tried[wers.index(min(wers))], pace, wers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus")
    parser.add_argument("--bigram", type=Path, required=True)
    parser.add_argument("--short", type=float, default=40, help="seconds of each tuning run")
    parser.add_argument("--long", type=float, default=240, help="seconds of the final run")
    parser.add_argument("--cache", type=Path, default=Path(".optuna-asr"))
    args = parser.parse_args()
    bench, kept = Bench(args.corpus, args.bigram, args.cache), args.cache / "poster.json"
    rows = (
        json.loads(kept.read_text())
        if kept.exists()
        else {"CE": bench.score([(0, 0, bench.start)])}
    )
    for name, changes in OPTIMIZERS.items():
        if name not in rows:
            settings, pace, wers = bench.tuned(changes, args.short)
            chosen = {
                "tuning": wers,
                "step_scale": settings.step_scale,
                "damping": settings.damping,
            }
            runs = {name: args.long} | (
                {"NG, half the time": args.long / 2} if name == "NG" else {}
            )
            for label, seconds in runs.items():
                rows[label] = chosen | bench.score(bench.run(settings, round(seconds / pace)))
            kept.write_text(json.dumps(rows))

    print(
        "optimiser | dev, bigram | dev, trigram | test | NG less this on test | updates/s/dev WER"
    )
    for name, row in rows.items():
        change = Change.between(row["errors"], rows["NG"]["errors"], row["words"])
        curve = ", ".join(f"{n}/{seconds:.0f}/{wer:.2f}" for n, seconds, wer in row["curve"])
        tuning = {key: row.get(key) for key in ("step_scale", "damping", "tuning")}
        cells = [*(f"{wer:.2f}" for wer in row["wers"]), f"{change}, p = {change.p:.4f}", curve]
        print(name, *cells, tuning, sep=" | ")


if __name__ == "__main__":
    main()
