"""Batches of whole utterances for sequence training, with a new distortion in each pass."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from optuna_asr.asr.frontend.features import Features
from optuna_asr.asr.nnet.distortion import Distortion
from optuna_asr.asr.nnet.targets import Targets
from optuna_asr.asr.sequence import Batch

_FRAMES_A_PHONE = 1.5  # output frames, below which no utterance is sped up
_ROUND_LENGTH_TO = 16  # output frames: oneDNN builds a kernel for each shape that it meets


@dataclass(frozen=True)
class UtteranceBatches:
    """Deals spans of similar length into batches.

    Attributes:
        features: The training speech.
        targets: What it says.
        usable: The indices of the spans to train on.
        batch_frames: The output frames in a batch, roughly.
        stride: The network's input frames for each output.
        context: The output frames that it needs on either side.
        distortion: The random changes to the features.
        device: Where the batches go.
    """

    features: Features
    targets: Targets
    usable: np.ndarray
    batch_frames: int
    stride: int
    context: int
    distortion: Distortion
    device: str

    def forever(self, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, Batch]]:
        """Yield batches with their spans' indices, each span once in a pass."""
        natural_lengths = self.features.lengths[self.usable] / self.stride
        phones = np.diff(self.targets.first)[self.usable]
        fastest = np.maximum(natural_lengths / phones / _FRAMES_A_PHONE, 1)
        while True:
            tempos = np.minimum(self.distortion.tempos(len(self.usable), rng), fastest)
            lengths = np.ceil(natural_lengths / tempos).astype(int)
            groups = self._groups_by_length(lengths, rng)
            for i in rng.permutation(len(groups)):
                group = groups[i]
                spans = self.usable[group]
                yield spans, self._batch(spans, tempos[group], lengths[group], rng)

    def _groups_by_length(self, lengths: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
        longest_first = np.lexsort((rng.random(len(lengths)), -lengths))
        groups = []
        while len(longest_first):
            size = max(self.batch_frames // lengths[longest_first[0]], 1)
            group, longest_first = np.split(longest_first, [size])
            groups.append(group)
        return groups

    def _batch(
        self, spans: np.ndarray, tempos: np.ndarray, lengths: np.ndarray, rng: np.random.Generator
    ) -> Batch:
        """Read each span at its tempo and a random phase. Its first and last frames pad it."""
        width = math.ceil(lengths.max() / _ROUND_LENGTH_TO) * _ROUND_LENGTH_TO
        margin = self.stride * self.context
        window = np.arange(-margin, self.stride * width + margin)
        phases = rng.uniform(0, self.stride, (len(spans), 1)) - self.stride // 2
        first = self.features.offsets[spans, None]
        last = self.features.offsets[spans + 1, None] - 1
        rows = np.clip(first + (phases + tempos[:, None] * window).astype(int), first, last)

        centres = rows[:, margin + self.stride // 2 :: self.stride]
        references = [
            self.targets.reference(span, span_centres[:length])
            for span, span_centres, length in zip(spans, centres, lengths, strict=True)
        ]
        frames = torch.from_numpy(self.features.frames[rows]).to(self.device)
        frames = self.distortion.mask(self.distortion.transform(frames, rng), rng)
        return Batch(frames, references)
