"""A network as the acoustic model of an HMM."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import torch

from optuna_asr.asr.data.features import Features
from optuna_asr.asr.gmm.tree import Tree
from optuna_asr.asr.lattice.emissions import Emissions
from optuna_asr.asr.lattice.topology import ONSET_AND_REST, Topology
from optuna_asr.asr.nnet.batches import by_length, output_frames, whole_utterances
from optuna_asr.asr.nnet.network import NETWORKS, Kind, Network, Scores


@dataclass(frozen=True)
class Hybrid:
    tree: Tree
    units: int
    layers: int
    state: dict[str, np.ndarray]
    acoustic_scale: float
    kind: Kind
    topology: ClassVar[Topology] = ONSET_AND_REST

    @classmethod
    def of(cls, network: Network, tree: Tree, acoustic_scale: float) -> Self:
        """Take a copy of ``network`` as it is now."""
        state = {name: x.cpu().numpy().copy() for name, x in network.state_dict().items()}
        if not all(np.isfinite(x).all() for x in state.values()):
            raise FloatingPointError("the network's weights are not finite")
        shape = network.output.in_features, len(network.layers)
        return cls(tree, *shape, state, acoustic_scale, network.kind)

    def network(self, device: str, dropout: float = 0.0) -> Network:
        shape = len(self.state["input_scale"]), self.units, self.layers, len(self.tree)
        network = NETWORKS[self.kind](*shape, dropout)
        network.load_state_dict({name: torch.tensor(x) for name, x in self.state.items()})
        return network.to(device).eval()

    def emissions(self, features: Features, device: str) -> Iterator[tuple[int, Emissions]]:
        network, lengths = self.network(device), features.lengths
        for i in np.flatnonzero(lengths == 0):
            yield int(i), Emissions(np.empty((0, len(self.tree)), np.float32))
        for batch in by_length(features, np.flatnonzero(lengths)):
            with torch.no_grad():
                frames = whole_utterances(features, batch, network.context).to(device)
                scores = Scores(network)(frames).contiguous().cpu().numpy()
            for i, rows in zip(batch, scores, strict=True):
                yield i, Emissions(rows[: output_frames(lengths[i])])
