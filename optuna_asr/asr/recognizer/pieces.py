"""Finding where a recording has sound, and cutting what is long at its pauses.

Times here are in hundredths of a second.
"""

import itertools
import os
from collections.abc import Iterator

import numpy as np
import soundfile

from optuna_asr.asr.data.audit import Segment
from optuna_asr.asr.data.text import unreadable
from optuna_asr.errors import InputError

_WHOLE = 6000  # decoded in one piece
_SHORTEST, _LONGEST = 1000, 3000  # of each piece of a longer stretch
_SILENCE, _MARGIN = 300, 30  # a pause that is passed over, and what is kept of each end
_ABOVE_FLOOR = 2.0  # 6 dB
_ZERO = 1e-6


def pieces(segment: Segment, find_sound: bool) -> list[tuple[float, float]]:
    """Return the start and duration, in seconds, of each piece that is to be decoded."""
    start, rate = segment.utterance.start, segment.audio.rate
    if segment.seconds < 0.1 or not (find_sound or 100 * segment.seconds > _WHOLE):
        return [(start, segment.seconds)]
    step = round(rate / 100)
    level = _level(segment, step)

    def seconds(t: int) -> float:
        return segment.seconds if t == len(level) else t * step / rate

    spans = _sound(level) if find_sound else [(0, len(level))]
    cut = (pair for span in spans for pair in itertools.pairwise(_cuts(level, *span)))
    return [(start + seconds(a), seconds(b) - seconds(a)) for a, b in cut]


def _level(segment: Segment, step: int) -> np.ndarray:
    """Return the root mean square of each ``step`` samples."""
    audio, channel = segment.audio, segment.utterance.channel
    try:
        with soundfile.SoundFile(os.fsencode(audio.path)) as file:
            file.seek(round(segment.utterance.start * audio.rate))
            count = round(segment.seconds * audio.rate)
            blocks = file.blocks(1000 * step, frames=count, dtype="float32", always_2d=True)
            level = np.concatenate(
                [x[: len(x) // step * step, channel].reshape(-1, step).std(1) for x in blocks]
            )
    except soundfile.SoundFileError as error:
        raise unreadable(audio.path, error) from None
    if not np.isfinite(level).all():
        raise InputError(f"Cannot read {audio.path}: the audio is damaged.")
    return level


def _smoothed(level: np.ndarray, width: int) -> np.ndarray:
    return np.convolve(np.pad(level, width // 2, "edge"), np.full(width, 1 / width), "valid")


def _sound(level: np.ndarray) -> Iterator[tuple[int, int]]:
    """Yield the stretches between long silences: those near the noise floor, or at zero.

    Normalisation would blow silence up into something like speech.
    """
    heard = level > _ZERO
    smooth = _smoothed(level, 11)
    floor = np.quantile(level[heard], 0.05) if heard.any() else np.inf
    loud = np.flatnonzero(smooth > _ABOVE_FLOOR * floor)
    for run in np.split(loud, np.flatnonzero(np.diff(loud) > _SILENCE) + 1) if len(loud) else ():
        first = 0 if run[0] < _SILENCE else run[0] - _MARGIN
        end = len(level) if len(level) - run[-1] < _SILENCE else run[-1] + _MARGIN
        inside = first + np.flatnonzero(heard[first:end])
        # Zeros that pad a recording go too, but not the few that a codec leaves.
        yield (
            int(inside[0] if inside[0] - first > _MARGIN / 2 else first),
            int(inside[-1] + 1 if end - inside[-1] > _MARGIN / 2 else end),
        )


def _cuts(level: np.ndarray, first: int, end: int) -> list[int]:
    cuts = [first]
    while end - first > _WHOLE and end - cuts[-1] > _LONGEST:
        earliest, latest = cuts[-1] + _SHORTEST, min(cuts[-1] + _LONGEST, end - _SHORTEST)
        cuts.append(earliest + int(_smoothed(level[earliest:latest], _MARGIN + 1).argmin()))
    return [*cuts, end]
