"""Telling whether a recipe's own front end still computes what its model was trained on.

Such a model keeps the features of one fixed signal. Unlike a hash of the code, those do not change
when the code is only tidied or moved.
"""

import tempfile
from pathlib import Path

import numpy as np

from optuna_asr.asr.frontend.features import Span
from optuna_asr.asr.frontend.pipeline import Pipeline, Source
from optuna_asr.asr.frontend.sound import Samples
from optuna_asr.errors import InputError

_SECONDS = 2
_TOLERANCE = 0.01  # of the features' deviation: far above another processor's rounding


def probe_features(front_end: Pipeline) -> np.ndarray:
    """Return the features of a swelling, rising tone with many harmonics.

    Exported models keep the result, so this signal must never change.
    """
    rate = front_end.extractor.rate
    time = np.arange(_SECONDS * rate) / rate
    cycles = 97 * time + 53 * time**2
    harmonics = sum(np.sin(2 * np.pi * n * cycles) / n for n in range(1, 80))
    samples = (0.05 * (1.2 + np.sin(2 * np.pi * 3 * time)) * harmonics).astype(np.float32)

    def fail(span: Span, error: InputError) -> None:
        raise error

    source = Source(Span("probe", speaker=""), open=lambda: Samples(samples, rate))
    with tempfile.TemporaryDirectory() as scratch:
        return np.array(front_end.run([source], Path(scratch), whole=True, on_error=fail).frames)


def repeatable_probe(front_end: Pipeline) -> np.ndarray | None:
    """Return the probe's features, or None if the front end is too random to be known by them."""
    features = probe_features(front_end)
    return features if gives(front_end, features, _TOLERANCE / 10) else None


def gives(front_end: Pipeline, expected: np.ndarray, tolerance: float = _TOLERANCE) -> bool:
    """Say whether the front end turns the probe into the ``expected`` features."""
    found = probe_features(front_end)
    if found.shape != expected.shape:
        return False
    return bool(np.sqrt(np.mean((found - expected) ** 2)) <= tolerance * expected.std())
