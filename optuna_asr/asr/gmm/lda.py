"""Projecting spliced cepstra by linear discriminant analysis, then a semi-tied transform (MLLT)."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from optuna_asr.asr.data.features import CEPSTRA, Features
from optuna_asr.asr.gmm.mixtures import Mixtures
from optuna_asr.asr.gmm.transform import best_transforms, weighted_scatters

DIMENSIONS = 40
_SAMPLE_FRAMES = 400_000  # plenty for a few thousand numbers
_MLLT_FRAMES = 100_000
_MLLT_ROUNDS = 4


@dataclass(frozen=True)
class Projection:
    """``matrix`` multiplies the static cepstra of a frame and its neighbours, side by side."""

    left: int
    right: int
    matrix: np.ndarray

    def apply(self, cepstra: Features, folder: Path) -> Features:
        def project(i: int) -> np.ndarray:
            return _splice(cepstra[i], self.left, self.right) @ self.matrix.T

        return cepstra.mapped(folder, len(self.matrix), project)


def _splice(cepstra: np.ndarray, left: int, right: int) -> np.ndarray:
    rows = np.arange(len(cepstra))[:, None] + np.arange(-left, right + 1)
    return cepstra[rows.clip(0, len(cepstra) - 1), :CEPSTRA].reshape(len(cepstra), -1)


def estimate_projection(cepstra: Features, pdfs: np.ndarray, left: int, right: int) -> Projection:
    """Find the projection that best separates ``pdfs``, passing over frames labelled -1."""
    sample = np.flatnonzero(cepstra.lengths)[:: len(pdfs) // _SAMPLE_FRAMES + 1]
    x = np.concatenate([_splice(cepstra[i], left, right) for i in sample])
    labels = np.concatenate([pdfs[cepstra.rows(i)] for i in sample])
    x, labels = x[labels >= 0], np.unique(labels[labels >= 0], return_inverse=True)[1]
    labels = labels.astype(np.int32)

    stats, _ = Mixtures.standard(labels.max() + 1, x.shape[1]).accumulate(x, labels)
    sums, counts = stats[:, : x.shape[1]], stats[:, -1:]
    explained = (sums / counts).T @ sums / len(x)
    mean = sums.sum(0) / len(x)
    within = x.T.astype(np.float64) @ x / len(x) - explained
    whiten = np.linalg.inv(np.linalg.cholesky(within + 1e-6 * np.eye(len(within))))
    _, directions = np.linalg.eigh(whiten @ (explained - np.outer(mean, mean)) @ whiten.T)
    lda = directions[:, ::-1][:, :DIMENSIONS].T @ whiten

    step = len(x) // _MLLT_FRAMES + 1
    mllt = _semi_tied(x[::step] @ lda.T.astype(np.float32), labels[::step].copy())
    return Projection(left, right, (mllt @ lda).astype(np.float32))


def _semi_tied(x: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the square transform under which one diagonal Gaussian a label fits best."""
    transform = np.eye(x.shape[1])
    for _ in range(_MLLT_ROUNDS):
        y = x @ transform.T.astype(np.float32)
        gaussians = Mixtures.single(y, labels, labels.max() + 1)
        residuals = y - gaussians.means.astype(np.float32)[labels]
        scatters = weighted_scatters(
            residuals, (1 / gaussians.variances).astype(np.float32)[labels]
        )
        identity = np.eye(len(transform))[None]
        step = best_transforms(identity, scatters[None], 0 * identity, np.array([len(y)]))
        transform = step[0] @ transform
    return transform
