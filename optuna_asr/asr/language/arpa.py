"""Reading, checking and writing ARPA language models.

kaldilm aborts the interpreter on a malformed file and misreads CRLF, so it only ever sees the copy
written here.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from pathlib import Path

from optuna_asr.asr.data.text import UNKNOWN, normalise, read_lines
from optuna_asr.asr.language import rm
from optuna_asr.asr.language.ngram import NEVER, Entry, Gram, Orders, Weights
from optuna_asr.errors import InputError

MAX_NGRAMS = 30_000_000  # within the vocabulary; each costs about 2 kB to compile
_MAX_LOG10 = 99  # of a probability or a back-off weight
_SENTENCE_MARKERS = {"<S>": "<s>", "</S>": "</s>"}  # ARPA's spellings, by their normalised ones
_COUNT_LINE = re.compile(r"ngram\s+(?P<order>\d{1,2})\s*=\s*(?P<count>\d{1,12})")
_SECTION_LINE = re.compile(r"\\(?P<order>\d{1,2})-grams:")


def clean_arpa(
    source: Path, vocabulary: Container[str], target: Path, fold: Callable[[str], str] = normalise
) -> None:
    """Check a language model, and write a copy with only the n-grams within ``vocabulary``.

    Args:
        source: An ARPA file, or RM's word-pair grammar.
        vocabulary: The words to keep, as ``fold`` spells them.
        target: Where to write the copy, in ARPA format.
        fold: Normalises each of the model's words.
    """
    orders = _read_within_vocabulary(source, vocabulary, fold)
    words = {word for (word,) in orders.get(1, ())}
    markers = set(_SENTENCE_MARKERS.values())
    missing_markers = markers - words
    if missing_markers:
        raise InputError(f"{source} has no 1-gram for {min(missing_markers)}.")
    if words == markers:
        raise InputError(f"{source} has no word in common with the lexicon.")
    write_arpa(orders, target)


def _read_within_vocabulary(
    path: Path, vocabulary: Container[str], fold: Callable[[str], str]
) -> Orders:
    """Read a model with its words folded, dropping the n-grams that a decoder could not use."""
    reader = _ModelReader(path)
    orders: Orders = {}
    folded: dict[str, str | None] = {}  # for each of the model's words; None if it is dropped
    size_checked = False
    for gram, probability, backoff in reader.entries():
        order = len(gram)
        if order == 1:
            folded[gram[0]] = _fold_word(gram[0], vocabulary, fold)
        elif not size_checked:  # the unigrams have all been read
            share_kept = len(orders.get(1, ())) / max(len(folded), 1)
            _check_size(path, reader.declared_counts, share_kept)
            size_checked = True

        words = tuple(filter(None, map(folded.get, gram)))
        if len(words) < order:  # a word is outside the vocabulary
            continue
        if "<s>" in words[1:] or "</s>" in words[:-1]:  # it spans two sentences
            continue
        if order > 1 and words[:-1] not in orders.get(order - 1, ()):  # its history is missing
            continue
        grams = orders.setdefault(order, {})
        weights = (probability, backoff)
        # Of the n-grams that fold to the same words, the likeliest is kept.
        if words not in grams or weights > grams[words]:
            grams[words] = weights
    return orders


def _fold_word(word: str, vocabulary: Container[str], fold: Callable[[str], str]) -> str | None:
    """Return a word as the copy spells it, or None if it is outside the vocabulary."""
    marker = _SENTENCE_MARKERS.get(normalise(word))
    if marker:
        return marker
    folded = fold(word)
    return folded if folded in vocabulary else None


def _check_size(path: Path, declared_counts: Counter[int], share_kept: float) -> None:
    """Refuse a model that will be too large, before its higher orders are read.

    If ``share_kept`` of the words are kept, about ``share_kept ** n`` of the n-grams will be.
    """
    expected = sum(count * share_kept**n for n, count in declared_counts.items())
    if expected > MAX_NGRAMS:
        raise InputError(
            f"{path} has about {expected:,.0f} n-grams within the lexicon, and the limit is "
            f"{MAX_NGRAMS:,}. Prune it."
        )


def write_unigram(texts: Iterable[str], vocabulary: Container[str], target: Path) -> None:
    """Write an unsmoothed unigram model of ``texts`` to the ARPA file ``target``.

    Words outside ``vocabulary`` are counted as ``<UNK>``.
    """
    counts: Counter[str] = Counter()
    for text in texts:
        counts.update(word if word in vocabulary else UNKNOWN for word in text.split())
        counts["</s>"] += 1
    total = counts.total()
    grams: dict[Gram, Weights] = {("<s>",): (NEVER, 0.0)}
    for word, count in counts.items():
        grams[(word,)] = (math.log10(count / total), 0.0)
    write_arpa({1: grams}, target)


def write_arpa(orders: Orders, target: Path) -> None:
    """Write a model in ARPA format. The highest order is written without back-off weights."""
    with target.open("w", encoding="utf-8", newline="\n") as file:
        file.write("\\data\\\n")
        for n, grams in orders.items():
            file.write(f"ngram {n}={len(grams)}\n")
        for n, grams in orders.items():
            file.write(f"\n\\{n}-grams:\n")
            has_backoff = n < len(orders)
            for gram, (probability, backoff) in grams.items():
                backoff_field = f"\t{backoff}" if has_backoff else ""
                file.write(f"{probability}\t{' '.join(gram)}{backoff_field}\n")
        file.write("\n\\end\\\n")


def entries(path: Path) -> Iterator[Entry]:
    """Yield each n-gram with its log10 probability and back-off weight, by rising order."""
    return _ModelReader(path).entries()


def unigrams(path: Path) -> list[str]:
    """Return a model's words as it spells them, sorted, without ``<s>`` and ``</s>``."""
    words = []
    for gram, _, _ in entries(path):
        if len(gram) > 1:
            break
        if normalise(gram[0]) not in _SENTENCE_MARKERS:
            words.append(gram[0])
    return sorted(words)


