"""The graph that decoding and alignment search: each arc is one phone in context.

HMMs are not compiled in. The search looks up each arc's pdfs in a table, so a new tree costs a new
table and no determinisation.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class PhoneGraph:
    """A weighted transducer from phones in context to words, in compressed sparse rows.

    Costs are negative natural logarithms.

    Attributes:
        start: The start state.
        offsets: The arcs that leave state ``s`` are ``offsets[s]:offsets[s + 1]``. Its epsilon
            arcs come first, and then the others by rising cost.
        final: Each state's final cost, which is infinite if it is not final.
        depth: For each state, the number of arcs in the longest epsilon path into it.
        target: Each arc's destination state.
        label: Each arc's row of ``contexts``, or 0 for epsilon.
        word: Each arc's output word, or 0 for none.
        cost: Each arc's cost.
        contexts: For each label, the left phone, the unit and the right phone.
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
        """Build a graph from arcs in any order. They must form no cycle of epsilons.

        ``source`` is the state that each arc leaves. The other arguments are as the attributes.
        """
        n_states = len(final)
        is_epsilon = label == 0
        order = np.lexsort((cost, ~is_epsilon, source))  # the last key is the primary one
        arcs_per_state = np.bincount(source, minlength=n_states)
        offsets = np.append(0, np.cumsum(arcs_per_state))
        return cls(
            start=start,
            offsets=offsets.astype(np.int32),
            final=final.astype(np.float32),
            depth=_epsilon_depths(source[is_epsilon], target[is_epsilon], n_states),
            target=target[order].astype(np.int32),
            label=label[order].astype(np.int32),
            word=word[order].astype(np.int32),
            cost=cost[order].astype(np.float32),
            contexts=contexts.astype(np.int32),
        )


def _epsilon_depths(source: np.ndarray, target: np.ndarray, n_states: int) -> np.ndarray:
    """Return the length of the longest path into each state, given the epsilon arcs' two ends."""
    depth = np.zeros(n_states, np.int32)
    while True:
        too_shallow = depth[target] <= depth[source]
        if not too_shallow.any():
            return depth
        np.maximum.at(depth, target[too_shallow], depth[source[too_shallow]] + 1)
        if depth.max() > len(source):  # so a path has taken some arc twice
            raise ValueError("The graph has a cycle that consumes no speech.")
