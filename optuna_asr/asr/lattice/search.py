"""Time-synchronous beam search over a phone graph, for decoding and for alignment alike."""

import numpy as np

from optuna_asr.asr.graph.phone_graph import PhoneGraph
from optuna_asr.asr.kernel import (
    FloatRows,
    Floats,
    IntRows,
    Ints,
    OutDoubleRows,
    OutDoubles,
    OutFloatRows,
    OutIntRows,
    OutInts,
    OutLongRows,
    kernel,
)
from optuna_asr.asr.lanes import LANES
from optuna_asr.asr.lattice.emissions import Emissions, score_block
from optuna_asr.asr.lattice.lattice import Lattice, pruned_lattice
from optuna_asr.asr.lattice.lookahead import look_ahead
from optuna_asr.asr.lattice.topology import Topology

_BINS = 64  # of the histogram that limits the number of active phones


class BeamSearch:
    """Searches with one acoustic model, keeping its buffers from one utterance to the next.

    A path costs ``graph cost - acoustic_scale * log-likelihood``; beams are in those units.
    ``pdfs[label, state]`` names the frame scores of each HMM state. Given each pdf's phone, the
    search looks ahead, which pays when the graph is so large that most pdfs are scored anyway.
    """

    def __init__(
        self,
        pdfs: np.ndarray,
        topology: Topology,
        acoustic_scale: float,
        pdf_phones: np.ndarray | None = None,
    ) -> None:
        self._pdfs, self._scale = np.ascontiguousarray(pdfs, np.int32), acoustic_scale
        self._pdf_count = int(pdfs.max()) + 1
        self._classes = np.zeros(self._pdf_count, np.int32)
        self._looks_ahead = pdf_phones is not None
        if pdf_phones is not None:
            own = self._pdfs[1:]  # label 0 is epsilon
            self._classes[own] = pdf_phones[own] * topology.states + np.arange(topology.states)
        allowed = np.array([topology.loops, topology.exits])
        self._barred = np.where(allowed, 0, np.inf).astype(np.float32)
        self._allocate(0, 0, 1 << 16)

    def _allocate(self, arcs: int, states: int, room: int) -> None:
        self._slot_of, self._node_of = np.zeros(arcs, np.int32), np.zeros(states, np.int32)
        self._active = np.empty((arcs, 4), np.int32)
        self._score, self._trace = np.empty((arcs, 3)), np.empty((arcs, 3), np.int64)
        self._nodes, self._node_cost = np.empty((room, 2), np.int32), np.empty(room)
        self._links, self._link_cost = np.empty((room, 4), np.int32), np.empty(room)

    def __call__(
        self,
        graph: PhoneGraph,
        emissions: Emissions,
        beam: float,
        lattice_beam: float = 0.0,
        max_active: int = 1 << 30,
    ) -> Lattice:
        """Return the paths within ``lattice_beam`` of the best one."""
        arcs, states, room = len(graph.target), len(graph.final), len(self._nodes)
        if arcs > len(self._slot_of) or states > len(self._node_of):
            self._allocate(arcs, states, room)
        frames = len(emissions.frames)
        if self._looks_ahead:
            blocks, emissions = emissions.all_scores(), Emissions(emissions.frames)
            ahead = look_ahead(blocks, self._classes, self._barred, frames, self._scale)
        else:
            blocks, ahead = emissions.blocks(), np.zeros((frames + 1, 3), np.float32)
        while True:
            nodes, links = _search(
                graph.start,
                graph.offsets,
                graph.depth,
                graph.target,
                graph.label,
                graph.cost,
                self._pdfs,
                self._barred,
                self._classes,
                ahead,
                frames,
                blocks,
                emissions.weights,
                emissions.offsets,
                self._scale,
                beam,
                lattice_beam,
                max_active,
                np.full(self._pdf_count, -1, np.int32),
                np.empty((self._pdf_count, LANES), np.float32),
                np.empty((len(emissions.weights) + 4, LANES), np.float32),
                np.empty(_BINS, np.int32),
                self._slot_of,
                self._active,
                self._score,
                self._trace,
                self._node_of,
                self._nodes,
                self._node_cost,
                self._links,
                self._link_cost,
            )
            if nodes:
                break
            room *= 4
            self._allocate(arcs, states, room)
        return pruned_lattice(
            graph,
            frames,
            self._nodes[:nodes],
            self._node_cost[:nodes],
            self._links[:links],
            self._link_cost[:links],
            self._scale,
            lattice_beam,
        )


