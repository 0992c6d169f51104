"""Recognised words with their times, and the files that hold them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from optuna_asr.asr.decoder.lattice import Lattice
from optuna_asr.asr.hmm.phones import BEGINS, ENDS, SILENCE_UNIT

# A subtitle ends before it would pass the first two, and at a pause that passes the third.
_CUE_CHARACTERS = 42
_CUE_SECONDS = 6.0
_CUE_PAUSE = 0.8


@dataclass(frozen=True)
class Word:
    """A recognised word. Times are in seconds from the start of the recording.

    In a script such as Chinese, a pretrained model's word is ``attached`` if no space precedes it.
    """

    text: str
    start: float
    end: float
    attached: bool = field(default=False, repr=False)


@dataclass(frozen=True)
class Transcript:
    """The words of one recording, in order."""

    words: tuple[Word, ...]

    @property
    def text(self) -> str:
        return _text_of(self.words)

    def ctm(self, recording: str) -> str:
        """Return NIST's time-marked lines. Spaces in the name become underscores."""
        name = "_".join(recording.split())
        return "".join(
            f"{name} 1 {word.start:.2f} {word.end - word.start:.2f} {word.text}\n"
            for word in self.words
        )

    def srt(self) -> str:
        """Return SubRip subtitles of one line each, which also end at pauses."""
        return "".join(
            f"{number}\n{_clock(cue[0].start)} --> {_clock(cue[-1].end)}\n{_text_of(cue)}\n\n"
            for number, cue in enumerate(self._cues(), 1)
        )

    def _cues(self) -> Iterator[list[Word]]:
        cue: list[Word] = []
        for word in self.words:
            if cue and not _continues(cue, word):
                yield cue
                cue = []
            cue.append(word)
        if cue:
            yield cue


def _text_of(words: Sequence[Word]) -> str:
    return "".join(word.text if word.attached else f" {word.text}" for word in words).lstrip(" ")


def _continues(cue: list[Word], word: Word) -> bool:
    characters = sum(len(earlier.text) + 1 for earlier in cue) + len(word.text)
    return (
        characters <= _CUE_CHARACTERS
        and word.end - cue[0].start <= _CUE_SECONDS
        and word.start - cue[-1].end <= _CUE_PAUSE
    )


def _clock(seconds: float) -> str:
    whole_seconds, milliseconds = divmod(round(1000 * seconds), 1000)
    minutes, whole_seconds = divmod(whole_seconds, 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours:02}:{minutes:02}:{whole_seconds:02},{milliseconds:03}"


def word_frames(
    lattice: Lattice, path: np.ndarray, contexts: np.ndarray
) -> list[tuple[int, int, int]]:
    """Return each word of a path, with the frames at which it begins and ends.

    Determinisation moves a word's label along the path, but its phones show where it lies.
    """
    words = [word for word in lattice.links[path, 2].tolist() if word]
    units = contexts[lattice.label[path], 1]
    edges = lattice.edges[path]
    spoken = (lattice.label[path] > 0) & (units != SILENCE_UNIT)
    firsts = edges[spoken & (units & BEGINS > 0), 0].tolist()
    ends = edges[spoken & (units & ENDS > 0), -1].tolist()
    last_frame = int(edges[-1, -1]) if len(path) else 0
    ends.append(last_frame)  # the audio may stop in the middle of a word
    # A lexicon's word for silence has no phones to show where it lies.
    if missing := max(len(words) - len(firsts), 0):
        firsts += [ends[len(firsts) - 1]] * missing
        ends += [last_frame] * len(words)
    return list(zip(words, firsts, ends, strict=False))
