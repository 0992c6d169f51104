"""Checking ARPA language models.

kaldilm aborts the interpreter on a malformed file and misreads CRLF, so it only ever sees the copy
written here.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Container, Iterable, Iterator
from itertools import takewhile
from pathlib import Path

from optuna_asr.asr.data.text import UNKNOWN, normalise, read_lines
from optuna_asr.asr.graph.ngram import NEVER, Gram, Orders, word_pairs
from optuna_asr.errors import InputError

MAX_NGRAMS = 30_000_000  # within the vocabulary; each costs about 2 kB to compile
_EDGES = {"<S>": "<s>", "</S>": "</s>"}


def clean_arpa(
    source: Path, vocabulary: Container[str], target: Path, fold: Callable[[str], str] = normalise
) -> None:
    """Copy the n-grams of ``source`` whose words, once folded, lie within ``vocabulary``."""
    orders: Orders = {}
    spellings: dict[str, str | None] = {}  # None: not in the vocabulary
    declared: Counter[int] = Counter()
    for gram, probability, backoff in _entries(source, declared):
        if len(gram) == 1:
            word = fold(gram[0])
            known_as = word if word in vocabulary else None
            spellings[gram[0]] = _EDGES.get(normalise(gram[0]), known_as)
        elif declared:
            _check_size(source, declared, len(orders.get(1, ())) / max(len(spellings), 1))
            declared = Counter()
        words = tuple(filter(None, map(spellings.get, gram)))
        if len(words) < len(gram) or "<s>" in words[1:] or "</s>" in words[:-1]:
            continue
        if len(words) == 1 or words[:-1] in orders.get(len(words) - 1, ()):
            grams = orders.setdefault(len(words), {})
            # Of spellings that differ only in case, the likeliest stands for the word.
            grams[words] = max(grams.get(words, (-math.inf, 0.0)), (probability, backoff))
    known = {gram[0] for gram in orders.get(1, ())}
    if missing := set(_EDGES.values()) - known:
        raise InputError(f"{source} has no 1-gram for {min(missing)}.")
    if len(known) == len(_EDGES):
        raise InputError(f"{source} has no word in common with the lexicon.")
    write_arpa(orders, target)


def _check_size(path: Path, declared: Counter[int], share_kept: float) -> None:
    """Refuse a model that is too large before reading its n-grams."""
    if (expected := sum(count * share_kept**n for n, count in declared.items())) > MAX_NGRAMS:
        raise InputError(
            f"{path} has about {expected:,.0f} n-grams within the lexicon, and the limit is "
            f"{MAX_NGRAMS:,}. Prune it."
        )


def write_unigram(texts: Iterable[str], vocabulary: Container[str], target: Path) -> None:
    """Write the words' shares of ``texts``, with all those outside ``vocabulary`` as one."""
    counts: Counter[str] = Counter()
    for text in texts:
        counts.update(word if word in vocabulary else UNKNOWN for word in text.split())
        counts["</s>"] += 1
    total = counts.total()
    grams: dict[Gram, tuple[float, float]] = {("<s>",): (NEVER, 0.0)}
    grams |= {(word,): (math.log10(count / total), 0.0) for word, count in counts.items()}
    write_arpa({1: grams}, target)


def write_arpa(orders: Orders, target: Path) -> None:
    with target.open("w", encoding="utf-8", newline="\n") as file:
        file.write("\\data\\\n")
        file.writelines(f"ngram {n}={len(grams)}\n" for n, grams in orders.items())
        for n, grams in orders.items():
            file.write(f"\n\\{n}-grams:\n")
            for gram, (probability, backoff) in grams.items():
                tail = f"\t{backoff}" if n < len(orders) else ""
                file.write(f"{probability}\t{' '.join(gram)}{tail}\n")
        file.write("\n\\end\\\n")


def unigrams(path: Path) -> list[str]:
    """Return a model's words, as it spells them."""
    grams = takewhile(
        lambda gram: len(gram) == 1, (entry[0] for entry in _entries(path, Counter()))
    )
    return sorted(word for (word,) in grams if normalise(word) not in _EDGES)


def _entries(path: Path, declared: Counter[int]) -> Iterator[tuple[Gram, float, float]]:
    """Yield each n-gram with its log10 probability and back-off weight, by rising order.

    The counts that the header gives are put into ``declared``.
    """
    if path.name.lower() == "wp_gram.txt":
        yield from word_pairs(path)
        return
    lines = read_lines(path)
    if not any(line.lower() == "\\data\\" for _, line in lines):
        raise InputError(f"{path} is not an ARPA language model: it has no \\data\\ line.")
    found: Counter[int] = Counter()
    order = 0
    for number, line in lines:
        if order and line[0] != "\\":
            found[order] += 1
            yield _entry(line, order, f"{path}:{number}")
        elif match := re.fullmatch(r"ngram\s+(\d{1,2})\s*=\s*(\d{1,12})", line.lower()):
            declared[int(match[1])] = int(match[2])
        elif (match := re.fullmatch(r"\\(\d{1,2})-grams:", line.lower())) and int(match[1]) > order:
            order = int(match[1])
        elif line.lower() == "\\end\\":
            break
        else:
            raise InputError(
                f"{path}:{number}: {line[:60]!r} does not belong here in an ARPA file."
            )
    else:
        raise InputError(f"{path} is truncated: it has no \\end\\ line.")
    for n in declared | found:
        if declared[n] != found[n]:
            raise InputError(f"{path} announces {declared[n]} {n}-grams but holds {found[n]}.")


def _entry(line: str, order: int, where: str) -> tuple[Gram, float, float]:
    fields = line.split()
    try:
        # ARPA writes a zero as -99; some tools write -inf.
        numbers = [max(float(x), NEVER) for x in (fields[0], *fields[order + 1 :])]
    except ValueError:
        numbers = []
    if len(fields) <= order or not 1 <= len(numbers) <= 2 or not all(x <= 99 for x in numbers):
        raise InputError(
            f"{where}: expected a log probability, {order} word(s) and an optional back-off "
            f"weight, but found {line[:60]!r}."
        )
    return tuple(fields[1 : order + 1]), numbers[0], numbers[1] if len(numbers) > 1 else 0.0
