"""This engine's side: each system is built in a process of its own, so its start-up counts."""

import json
import sys
from dataclasses import replace
from pathlib import Path

from systems import Result, Sizes, measured

from optuna_asr.corpus_options import CorpusOptions
from optuna_asr.flow import Event, Plan, Store
from optuna_asr.recipes.sizes import epochs
from optuna_asr.recipes.stages.corpus import Corpus
from optuna_asr.recipes.systems import System

PHASES = {
    "align": "align",
    "training_lattices": "lattices",
    "features": "features",
    "normalisation": "features",
    "normalise": "features",
    "grammar": "graph",
    "decoding_graph": "graph",
    "fmllr": "decode",
    "score": "decode",
}


def plan(name: str, corpus: Corpus) -> Plan:
    sizes = Sizes.of(corpus.train.hours)
    first = System.first_triphones(corpus)
    tri = first.triphones(*sizes.triphones)
    lda = tri.lda_mllt(*sizes.adapted)
    sat = lda.speaker_adapted(*sizes.adapted)
    if name == "nnet":
        return network(sat, states=sizes.adapted[0])
    criterion = sat.mmi_criterion(boost=0.1)
    offsets = sat.fmmi(criterion, sizes.ubm, sizes.fmmi_rate)
    return {
        "shared": replace(first.plan(), model=first.alignment),
        "tri": tri.plan(),
        "lda": lda.plan(),
        "sat": sat.plan(),
        "bmmi": sat.boosted_mmi(criterion, i_smoothing=400.0).plan(),
        "fmmi": sat.boosted_mmi(criterion, i_smoothing=400.0, offsets=offsets).plan(),
    }[name]


def network(sat: System, states: int) -> Plan:
    from optuna_asr.asr.nnet.distortion import Distortion  # these load torch
    from optuna_asr.asr.nnet.network import Architecture
    from optuna_asr.asr.nnet.train_frame import FrameTraining
    from optuna_asr.recipes.networks import NetworkSystem

    architecture = Architecture("tdnn", units=256, layers=2)
    training = FrameTraining(epochs(sat.corpus)[0], distortion=Distortion.of_adapted_features(2))
    return NetworkSystem.cross_entropy(
        sat, sat.features, architecture, training, states=states, right_context=True
    ).plan()


def build(name: str, options: list[str], work: Path, test: bool) -> Result:
    """Build a system, once those before it are built."""
    result, report = Result(), work / "report.json"
    for split in ("dev", "test")[: 1 + test]:
        command = [sys.executable, __file__, name, split, str(work), *options]
        cpu, peak = measured(command)
        seconds, result.errors[split] = json.loads(report.read_text())
        if split == "dev":
            for stage, spent, cached in seconds:
                result.add(PHASES.get(stage, "train"), spent)
                cpu -= 0 if cached else spent
            result.add("start-up", cpu, peak)
    return result


def open_corpus(work: Path, corpus: str, dev_speakers: str | None = None) -> Corpus:
    options = CorpusOptions(corpus, dev_speakers=Path(dev_speakers) if dev_speakers else None)
    return Corpus.open(options, Store(work / "stages"))


def main(name: str, split: str, work: str, *options: str) -> None:
    store, seconds = Store(Path(work, "stages")), []
    system = plan(name, open_corpus(Path(work), *options))
    job = getattr(system, split)

    def listen(event: Event) -> None:
        # Kaldi's side makes these anew for each system, so each of ours is charged for them.
        again = event.stage == "training_lattices" or event.key == last_alignment
        if event.kind == "done" and (again or not event.cached):
            seconds.append((event.stage, event.cpu_seconds, event.cached))

    alignments = [step.key for step in job.lineage() if step.name == "align"]
    last_alignment = alignments[-1] if name in ("bmmi", "fmmi", "nnet") else None
    errors = None
    if name == "shared":
        for step in (*job.inputs, system.model):
            store.ensure(step, listen)
    else:
        score = store.run(job, listen)
        errors = score.errors, score.words
    Path(work, "report.json").write_text(json.dumps([seconds, errors]))


if __name__ == "__main__":
    main(*sys.argv[1:])
