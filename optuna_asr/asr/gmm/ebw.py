"""Extended Baum-Welch: discriminative re-estimation of Gaussian mixtures.

Equations are numbered as in Povey, "Discriminative training for large vocabulary speech
recognition" (2003).
"""

import numpy as np

from optuna_asr.asr.data.features import Features
from optuna_asr.asr.gmm.mixtures import Mixtures
from optuna_asr.asr.gmm.mmi import BoostedMmi
from optuna_asr.asr.gmm.tree import moments
from optuna_asr.asr.progress import Report

_WEIGHT_FRAMES = 10.0  # of the previous weights, added to the numerator
_LEAST_WEIGHT = 1e-5


def train_ebw(
    mixtures: Mixtures,
    features: Features,
    criterion: BoostedMmi,
    i_smoothing: float,
    iterations: int,
    report: Report,
) -> Mixtures:
    for iteration in range(1, iterations + 1):
        stats = np.zeros((2, len(mixtures.weights), 2 * features.frames.shape[1] + 1))
        objective = 0.0
        for first, part in features.parts():
            found = criterion(mixtures, part, first, features.offsets[first])
            objective += found.objective
            # What numerator and denominator share in a frame has cancelled.
            for side, own in zip(stats, (found.weights > 0, found.weights < 0), strict=True):
                frames, weights = part.frames[found.frames[own]], np.abs(found.weights[own])
                side += mixtures.accumulate(frames, found.pdfs[own], weights)[0]
        mixtures = update(mixtures, stats[0], stats[1], i_smoothing)
        report(iteration, iterations, objective=objective / len(features.frames))
    return mixtures


def update(
    mixtures: Mixtures, numerator: np.ndarray, denominator: np.ndarray, i_smoothing: float
) -> Mixtures:
    """Re-estimate from each Gaussian's sums of (x, x², 1) on either side.

    Each is held back by d frames of itself: ``i_smoothing`` and twice its denominator count, or
    twice the number that keeps its variances positive if that is more.
    """
    mean, variance, stats = mixtures.means, mixtures.variances, numerator - denominator
    square, n = variance + mean**2, stats[:, -1:]
    s1, s2 = np.split(stats[:, :-1], 2, axis=1)
    # A new variance has the sign of  variance·d² + b·d + c.
    b, c = s2 + n * square - 2 * s1 * mean, n * s2 - s1**2
    root = (np.sqrt(np.maximum(b * b - 4 * variance * c, 0)) - b) / (2 * variance)
    d = np.maximum(i_smoothing + 2 * denominator[:, -1], 2 * root.max(1))[:, None] + 1e-3
    means, variances = moments(stats + d * np.hstack([mean, square, np.ones_like(n)]))
    weights = _weights(mixtures, numerator[:, -1], denominator[:, -1])
    # A few frames and no smoothing could otherwise leave a spike.
    return Mixtures(mixtures.offsets, weights, means, np.maximum(variances, 0.1 * variance))


def _weights(mixtures: Mixtures, numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    pdf_of, weights = mixtures.pdf_of, mixtures.weights

    def normalised(values: np.ndarray) -> np.ndarray:
        return values / np.bincount(pdf_of, values)[pdf_of]

    numerator, ratio = numerator + _WEIGHT_FRAMES * weights, denominator / weights
    k = np.maximum.reduceat(ratio, mixtures.offsets[:-1])[pdf_of] - ratio  # eq. 4.35
    for _ in range(50):
        weights = normalised(numerator + k * weights)  # eq. 4.34
    return normalised(np.maximum(weights, _LEAST_WEIGHT))
