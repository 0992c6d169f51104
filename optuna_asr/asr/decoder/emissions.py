"""Acoustic scores for the search: read from a table, or computed from GMMs on demand.

Frames are scored a *block* at a time. A block is ``LANES`` consecutive frames, one in each lane.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from optuna_asr.asr.kernel import FloatRows, Ints, OutFloatRows, inner, kernel
from optuna_asr.asr.lanes import LANES, exp_of_negative, load, log_of_count, maximum, splat, store


@dataclass(frozen=True)
class Emissions:
    """The log-likelihood of each frame of one utterance under each pdf, in float32.

    There are two forms. A table, such as a network's output, has only ``frames``. A GMM has all
    three fields: a pdf's score at frame ``t`` is the log-sum-exp of ``weights[g] @ frames[t]``
    over its Gaussians ``g``, and is computed only when it is needed.

    Attributes:
        frames: For a table, the ``[frames, pdfs]`` scores. For a GMM, each frame's (x, x², 1).
        weights: One row for each Gaussian. Columns beyond those of ``frames`` are ignored.
        offsets: Pdf ``p`` has the Gaussians ``offsets[p]:offsets[p + 1]``.
    """

    frames: np.ndarray
    weights: np.ndarray = field(default_factory=lambda: np.empty((0, 0), np.float32))
    offsets: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))

    def blocks(self) -> np.ndarray:
        """Return ``frames`` as ``[blocks, columns * LANES]``, with the last block padded by zeros.

        ``frames[t, column]`` is at ``[t // LANES, column * LANES + t % LANES]``, so that one
        vector holds a column's values for a whole block.
        """
        n_frames, n_columns = self.frames.shape
        padded = np.zeros((math.ceil(n_frames / LANES), LANES, n_columns), np.float32)
        padded.reshape(-1, n_columns)[:n_frames] = self.frames
        return np.ascontiguousarray(padded.transpose(0, 2, 1)).reshape(-1, n_columns * LANES)

    def all_scores(self) -> np.ndarray:
        """Return every pdf's scores as ``[blocks, pdfs * LANES]``, the layout of :meth:`blocks`."""
        if not len(self.offsets):
            return self.blocks()
        n_blocks = math.ceil(len(self.frames) / LANES)
        n_pdfs = len(self.offsets) - 1
        blocks, pdfs = np.indices((n_blocks, n_pdfs), np.int32).reshape(2, -1)
        return self.scores(blocks, pdfs).reshape(n_blocks, n_pdfs * LANES)

    def scores(self, blocks: np.ndarray, pdfs: np.ndarray) -> np.ndarray:
        """Return ``[len(pdfs), LANES]`` scores: row ``i`` is ``pdfs[i]`` in block ``blocks[i]``."""
        out = np.empty((len(pdfs), LANES), np.float32)
        _score_blocks(self.blocks(), self.weights, self.offsets, blocks, pdfs, self.scratch(), out)
        return out

    def scratch(self) -> np.ndarray:
        """Return scratch space for :func:`score_block`, which writes four rows at a time."""
        return np.empty((len(self.weights) + 4, LANES), np.float32)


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
    """Write one pdf's scores for one block of frames to ``out[row]``.

    Args:
        blocks: The result of :meth:`Emissions.blocks`.
        weights: As in :class:`Emissions`.
        offsets: As in :class:`Emissions`. If it is empty, ``blocks`` already holds the scores.
        block: The block to score.
        pdf: The pdf to score.
        parts: Space for each Gaussian's scores, from :meth:`Emissions.scratch`.
        out: ``[rows, LANES]``.
        row: The row of ``out`` to write.
    """
    block_start = block * blocks.shape[1]
    if not len(offsets):
        store(out, row * LANES, load(blocks, block_start + pdf * LANES))
        return

    first = offsets[pdf]
    last = offsets[pdf + 1] - 1
    best = splat(-np.inf)
    # Four Gaussians are scored at once, because a single sum would wait for each addition in turn.
    # Where fewer than four are left, the last is repeated.
    for g0 in range(first, last + 1, 4):
        g1 = min(g0 + 1, last)
        g2 = min(g0 + 2, last)
        g3 = min(g0 + 3, last)
        sum0 = sum1 = sum2 = sum3 = splat(0)
        for column in range(blocks.shape[1] // LANES):
            x = load(blocks, block_start + column * LANES)
            sum0 = sum0 + splat(weights[g0, column]) * x
            sum1 = sum1 + splat(weights[g1, column]) * x
            sum2 = sum2 + splat(weights[g2, column]) * x
            sum3 = sum3 + splat(weights[g3, column]) * x
        for k, gaussian_score in enumerate((sum0, sum1, sum2, sum3)):
            store(parts, (g0 - first + k) * LANES, gaussian_score)
            best = maximum(best, gaussian_score)

    sum_of_exps = splat(0)
    for k in range(last + 1 - first):
        sum_of_exps = sum_of_exps + exp_of_negative(load(parts, k * LANES) - best)
    store(out, row * LANES, best + log_of_count(sum_of_exps))


@kernel
def _score_blocks(
    blocks: FloatRows,
    weights: FloatRows,
    offsets: Ints,
    block_indices: Ints,
    pdfs: Ints,
    scratch: OutFloatRows,
    out: OutFloatRows,
) -> None:
    for row in range(len(pdfs)):
        score_block(blocks, weights, offsets, block_indices[row], pdfs[row], scratch, out, row)
