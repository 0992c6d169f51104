"""What a network learns, derived from a GMM's alignment."""

from dataclasses import dataclass

import numpy as np

from optuna_asr.asr.data.features import Features
from optuna_asr.asr.gmm.model import Alignment
from optuna_asr.asr.gmm.train import tie_states
from optuna_asr.asr.gmm.tree import Tree
from optuna_asr.asr.graph.lexicon import ENDS, POSITIONS, SILENCE
from optuna_asr.asr.nnet.network import STRIDE
from optuna_asr.asr.sequence.criteria import Reference
from optuna_asr.asr.sequence.graph import FrameGraph, phone_ngram

_PHONES_A_HISTORY, _HISTORIES = 400, 1000  # of the denominator, beyond a bigram's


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

    def reference(self, i: int, rows: np.ndarray) -> Reference:
        """Return what utterance ``i`` says, if its output frames are centred on input ``rows``."""
        phones = self.phones[self.first[i] : self.first[i + 1]]
        return Reference(phones, float(self.weights[i]), self.pdfs[rows])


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
    # A history knows phones, and whether each ended a word.
    classes = 2 * (contexts[:, 1] // POSITIONS) + (contexts[:, 1] & ENDS > 0)
    histories = min(sum(map(len, sequences)) // _PHONES_A_HISTORY, _HISTORIES)
    denominator, weights = phone_ngram(sequences, pdfs, classes, histories)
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
