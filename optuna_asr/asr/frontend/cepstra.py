"""Mel-frequency cepstra, which GMMs model."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from optuna_asr.asr.frontend.features import Features

CEPSTRA = 13


@dataclass(frozen=True)
class Cepstra:
    """Turns filterbanks into 13 cepstra, followed by their first and their second differences.

    Each difference is a regression over two frames either side.
    """

    def apply(self, features: Features, folder: Path) -> Features:
        filters = features.dimension
        angles = np.outer(np.arange(filters) + 0.5, np.arange(CEPSTRA)) * np.pi / filters
        dct = (np.cos(angles) * np.sqrt(2 / filters)).astype(np.float32)

        def convert(i: int) -> np.ndarray:
            static = np.pad(features[i] @ dct, ((4, 4), (0, 0)), mode="edge")
            delta = _slope(static)
            return np.hstack([static[4:-4], delta[2:-2], _slope(delta)])

        return features.mapped(folder, convert)


def _slope(x: np.ndarray) -> np.ndarray:
    return (x[3:-1] - x[1:-3] + 2 * (x[4:] - x[:-4])) / 10
