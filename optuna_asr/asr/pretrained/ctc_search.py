"""Prefix beam search over CTC's outputs, with a word LM (Hannun and others, 2014)."""

import functools
import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from optuna_asr.asr.pretrained.word_lm import START, WordLm

# These only steer the search. The weights that choose among its results are set on dev.
_LM_WEIGHT = 0.6
_WORD_BONUS = 1.5
_SYMBOL_MARGIN = 8.0  # nats: a symbol further behind its frame's best is not tried
_MOST_SYMBOLS = 8  # of a frame
_PREFIX_MARGIN = 16.0
_NEVER = -math.inf


class _Context(NamedTuple):
    """What the LM knows of a prefix: its whole words, their score, and the letters after them."""

    history: tuple[str, ...] = (START,)
    score: float = 0.0
    letters: str = ""


@dataclass(slots=True)
class _Prefix:
    """The log probabilities of a prefix's paths that end in a blank, and of those that do not."""

    context: _Context
    bonus: float
    blank: float = _NEVER
    symbol: float = _NEVER

    @property
    def total(self) -> float:
        return _log_add(self.blank, self.symbol)


class PrefixSearch:
    """Finds the likeliest texts.

    Args:
        symbols: What each output writes: a space between words, and "" for what is never written.
        blank: The number of CTC's blank.
        size: How many prefixes are kept.
        lm: Steers the search, if there is one.
    """

    def __init__(self, symbols: Sequence[str], blank: int, size: int, lm: WordLm | None) -> None:
        self._symbols = symbols
        self._blank = blank
        self._size = size
        self._lm = lm
        self._unused = [i for i, symbol in enumerate(symbols) if not symbol and i != blank]
        self._extended = functools.lru_cache(maxsize=1 << 16)(self._extend)

    def __call__(self, log_probs: np.ndarray) -> list[tuple[tuple[int, ...], float]]:
        """Return the best symbol sequences for ``[frames, symbols]``, with their CTC scores."""
        log_probs = log_probs.copy()
        log_probs[:, self._unused] = _NEVER
        best_symbols = np.argsort(-log_probs, axis=1)[:, :_MOST_SYMBOLS]
        best_scores = np.take_along_axis(log_probs, best_symbols, axis=1)
        prefixes: dict[tuple[int, ...], _Prefix] = {(): _Prefix(_Context(), bonus=0.0, blank=0.0)}
        for symbols, scores in zip(best_symbols.tolist(), best_scores.tolist(), strict=True):
            floor = scores[0] - _SYMBOL_MARGIN
            tried = [pair for pair in zip(symbols, scores, strict=True) if pair[1] > floor]
            prefixes = self._pruned(self._step(prefixes, tried))

        totals: dict[tuple[int, ...], float] = {}
        for tokens, prefix in prefixes.items():
            if tokens and self._symbols[tokens[-1]] == " ":
                tokens = tokens[:-1]
            totals[tokens] = _log_add(totals.get(tokens, _NEVER), prefix.total)
        return sorted(totals.items(), key=lambda item: -item[1])

    def _step(
        self, prefixes: dict[tuple[int, ...], _Prefix], tried: list[tuple[int, float]]
    ) -> dict[tuple[int, ...], _Prefix]:
        following: dict[tuple[int, ...], _Prefix] = {}

        def entry(tokens: tuple[int, ...], context: _Context, bonus: float) -> _Prefix:
            if tokens not in following:
                following[tokens] = _Prefix(context, bonus)
            return following[tokens]

        for tokens, prefix in prefixes.items():
            total = prefix.total
            for symbol, score in tried:
                if symbol == self._blank:
                    same = entry(tokens, prefix.context, prefix.bonus)
                    same.blank = _log_add(same.blank, total + score)
                    continue
                is_needless_space = self._symbols[symbol] == " " and not prefix.context.letters
                is_repeat = bool(tokens) and symbol == tokens[-1]
                if is_needless_space or is_repeat:
                    same = entry(tokens, prefix.context, prefix.bonus)
                    before = total if is_needless_space else prefix.symbol
                    same.symbol = _log_add(same.symbol, before + score)
                if not is_needless_space:
                    longer = entry((*tokens, symbol), *self._extended(prefix.context, symbol))
                    before = prefix.blank if is_repeat else total
                    longer.symbol = _log_add(longer.symbol, before + score)
        return following

    def _pruned(self, prefixes: dict[tuple[int, ...], _Prefix]) -> dict[tuple[int, ...], _Prefix]:
        ranked = ((prefix.total + prefix.bonus, tokens) for tokens, prefix in prefixes.items())
        best = heapq.nlargest(self._size, ranked)
        floor = best[0][0] - _PREFIX_MARGIN
        return {tokens: prefixes[tokens] for score, tokens in best if score > floor}

    def _extend(self, context: _Context, symbol: int) -> tuple[_Context, float]:
        """Return the context after one more symbol, and what the LM adds to its prefix's rank."""
        lm = self._lm
        text = self._symbols[symbol]
        if text != " ":
            letters = context.letters + text
            ahead = _LM_WEIGHT * lm.look_ahead(letters) + _WORD_BONUS if lm else 0.0
            return context._replace(letters=letters), context.score + ahead
        history, score, letters = context
        if lm:
            for word in lm.text_rules.words_of(letters):
                score += _LM_WEIGHT * lm.score(history, word) + _WORD_BONUS
                history = (*history, word)[-lm.order :]
        return _Context(history, score), score


def _log_add(a: float, b: float) -> float:
    if a < b:
        a, b = b, a
    return a if b == _NEVER else a + math.log1p(math.exp(b - a))
