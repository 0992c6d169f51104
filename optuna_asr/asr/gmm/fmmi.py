"""Feature-space MMI: an offset for each frame, learned so that a fixed GMM tells words apart.

The offset is linear in a sparse vector: for the two Gaussians of a universal background model (UBM)
that fit a frame best, the posterior, and the frame's standardised distance times the posterior.
See Povey, "Improvements to fMPE for discriminative training of features" (2005).
"""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from optuna_asr.asr.array_file import concatenate_to_file
from optuna_asr.asr.frontend.features import Features
from optuna_asr.asr.gmm.mixtures import Mixtures
from optuna_asr.asr.gmm.mmi import BoostedMmi
from optuna_asr.asr.progress import Report, tracked

# A frame's offset has a term for each of these: the mean over the frames at those distances.
CONTEXTS = ((0,), (-1,), (1,), (-2, -3), (2, 3), (-4, -5), (4, 5), (-6, -7, -8), (6, 7, 8))
_POSTERIOR_SCALE = 5.0  # lets that one input learn faster than the distances
_L2 = 100.0
_UBM_FRAMES_A_GAUSSIAN = 100
_UBM_LEAST_FRAMES = 30_000
_UBM_ITERATIONS = 16
_UBM_GROWING_ITERATIONS = 13


def train_ubm(features: Features, gaussians: int) -> Mixtures:
    """Fit one mixture to an even sample of the frames."""
    wanted_frames = max(_UBM_FRAMES_A_GAUSSIAN * gaussians, _UBM_LEAST_FRAMES)
    frames = np.array(features.frames[:: max(len(features.frames) // wanted_frames, 1)])
    pdfs = np.zeros(len(frames), np.int32)
    rng = np.random.default_rng(0)
    ubm = Mixtures.standard(1, features.dimension)
    for iteration in tracked(range(_UBM_ITERATIONS)):
        stats, _ = ubm.accumulate(frames, pdfs)
        ubm, occupancy = ubm.update(stats)
        if iteration < _UBM_GROWING_ITERATIONS:
            ubm = ubm.grow(occupancy, gaussians, rng)
    return ubm


@dataclass(frozen=True)
class FeatureOffsets:
    """The front end's step that adds fMMI's offsets.

    ``matrix[g]`` maps the inputs of the UBM's Gaussian ``g`` to a whitened offset for each of
    ``CONTEXTS``.
    """

    ubm: Mixtures
    matrix: np.ndarray

    @cached_property
    def colouring(self) -> np.ndarray:
        """The Cholesky factor of the frames' covariance, as the UBM has it."""
        weights = self.ubm.weights
        centred = self.ubm.means - weights @ self.ubm.means
        covariance = (weights * centred.T) @ centred + np.diag(weights @ self.ubm.variances)
        return np.linalg.cholesky(covariance).astype(np.float32)

    def apply(self, features: Features, folder: Path) -> Features:
        parts = (Expansion(self.ubm, part).shifted(self) for _, part in features.parts())
        frames, _ = concatenate_to_file(parts, np.float32, folder / "frames.npy")
        return replace(features, frames=frames)


class _GaussianInputs(NamedTuple):
    """The ``frames`` that have ``gaussian`` among their two best, with a row of ``inputs`` each."""

    gaussian: int
    frames: np.ndarray
    inputs: np.ndarray


class Expansion:
    """The sparse inputs of some utterances, and the linear map from them to offsets."""

    def __init__(self, ubm: Mixtures, part: Features) -> None:
        self._frames = part.frames
        self._spreading = _spreading(part.offsets)

        # One entry for each pair of a frame and one of its two Gaussians, sorted by Gaussian.
        best, scores = ubm.two_likeliest(part.frames)
        order = np.argsort(best.ravel(), kind="stable")
        gaussians = best.ravel()[order]
        frames = order // 2
        means = ubm.means.astype(np.float32)
        deviations = np.sqrt(ubm.variances).astype(np.float32)
        inputs = np.full((len(order), part.dimension + 1), _POSTERIOR_SCALE, np.float32)
        inputs[:, :-1] = (part.frames[frames] - means[gaussians]) / deviations[gaussians]
        inputs *= special.softmax(scores, axis=1).ravel()[order, None]

        bounds = np.searchsorted(gaussians, np.arange(len(means) + 1))
        self._by_gaussian = []
        for gaussian in np.flatnonzero(np.diff(bounds)).tolist():
            entries = slice(bounds[gaussian], bounds[gaussian + 1])
            self._by_gaussian.append(_GaussianInputs(gaussian, frames[entries], inputs[entries]))

    def shifted(self, offsets: FeatureOffsets) -> np.ndarray:
        """Return the frames with their offsets added."""
        terms = np.zeros((len(self._frames), offsets.matrix.shape[2]), np.float32)
        for gaussian, frames, inputs in self._by_gaussian:
            terms[frames] += inputs @ offsets.matrix[gaussian]
        whitened = self._spreading @ terms.reshape(-1, self._frames.shape[1])
        return self._frames + whitened @ offsets.colouring.T

    def gradient(self, offsets: FeatureOffsets, slopes: np.ndarray) -> np.ndarray:
        """Carry ``slopes``, a gradient in the shifted frames, back to the matrix.

        Return that gradient, stacked on the sum of the absolute values of its terms.
        """
        term_slopes = self._spreading.T @ (slopes @ offsets.colouring)
        term_slopes = term_slopes.reshape(len(slopes), offsets.matrix.shape[2])
        sums = np.zeros((2, *offsets.matrix.shape), np.float32)
        for gaussian, frames, inputs in self._by_gaussian:
            chosen = term_slopes[frames]
            sums[0, gaussian] = inputs.T @ chosen
            sums[1, gaussian] = np.abs(inputs).T @ np.abs(chosen, out=chosen)
        return sums


def _spreading(offsets: np.ndarray) -> sparse.csr_array:
    """Return the matrix that sums each frame's terms from its neighbours in the same utterance."""
    neighbours = [
        (context, distance, len(distances))
        for context, distances in enumerate(CONTEXTS)
        for distance in distances
    ]
    context, distance, context_size = np.array(neighbours).T
    frames = offsets[-1]
    lengths = np.diff(offsets)
    source = np.arange(frames)[:, None] + distance
    inside = source >= np.repeat(offsets[:-1], lengths)[:, None]
    inside &= source < np.repeat(offsets[1:], lengths)[:, None]
    values = (inside / context_size).astype(np.float32)
    columns = np.where(inside, source * len(CONTEXTS) + context, 0)
    row_starts = len(neighbours) * np.arange(frames + 1)
    return sparse.csr_array(
        (values.ravel(), columns.ravel(), row_starts), shape=(frames, frames * len(CONTEXTS))
    )


def train_offsets(
    mixtures: Mixtures,
    features: Features,
    criterion: BoostedMmi,
    ubm: Mixtures,
    *,
    learning_rate: float,
    iterations: int,
    report: Report,
) -> FeatureOffsets:
    """Move each element by ``learning_rate`` times the agreement among its gradient's terms."""
    shape = len(ubm.weights), features.dimension + 1, len(CONTEXTS) * features.dimension
    offsets = FeatureOffsets(ubm, np.zeros(shape, np.float32))
    for iteration in range(1, iterations + 1):
        sums = np.zeros((2, *shape), np.float32)
        objective = 0.0
        for first, part in features.parts():
            expansion = Expansion(ubm, part)
            if iteration > 1:
                part = replace(part, frames=expansion.shifted(offsets))
            occupancies = criterion(mixtures, part, first, features.offsets[first])
            objective += occupancies.objective
            entries = np.arange(len(occupancies.frames))
            sum_by_frame = sparse.csr_array(
                (occupancies.weights, (occupancies.frames, entries)),
                shape=(len(part.frames), len(entries)),
            )
            slopes = mixtures.slopes(part.frames[occupancies.frames], occupancies.pdfs)
            sums += expansion.gradient(offsets, sum_by_frame @ slopes)
        gradient = sums[0]
        stiffness = sums[1] / learning_rate
        matrix = (gradient + stiffness * offsets.matrix) / (stiffness + 2 * _L2)
        offsets = FeatureOffsets(ubm, matrix)
        report(iteration, iterations, objective=objective / len(features.frames))
    return offsets
