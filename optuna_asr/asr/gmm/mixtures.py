"""Diagonal Gaussian mixtures, one a pdf, and their re-estimation."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from optuna_asr.asr.gmm.tree import moments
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
from optuna_asr.asr.lattice.emissions import Emissions

FRAMES_PER_GAUSSIAN = 20  # fewer, and a pdf is split no further
_DROP_BELOW = 3.0  # frames
_PRIOR_FRAMES = 3.0  # weight of the pdf's own variance in each Gaussian's
_VARIANCE_FLOOR = 0.01  # of the data's variance
_NEGLIGIBLE = 1e-3  # a posterior that is not worth accumulating
_UNWEIGHTED, _NO_STATS, _NO_ROWS = np.empty(0, "f4"), np.empty((0, 0)), np.empty((0, 0), "f4")


@dataclass(frozen=True)
class Mixtures:
    """Pdf ``p`` owns Gaussians ``offsets[p]:offsets[p + 1]``."""

    offsets: np.ndarray
    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    @classmethod
    def standard(cls, pdfs: int, dim: int) -> Self:
        offsets = np.arange(pdfs + 1, dtype=np.int32)
        return cls(offsets, np.ones(pdfs), np.zeros((pdfs, dim)), np.ones((pdfs, dim)))

    @classmethod
    def single(cls, frames: np.ndarray, pdfs: np.ndarray, count: int) -> "Mixtures":
        """Fit one Gaussian to the frames of each of ``count`` pdfs."""
        start = cls.standard(count, frames.shape[1])
        return start.update(start.accumulate(frames, pdfs)[0])[0]

    @cached_property
    def pdf_of(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))

    @cached_property
    def _linear(self) -> np.ndarray:
        """Rows whose product with (x, x², 1) is log(weight × density)."""
        scaled = self.means / self.variances
        constant = np.log(self.weights) - 0.5 * (
            np.log(2 * np.pi * self.variances) + self.means * scaled
        ).sum(1)
        rows = np.column_stack([scaled, -0.5 / self.variances, constant]).astype(np.float32)
        return np.pad(rows, ((0, 0), (0, -rows.shape[1] % LANES)))

    def emissions(self, frames: np.ndarray) -> Emissions:
        terms = np.hstack([frames, frames * frames, np.ones((len(frames), 1))], dtype=np.float32)
        return Emissions(terms, self._linear, self.offsets)

    def accumulate(
        self, frames: np.ndarray, pdfs: np.ndarray, weights: np.ndarray = _UNWEIGHTED
    ) -> tuple[np.ndarray, float]:
        """Return each Gaussian's expected sums of (x, x², 1), and the mean log-likelihood.

        Frame ``t`` belongs to ``pdfs[t]``, or to none if that is negative.
        """
        stats = np.zeros(self._linear.shape)
        likelihood, _ = self._pass(frames, pdfs, weights, stats=stats)
        stats = stats[:, : 2 * frames.shape[1] + 1]
        return stats, likelihood / max(stats[:, -1].sum(), 1.0)

    def likeliest(self, frames: np.ndarray, pdfs: np.ndarray) -> np.ndarray:
        """Return, for each frame, the Gaussian of its pdf that fits it best."""
        return self._pass(frames, pdfs)[1]

    def two_likeliest(self, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each frame's two best Gaussians of any pdf, and their weighted log densities."""
        terms = self.emissions(frames).frames
        scores, rows = terms @ self._linear[:, : terms.shape[1]].T, np.arange(len(frames))
        best, values = np.empty((len(frames), 2), np.int32), np.empty((len(frames), 2), np.float32)
        for k in range(2):
            best[:, k] = scores.argmax(1)
            values[:, k], scores[rows, best[:, k]] = scores[rows, best[:, k]], -np.inf
        return best, values

    def slopes(self, frames: np.ndarray, pdfs: np.ndarray) -> np.ndarray:
        """Return the gradient of each frame's log-likelihood under its pdf, in that frame."""
        expected, dim = np.zeros((len(frames), self._linear.shape[1]), np.float32), frames.shape[1]
        self._pass(frames, pdfs, expected=expected)
        return expected[:, :dim] + 2 * frames * expected[:, dim : 2 * dim]

    def _pass(
        self,
        frames: np.ndarray,
        pdfs: np.ndarray,
        weights: np.ndarray = _UNWEIGHTED,
        stats: np.ndarray = _NO_STATS,
        expected: np.ndarray = _NO_ROWS,
    ) -> tuple[float, np.ndarray]:
        count, width = self._linear.shape
        room = np.zeros(width, "f4"), np.zeros(count + LANES, "f4"), np.empty(count, np.int32)
        best = np.empty(len(frames), np.int32)
        model = self._linear, self.offsets
        return _accumulate(frames, pdfs, weights, *model, *room, stats, expected, best), best

    def update(self, stats: np.ndarray) -> tuple["Mixtures", np.ndarray]:
        """Return the re-estimated mixtures, and how many frames each pdf had.

        Variances are drawn towards their pdf's, and a pdf's towards the data's, so that a model
        too large for its data degrades gently. A pdf with no frames models the data as a whole.
        """
        whole = stats.sum(0) / stats[:, -1].sum()
        by_pdf = np.add.reduceat(stats, self.offsets[:-1])
        pooled = by_pdf + whole
        heaviest = np.lexsort((-stats[:, -1], self.pdf_of))[self.offsets[:-1]]
        kept = stats[:, -1] >= _DROP_BELOW
        starved = ~kept[heaviest]
        stats = stats.copy()
        stats[heaviest[starved]], kept[heaviest] = pooled[starved], True
        stats, pdf_of = stats[kept], self.pdf_of[kept]

        counts = stats[:, -1:]
        means, variances = moments(stats)
        prior = moments(pooled)[1][pdf_of]
        variances = (counts * variances + _PRIOR_FRAMES * prior) / (counts + _PRIOR_FRAMES)
        variances = np.maximum(variances, _VARIANCE_FLOOR * moments(whole)[1] + 1e-10)
        weights = counts[:, 0] / np.bincount(pdf_of, counts[:, 0])[pdf_of]
        return Mixtures(_offsets(pdf_of), weights, means, variances), by_pdf[:, -1]

    def grow(self, occupancy: np.ndarray, wanted: int, rng: np.random.Generator) -> "Mixtures":
        """Split the heaviest Gaussians, each at most once, towards ``wanted`` in all."""
        have = np.diff(self.offsets)
        rank = np.arange(len(self.weights)) - self.offsets[self.pdf_of]
        by_weight = np.lexsort((-self.weights, self.pdf_of))
        # A pdf's share goes with the fourth root of its frames, as in Kaldi.
        size = have[self.pdf_of] + rank + 1
        frames = occupancy[self.pdf_of]
        claim = np.where(frames >= size * FRAMES_PER_GAUSSIAN, frames**0.25 / (size - 0.5), 0)
        chosen = np.argsort(-claim, kind="stable")[: max(wanted - len(rank), 0)]
        split = by_weight[chosen[claim[chosen] > 0]]

        source = np.append(np.arange(len(rank)), split)
        weights, means = self.weights.copy(), self.means[source]
        weights[split] /= 2
        shift = 0.2 * np.sqrt(self.variances[split]) * rng.standard_normal(means[split].shape)
        means[split] += shift
        means[len(rank) :] -= shift
        order = np.argsort(self.pdf_of[source], kind="stable")
        source = source[order]
        return Mixtures(
            _offsets(self.pdf_of[source]), weights[source], means[order], self.variances[source]
        )


