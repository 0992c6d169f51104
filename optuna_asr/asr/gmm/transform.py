"""The linear transform under which diagonal Gaussians fit best: the core of MLLT and fMLLR.

Both maximise  β log|det A| + Σᵢ (wᵢ·kᵢ - wᵢᵀ Gᵢ wᵢ / 2)  over the rows wᵢ of W. The square matrix A
is the first columns of W; fMLLR has one more, the bias. See Gales, "Maximum likelihood linear
transformations for HMM-based speech recognition" (1998).
"""

import numpy as np

_SWEEPS = 20  # over all the rows of W
_BLOCK_FRAMES = 4096


def weighted_scatters(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return G, where ``G[i]`` is the sum over frames of ``weights[t, i] * outer(x[t], x[t])``.

    Args:
        x: ``[frames, columns]``.
        weights: ``[frames, rows]``, for a result that is ``[rows, columns, columns]``.
    """
    n_columns = x.shape[1]
    upper = np.zeros((weights.shape[1], n_columns, n_columns))  # each G[i] is symmetric
    for first in range(0, len(x), _BLOCK_FRAMES):
        frames = slice(first, first + _BLOCK_FRAMES)
        columns = np.ascontiguousarray(x[frames].T)
        for j in range(n_columns):
            upper[:, j, j:] += ((columns[j] * columns[j:]) @ weights[frames]).T
    return upper + np.triu(upper, 1).transpose(0, 2, 1)


def best_transforms(
    start: np.ndarray, scatters: np.ndarray, linear: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Return the best W for each of a batch of problems, by Gales's row-by-row update.

    With the other rows fixed, the best wᵢ is Gᵢ⁻¹(kᵢ + α pᵢ), where pᵢ has the cofactors of row i
    of A, and α solves a quadratic.

    Args:
        start: ``[batch, rows, columns]``: the W to start from.
        scatters: ``[batch, rows, columns, columns]``: each Gᵢ, from :func:`weighted_scatters`.
        linear: ``[batch, rows, columns]``: each kᵢ.
        counts: ``[batch]``: β, the number of frames.
    """
    _, n_rows, n_columns = start.shape
    traces = np.einsum("bijj->bi", scatters)
    ridge = 1e-8 * traces[..., None, None] / n_columns + 1e-10
    g_inverse = np.linalg.inv(scatters + ridge * np.eye(n_columns))
    g_inverse_k = np.einsum("bijk,bik->bij", g_inverse, linear)

    w = start.copy()
    for _ in range(_SWEEPS):
        a_inverse = np.linalg.inv(w[:, :, :n_rows])
        for i in range(n_rows):
            p = a_inverse[:, :, i].copy()  # the cofactors up to a scale, which α absorbs
            g_inverse_p = (g_inverse[:, i, :, :n_rows] @ p[..., None])[..., 0]

            # Of the two roots of a·α² + b·α = β, the better has the sign of b.
            a = (g_inverse_p[:, :n_rows] * p).sum(1)
            b = (g_inverse_k[:, i, :n_rows] * p).sum(1)
            alpha = 2 * counts / (b + np.copysign(np.sqrt(b * b + 4 * a * counts), b))
            new_row = g_inverse_k[:, i] + alpha[:, None] * g_inverse_p

            # One row of A changes, so the Sherman-Morrison formula gives the new inverse.
            row_change = (new_row - w[:, i])[:, None, :n_rows]
            v = (row_change @ a_inverse)[:, 0]
            a_inverse -= p[:, :, None] * (v / (1 + v[:, i, None]))[:, None]
            w[:, i] = new_row
    return w
