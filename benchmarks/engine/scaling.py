"""How the time and memory of training grow with the data, for a model of one size.

    python benchmarks/engine/scaling.py CORPUS --cache .optuna-asr

Memory is the peak of what training allocates. The frames are a mapped file, and are not counted.
"""

import argparse
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from ours import open_corpus
from systems import Sizes

from optuna_asr.asr.data.features import Features, new_frames
from optuna_asr.asr.gmm.model import align
from optuna_asr.asr.gmm.train import tie_states, train_triphones
from optuna_asr.asr.graph.transcripts import transcript_graphs
from optuna_asr.asr.kernel import compile_all
from optuna_asr.flow import Store
from optuna_asr.recipes.systems import System


def every(step: int, features: Features, folder: Path) -> Features:
    lists = (x[::step] for x in (features.ids, features.speakers, features.texts))
    offsets = np.cumsum([0, *features.lengths[::step]])
    frames = new_frames(folder, offsets[-1], features.frames.shape[1])
    subset = Features(*lists, [], offsets, frames)
    for i in range(len(subset)):
        subset[i][:] = features[step * i]
    return subset


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus")
    parser.add_argument("--cache", type=Path, default=Path(".optuna-asr"))
    args = parser.parse_args()
    corpus, store = open_corpus(args.cache, args.corpus), Store(args.cache / "stages")
    system = System.monophones(corpus)
    mono, whole, lexicon = map(store.run, (system.model, system.train, system.lexicon))
    states, gaussians = Sizes.of(corpus.train.hours).triphones
    compile_all()
    print("hours  Gaussians  CPU s  MB")
    for step in (10, 3, 1):
        with tempfile.TemporaryDirectory() as folder:
            features = every(step, whole, Path(folder))
            graphs = transcript_graphs(features.texts, lexicon)
            alignment = align(mono, features, graphs)
            tracemalloc.start()
            began = time.process_time()
            tree = tie_states(features, alignment, len(lexicon.phones), states)
            given = tree, features, graphs, alignment, gaussians
            model = train_triphones(*given, 0, lambda *_, **__: None)
            seconds, peak = time.process_time() - began, tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
        hours, size = len(features.frames) / 360_000, len(model.mixtures.weights)
        print(f"{hours:5.2f} {size:10} {seconds:6.1f} {peak / 1e6:3.0f}")


if __name__ == "__main__":
    main()
