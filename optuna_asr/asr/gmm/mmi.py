"""Boosted MMI for GMMs (Povey et al., "Boosted MMI for model and feature-space discriminative
training", 2008): lattices of the training speech, and what a model makes of them.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from optuna_asr.asr.data.features import Features
from optuna_asr.asr.decode import search_with
from optuna_asr.asr.gmm.mixtures import Mixtures
from optuna_asr.asr.gmm.model import Alignment, GmmHmm, transcript_lattices
from optuna_asr.asr.gmm.tree import Tree
from optuna_asr.asr.graph.lexicon import NOISE, POSITIONS, SILENCE
from optuna_asr.asr.graph.phone_graph import PhoneGraph
from optuna_asr.asr.graph.transcripts import TranscriptGraphs
from optuna_asr.asr.lattice.contrast import Boost, Contrasts, Occupancies, join, occupancies
from optuna_asr.asr.progress import Report
from optuna_asr.errors import InputError

ACOUSTIC_SCALE = 0.1
_BEAM, _LATTICE_BEAM, _MAX_ACTIVE = 10.0, 7.0, 1500
_NEGLIGIBLE = 0.01  # of a frame
_DISJOINT = 1.98  # both sides' occupancies of a frame sum to 1, and next to nothing has cancelled


def make_lattices(
    model: GmmHmm,
    features: Features,
    transcripts: TranscriptGraphs,
    rivals: PhoneGraph,
    folder: Path,
    report: Report,
) -> Contrasts:
    """Set each utterance's transcript against the paths that ``model`` finds through ``rivals``."""
    search = search_with(model, rivals.contexts)

    def utterances() -> Iterator[np.ndarray]:
        found = transcript_lattices(model, features, transcripts, lattice_beam=_LATTICE_BEAM)
        for _, emissions, numerator in found:
            denominator = search(rivals, emissions, _BEAM, _LATTICE_BEAM, _MAX_ACTIVE)
            yield join(numerator, denominator, len(transcripts.contexts))

    contexts = np.vstack([transcripts.contexts, rivals.contexts])
    lattices = Contrasts.write(utterances(), contexts, folder)
    if not len(lattices.links):
        raise InputError("No training utterance gives a lattice to train on.")
    report(0, skipped=int((np.diff(lattices.first) == 0).sum()))
    return lattices


class BoostedMmi:
    """The criterion for one tree. A frame with the wrong phone adds ``boost`` to a path's weight.

    As in Kaldi, silence is never wrong: boosting it would teach the model to insert words. A frame
    on which numerator and denominator have nothing in common is dropped: a wrong transcript or a
    search error there would pull the model without end.
    """

    def __init__(self, lattices: Contrasts, alignment: Alignment, tree: Tree, boost: float) -> None:
        self._lattices, self._pdfs = lattices, tree.pdfs(lattices.contexts)
        self._classes, self._alignment = tree.pdf_phones, alignment
        self._bonus = boost * (1 - np.eye(len(tree.roots), dtype=np.float32))
        self._bonus[[SILENCE, NOISE]] = 0

    def __call__(self, mixtures: Mixtures, part: Features, first: int, row: int) -> Occupancies:
        """Evaluate ``part``, which begins at utterance ``first`` and frame ``row`` of the split."""
        nothing = np.empty(0, np.int32)
        results = [Occupancies(0.0, nothing, nothing, np.empty(0, np.float32))]
        aligned = self._alignment.frames[row : row + len(part.frames)] // self._alignment.states
        phones = self._alignment.contexts[aligned, 1] // POSITIONS
        for i in range(len(part)):
            if len(links := self._lattices[first + i]):
                boost = Boost(self._classes, phones[part.rows(i)], self._bonus)
                emissions = mixtures.emissions(part[i])
                own = occupancies(links, self._pdfs, emissions, ACOUSTIC_SCALE, boost, _NEGLIGIBLE)
                results.append(own._replace(frames=own.frames + part.offsets[i]))
        objectives, *columns = zip(*results, strict=True)
        frames, pdfs, weights = map(np.concatenate, columns)
        kept = np.bincount(frames, np.abs(weights))[frames] < _DISJOINT
        return Occupancies(sum(objectives), frames[kept], pdfs[kept], weights[kept])
