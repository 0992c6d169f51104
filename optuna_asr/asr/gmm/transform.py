"""The linear transform under which diagonal Gaussians fit best: the core of MLLT and fMLLR.

Both maximise  β log|det A| + Σᵢ (wᵢ·kᵢ - wᵢᵀ Gᵢ wᵢ / 2)  over the rows wᵢ of W = [A, ...].
See Gales, "Maximum likelihood linear transformations for HMM-based speech
recognition" (1998).
"""

import numpy as np

_SWEEPS = 20
_BLOCK = 4096  # frames


def weighted_scatters(x: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return G, where ``G[i]`` is the sum over frames of ``weights[t, i] * outer(x[t], x[t])``."""
    dim = x.shape[1]
    scatters = np.zeros((weights.shape[1], dim, dim))
    for first in range(0, len(x), _BLOCK):
        block = np.ascontiguousarray(x[first : first + _BLOCK].T)
        for j in range(dim):
            scatters[:, j, j:] += ((block[j] * block[j:]) @ weights[first : first + _BLOCK]).T
    return scatters + np.triu(scatters, 1).transpose(0, 2, 1)


def best_transforms(
    start: np.ndarray, scatters: np.ndarray, linear: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Solve a batch of problems, one row at a time, from the transforms ``start``.

    ``start`` and ``linear`` (k) are ``[batch, rows, columns]``, ``scatters`` (G) has one more axis
    of columns, and ``counts`` (β) is ``[batch]``.
    """
    w, (_, rows, columns) = start.copy(), start.shape
    ridge = 1e-8 * np.einsum("bijj->bi", scatters)[..., None, None] / columns + 1e-10
    inverses = np.linalg.inv(scatters + ridge * np.eye(columns))
    unconstrained = np.einsum("bijk,bik->bij", inverses, linear)
    for _ in range(_SWEEPS):
        inverse = np.linalg.inv(w[:, :, :rows])
        for i in range(rows):
            cofactors = inverse[:, :, i].copy()
            along = (inverses[:, i, :, :rows] @ cofactors[..., None])[..., 0]
            a = (along[:, :rows] * cofactors).sum(1)
            b = (unconstrained[:, i, :rows] * cofactors).sum(1)
            # Of the two roots of a·α² + b·α = β, the better has the sign of b.
            alpha = 2 * counts / (b + np.copysign(np.sqrt(b * b + 4 * a * counts), b))
            row = unconstrained[:, i] + alpha[:, None] * along
            change = ((row - w[:, i])[:, None, :rows] @ inverse)[:, 0]
            inverse -= cofactors[:, :, None] * (change / (1 + change[:, i, None]))[:, None]
            w[:, i] = row
    return w
