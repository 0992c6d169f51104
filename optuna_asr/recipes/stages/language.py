"""A corpus's lexicon and language model: checked if it has them, and made if it does not."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from optuna_asr.asr.data.text import check_size, normalise, unpunctuated, unreadable
from optuna_asr.asr.graph.arpa import clean_arpa, unigrams, write_arpa
from optuna_asr.asr.graph.lexicon import read_lexicon, spelling_lexicon
from optuna_asr.asr.graph.ngram import kneser_ney
from optuna_asr.errors import InputError
from optuna_asr.flow import File, digest, stage, workdir


@dataclass(frozen=True)
class Language:
    """A lexicon, and a checked copy of the LM cut down to the ``vocabulary`` that both have."""

    lexicon: File
    lm: File
    vocabulary: list[str]


@dataclass(frozen=True)
class Texts:
    words: list[tuple[str, ...]]
    key: str

    @classmethod
    def of(cls, words: list[tuple[str, ...]]) -> Self:
        return cls(words, digest(sorted(words)))


def input_file(path: Path) -> File:
    try:
        if path.is_char_device():
            raise OSError("it is a device")
        check_size(path)  # hashing it would take minutes
        return File.of(path)
    except OSError as error:
        raise unreadable(path, error) from None


def _one_word(text: str) -> str:
    """Fold as transcripts are folded. What is not one word there is none here."""
    words = unpunctuated([normalise(text)])
    return words[0] if len(words) == 1 else ""


@stage
def language(
    lexicon: File | None, lm: File | None, training: Texts, keep_punctuation: bool
) -> Language:
    fold, arpa = normalise if keep_punctuation else _one_word, workdir() / "lm.arpa"
    if lexicon:
        entries = read_lexicon(lexicon.path, fold)
    else:
        heard = (word for text in training.words for word in text)
        entries = spelling_lexicon(heard, map(fold, unigrams(lm.path)) if lm else ())
    if lm:
        clean_arpa(lm.path, entries.pronunciations, arpa, fold)
    else:
        write_arpa(kneser_ney(training.words, entries.pronunciations), arpa)
    if not (vocabulary := unigrams(arpa)):
        raise InputError(f"{lexicon and lexicon.path} has no word of the training transcripts.")
    entries.write(copy := workdir() / "lexicon.txt")
    return Language(File.of(copy), File.of(arpa), vocabulary)
