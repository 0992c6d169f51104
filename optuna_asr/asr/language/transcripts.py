"""Training graphs: for each transcript, a graph of the ways in which it can be spoken."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from optuna_asr.asr.hmm.phones import POSITIONS, SILENCE, SILENCE_UNIT
from optuna_asr.asr.language.lexicon import Lexicon
from optuna_asr.asr.language.phone_graph import PhoneGraph

# These are plain tuples because a corpus has millions of them.
_Context = tuple[int, int, int]  # the left phone, the unit and the right phone
_Arc = tuple[int, _Context]  # the target state and the arc's context

_EPSILON_CONTEXT = (0, 0, 0)
_START_NODE = 0


@dataclass(frozen=True)
class TranscriptGraphs:
    """The unweighted triphone graphs of all utterances, concatenated into shared arrays.

    An utterance's first state is its start, and its last state is its only final one.

    Attributes:
        first: The states of utterance ``i`` are ``first[i]:first[i + 1]``.
        offsets: The arcs that leave state ``s`` are ``offsets[s]:offsets[s + 1]``.
        target: Each arc's destination, counted from its utterance's first state.
        label: Each arc's row of ``contexts``.
        contexts: For each label, the left phone, the unit and the right phone.
    """

    first: np.ndarray
    offsets: np.ndarray
    target: np.ndarray
    label: np.ndarray
    contexts: np.ndarray

    def __getitem__(self, i: int) -> PhoneGraph:
        """Return the graph of utterance ``i``."""
        offsets = self.offsets[self.first[i] : self.first[i + 1] + 1]
        arcs = slice(offsets[0], offsets[-1])
        n_states = len(offsets) - 1
        n_arcs = offsets[-1] - offsets[0]
        final = np.full(n_states, np.inf, np.float32)
        final[-1] = 0
        return PhoneGraph(
            start=0,
            offsets=(offsets - offsets[0]).astype(np.int32),
            final=final,
            depth=np.zeros(n_states, np.int32),
            target=self.target[arcs],
            label=self.label[arcs],
            word=np.zeros(n_arcs, np.int32),
            cost=np.zeros(n_arcs, np.float32),
            contexts=self.contexts,
        )


def transcript_graphs(texts: Sequence[str], lexicon: Lexicon) -> TranscriptGraphs:
    """Build the training graph of each transcript in ``texts``.

    A graph allows every pronunciation of each word, and silence before, between and after words.
    """
    label_of_context = {_EPSILON_CONTEXT: 0}
    # Typed arrays of 64-bit ("q") and 32-bit ("i") integers take far less memory than lists.
    first = array("q", [0])
    offsets = array("q", [0])
    targets = array("i")
    labels = array("i")
    for text in texts:
        network = _transcript_network(text.split(), lexicon)
        for arcs in _triphone_arcs(network):
            for target, context in arcs:
                targets.append(target)
                labels.append(label_of_context.setdefault(context, len(label_of_context)))
            offsets.append(len(targets))
        first.append(len(offsets) - 1)
    return TranscriptGraphs(
        first=np.asarray(first),
        offsets=np.asarray(offsets),
        target=np.asarray(targets),
        label=np.asarray(labels),
        contexts=np.array(list(label_of_context), np.int32),
    )


class _UnitNetwork:
    """A context-independent graph with one unit on each node. It begins with ``_START_NODE``."""

    def __init__(self) -> None:
        self.units = [SILENCE_UNIT]
        self.successors: list[list[int]] = [[]]

    def add_chain(self, units: list[int], after: list[int]) -> int:
        """Add a chain of nodes that may follow any of the nodes ``after``. Return its last node."""
        predecessors = after
        for unit in units:
            node = len(self.units)
            self.units.append(unit)
            self.successors.append([])
            for predecessor in predecessors:
                self.successors[predecessor].append(node)
            predecessors = [node]
        return predecessors[0]


def _transcript_network(words: list[str], lexicon: Lexicon) -> _UnitNetwork:
    """Return the network of a transcript's pronunciations and optional silences.

    Its first and last nodes are never spoken. They give silence as the context at the edges.
    """
    network = _UnitNetwork()
    word_ends = [_START_NODE]
    for word in words:
        silence = network.add_chain([SILENCE_UNIT], after=word_ends)
        predecessors = [*word_ends, silence]
        word_ends = [network.add_chain(units, predecessors) for units in lexicon.lookup(word)]
    silence = network.add_chain([SILENCE_UNIT], after=word_ends)
    network.add_chain([SILENCE_UNIT], after=[*word_ends, silence])
    return network


def _triphone_arcs(network: _UnitNetwork) -> list[list[_Arc]]:
    """Expand a network into a triphone graph, and return the arcs that leave each state.

    A state is a pair of adjacent nodes, so the arc from (left, centre) to (centre, right) knows
    both neighbours of its centre. The pairs that begin at the first node are merged into the start
    state, and those that end at the last node into the final state.
    """
    units = network.units
    successors = network.successors
    end_node = len(units) - 1
    inner_pairs = [
        (left, centre)
        for left in range(_START_NODE + 1, end_node)
        for centre in successors[left]
        if centre != end_node
    ]
    state_of_pair = {pair: state for state, pair in enumerate(inner_pairs, start=1)}
    final_state = len(inner_pairs) + 1

    def arcs_from(left: int, centre: int) -> list[_Arc]:
        unit = units[centre]
        left_phone = SILENCE if unit == SILENCE_UNIT else units[left] // POSITIONS
        arcs = []
        for right in successors[centre]:
            target = state_of_pair.get((centre, right), final_state)
            context = (left_phone, unit, units[right] // POSITIONS)
            arcs.append((target, context))
        return arcs

    start_arcs = []
    for centre in successors[_START_NODE]:
        start_arcs += arcs_from(_START_NODE, centre)
    inner_arcs = [arcs_from(left, centre) for left, centre in inner_pairs]
    final_arcs: list[_Arc] = []
    return [start_arcs, *inner_arcs, final_arcs]
