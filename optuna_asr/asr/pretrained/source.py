"""A pretrained model as a corpus uses it, and the weights that training has changed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from optuna_asr.asr.pretrained.checkpoint import Checkpoint
from optuna_asr.asr.pretrained.spelling import Respeller, Words
from optuna_asr.asr.pretrained.writing import Writing

if TYPE_CHECKING:
    from optuna_asr.asr.pretrained.network import Network


@dataclass(frozen=True)
class Weights:
    """The parameters that differ from the checkpoint's, by name, as float16."""

    arrays: dict[str, np.ndarray] = field(default_factory=dict)


@dataclass(frozen=True)
class ModelSource:
    """What a network is loaded from.

    Attributes:
        checkpoint: Its files.
        language: The language that it is told of, if any.
        writing: What it is fine-tuned to write, or None for the model as it comes.
    """

    checkpoint: Checkpoint
    language: str | None = None
    writing: Writing | None = None

    def load(self, device: str, weights: Weights | None = None) -> "Network":
        checkpoint = self.checkpoint
        network: Network
        if checkpoint.family == "whisper":
            from optuna_asr.asr.pretrained.whisper import Whisper  # these load transformers

            network = Whisper(checkpoint.folder, device, self.language, self.writing)
        else:
            from optuna_asr.asr.pretrained.ctc import Ctc

            has_head = checkpoint.transcribes
            network = Ctc(checkpoint.folder, device, self.language, has_head, self.writing)
        if weights:
            network.set_weights(weights.arrays)
        return network

    def respeller(self) -> Callable[[Words, Words], Words]:
        """Return what puts a hypothesis into its reference's spelling before it is scored.

        A fine-tuned model has been shown the corpus's spelling, and is held to it.
        """
        if self.writing:
            return lambda hypothesis, reference: hypothesis
        return Respeller(self.checkpoint.folder, self.language or "en")