@kernel
def _search(
    start: int,
    offsets: Ints,
    depth: Ints,
    target: Ints,
    label: Ints,
    cost: Floats,
    pdfs: IntRows,
    barred: FloatRows,
    classes: Ints,
    ahead: FloatRows,
    frames: int,
    blocks: FloatRows,
    weights: FloatRows,
    mixtures: Ints,
    scale: float,
    beam: float,
    lattice_beam: float,
    max_active: int,
    scored: OutInts,
    scores: OutFloatRows,
    parts: OutFloatRows,
    histogram: OutInts,
    slot_of: OutInts,
    active: OutIntRows,
    score: OutDoubleRows,
    trace: OutLongRows,
    node_of: OutInts,
    nodes: OutIntRows,
    node_cost: OutDoubles,
    links: OutIntRows,
    link_cost: OutDoubles,
) -> tuple[int, int]:
    """Fill ``nodes`` and ``links`` and return their counts, or zeros if they lack room.

    A node is (graph state, frame). A link is (source node, target node, arc, marks), written in
    topological order. Each arc in the beam has a slot, with ``active`` holding the arc and its
    pdfs, and ``score`` and ``trace`` one entry an HMM state. A trace has the source node in its
    low 32 bits; above are the marks, the frames at which states 1 and 2 began.

    ``slot_of`` and ``node_of`` are never cleared: an entry counts only if it is pointed back at.
    """
    states = pdfs.shape[1]
    nodes[0, 0], nodes[0, 1], node_cost[0] = start, 0, 0.0
    node_of[start] = 0
    n_nodes, n_links, n_active, newest = 1, 0, 0, 0
    cutoff = np.inf
    for t in range(frames + 1):
        # Follow epsilons, shallow states first, so that a node is complete before it is left.
        level, deepest = 0, 0
        while level <= deepest:
            for node in range(newest, n_nodes):
                state = nodes[node, 0]
                deepest = max(deepest, depth[state])
                if depth[state] != level:
                    continue
                for arc in range(offsets[state], offsets[state + 1]):
                    if label[arc]:
                        break
                    total = node_cost[node] + cost[arc]
                    if total > cutoff:
                        continue
                    if n_links + 1 >= len(links):
                        return 0, 0
                    to = node_of[target[arc]]
                    if not (newest <= to < n_nodes and nodes[to, 0] == target[arc]):
                        to = node_of[target[arc]] = n_nodes
                        nodes[to, 0], nodes[to, 1], node_cost[to] = target[arc], t, total
                        n_nodes += 1
                        deepest = max(deepest, depth[target[arc]])
                    node_cost[to] = min(node_cost[to], total)
                    links[n_links, 0], links[n_links, 1], links[n_links, 2] = node, to, arc
                    links[n_links, 3], link_cost[n_links] = 0, cost[arc]
                    n_links += 1
            level += 1
        if t == frames:
            break

        block, row = t // LANES, t % LANES
        for slot in range(n_active if row == 0 else 0):
            for k in range(states):
                pdf = active[slot, k + 1]
                if scored[pdf] != block:
                    score_block(blocks, weights, mixtures, block, pdf, parts, scores, pdf)
                    scored[pdf] = block

        # Advance the phones under way by one frame, dropping those that left the beam. This is
        # written without branches, which the processor could not predict.
        best, kept = np.inf, 0
        earlier, now = np.uintp(max(t - 1, 0)), np.uintp(t)
        for slot in range(n_active):
            lowest, before, traced = np.inf, np.inf, 0
            first = np.uintp(classes[np.uintp(active[slot, 1])])
            for k in range(states):
                own, pdf, kind = score[slot, k], active[slot, k + 1], first + np.uintp(k)
                own = own if own + ahead[earlier, kind] < cutoff else np.inf
                total, came = own + barred[0, k], trace[slot, k]
                came, traced = (
                    (traced if before < total else came),
                    came | (t << (32 + 16 * k & 63)),
                )
                total, before = min(total, before), own
                total -= scale * scores[np.uintp(pdf), row]
                score[kept, k], trace[kept, k], active[kept, k + 1] = total, came, pdf
                lowest = min(lowest, total + ahead[now, kind])
            arc = active[kept, 0] = active[slot, 0]
            slot_of[np.uintp(arc)] = kept
            best = min(best, lowest)
            kept += lowest < np.inf
        n_active = kept

        # Begin phones from the nodes that the last frame reached.
        for node in range(newest, n_nodes):
            state = nodes[node, 0]
            for arc in range(offsets[state], offsets[state + 1]):
                if not label[arc]:
                    continue
                total = node_cost[node] + cost[arc]
                if total > cutoff:
                    break
                pdf = pdfs[label[arc], 0]
                if scored[pdf] != block:
                    score_block(blocks, weights, mixtures, block, pdf, parts, scores, pdf)
                    scored[pdf] = block
                total -= scale * scores[pdf, row]
                outlook = total + ahead[now, np.uintp(classes[pdf])]
                if outlook > best + beam:
                    continue
                best = min(best, outlook)
                slot = slot_of[arc]
                if not (slot < n_active and active[slot, 0] == arc):
                    slot = slot_of[arc] = n_active
                    n_active += 1
                    active[slot, 0] = arc
                    for k in range(states):
                        score[slot, k], active[slot, k + 1] = np.inf, pdfs[label[arc], k]
                        pdf = active[slot, k + 1]
                        if scored[pdf] != block:
                            score_block(blocks, weights, mixtures, block, pdf, parts, scores, pdf)
                            scored[pdf] = block
                if total < score[slot, 0]:
                    score[slot, 0], trace[slot, 0] = total, node

        cutoff = best + beam
        if t == frames - 1:
            cutoff = np.inf  # whatever ends in a final state must be found
        elif n_active > max_active:
            for i in range(_BINS):
                histogram[i] = 0
            for slot in range(n_active):
                total, first = np.inf, np.uintp(classes[active[slot, 1]])
                for k in range(states):
                    total = min(total, score[slot, k] + ahead[now, first + np.uintp(k)])
                if total < cutoff:
                    histogram[min(int((total - best) / beam * _BINS), _BINS - 1)] += 1
            kept = 0
            for i in range(_BINS):
                kept += histogram[i]
                if kept > max_active:
                    cutoff = best + beam * (i + 1) / _BINS
                    break

        # End phones.
        if n_links + n_active + 1 >= len(links):
            return 0, 0
        newest = n_nodes
        for slot in range(n_active):
            total, came = np.inf, 0
            for k in range(states):
                if score[slot, k] + barred[1, k] < total:
                    total, came = score[slot, k], trace[slot, k]
            if total >= cutoff:
                continue
            arc = active[slot, 0]
            to = node_of[target[arc]]
            if not (newest <= to < n_nodes and nodes[to, 0] == target[arc]):
                to = node_of[target[arc]] = n_nodes
                nodes[to, 0], nodes[to, 1], node_cost[to] = target[arc], t + 1, total
                n_nodes += 1
            if total <= node_cost[to] + lattice_beam:
                node_cost[to] = min(node_cost[to], total)
                node = came & 0xFFFFFFFF
                links[n_links, 0], links[n_links, 1], links[n_links, 2] = node, to, arc
                links[n_links, 3], link_cost[n_links] = came >> 32, total - node_cost[node]
                n_links += 1
    return n_nodes, n_links
