"""An n-gram model of words that also scores those outside its vocabulary."""

import functools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from optuna_asr.asr.data.text import normalise
from optuna_asr.asr.data.text_rules import TextRules
from optuna_asr.asr.language.ngram import Entry

START = "<s>"
END = "</s>"
# Natural log probabilities: that a word is unknown, and of each of its letters then.
_UNKNOWN_WORD = -3.0
_UNKNOWN_LETTER = -2.0
_HASH_FACTOR = 0x9E3779B97F4A7C15


@dataclass(frozen=True)
class WordLm:
    """A back-off model as sorted arrays. Its scores are natural logarithms.

    Attributes:
        words: The vocabulary.
        order: The length of the longest n-grams.
        hashes: A 64-bit hash of each n-gram's word numbers, ascending. Exported models hold these.
        weights: Each n-gram's log probability and back-off weight.
        text_rules: How text is made into its words.
    """

    words: list[str]
    order: int
    hashes: np.ndarray
    weights: np.ndarray
    text_rules: TextRules

    @classmethod
    def of(
        cls, entries: Iterable[Entry], text_rules: TextRules, lexicon: Iterable[str] = ()
    ) -> Self:
        """Take an ARPA file's entries, by rising order.

        The words of ``lexicon`` that those lack share the probability of an unknown word.
        """
        numbers: dict[str, int] = {}
        order = 1

        def rows() -> Iterable[tuple[int, tuple[float, float]]]:
            nonlocal order
            for gram, probability, backoff in entries:
                order = len(gram)
                words = [numbers.setdefault(word, len(numbers)) for word in gram]
                yield _hash(words), (probability, backoff)
            unseen = [word for word in lexicon if word not in numbers]
            for word in unseen:
                numbers[word] = len(numbers)
                score = max(_UNKNOWN_WORD - math.log(len(unseen)), _unknown(word))
                yield _hash([numbers[word]]), (score / math.log(10), 0.0)

        table = np.fromiter(rows(), dtype=[("hash", np.uint64), ("log10", np.float32, 2)])
        table = table[table["hash"].argsort()]
        weights = table["log10"] * np.float32(math.log(10))
        return cls(list(numbers), order, table["hash"].copy(), weights, text_rules)

    @functools.cached_property
    def _numbers(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words)}

    def _weights_of(self, gram: Sequence[str]) -> list[float] | None:
        if not all(word in self._numbers for word in gram):
            return None
        key = np.uint64(_hash(self._numbers[word] for word in gram))
        row = self.hashes.searchsorted(key)
        if row == len(self.hashes) or self.hashes[row] != key:
            return None
        return self.weights[row].tolist()

    def score(self, history: tuple[str, ...], word: str) -> float:
        """Return the log probability of ``word`` after ``history``."""
        history = history[max(len(history) + 1 - self.order, 0) :]
        backed_off = 0.0
        for first in range(len(history) + 1):
            if found := self._weights_of((*history[first:], word)):
                return backed_off + found[0]
            if first < len(history) and (context := self._weights_of(history[first:])):
                backed_off += context[1]
        return backed_off + _unknown(word)

    def sentence_score(self, words: Sequence[str]) -> float:
        sentence = (START, *words, END)
        return sum(self.score(sentence[:i], sentence[i]) for i in range(1, len(sentence)))

    def look_ahead(self, letters: str) -> float:
        """Return the best 1-gram score of any word that begins with ``letters``, known or not."""
        letters = normalise(letters)
        return max(self._best_by_prefix.get(letters, -math.inf), _unknown(letters))

    @functools.cached_property
    def _best_by_prefix(self) -> dict[str, float]:
        best = {"": 0.0}
        for score, word in sorted((self.score((), word), word) for word in self.words):
            best.update((word[:length], score) for length in range(1, len(word) + 1))
        return best


def _unknown(word: str) -> float:
    return _UNKNOWN_WORD + _UNKNOWN_LETTER * len(word)


def _hash(numbers: Iterable[int]) -> int:
    value = 1
    for number in numbers:
        value = (value + number + 1) * _HASH_FACTOR % 2**64
        value ^= value >> 32
    return value
