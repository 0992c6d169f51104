"""Estimating an n-gram language model from transcripts, for corpora that have no LM."""

import math
from collections import Counter
from collections.abc import Container, Iterable

# These are plain tuples because a model has millions of them.
Gram = tuple[str, ...]  # an n-gram's words
Weights = tuple[float, float]  # an n-gram's log10 probability and log10 back-off weight
Entry = tuple[Gram, float, float]  # an n-gram and its weights, as on a line of an ARPA file
Orders = dict[int, dict[Gram, Weights]]  # a whole model: the n-grams of each order n

NEVER = -99.0  # ARPA's stand-in for log10(0)
_PRUNE_ABOVE = 500_000  # if the highest order has more n-grams, those seen once are dropped
_MIN_DISCOUNT = 0.1
_MAX_DISCOUNT = 0.9


def kneser_ney(
    texts: Iterable[Iterable[str]], vocabulary: Container[str], order: int = 3
) -> Orders:
    """Estimate an interpolated Kneser-Ney model (Chen and Goodman, 1998, equation 24).

    Args:
        texts: The words of each sentence, without ``<s>`` and ``</s>``.
        vocabulary: The words to model. Others are removed from the sentences.
        order: The length of the longest n-grams.
    """
    counts = _kneser_ney_counts(texts, vocabulary, order)
    unigram_total = counts[1].total()
    probability = {gram: count / unigram_total for gram, count in counts[1].items()}
    backoff: dict[Gram, float] = {}
    for n in range(2, order + 1):
        discount = _discount(counts[n])
        prune_singletons = n == order and len(counts[n]) > _PRUNE_ABOVE
        min_count = 2 if prune_singletons else 1

        # What discounting and pruning take from a history is its weight for the lower order.
        history_total: Counter[Gram] = Counter()
        freed_count: dict[Gram, float] = {}
        for gram, count in counts[n].items():
            history = gram[:-1]
            history_total[history] += count
            freed = discount if count >= min_count else count
            freed_count[history] = freed_count.get(history, 0) + freed
        for history, freed in freed_count.items():
            backoff[history] = freed / history_total[history]

        for gram, count in counts[n].items():
            if count >= min_count:
                history = gram[:-1]
                discounted = (count - discount) / history_total[history]
                probability[gram] = discounted + backoff[history] * probability[gram[1:]]
    return _as_log10_orders(probability, backoff)


def _kneser_ney_counts(
    texts: Iterable[Iterable[str]], vocabulary: Container[str], order: int
) -> dict[int, Counter[Gram]]:
    """Return the counts of the n-grams of each order.

    N-grams of the highest order, and those that begin with ``<s>``, count their occurrences. Any
    other counts the different words that precede it.
    """
    counts: dict[int, Counter[Gram]] = {n: Counter() for n in range(1, order + 1)}
    for text in texts:
        known_words = [word for word in text if word in vocabulary]
        sentence = ("<s>", *known_words, "</s>")
        for end in range(2, len(sentence) + 1):
            gram = sentence[max(end - order, 0) : end]
            counts[len(gram)][gram] += 1
    for n in range(order, 1, -1):
        counts[n - 1].update(gram[1:] for gram in counts[n])
    return counts


def _discount(counts: Counter[Gram]) -> float:
    """Return the discount n1 / (n1 + 2 n2), where n1 n-grams have count 1 and n2 have count 2."""
    count_of_counts = Counter(counts.values())
    n1 = count_of_counts[1]
    n2 = count_of_counts[2]
    discount = n1 / max(n1 + 2 * n2, 1)
    return min(max(discount, _MIN_DISCOUNT), _MAX_DISCOUNT)  # little text gives 0 or 1


def _as_log10_orders(probability: dict[Gram, float], backoff: dict[Gram, float]) -> Orders:
    """Convert to log10, and group the n-grams by order, each order sorted."""
    start = ("<s>",)  # it is never predicted, but it is a history
    orders: Orders = {1: {start: (NEVER, math.log10(backoff.get(start, 1)))}}
    for gram in sorted(probability, key=lambda gram: (len(gram), gram)):
        log_probability = math.log10(probability[gram])
        log_backoff = math.log10(backoff.get(gram, 1))
        orders.setdefault(len(gram), {})[gram] = (log_probability, log_backoff)
    return orders
