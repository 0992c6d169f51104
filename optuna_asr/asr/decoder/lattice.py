"""Phone lattices: the paths that a search kept, which can be rescored without searching again."""

from dataclasses import dataclass

import numpy as np

from optuna_asr.asr.kernel import Floats, IntRows, OutDoubles, OutInts, kernel
from optuna_asr.asr.language.phone_graph import PhoneGraph

# The columns of a search's nodes.
NODE_STATE = 0  # in the graph
NODE_FRAME = 1

# The columns of a search's links. A Lattice's links have the first two, and then LINK_WORD.
LINK_SOURCE = 0
LINK_TARGET = 1
LINK_ARC = 2  # in the graph
LINK_TIMES = 3  # the frames at which HMM states 1 (low 16 bits) and 2 (high 16 bits) began
LINK_WORD = 2

_ROUNDING = 1e-6  # slack in comparing sums of the same costs taken in different orders


@dataclass(frozen=True)
class Lattice:
    """An acyclic graph of phones with their times and costs, which starts at node 0.

    Links are in topological order, and costs are negative natural logarithms.

    Attributes:
        links: ``[links, 3]``: rows of (source node, target node, word). Word 0 is no word.
        label: ``[links]``: each link's phone in context, or 0 for epsilon.
        edges: ``[links, 4]``: the frames at which the phone begins, enters HMM state 1, enters
            HMM state 2, and ends. A state that the path does not enter has 0.
        graph_cost: ``[links]``: the cost of each link's arc in the graph that was searched.
        acoustic_cost: ``[links]``: the negative log-likelihood, with no acoustic scale.
        final: ``[nodes]``: the cost of ending at each node, infinite where no path may end.
        complete: Whether a path reached a final state of the graph at the last frame. If none
            did, the paths end wherever the search left them.
    """

    links: np.ndarray
    label: np.ndarray
    edges: np.ndarray
    graph_cost: np.ndarray
    acoustic_cost: np.ndarray
    final: np.ndarray
    complete: bool

    def best_path(self, acoustic_scale: float, penalty: float = 0.0) -> np.ndarray:
        """Return the indices of the links on the cheapest path, in order.

        Args:
            acoustic_scale: The weight of the acoustic costs against the graph costs.
            penalty: The word insertion penalty, which is added to the cost for each word.
        """
        n_nodes = len(self.final)
        node_cost = np.full(n_nodes, np.inf)
        best_link_into = np.empty(n_nodes, np.int32)
        path = np.empty(n_nodes, np.int32)
        first = _best_path(
            self.links,
            self.graph_cost,
            self.acoustic_cost,
            self.final,
            acoustic_scale,
            penalty,
            node_cost,
            best_link_into,
            path,
        )
        return path[first:]

    def best_words(self, acoustic_scale: float, penalty: float = 0.0) -> list[int]:
        """Return the ids of the words on :meth:`best_path`."""
        words = self.links[self.best_path(acoustic_scale, penalty), LINK_WORD]
        return words[words > 0].tolist()


