"""What a network learns, derived from a GMM's alignment.

The network may read other features than the GMM did: at another frame rate, and of copies that
were padded or sped up. So the alignment is carried over by time.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from optuna_asr.asr.frontend.features import Features
from optuna_asr.asr.gmm.train import tie_states
from optuna_asr.asr.hmm.alignment import Alignment
from optuna_asr.asr.hmm.phones import ENDS, POSITIONS, SILENCE, SILENCE_UNIT
from optuna_asr.asr.hmm.topology import ONSET_AND_REST
from optuna_asr.asr.hmm.tree import Tree
from optuna_asr.asr.sequence.criteria import Reference
from optuna_asr.asr.sequence.graph import FrameGraph, phone_ngram
from optuna_asr.errors import InputError

# The denominator has longer histories than a bigram's: one for so many phones, up to a limit.
_PHONES_A_HISTORY = 400
_MAX_HISTORIES = 1000


@dataclass(frozen=True)
class TargetSettings:
    """The shape of a network's outputs.

    Attributes:
        states: The most pdfs.
        right_context: Whether a pdf may depend on the next phone. Without that, the graph of all
            phone sequences stays small enough for sequence training to sum over.
        stride: The network's input frames for each output.
    """

    states: int
    right_context: bool
    stride: int = 3


@dataclass(frozen=True)
class Targets:
    """Tied phones in context, each with two pdfs: an onset of ``stride`` frames, and the rest.

    Whichever of the ``stride`` phases a network samples, it then sees each onset once.

    Attributes:
        tree: Gives the pdfs.
        pdfs: Labels each input frame, with -1 in the spans that are not aligned.
        aligned: The indices of the spans that are.
        phones: The two pdfs of each phone. Span ``i`` has ``phones[first[i]:first[i + 1]]``.
        first: See ``phones``.
        weights: The log weight of each span's phones in the denominator.
        denominator: The graph of all phone sequences.
    """

    tree: Tree
    pdfs: np.ndarray
    aligned: np.ndarray
    phones: np.ndarray
    first: np.ndarray
    weights: np.ndarray
    denominator: FrameGraph

    def reference(self, i: int, rows: np.ndarray) -> Reference:
        """Return what span ``i`` says, if its output frames are centred on the input ``rows``."""
        phones = self.phones[self.first[i] : self.first[i + 1]]
        return Reference(phones, weight=float(self.weights[i]), frames=self.pdfs[rows])


class _Phones(NamedTuple):
    """A span's phones: the label of each, and the frames at which they begin and the last ends."""

    labels: np.ndarray
    edges: np.ndarray


def make_targets(
    features: Features,
    aligned_features: Features,
    alignment: Alignment,
    settings: TargetSettings,
    *,
    phones: int,
) -> Targets:
    """Label ``features`` by an ``alignment`` of ``aligned_features``, of the same utterances.

    The tree is grown on ``aligned_features``, which suit Gaussians. ``phones`` is their number.
    """
    contexts = np.vstack([alignment.contexts, [SILENCE, SILENCE_UNIT, SILENCE]])
    if not settings.right_context:
        contexts[:, 2] = SILENCE
    contexts, new_labels = np.unique(contexts, axis=0, return_inverse=True)
    new_labels = new_labels.ravel()

    originals = {}
    for i in alignment.aligned(aligned_features).tolist():
        labels, first_frames = alignment.phones(aligned_features.rows(i))
        edges = np.append(first_frames, aligned_features.lengths[i])
        originals[i] = _Phones(new_labels[labels], edges)
    onset = round(settings.stride * features.frame_shift / aligned_features.frame_shift)
    tree_alignment = _two_state_alignment(originals, aligned_features, contexts, max(onset, 1))
    tree = tie_states(aligned_features, tree_alignment, phones, settings.states)

    carried = _carried_over(originals, aligned_features, features, contexts, new_labels[-1])
    if not carried:
        raise InputError("No training utterance has a frame for each of its phones.")
    nothing = _Phones(labels=np.empty(0, int), edges=np.empty(0, int))
    sequences = [carried.get(i, nothing).labels for i in range(len(features))]
    pdfs = tree.pdfs(contexts)
    # A history knows phones, and whether each ended a word.
    units = contexts[:, 1]
    classes = 2 * (units // POSITIONS) + (units & ENDS > 0)
    spoken_phones = sum(len(original.labels) for original in originals.values())
    histories = min(spoken_phones // _PHONES_A_HISTORY, _MAX_HISTORIES)
    denominator, weights = phone_ngram(sequences, pdfs, classes, histories)
    return Targets(
        tree=tree,
        pdfs=_two_state_alignment(carried, features, contexts, settings.stride).pdfs(tree),
        aligned=np.array(list(carried)),
        phones=pdfs[np.concatenate(sequences)],
        first=np.cumsum([0, *map(len, sequences)]),
        weights=weights,
        denominator=denominator,
    )


def _two_state_alignment(
    by_span: dict[int, _Phones], features: Features, contexts: np.ndarray, onset: int
) -> Alignment:
    """Put the first ``onset`` frames of each phone in its state 0, and the others in state 1."""
    frames = np.full(len(features.frames), -1, np.int32)
    for i, (labels, edges) in by_span.items():
        durations = np.diff(edges)
        age = np.arange(edges[-1]) - np.repeat(edges[:-1], durations)
        frames[features.rows(i)] = 2 * np.repeat(labels, durations) + (age >= onset)
    return Alignment(frames, contexts, ONSET_AND_REST.states)


def _carried_over(
    originals: dict[int, _Phones],
    aligned_features: Features,
    features: Features,
    contexts: np.ndarray,
    silence: int,
) -> dict[int, _Phones]:
    """Return the phones of each span of ``features`` whose utterance is aligned."""
    index_of = {aligned_features.spans[i].utterance: i for i in originals}
    is_silence = contexts[:, 1] == SILENCE_UNIT
    carried = {}
    for i, span in enumerate(features.spans):
        if span.utterance not in index_of:
            continue
        labels, edges = originals[index_of[span.utterance]]
        original = aligned_features.spans[index_of[span.utterance]]
        seconds = original.start + original.speed * aligned_features.frame_shift * edges
        edges = np.round((seconds - span.start) / span.speed / features.frame_shift).astype(int)
        fitted = _fitted(_Phones(labels, edges), features.lengths[i], is_silence, silence)
        if fitted is not None:
            carried[i] = fitted
    return carried


def _fitted(phones: _Phones, length: int, is_silence: np.ndarray, silence: int) -> _Phones | None:
    """Make phones cover exactly ``length`` frames, with at least one each. Padding is silence."""
    labels, edges = phones
    slack = 2  # frames at an end that rounding may leave, and that are no padding
    if edges[0] > slack and not is_silence[labels[0]]:
        labels = np.append(silence, labels)
        edges = np.append(0, edges)
    if edges[-1] < length - slack and not is_silence[labels[-1]]:
        labels = np.append(labels, silence)
        edges = np.append(edges, length)
    # The alignment may itself be of a padded copy.
    outside = is_silence[labels] & ((edges[1:] <= 0) | (edges[:-1] >= length))
    labels = labels[~outside]
    if not 0 < len(labels) <= length:
        return None
    firsts = np.append(0, edges[:-1][~outside][1:])
    order = np.arange(len(labels))
    firsts = order + np.maximum.accumulate(firsts - order).clip(max=length - len(labels))
    return _Phones(labels, np.append(firsts, length))
