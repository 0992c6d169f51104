"""Placing tokens, in order, on frames."""

import numpy as np


def boundaries(fit: np.ndarray) -> list[int]:
    """Divide the frames among the tokens, so that the sum of ``fit[token, frame]`` is largest.

    Token ``i`` gets the frames from result ``i`` up to result ``i + 1``, which may be none.
    """
    tokens, frames = fit.shape
    sums = np.pad(fit.cumsum(axis=1, dtype=np.float64), ((0, 0), (1, 0)))
    # gains[i, t] + sums[i, u] is the best total if token i has the frames from t up to u.
    gains = np.full((tokens, frames + 1), -np.inf)
    gains[0, 0] = 0.0
    for i in range(1, tokens):
        gains[i] = np.maximum.accumulate(gains[i - 1]) + sums[i - 1] - sums[i]
    edges = [frames]
    for i in reversed(range(tokens)):
        edges.append(int(gains[i, : edges[-1] + 1].argmax()))
    return edges[::-1]
