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

from optuna_asr.asr.kernel import FloatRows, IntRows, OutDoubles, OutFloatRows, OutIntRows, kernel
from optuna_asr.asr.lanes import LANES
from optuna_asr.asr.lattice.emissions import Emissions
from optuna_asr.asr.lattice.lattice import Lattice

LINK = np.dtype(
    [("source", "i4"), ("target", "i4"), ("label", "i4"), ("cost", "f4"), ("edges", "u2", 4)]
)
Links = Annotated[np.ndarray, numba.types.Array(numba.from_dtype(LINK), 1, "C", readonly=True)]


@dataclass(frozen=True)
class Contrasts:
    """Utterance ``i`` has ``links[first[i]:first[i + 1]]``, or none if it is of no use.

    They are in topological order from node 0. The last node ends the denominator and the one before
    it the numerator. Labels index ``contexts``, and ``edges`` are as in :class:`Lattice`.
    """

    first: np.ndarray
    links: np.ndarray
    contexts: np.ndarray

    def __getitem__(self, i: int) -> np.ndarray:
        return self.links[self.first[i] : self.first[i + 1]]

    @classmethod
    def write(cls, utterances: Iterable[np.ndarray], contexts: np.ndarray, folder: Path) -> Self:
        """Stream each utterance's links to a file in ``folder``."""
        path, first = folder / "links.npy", [0]
        header = {"descr": LINK.descr, "fortran_order": False, "shape": (0,)}
        with path.open("wb") as file:
            np.lib.format.write_array_header_1_0(file, header)  # it leaves room for any length
            for links in utterances:
                file.write(links.tobytes())
                first.append(first[-1] + len(links))
            file.seek(0)
            np.lib.format.write_array_header_1_0(file, header | {"shape": (first[-1],)})
        return cls(np.array(first), np.load(path, mmap_mode="r"), contexts)


def join(numerator: Lattice, denominator: Lattice, label_shift: int) -> np.ndarray:
    """Return the links of both, with the denominator's labels raised by ``label_shift``."""
    if not (numerator.complete and denominator.complete):
        return np.empty(0, LINK)
    parts, nodes = [], len(numerator.final) + len(denominator.final) - 1
    sides = (numerator, 0, 0), (denominator, len(numerator.final) - 1, label_shift)
    for end, (lattice, node_shift, shift) in enumerate(sides, nodes):
        finals, count = np.flatnonzero(np.isfinite(lattice.final)), len(lattice.label)
        links = np.zeros(count + len(finals), LINK)
        source = np.append(lattice.links[:, 0], finals)
        links["source"] = source + node_shift * (source > 0)
        links["target"] = np.append(lattice.links[:, 1] + node_shift, np.full(len(finals), end))
        links["cost"] = np.append(lattice.graph_cost, lattice.final[finals])
        links["label"][:count] = lattice.label + shift * (lattice.label > 0)
        links["edges"][:count] = lattice.edges
        parts.append(links)
    return np.concatenate(parts)


class Boost(NamedTuple):
    """A frame adds ``bonus[class of its pdf, reference[frame]]`` to the log weight of a path."""

    classes: np.ndarray
    reference: np.ndarray
    bonus: np.ndarray


class Occupancies(NamedTuple):
    """``objective`` is log Z(numerator) - log Z(denominator).

    ``weights`` has its derivative in the scaled score of each of ``pdfs`` at each of ``frames``:
    the numerator's occupancy less the denominator's.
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
    """Sum over one utterance's paths, leaving out occupancies no larger than ``threshold``.

    Only the blocks of frames in which a link uses a pdf are scored.
    """
    length = len(emissions.frames)
    slot_of = np.zeros((math.ceil(length / LANES), len(boost.classes)), np.int32)
    _mark_used(links, pdfs, slot_of)
    block, pdf = np.divmod(np.flatnonzero(slot_of).astype(np.int32), slot_of.shape[1])
    slot_of[block, pdf] = np.arange(len(block))
    reference = np.resize(boost.reference, (len(slot_of), LANES))[block]
    scores = acoustic_scale * emissions.scores(block, pdf)
    scores += boost.bonus[boost.classes[pdf, None], reference]

    nodes = int(links[-1]["target"]) + 1
    alpha, flow, weights = np.full(nodes, -np.inf), np.zeros(nodes), np.zeros_like(scores)
    _flow(links, pdfs, slot_of, scores, alpha, np.empty(len(links)), flow, weights)
    slot, lane = np.nonzero(np.abs(weights) > threshold)
    frames = block[slot] * LANES + lane
    return Occupancies(alpha[-2] - alpha[-1], frames, pdf[slot], weights[slot, lane])


@kernel
def _mark_used(links: Links, pdfs: IntRows, used: OutIntRows) -> None:
    for i in range(len(links)):
        link = links[i]
        for k in range(pdfs.shape[1] if link.label else 0):
            for block in range(link.edges[k] // LANES, (link.edges[k + 1] - 1) // LANES + 1):
                used[block, pdfs[link.label, k]] = 1


@kernel
def _flow(
    links: Links,
    pdfs: IntRows,
    slot_of: IntRows,
    scores: FloatRows,
    alpha: OutDoubles,
    arriving: OutDoubles,
    flow: OutDoubles,
    weights: OutFloatRows,
) -> None:
    """Sum forwards; then send +1 back from the numerator's end and -1 from the denominator's."""
    alpha[0] = 0.0
    for i in range(len(links)):
        link = links[i]
        total = alpha[link.source] - link.cost
        for k in range(pdfs.shape[1] if link.label else 0):
            pdf = np.uintp(pdfs[link.label, k])
            for t in range(link.edges[k], link.edges[k + 1]):
                total += scores[np.uintp(slot_of[t // LANES, pdf]), t % LANES]
        arriving[i], other = total, alpha[link.target]
        alpha[link.target] = max(total, other)
        if abs(total - other) < 20:
            alpha[link.target] += math.log1p(math.exp(-abs(total - other)))
    flow[len(flow) - 2], flow[len(flow) - 1] = 1.0, -1.0
    for i in range(len(links) - 1, -1, -1):
        link = links[i]
        share = flow[link.target] * math.exp(arriving[i] - alpha[link.target])
        flow[link.source] += share
        for k in range(pdfs.shape[1] if link.label and abs(share) > 1e-6 else 0):
            pdf = np.uintp(pdfs[link.label, k])
            for t in range(link.edges[k], link.edges[k + 1]):
                weights[np.uintp(slot_of[t // LANES, pdf]), t % LANES] += share
