"""Decision trees that tie HMM states by phonetic context (Young, Odell and Woodland, 1994)."""

import heapq
from dataclasses import dataclass
from typing import Self

import numpy as np

from optuna_asr.asr.graph.lexicon import BEGINS, ENDS, NOISE, POSITIONS, SILENCE

# Asking for more states than the data supports gives fewer.
MIN_FRAMES = 100  # in a leaf
_MIN_GAIN = 300.0  # in log-likelihood, from a split


@dataclass(frozen=True)
class Tree:
    """One tree for each state of each phone, rooted at node ``roots[phone, state]``.

    An inner node looks at column ``asks[node]`` of (left phone, position in word, right phone). It
    leads to ``child[node]`` if ``accepts[node, value]``, else to the node after that. In a leaf
    ``asks`` is -1 and ``child`` is the pdf.
    """

    roots: np.ndarray
    asks: np.ndarray
    accepts: np.ndarray
    child: np.ndarray
    pdf_phones: np.ndarray

    @classmethod
    def monophone(cls, phones: int, states: int) -> Self:
        pdfs = np.arange((phones - 1) * states)  # phone 0 is epsilon
        roots = np.vstack([np.zeros(states, int), pdfs.reshape(-1, states)])
        accepts = np.zeros((len(pdfs), max(phones, POSITIONS)), bool)
        return cls(roots, np.full(len(pdfs), -1), accepts, pdfs, 1 + pdfs // states)

    def __len__(self) -> int:
        return len(self.pdf_phones)

    def pdfs(self, contexts: np.ndarray) -> np.ndarray:
        """Return ``[len(contexts), states]`` pdfs for rows of (left phone, unit, right phone)."""
        values = _askable(contexts)
        node = self.roots[contexts[:, 1] // POSITIONS]
        while (inner := self.asks[node] >= 0).any():
            rows, at = np.nonzero(inner)[0], node[inner]
            node[inner] = self.child[at] + ~self.accepts[at, values[rows, self.asks[at]]]
        return self.child[node].astype(np.int32)


def _askable(contexts: np.ndarray) -> np.ndarray:
    return np.column_stack([contexts[:, 0], contexts[:, 1] % POSITIONS, contexts[:, 2]])


def grow_tree(contexts: np.ndarray, stats: np.ndarray, phones: int, leaves: int) -> Tree:
    """Split greedily, by the gain in likelihood, until there are ``leaves`` or no data to split.

    ``stats[context, state]`` holds the sums of x, x² and 1 over that state's frames.
    """
    states = stats.shape[1]
    base = Tree.monophone(phones, states)
    values, centre = _askable(contexts), contexts[:, 1] // POSITIONS
    floor = 0.01 * moments(stats.sum((0, 1)))[1]
    by_phone = np.zeros((base.accepts.shape[1], *stats.shape[1:]))
    np.add.at(by_phone, centre, stats)
    columns, questions = _questions(by_phone, floor)

    asks, accepts, child = list(base.asks), list(base.accepts), list(base.child)
    pdf_phones = list(base.pdf_phones)
    candidates: list[tuple[float, int, int, int, np.ndarray]] = []

    def consider(node: int, state: int, rows: np.ndarray) -> None:
        own = stats[rows, state]
        total = own.sum(0)
        if total[-1] < 2 * MIN_FRAMES:
            return
        yes = questions[np.arange(len(columns))[:, None], values[rows].T[columns]] @ own
        usable = np.flatnonzero(np.minimum(yes[:, -1], total[-1] - yes[:, -1]) >= MIN_FRAMES)
        if len(usable):
            after = _likelihood(yes[usable], floor) + _likelihood(total - yes[usable], floor)
            gain = after.max() - _likelihood(total, floor)
            if gain > _MIN_GAIN:
                heapq.heappush(candidates, (-gain, node, usable[after.argmax()], state, rows))

    for phone in range(max(SILENCE, NOISE) + 1, phones):
        rows = np.flatnonzero(centre == phone)
        for state in range(states):
            consider(base.roots[phone, state], state, rows[stats[rows, state, -1] > 0])
    while candidates and len(pdf_phones) < leaves:
        _, node, question, state, rows = heapq.heappop(candidates)
        pdf, first = child[node], len(asks)
        asks[node], accepts[node], child[node] = columns[question], questions[question], first
        asks += [-1, -1]
        accepts += [np.zeros_like(questions[question])] * 2
        child += [pdf, len(pdf_phones)]
        pdf_phones.append(pdf_phones[pdf])
        answer = questions[question, values[rows, columns[question]]]
        consider(first, state, rows[answer])
        consider(first + 1, state, rows[~answer])
    return Tree(base.roots, *map(np.array, (asks, accepts, child, pdf_phones)))


def moments(stats: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return means and variances from sums of (x, x², 1) along the last axis."""
    first, second = np.split(stats[..., :-1] / np.maximum(stats[..., -1:], 1e-10), 2, axis=-1)
    return first, second - first**2


def _likelihood(stats: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """Log-likelihood of the frames under their own diagonal Gaussian, up to a constant a frame."""
    return -0.5 * stats[..., -1] * np.log(np.maximum(moments(stats)[1], floor)).sum(-1)


def _questions(by_phone: np.ndarray, floor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each question's column and the values it accepts.

    Sets of phones come from the data: a left neighbour matters by how it ends and a right one by
    how it begins, so phones are clustered on those states, and on the middle one.
    """
    positions = np.arange(len(by_phone))
    middle = _clusters(by_phone[:, by_phone.shape[1] // 2], floor)
    sets = [
        np.vstack([middle, _clusters(by_phone[:, -1], floor)]),
        np.array([positions & BEGINS > 0, positions & ENDS > 0, positions == 0]),
        np.vstack([middle, _clusters(by_phone[:, 0], floor)]),
    ]
    sets = [np.unique(rows, axis=0) for rows in sets]
    return np.repeat(np.arange(3), [len(rows) for rows in sets]), np.vstack(sets)


def _clusters(stats: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """Merge the two groups that lose the least likelihood, again and again; return every group."""
    seen = stats[:, -1] > 0
    members = np.eye(len(stats), dtype=bool)[seen]
    stats = stats[seen] / stats[seen, -1:]  # a rare phone weighs as much as a common one
    own = _likelihood(stats, floor)
    loss = np.array([own[i] + own - _likelihood(row + stats, floor) for i, row in enumerate(stats)])
    np.fill_diagonal(loss, np.inf)
    groups, alive = list(members.copy()), np.ones(len(stats), bool)
    while alive.sum() > 2:
        i, j = np.unravel_index(loss.argmin(), loss.shape)
        members[i] |= members[j]
        stats[i] += stats[j]
        own[i], alive[j] = _likelihood(stats[i], floor), False
        merged = own[i] + own - _likelihood(stats[i] + stats, floor)
        loss[i] = loss[:, i] = np.where(alive, merged, np.inf)
        loss[j] = loss[:, j] = loss[i, i] = np.inf
        groups.append(members[i].copy())
    return np.array(groups)
