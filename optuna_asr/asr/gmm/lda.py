"""Projecting spliced cepstra by linear discriminant analysis, then a semi-tied transform (MLLT)."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from optuna_asr.asr.frontend.cepstra import CEPSTRA
from optuna_asr.asr.frontend.features import Features
from optuna_asr.asr.gmm.mixtures import Mixtures
from optuna_asr.asr.gmm.transform import best_transforms, weighted_scatters

DIMENSIONS = 40
_LDA_FRAMES = 400_000  # plenty for a few thousand numbers
_MLLT_FRAMES = 100_000
_MLLT_ROUNDS = 4


@dataclass(frozen=True)
class Projection:
    """The front end's step that splices and projects.

    ``matrix`` multiplies the first 13 dimensions, the static cepstra, of a frame and of its
    ``left`` and ``right`` neighbours, side by side.
    """

    left: int
    right: int
    matrix: np.ndarray

    def apply(self, features: Features, folder: Path) -> Features:
        def project(i: int) -> np.ndarray:
            return _splice(features[i], self.left, self.right) @ self.matrix.T

        return features.mapped(folder, project)


def _splice(cepstra: np.ndarray, left: int, right: int) -> np.ndarray:
    rows = np.arange(len(cepstra))[:, None] + np.arange(-left, right + 1)
    return cepstra[rows.clip(0, len(cepstra) - 1), :CEPSTRA].reshape(len(cepstra), -1)


def estimate_projection(cepstra: Features, pdfs: np.ndarray, left: int, right: int) -> Projection:
    """Find the projection that best separates ``pdfs``, passing over frames labelled -1."""
    spans = np.flatnonzero(cepstra.lengths)[:: len(pdfs) // _LDA_FRAMES + 1]
    frames = np.concatenate([_splice(cepstra[i], left, right) for i in spans])
    frame_pdfs = np.concatenate([pdfs[cepstra.rows(i)] for i in spans])
    labelled = frame_pdfs >= 0
    frames = frames[labelled]
    classes = np.unique(frame_pdfs[labelled], return_inverse=True)[1].astype(np.int32)
    lda = _discriminants(frames, classes)

    step = len(frames) // _MLLT_FRAMES + 1
    mllt = _semi_tied(frames[::step] @ lda.T.astype(np.float32), classes[::step].copy())
    return Projection(left, right, matrix=(mllt @ lda).astype(np.float32))


def _discriminants(frames: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return the rows along which classes differ most, scaled to unit variance within a class."""
    count, dimension = frames.shape
    stats, _ = Mixtures.standard(classes.max() + 1, dimension).accumulate(frames, classes)
    class_sums = stats[:, :dimension]
    class_counts = stats[:, -1:]
    mean = class_sums.sum(0) / count
    mean_squares = (class_sums / class_counts).T @ class_sums / count
    between = mean_squares - np.outer(mean, mean)
    within = frames.T.astype(np.float64) @ frames / count - mean_squares
    whiten = np.linalg.inv(np.linalg.cholesky(within + 1e-6 * np.eye(dimension)))
    _, directions = np.linalg.eigh(whiten @ between @ whiten.T)
    return directions[:, ::-1][:, :DIMENSIONS].T @ whiten


def _semi_tied(frames: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return the square transform under which one diagonal Gaussian a class fits best."""
    identity = np.eye(frames.shape[1])
    transform = identity
    for _ in range(_MLLT_ROUNDS):
        rotated = frames @ transform.T.astype(np.float32)
        gaussians = Mixtures.single(rotated, classes, classes.max() + 1)
        residuals = rotated - gaussians.means.astype(np.float32)[classes]
        precisions = (1 / gaussians.variances).astype(np.float32)[classes]
        (change,) = best_transforms(
            start=identity[None],
            scatters=weighted_scatters(residuals, precisions)[None],
            linear=np.zeros_like(identity)[None],
            counts=np.array([len(rotated)]),
        )
        transform = change @ transform
    return transform
