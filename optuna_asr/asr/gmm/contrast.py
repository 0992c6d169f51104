"""MMI over lattices with fixed time marks, for models that are too slow to score every pdf.

Each utterance has one graph that holds two lattices: the paths through its transcript (numerator)
and those that a recogniser finds (denominator). Links name phones in context and not pdfs, so the
same lattices serve any tree.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, NamedTuple, Self

import numba
import numpy as np

from optuna_asr.asr.array_file import concatenate_to_file
from optuna_asr.asr.decoder.emissions import Emissions
from optuna_asr.asr.decoder.lattice import LINK_SOURCE, LINK_TARGET, Lattice
from optuna_asr.asr.kernel import FloatRows, IntRows, OutDoubles, OutFloatRows, OutIntRows, kernel
from optuna_asr.asr.lanes import LANES

# One link. ``cost`` is its graph cost; ``label`` and ``edges`` are as in Lattice.
LINK = np.dtype(
    [("source", "i4"), ("target", "i4"), ("label", "i4"), ("cost", "f4"), ("edges", "u2", 4)]
)
Links = Annotated[np.ndarray, numba.types.Array(numba.from_dtype(LINK), 1, "C", readonly=True)]

_LOG_ADD_RANGE = 20  # of two log probabilities this far apart, the smaller adds nothing
_MIN_POSTERIOR = 1e-6  # a link with less adds nothing to the occupancies


@dataclass(frozen=True)
class Contrasts:
    """The numerator and denominator lattices of every utterance in a split.

    An utterance's links are in topological order, and both of its lattices start at node 0. Its
    last node ends the denominator, and the one before that ends the numerator.

    Attributes:
        first: Utterance ``i`` has ``links[first[i]:first[i + 1]]``. It has none if either of its
            lattices was incomplete.
        links: The links of all utterances, of dtype ``LINK``.
        contexts: The (left phone, unit, right phone) of each label.
    """

    first: np.ndarray
    links: np.ndarray
    contexts: np.ndarray

    def __getitem__(self, i: int) -> np.ndarray:
        """Return the links of utterance ``i``."""
        return self.links[self.first[i] : self.first[i + 1]]

    @classmethod
    def write(cls, utterances: Iterable[np.ndarray], contexts: np.ndarray, folder: Path) -> Self:
        """Stream the links of each of ``utterances`` to a file in ``folder``, and memory-map it."""
        links, first = concatenate_to_file(utterances, LINK, folder / "links.npy")
        return cls(first=first, links=links, contexts=contexts)


def join(numerator: Lattice, denominator: Lattice, label_shift: int) -> np.ndarray:
    """Return one utterance's links for :class:`Contrasts`, or none if a lattice is incomplete.

    Args:
        numerator: The lattice of the transcript.
        denominator: The lattice of the recogniser.
        label_shift: Added to the denominator's labels, so that both index one table of contexts.
    """
    if not (numerator.complete and denominator.complete):
        return np.empty(0, LINK)
    # Node 0 is shared. After it come the numerator's nodes, the denominator's, and the two ends.
    node_shift = len(numerator.final) - 1
    numerator_end = node_shift + len(denominator.final)
    numerator_links = _links_of(numerator, end_node=numerator_end, node_shift=0, label_shift=0)
    denominator_links = _links_of(
        denominator, end_node=numerator_end + 1, node_shift=node_shift, label_shift=label_shift
    )
    return np.concatenate([numerator_links, denominator_links])


def _links_of(lattice: Lattice, end_node: int, node_shift: int, label_shift: int) -> np.ndarray:
    """Return a lattice's links, followed by an epsilon link from each final node to ``end_node``.

    The shifts apply to every node but the start, and to every label but epsilon.
    """
    final_nodes = np.flatnonzero(np.isfinite(lattice.final))
    n_links = len(lattice.label)
    links = np.zeros(n_links + len(final_nodes), LINK)
    source = np.append(lattice.links[:, LINK_SOURCE], final_nodes)
    links["source"] = np.where(source > 0, source + node_shift, 0)
    links["target"][:n_links] = lattice.links[:, LINK_TARGET] + node_shift
    links["target"][n_links:] = end_node
    links["cost"] = np.append(lattice.graph_cost, lattice.final[final_nodes])
    links["label"][:n_links] = np.where(lattice.label > 0, lattice.label + label_shift, 0)
    links["edges"][:n_links] = lattice.edges
    return links


class Boost(NamedTuple):
    """What boosted MMI adds to a path's log weight in each frame of one utterance.

    Attributes:
        classes: ``[pdfs]``: each pdf's class, such as its phone.
        reference: ``[frames]``: each frame's correct class.
        bonus: The amount to add, indexed by the class on the path and then the correct class.
    """

    classes: np.ndarray
    reference: np.ndarray
    bonus: np.ndarray


class Occupancies(NamedTuple):
    """The MMI objective, and its gradient as a sparse list of (frame, pdf, weight) entries.

    Attributes:
        objective: log Z(numerator) - log Z(denominator).
        frames: Each entry's frame.
        pdfs: Each entry's pdf.
        weights: The numerator's occupancy less the denominator's. It is the derivative of
            ``objective`` with respect to the scaled score of that pdf in that frame.
    """

    objective: float
    frames: np.ndarray
    pdfs: np.ndarray
    weights: np.ndarray


def occupancies(
    links: np.ndarray,
    pdfs: np.ndarray,
    emissions: Emissions,
    acoustic_scale: float,
    boost: Boost,
    threshold: float,
) -> Occupancies:
    """Run forward-backward over the numerator and denominator of one utterance.

    Args:
        links: The utterance's links, from :func:`join`.
        pdfs: ``[labels, states]``: the pdf of each HMM state of each label.
        emissions: The utterance's acoustic scores.
        acoustic_scale: The weight of those scores against the graph costs.
        boost: What to add to the scaled scores.
        threshold: Entries whose weight is no larger than this in magnitude are left out.
    """
    # Only the pairs of a block of frames and a pdf that some link uses are scored. Each such pair
    # gets a slot, which is a row of ``scores`` and of ``weights``.
    n_blocks = math.ceil(len(emissions.frames) / LANES)
    n_pdfs = len(boost.classes)
    slot_of = np.zeros((n_blocks, n_pdfs), np.int32)
    _mark_used(links, pdfs, slot_of)
    slot_block, slot_pdf = np.divmod(np.flatnonzero(slot_of).astype(np.int32), n_pdfs)
    slot_of[slot_block, slot_pdf] = np.arange(len(slot_block))

    reference_by_block = np.resize(boost.reference, (n_blocks, LANES))
    scores = acoustic_scale * emissions.scores(slot_block, slot_pdf)
    scores += boost.bonus[boost.classes[slot_pdf, None], reference_by_block[slot_block]]

    n_nodes = int(links[-1]["target"]) + 1
    alpha = np.full(n_nodes, -np.inf)
    link_alpha = np.empty(len(links))
    node_posterior = np.zeros(n_nodes)
    weights = np.zeros_like(scores)
    _forward_backward(links, pdfs, slot_of, scores, alpha, link_alpha, node_posterior, weights)

    slot, lane = np.nonzero(np.abs(weights) > threshold)
    return Occupancies(
        objective=alpha[-2] - alpha[-1],
        frames=slot_block[slot] * LANES + lane,
        pdfs=slot_pdf[slot],
        weights=weights[slot, lane],
    )


@kernel
def _mark_used(links: Links, pdfs: IntRows, used: OutIntRows) -> None:
    """Set ``used[block, pdf]`` to 1 wherever a link is in that pdf during that block of frames."""
    for i in range(len(links)):
        link = links[i]
        if link.label == 0:
            continue
        for k in range(pdfs.shape[1]):
            first_block = link.edges[k] // LANES
            last_block = (link.edges[k + 1] - 1) // LANES
            for block in range(first_block, last_block + 1):
                used[block, pdfs[link.label, k]] = 1


@kernel
def _forward_backward(
    links: Links,
    pdfs: IntRows,
    slot_of: IntRows,
    scores: FloatRows,
    alpha: OutDoubles,
    link_alpha: OutDoubles,
    node_posterior: OutDoubles,
    weights: OutFloatRows,
) -> None:
    """Add the numerator's occupancies to ``weights``, and subtract the denominator's.

    ``alpha`` receives the log sum of the paths into each node, and ``link_alpha`` that of the paths
    which end with each link. The backward pass needs no β: it shares each node's posterior among
    the links into it, in proportion to those sums.
    """
    n_states = pdfs.shape[1]
    alpha[0] = 0.0
    for i in range(len(links)):
        link = links[i]
        via_link = alpha[link.source] - link.cost
        if link.label != 0:
            for k in range(n_states):
                pdf = np.uintp(pdfs[link.label, k])
                for t in range(link.edges[k], link.edges[k + 1]):
                    via_link += scores[np.uintp(slot_of[t // LANES, pdf]), t % LANES]
        link_alpha[i] = via_link

        via_others = alpha[link.target]
        alpha[link.target] = max(via_link, via_others)
        gap = abs(via_link - via_others)
        if gap < _LOG_ADD_RANGE:
            alpha[link.target] += math.log1p(math.exp(-gap))

    n_nodes = len(node_posterior)
    node_posterior[n_nodes - 2] = 1.0  # the numerator's end
    node_posterior[n_nodes - 1] = -1.0  # the denominator's, whose posteriors count negatively
    for i in range(len(links) - 1, -1, -1):
        link = links[i]
        posterior = node_posterior[link.target] * math.exp(link_alpha[i] - alpha[link.target])
        node_posterior[link.source] += posterior
        if link.label != 0 and abs(posterior) > _MIN_POSTERIOR:
            for k in range(n_states):
                pdf = np.uintp(pdfs[link.label, k])
                for t in range(link.edges[k], link.edges[k + 1]):
                    weights[np.uintp(slot_of[t // LANES, pdf]), t % LANES] += posterior
