"""How much of a WER, or of a difference, is chance: the bootstrap of Bisani and Ney (2004)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

_DRAWS = 10_000


def _resampled_sums(rows: np.ndarray) -> np.ndarray:
    """Return the sum of the rows in each of many resamplings."""
    # Only how often each value is drawn matters, so the test set's size costs nothing.
    values, counts = np.unique(rows, axis=0, return_counts=True)
    drawn = np.random.default_rng(0).multinomial(len(rows), counts / len(rows), _DRAWS)
    return drawn @ values


def wer_interval(errors: Sequence[int], words: Sequence[int]) -> tuple[float, float]:
    """Return a WER's 95% interval, by resampling utterances with so many errors and words.

    Without any error, every resampling gives zero. The interval is then the exact binomial one.
    """
    if not any(errors):
        return 0.0, 100 * (1 - 0.025 ** (1 / sum(words)))
    drawn_errors, drawn_words = _resampled_sums(np.column_stack([errors, words])).T
    low, high = np.quantile(100 * drawn_errors / np.maximum(drawn_words, 1), [0.025, 0.975])
    return float(low), float(high)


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
        differences = np.subtract(after, before)
        changes = 100 * _resampled_sums(differences) / words
        p = 2 * (1 + min((changes >= 0).sum(), (changes <= 0).sum())) / (1 + _DRAWS)
        low, high = np.quantile(changes, [0.025, 0.975]).tolist()
        return cls(float(100 * differences.sum() / words), low, high, min(float(p), 1.0))

    def __str__(self) -> str:
        return f"{self.points:+.2f} points, 95% interval {self.low:+.2f} to {self.high:+.2f}"
