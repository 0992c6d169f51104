"""Extended Baum-Welch: discriminative re-estimation of Gaussian mixtures.

Equations are numbered as in Povey, "Discriminative training for large vocabulary speech
recognition" (2003).
"""

import numpy as np

from optuna_asr.asr.frontend.features import Features
from optuna_asr.asr.gmm.contrast import Occupancies
from optuna_asr.asr.gmm.mixtures import Mixtures
from optuna_asr.asr.gmm.mmi import BoostedMmi
from optuna_asr.asr.hmm.tree import moments
from optuna_asr.asr.progress import Report

_WEIGHT_PRIOR_FRAMES = 10.0  # added to a pdf's numerator counts, in proportion to its old weights
_WEIGHT_ITERATIONS = 50
_WEIGHT_FLOOR = 1e-5


def train_ebw(
    mixtures: Mixtures,
    features: Features,
    criterion: BoostedMmi,
    i_smoothing: float,
    iterations: int,
    report: Report,
) -> Mixtures:
    """Train mixtures for boosted MMI by extended Baum-Welch.

    Args:
        mixtures: The model to start from.
        features: The training split.
        criterion: The criterion, with the lattices of that split.
        i_smoothing: As in :func:`update`.
        iterations: The number of passes over the split, each followed by one update.
        report: Receives the objective per frame after each pass.
    """
    stats_shape = len(mixtures.weights), 2 * features.frames.shape[1] + 1
    for iteration in range(1, iterations + 1):
        numerator = np.zeros(stats_shape)
        denominator = np.zeros(stats_shape)
        objective = 0.0
        for first, part in features.parts():
            occupancies = criterion(mixtures, part, first, features.offsets[first])
            objective += occupancies.objective
            # What the two sides share in a frame has cancelled, so the sign gives the side.
            numerator += _accumulate(mixtures, part, occupancies, occupancies.weights > 0)
            denominator += _accumulate(mixtures, part, occupancies, occupancies.weights < 0)
        mixtures = update(mixtures, numerator, denominator, i_smoothing)
        report(iteration, iterations, objective=objective / len(features.frames))
    return mixtures


def _accumulate(
    mixtures: Mixtures, part: Features, occupancies: Occupancies, mask: np.ndarray
) -> np.ndarray:
    """Return the statistics of the occupancies that ``mask`` selects, without their signs."""
    stats, _ = mixtures.accumulate(
        frames=part.frames[occupancies.frames[mask]],
        pdfs=occupancies.pdfs[mask],
        weights=np.abs(occupancies.weights[mask]),
    )
    return stats


def update(
    mixtures: Mixtures, numerator: np.ndarray, denominator: np.ndarray, i_smoothing: float
) -> Mixtures:
    """Return the mixtures after one extended Baum-Welch update.

    Each Gaussian is estimated from its numerator statistics, less its denominator statistics, plus
    D frames of the old Gaussian. D is ``i_smoothing`` plus twice the denominator count, or twice
    the least value that keeps the variances positive if that is more.

    Args:
        mixtures: The old model.
        numerator: ``[gaussians, 2 * dim + 1]``: the sums of (x, x², 1) under the numerator.
        denominator: The same under the denominator.
        i_smoothing: A number of frames. More keeps each Gaussian closer to its old value.
    """
    old_mean = mixtures.means
    old_variance = mixtures.variances
    old_mean_square = old_variance + old_mean**2
    stats = numerator - denominator
    count = stats[:, -1:]
    sum_x, sum_x2 = np.split(stats[:, :-1], 2, axis=1)

    # A new variance has the sign of  old_variance·D² + b·D + c,  so D must pass the larger root.
    b = sum_x2 + count * old_mean_square - 2 * sum_x * old_mean
    c = count * sum_x2 - sum_x**2
    discriminant = np.maximum(b * b - 4 * old_variance * c, 0)
    larger_root = (np.sqrt(discriminant) - b) / (2 * old_variance)
    d = np.maximum(i_smoothing + 2 * denominator[:, -1], 2 * larger_root.max(1))[:, None] + 1e-3

    one_old_frame = np.hstack([old_mean, old_mean_square, np.ones_like(count)])
    means, variances = moments(stats + d * one_old_frame)
    return Mixtures(
        offsets=mixtures.offsets,
        weights=_update_weights(mixtures, numerator[:, -1], denominator[:, -1]),
        means=means,
        # Without a floor, a few frames and no smoothing could leave a spike.
        variances=np.maximum(variances, 0.1 * old_variance),
    )


def _update_weights(
    mixtures: Mixtures, numerator_counts: np.ndarray, denominator_counts: np.ndarray
) -> np.ndarray:
    """Return the new mixture weights, found by fixed-point iteration."""
    pdf_of = mixtures.pdf_of

    def normalise_in_each_pdf(values: np.ndarray) -> np.ndarray:
        return values / np.bincount(pdf_of, values)[pdf_of]

    smoothed_counts = numerator_counts + _WEIGHT_PRIOR_FRAMES * mixtures.weights
    ratio = denominator_counts / mixtures.weights
    largest_in_pdf = np.maximum.reduceat(ratio, mixtures.offsets[:-1])
    k = largest_in_pdf[pdf_of] - ratio  # eq. 4.35
    weights = mixtures.weights
    for _ in range(_WEIGHT_ITERATIONS):
        weights = normalise_in_each_pdf(smoothed_counts + k * weights)  # eq. 4.34
    return normalise_in_each_pdf(np.maximum(weights, _WEIGHT_FLOOR))
