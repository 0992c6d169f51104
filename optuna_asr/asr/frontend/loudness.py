"""How loud audio is: from moment to moment, and where it holds speech."""

import numpy as np

STEPS_A_SECOND = 100
_MEDIAN_STEPS = 5  # a click is shorter than half of these
_SPEECH_RANGE = 0.1  # 20 dB: what is further below the peak does not count in the speech level
_LEAST_SHARE = 1e-6  # of the peak, so that some weight is left to normalise by


def step_size(rate: int) -> int:
    return round(rate / STEPS_A_SECOND)


def levels(samples: np.ndarray, rate: int) -> np.ndarray:
    """Return the standard deviation of the samples in each whole step."""
    size = step_size(rate)
    return samples[: len(samples) // size * size].reshape(-1, size).std(axis=1)


def _without_clicks(level: np.ndarray) -> np.ndarray:
    padded = np.pad(level, _MEDIAN_STEPS // 2, "symmetric")
    windows = np.lib.stride_tricks.sliding_window_view(padded, _MEDIAN_STEPS)
    return np.sort(windows, axis=1)[:, _MEDIAN_STEPS // 2]


def speech_level(samples: np.ndarray, rate: int) -> float:
    """Return the root mean square of the loud steps. Quiet around them does not change it."""
    level = _without_clicks(levels(samples, rate)).astype(np.float64)
    loud = level[level >= _SPEECH_RANGE * level.max()]
    return float(np.sqrt(np.mean(loud**2)))


def speech_weights(samples: np.ndarray, rate: int) -> np.ndarray:
    """Return a weight for each step: 1 at the peak, and a tenth of that 40 dB below."""
    level = _without_clicks(levels(samples, rate))
    if not level.max():
        return np.ones_like(level)
    return np.sqrt(np.maximum(level / level.max(), _LEAST_SHARE))
