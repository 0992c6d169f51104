"""Cutting a long recording at its pauses."""

import itertools

import numpy as np
import soundfile

from optuna_asr.asr.data.audio import Audio
from optuna_asr.asr.data.text import unreadable

WHOLE = 60.0  # seconds that are decoded in one piece
_SHORTEST, _LONGEST = 1000, 3000  # hundredths of a second in each piece of a longer recording
_PAUSE = 30


def pieces(audio: Audio, channel: int, start: float, seconds: float) -> list[tuple[float, float]]:
    """Return the start and duration of each piece of a stretch of ``audio``."""
    if seconds <= WHOLE:
        return [(start, seconds)]
    step = round(audio.rate / 100)
    try:
        with soundfile.SoundFile(audio.path) as file:
            file.seek(round(start * audio.rate))
            count = round(seconds * audio.rate)
            blocks = file.blocks(1000 * step, frames=count, dtype="float32", always_2d=True)
            energy = np.concatenate(
                [x[: len(x) // step * step, channel].reshape(-1, step).var(1) for x in blocks]
            )
    except soundfile.SoundFileError as error:
        raise unreadable(audio.path, error) from None
    loudness, cuts = np.convolve(np.sqrt(energy), np.hanning(2 * _PAUSE), "same"), [0]
    while len(loudness) - cuts[-1] > _LONGEST:
        first = cuts[-1] + _SHORTEST
        last = min(cuts[-1] + _LONGEST, len(loudness) - _SHORTEST)
        cuts.append(first + int(loudness[first:last].argmin()))
    times = [*(cut * step / audio.rate for cut in cuts), seconds]
    return [(start + begin, end - begin) for begin, end in itertools.pairwise(times)]
