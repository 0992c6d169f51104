"""Batches of whole utterances for sequence training, each heard differently every time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from optuna_asr.asr.data.features import Features
from optuna_asr.asr.nnet.batches import PAD_TO, distort, tempos
from optuna_asr.asr.nnet.network import STRIDE
from optuna_asr.asr.nnet.targets import Targets
from optuna_asr.asr.sequence import Batch

_FRAMES_A_PHONE = 1.5  # output frames, below which no utterance is sped up


@dataclass(frozen=True)
class Utterances:
    """Deals ``usable`` utterances into batches of about ``frames`` output frames."""

    features: Features
    targets: Targets
    usable: np.ndarray
    frames: int
    context: int
    augmentation: float
    device: str

    def batches(self, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, Batch]]:
        """Yield batches for ever, with their utterances' indices, each utterance once a pass."""
        natural = self.features.lengths[self.usable] / STRIDE
        phones = np.diff(self.targets.first)[self.usable]
        fastest = np.maximum(natural / phones / _FRAMES_A_PHONE, 1)
        while True:
            tempo = np.minimum(tempos(len(natural), self.augmentation, rng), fastest)
            lengths = np.ceil(natural / tempo).astype(int)
            order, groups = np.lexsort((rng.random(len(lengths)), -lengths)), []
            while len(order):
                group, order = np.split(order, [max(self.frames // lengths[order[0]], 1)])
                groups.append(group)
            for group in (groups[i] for i in rng.permutation(len(groups))):
                own = self.usable[group]
                yield own, self._batch(own, tempo[group], lengths[group], rng)

    def _batch(
        self, own: np.ndarray, tempo: np.ndarray, lengths: np.ndarray, rng: np.random.Generator
    ) -> Batch:
        width = -(-lengths.max() // (2 * PAD_TO)) * 2 * PAD_TO
        steps = np.arange(-STRIDE * self.context, STRIDE * (width + self.context))
        phase = rng.uniform(-1, STRIDE - 1, (len(own), 1))
        first, end = self.features.offsets[own, None], self.features.offsets[own + 1, None]
        rows = np.clip(first + (phase + tempo[:, None] * steps).astype(int), first, end - 1)
        centres = rows[:, STRIDE * self.context + STRIDE // 2 :: STRIDE]
        said = [
            self.targets.reference(i, x[:n]) for i, x, n in zip(own, centres, lengths, strict=True)
        ]
        frames = torch.from_numpy(self.features.frames[rows]).to(self.device)
        audible = torch.from_numpy(~_masks(rows.shape, self.augmentation, rng)).to(self.device)
        return Batch(distort(frames, self.augmentation, rng) * audible[..., None], said)


def _masks(shape: tuple[int, ...], strength: float, rng: np.random.Generator) -> np.ndarray:
    """Choose stretches of frames to blank out, as SpecAugment does: a tenth, at strength 2."""
    size = shape[0], round(strength * shape[1] / 120), 1
    begin, width = rng.integers(0, shape[1], size), rng.integers(0, 13, size)
    since = np.arange(shape[1]) - begin
    return np.logical_or.reduce((since >= 0) & (since < width), axis=1)
