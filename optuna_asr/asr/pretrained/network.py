"""What training and recognition need of a pretrained model, whatever its family."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from optuna_asr.asr.device import low_precision
from optuna_asr.asr.pretrained.word_lm import WordLm

RATE = 16_000
FRAME_SHIFT = 0.02  # seconds, of the encoder
LONGEST_SECONDS = 30.0  # that Whisper can take in


class Hypothesis(NamedTuple):
    """One reading of a piece of audio, and its natural log probability."""

    text: str
    tokens: tuple[int, ...]
    score: float


class TimedText(NamedTuple):
    """A letter or a token, its first frame, and the frame after its last."""

    text: str
    first: int
    end: int


class States(NamedTuple):
    """The encoder's vectors at some layer, ``[utterances, frames, width]``, and their lengths."""

    vectors: Tensor
    lengths: Tensor

    @classmethod
    def of(cls, utterances: Sequence[Tensor]) -> "States":
        vectors = nn.utils.rnn.pad_sequence(list(utterances), batch_first=True)
        return cls(vectors, torch.tensor([len(x) for x in utterances], device=vectors.device))

    @property
    def is_real(self) -> Tensor:
        """``[utterances, frames]``, false where a frame only fills up the batch."""
        frames = torch.arange(self.vectors.shape[1], device=self.vectors.device)
        return frames < self.lengths[:, None]


class Network(ABC):
    """A model of transformers', run a few layers at a time.

    Audio goes through :meth:`embed`, then through the encoder's ``layers``, and then through the
    ``head``, which is Whisper's decoder or the output layer of CTC.

    Attributes:
        model: Holds the weights.
        layers: The encoder's.
        head: The modules above those that are always trained.
    """

    model: Any
    layers: nn.ModuleList
    head: list[nn.Module]

    @abstractmethod
    def embed(self, samples: np.ndarray, masks: np.random.Generator | None = None) -> Tensor:
        """Return the first layer's input. ``masks`` may draw parts of the spectrum to hide."""

    @abstractmethod
    def through(self, layers: nn.ModuleList, states: States) -> States:
        """Apply some consecutive layers of the encoder."""

    @abstractmethod
    def tokens(self, text: str) -> tuple[int, ...]:
        """Return the targets for a transcript."""

    @abstractmethod
    def can_learn(self, tokens: Sequence[int], frames: int) -> bool:
        """Say whether the model could write so many tokens for so many frames."""

    @abstractmethod
    def losses(self, top: States, targets: Sequence[Sequence[int]], noise: float = 0.0) -> Tensor:
        """Return minus the log probability of each target.

        Args:
            top: The last layer's output.
            targets: The same number for each utterance, one utterance after the other.
            noise: The share of the tokens so far that a decoder is not shown.
        """

    @abstractmethod
    def prepare(self, top: Tensor) -> Any:
        """Turn the last layer's output for one utterance into what the search reads."""

    @abstractmethod
    def search(
        self, prepared: Sequence[Any], beam: int, lm: WordLm | None
    ) -> list[list[Hypothesis]]:
        """Return the likeliest readings of each utterance. ``lm`` is no part of their scores."""

    @abstractmethod
    def timed_text(self, prepared: Any, tokens: Sequence[int]) -> list[TimedText]:
        """Find the parts of a hypothesis in its audio. Joined, they are its text."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write a folder that transformers loads as it is."""

    def is_audio(self, states: States) -> Tensor:
        """Return ``[utterances, frames]``, true where a frame is one of the audio's own."""
        return states.is_real

    @property
    def device(self) -> torch.device:
        return self.model.device

    @torch.no_grad()
    def encode(
        self, samples: np.ndarray, layers: int, masks: np.random.Generator | None = None
    ) -> Tensor:
        """Return the output of the first ``layers`` layers for one utterance.

        Alone, an utterance is always rounded in the same way, which it would not be in a batch.
        """
        with self.low_precision():
            states = States.of([self.embed(samples, masks)])
            return self.through(self.layers[:layers], states).vectors[0].float()

    def low_precision(self) -> contextlib.AbstractContextManager[torch.dtype]:
        return low_precision(torch.empty(0, device=self.device))

    def round_encoder(self) -> None:
        """Round the encoder's matrices once, not at each use. They then cannot be trained."""
        with self.low_precision() as dtype:
            for module in self.layers.modules():
                if isinstance(module, nn.Linear):
                    module.to(dtype)

    def set_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        parameters = dict(self.model.named_parameters())
        for name, array in weights.items():
            parameters[name].data = torch.tensor(array, dtype=torch.float32, device=self.device)
