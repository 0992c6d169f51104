"""From the frames of letters or tokens to the times of words."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import regex

from optuna_asr.asr.data.text import UNSPACED
from optuna_asr.asr.frontend.loudness import STEPS_A_SECOND
from optuna_asr.asr.pretrained.network import FRAME_SHIFT, TimedText

_STEPS_A_FRAME = round(FRAME_SHIFT * STEPS_A_SECOND)
_QUIET = 0.05  # of a word's peak level: 26 dB
_PAUSE_STEPS = 25  # no word has a longer quiet within it
# In a script without spaces, a word is a character with whatever follows it up to the next.
_WORD = regex.compile(rf"\X(?:(?!{UNSPACED}|\s)\X)*")
_RUN = regex.compile(r"\S+")


class TimedWord(NamedTuple):
    """A word, its start and end in seconds, and whether it follows the last with no space."""

    text: str
    start: float
    end: float
    attached: bool


def timed_words(parts: Sequence[TimedText], levels: np.ndarray, offset: float) -> list[TimedWord]:
    """Join ``parts`` into words. ``levels`` is the loudness of audio that begins at ``offset``."""
    part_at = [part for part in parts for _ in part.text]
    words = []
    end = 0
    for word, attached in _words_in("".join(part.text for part in parts)):
        first = max(part_at[word.start()].first * _STEPS_A_FRAME, end)
        end = max(part_at[word.end() - 1].end * _STEPS_A_FRAME, first)
        steps = _loudest_run(levels, min(first, len(levels)), min(end, len(levels)))
        start, stop = (round(offset + step / STEPS_A_SECOND, 3) for step in steps)
        words.append(TimedWord(word[0], start, stop, attached))
    return words


def _words_in(text: str) -> Iterator[tuple[regex.Match[str], bool]]:
    for run in _RUN.finditer(text):
        words = _WORD.finditer(text, run.start(), run.end())
        yield from zip(words, itertools.chain([False], itertools.repeat(True)), strict=False)


def _loudest_run(levels: np.ndarray, first: int, end: int) -> tuple[int, int]:
    """Narrow some steps to the sound among them: a word's tokens also take the pauses around it."""
    if first == end:
        return first, end
    loud = first + np.flatnonzero(levels[first:end] >= _QUIET * levels[first:end].max())
    runs = np.split(loud, np.flatnonzero(np.diff(loud) > _PAUSE_STEPS) + 1)
    run = max(runs, key=lambda run: levels[run].sum())
    return int(run[0]), int(run[-1]) + 1
