"""Frame scores as the search reads them: from a table, or from Gaussian mixtures on demand."""

import math
from dataclasses import dataclass, field

import numpy as np

from optuna_asr.asr.kernel import FloatRows, Ints, OutFloatRows, inner, kernel
from optuna_asr.asr.lanes import LANES, exp_of_negative, load, log_of_count, maximum, splat, store


@dataclass(frozen=True)
class Emissions:
    """Log-likelihoods of one utterance, in float32.

    Alone, ``frames[t, pdf]`` is the score. With ``weights``, the score is the log-sum-exp of
    ``weights[g] @ frames[t]`` over ``g`` in ``offsets[pdf]:offsets[pdf + 1]``, computed on demand.
    ``weights`` may have more columns, which are passed over.
    """

    frames: np.ndarray
    weights: np.ndarray = field(default_factory=lambda: np.empty((0, 0), np.float32))
    offsets: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))

    def blocks(self) -> np.ndarray:
        """Return one row for each ``LANES`` frames, in which each column's values lie together."""
        rows, columns = self.frames.shape
        padded = np.zeros((math.ceil(rows / LANES), LANES, columns), np.float32)
        padded.reshape(-1, columns)[:rows] = self.frames
        return np.ascontiguousarray(padded.transpose(0, 2, 1)).reshape(-1, columns * LANES)

    def all_scores(self) -> np.ndarray:
        """Return every pdf's scores, laid out as :meth:`blocks` lays out a table."""
        if not len(self.offsets):
            return self.blocks()
        shape = math.ceil(len(self.frames) / LANES), len(self.offsets) - 1
        blocks, pdfs = np.indices(shape, np.int32).reshape(2, -1)
        return self.scores(blocks, pdfs).reshape(shape[0], shape[1] * LANES)

    def scores(self, blocks: np.ndarray, pdfs: np.ndarray) -> np.ndarray:
        """Return a row of ``LANES`` frames' scores for each pair of a block and a pdf."""
        parts = np.empty((len(self.weights) + 4, LANES), np.float32)
        out = np.empty((len(pdfs), LANES), np.float32)
        _score_blocks(self.blocks(), self.weights, self.offsets, blocks, pdfs, parts, out)
        return out


@inner
def score_block(
    blocks: FloatRows,
    weights: FloatRows,
    offsets: Ints,
    block: int,
    pdf: int,
    parts: OutFloatRows,
    out: OutFloatRows,
    row: int,
) -> None:
    """Write the scores of a block's frames to ``out[row]``. ``parts`` is scratch space."""
    origin = block * blocks.shape[1]
    if not len(offsets):
        store(out, row * LANES, load(blocks, origin + pdf * LANES))
        return
    first, last = offsets[pdf], offsets[pdf + 1] - 1
    top = splat(-np.inf)
    for g in range(first, last + 1, 4):  # four sums at once, or each would wait for its last term
        rows = g, min(g + 1, last), min(g + 2, last), min(g + 3, last)
        a = b = c = d = splat(0)
        for j in range(blocks.shape[1] // LANES):
            x = load(blocks, origin + j * LANES)
            a = a + splat(weights[rows[0], j]) * x
            b = b + splat(weights[rows[1], j]) * x
            c = c + splat(weights[rows[2], j]) * x
            d = d + splat(weights[rows[3], j]) * x
        for k, part in enumerate((a, b, c, d)):
            store(parts, (g - first + k) * LANES, part)
            top = maximum(top, part)
    summed = splat(0)
    for k in range(last + 1 - first):
        summed = summed + exp_of_negative(load(parts, k * LANES) - top)
    store(out, row * LANES, top + log_of_count(summed))


@kernel
def _score_blocks(
    blocks: FloatRows,
    weights: FloatRows,
    offsets: Ints,
    which: Ints,
    pdfs: Ints,
    parts: OutFloatRows,
    out: OutFloatRows,
) -> None:
    for row in range(len(pdfs)):
        score_block(blocks, weights, offsets, which[row], pdfs[row], parts, out, row)