class _ModelReader:
    """Streams the n-grams of a language model's file, checking its format on the way.

    Attributes:
        declared_counts: The number of n-grams of each order, as the header gives it. It is
            filled in before the first n-gram is yielded.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.declared_counts: Counter[int] = Counter()

    def entries(self) -> Iterator[Entry]:
        """Yield each n-gram with its log10 probability and back-off weight, by rising order."""
        if rm.is_word_pair_grammar(self.path):
            return rm.read_word_pair_grammar(self.path)
        return self._arpa_entries()

    def _arpa_entries(self) -> Iterator[Entry]:
        path = self.path
        lines = read_lines(path)
        # This also consumes the free text that may precede the header.
        if not any(line.lower() == "\\data\\" for _, line in lines):
            raise InputError(f"{path} is not an ARPA language model: it has no \\data\\ line.")

        actual_counts: Counter[int] = Counter()
        order = 0  # of the current section; 0 in the header
        for number, line in lines:
            if order and line[0] != "\\":
                actual_counts[order] += 1
                yield _parse_entry(line, order, path, number)
                continue
            keyword_line = line.lower()
            declaration = _COUNT_LINE.fullmatch(keyword_line)
            section = _SECTION_LINE.fullmatch(keyword_line)
            if declaration:
                self.declared_counts[int(declaration["order"])] = int(declaration["count"])
            elif section and int(section["order"]) > order:
                order = int(section["order"])
            elif keyword_line == "\\end\\":
                self._check_counts(actual_counts)
                return
            else:
                raise InputError(
                    f"{path}:{number}: {line[:60]!r} does not belong here in an ARPA file."
                )
        raise InputError(f"{path} is truncated: it has no \\end\\ line.")

    def _check_counts(self, actual_counts: Counter[int]) -> None:
        for n in self.declared_counts | actual_counts:
            declared = self.declared_counts[n]
            actual = actual_counts[n]
            if declared != actual:
                raise InputError(f"{self.path} announces {declared} {n}-grams but holds {actual}.")


def _parse_entry(line: str, order: int, path: Path, number: int) -> Entry:
    """Parse ``PROBABILITY WORD... [BACKOFF]``, which is line ``number`` of ``path``."""
    fields = line.split()
    has_backoff = len(fields) == order + 2
    try:
        probability = float(fields[0])
        backoff = float(fields[-1]) if has_backoff else 0.0
    except ValueError:
        probability = backoff = math.nan
    in_range = probability <= _MAX_LOG10 and backoff <= _MAX_LOG10  # false for NaN too
    if not in_range or len(fields) not in (order + 1, order + 2):
        raise InputError(
            f"{path}:{number}: expected a log probability, {order} word(s) and an optional "
            f"back-off weight, but found {line[:60]!r}."
        )
    gram = tuple(fields[1 : order + 1])
    # ARPA writes the logarithm of zero as -99, but some tools write -inf.
    return gram, max(probability, NEVER), max(backoff, NEVER)
