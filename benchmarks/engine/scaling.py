"""How the time and memory of training grow with the data, for a model of one size.

    python benchmarks/engine/scaling.py CORPUS --cache .optuna-asr

Memory is the peak of what training allocates. The frames are a mapped file, and are not counted.
"""

import argparse
import time
import tracemalloc
from pathlib import Path

from ours import open_corpus
from systems import Sizes

from optuna_asr.asr.data.transforms import Subset
from optuna_asr.asr.gmm.model import align
from optuna_asr.asr.gmm.train import GmmSettings, tie_states, train_triphones
from optuna_asr.asr.kernel import compile_all
from optuna_asr.asr.language.transcripts import transcript_graphs
from optuna_asr.flow import Store
from optuna_asr.recipes.systems import System


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus")
    parser.add_argument("--cache", type=Path, default=Path(".optuna-asr"))
    args = parser.parse_args()
    corpus, store = open_corpus(args.cache, args.corpus), Store(args.cache / "stages")
    system = System.monophones(corpus)
    mono, lexicon = store.run(system.model), store.run(system.lexicon)
    settings = GmmSettings(*Sizes.of(corpus.train.hours).triphones)
    compile_all()
    print("hours  Gaussians  CPU s  MB")
    for share in (0.1, 1 / 3, 1):
        subset = corpus.train.then(Subset(hours=share * corpus.train.hours))
        features = store.run(system.features.front_end.features(subset, whole=True))
        graphs = transcript_graphs(features.texts, lexicon)
        alignment = align(mono, features, graphs)
        tracemalloc.start()
        began = time.process_time()
        tree = tie_states(features, alignment, len(lexicon.phones), settings.states)
        model = train_triphones(tree, features, graphs, alignment, settings, lambda *_, **__: None)
        seconds, peak = time.process_time() - began, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        hours, size = len(features.frames) / 360_000, len(model.mixtures.weights)
        print(f"{hours:5.2f} {size:10} {seconds:6.1f} {peak / 1e6:3.0f}")


if __name__ == "__main__":
    main()
