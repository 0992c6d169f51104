"""Graphs whose every arc consumes one frame: the denominators and numerators of the criteria."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

_History = tuple[int, ...]  # the classes of the last few labels, oldest first


class Groups(NamedTuple):
    """A graph's arcs, grouped by target state and pdf.

    The arcs of a group can be summed first, and then multiplied by a frame's likelihood once.

    Attributes:
        target: ``[groups]``: each group's target state.
        pdf: ``[groups]``: each group's pdf.
        first: ``[groups + 1]``: group ``g`` has the arcs ``first[g]:first[g + 1]``.
        source: ``[arcs]``: each arc's source state.
        probability: ``[arcs]``: the exponential of each arc's weight.
    """

    target: np.ndarray
    pdf: np.ndarray
    first: np.ndarray
    source: np.ndarray
    probability: np.ndarray


@dataclass(frozen=True, eq=False)
class FrameGraph:
    """A weighted acceptor of pdf sequences. It starts in state 0, and each arc consumes one frame.

    Args:
        source: ``[arcs]``: the state that each arc leaves.
        target: ``[arcs]``: the state that each arc enters.
        pdf: ``[arcs]``: the pdf that scores each arc's frame.
        weight: ``[arcs]``: each arc's weight, as a natural logarithm.
        final: The log weight of ending in each state, or -inf where no path may end. It is
            ``[states, 1]``, or ``[states, batch]`` to give each utterance its own.
    """

    source: np.ndarray
    target: np.ndarray
    pdf: np.ndarray
    weight: np.ndarray
    final: np.ndarray

    @cached_property
    def groups(self) -> Groups:
        """The arcs in the form that forward-backward reads."""
        states = np.append(self.source, self.target)
        if min(states.min(), self.pdf.min()) < 0 or states.max() >= len(self.final):
            raise ValueError(f"An arc names a negative pdf, or none of {len(self.final)} states.")
        order = np.lexsort((self.source, self.pdf, self.target))  # by target first
        target = self.target[order]
        pdf = self.pdf[order]
        starts_group = (np.diff(target, prepend=-1) != 0) | (np.diff(pdf, prepend=-1) != 0)
        first = np.flatnonzero(starts_group)
        return Groups(
            target=target[first].astype(np.uint32),
            pdf=pdf[first].astype(np.uint32),
            first=np.append(first, len(order)).astype(np.uint32),
            source=self.source[order].astype(np.uint32),
            probability=np.exp(self.weight[order]),
        )


def expand_phones(
    source: np.ndarray, target: np.ndarray, pdfs: np.ndarray, weight: np.ndarray, final: np.ndarray
) -> FrameGraph:
    """Turn an acceptor of phones into a :class:`FrameGraph`, by replacing each arc with an HMM.

    A phone has one frame of its *onset* pdf, and then any number of frames of its *rest* pdf. The
    acceptor's states keep their numbers.

    Args:
        source: ``[arcs]``: the state that each phone arc leaves.
        target: ``[arcs]``: the state that each phone arc enters.
        pdfs: ``[arcs, 2]``: each arc's onset pdf and rest pdf.
        weight: ``[arcs]``: each arc's log weight.
        final: ``[states]``: each state's final log weight.
    """
    onset_pdf = pdfs[:, 0]
    # Phones with the same target and rest pdf share one new state, in which they loop.
    loops, loop_of_arc = np.unique(
        np.column_stack([target, pdfs[:, 1]]), axis=0, return_inverse=True
    )
    loop_target, rest_pdf = loops.T
    loop_state = len(final) + np.arange(len(loops))
    no_weight = np.zeros(len(loops))
    # The four kinds of arc: a phone of one frame, a longer phone's onset, its loop, and its exit.
    return FrameGraph(
        source=np.concatenate([source, source, loop_state, loop_state]),
        target=np.concatenate([target, loop_state[loop_of_arc.ravel()], loop_state, loop_target]),
        pdf=np.concatenate([onset_pdf, onset_pdf, rest_pdf, rest_pdf]),
        weight=np.concatenate([weight, weight, no_weight, no_weight]),
        final=np.append(final, np.full(len(loops), -np.inf))[:, None],
    )


def phone_ngram(
    sequences: Sequence[np.ndarray],
    pdfs: np.ndarray,
    classes: np.ndarray | None = None,
    histories: int = 0,
) -> tuple[FrameGraph, np.ndarray]:
    """Estimate an unsmoothed phone n-gram, to serve as the denominator graph.

    It is a bigram with some longer histories, as in Povey et al. (2016), section 2.3.

    Args:
        sequences: Each training utterance's labels. A label is a phone, perhaps in context.
        pdfs: ``[labels, 2]``: for each label, the pdf of its first frame and that of the rest.
        classes: ``[labels]``: the class by which a history remembers each label, such as its
            phone without context. By default, each label is its own class.
        histories: How many of the most frequent pairs and triples of classes are histories too.

    Returns:
        The graph, and the log weight in it of each of ``sequences``, for :class:`Reference`.
    """
    if classes is None:
        classes = np.arange(len(pdfs))
    class_sequences = [tuple(classes[sequence].tolist()) for sequence in sequences]
    long_histories = _most_frequent_histories(class_sequences, histories)

    # Follow each sequence through the states, and list its arcs as (source, label, target).
    end_label = len(pdfs)  # of an extra arc, which counts the end of a sequence
    state_of: dict[_History, int] = {(): 0}
    sequence_arcs = []
    for labels, class_sequence in zip(sequences, class_sequences, strict=True):
        if not class_sequence:
            sequence_arcs.append(np.empty((0, 3), int))
            continue
        states = [0]
        history: _History = ()
        for label_class in class_sequence:
            history = (*history[-2:], label_class)
            while len(history) > 1 and history not in long_histories:
                history = history[1:]
            states.append(state_of.setdefault(history, len(state_of)))
        sequence_arcs.append(np.column_stack([states, [*labels, end_label], [*states[1:], 0]]))

    arcs, arcs_taken, counts = np.unique(
        np.concatenate(sequence_arcs), axis=0, return_inverse=True, return_counts=True
    )
    source, label, target = arcs.T
    weight = np.log(counts / np.bincount(source, counts)[source])
    is_phone = label < end_label
    final = np.full(len(state_of), -np.inf)
    final[source[~is_phone]] = weight[~is_phone]
    graph = expand_phones(
        source=source[is_phone],
        target=target[is_phone],
        pdfs=pdfs[label[is_phone]],
        weight=weight[is_phone],
        final=final,
    )

    n_sequences = len(sequence_arcs)
    taken_by = np.repeat(np.arange(n_sequences), [len(rows) for rows in sequence_arcs])
    sequence_weights = np.bincount(taken_by, weight[arcs_taken.ravel()], minlength=n_sequences)
    return graph, sequence_weights


def _most_frequent_histories(sequences: Sequence[tuple[int, ...]], count: int) -> set[_History]:
    """Return the ``count`` most frequent pairs and triples in ``sequences``.

    A triple can be reached only from the pair that begins it. That pair is always chosen too: it
    is at least as frequent, and pairs are counted first, so they win ties.
    """
    if not count:
        return set()
    frequencies: Counter[_History] = Counter()
    for n in (2, 3):
        frequencies.update(
            sequence[i : i + n] for sequence in sequences for i in range(len(sequence) - n + 1)
        )
    return {history for history, _ in frequencies.most_common(count)}