def pruned_lattice(
    graph: PhoneGraph,
    frames: int,
    nodes: np.ndarray,
    node_cost: np.ndarray,
    links: np.ndarray,
    link_cost: np.ndarray,
    acoustic_scale: float,
    beam: float,
) -> Lattice:
    """Make a lattice of those links of a search that lie on a path within ``beam`` of the best.

    Args:
        graph: The graph that was searched.
        frames: The number of frames in the utterance.
        nodes: Rows of (graph state, frame), in order of frame.
        node_cost: The cost of the best path to each node.
        links: Rows of (source node, target node, arc, times), in topological order.
        link_cost: Each link's graph cost plus its scaled acoustic cost.
        acoustic_scale: The scale that the search used.
        beam: The lattice beam.
    """
    # Paths end at the nodes of the last frame that the search reached.
    last_frame = nodes[-1, NODE_FRAME]
    first_end_node = int(np.searchsorted(nodes[:, NODE_FRAME], last_frame))
    end_cost = graph.final[nodes[first_end_node:, NODE_STATE]]
    complete = bool(last_frame == frames and np.isfinite(end_cost).any())
    if not complete:
        end_cost = np.zeros_like(end_cost)

    best_cost = (node_cost[first_end_node:] + end_cost).min()
    cutoff = best_cost + beam + _ROUNDING
    cost_to_end = np.full(len(nodes), np.inf)
    cost_to_end[first_end_node:] = end_cost
    kept = np.empty(len(links), np.int32)
    first_kept = _prune(links, link_cost, node_cost, cutoff, cost_to_end, kept)
    kept = kept[first_kept:]

    # Number the remaining nodes afresh. The start node stays even if no link does.
    source, target, arc, times = links[kept].T
    kept_nodes, renumbered = np.unique(np.concatenate([[0], source, target]), return_inverse=True)
    new_source, new_target = renumbered[1:].reshape(2, -1)
    end_index = kept_nodes - first_end_node  # negative unless paths end at the node
    final = np.where(end_index >= 0, end_cost[np.maximum(end_index, 0)], np.float32(np.inf))

    begin_frame = nodes[source, NODE_FRAME]
    state1_frame = times & 0xFFFF
    state2_frame = (times >> 16) & 0xFFFF
    end_frame = nodes[target, NODE_FRAME]
    graph_cost = graph.cost[arc]
    return Lattice(
        links=np.column_stack([new_source, new_target, graph.word[arc]]).astype(np.int32),
        label=graph.label[arc],
        edges=np.column_stack([begin_frame, state1_frame, state2_frame, end_frame]),
        graph_cost=graph_cost,
        acoustic_cost=((link_cost[kept] - graph_cost) / acoustic_scale).astype(np.float32),
        final=final,
        complete=complete,
    )


@kernel
def _prune(
    links: IntRows,
    link_cost: OutDoubles,
    cost_from_start: OutDoubles,
    cutoff: float,
    cost_to_end: OutDoubles,
    kept: OutInts,
) -> int:
    """Find the links on paths that cost at most ``cutoff``, filling in ``cost_to_end`` on the way.

    They are written to the end of ``kept``. Return the index at which they begin.
    """
    first = len(links)
    for link in range(len(links) - 1, -1, -1):
        source = links[link, LINK_SOURCE]
        cost_from_source = link_cost[link] + cost_to_end[links[link, LINK_TARGET]]
        if cost_from_start[source] + cost_from_source <= cutoff:
            cost_to_end[source] = min(cost_to_end[source], cost_from_source)
            first -= 1
            kept[first] = link
    return first


@kernel
def _best_path(
    links: IntRows,
    graph_cost: Floats,
    acoustic_cost: Floats,
    final: Floats,
    acoustic_scale: float,
    penalty: float,
    node_cost: OutDoubles,
    best_link_into: OutInts,
    path: OutInts,
) -> int:
    """Write the best path's links to the end of ``path``; return the index at which they begin."""
    node_cost[0] = 0.0
    for link in range(len(links)):
        source = links[link, LINK_SOURCE]
        target = links[link, LINK_TARGET]
        cost = node_cost[source] + graph_cost[link] + acoustic_scale * acoustic_cost[link]
        has_word = links[link, LINK_WORD] > 0
        cost += penalty * has_word  # a product needs no branch
        if cost < node_cost[target]:
            node_cost[target] = cost
            best_link_into[target] = link

    best_end = 0
    best_cost = np.inf
    for end in range(len(final)):
        if node_cost[end] + final[end] < best_cost:
            best_end = end
            best_cost = node_cost[end] + final[end]

    node = best_end
    first = len(path)
    while node != 0:
        first -= 1
        path[first] = best_link_into[node]
        node = links[best_link_into[node], LINK_SOURCE]
    return first
