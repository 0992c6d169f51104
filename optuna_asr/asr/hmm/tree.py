"""Decision trees that tie HMM states by phonetic context (Young, Odell and Woodland, 1994).

"Statistics" are the sums of (x, x², 1) over some frames x, side by side along an array's last axis.
The last entry is thus the number of frames.
"""

import heapq
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from optuna_asr.asr.hmm.phones import BEGINS, ENDS, NOISE, POSITIONS, SILENCE

# With these limits, a tree has fewer leaves than were asked for if the data is too small.
MIN_FRAMES = 100  # in a leaf
_MIN_GAIN = 300.0  # in log-likelihood, from a split


@dataclass(frozen=True)
class Tree:
    """A map from a phone in context and an HMM state to a pdf: one tree for each phone and state.

    An inner node asks about one column of (left phone, position in word, right phone).

    Attributes:
        roots: ``[phones, states]``: the root node of each tree.
        asks: ``[nodes]``: the column that a node asks about, or -1 in a leaf.
        accepts: ``[nodes, values]``: whether a node answers yes to each value of its column.
        child: ``[nodes]``: the node that yes leads to, while no leads to the one after it.
            In a leaf, this is the pdf.
        pdf_phones: ``[pdfs]``: the phone that each pdf belongs to.
    """

    roots: np.ndarray
    asks: np.ndarray
    accepts: np.ndarray
    child: np.ndarray
    pdf_phones: np.ndarray

    @classmethod
    def monophone(cls, phones: int, states: int) -> Self:
        """Return a tree that ignores context, with one pdf for each HMM state of each phone.

        Args:
            phones: The number of phones, including phone 0, which is epsilon and gets no pdf.
            states: The number of HMM states in a phone.
        """
        pdfs = np.arange((phones - 1) * states)
        epsilon_roots = np.zeros(states, int)
        return cls(
            roots=np.vstack([epsilon_roots, pdfs.reshape(-1, states)]),
            asks=np.full(len(pdfs), -1),
            accepts=np.zeros((len(pdfs), max(phones, POSITIONS)), bool),
            child=pdfs,
            pdf_phones=1 + pdfs // states,
        )

    def __len__(self) -> int:
        """Return the number of pdfs."""
        return len(self.pdf_phones)

    def pdfs(self, contexts: np.ndarray) -> np.ndarray:
        """Return ``[len(contexts), states]`` pdfs for rows of (left phone, unit, right phone)."""
        values = _context_values(contexts)
        nodes = self.roots[contexts[:, 1] // POSITIONS]
        # All contexts and states descend together, one level in each pass.
        while (is_inner := self.asks[nodes] >= 0).any():
            rows = np.nonzero(is_inner)[0]
            parents = nodes[is_inner]
            says_yes = self.accepts[parents, values[rows, self.asks[parents]]]
            yes_child = self.child[parents]
            nodes[is_inner] = np.where(says_yes, yes_child, yes_child + 1)
        return self.child[nodes].astype(np.int32)


def _context_values(contexts: np.ndarray) -> np.ndarray:
    """Return what questions ask about: rows of (left phone, position in word, right phone)."""
    return np.column_stack([contexts[:, 0], contexts[:, 1] % POSITIONS, contexts[:, 2]])


class _Split(NamedTuple):
    """The best way to split one leaf. Splits sort by falling gain, and then by node."""

    negative_gain: float
    node: int
    question: int
    state: int
    rows: np.ndarray  # the contexts that reach the leaf


def grow_tree(contexts: np.ndarray, stats: np.ndarray, phones: int, leaves: int) -> Tree:
    """Grow a tree from the monophone one, always taking the split that gains most likelihood.

    Silence and noise are never split.

    Args:
        contexts: Rows of (left phone, unit, right phone).
        stats: ``[contexts, states, 2 * dim + 1]``: the statistics of each HMM state in context.
        phones: The number of phones, including epsilon.
        leaves: The number of pdfs wanted. There are fewer if the data supports no more splits.
    """
    n_states = stats.shape[1]
    monophone = Tree.monophone(phones, n_states)
    values = _context_values(contexts)
    centre_phones = contexts[:, 1] // POSITIONS
    _, global_variance = moments(stats.sum((0, 1)))
    variance_floor = 0.01 * global_variance
    n_values = monophone.accepts.shape[1]
    phone_stats = np.zeros((n_values, n_states, stats.shape[2]))
    np.add.at(phone_stats, centre_phones, stats)
    question_columns, question_sets = _questions(phone_stats, variance_floor)
    each_question = np.arange(len(question_columns))[:, None]
    candidates: list[_Split] = []  # a heap

    def push_best_split(node: int, state: int, rows: np.ndarray) -> None:
        """Add a leaf's best split to the candidates, if it has one that is worth taking."""
        context_stats = stats[rows, state]
        leaf_stats = context_stats.sum(0)
        n_frames = leaf_stats[-1]
        if n_frames < 2 * MIN_FRAMES:
            return
        asked_values = values[rows].T[question_columns]  # [questions, rows]
        yes_stats = question_sets[each_question, asked_values] @ context_stats
        yes_frames = yes_stats[:, -1]
        usable = np.flatnonzero(np.minimum(yes_frames, n_frames - yes_frames) >= MIN_FRAMES)
        if not len(usable):
            return
        yes_likelihood = _log_likelihood(yes_stats[usable], variance_floor)
        no_likelihood = _log_likelihood(leaf_stats - yes_stats[usable], variance_floor)
        split_likelihood = yes_likelihood + no_likelihood
        gain = split_likelihood.max() - _log_likelihood(leaf_stats, variance_floor)
        if gain > _MIN_GAIN:
            question = usable[split_likelihood.argmax()]
            split = _Split(-gain, node=node, question=question, state=state, rows=rows)
            heapq.heappush(candidates, split)

    for phone in range(max(SILENCE, NOISE) + 1, phones):
        rows = np.flatnonzero(centre_phones == phone)
        for state in range(n_states):
            has_frames = stats[rows, state, -1] > 0
            push_best_split(monophone.roots[phone, state], state, rows[has_frames])

    asks = list(monophone.asks)
    accepts = list(monophone.accepts)
    child = list(monophone.child)
    pdf_phones = list(monophone.pdf_phones)
    while candidates and len(pdf_phones) < leaves:
        split = heapq.heappop(candidates)
        column = question_columns[split.question]
        accepted = question_sets[split.question]

        # The leaf becomes an inner node. Its yes child inherits its pdf; the other gets a new one.
        old_pdf = child[split.node]
        new_pdf = len(pdf_phones)
        yes_node = len(asks)
        asks[split.node] = column
        accepts[split.node] = accepted
        child[split.node] = yes_node
        for pdf in (old_pdf, new_pdf):
            asks.append(-1)
            accepts.append(np.zeros_like(accepted))
            child.append(pdf)
        pdf_phones.append(pdf_phones[old_pdf])

        says_yes = accepted[values[split.rows, column]]
        push_best_split(yes_node, split.state, split.rows[says_yes])
        push_best_split(yes_node + 1, split.state, split.rows[~says_yes])
    return Tree(
        roots=monophone.roots,
        asks=np.array(asks),
        accepts=np.array(accepts),
        child=np.array(child),
        pdf_phones=np.array(pdf_phones),
    )


def moments(stats: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return means and variances from sums of (x, x², 1) along the last axis."""
    counts = np.maximum(stats[..., -1:], 1e-10)
    mean, mean_square = np.split(stats[..., :-1] / counts, 2, axis=-1)
    return mean, mean_square - mean**2


def _log_likelihood(stats: np.ndarray, variance_floor: np.ndarray) -> np.ndarray:
    """Return the frames' log-likelihood under the diagonal Gaussian that is fitted to them.

    It leaves out a constant for each frame, which cancels in any split or merge.
    """
    _, variance = moments(stats)
    log_determinant = np.log(np.maximum(variance, variance_floor)).sum(-1)
    return -0.5 * stats[..., -1] * log_determinant


def _questions(
    phone_stats: np.ndarray, variance_floor: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the column that each question asks about, and a mask of the values it accepts.

    Sets of phones come from the data. A left neighbour matters by how it ends and a right one by
    how it begins, so phones are clustered on those states, and on the middle one.
    """
    middle_state = phone_stats.shape[1] // 2
    by_beginning = _cluster_phones(phone_stats[:, 0], variance_floor)
    by_middle = _cluster_phones(phone_stats[:, middle_state], variance_floor)
    by_end = _cluster_phones(phone_stats[:, -1], variance_floor)
    positions = np.arange(len(phone_stats))

    left_sets = np.vstack([by_middle, by_end])
    position_sets = np.array([(positions & BEGINS) > 0, (positions & ENDS) > 0, positions == 0])
    right_sets = np.vstack([by_middle, by_beginning])
    column_sets = [np.unique(sets, axis=0) for sets in (left_sets, position_sets, right_sets)]
    columns = np.repeat(np.arange(3), [len(sets) for sets in column_sets])
    return columns, np.vstack(column_sets)


def _cluster_phones(stats: np.ndarray, variance_floor: np.ndarray) -> np.ndarray:
    """Cluster phones bottom-up, and return every cluster that was formed as a mask over phones.

    Each step merges the two clusters that lose the least likelihood, until two are left.
    """
    has_frames = stats[:, -1] > 0
    members = np.eye(len(stats), dtype=bool)[has_frames]
    stats = stats[has_frames] / stats[has_frames, -1:]  # a rare phone weighs as much as any other
    likelihood = _log_likelihood(stats, variance_floor)

    def merge_losses(i: int) -> np.ndarray:
        """Return the likelihood lost by merging cluster ``i`` with each cluster."""
        return likelihood[i] + likelihood - _log_likelihood(stats[i] + stats, variance_floor)

    loss = np.array([merge_losses(i) for i in range(len(stats))])
    np.fill_diagonal(loss, np.inf)
    clusters = list(members.copy())
    is_active = np.ones(len(stats), bool)
    while is_active.sum() > 2:
        # Cluster i absorbs cluster j.
        i, j = map(int, np.unravel_index(loss.argmin(), loss.shape))
        members[i] |= members[j]
        stats[i] += stats[j]
        likelihood[i] = _log_likelihood(stats[i], variance_floor)
        is_active[j] = False
        loss[i] = loss[:, i] = np.where(is_active, merge_losses(i), np.inf)
        loss[j] = loss[:, j] = np.inf
        loss[i, i] = np.inf
        clusters.append(members[i].copy())
    return np.array(clusters)
