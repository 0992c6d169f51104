"""Random changes to features in training, drawn anew for each sequence of each batch."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

_WARP_SHAPE = np.array([1.0, 0.6, 0.4, 0.3])  # deviations of the warp's slowest sine waves
_EQUALISER_SHAPE = 1 / np.sqrt(1 + np.arange(8) / 2)  # and of the equaliser's cosines
_LONGEST_MASK = 12  # frames


@dataclass(frozen=True)
class Distortion:
    """How strongly features are distorted. With the defaults they stay as they are.

    Attributes:
        tempo: The largest change of speaking rate, as a share.
        affine: The size of an affine transform's departure from the identity. It stands in for
            what speaker adaptation gets wrong on voices that training never heard.
        warp: For filterbanks, how many filters the frequency axis moves, as with a change of
            vocal tract.
        equaliser: For filterbanks, the size of a smooth offset, as from another microphone.
        masks: In sequence training, the stretches blanked out for each frame, as by SpecAugment.
    """

    tempo: float = 0.0
    affine: float = 0.0
    warp: float = 0.0
    equaliser: float = 0.0
    masks: float = 0.0

    @classmethod
    def of_adapted_features(cls, strength: float) -> Self:
        return cls(tempo=0.15 * strength, affine=0.25 * strength, masks=strength / 120)

    @classmethod
    def of_filterbanks(cls, strength: float) -> Self:
        return cls(
            tempo=0.15 * strength,
            warp=0.25 * strength,
            equaliser=0.125 * strength,
            masks=strength / 120,
        )

    @classmethod
    def of_encoder_outputs(cls, strength: float) -> Self:
        return cls(tempo=0.1 * strength, masks=strength / 240)

    def tempos(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return 1 + rng.uniform(-self.tempo, self.tempo, count)

    def transform(self, frames: Tensor, rng: np.random.Generator) -> Tensor:
        """Apply the warp, the equaliser and the affine map to ``[batch, time, dimension]``."""
        batch, _, dimension = frames.shape
        if self.warp:
            frames = frames @ torch.from_numpy(self._warps(batch, dimension, rng)).to(frames)
        if self.equaliser:
            frames = frames + torch.from_numpy(self._offsets(batch, dimension, rng)).to(frames)
        if self.affine:
            shape = batch, dimension + 1, dimension
            noise = torch.from_numpy(self.affine * rng.standard_normal(shape, np.float32))
            matrix, offset = noise.to(frames).split([dimension, 1], dim=1)
            frames = torch.baddbmm(frames + offset, frames, matrix, alpha=dimension**-0.5)
        return frames

    def _warps(self, batch: int, filters: int, rng: np.random.Generator) -> np.ndarray:
        """Return matrices that interpolate each filter from a nearby place. The ends stay put."""
        places = np.arange(filters)
        waves = np.sin(np.outer(1 + np.arange(len(_WARP_SHAPE)), places) * np.pi / (filters - 1))
        amplitudes = self.warp * _WARP_SHAPE * rng.standard_normal((batch, len(_WARP_SHAPE)))
        sources = np.clip(places + amplitudes @ waves, 0, filters - 1).astype(np.float32)
        return np.maximum(1 - np.abs(sources[:, None] - places[:, None].astype(np.float32)), 0)

    def _offsets(self, batch: int, filters: int, rng: np.random.Generator) -> np.ndarray:
        count = len(_EQUALISER_SHAPE)
        waves = np.cos(np.outer(np.arange(count), np.arange(filters) + 0.5) * np.pi / filters)
        return self.equaliser * _EQUALISER_SHAPE * rng.standard_normal((batch, 1, count)) @ waves

    def mask(self, frames: Tensor, rng: np.random.Generator) -> Tensor:
        """Set random stretches of ``[batch, time, dimension]`` to zero."""
        batch, time, _ = frames.shape
        shape = batch, round(self.masks * time), 1
        firsts = rng.integers(0, time, shape)
        widths = rng.integers(0, _LONGEST_MASK + 1, shape)
        since_first = np.arange(time) - firsts
        masked = torch.from_numpy((since_first >= 0) & (since_first < widths)).any(dim=1)
        return frames.masked_fill(masked[..., None].to(frames.device), 0)
