"""Decoding a split, and counting its word errors."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

import kaldialign
import numpy as np

from optuna_asr.asr.data.features import Features
from optuna_asr.asr.gmm.tree import Tree
from optuna_asr.asr.graph.phone_graph import PhoneGraph
from optuna_asr.asr.lattice.emissions import Emissions
from optuna_asr.asr.lattice.lattice import Lattice
from optuna_asr.asr.lattice.search import BeamSearch
from optuna_asr.asr.lattice.topology import Topology

LATTICE_BEAM = 6.0
MAX_ACTIVE = 7000


class AcousticModel(Protocol):
    topology: ClassVar[Topology]

    @property
    def tree(self) -> Tree: ...

    @property
    def acoustic_scale(self) -> float:
        """The weight of its scores against the LM's at which to search."""

    def emissions(self, features: Features, device: str) -> Iterator[tuple[int, Emissions]]:
        """Yield every utterance's index and scores, in any order."""


@dataclass(frozen=True)
class Weights:
    """A path costs ``lm_weight * (graph cost + penalty * words) - log-likelihood``."""

    lm_weight: float
    penalty: float


@dataclass(frozen=True)
class Decoded:
    """Each utterance's hypothesis and errors under the best ``weights``.

    For the ``unfinished`` ones no path reached the grammar's end. ``seconds`` is the wall time of
    the acoustic model and the search.
    """

    weights: Weights
    hypotheses: list[str]
    errors: np.ndarray
    words: int
    unfinished: list[int]
    seconds: float

    @property
    def wer(self) -> float:
        return 100 * int(self.errors.sum()) / self.words


def search_with(model: AcousticModel, contexts: np.ndarray, look_ahead: bool = False) -> BeamSearch:
    """Return a search over graphs whose labels index ``contexts``."""
    phones = model.tree.pdf_phones if look_ahead else None
    return BeamSearch(model.tree.pdfs(contexts), model.topology, model.acoustic_scale, phones)


def weight_grid(model: AcousticModel) -> list[Weights]:
    """Return the weights to try on dev, nearest the search's own first, which thus win ties."""
    steps = sorted(range(-4, 5), key=abs)
    return [
        Weights(round(1.2**step / model.acoustic_scale, 3), penalty)
        for step in steps
        for penalty in (0.0, 0.5, -0.5, 1.0, 2.0)
    ]


def lattices(
    model: AcousticModel, features: Features, graph: PhoneGraph, beam: float, device: str
) -> Iterator[tuple[int, Lattice]]:
    search = search_with(model, graph.contexts, look_ahead=True)
    for i, emissions in model.emissions(features, device):
        yield i, search(graph, emissions, beam, LATTICE_BEAM, MAX_ACTIVE)


def decode(
    model: AcousticModel,
    features: Features,
    graph: PhoneGraph,
    words: Sequence[str],
    candidates: Sequence[Weights],
    beam: float,
    device: str = "cpu",
) -> Decoded:
    """Search once, and keep the ``candidates`` entry that leaves the fewest errors in all.

    An utterance for which no path is found counts, with all its words deleted.
    """
    errors = np.zeros((len(features), len(candidates)), np.int64)
    hypotheses: list[list[str]] = [[] for _ in range(len(features))]
    unfinished, seconds, resumed = [], 0.0, time.perf_counter()
    for i, lattice in lattices(model, features, graph, beam, device):
        seconds += time.perf_counter() - resumed
        if not (lattice.complete and len(features[i])):
            unfinished.append(int(i))
        found: dict[tuple[int, ...], tuple[str, int]] = {}
        for j, weights in enumerate(candidates):
            ids = tuple(lattice.best_words(1 / weights.lm_weight, weights.penalty))
            if ids not in found:
                spoken = [words[word] for word in ids]
                found[ids] = " ".join(spoken), word_errors(features.texts[i].split(), spoken)
            text, errors[i, j] = found[ids]
            hypotheses[i].append(text)
        resumed = time.perf_counter()
    best = int(errors.sum(0).argmin())
    total = sum(len(text.split()) for text in features.texts)
    chosen = [row[best] for row in hypotheses]
    return Decoded(candidates[best], chosen, errors[:, best], total, sorted(unfinished), seconds)


def word_errors(reference: Iterable[str], hypothesis: Iterable[str]) -> int:
    return kaldialign.edit_distance(reference, hypothesis)["total"]


def mistakes(references: Iterable[str], hypotheses: Iterable[str]) -> Counter[str]:
    """Count errors by ``"SAID HEARD"``, where an insertion or deletion leaves one side empty."""
    counts: Counter[str] = Counter()
    for reference, hypothesis in zip(references, hypotheses, strict=True):
        pairs = kaldialign.align(reference.split(), hypothesis.split(), "")
        counts.update(f"{said} {heard}" for said, heard in pairs if said != heard)
    return counts
