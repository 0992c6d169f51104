"""Time-synchronous Viterbi beam search over a phone graph, for decoding and for alignment."""

import numpy as np

from optuna_asr.asr.decoder.emissions import Emissions, score_block
from optuna_asr.asr.decoder.lattice import (
    LINK_ARC,
    LINK_SOURCE,
    LINK_TARGET,
    LINK_TIMES,
    NODE_FRAME,
    NODE_STATE,
    Lattice,
    pruned_lattice,
)
from optuna_asr.asr.decoder.lookahead import EXIT, SELF_LOOP, look_ahead
from optuna_asr.asr.hmm.topology import Topology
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
from optuna_asr.asr.language.phone_graph import PhoneGraph

_BINS = 64  # of the histogram that limits the number of active phones
_MAX_STATES = 3  # in the HMM of a phone
_INITIAL_CAPACITY = 1 << 16  # nodes, and as many links

# The columns of an active phone's row: its arc, and then the pdf of each HMM state.
_ARC = 0
_FIRST_PDF = 1


class BeamSearch:
    """A beam search with one acoustic model. It keeps its buffers from one utterance to the next.

    A path costs ``graph cost - acoustic_scale * log-likelihood``, and beams are in those units.

    Args:
        pdfs: ``[labels, states]``: the pdf of each HMM state of each of the graph's labels.
        topology: The HMM of every phone.
        acoustic_scale: The weight of the log-likelihoods against the graph costs.
        pdf_phones: Each pdf's phone. Giving it turns on acoustic look-ahead, which scores every
            pdf. That pays when the graph is so large that most pdfs are scored anyway.
    """

    def __init__(
        self,
        pdfs: np.ndarray,
        topology: Topology,
        acoustic_scale: float,
        pdf_phones: np.ndarray | None = None,
    ) -> None:
        self._pdfs = np.ascontiguousarray(pdfs, np.int32)
        self._n_pdfs = int(pdfs.max()) + 1
        self._acoustic_scale = acoustic_scale

        self._looks_ahead = pdf_phones is not None
        self._pdf_class = np.zeros(self._n_pdfs, np.int32)
        if pdf_phones is not None:
            phone_pdfs = self._pdfs[1:]  # label 0 is epsilon
            first_class = pdf_phones[phone_pdfs] * topology.states
            self._pdf_class[phone_pdfs] = first_class + np.arange(topology.states)

        allowed = np.array([topology.loops, topology.exits])  # the rows SELF_LOOP and EXIT
        self._transition_cost = np.where(allowed, 0, np.inf).astype(np.float32)
        self._allocate(n_arcs=0, n_graph_states=0, capacity=_INITIAL_CAPACITY)

    def _allocate(self, n_arcs: int, n_graph_states: int, capacity: int) -> None:
        """Make the buffers of :func:`_search`, with room for ``capacity`` nodes and links."""
        self._slot_of_arc = np.zeros(n_arcs, np.int32)
        self._active = np.empty((n_arcs, _FIRST_PDF + _MAX_STATES), np.int32)
        self._token_cost = np.empty((n_arcs, _MAX_STATES))
        self._token_trace = np.empty((n_arcs, _MAX_STATES), np.int64)
        self._node_of_state = np.zeros(n_graph_states, np.int32)
        self._nodes = np.empty((capacity, 2), np.int32)
        self._node_cost = np.empty(capacity)
        self._links = np.empty((capacity, 4), np.int32)
        self._link_cost = np.empty(capacity)

    def __call__(
        self,
        graph: PhoneGraph,
        emissions: Emissions,
        beam: float,
        lattice_beam: float = 0.0,
        max_active: int = 1 << 30,
    ) -> Lattice:
        """Search one utterance, and return its lattice.

        Args:
            graph: The graph to search. Its labels index ``pdfs``.
            emissions: The utterance's acoustic scores.
            beam: At each frame, paths that cost this much more than the best are pruned.
            lattice_beam: The lattice has the paths that end within this of the best.
            max_active: The beam narrows so that only about this many phones stay active.
        """
        n_arcs = len(graph.target)
        n_graph_states = len(graph.final)
        capacity = len(self._nodes)
        if n_arcs > len(self._slot_of_arc) or n_graph_states > len(self._node_of_state):
            self._allocate(n_arcs, n_graph_states, capacity)

        n_frames = len(emissions.frames)
        if self._looks_ahead:
            blocks = emissions.all_scores()
            emissions = Emissions(emissions.frames)  # no Gaussians, so ``blocks`` is a table
            future_cost = look_ahead(
                blocks, self._pdf_class, self._transition_cost, n_frames, self._acoustic_scale
            )
        else:
            blocks = emissions.blocks()
            future_cost = np.zeros((n_frames + 1, _MAX_STATES), np.float32)

        while True:
            scored_block = np.full(self._n_pdfs, -1, np.int32)
            pdf_scores = np.empty((self._n_pdfs, LANES), np.float32)
            histogram = np.empty(_BINS, np.int32)
            n_nodes, n_links = _search(
                graph.start,
                graph.offsets,
                graph.depth,
                graph.target,
                graph.label,
                graph.cost,
                self._pdfs,
                self._transition_cost,
                self._pdf_class,
                future_cost,
                n_frames,
                blocks,
                emissions.weights,
                emissions.offsets,
                self._acoustic_scale,
                beam,
                lattice_beam,
                max_active,
                scored_block,
                pdf_scores,
                emissions.scratch(),
                histogram,
                self._slot_of_arc,
                self._active,
                self._token_cost,
                self._token_trace,
                self._node_of_state,
                self._nodes,
                self._node_cost,
                self._links,
                self._link_cost,
            )
            if n_nodes > 0:
                break
            # The links did not fit, so search again with larger buffers.
            capacity *= 4
            self._allocate(n_arcs, n_graph_states, capacity)
        return pruned_lattice(
            graph,
            frames=n_frames,
            nodes=self._nodes[:n_nodes],
            node_cost=self._node_cost[:n_nodes],
            links=self._links[:n_links],
            link_cost=self._link_cost[:n_links],
            acoustic_scale=self._acoustic_scale,
            beam=lattice_beam,
        )


