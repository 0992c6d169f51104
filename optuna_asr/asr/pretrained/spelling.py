"""Forgiving a model that was never shown a corpus for spelling its words another way.

Whisper writes "5247" for "five two four seven", and "Mr." for "mister". Normalising both sides
would merge those four words into one, and the WER could not be set beside any other. So the
reference stays as it is, and the hypothesis is rewritten wherever it says the same.
"""

import functools
import itertools
import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import regex

from optuna_asr.asr.data.text import normalise
from optuna_asr.asr.decoder.word_errors import align_words, count_errors

Words = tuple[str, ...]
NORMALISER = "Whisper's text normaliser in transformers, and num2words"
SPELLINGS = "normalizer.json"  # in Whisper's folder
_LONGEST_PHRASE = 4  # words that the normaliser is asked about
_LONGEST_NUMBER = 15  # digits
_GROUP = regex.compile(r"\d+(?:,\d{3})+|\d+|[\p{L}\p{M}]+(?:'[\p{L}\p{M}]+)*")
_MARK = regex.compile(r"\p{M}")
_ORDINAL = regex.compile(r"(\d{1,9})(ST|ND|RD|TH)")


class Respeller:
    """Rewrites hypotheses in the spelling of their references.

    Args:
        folder: A model's. Whisper's has a list of British and American spellings.
        language: The code of the language.
    """

    def __init__(self, folder: Path, language: str) -> None:
        from transformers.models.whisper import english_normalizer  # slow to import

        self._language = language
        normaliser: Callable[[str], str] = english_normalizer.BasicTextNormalizer()
        if language == "en":
            spellings = folder / SPELLINGS
            mapping = json.loads(spellings.read_bytes()) if spellings.is_file() else {}
            normaliser = english_normalizer.EnglishTextNormalizer(mapping)
        self._normalised = functools.lru_cache(maxsize=1 << 16)(normaliser)

    def __call__(self, hypothesis: Words, reference: Words) -> Words:
        """Return words that say the same as ``hypothesis``, with no more errors."""
        pieces: list[Words] = [(word,) for word in hypothesis]
        for i in range(len(pieces)):
            pieces[i] = self._best_reading(pieces, i, reference)
        respelled = (
            self._with_reference_phrases(x, reference) for x in (hypothesis, _flat(pieces))
        )
        return min(respelled, key=lambda words: count_errors(reference, words))

    def _best_reading(self, pieces: list[Words], i: int, reference: Words) -> Words:
        """Read word ``i`` aloud, one group of digits or letters after the other."""
        (word,) = pieces[i]
        spells = any(len(a) == len(b) == 1 for a, b in itertools.pairwise(reference))
        if word in reference or (word.isalpha() and not spells):
            return (word,)
        before, after = _flat(pieces[:i]), _flat(pieces[i + 1 :])

        def errors(words: Words) -> int:
            return count_errors(reference, before + words + after)

        groups = [word] if _ORDINAL.fullmatch(word) else _GROUP.findall(word)
        choices = [list(self._readings(group, spells)) for group in groups]
        # Each group first takes the same kind of reading, and may then change to another.
        starts = (
            [readings[min(kind, len(readings) - 1)] for readings in choices] for kind in (0, 1)
        )
        chosen = min(starts, key=lambda start: errors(_flat(start)))
        for k, readings in enumerate(choices):
            chosen[k] = min(
                readings, key=lambda r: errors(_flat([*chosen[:k], r, *chosen[k + 1 :]]))
            )
        return min([(word,), _flat(chosen) or (word,)], key=errors)

    def _readings(self, group: str, spells: bool) -> Iterator[Words]:
        digits = group.replace(",", "")
        if ordinal := _ORDINAL.fullmatch(group):
            yield self._number(ordinal[1], "ordinal")
        elif not digits.isdecimal():
            yield (group,)
            if spells:
                yield tuple(group)
        else:
            yield from self._readings_of_digits(digits)

    def _readings_of_digits(self, digits: str) -> Iterator[Words]:
        one_by_one = _flat([self._number(digit) for digit in digits])
        yield one_by_one
        if len(digits) > _LONGEST_NUMBER:
            return
        whole = self._number(digits)
        yield whole
        yield self._number(digits, "ordinal")
        for odd in (0, 1):
            pairs = [digits[:odd], *(digits[i : i + 2] for i in range(odd, len(digits), 2))]
            yield _flat([self._number(pair) for pair in pairs if pair])
        if self._language == "en":
            yield tuple("OH" if word == "ZERO" else word for word in one_by_one)
            yield tuple(word for word in whole if word != "AND")
            yield self._number(digits, "year")

    def _number(self, digits: str, kind: str = "cardinal") -> Words:
        from num2words import num2words

        try:
            spelt = num2words(int(digits), lang=self._language, to=kind)
        except Exception:  # it lacks the language or the kind, and says so in many ways
            return (digits,)
        return tuple(_GROUP.findall(normalise(spelt)))

    def _with_reference_phrases(self, hypothesis: Words, reference: Words) -> Words:
        """In each run of errors, take the reference's phrases that normalise as ours do."""
        words: list[str] = []
        pairs = align_words(reference, hypothesis)
        for is_right, run in itertools.groupby(pairs, lambda p: p.reference == p.hypothesis):
            wanted, written = ([word for word in side if word] for side in zip(*run, strict=True))
            words += written if is_right else self._replaced(written, wanted)
        return tuple(words)

    def _replaced(self, written: list[str], wanted: list[str]) -> Iterator[str]:
        phrases = {self._key(phrase): phrase for phrase in _phrases(wanted)}
        phrases.pop("", None)  # the normaliser drops hesitations
        first = 0
        while first < len(written):
            ends = range(min(first + _LONGEST_PHRASE, len(written)), first, -1)
            end = next((end for end in ends if self._key(written[first:end]) in phrases), None)
            yield from phrases[self._key(written[first:end])] if end else [written[first]]
            first = end or first + 1

    def _key(self, phrase: Sequence[str]) -> str:
        text = " ".join(phrase)
        # The normaliser drops combining marks, which in Hindi or Thai are vowels and tones.
        return "".join(self._normalised(text).split() + _MARK.findall(text))


def _phrases(words: list[str]) -> Iterator[list[str]]:
    """Yield each short run of words, the longest first."""
    for length in range(_LONGEST_PHRASE, 0, -1):
        for first in range(len(words) - length + 1):
            yield words[first : first + length]


def _flat(pieces: Sequence[Words]) -> Words:
    return tuple(itertools.chain.from_iterable(pieces))
