"""What a network learns, derived from a GMM's alignment."""

from dataclasses import dataclass

import numpy as np

from optuna_asr.asr.data.features import Features
from optuna_asr.asr.gmm.model import Alignment
from optuna_asr.asr.gmm.train import tie_states
from optuna_asr.asr.gmm.tree import Tree
from optuna_asr.asr.graph.lexicon import ENDS, POSITIONS, SILENCE
from optuna_asr.asr.lattice.criteria import Reference, expand_phones
from optuna_asr.asr.lattice.forward_backward import FrameGraph
from optuna_asr.asr.nnet.network import STRIDE


@dataclass(frozen=True)
class Targets:
    """Tied phones in context, of two states: an onset of ``STRIDE`` input frames, and the rest.

    Whichever of the ``STRIDE`` phases a network samples, it then sees each onset once. Without
    right context, the graph of all phone sequences stays small enough to sum over.
    ``pdfs`` labels each input frame, with -1 in utterances that are not ``aligned``. Utterance
    ``i`` has ``phones[first[i]:first[i + 1]]``, of log weight ``weights[i]`` in ``denominator``.
    """

    tree: Tree
    pdfs: np.ndarray
    aligned: np.ndarray
    phones: np.ndarray
    first: np.ndarray
    weights: np.ndarray
    denominator: FrameGraph

    def reference(self, features: Features, i: int) -> Reference:
        phones = self.phones[self.first[i] : self.first[i + 1]]
        pdfs = self.pdfs[features.rows(i)]
        centres = np.minimum(np.arange(0, len(pdfs), STRIDE) + STRIDE // 2, len(pdfs) - 1)
        return Reference(phones, float(self.weights[i]), pdfs[centres])


def make_targets(
    features: Features, alignment: Alignment, phones: int, leaves: int, right_context: bool
) -> Targets:
    contexts = alignment.contexts.copy()
    if not right_context:
        contexts[:, 2] = SILENCE
    contexts, merged = np.unique(contexts, axis=0, return_inverse=True)
    frames = np.full(len(alignment.frames), -1, np.int32)
    sequences = [np.empty(0, int)] * len(features)
    aligned = alignment.aligned(features)
    for i in aligned:
        label, state = np.divmod(alignment.frames[features.rows(i)], alignment.states)
        begins = np.flatnonzero(np.diff(state, prepend=alignment.states) < 0)
        age = np.arange(len(label)) - np.repeat(begins, np.diff(begins, append=len(label)))
        label = merged.ravel()[label]
        frames[features.rows(i)], sequences[i] = 2 * label + (age >= STRIDE), label[begins]
    low_rate = Alignment(frames, contexts, 2)
    tree = tie_states(features, low_rate, phones, leaves)
    pdfs = tree.pdfs(contexts)
    denominator, weights = _phone_bigram(sequences, contexts[:, 1], pdfs)
    first = np.cumsum([0, *map(len, sequences)])
    return Targets(
        tree,
        low_rate.pdfs(tree),
        aligned,
        pdfs[np.concatenate(sequences)],
        first,
        weights,
        denominator,
    )


def _phone_bigram(
    sequences: list[np.ndarray], units: np.ndarray, pdfs: np.ndarray
) -> tuple[FrameGraph, np.ndarray]:
    """Return the unsmoothed bigram of the label ``sequences``, and each one's log probability.

    A history is the last phone and whether it ended a word; history 0 is the start.
    """
    history = 1 + np.unique(2 * (units // POSITIONS) + (units & ENDS > 0), return_inverse=True)[1]
    stop = len(units)
    paths = [(np.append(0, history[s]), np.append(s, stop)) for s in sequences]
    counts = np.zeros((history.max() + 1, stop + 1))
    for path in paths:
        if len(path[0]) > 1:
            np.add.at(counts, path, 1)
    with np.errstate(divide="ignore"):
        weight = np.log(counts / np.maximum(counts.sum(1, keepdims=True), 1))
    source, label = np.nonzero(counts[:, :stop])
    graph = expand_phones(
        source, history[label], pdfs[label], weight[source, label], weight[:, stop]
    )
    return graph, np.array([weight[path].sum() for path in paths])
