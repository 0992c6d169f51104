"""Finding where a recording has sound, and cutting what is long at its pauses.

Times here are in steps of a hundredth of a second.
"""

import itertools
from collections.abc import Iterator

import numpy as np

from optuna_asr.asr.frontend import loudness
from optuna_asr.asr.frontend.sound import Sound

_TOO_SHORT = 10  # to tell sound from silence
_LONGEST_WHOLE = 6000  # a longer stretch is cut into pieces
_LONGEST_PIECE = 3000  # the shortest is a third of this
_LONG_SILENCE = 300  # a pause that is passed over
_MARGIN = 30  # what is kept of each end of such a pause
_BLOCK = 6000  # read at a time
_FLOOR_QUANTILE = 0.05
_ABOVE_FLOOR = 2.0  # 6 dB
_DIGITAL_SILENCE = 1e-6
_SMOOTHING = 11

# Noise at an end is trimmed if it stays within this factor of one level for so long, and lies that
# far below the peak. Speech hardly ever does.
_STEADY_FACTOR = 1.5
_STEADY_STEPS = 50
_BELOW_PEAK = 2.0
_NOISE_MARGIN = 10  # what is kept of it, in case a word begins or ends faintly there


def pieces(sound: Sound, trim_noise: bool, longest: float | None = None) -> list[tuple[int, int]]:
    """Return the first sample and the end of each piece that is to be decoded.

    Long silences are passed over. With ``trim_noise``, so is shorter steady noise at either end.
    If ``longest`` is given, no piece has more seconds.
    """
    step = loudness.step_size(sound.rate)
    if len(sound) < _TOO_SHORT * step:
        return [(0, len(sound))]
    block_edges = [*range(0, len(sound), _BLOCK * step), len(sound)]
    blocks = (sound.read(first, end) for first, end in itertools.pairwise(block_edges))
    level = np.concatenate([loudness.levels(block, sound.rate) for block in blocks])

    def sample_at(time: int) -> int:
        return len(sound) if time == len(level) else time * step

    longest_whole = _LONGEST_WHOLE
    if longest:
        longest_whole = int(longest * sound.rate / step) - 1  # the last piece has part of a step
    stretches = list(_stretches_of_sound(level))
    if trim_noise:
        stretches = [_without_steady_ends(level, first, end) for first, end in stretches]
    return [
        (sample_at(first), sample_at(end))
        for stretch in stretches
        for first, end in itertools.pairwise(_cut_points(level, *stretch, longest_whole))
    ]


def _smoothed(level: np.ndarray, width: int) -> np.ndarray:
    return np.convolve(np.pad(level, width // 2, "edge"), np.full(width, 1 / width), "valid")


def _stretches_of_sound(level: np.ndarray) -> Iterator[tuple[int, int]]:
    """Yield the stretches between long silences, which are near the noise floor or at zero.

    Normalisation would amplify silence into something like speech.
    """
    nonzero = level > _DIGITAL_SILENCE
    if not nonzero.any():
        return
    floor = np.quantile(level[nonzero], _FLOOR_QUANTILE)
    loud = np.flatnonzero(_smoothed(level, _SMOOTHING) > _ABOVE_FLOOR * floor)
    if not len(loud):
        return
    for run in np.split(loud, np.flatnonzero(np.diff(loud) > _LONG_SILENCE) + 1):
        first = 0 if run[0] < _LONG_SILENCE else run[0] - _MARGIN
        end = len(level) if len(level) - run[-1] < _LONG_SILENCE else run[-1] + _MARGIN
        # Zeros that pad a recording go too, but not the few that a codec leaves.
        inside = first + np.flatnonzero(nonzero[first:end])
        if inside[0] - first > _MARGIN / 2:
            first = inside[0]
        if end - inside[-1] > _MARGIN / 2:
            end = inside[-1] + 1
        yield int(first), int(end)


def _without_steady_ends(level: np.ndarray, first: int, end: int) -> tuple[int, int]:
    smooth = _smoothed(level[first:end], _SMOOTHING)
    return first + _steady_steps(smooth), end - _steady_steps(smooth[::-1])


def _steady_steps(level: np.ndarray) -> int:
    """Return how many steps of steady noise can be trimmed from the start."""
    noise = np.median(level[:_STEADY_STEPS])
    if _BELOW_PEAK * noise > level.max():
        return 0
    changed = (level > noise * _STEADY_FACTOR) | (level < noise / _STEADY_FACTOR)
    changed[: _SMOOTHING // 2] = False  # there, smoothing repeats the first step
    steady = int(changed.argmax())
    return steady - _NOISE_MARGIN if steady >= _STEADY_STEPS else 0


def _cut_points(level: np.ndarray, first: int, end: int, longest_whole: int) -> list[int]:
    """Return ``first``, the quiet moments at which a long stretch is cut, and ``end``."""
    points = [first]
    longest = min(longest_whole, _LONGEST_PIECE)
    shortest = longest // 3
    while end - first > longest_whole and end - points[-1] > longest:
        earliest = points[-1] + shortest
        latest = min(points[-1] + longest, end - shortest)
        quietest = _smoothed(level[earliest:latest], _MARGIN + 1).argmin()
        points.append(earliest + int(quietest))
    return [*points, end]