@kernel
def _search(
    # The graph, as in PhoneGraph.
    start_state: int,
    arc_offsets: Ints,
    epsilon_depth: Ints,
    arc_target: Ints,
    arc_label: Ints,
    arc_cost: Floats,
    # The HMMs and the look-ahead.
    pdfs: IntRows,
    transition_cost: FloatRows,
    pdf_class: Ints,
    future_cost: FloatRows,
    # The utterance, as in score_block.
    n_frames: int,
    blocks: FloatRows,
    weights: FloatRows,
    offsets: Ints,
    # The options.
    acoustic_scale: float,
    beam: float,
    lattice_beam: float,
    max_active: int,
    # Working space.
    scored_block: OutInts,
    pdf_scores: OutFloatRows,
    scratch: OutFloatRows,
    histogram: OutInts,
    slot_of_arc: OutInts,
    active: OutIntRows,
    token_cost: OutDoubleRows,
    token_trace: OutLongRows,
    node_of_state: OutInts,
    # The results, as pruned_lattice takes them.
    nodes: OutIntRows,
    node_cost: OutDoubles,
    links: OutIntRows,
    link_cost: OutDoubles,
) -> tuple[int, int]:
    """Fill ``nodes`` and ``links`` and return their counts, or (0, 0) if they do not fit.

    A node is a graph state at a frame. The *frontier* is the nodes of the latest frame, which are
    ``nodes[first_frontier:n_nodes]``. A link is an arc of the graph taken between two nodes.

    An arc whose phone is in progress is *active*, and has a *slot*: a row of ``active``,
    ``token_cost`` and ``token_trace``. A token is the best path into one of the phone's HMM states.
    Its trace has the node at which the phone began in the low 32 bits, and above them the
    ``LINK_TIMES`` of the link that it may become.

    Pdfs are scored on demand: ``pdf_scores[pdf]`` holds the scores of block ``scored_block[pdf]``.

    ``slot_of_arc`` and ``node_of_state`` are never cleared. An entry is valid only if it names a
    current slot or node, which in turn names the same arc or state.

    The steps are written out in one function, so that the loops over slots and arcs make no calls
    except to score a pdf.
    """
    n_states = pdfs.shape[1]
    nodes[0, NODE_STATE] = start_state
    nodes[0, NODE_FRAME] = 0
    node_cost[0] = 0.0
    node_of_state[start_state] = 0
    n_nodes = 1
    n_links = 0
    n_active = 0
    first_frontier = 0
    cutoff = np.inf
    for t in range(n_frames + 1):
        # 1. Follow epsilon arcs. Shallow states go first, so that every link into a node is made
        # before any link out of it.
        depth = 0
        max_depth = 0
        while depth <= max_depth:
            for node in range(first_frontier, n_nodes):
                state = nodes[node, NODE_STATE]
                max_depth = max(max_depth, epsilon_depth[state])
                if epsilon_depth[state] != depth:
                    continue
                for arc in range(arc_offsets[state], arc_offsets[state + 1]):
                    if arc_label[arc] != 0:
                        break  # a state's epsilon arcs come first
                    cost = node_cost[node] + arc_cost[arc]
                    if cost > cutoff:
                        continue
                    if n_links + 1 >= len(links):
                        return 0, 0
                    next_state = arc_target[arc]
                    next_node = node_of_state[next_state]
                    in_frontier = first_frontier <= next_node < n_nodes
                    if not (in_frontier and nodes[next_node, NODE_STATE] == next_state):
                        next_node = n_nodes
                        n_nodes += 1
                        node_of_state[next_state] = next_node
                        nodes[next_node, NODE_STATE] = next_state
                        nodes[next_node, NODE_FRAME] = t
                        node_cost[next_node] = cost
                        max_depth = max(max_depth, epsilon_depth[next_state])
                    node_cost[next_node] = min(node_cost[next_node], cost)
                    links[n_links, LINK_SOURCE] = node
                    links[n_links, LINK_TARGET] = next_node
                    links[n_links, LINK_ARC] = arc
                    links[n_links, LINK_TIMES] = 0
                    link_cost[n_links] = arc_cost[arc]
                    n_links += 1
            depth += 1
        if t == n_frames:
            break

        # 2. At the start of a block of frames, score the pdfs of the active phones.
        block = t // LANES
        lane = t % LANES
        if lane == 0:
            for slot in range(n_active):
                for k in range(n_states):
                    pdf = active[slot, _FIRST_PDF + k]
                    if scored_block[pdf] != block:
                        score_block(blocks, weights, offsets, block, pdf, scratch, pdf_scores, pdf)
                        scored_block[pdf] = block

        # 3. Advance the active phones by one frame, and drop those that have left the beam.
        # This has no branches, which the processor could not predict: every phone is copied to
        # slot n_kept, where the next one overwrites it unless n_kept has gone up.
        best_estimate = np.inf  # an estimate is a path's cost plus its look-ahead
        n_kept = 0
        previous_frame = np.uintp(max(t - 1, 0))
        this_frame = np.uintp(t)
        for slot in range(n_active):
            phone_estimate = np.inf
            entry_cost = np.inf  # of the token that enters state k from state k - 1
            entry_trace = 0
            first_class = np.uintp(pdf_class[np.uintp(active[slot, _FIRST_PDF])])
            for k in range(n_states):
                old_cost = token_cost[slot, k]
                pdf = active[slot, _FIRST_PDF + k]
                state_class = first_class + np.uintp(k)
                in_beam = old_cost + future_cost[previous_frame, state_class] < cutoff
                old_cost = old_cost if in_beam else np.inf

                loop_cost = old_cost + transition_cost[SELF_LOOP, k]
                old_trace = token_trace[slot, k]
                trace = entry_trace if entry_cost < loop_cost else old_trace
                cost = min(loop_cost, entry_cost)
                cost -= acoustic_scale * pdf_scores[np.uintp(pdf), lane]
                token_cost[n_kept, k] = cost
                token_trace[n_kept, k] = trace
                active[n_kept, _FIRST_PDF + k] = pdf
                phone_estimate = min(phone_estimate, cost + future_cost[this_frame, state_class])

                # The old token may enter state k + 1, and notes the frame in its trace. A third
                # state has no successor, and the mask only keeps its shift below 64.
                time_shift = (32 + 16 * k) & 63
                entry_cost = old_cost
                entry_trace = old_trace | (t << time_shift)
            arc = active[slot, _ARC]
            active[n_kept, _ARC] = arc
            slot_of_arc[np.uintp(arc)] = n_kept
            best_estimate = min(best_estimate, phone_estimate)
            n_kept += phone_estimate < np.inf
        n_active = n_kept

        # 4. Begin new phones from the frontier.
        for node in range(first_frontier, n_nodes):
            state = nodes[node, NODE_STATE]
            for arc in range(arc_offsets[state], arc_offsets[state + 1]):
                if arc_label[arc] == 0:
                    continue
                cost = node_cost[node] + arc_cost[arc]
                if cost > cutoff:
                    break  # the state's later arcs cost still more
                pdf = pdfs[arc_label[arc], 0]
                if scored_block[pdf] != block:
                    score_block(blocks, weights, offsets, block, pdf, scratch, pdf_scores, pdf)
                    scored_block[pdf] = block
                cost -= acoustic_scale * pdf_scores[pdf, lane]
                estimate = cost + future_cost[this_frame, np.uintp(pdf_class[pdf])]
                if estimate > best_estimate + beam:
                    continue
                best_estimate = min(best_estimate, estimate)
                slot = slot_of_arc[arc]
                if not (slot < n_active and active[slot, _ARC] == arc):
                    slot = n_active
                    n_active += 1
                    slot_of_arc[arc] = slot
                    active[slot, _ARC] = arc
                    for k in range(n_states):
                        pdf = pdfs[arc_label[arc], k]
                        token_cost[slot, k] = np.inf
                        active[slot, _FIRST_PDF + k] = pdf
                        if scored_block[pdf] != block:
                            score_block(
                                blocks, weights, offsets, block, pdf, scratch, pdf_scores, pdf
                            )
                            scored_block[pdf] = block
                if cost < token_cost[slot, 0]:
                    token_cost[slot, 0] = cost
                    token_trace[slot, 0] = node

        # 5. Set the cutoff. If too many phones are active, tighten it by histogram pruning.
        cutoff = best_estimate + beam
        if t == n_frames - 1:
            cutoff = np.inf  # no path that can end in a final state may be lost
        elif n_active > max_active:
            for i in range(_BINS):
                histogram[i] = 0
            for slot in range(n_active):
                phone_estimate = np.inf
                first_class = np.uintp(pdf_class[active[slot, _FIRST_PDF]])
                for k in range(n_states):
                    state_class = first_class + np.uintp(k)
                    estimate = token_cost[slot, k] + future_cost[this_frame, state_class]
                    phone_estimate = min(phone_estimate, estimate)
                if phone_estimate < cutoff:
                    share_of_beam = (phone_estimate - best_estimate) / beam
                    histogram[min(int(share_of_beam * _BINS), _BINS - 1)] += 1
            n_within = 0
            for i in range(_BINS):
                n_within += histogram[i]
                if n_within > max_active:
                    cutoff = best_estimate + beam * (i + 1) / _BINS
                    break

        # 6. End phones. The nodes that they reach are the next frontier.
        if n_links + n_active + 1 >= len(links):
            return 0, 0
        first_frontier = n_nodes
        for slot in range(n_active):
            exit_cost = np.inf
            exit_trace = 0
            for k in range(n_states):
                if token_cost[slot, k] + transition_cost[EXIT, k] < exit_cost:
                    exit_cost = token_cost[slot, k]
                    exit_trace = token_trace[slot, k]
            if exit_cost >= cutoff:
                continue
            arc = active[slot, _ARC]
            next_state = arc_target[arc]
            next_node = node_of_state[next_state]
            in_frontier = first_frontier <= next_node < n_nodes
            if not (in_frontier and nodes[next_node, NODE_STATE] == next_state):
                next_node = n_nodes
                n_nodes += 1
                node_of_state[next_state] = next_node
                nodes[next_node, NODE_STATE] = next_state
                nodes[next_node, NODE_FRAME] = t + 1
                node_cost[next_node] = exit_cost
            if exit_cost <= node_cost[next_node] + lattice_beam:
                node_cost[next_node] = min(node_cost[next_node], exit_cost)
                source_node = exit_trace & 0xFFFFFFFF
                links[n_links, LINK_SOURCE] = source_node
                links[n_links, LINK_TARGET] = next_node
                links[n_links, LINK_ARC] = arc
                links[n_links, LINK_TIMES] = exit_trace >> 32
                link_cost[n_links] = exit_cost - node_cost[source_node]
                n_links += 1
    return n_nodes, n_links
