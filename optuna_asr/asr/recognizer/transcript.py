"""Recognised words with their times, and the files that hold them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from optuna_asr.asr.graph.lexicon import BEGINS, ENDS, SILENCE_UNIT
from optuna_asr.asr.lattice.lattice import Lattice

_CUE_CHARACTERS, _CUE_SECONDS, _CUE_PAUSE = 42, 6.0, 0.8


@dataclass(frozen=True)
class Word:
    """Times are in seconds from the start of the recording."""

    text: str
    start: float
    end: float


@dataclass(frozen=True)
class Transcript:
    words: tuple[Word, ...]

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    def ctm(self, recording: str) -> str:
        """Return NIST's time-marked lines. Their fields cannot hold spaces."""
        name = "_".join(recording.split())
        return "".join(
            f"{name} 1 {w.start:.2f} {w.end - w.start:.2f} {w.text}\n" for w in self.words
        )

    def srt(self) -> str:
        """Return SubRip subtitles of one line each, which also end at pauses."""
        return "".join(
            f"{n}\n{_clock(cue[0].start)} --> {_clock(cue[-1].end)}\n"
            f"{' '.join(word.text for word in cue)}\n\n"
            for n, cue in enumerate(self._cues(), 1)
        )

    def _cues(self) -> Iterator[list[Word]]:
        cue: list[Word] = []
        for word in self.words:
            if cue and (
                sum(len(w.text) + 1 for w in cue) + len(word.text) > _CUE_CHARACTERS
                or word.end - cue[0].start > _CUE_SECONDS
                or word.start - cue[-1].end > _CUE_PAUSE
            ):
                yield cue
                cue = []
            cue.append(word)
        yield from [cue] * bool(cue)


def _clock(seconds: float) -> str:
    minutes, ms = divmod(round(1000 * seconds), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{ms // 1000:02},{ms % 1000:03}"


def word_frames(
    lattice: Lattice, path: np.ndarray, contexts: np.ndarray, spelling: Sequence[str]
) -> list[tuple[str, int, int]]:
    """Return each word of a path, with the frames at which it begins and ends.

    Determinisation moves a word's label along the path, but its phones show where it lies.
    """
    words = [spelling[word] for word in lattice.links[path, 2] if word]
    units, edges = contexts[lattice.label[path], 1], lattice.edges[path]
    spoken = (lattice.label[path] > 0) & (units != SILENCE_UNIT)
    begins = edges[spoken & (units & BEGINS > 0), 0].tolist()
    last = int(edges[-1, -1]) if len(path) else 0
    ends = [*edges[spoken & (units & ENDS > 0), -1].tolist(), last]  # the audio may stop mid-word
    if len(begins) < len(words):  # a lexicon's word for silence, which has no phones to show
        begins += [ends[len(begins) - 1]] * (len(words) - len(begins))
        ends += [last] * len(words)
    return list(zip(words, begins, ends, strict=False))
