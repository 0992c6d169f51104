"""How a corpus's transcripts become the words that are trained on and scored."""

from collections.abc import Container
from dataclasses import dataclass

from optuna_asr.asr.data import text


@dataclass(frozen=True)
class TextRules:
    """A model keeps its corpus's rules, so that new references are scored as test was.

    Attributes:
        keep_punctuation: Take punctuation as part of words.
        by_character: Take each character of a script that is written without spaces as a word.
    """

    keep_punctuation: bool = False
    by_character: bool = False

    def words(self, tokens: tuple[str, ...]) -> tuple[str, ...]:
        if not self.keep_punctuation:
            tokens = text.unpunctuated(tokens)
        return text.by_character(tokens) if self.by_character else tokens

    def words_of(self, written: str) -> tuple[str, ...]:
        """Return the words of text that a model wrote, in any case and with any punctuation."""
        return self.reference(self.words(tuple(text.normalise(written).split())), vocabulary=())

    def reference(self, words: tuple[str, ...], vocabulary: Container[str]) -> tuple[str, ...]:
        """Drop tags such as ``[NOISE]``, which are nothing to recognise, unless they are words."""
        if self.keep_punctuation:
            return words
        return tuple(word for word in words if word in vocabulary or not text.TAG.fullmatch(word))
