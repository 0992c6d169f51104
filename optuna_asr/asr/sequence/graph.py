"""Graphs whose every arc consumes one frame: the denominators and numerators of the criteria."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np


class Groups(NamedTuple):
    """Arcs that share target and pdf, and so share their multiplication by a frame's score.

    Group ``g`` has the arcs ``first[g]:first[g + 1]`` of ``source`` and ``probability``.
    """

    target: np.ndarray
    pdf: np.ndarray
    first: np.ndarray
    source: np.ndarray
    probability: np.ndarray


@dataclass(frozen=True, eq=False)
class FrameGraph:
    """An acceptor of pdf sequences that starts in state 0.

    Weights are natural logarithms. ``final`` is ``[states, 1]``, or has a column an utterance.
    """

    source: np.ndarray
    target: np.ndarray
    pdf: np.ndarray
    weight: np.ndarray
    final: np.ndarray

    @cached_property
    def groups(self) -> Groups:
        ends = np.append(self.source, self.target)
        if min(ends.min(), self.pdf.min()) < 0 or ends.max() >= len(self.final):
            raise ValueError(f"An arc names a negative pdf, or none of {len(self.final)} states.")
        order = np.lexsort((self.source, self.pdf, self.target))
        target, pdf = self.target[order], self.pdf[order]
        first = np.flatnonzero(np.diff(target, prepend=-1) | np.diff(pdf, prepend=-1))
        indices = target[first], pdf[first], np.append(first, len(order)), self.source[order]
        return Groups._make([*(x.astype(np.uint32) for x in indices), np.exp(self.weight[order])])


def expand_phones(
    source: np.ndarray, target: np.ndarray, pdfs: np.ndarray, weight: np.ndarray, final: np.ndarray
) -> FrameGraph:
    """Replace each arc of a phone acceptor by its HMM: ``pdfs[arc, 0]``, then any ``[arc, 1]``."""
    rests, rest_of = np.unique(np.column_stack([target, pdfs[:, 1]]), axis=0, return_inverse=True)
    rest = len(final) + np.arange(len(rests))
    return FrameGraph(
        source=np.concatenate([source, source, rest, rest]),
        target=np.concatenate([target, rest[rest_of.ravel()], rest, rests[:, 0]]),
        pdf=np.concatenate([pdfs[:, 0], pdfs[:, 0], rests[:, 1], rests[:, 1]]),
        weight=np.concatenate([weight, weight, np.zeros(2 * len(rests))]),
        final=np.append(final, np.full(len(rests), -np.inf))[:, None],
    )


def phone_ngram(
    sequences: Sequence[np.ndarray],
    pdfs: np.ndarray,
    classes: np.ndarray | None = None,
    histories: int = 0,
) -> tuple[FrameGraph, np.ndarray]:
    """Return an unsmoothed n-gram of ``sequences`` of labels, and each one's log weight in it.

    ``pdfs[label]`` is the label's onset pdf and its pdf for any further frames. A history is the
    class of the last label (by default, each label is a class). The most frequent ``histories``
    pairs and triples of classes are histories too, as in Povey et al. (2016), section 2.3.
    """
    classes = np.arange(len(pdfs)) if classes is None else classes
    spelled = [tuple(classes[sequence].tolist()) for sequence in sequences]
    longer: set[Hashable] = set()
    if histories:
        # A triple is never commoner than the pair that leads to it, and ties go to pairs.
        seen = Counter(s[i : i + n] for n in (2, 3) for s in spelled for i in range(len(s) - n + 1))
        longer = {history for history, _ in seen.most_common(histories)}
    states: dict[Hashable, int] = {(): 0}
    stop, steps = len(pdfs), []
    for sequence, text in zip(sequences, spelled, strict=True):
        path, history = [0], text[:0]
        for kind in text:
            history = (*history[-2:], kind)
            while len(history) > 1 and history not in longer:
                history = history[1:]
            path.append(states.setdefault(history, len(states)))
        arcs = np.column_stack([path, [*sequence, stop], [*path[1:], 0]])
        steps.append(arcs if text else arcs[:0])
    arcs, taken, counts = np.unique(
        np.concatenate(steps), axis=0, return_inverse=True, return_counts=True
    )
    source, label, target = arcs.T
    weight = np.log(counts / np.bincount(source, counts)[source])
    final, spoken = np.full(len(states), -np.inf), label < stop
    final[source[~spoken]] = weight[~spoken]
    graph = expand_phones(
        source[spoken], target[spoken], pdfs[label[spoken]], weight[spoken], final
    )
    owner = np.repeat(np.arange(len(steps)), list(map(len, steps)))
    return graph, np.bincount(owner, weight[taken.ravel()], len(steps))
