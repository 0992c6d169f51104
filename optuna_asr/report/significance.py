"""Whether two systems differ on a test set: the paired bootstrap of Bisani and Ney (2004)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

_DRAWS = 10_000


@dataclass(frozen=True)
class Change:
    """A change in WER, in points, with its 95% interval and a two-sided p-value."""

    points: float
    low: float
    high: float
    p: float

    @classmethod
    def between(cls, before: Sequence[int], after: Sequence[int], words: int) -> Self:
        """Resample utterances, given each one's errors under both systems."""
        values, counts = np.unique(np.subtract(after, before), return_counts=True)
        # Only how often each difference is drawn matters, so the test set's size costs nothing.
        drawn = np.random.default_rng(0).multinomial(counts.sum(), counts / counts.sum(), _DRAWS)
        changes = 100 * (drawn @ values) / words
        p = 2 * (1 + min((changes >= 0).sum(), (changes <= 0).sum())) / (1 + _DRAWS)
        low, high = np.quantile(changes, [0.025, 0.975]).tolist()
        return cls(float(100 * (counts @ values) / words), low, high, min(float(p), 1.0))

    def __str__(self) -> str:
        return f"{self.points:+.2f} points, 95% interval {self.low:+.2f} to {self.high:+.2f}"
