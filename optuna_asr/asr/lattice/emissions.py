"""Frame scores as the search reads them: from a table, or from Gaussian mixtures on demand."""

import math
from dataclasses import dataclass, field

import numpy as np

from optuna_asr.asr.kernel import FloatRows, Ints, OutFloatRows, inner

BLOCK = 4  # frames scored together, so that a Gaussian is fetched from memory once for them
NEGLIGIBLE = -8.0  # a Gaussian this far below the best, in log-likelihood, adds nothing


@dataclass(frozen=True)
class Emissions:
    """Log-likelihoods of one utterance, in float32.

    Alone, ``frames[t, pdf]`` is the score. With ``weights``, the score is the log-sum-exp of
    ``weights[g] @ frames[t]`` over ``g`` in ``offsets[pdf]:offsets[pdf + 1]``, and only the pdfs
    inside the beam are ever computed.
    """

    frames: np.ndarray
    weights: np.ndarray = field(default_factory=lambda: np.empty((0, 0), np.float32))
    offsets: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))


@inner
def score_block(
    frames: FloatRows,
    weights: FloatRows,
    offsets: Ints,
    t: int,
    pdf: int,
    parts: OutFloatRows,
    out: OutFloatRows,
) -> None:
    """Write ``out[pdf, i]``, the score of frame ``t + i``. ``parts`` is scratch space."""
    last = len(frames) - 1
    if not len(offsets):
        for i in range(BLOCK):
            out[pdf, i] = frames[min(t + i, last), pdf]
        return
    first = offsets[pdf]
    count = offsets[pdf + 1] - first
    t0, t1 = np.uintp(t), np.uintp(min(t + 1, last))
    t2, t3 = np.uintp(min(t + 2, last)), np.uintp(min(t + 3, last))
    for k in range(count):
        g = np.uintp(first + k)
        a = b = c = d = np.float32(0)
        for j in range(frames.shape[1]):
            w = weights[g, j]
            a += w * frames[t0, j]
            b += w * frames[t1, j]
            c += w * frames[t2, j]
            d += w * frames[t3, j]
        parts[0, k], parts[1, k], parts[2, k], parts[3, k] = a, b, c, d
    for i in range(BLOCK):
        top = parts[i, 0]
        for k in range(1, count):
            top = max(top, parts[i, k])
        total = np.float32(0)
        for k in range(count):
            if parts[i, k] - top > NEGLIGIBLE:
                total += math.exp(parts[i, k] - top)
        out[pdf, i] = top + math.log(total)
