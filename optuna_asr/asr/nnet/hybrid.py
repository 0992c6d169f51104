"""A network as the acoustic model of an HMM."""

import math
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import torch

from optuna_asr.asr.decoder.decode import Scorer
from optuna_asr.asr.decoder.emissions import Emissions
from optuna_asr.asr.hmm.topology import ONSET_AND_REST, Topology
from optuna_asr.asr.hmm.tree import Tree
from optuna_asr.asr.nnet.network import Architecture, Network, Scores

_ROUND_LENGTH_TO = 8  # output frames: oneDNN builds a kernel for each shape that it meets


@dataclass(frozen=True)
class Hybrid:
    """An acoustic model whose pdfs are scored by a network.

    Attributes:
        tree: Gives the pdfs, which are the network's outputs.
        architecture: The network's shape.
        tensors: Its weights, as :meth:`Network.stored_tensors` names them.
        acoustic_scale: The weight of its scores in the search.
        mixed_precision: Decode in bfloat16 where the hardware has it. The words then depend a
            little on the machine.
    """

    tree: Tree
    architecture: Architecture
    tensors: dict[str, np.ndarray]
    acoustic_scale: float
    mixed_precision: bool = False
    topology: ClassVar[Topology] = ONSET_AND_REST

    @classmethod
    def of(cls, network: Network, tree: Tree, acoustic_scale: float) -> Self:
        """Take a copy of ``network`` as it is now."""
        tensors = {name: x.cpu().numpy().copy() for name, x in network.stored_tensors().items()}
        if not all(np.isfinite(x).all() for x in tensors.values()):
            raise FloatingPointError("the network's weights are not finite")
        return cls(tree, network.architecture, tensors, acoustic_scale)

    @property
    def stride(self) -> int:
        return self.architecture.stride

    def network(self, device: str, dropout: float = 0.0) -> Network:
        """Return a new network with these weights, in evaluation mode."""
        inputs = len(self.tensors["input_scale"])
        with torch.random.fork_rng([]):  # its initial weights must not use the caller's generator
            network = self.architecture.build(inputs, len(self.tree), dropout)
        for name, tensor in network.stored_tensors().items():
            tensor.copy_(torch.tensor(self.tensors[name]).view_as(tensor))
        return network.to(device).eval()

    def scorer(self, device: str) -> Scorer:
        network = self.network(device)
        network.mixed_precision = self.mixed_precision
        return _NetworkScorer(network, device)


@dataclass(frozen=True)
class _NetworkScorer:
    network: Network
    device: str

    @torch.inference_mode()
    def __call__(self, frames: np.ndarray) -> Emissions:
        stride = self.network.architecture.stride
        context = self.network.context
        outputs = math.ceil(len(frames) / stride)
        rounded = math.ceil(outputs / _ROUND_LENGTH_TO) * _ROUND_LENGTH_TO
        # The first and the last frame are repeated as context.
        rows = np.arange(-stride * context, stride * (rounded + context)).clip(0, len(frames) - 1)
        inputs = torch.from_numpy(frames[rows])[None].to(self.device)
        scores = Scores(self.network)(inputs)[0, :outputs]
        return Emissions(scores.contiguous().cpu().numpy())