def _offsets(pdf_of: np.ndarray) -> np.ndarray:
    return np.append(0, np.cumsum(np.bincount(pdf_of))).astype(np.int32)


@kernel
def _accumulate(
    frames: FloatRows,
    pdfs: Ints,
    weights: Floats,
    linear: FloatRows,
    offsets: Ints,
    x: OutFloats,
    parts: OutFloats,
    chosen: OutInts,
    stats: OutDoubleRows,
    expected: OutFloatRows,
    best: OutInts,
) -> float:
    """Share each frame among its pdf's Gaussians, and return the total log-likelihood.

    Unless they are empty, ``stats`` sums the frames by Gaussian and ``expected`` sums the rows of
    ``linear`` by frame.
    """
    dim = frames.shape[1]
    x[2 * dim] = 1
    likelihood = 0.0
    for t in range(len(frames)):
        if pdfs[t] < 0:
            continue
        for j in range(dim):
            x[j], x[np.uintp(dim + j)] = frames[t, j], frames[t, j] * frames[t, j]
        first = offsets[pdfs[t]]
        count = offsets[pdfs[t] + 1] - first
        top, winner = np.float32(-np.inf), 0
        for k in range(count):
            products = splat(0)
            for j in range(0, len(x), LANES):
                products = products + load(linear, (first + k) * len(x) + j) * load(x, j)
            part = parts[k] = total(products)
            top, winner = max(top, part), (k if part > top else winner)
        for k in range(0, count, LANES):
            store(parts, k, exp_of_negative(load(parts, k) - splat(top)))
        summed, n = np.float32(0), 0
        for k in range(count):  # gathers the Gaussians that matter, without a branch
            parts[n], chosen[n] = parts[k], first + k
            summed += parts[n] if parts[n] > _NEGLIGIBLE else np.float32(0)
            n += parts[n] > _NEGLIGIBLE
        weight = weights[t] if len(weights) else np.float32(1)
        likelihood += weight * (np.float64(top) + math.log(summed))
        best[t] = first + winner
        for k in range(n if len(stats) else 0):
            g, posterior = np.uintp(chosen[k]), np.float64(weight * parts[k] / summed)
            for j in range(len(x)):
                stats[g, j] += posterior * x[j]
        for k in range(n if len(expected) else 0):
            for j in range(len(x)):
                expected[t, j] += parts[k] / summed * linear[np.uintp(chosen[k]), j]
    return likelihood
