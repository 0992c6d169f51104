"""Which HMM state each frame belongs to."""

from dataclasses import dataclass

import numpy as np

from optuna_asr.asr.frontend.features import Features
from optuna_asr.asr.hmm.phones import NOISE, SILENCE
from optuna_asr.asr.hmm.tree import Tree


@dataclass(frozen=True)
class Alignment:
    """The phone in context and the HMM state of each frame of a split.

    Attributes:
        frames: ``label * states + state`` for each frame. Spans that were not aligned have -1.
        contexts: The left phone, the unit and the right phone of each label.
        states: The number of states in a phone's HMM.
    """

    frames: np.ndarray
    contexts: np.ndarray
    states: int

    def pdfs(self, tree: Tree) -> np.ndarray:
        """Return each frame's pdf, or -1."""
        return self._by_frame(tree.pdfs(self.contexts))

    def speech_pdfs(self, tree: Tree) -> np.ndarray:
        """Return :meth:`pdfs` with -1 for silence and noise, which say little of the speaker."""
        pdfs = tree.pdfs(self.contexts)
        pdfs[np.isin(tree.pdf_phones[pdfs], (SILENCE, NOISE))] = -1
        return self._by_frame(pdfs)

    def _by_frame(self, pdfs: np.ndarray) -> np.ndarray:
        return np.append(pdfs, np.int32(-1))[self.frames]  # a frame of -1 takes the last entry

    def aligned(self, features: Features) -> np.ndarray:
        """Return the indices of the spans that have an alignment."""
        with_frames = np.flatnonzero(features.lengths)
        return with_frames[self.frames[features.offsets[with_frames]] >= 0]

    def phones(self, rows: slice) -> tuple[np.ndarray, np.ndarray]:
        """Return the label and the first frame of each phone of the span that has these rows.

        It needs a topology in which every phone passes through all its states.
        """
        labels, states = np.divmod(self.frames[rows], self.states)
        first_frames = np.flatnonzero(np.diff(states, prepend=self.states) < 0)
        return labels[first_frames], first_frames
