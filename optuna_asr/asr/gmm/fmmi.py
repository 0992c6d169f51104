"""Feature-space MMI: an offset for each frame, learned so that a fixed GMM tells words apart.

The offset is linear in a sparse vector: for the two Gaussians of a universal background model (UBM)
that fit a frame best, the posterior, and the frame's standardised distance times the posterior.
See Povey, "Improvements to fMPE for discriminative training of features" (2005).
"""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy import sparse, special

from optuna_asr.asr.data.features import Features, new_frames
from optuna_asr.asr.gmm.mixtures import Mixtures
from optuna_asr.asr.gmm.mmi import BoostedMmi
from optuna_asr.asr.progress import Report

# A frame's offset has a term for each of these: the mean over the frames at those distances.
CONTEXTS = ((0,), (-1,), (1,), (-2, -3), (2, 3), (-4, -5), (4, 5), (-6, -7, -8), (6, 7, 8))
_POSTERIOR_SCALE = 5.0  # lets that one input learn faster than the distances
_L2 = 100.0
_UBM_FRAMES, _UBM_ITERATIONS = 100, 16  # frames a Gaussian


def train_ubm(features: Features, gaussians: int) -> Mixtures:
    """Fit one mixture to an even sample of the frames."""
    step = max(len(features.frames) // max(_UBM_FRAMES * gaussians, 30_000), 1)
    frames, rng = np.array(features.frames[::step]), np.random.default_rng(0)
    ubm, pdfs = Mixtures.standard(1, frames.shape[1]), np.zeros(len(frames), np.int32)
    for i in range(1, _UBM_ITERATIONS + 1):
        ubm, occupancy = ubm.update(ubm.accumulate(frames, pdfs)[0])
        if i < _UBM_ITERATIONS - 2:
            ubm = ubm.grow(occupancy, gaussians, rng)
    return ubm


@dataclass(frozen=True)
class FeatureOffsets:
    """``matrix[g]`` maps Gaussian ``g``'s inputs to a whitened offset for each of ``CONTEXTS``."""

    ubm: Mixtures
    matrix: np.ndarray

    @cached_property
    def colouring(self) -> np.ndarray:
        """The Cholesky factor of the frames' covariance, as the UBM has it."""
        weights, centred = self.ubm.weights, self.ubm.means - self.ubm.weights @ self.ubm.means
        covariance = (weights * centred.T) @ centred + np.diag(weights @ self.ubm.variances)
        return np.linalg.cholesky(covariance).astype(np.float32)

    def apply(self, features: Features, folder: Path) -> Features:
        frames = new_frames(folder, *features.frames.shape)
        for first, part in features.parts():
            row = features.offsets[first]
            frames[row : row + len(part.frames)] = Expansion(self.ubm, part).shifted(self)
        return replace(features, frames=frames)


class Expansion:
    """The sparse inputs of some utterances, and the linear map from them to offsets."""

    def __init__(self, ubm: Mixtures, part: Features) -> None:
        self._frames = x = part.frames
        best, scores = ubm.two_likeliest(x)
        order = np.argsort(best.ravel(), kind="stable")
        gaussian, frame = best.ravel()[order], order // 2
        means, deviations = ubm.means.astype("f4"), np.sqrt(ubm.variances).astype("f4")
        inputs = np.full((len(order), x.shape[1] + 1), _POSTERIOR_SCALE, np.float32)
        inputs[:, :-1] = (x[frame] - means[gaussian]) / deviations[gaussian]
        inputs *= special.softmax(scores, axis=1).ravel()[order, None]
        bounds = np.searchsorted(gaussian, np.arange(len(means) + 1))
        self._groups = [
            (g, frame[bounds[g] : bounds[g + 1]], inputs[bounds[g] : bounds[g + 1]])
            for g in np.flatnonzero(np.diff(bounds))
        ]
        self._spread = _spreading(part.offsets)

    def shifted(self, offsets: FeatureOffsets) -> np.ndarray:
        """Return the frames with their offsets added."""
        terms = np.zeros((len(self._frames), offsets.matrix.shape[2]), np.float32)
        for g, rows, inputs in self._groups:
            terms[rows] += inputs @ offsets.matrix[g]
        whitened = self._spread @ terms.reshape(-1, self._frames.shape[1])
        return self._frames + whitened @ offsets.colouring.T

    def gradient(self, offsets: FeatureOffsets, slopes: np.ndarray) -> np.ndarray:
        """Carry a gradient in the shifted frames back to the matrix.

        Return it, stacked on the sum of the sizes of its terms.
        """
        terms = self._spread.T @ (slopes @ offsets.colouring)
        terms = terms.reshape(len(slopes), offsets.matrix.shape[2])
        sums = np.zeros((2, *offsets.matrix.shape), np.float32)
        for g, rows, inputs in self._groups:
            own = terms[rows]
            sums[0, g] = inputs.T @ own
            sums[1, g] = np.abs(inputs).T @ np.abs(own, out=own)
        return sums


def _spreading(offsets: np.ndarray) -> sparse.csr_array:
    """Return the matrix that sums each frame's terms from its neighbours in the same utterance."""
    context, distance, size = np.array(
        [(i, d, len(distances)) for i, distances in enumerate(CONTEXTS) for d in distances]
    ).T
    lengths = np.diff(offsets)
    source = np.arange(offsets[-1])[:, None] + distance
    inside = source >= np.repeat(offsets[:-1], lengths)[:, None]
    inside &= source < np.repeat(offsets[1:], lengths)[:, None]
    columns = (source * len(CONTEXTS) + context) * inside
    return sparse.csr_array(
        (
            (inside / size).astype("f4").ravel(),
            columns.ravel(),
            len(size) * np.r_[: len(source) + 1],
        ),
        shape=(len(source), len(source) * len(CONTEXTS)),
    )


def train_offsets(
    mixtures: Mixtures,
    features: Features,
    criterion: BoostedMmi,
    ubm: Mixtures,
    learning_rate: float,
    iterations: int,
    report: Report,
) -> FeatureOffsets:
    """Move each element by ``learning_rate`` times the agreement among its gradient's terms."""
    dim = features.frames.shape[1]
    shape = len(ubm.weights), dim + 1, len(CONTEXTS) * dim
    offsets = FeatureOffsets(ubm, np.zeros(shape, np.float32))
    for iteration in range(1, iterations + 1):
        sums, objective = np.zeros((2, *shape), np.float32), 0.0
        for first, part in features.parts():
            expansion = Expansion(ubm, part)
            if iteration > 1:
                part = replace(part, frames=expansion.shifted(offsets))
            found = criterion(mixtures, part, first, features.offsets[first])
            objective += found.objective
            cells = np.arange(len(found.frames))
            weights = sparse.csr_array(
                (found.weights, (found.frames, cells)), shape=(len(part.frames), len(cells))
            )
            slopes = weights @ mixtures.slopes(part.frames[found.frames], found.pdfs)
            sums += expansion.gradient(offsets, slopes)
        gradient, stiffness = sums[0], sums[1] / learning_rate
        matrix = (gradient + stiffness * offsets.matrix) / (stiffness + 2 * _L2)
        offsets = FeatureOffsets(ubm, matrix)
        report(iteration, iterations, objective=objective / len(features.frames))
    return offsets
