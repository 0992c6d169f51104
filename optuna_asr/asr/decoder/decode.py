"""Decoding: from features to lattices, with any acoustic model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, Protocol

import numpy as np

from optuna_asr.asr.decoder.emissions import Emissions
from optuna_asr.asr.decoder.lattice import Lattice
from optuna_asr.asr.decoder.search import BeamSearch
from optuna_asr.asr.hmm.topology import Topology
from optuna_asr.asr.hmm.tree import Tree
from optuna_asr.asr.language.phone_graph import PhoneGraph

_LATTICE_BEAM = 6.0
MAX_ACTIVE = 7000  # phones in the beam

Scorer = Callable[[np.ndarray], Emissions]


class AcousticModel(Protocol):
    """What the decoder asks of a model. It is a frozen dataclass."""

    topology: ClassVar[Topology]

    @property
    def tree(self) -> Tree: ...

    @property
    def stride(self) -> int:
        """The number of feature frames for each frame of scores."""

    @property
    def acoustic_scale(self) -> float:
        """The weight of its scores against the LM's at which to search."""

    def scorer(self, device: str) -> Scorer:
        """Return a function from one utterance's frames, at least one, to its scores."""


@dataclass(frozen=True)
class Weights:
    """A path costs ``lm_weight * (graph cost + penalty * words) - log-likelihood``."""

    lm_weight: float
    penalty: float

    def best_path(self, lattice: Lattice) -> np.ndarray:
        return lattice.best_path(1 / self.lm_weight, self.penalty)

    def best_words(self, lattice: Lattice) -> list[int]:
        return lattice.best_words(1 / self.lm_weight, self.penalty)


def search_with(model: AcousticModel, contexts: np.ndarray, look_ahead: bool = False) -> BeamSearch:
    """Return a search over graphs whose labels index ``contexts``."""
    phones = model.tree.pdf_phones if look_ahead else None
    return BeamSearch(model.tree.pdfs(contexts), model.topology, model.acoustic_scale, phones)


class Decoder:
    """Searches a graph with an acoustic model. One thread may use it at a time.

    Each span is scored alone. In a batch, rounding would depend on the other spans.
    """

    def __init__(
        self,
        model: AcousticModel,
        graph: PhoneGraph,
        beam: float,
        device: str = "cpu",
        max_active: int = MAX_ACTIVE,
    ) -> None:
        self._max_active = max_active
        self._graph = graph
        self._beam = beam
        self._scorer = model.scorer(device)
        self._search = search_with(model, graph.contexts, look_ahead=True)

    def lattice(self, frames: np.ndarray) -> Lattice:
        """Search one span, which must have at least one frame."""
        emissions = self._scorer(frames)
        return self._search(self._graph, emissions, self._beam, _LATTICE_BEAM, self._max_active)
