"""Viterbi training of monophones from a flat start, and of tied triphones from an alignment."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from optuna_asr.asr.frontend.features import Features
from optuna_asr.asr.gmm.mixtures import Mixtures
from optuna_asr.asr.gmm.model import GmmHmm, align
from optuna_asr.asr.hmm.alignment import Alignment
from optuna_asr.asr.hmm.phones import POSITIONS, SILENCE_UNIT
from optuna_asr.asr.hmm.tree import Tree, grow_tree
from optuna_asr.asr.language.lexicon import Lexicon
from optuna_asr.asr.language.transcripts import TranscriptGraphs
from optuna_asr.asr.progress import Report, tracked
from optuna_asr.errors import InputError

_MONOPHONE_GAUSSIANS = 1000
_MONOPHONE_PASSES = 20
_MONOPHONE_REALIGNMENTS = (*range(1, 11), 12, 14, 16, 18)
_TRIPHONE_PASSES = 26
_TRIPHONE_REALIGNMENTS = (4, 11, 20)

# Given the number of a pass and the model so far, returns the frames to train on and their pdfs.
_PassData = Callable[[int, GmmHmm], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class GmmSettings:
    """The most tied ``states`` and ``gaussians`` in all, and the ``seed`` for splitting those."""

    states: int
    gaussians: int
    seed: int = 0


def train_monophones(
    features: Features, graphs: TranscriptGraphs, lexicon: Lexicon, report: Report
) -> GmmHmm:
    tree = Tree.monophone(len(lexicon.phones), GmmHmm.topology.states)
    pdfs = _equal_alignment(features, lexicon, tree)

    def pass_data(number: int, model: GmmHmm) -> tuple[np.ndarray, np.ndarray]:
        nonlocal pdfs
        if number in _MONOPHONE_REALIGNMENTS:
            pdfs = align(model, features, graphs).pdfs(tree)
        return features.frames, pdfs

    return _train(
        tree,
        features.dimension,
        pass_data,
        gaussians=_MONOPHONE_GAUSSIANS,
        passes=_MONOPHONE_PASSES,
        seed=0,
        report=report,
    )


def _equal_alignment(features: Features, lexicon: Lexicon, tree: Tree) -> np.ndarray:
    """Return each frame's pdf if all states of a transcript last equally long."""
    pdfs = np.full(len(features.frames), -1, np.int32)
    for i, span in enumerate(features.spans):
        units = [unit for word in span.text.split() for unit in lexicon.lookup(word)[0]]
        phones = np.array([SILENCE_UNIT, *units, SILENCE_UNIT]) // POSITIONS
        states = tree.roots[phones].ravel()
        length = features.lengths[i]
        if len(states) <= length:
            pdfs[features.rows(i)] = states[np.arange(length) * len(states) // length]
    return pdfs


def tie_states(features: Features, alignment: Alignment, phones: int, leaves: int) -> Tree:
    """Grow a tree from the statistics of each aligned state of each phone in context."""
    untied = Mixtures.standard(len(alignment.contexts) * alignment.states, features.dimension)
    stats, _ = untied.accumulate(features.frames, alignment.frames)
    stats = stats.reshape(len(alignment.contexts), alignment.states, -1)
    return grow_tree(alignment.contexts, stats, phones, leaves)


def train_triphones(
    tree: Tree,
    features: Features,
    graphs: TranscriptGraphs,
    alignment: Alignment,
    settings: GmmSettings,
    report: Report,
    adapt: Callable[[int, GmmHmm, Alignment], Features] | None = None,
) -> GmmHmm:
    """Train a mixture for each leaf of ``tree``, starting from another model's ``alignment``.

    If given, ``adapt(number, model, alignment)`` returns the features for the pass of that number.
    """
    pdfs = alignment.pdfs(tree)

    def pass_data(number: int, model: GmmHmm) -> tuple[np.ndarray, np.ndarray]:
        nonlocal features, alignment, pdfs
        if number in _TRIPHONE_REALIGNMENTS:
            alignment = align(model, features, graphs)
            pdfs = alignment.pdfs(tree)
        if adapt:
            features = adapt(number, model, alignment)
        return features.frames, pdfs

    return _train(
        tree,
        features.dimension,
        pass_data,
        gaussians=settings.gaussians,
        passes=_TRIPHONE_PASSES,
        seed=settings.seed,
        report=report,
    )


def _train(
    tree: Tree,
    dimension: int,
    pass_data: _PassData,
    *,
    gaussians: int,
    passes: int,
    seed: int,
    report: Report,
) -> GmmHmm:
    """Run EM from one Gaussian a pdf, adding more over the first three quarters of the passes."""
    rng = np.random.default_rng(seed)
    mixtures = Mixtures.standard(len(tree), dimension)
    growing_passes = 3 * passes // 4
    for number in tracked(range(passes + 1)):
        frames, pdfs = pass_data(number, GmmHmm(tree, mixtures))
        if (pdfs < 0).all():
            raise InputError("No training utterance is long enough for its transcript.")
        stats, likelihood = mixtures.accumulate(frames, pdfs)
        mixtures, occupancy = mixtures.update(stats)
        if number:  # pass 0 only replaces the standard Gaussians
            report(number, log_likelihood=likelihood, gaussians=len(stats))
        if number < growing_passes:
            wanted = len(tree) + (gaussians - len(tree)) * (number + 1) // growing_passes
            mixtures = mixtures.grow(occupancy, wanted, rng)
    return GmmHmm(tree, mixtures)
