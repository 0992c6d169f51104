"""A GMM-HMM, and forced alignment with it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from optuna_asr.asr.data.features import Features
from optuna_asr.asr.decode import search_with
from optuna_asr.asr.gmm.mixtures import Mixtures
from optuna_asr.asr.gmm.tree import Tree
from optuna_asr.asr.graph.lexicon import NOISE, SILENCE
from optuna_asr.asr.graph.phone_graph import PhoneGraph
from optuna_asr.asr.graph.transcripts import TranscriptGraphs
from optuna_asr.asr.lattice.emissions import Emissions
from optuna_asr.asr.lattice.lattice import Lattice
from optuna_asr.asr.lattice.topology import THREE_STATES, Topology

_BEAMS = (12.0, 48.0, 200.0)  # each tried if the last reached no final state
_BLIND_BEAM, _BLIND_ACTIVE = 12.0, 2000


@dataclass(frozen=True)
class GmmHmm:
    tree: Tree
    mixtures: Mixtures
    topology: ClassVar[Topology] = THREE_STATES
    acoustic_scale: ClassVar[float] = 1 / 12

    def emissions(self, features: Features, device: str) -> Iterator[tuple[int, Emissions]]:
        return ((i, self.mixtures.emissions(features[i])) for i in range(len(features)))


@dataclass(frozen=True)
class Alignment:
    """For each frame of a split, ``label * states + state``: its phone in context and HMM state.

    Labels index ``contexts``. Utterances that were not aligned have -1 throughout.
    """

    frames: np.ndarray
    contexts: np.ndarray
    states: int

    def pdfs(self, tree: Tree) -> np.ndarray:
        return np.append(tree.pdfs(self.contexts), np.int32(-1))[self.frames]

    def speech_pdfs(self, tree: Tree) -> np.ndarray:
        """Return :meth:`pdfs` with -1 for silence and noise, which say little of the speaker."""
        pdfs = tree.pdfs(self.contexts)
        pdfs[np.isin(tree.pdf_phones[pdfs], (SILENCE, NOISE))] = -1
        return np.append(pdfs, np.int32(-1))[self.frames]

    def aligned(self, features: Features) -> np.ndarray:
        """Return the indices of the utterances that have an alignment."""
        spoken = np.flatnonzero(features.lengths)
        return spoken[self.frames[features.offsets[spoken]] >= 0]


def transcript_lattices(
    model: GmmHmm,
    features: Features,
    graphs: TranscriptGraphs,
    subset: np.ndarray | None = None,
    lattice_beam: float = 0.0,
) -> Iterator[tuple[int, Emissions, Lattice]]:
    """Search the transcript of each utterance in ``subset`` (default: all)."""
    search = search_with(model, graphs.contexts)
    for i in range(len(features)) if subset is None else subset:
        graph, emissions = graphs[i], model.mixtures.emissions(features[i])
        for beam in _BEAMS:
            lattice = search(graph, emissions, beam, lattice_beam)
            if lattice.complete:
                break
        yield i, emissions, lattice


def align(
    model: GmmHmm, features: Features, graphs: TranscriptGraphs, subset: np.ndarray | None = None
) -> Alignment:
    """Find the best path through the transcript of each utterance in ``subset`` (default: all)."""
    frames = np.full(len(features.frames), -1, np.int32)
    for i, _, lattice in transcript_lattices(model, features, graphs, subset):
        if lattice.complete:
            _mark(frames[features.rows(i)], lattice)
    return Alignment(frames, graphs.contexts, model.topology.states)


def align_blind(model: GmmHmm, features: Features, graph: PhoneGraph) -> Alignment:
    """Align each utterance to the words that ``model`` recognises. No transcript is read."""
    search = search_with(model, graph.contexts, look_ahead=True)
    frames = np.full(len(features.frames), -1, np.int32)
    for i, emissions in model.emissions(features, "cpu"):
        _mark(
            frames[features.rows(i)],
            search(graph, emissions, _BLIND_BEAM, max_active=_BLIND_ACTIVE),
        )
    return Alignment(frames, graph.contexts, model.topology.states)


def _mark(frames: np.ndarray, lattice: Lattice) -> None:
    path = lattice.best_path(GmmHmm.acoustic_scale)
    path, states = path[lattice.label[path] > 0], GmmHmm.topology.states
    codes = states * lattice.label[path, None] + np.arange(states)
    codes = np.repeat(codes, np.diff(lattice.edges[path]).ravel())
    frames[: len(codes)] = codes
