"""A GMM-HMM, and alignment with it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from optuna_asr.asr.decoder.decode import Scorer, search_with
from optuna_asr.asr.decoder.emissions import Emissions
from optuna_asr.asr.decoder.lattice import Lattice
from optuna_asr.asr.frontend.features import Features
from optuna_asr.asr.gmm.mixtures import Mixtures
from optuna_asr.asr.hmm.alignment import Alignment
from optuna_asr.asr.hmm.topology import THREE_STATES, Topology
from optuna_asr.asr.hmm.tree import Tree
from optuna_asr.asr.language.phone_graph import PhoneGraph
from optuna_asr.asr.language.transcripts import TranscriptGraphs
from optuna_asr.asr.progress import tracked

_ALIGNMENT_BEAMS = (12.0, 48.0, 200.0)  # each is tried if the last reached no final state
_FIRST_PASS_BEAM = 12.0
_FIRST_PASS_ACTIVE = 2000


@dataclass(frozen=True)
class GmmHmm:
    """An acoustic model with a Gaussian mixture for each leaf of its tree."""

    tree: Tree
    mixtures: Mixtures
    topology: ClassVar[Topology] = THREE_STATES
    stride: ClassVar[int] = 1
    acoustic_scale: ClassVar[float] = 1 / 12

    def scorer(self, device: str) -> Scorer:
        return self.mixtures.emissions


def transcript_lattices(
    model: GmmHmm, features: Features, graphs: TranscriptGraphs, lattice_beam: float = 0.0
) -> Iterator[tuple[int, Emissions, Lattice]]:
    """Search the transcript of each span. Yield its index, its scores and its lattice."""
    search = search_with(model, graphs.contexts)
    for i in tracked(range(len(features))):
        graph = graphs[i]
        emissions = model.mixtures.emissions(features[i])
        for beam in _ALIGNMENT_BEAMS:
            lattice = search(graph, emissions, beam, lattice_beam)
            if lattice.complete:
                break
        yield i, emissions, lattice


def align(model: GmmHmm, features: Features, graphs: TranscriptGraphs) -> Alignment:
    """Find the best path through the transcript of each span."""
    frames = np.full(len(features.frames), -1, np.int32)
    for i, _, lattice in transcript_lattices(model, features, graphs):
        if lattice.complete:
            _write_best_path(lattice, frames[features.rows(i)])
    return Alignment(frames, graphs.contexts, model.topology.states)


def align_to_hypotheses(model: GmmHmm, features: Features, graph: PhoneGraph) -> Alignment:
    """Align each span to the words that ``model`` recognises. No transcript is read."""
    search = search_with(model, graph.contexts, look_ahead=True)
    frames = np.full(len(features.frames), -1, np.int32)
    for i in tracked(np.flatnonzero(features.lengths).tolist()):
        emissions = model.mixtures.emissions(features[i])
        lattice = search(graph, emissions, _FIRST_PASS_BEAM, max_active=_FIRST_PASS_ACTIVE)
        _write_best_path(lattice, frames[features.rows(i)])
    return Alignment(frames, graph.contexts, model.topology.states)


def _write_best_path(lattice: Lattice, frames: np.ndarray) -> None:
    """Fill ``frames`` as :class:`Alignment` has them, for as far as the best path goes."""
    states = GmmHmm.topology.states
    path = lattice.best_path(GmmHmm.acoustic_scale)
    phones = path[lattice.label[path] > 0]
    codes = states * lattice.label[phones, None] + np.arange(states)
    durations = np.diff(lattice.edges[phones])
    by_frame = np.repeat(codes, durations.ravel())
    frames[: len(by_frame)] = by_frame
