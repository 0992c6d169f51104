"""The graph that decoding and alignment search: one arc a phone in context.

HMMs are not compiled in. The search looks up each arc's pdfs in a table, so a new tree costs a new
table and no determinisation.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class PhoneGraph:
    """A weighted transducer in compressed rows. Costs are negative natural logarithms.

    State ``s`` owns arcs ``offsets[s]:offsets[s + 1]``: epsilons (label 0) first, then the others
    by rising cost. ``depth[s]`` counts the arcs of the longest epsilon path into ``s``.
    ``contexts[label]`` is the left phone, the unit and the right phone. Word 0 is no word.
    """

    start: int
    offsets: np.ndarray
    final: np.ndarray
    depth: np.ndarray
    target: np.ndarray
    label: np.ndarray
    word: np.ndarray
    cost: np.ndarray
    contexts: np.ndarray

    @classmethod
    def from_arcs(
        cls,
        start: int,
        final: np.ndarray,
        contexts: np.ndarray,
        *,
        source: np.ndarray,
        target: np.ndarray,
        label: np.ndarray,
        word: np.ndarray,
        cost: np.ndarray,
    ) -> Self:
        """Arrange arcs given in any order. They must form no cycle of epsilons."""
        order = np.lexsort((cost, label > 0, source))
        offsets = np.append(0, np.cumsum(np.bincount(source, minlength=len(final))))
        depth = np.zeros(len(final), np.int32)
        before, after = source[label == 0], target[label == 0]
        while (short := depth[after] <= depth[before]).any():
            np.maximum.at(depth, after[short], depth[before[short]] + 1)
            if depth.max() > len(before):
                raise ValueError("The graph has a cycle that consumes no speech.")
        return cls(
            start,
            offsets.astype(np.int32),
            final.astype(np.float32),
            depth,
            target[order].astype(np.int32),
            label[order].astype(np.int32),
            word[order].astype(np.int32),
            cost[order].astype(np.float32),
            contexts.astype(np.int32),
        )
