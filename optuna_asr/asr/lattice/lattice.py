"""Phone lattices: what the search found, kept so that it can be re-weighted without searching."""

from dataclasses import dataclass

import numpy as np

from optuna_asr.asr.graph.phone_graph import PhoneGraph
from optuna_asr.asr.kernel import Floats, IntRows, OutDoubles, OutInts, kernel

_ROUNDING = 1e-6  # slack in comparing sums of the same costs taken in different orders


@dataclass(frozen=True)
class Lattice:
    """Links in topological order from node 0. Costs are negative logs, acoustic ones unscaled.

    ``links`` rows are (source, target, word). ``edges[link]`` holds the frames at which the phone
    begins, enters states 1 and 2, and ends. Unless ``complete``, no path reached a final state
    of the graph and the paths stop wherever they were.
    """

    links: np.ndarray
    label: np.ndarray
    edges: np.ndarray
    graph_cost: np.ndarray
    acoustic_cost: np.ndarray
    final: np.ndarray
    complete: bool

    def best_path(self, acoustic_scale: float, penalty: float = 0.0) -> np.ndarray:
        """Return the cheapest path's links, when each word costs ``penalty`` more."""
        path = np.empty(len(self.final), np.int32)
        first = _best_path(
            self.links,
            self.graph_cost,
            self.acoustic_cost,
            self.final,
            acoustic_scale,
            penalty,
            np.full(len(self.final), np.inf),
            np.empty(len(self.final), np.int32),
            path,
        )
        return path[first:]

    def best_words(self, acoustic_scale: float, penalty: float = 0.0) -> list[int]:
        words = self.links[self.best_path(acoustic_scale, penalty), 2]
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
    """Keep those of a search's links that lie on a path within ``beam`` of the best."""
    last = int(np.searchsorted(nodes[:, 1], nodes[-1, 1]))
    ending = graph.final[nodes[last:, 0]]
    complete = bool(nodes[-1, 1] == frames and np.isfinite(ending).any())
    ending = ending if complete else np.zeros_like(ending)
    remaining = np.full(len(nodes), np.inf)
    remaining[last:] = ending
    limit = (node_cost[last:] + ending).min() + beam + _ROUNDING
    kept = np.empty(len(links), np.int32)
    kept = kept[_prune(links, link_cost, node_cost, limit, remaining, kept) :]

    source, target, arc, marks = links[kept].T
    used, ends = np.unique(np.concatenate([[0], source, target]), return_inverse=True)
    final = np.where(used >= last, ending[np.maximum(used - last, 0)], np.float32(np.inf))
    return Lattice(
        links=np.column_stack([*ends[1:].reshape(2, -1), graph.word[arc]]).astype(np.int32),
        label=graph.label[arc],
        edges=np.column_stack(
            [nodes[source, 1], marks & 0xFFFF, marks >> 16 & 0xFFFF, nodes[target, 1]]
        ),
        graph_cost=graph.cost[arc],
        acoustic_cost=((link_cost[kept] - graph.cost[arc]) / acoustic_scale).astype(np.float32),
        final=final,
        complete=complete,
    )


@kernel
def _prune(
    links: IntRows,
    cost: OutDoubles,
    reached: OutDoubles,
    limit: float,
    remaining: OutDoubles,
    kept: OutInts,
) -> int:
    """List the links on paths cheaper than ``limit`` at the end of ``kept``; return the first."""
    first = len(links)
    for link in range(len(links) - 1, -1, -1):
        source, rest = links[link, 0], cost[link] + remaining[links[link, 1]]
        if reached[source] + rest <= limit:
            remaining[source] = min(remaining[source], rest)
            first -= 1
            kept[first] = link
    return first


@kernel
def _best_path(
    links: IntRows,
    graph_cost: Floats,
    acoustic_cost: Floats,
    final: Floats,
    scale: float,
    penalty: float,
    cost: OutDoubles,
    came_by: OutInts,
    path: OutInts,
) -> int:
    """Write the best path at the end of ``path`` and return where it begins."""
    cost[0] = 0.0
    for link in range(len(links)):
        total = cost[links[link, 0]] + graph_cost[link] + scale * acoustic_cost[link]
        total += penalty * (links[link, 2] > 0)
        if total < cost[links[link, 1]]:
            cost[links[link, 1]], came_by[links[link, 1]] = total, link
    node, best = 0, np.inf
    for end in range(len(final)):
        if cost[end] + final[end] < best:
            node, best = end, cost[end] + final[end]
    first = len(path)
    while node:
        first -= 1
        path[first] = came_by[node]
        node = links[came_by[node], 0]
    return first
