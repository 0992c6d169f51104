"""Boosted MMI for GMMs: making lattices of the training speech, and evaluating a model on them.

See Povey et al., "Boosted MMI for model and feature-space discriminative training" (2008).
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from optuna_asr.asr.decoder.decode import search_with
from optuna_asr.asr.frontend.features import Features
from optuna_asr.asr.gmm.contrast import Boost, Contrasts, Occupancies, join, occupancies
from optuna_asr.asr.gmm.mixtures import Mixtures
from optuna_asr.asr.gmm.model import GmmHmm, transcript_lattices
from optuna_asr.asr.hmm.alignment import Alignment
from optuna_asr.asr.hmm.phones import NOISE, POSITIONS, SILENCE
from optuna_asr.asr.hmm.tree import Tree
from optuna_asr.asr.language.phone_graph import PhoneGraph
from optuna_asr.asr.language.transcripts import TranscriptGraphs
from optuna_asr.asr.progress import Report
from optuna_asr.errors import InputError

ACOUSTIC_SCALE = 0.1
_BEAM = 10.0
_LATTICE_BEAM = 7.0
_MAX_ACTIVE = 1500
_MIN_OCCUPANCY = 0.01  # smaller ones are left out

# In a frame, each side's occupancies sum to 1. Their differences thus have magnitudes that sum to
# nearly 2 only if numerator and denominator have next to nothing in common.
_DISJOINT = 1.98


def make_lattices(
    model: GmmHmm,
    features: Features,
    transcripts: TranscriptGraphs,
    rivals: PhoneGraph,
    folder: Path,
    report: Report,
) -> Contrasts:
    """Make the numerator and denominator lattices of each training utterance.

    Args:
        model: The model to search with.
        features: The training split.
        transcripts: The graph of each utterance's transcript, which gives its numerator.
        rivals: The decoding graph, which gives the denominators.
        folder: Where the lattices are written.
        report: Receives the number of utterances that were skipped for want of a complete path.
    """
    search = search_with(model, rivals.contexts)

    def links_of_each_utterance() -> Iterator[np.ndarray]:
        numerators = transcript_lattices(model, features, transcripts, lattice_beam=_LATTICE_BEAM)
        for _, emissions, numerator in numerators:
            denominator = search(
                rivals, emissions, beam=_BEAM, lattice_beam=_LATTICE_BEAM, max_active=_MAX_ACTIVE
            )
            yield join(numerator, denominator, label_shift=len(transcripts.contexts))

    contexts = np.vstack([transcripts.contexts, rivals.contexts])
    lattices = Contrasts.write(links_of_each_utterance(), contexts, folder)
    if not len(lattices.links):
        raise InputError("No training utterance gives a lattice to train on.")
    link_counts = np.diff(lattices.first)
    report(0, skipped=int((link_counts == 0).sum()))
    return lattices


class BoostedMmi:
    """The boosted MMI criterion, for any mixtures over the pdfs of one tree.

    As in Kaldi, silence never counts as a wrong phone: boosting it would teach the model to insert
    words. A frame on which numerator and denominator have nothing in common is dropped, because a
    wrong transcript or a search error there would pull the model without end.

    Args:
        lattices: The training split's lattices, from :func:`make_lattices`.
        alignment: The split's alignment, which gives each frame's reference phone.
        tree: The tree that maps the lattices' labels to pdfs.
        boost: Added to a path's log weight for each frame in which it has the wrong phone.
    """

    def __init__(self, lattices: Contrasts, alignment: Alignment, tree: Tree, boost: float) -> None:
        self._lattices = lattices
        self._alignment = alignment
        self._pdfs = tree.pdfs(lattices.contexts)
        self._pdf_phones = tree.pdf_phones
        n_phones = len(tree.roots)
        self._bonus = boost * (1 - np.eye(n_phones, dtype=np.float32))  # [phone, reference phone]
        self._bonus[[SILENCE, NOISE]] = 0

    def __call__(self, mixtures: Mixtures, part: Features, first: int, row: int) -> Occupancies:
        """Return the objective and occupancies of some utterances, with frames counted in ``part``.

        Args:
            mixtures: The model to evaluate.
            part: A run of consecutive utterances of the training split.
            first: The index in the split of the first utterance of ``part``.
            row: The index in the split of the first frame of ``part``.
        """
        alignment = self._alignment
        aligned_labels = alignment.frames[row : row + len(part.frames)] // alignment.states
        reference_phones = alignment.contexts[aligned_labels, 1] // POSITIONS

        # The lists begin with an empty array, because there may be no utterance with a lattice.
        objective = 0.0
        all_frames = [np.empty(0, np.int32)]
        all_pdfs = [np.empty(0, np.int32)]
        all_weights = [np.empty(0, np.float32)]
        for i in range(len(part)):
            links = self._lattices[first + i]
            if not len(links):
                continue
            boost = Boost(
                classes=self._pdf_phones,
                reference=reference_phones[part.rows(i)],
                bonus=self._bonus,
            )
            utterance = occupancies(
                links,
                pdfs=self._pdfs,
                emissions=mixtures.emissions(part[i]),
                acoustic_scale=ACOUSTIC_SCALE,
                boost=boost,
                threshold=_MIN_OCCUPANCY,
            )
            objective += utterance.objective
            all_frames.append(utterance.frames + part.offsets[i])
            all_pdfs.append(utterance.pdfs)
            all_weights.append(utterance.weights)

        frames = np.concatenate(all_frames)
        pdfs = np.concatenate(all_pdfs)
        weights = np.concatenate(all_weights)
        frame_magnitudes = np.bincount(frames, np.abs(weights))
        is_kept = frame_magnitudes[frames] < _DISJOINT
        return Occupancies(objective, frames[is_kept], pdfs[is_kept], weights[is_kept])
