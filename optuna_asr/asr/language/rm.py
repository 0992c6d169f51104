"""Resource Management's dictionary and word-pair grammar, which have formats of their own."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

from optuna_asr.asr.data.text import NumberedLines, read_lines
from optuna_asr.asr.language.ngram import NEVER, Entry

_STRESS_MARK = "+1"
_PLOSIVE_CLOSURE = re.compile(r"\b([bdgkpt])cl\b(\s+\1\b)?")  # `tcl`, with or without its `t`
_GLOTTAL_STOP = re.compile(r"\bq\b")
_SENTENCE_BOUNDARY = "SENTENCE-END"  # it stands for the start too


def is_dictionary(path: Path) -> bool:
    """Say whether ``path`` is RM's dictionary, by its name."""
    return path.name.lower() == "pcdsril.txt"


def read_dictionary_lines(path: Path) -> NumberedLines:
    """Yield the dictionary's entries as the ``WORD PHONE...`` lines of an ordinary lexicon.

    Stress and glottal stops are dropped, and a plosive's closure and release become one phone.
    """
    for number, line in read_lines(path):
        if not line[0].islower():  # a comment
            continue
        word, _, phones = line.replace(_STRESS_MARK, "").replace("\t", " ").partition(" ")
        phones = _PLOSIVE_CLOSURE.sub(r"\1", phones)
        phones = _GLOTTAL_STOP.sub("", phones)
        yield number, f"{word} {phones}"


def is_word_pair_grammar(path: Path) -> bool:
    """Say whether ``path`` is RM's word-pair grammar, by its name."""
    return path.name.lower() == "wp_gram.txt"


def read_word_pair_grammar(path: Path) -> Iterator[Entry]:
    """Yield the grammar as a bigram model that never backs off, the unigrams first.

    All the words that may follow a word are equally likely.
    """
    successors = _read_successors(path)
    words = list(successors)
    for next_words in successors.values():
        words += next_words
    for word in dict.fromkeys(words):  # each once, in order
        yield (word,), -math.log10(len(successors)), NEVER
    for word, next_words in successors.items():
        for next_word in next_words:
            yield (word, next_word), -math.log10(len(next_words)), 0.0


def _read_successors(path: Path) -> dict[str, list[str]]:
    """Return the words that may follow each word. The file lists them under a line ``>WORD``."""
    successors: dict[str, list[str]] = {}
    word = None  # the lines before the first word are a comment
    for _, line in read_lines(path):
        if line.startswith(">"):
            word = line[1:].strip().replace(_SENTENCE_BOUNDARY, "<s>")
            successors.setdefault(word, [])
        elif word is not None:
            successors[word].append(line.replace(_SENTENCE_BOUNDARY, "</s>"))
    return successors
