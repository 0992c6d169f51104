"""Repeat the tables of Haider and Woodland (2017), with the same seconds for every optimiser.

    python benchmarks/sequence/poster.py CORPUS --bigram FILE

All start from mgb-ng's cross-entropy network on adapted features. Each gets three short runs on dev
to choose its step size or damping, and then one long run, which alone is scored on test. Times
leave out decoding.
"""

import argparse
import json
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from optuna_asr.asr.decoder.decode import Weights
from optuna_asr.asr.decoder.scoring import ScoredSplit, score_split
from optuna_asr.asr.frontend.features import Features
from optuna_asr.asr.nnet.hybrid import Hybrid
from optuna_asr.asr.nnet.optimizers import HessianFree, KroneckerNg, Optimizer, SampledNg, Sgd
from optuna_asr.asr.nnet.train_sequence import train_sequences
from optuna_asr.report.significance import Change
from optuna_asr.tuner.experiment import Experiment
from optuna_asr.tuner.spec.options import StudySpec

OPTIMIZERS = {
    "SGD": Sgd(),
    "NG": KroneckerNg(),
    "HF": HessianFree(damping=0.3),
    "DSAG-HF": HessianFree(damping=0.3, average_gradients=True),
    "NG by frame": SampledNg(damping=0.3, fisher="frame"),
    "NG by utterance": SampledNg(damping=0.3, fisher="utterance"),
}


class Bench:
    def __init__(self, corpus: str, bigram: Path, cache: Path) -> None:
        self.graphs = {}
        for name, lm in (("bigram", bigram), ("trigram", None)):
            options = {"corpus": corpus, "lm": lm, "speakers": "corpus", "cache": cache}
            experiment = Experiment.open(StudySpec.of({"recipe": "mgb-ng", **options}))
            plan, load = experiment.plan({}), experiment.store.run
            search = plan.dev.args["search"]
            self.graphs[name] = load(search.graph), load(search.grammar).words
        # Both LMs decode the same features, which the corpus's own LM helped to adapt.
        given = plan.model.args
        self.start, self.train, self.targets, self.dev = (
            load(given[name]) for name in ("model", "features", "targets", "dev")
        )
        self.test = load(plan.test.args["features"])
        self.beam = search.beam
        self.settings = given["settings"]

    def decode(
        self, model: Hybrid, features: Features, lm: str = "trigram", weights: Weights | None = None
    ) -> ScoredSplit:
        graph, words = self.graphs[lm]
        return score_split(model, features, graph, words, beam=self.beam, weights=weights)

    def run(self, optimizer: Optimizer, updates: int) -> list[tuple[int, float, Hybrid]]:
        """Return the update, the seconds and the model at each checkpoint."""
        models, steps = [], []

        def keep(model: Hybrid) -> float:
            models.append((time.perf_counter(), model))
            return 0.0

        def report(step: int, total: int | None = None, **metrics: float) -> None:
            if "dev_wer" in metrics:
                steps.append(step)

        settings = replace(self.settings, optimizer=optimizer, updates=updates)
        train_sequences(
            self.start, self.train, self.targets, keep, settings, device="cpu", report=report
        )
        return [(n, at - models[0][0], x) for n, (at, x) in zip(steps, models, strict=True)][1:]

    def score(self, checkpoints: list[tuple[int, float, Hybrid]]) -> dict[str, Any]:
        decoded = [self.decode(model, self.dev) for *_, model in checkpoints]
        best = min(range(len(decoded)), key=lambda i: decoded[i].wer)
        model = checkpoints[best][2]
        test = self.decode(model, self.test, weights=decoded[best].weights)
        return {
            "curve": [(*point[:2], x.wer) for point, x in zip(checkpoints, decoded, strict=True)],
            "wers": [self.decode(model, self.dev, "bigram").wer, decoded[best].wer, test.wer],
            "errors": [utterance.errors for utterance in test.utterances],
            "words": test.words,
        }

    def tuned(self, usual: Optimizer, short: float) -> tuple[Optimizer, float, list[float]]:
        """Return the best of three settings, the seconds of an update, and the three dev WERs."""
        knob = "damping" if usual.large_batches else "step_scale"
        self.run(usual, 1)  # compiles kernels
        updates, seconds, _ = self.run(usual, 1 if usual.large_batches else 20)[-1]
        tried = [
            replace(usual, **{knob: factor * getattr(usual, knob)}) for factor in (1 / 3, 1, 3)
        ]
        ends = [self.run(each, max(round(short * updates / seconds), 1))[-1] for each in tried]
        wers = [self.decode(model, self.dev).wer for *_, model in ends]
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
    for name, usual in OPTIMIZERS.items():
        if name not in rows:
            optimizer, pace, wers = bench.tuned(usual, args.short)
            chosen = {"tuning": wers, **asdict(optimizer)}
            runs = {name: args.long} | (
                {"NG, half the time": args.long / 2} if name == "NG" else {}
            )
            for label, seconds in runs.items():
                rows[label] = chosen | bench.score(bench.run(optimizer, round(seconds / pace)))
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
