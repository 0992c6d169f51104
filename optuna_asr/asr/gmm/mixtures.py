"""Gaussian mixtures with diagonal covariances, one for each pdf, and their re-estimation.

"Statistics" are ``[gaussians, 2 * dim + 1]``: the sums of (x, x², 1) over the frames x, each
weighted by the Gaussian's posterior. The last column is thus the Gaussian's count of frames.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from optuna_asr.asr.decoder.emissions import Emissions
from optuna_asr.asr.hmm.tree import moments
from optuna_asr.asr.kernel import (
    FloatRows,
    Floats,
    Ints,
    OutDoubleRows,
    OutFloatRows,
    OutFloats,
    OutInts,
    kernel,
)
from optuna_asr.asr.lanes import LANES, exp_of_negative, load, splat, store, total

FRAMES_PER_GAUSSIAN = 20  # a pdf gets no further Gaussian that would leave it with fewer
_MIN_COUNT = 3.0  # a Gaussian with fewer frames is dropped
_PRIOR_FRAMES = 3.0  # the weight of a pdf's variance in that of each of its Gaussians
_VARIANCE_FLOOR = 0.01  # as a share of the data's variance
_NEGLIGIBLE = 1e-3  # a Gaussian with less than this share of the best's likelihood is left out

# A kernel's argument cannot be None, so an empty array stands for one that is left out.
_UNWEIGHTED = np.empty(0, np.float32)
_NO_STATS = np.empty((0, 0))
_NO_ROWS = np.empty((0, 0), np.float32)


@dataclass(frozen=True)
class Mixtures:
    """The Gaussian mixtures of all pdfs, with their Gaussians stored one pdf after another.

    Methods take ``frames`` as ``[frames, dim]`` float32, and ``pdfs`` as the int32 pdf that each
    frame is aligned to. A frame whose pdf is negative is skipped.

    Attributes:
        offsets: ``[pdfs + 1]``: pdf ``p`` has the Gaussians ``offsets[p]:offsets[p + 1]``.
        weights: ``[gaussians]``, which sum to 1 in each pdf.
        means: ``[gaussians, dim]``.
        variances: ``[gaussians, dim]``.
    """

    offsets: np.ndarray
    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    @classmethod
    def standard(cls, pdfs: int, dim: int) -> Self:
        """Return ``pdfs`` mixtures that are each one standard normal in ``dim`` dimensions."""
        return cls(
            offsets=np.arange(pdfs + 1, dtype=np.int32),
            weights=np.ones(pdfs),
            means=np.zeros((pdfs, dim)),
            variances=np.ones((pdfs, dim)),
        )

    @classmethod
    def single(cls, frames: np.ndarray, pdfs: np.ndarray, count: int) -> "Mixtures":
        """Fit one Gaussian to the frames of each of ``count`` pdfs."""
        initial = cls.standard(count, frames.shape[1])
        stats, _ = initial.accumulate(frames, pdfs)
        mixtures, _ = initial.update(stats)
        return mixtures

    @cached_property
    def pdf_of(self) -> np.ndarray:
        """The pdf that each Gaussian belongs to."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    @cached_property
    def _linear(self) -> np.ndarray:
        """For each Gaussian, the row whose dot product with (x, x², 1) is log(weight × density).

        The rows are padded with zeros to a multiple of ``LANES``.
        """
        scaled_means = self.means / self.variances
        normaliser = (np.log(2 * np.pi * self.variances) + self.means * scaled_means).sum(1)
        constant = np.log(self.weights) - 0.5 * normaliser
        rows = np.column_stack([scaled_means, -0.5 / self.variances, constant]).astype(np.float32)
        padding = -rows.shape[1] % LANES
        return np.pad(rows, ((0, 0), (0, padding)))

    def emissions(self, frames: np.ndarray) -> Emissions:
        """Return one utterance's scores in the form that the search computes on demand."""
        terms = np.hstack([frames, frames * frames, np.ones((len(frames), 1))], dtype=np.float32)
        return Emissions(frames=terms, weights=self._linear, offsets=self.offsets)

    def accumulate(
        self, frames: np.ndarray, pdfs: np.ndarray, weights: np.ndarray = _UNWEIGHTED
    ) -> tuple[np.ndarray, float]:
        """Return the statistics of aligned frames, and their mean log-likelihood.

        Args:
            frames: ``[frames, dim]``.
            pdfs: Each frame's pdf, or a negative number to skip the frame.
            weights: Each frame's weight, in float32. By default, every frame weighs 1.
        """
        padded_stats = np.zeros(self._linear.shape)
        log_likelihood, _ = self._e_step(frames, pdfs, frame_weights=weights, stats=padded_stats)
        stats = padded_stats[:, : 2 * frames.shape[1] + 1]
        return stats, log_likelihood / max(stats[:, -1].sum(), 1.0)

    def likeliest(self, frames: np.ndarray, pdfs: np.ndarray) -> np.ndarray:
        """Return, for each frame, the Gaussian of its pdf that fits it best."""
        _, best_gaussians = self._e_step(frames, pdfs)
        return best_gaussians

    def two_likeliest(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each frame's two best Gaussians of any pdf, and their log(weight × density)."""
        terms = self.emissions(frames).frames
        scores = terms @ self._linear[:, : terms.shape[1]].T
        each_frame = np.arange(len(frames))
        best_gaussians = np.empty((len(frames), 2), np.int32)
        best_scores = np.empty((len(frames), 2), np.float32)
        for rank in range(2):
            best = scores.argmax(1)
            best_gaussians[:, rank] = best
            best_scores[:, rank] = scores[each_frame, best]
            scores[each_frame, best] = -np.inf
        return best_gaussians, best_scores

    def slopes(self, frames: np.ndarray, pdfs: np.ndarray) -> np.ndarray:
        """Return ``[frames, dim]``: the gradient of log p(x | pdf) with respect to each frame x."""
        dim = frames.shape[1]
        mean_linear = np.zeros((len(frames), self._linear.shape[1]), np.float32)
        self._e_step(frames, pdfs, mean_linear=mean_linear)
        # The derivative of a·x + b·x² is a + 2bx.
        return mean_linear[:, :dim] + 2 * frames * mean_linear[:, dim : 2 * dim]

    def _e_step(
        self,
        frames: np.ndarray,
        pdfs: np.ndarray,
        frame_weights: np.ndarray = _UNWEIGHTED,
        stats: np.ndarray = _NO_STATS,
        mean_linear: np.ndarray = _NO_ROWS,
    ) -> tuple[float, np.ndarray]:
        """Run :func:`_accumulate`; return the log-likelihood and each frame's best Gaussian."""
        n_gaussians, n_terms = self._linear.shape
        terms = np.zeros(n_terms, np.float32)
        scores = np.zeros(n_gaussians + LANES, np.float32)  # the last vector may overhang
        selected = np.empty(n_gaussians, np.int32)
        best_gaussians = np.empty(len(frames), np.int32)
        log_likelihood = _accumulate(
            frames,
            pdfs,
            frame_weights,
            self._linear,
            self.offsets,
            terms,
            scores,
            selected,
            stats,
            mean_linear,
            best_gaussians,
        )
        return log_likelihood, best_gaussians

    def update(self, stats: np.ndarray) -> tuple["Mixtures", np.ndarray]:
        """Return the mixtures re-estimated from ``stats``, and each pdf's count of frames.

        Variances are smoothed towards their pdf's, and a pdf's towards the data's, so that a model
        too large for its data degrades gently. A pdf with no frames models the data as a whole.
        """
        global_stats = stats.sum(0) / stats[:, -1].sum()  # scaled to weigh one frame
        pdf_stats = np.add.reduceat(stats, self.offsets[:-1])
        smoothed_pdf_stats = pdf_stats + global_stats

        # Drop the Gaussians that have too few frames. A pdf that would lose them all keeps its
        # heaviest, which takes the statistics of the whole pdf.
        by_falling_count = np.lexsort((-stats[:, -1], self.pdf_of))  # within each pdf
        heaviest = by_falling_count[self.offsets[:-1]]
        is_kept = stats[:, -1] >= _MIN_COUNT
        loses_all = ~is_kept[heaviest]
        stats = stats.copy()
        stats[heaviest[loses_all]] = smoothed_pdf_stats[loses_all]
        is_kept[heaviest] = True
        stats = stats[is_kept]
        pdf_of = self.pdf_of[is_kept]

        counts = stats[:, -1:]
        means, variances = moments(stats)
        _, pdf_variances = moments(smoothed_pdf_stats)
        _, global_variance = moments(global_stats)
        prior = pdf_variances[pdf_of]
        variances = (counts * variances + _PRIOR_FRAMES * prior) / (counts + _PRIOR_FRAMES)
        variances = np.maximum(variances, _VARIANCE_FLOOR * global_variance + 1e-10)
        weights = counts[:, 0] / np.bincount(pdf_of, counts[:, 0])[pdf_of]
        updated = Mixtures(_offsets(pdf_of), weights=weights, means=means, variances=variances)
        return updated, pdf_stats[:, -1]

    def grow(self, occupancy: np.ndarray, wanted: int, rng: np.random.Generator) -> "Mixtures":
        """Return mixtures with more Gaussians, made by splitting the heaviest at most once each.

        Args:
            occupancy: Each pdf's count of frames, as :meth:`update` returns it.
            wanted: The total number of Gaussians to aim for.
            rng: Draws the directions in which the halves of a Gaussian move apart.
        """
        n_gaussians = len(self.weights)
        split = self._choose_splits(occupancy, max_splits=max(wanted - n_gaussians, 0))

        # The second half of each split Gaussian is appended, and then sorted into its pdf.
        parent = np.append(np.arange(n_gaussians), split)
        weights = self.weights.copy()
        weights[split] /= 2
        means = self.means[parent]
        shift = 0.2 * np.sqrt(self.variances[split]) * rng.standard_normal(means[split].shape)
        means[split] += shift
        means[n_gaussians:] -= shift
        by_pdf = np.argsort(self.pdf_of[parent], kind="stable")
        parent = parent[by_pdf]
        return Mixtures(
            offsets=_offsets(self.pdf_of[parent]),
            weights=weights[parent],
            means=means[by_pdf],
            variances=self.variances[parent],
        )

    def _choose_splits(self, occupancy: np.ndarray, max_splits: int) -> np.ndarray:
        """Return the Gaussians to split.

        As in Kaldi, a pdf's share of the Gaussians goes with the fourth root of its frames.
        """
        # Candidate i is to split Gaussian by_falling_weight[i], after the heavier ones of its pdf.
        by_falling_weight = np.lexsort((-self.weights, self.pdf_of))
        rank_in_pdf = np.arange(len(self.weights)) - self.offsets[self.pdf_of]
        size_after_split = np.diff(self.offsets)[self.pdf_of] + rank_in_pdf + 1
        pdf_frames = occupancy[self.pdf_of]
        has_enough_frames = pdf_frames >= size_after_split * FRAMES_PER_GAUSSIAN
        priority = np.where(has_enough_frames, pdf_frames**0.25 / (size_after_split - 0.5), 0)
        chosen = np.argsort(-priority, kind="stable")[:max_splits]
        return by_falling_weight[chosen[priority[chosen] > 0]]


def _offsets(pdf_of: np.ndarray) -> np.ndarray:
    """Return :attr:`Mixtures.offsets`, given the pdf of each Gaussian."""
    return np.append(0, np.cumsum(np.bincount(pdf_of))).astype(np.int32)


@kernel
def _accumulate(
    frames: FloatRows,
    pdfs: Ints,
    frame_weights: Floats,
    linear: FloatRows,
    offsets: Ints,
    terms: OutFloats,
    scores: OutFloats,
    selected: OutInts,
    stats: OutDoubleRows,
    mean_linear: OutFloatRows,
    best_gaussians: OutInts,
) -> float:
    """Share each frame among its pdf's Gaussians by posterior; return the total log-likelihood.

    Args:
        frames: ``[frames, dim]``.
        pdfs: Each frame's pdf, or a negative number to skip the frame.
        frame_weights: Each frame's weight. If it is empty, every frame weighs 1.
        linear: :attr:`Mixtures._linear`.
        offsets: :attr:`Mixtures.offsets`.
        terms: Zeroed scratch space for one frame's (x, x², 1), as wide as ``linear``.
        scores: Scratch space for the scores of one pdf's Gaussians.
        selected: Scratch space for those of them that are not negligible.
        stats: Unless it is empty, the statistics are added to it.
        mean_linear: Unless it is empty, row ``t`` has added to it the mean of ``linear``'s rows
            under the posteriors of frame ``t``.
        best_gaussians: Receives each frame's likeliest Gaussian.
    """
    dim = frames.shape[1]
    n_terms = len(terms)
    terms[2 * dim] = 1
    log_likelihood = 0.0
    for t in range(len(frames)):
        if pdfs[t] < 0:
            continue
        for j in range(dim):
            x = frames[t, j]
            terms[j] = x
            terms[np.uintp(dim + j)] = x * x

        first = offsets[pdfs[t]]
        n_gaussians = offsets[pdfs[t] + 1] - first
        best_score = np.float32(-np.inf)
        best_k = 0
        for k in range(n_gaussians):
            products = splat(0)
            for j in range(0, n_terms, LANES):
                products = products + load(linear, (first + k) * n_terms + j) * load(terms, j)
            score = total(products)
            scores[k] = score
            best_k = k if score > best_score else best_k
            best_score = max(best_score, score)

        # From here on, the scores are likelihoods relative to the best one.
        for k in range(0, n_gaussians, LANES):
            store(scores, k, exp_of_negative(load(scores, k) - splat(best_score)))

        # Move those that are not negligible to the front. To avoid a branch, each is copied to
        # index n_selected, where the next one overwrites it unless n_selected has gone up.
        score_sum = np.float32(0)
        n_selected = 0
        for k in range(n_gaussians):
            scores[n_selected] = scores[k]
            selected[n_selected] = first + k
            is_selected = scores[n_selected] > _NEGLIGIBLE
            score_sum += scores[n_selected] if is_selected else np.float32(0)
            n_selected += is_selected

        weight = frame_weights[t] if len(frame_weights) else np.float32(1)
        log_likelihood += weight * (np.float64(best_score) + math.log(score_sum))
        best_gaussians[t] = first + best_k
        if len(stats):
            for k in range(n_selected):
                gaussian = np.uintp(selected[k])
                count = np.float64(weight * scores[k] / score_sum)
                for j in range(n_terms):
                    stats[gaussian, j] += count * terms[j]
        if len(mean_linear):
            for k in range(n_selected):
                for j in range(n_terms):
                    mean_linear[t, j] += scores[k] / score_sum * linear[np.uintp(selected[k]), j]
    return log_likelihood
