"""Choosing among a search's readings with the help of a word LM."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from optuna_asr.asr.decoder.word_errors import count_errors
from optuna_asr.asr.pretrained.word_lm import WordLm

_LM_WEIGHTS = (0.0, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0, 1.3, 1.6, 2.0)
# The bonus of a word mostly has to make up for what the LM takes from it.
_NATS_A_WORD = (0.0, 2.0, 4.0, 6.0)


class Candidates(NamedTuple):
    """The readings of one piece: their words, and ``[model, LM, word count]`` for each."""

    words: list[tuple[str, ...]]
    scores: np.ndarray

    @classmethod
    def of(
        cls, words: list[tuple[str, ...]], scores: Sequence[float], lm: WordLm | None
    ) -> "Candidates":
        lm_scores = [lm.sentence_score(sentence) if lm else 0.0 for sentence in words]
        return cls(words, np.column_stack([scores, lm_scores, list(map(len, words))]))


@dataclass(frozen=True)
class LmWeights:
    """A reading's score is the model's, plus ``lm_weight`` times the LM's, less a word penalty."""

    lm_weight: float = 0.0
    penalty: float = 0.0

    def best(self, candidates: Candidates) -> int:
        return int((candidates.scores @ [1.0, self.lm_weight, -self.penalty]).argmax())

    def words(self, pieces: Sequence[Candidates]) -> tuple[str, ...]:
        return tuple(word for piece in pieces for word in piece.words[self.best(piece)])


def choose_weights(
    utterances: Sequence[Sequence[Candidates]], references: Sequence[Sequence[str]]
) -> LmWeights:
    """Return the weights with the fewest errors. The LM's weight is the least that gives those."""
    grid = [
        LmWeights(weight, penalty=round(0.0 - weight * nats, 3))
        for weight, nats in itertools.product(_LM_WEIGHTS, _NATS_A_WORD)
    ]
    errors = np.zeros(len(grid))
    for pieces, reference in zip(utterances, references, strict=True):
        chosen = [weights.words(pieces) for weights in grid]
        errors_of = {words: count_errors(reference, words) for words in set(chosen)}
        errors += [errors_of[words] for words in chosen]
    return grid[int(errors.argmin())]
