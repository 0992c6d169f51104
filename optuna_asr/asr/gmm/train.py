"""Viterbi training of monophones from a flat start, and of tied triphones from an alignment."""

from collections.abc import Callable

import numpy as np

from optuna_asr.asr.data.features import Features
from optuna_asr.asr.gmm.mixtures import Mixtures
from optuna_asr.asr.gmm.model import Alignment, GmmHmm, align
from optuna_asr.asr.gmm.tree import Tree, grow_tree
from optuna_asr.asr.graph.lexicon import POSITIONS, SILENCE_UNIT, Lexicon
from optuna_asr.asr.graph.transcripts import TranscriptGraphs
from optuna_asr.asr.progress import Report
from optuna_asr.errors import InputError

MONOPHONE_FRAMES = 360_000  # an hour: more does not improve so small a model
_PASSES, _REALIGNMENTS = 26, (4, 11, 20)


def train_monophones(
    features: Features, graphs: TranscriptGraphs, lexicon: Lexicon, report: Report
) -> GmmHmm:
    states = GmmHmm.topology.states
    tree = Tree.monophone(len(lexicon.phones), states)
    # Short utterances suit a flat start, but the very shortest lack variety.
    shortest = np.argsort(features.lengths, kind="stable")
    pool = shortest[: 1 + np.sum(np.cumsum(features.lengths[shortest]) < 3 * MONOPHONE_FRAMES)]
    pool = np.random.default_rng(0).permutation(pool)
    subset = np.sort(pool[: 1 + np.sum(np.cumsum(features.lengths[pool]) < MONOPHONE_FRAMES)])

    pdfs = np.full(len(features.frames), -1, np.int32)
    for i in subset:
        units = [unit for word in features.texts[i].split() for unit in lexicon.lookup(word)[0]]
        chain = tree.roots[np.array([SILENCE_UNIT, *units, SILENCE_UNIT]) // POSITIONS].ravel()
        if len(chain) <= (length := len(features[i])):
            pdfs[features.rows(i)] = chain[np.arange(length) * len(chain) // length]

    def data(i: int, model: GmmHmm) -> tuple[np.ndarray, np.ndarray]:
        nonlocal pdfs
        if i in (*range(1, 11), 12, 14, 16, 18):
            pdfs = align(model, features, graphs, subset).pdfs(tree)
        return features.frames, pdfs

    return _train(tree, features.frames.shape[1], data, 1000, 20, 0, report)


def tie_states(features: Features, alignment: Alignment, phones: int, leaves: int) -> Tree:
    """Grow a tree from the statistics of each aligned state of each phone in context."""
    untied = Mixtures.standard(len(alignment.contexts) * alignment.states, features.frames.shape[1])
    stats, _ = untied.accumulate(features.frames, alignment.frames)
    stats = stats.reshape(len(alignment.contexts), alignment.states, -1)
    return grow_tree(alignment.contexts, stats, phones, leaves)


def train_triphones(
    tree: Tree,
    features: Features,
    graphs: TranscriptGraphs,
    alignment: Alignment,
    gaussians: int,
    seed: int,
    report: Report,
    adapt: Callable[[int, GmmHmm, Alignment], Features] | None = None,
) -> GmmHmm:
    """If given, ``adapt`` returns the features for each pass."""
    pdfs = alignment.pdfs(tree)

    def data(i: int, model: GmmHmm) -> tuple[np.ndarray, np.ndarray]:
        nonlocal features, alignment, pdfs
        if i in _REALIGNMENTS:
            alignment = align(model, features, graphs)
            pdfs = alignment.pdfs(tree)
        if adapt:
            features = adapt(i, model, alignment)
        return features.frames, pdfs

    return _train(tree, features.frames.shape[1], data, gaussians, _PASSES, seed, report)


def _train(
    tree: Tree,
    dim: int,
    data: Callable[[int, GmmHmm], tuple[np.ndarray, np.ndarray]],
    gaussians: int,
    iterations: int,
    seed: int,
    report: Report,
) -> GmmHmm:
    """Run EM from one Gaussian a pdf, adding more over the first three quarters of the passes.

    ``data`` returns the frames and their pdfs for a pass, given the model so far.
    """
    rng = np.random.default_rng(seed)
    mixtures = Mixtures.standard(len(tree), dim)
    growing = 3 * iterations // 4
    for i in range(iterations + 1):
        frames, pdfs = data(i, GmmHmm(tree, mixtures))
        if (pdfs < 0).all():
            raise InputError("No training utterance is long enough for its transcript.")
        stats, likelihood = mixtures.accumulate(frames, pdfs)
        mixtures, occupancy = mixtures.update(stats)
        if i:
            report(i, log_likelihood=likelihood, gaussians=len(stats))
        if i < growing:
            total = len(tree) + (gaussians - len(tree)) * (i + 1) // growing
            mixtures = mixtures.grow(occupancy, total, rng)
    return GmmHmm(tree, mixtures)
