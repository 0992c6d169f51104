"""A pretrained encoder as the first step of a front end."""

import functools
import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch.nn import functional

from optuna_asr.asr.pretrained.checkpoint import Checkpoint, check_libraries
from optuna_asr.asr.pretrained.network import FRAME_SHIFT, LONGEST_SECONDS, RATE, Network, States
from optuna_asr.asr.pretrained.source import ModelSource
from optuna_asr.asr.pretrained.writing import Writing

_FRAME = round(FRAME_SHIFT * RATE)  # samples


@dataclass(frozen=True)
class EncoderOutputs:
    """The mean of the encoder's upper half of layers, each scaled to unit variance."""

    checkpoint: Checkpoint
    rate: ClassVar[int] = RATE
    frame_shift: ClassVar[float] = FRAME_SHIFT

    @functools.cached_property
    def _network(self) -> Network:
        check_libraries()
        network = ModelSource(self.checkpoint, writing=Writing.unknown()).load("cpu")
        network.round_encoder()
        return network

    def extract(self, samples: np.ndarray) -> np.ndarray:
        frames = math.ceil(len(samples) / _FRAME)
        windows = math.ceil(len(samples) / (LONGEST_SECONDS * RATE))
        size = math.ceil(frames / windows) * _FRAME
        parts = (samples[first : first + size] for first in range(0, len(samples), size))
        return np.concatenate([self._extract_window(part) for part in parts])

    @torch.no_grad()
    def _extract_window(self, samples: np.ndarray) -> np.ndarray:
        network = self._network
        half = len(network.layers) // 2
        states = States.of([network.encode(samples, half)])
        outputs = []
        with network.low_precision():
            for i in range(half, len(network.layers)):
                states = network.through(network.layers[i : i + 1], states)
                vectors = states.vectors[0].float()
                outputs.append(functional.layer_norm(vectors, vectors.shape[1:]))
        mean = torch.stack(outputs).mean(0).numpy()
        # Whisper gives more frames than the audio has, and wav2vec 2.0 one fewer.
        return mean[np.arange(math.ceil(len(samples) / _FRAME)).clip(max=len(mean) - 1)]
