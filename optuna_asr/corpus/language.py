"""A corpus's lexicon and language model: checked if it has them, and made if it does not."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from optuna_asr.asr.data.text import check_size, normalise, unpunctuated, unreadable
from optuna_asr.asr.language.arpa import clean_arpa, unigrams, write_arpa
from optuna_asr.asr.language.lexicon import read_lexicon, spelling_lexicon
from optuna_asr.asr.language.ngram import kneser_ney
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
