"""Language models for corpora that bring none in ARPA form."""

import math
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from pathlib import Path

from optuna_asr.asr.data.text import read_lines

Gram = tuple[str, ...]
Orders = dict[int, dict[Gram, tuple[float, float]]]  # log10 probability and back-off weight
NEVER = -99.0
_PRUNE_ABOVE = 500_000  # n-grams of one order, beyond which those seen once are dropped


def kneser_ney(
    texts: Iterable[Iterable[str]], vocabulary: Container[str], order: int = 3
) -> Orders:
    """Estimate an interpolated Kneser-Ney model (Chen and Goodman, 1998, equation 24)."""
    counts: dict[int, Counter[Gram]] = {n: Counter() for n in range(1, order + 1)}
    for text in texts:
        words = ("<s>", *(word for word in text if word in vocabulary), "</s>")
        for end in range(2, len(words) + 1):
            counts[min(end, order)][words[max(end - order, 0) : end]] += 1
    for n in range(order, 1, -1):  # a shorter n-gram counts the different words that precede it
        counts[n - 1].update(gram[1:] for gram in counts[n])

    total = counts[1].total()
    probability = {gram: count / total for gram, count in counts[1].items()}
    backoff: dict[Gram, float] = {}
    for n in range(2, order + 1):
        seen = Counter(counts[n].values())
        discount = min(max(seen[1] / max(seen[1] + 2 * seen[2], 1), 0.1), 0.9)
        least = 1 + (n == order and len(counts[n]) > _PRUNE_ABOVE)
        totals: Counter[Gram] = Counter()
        spare: dict[Gram, float] = {}
        for gram, count in counts[n].items():
            totals[gram[:-1]] += count
            spare[gram[:-1]] = spare.get(gram[:-1], 0) + (discount if count >= least else count)
        backoff |= {history: mass / totals[history] for history, mass in spare.items()}
        for gram, count in counts[n].items():
            if count >= least:
                own = (count - discount) / totals[gram[:-1]]
                probability[gram] = own + backoff[gram[:-1]] * probability[gram[1:]]
    orders: Orders = {1: {("<s>",): (NEVER, math.log10(backoff.get(("<s>",), 1)))}}
    for gram, value in sorted(probability.items(), key=lambda item: (len(item[0]), item[0])):
        orders.setdefault(len(gram), {})[gram] = math.log10(value), math.log10(backoff.get(gram, 1))
    return orders


def word_pairs(path: Path) -> Iterator[tuple[Gram, float, float]]:
    """Read RM's grammar as a bigram that never backs off. Under ``>WORD`` is what may follow it."""
    following: dict[str, list[str]] = {}
    current: list[str] = []  # what precedes the first word is a comment
    for _, line in read_lines(path):
        if line[0] == ">":
            current = following.setdefault(line[1:].strip().replace("SENTENCE-END", "<s>"), [])
        else:
            current.append(line.replace("SENTENCE-END", "</s>"))
    for word in dict.fromkeys([*following, *(x for own in following.values() for x in own)]):
        yield (word,), -math.log10(len(following)), NEVER
    for word, own in following.items():
        yield from (((word, other), -math.log10(len(own)), 0.0) for other in own)
