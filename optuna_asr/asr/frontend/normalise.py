"""Mean and variance normalisation."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np

from optuna_asr.asr.frontend.features import Features

_LEAST_VARIANCE = 1e-6


@dataclass(frozen=True)
class Prior:
    """A typical speaker's ``mean`` and ``variance``, which count as so many ``frames``."""

    mean: np.ndarray
    variance: np.ndarray
    frames: float


class _Moments(NamedTuple):
    """The total weight of some frames, and their weighted mean and variance."""

    frames: float
    mean: np.ndarray
    variance: np.ndarray


@dataclass(frozen=True)
class Normalise:
    """Normalises each dimension with the statistics of a speaker, or of one utterance.

    Attributes:
        by: Whose frames are pooled. Each piece of a long recording counts as an utterance.
        mean: Subtract the mean.
        variance: Then divide by the root mean square.
        quiet_weight: Frames count by their loudness, so that quiet around the words changes little.
            This is the weight of one that is 40 dB below the peak. At 1, all count alike.
        prior: Steadies the statistics of a few words, which say more of the words than the voice.
    """

    by: Literal["speaker", "utterance"] = "utterance"
    mean: bool = True
    variance: bool = False
    quiet_weight: float = 0.1
    prior: Prior | None = None

    def with_prior(self, features: Features, seconds: float) -> Self:
        """Return this step with the average statistics of ``features`` as its prior."""
        groups = (self._moments(features, group) for group in self._groups(features))
        frames, means, variances = zip(*groups, strict=True)
        prior = Prior(
            mean=np.average(means, axis=0, weights=frames),
            variance=np.average(variances, axis=0, weights=frames),
            frames=seconds / features.frame_shift,
        )
        return replace(self, prior=prior)

    def apply(self, features: Features, folder: Path) -> Features:
        shift_and_scale = {}
        for group in self._groups(features):
            statistics = self._shift_and_scale(self._moments(features, group))
            shift_and_scale.update(dict.fromkeys(group, statistics))

        def normalise(i: int) -> np.ndarray:
            shift, scale = shift_and_scale[i]
            return (features[i] - shift) / scale

        return features.mapped(folder, normalise)

    def _groups(self, features: Features) -> list[list[int]]:
        if self.by == "speaker":
            return features.by_speaker()
        return [[i] for i in np.flatnonzero(features.lengths).tolist()]

    def _moments(self, features: Features, group: list[int]) -> _Moments:
        exponent = -np.log10(self.quiet_weight)  # `speech` gives such a frame a tenth
        total = 0.0
        sums = np.zeros(features.dimension)
        squares = np.zeros(features.dimension)
        for i in group:
            frames = features[i].astype(np.float64)
            weights = features.speech[features.rows(i)].astype(np.float64) ** exponent
            total += weights.sum()
            sums += weights @ frames
            squares += weights @ frames**2
        mean = sums / total
        return _Moments(total, mean, variance=np.maximum(squares / total - mean**2, 0))

    def _shift_and_scale(self, moments: _Moments) -> tuple[np.ndarray, np.ndarray]:
        prior = self.prior or Prior(moments.mean, moments.variance, frames=0.0)
        trust = moments.frames / (moments.frames + prior.frames)
        shift = np.zeros_like(moments.mean)
        if self.mean:
            shift = trust * moments.mean + (1 - trust) * prior.mean
        if not self.variance:
            return shift, np.ones_like(shift)
        mean_square = moments.variance + (moments.mean - shift) ** 2
        return shift, np.sqrt(trust * mean_square + (1 - trust) * prior.variance + _LEAST_VARIANCE)
