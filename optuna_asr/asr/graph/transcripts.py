"""Graphs of the ways in which each training transcript can be spoken."""

from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from optuna_asr.asr.graph.lexicon import POSITIONS, SILENCE, SILENCE_UNIT, Lexicon
from optuna_asr.asr.graph.phone_graph import PhoneGraph


@dataclass(frozen=True)
class TranscriptGraphs:
    """Triphone graphs without weights, end to end: utterance ``i`` has states ``first[i]`` on.

    Targets count from the utterance's first state, which is its start; its last state is final.
    """

    first: np.ndarray
    offsets: np.ndarray
    target: np.ndarray
    label: np.ndarray
    contexts: np.ndarray

    def __getitem__(self, i: int) -> PhoneGraph:
        offsets = self.offsets[self.first[i] : self.first[i + 1] + 1]
        arcs = slice(offsets[0], offsets[-1])
        final = np.full(len(offsets) - 1, np.inf, np.float32)
        final[-1] = 0
        nothing = np.zeros(offsets[-1] - offsets[0], np.int32)
        return PhoneGraph(
            start=0,
            offsets=(offsets - offsets[0]).astype(np.int32),
            final=final,
            depth=np.zeros(len(final), np.int32),
            target=self.target[arcs],
            label=self.label[arcs],
            word=nothing,
            cost=nothing.view(np.float32),
            contexts=self.contexts,
        )


def transcript_graphs(texts: Sequence[str], lexicon: Lexicon) -> TranscriptGraphs:
    """Allow every pronunciation of each word, and silence before, between and after words."""
    labels = {(0, 0, 0): 0}
    first, offsets, target, label = array("q", [0]), array("q", [0]), array("i"), array("i")
    for text in texts:
        for arcs in _triphones(text.split(), lexicon.lookup):
            for state, context in arcs:
                target.append(state)
                label.append(labels.setdefault(context, len(labels)))
            offsets.append(len(target))
        first.append(len(offsets) - 1)
    return TranscriptGraphs(
        *map(np.asarray, (first, offsets, target, label, np.array(list(labels), "i4")))
    )


def _triphones(
    words: list[str], lookup: Callable[[str], list[list[int]]]
) -> list[list[tuple[int, tuple[int, int, int]]]]:
    """Return each state's arcs, as (target, context).

    The transcript is first a network with one node a unit. A state of the result is a pair of
    adjacent nodes, so an arc from (a, b) to (b, c) knows both neighbours of b.
    """
    units = [SILENCE_UNIT]  # node 0 comes before the utterance
    following: list[list[int]] = [[]]

    def extend(tails: list[int], sequence: list[int]) -> int:
        for unit in sequence:
            for tail in tails:
                following[tail].append(len(units))
            tails = [len(units)]
            units.append(unit)
            following.append([])
        return tails[0]

    tails = [0]
    for word in words:
        tails.append(extend(tails, [SILENCE_UNIT]))
        tails = [extend(tails, variant) for variant in lookup(word)]
    end = extend([*tails, extend(tails, [SILENCE_UNIT])], [SILENCE_UNIT])

    # All pairs that begin with node 0 are the start, and all that end with `end` are final.
    pairs = [(a, b) for a in range(1, end) for b in following[a] if b != end]
    state = {pair: i for i, pair in enumerate(pairs, 1)}

    def arcs(a: int, b: int) -> list[tuple[int, tuple[int, int, int]]]:
        left = units[a] // POSITIONS if units[b] != SILENCE_UNIT else SILENCE
        return [
            (state.get((b, c), len(pairs) + 1), (left, units[b], units[c] // POSITIONS))
            for c in following[b]
        ]

    return [[arc for b in following[0] for arc in arcs(0, b)], *(arcs(*p) for p in pairs), []]
