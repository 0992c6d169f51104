"""Aligning a hypothesis with its reference, word by word."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import kaldialign


class WordPair(NamedTuple):
    """Two aligned words. An insertion has no ``reference``, and a deletion no ``hypothesis``."""

    reference: str
    hypothesis: str


def count_errors(reference: Sequence[str], hypothesis: Sequence[str]) -> int:
    return kaldialign.edit_distance(reference, hypothesis)["total"]


def align_words(reference: Sequence[str], hypothesis: Sequence[str]) -> list[WordPair]:
    """Return an alignment with the fewest errors."""
    return [WordPair(*pair) for pair in kaldialign.align(reference, hypothesis, "")]


def mistakes(alignments: Iterable[list[WordPair]]) -> Counter[WordPair]:
    """Count each pair of words that differ."""
    pairs = (pair for alignment in alignments for pair in alignment)
    return Counter(pair for pair in pairs if pair.reference != pair.hypothesis)
