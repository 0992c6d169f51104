"""A corpus's lexicon and language model: checked if it has them, and made if it does not."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from optuna_asr.asr.data.text import (
    check_size,
    normalise,
    read_lines,
    spoken,
    unpunctuated,
    unreadable,
)
from optuna_asr.asr.data.text_rules import TextRules
from optuna_asr.asr.language.arpa import clean_arpa, unigrams, write_arpa
from optuna_asr.asr.language.lexicon import read_lexicon, spelling_lexicon
from optuna_asr.asr.language.ngram import kneser_ney
from optuna_asr.errors import InputError
from optuna_asr.flow import File, digest, stage, workdir

_MAX_TEXT_WORDS = 5_000_000


@dataclass(frozen=True)
class Language:
    """A lexicon, and a checked copy of the LM cut down to the ``vocabulary`` that both have."""

    lexicon: File
    lm: File
    vocabulary: list[str]


@dataclass(frozen=True)
class Texts:
    """Sentences as a stage's argument. Their order is not part of the key."""

    sentences: list[tuple[str, ...]]
    key: str

    @classmethod
    def of(cls, sentences: list[tuple[str, ...]]) -> Self:
        return cls(sentences, digest(sorted(sentences)))


def input_file(path: Path) -> File:
    """Return a user's file as a stage's argument, or say why it cannot be read."""
    try:
        if path.is_char_device():
            raise OSError("it is a device")
        check_size(path)  # hashing a huge one would take minutes
        return File.of(path)
    except OSError as error:
        raise unreadable(path, error) from None


def read_sentences(path: Path, rules: TextRules) -> list[tuple[str, ...]]:
    """Return the words of each line of a user's text, as those of a transcript would be."""
    sentences = []
    size = 0
    for _, line in read_lines(path):
        words = rules.words_of(spoken(line))
        size += len(words)
        if size > _MAX_TEXT_WORDS:
            raise InputError(
                f"{path} has over {_MAX_TEXT_WORDS:,} words. Make an ARPA model of it with a tool "
                "such as KenLM, and give that to --lm."
            )
        if words:
            sentences.append(tuple(map(sys.intern, words)))
    if not sentences:
        raise InputError(f"{path} has no words.")
    return sentences


def _as_in_transcripts(word: str) -> str:
    """Normalise a word and drop its punctuation. Return "" if that splits or removes it."""
    words = unpunctuated([normalise(word)])
    return words[0] if len(words) == 1 else ""


@stage
def language(
    lexicon: File | None, lm: File | None, training: Texts, keep_punctuation: bool
) -> Language:
    fold = normalise if keep_punctuation else _as_in_transcripts
    if lexicon:
        entries = read_lexicon(lexicon.path, fold)
    else:
        training_words = (word for sentence in training.sentences for word in sentence)
        lm_words = unigrams(lm.path) if lm else []
        entries = spelling_lexicon(training_words, map(fold, lm_words))

    arpa = workdir() / "lm.arpa"
    if lm:
        clean_arpa(lm.path, entries.pronunciations, arpa, fold)
    else:
        write_arpa(kneser_ney(training.sentences, entries.pronunciations), arpa)
    vocabulary = unigrams(arpa)
    if not vocabulary:
        name = lexicon.path if lexicon else "The lexicon"
        raise InputError(f"{name} has no word of the training transcripts.")

    clean_lexicon = workdir() / "lexicon.txt"
    entries.write(clean_lexicon)
    return Language(File.of(clean_lexicon), File.of(arpa), vocabulary)
