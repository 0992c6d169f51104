"""The forward and backward recursions in torch: for GPUs, and as a reference for the CPU version.

The frame number is a tensor, and every update is in place, so each frame launches the same kernels
on the same memory. On CUDA they are captured once as a graph and replayed, and nothing waits for
the device.

Values are jets, as explained in :mod:`.forward_backward`. Those of one frame are
``[rows, components, batch]``, where a row is a state, a pdf or a group of arcs.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from optuna_asr.asr.sequence.graph import Groups

# The stream and the graph of the latest capture on each device.
_captures: dict[torch.device, tuple["torch.cuda.Stream", "torch.cuda.CUDAGraph"]] = {}


def recursions(
    groups: Groups, final: Tensor, emitted: Tensor, length: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the jets of the occupancies and of the normalisers.

    After each frame, α is divided by its sum, the *normaliser*. That is a jet too, so the division
    keeps the values in range and the derivatives centred.

    Args:
        groups: The graph's arcs.
        final: ``[states, batch]``: the probability of ending in each state.
        emitted: ``[components, batch, frames, pdfs]``: the jets of the likelihoods.
        length: ``[batch]``: each utterance's number of frames.

    Returns:
        The occupancies γ, shaped like ``emitted``, and the ``[components, batch, frames + 1]``
        normalisers. The last normaliser is that of the final weights, and the others mean nothing
        past an utterance's end. The product of those that count is Z.
    """
    emitted = emitted.permute(2, 3, 0, 1).contiguous()
    n_frames, n_pdfs, n_components, batch_size = emitted.shape
    n_states = len(final)
    n_groups = len(groups.pdf)
    each_group = np.arange(n_groups)
    arc_group = np.repeat(each_group, np.diff(groups.first))
    sources_to_groups = _Sum(
        rows=arc_group,
        columns=groups.source,
        values=groups.probability,
        n_rows=n_groups,
        like=emitted,
    )
    groups_to_sources = _Sum(
        rows=groups.source,
        columns=arc_group,
        values=groups.probability,
        n_rows=n_states,
        like=emitted,
    )
    groups_to_targets = _Sum(
        rows=groups.target, columns=each_group, values=None, n_rows=n_states, like=emitted
    )
    groups_to_pdfs = _Sum(
        rows=groups.pdf, columns=each_group, values=None, n_rows=n_pdfs, like=emitted
    )
    group_target = torch.tensor(groups.target.astype(int)).to(length)
    group_pdf = torch.tensor(groups.pdf.astype(int)).to(length)

    t = length.new_zeros(1)
    alpha = emitted.new_zeros(n_states, n_components, batch_size)
    alpha[0, 0] = 1  # every path starts in state 0
    alphas = emitted.new_empty(n_frames, n_states, n_components, batch_size)  # before each frame
    normalisers = emitted.new_empty(n_frames, 1, n_components, batch_size)

    def at_frame_t(values: Tensor) -> Tensor:
        return values.index_select(0, t)[0]

    def forward_step() -> None:
        alphas.index_copy_(0, t, alpha[None])
        incoming = sources_to_groups(alpha)
        likelihood = at_frame_t(emitted).index_select(0, group_pdf)
        next_alpha = groups_to_targets(_multiply(incoming, likelihood))
        normaliser = next_alpha.sum(0, keepdim=True)
        normalisers.index_copy_(0, t, normaliser[None])
        # An utterance that has ended keeps its last α.
        torch.where(t < length, _divide(next_alpha, normaliser), alpha, out=alpha)
        t.add_(1)

    _repeat(forward_step, n_frames, emitted.device)

    final_normaliser = (alpha * final[:, None]).sum(0, keepdim=True)
    # The final weights are constants, so the other components of their jets are zero.
    final_jets = torch.nn.functional.pad(final[:, None], (0, 0, 0, n_components - 1))
    final_beta = _divide(final_jets, final_normaliser)
    beta = torch.zeros_like(alpha)
    gamma = torch.empty_like(emitted)

    def backward_step() -> None:
        # An utterance's β is zero until its last frame is reached.
        torch.where(t == length, final_beta, beta, out=beta)
        t.sub_(1)
        likelihood = _divide(at_frame_t(emitted), at_frame_t(normalisers)).where(t < length, 0)
        outgoing = _multiply(
            beta.index_select(0, group_target), likelihood.index_select(0, group_pdf)
        )
        incoming = sources_to_groups(at_frame_t(alphas))
        gamma.index_copy_(0, t, groups_to_pdfs(_multiply(incoming, outgoing))[None])
        beta.copy_(groups_to_sources(outgoing))

    _repeat(backward_step, n_frames, emitted.device)

    all_normalisers = torch.cat([normalisers[:, 0], final_normaliser])
    return gamma.permute(2, 3, 0, 1), all_normalisers.permute(1, 2, 0)


def _repeat(step: Callable[[], None], times: int, device: torch.device) -> None:
    """Call ``step`` ``times`` times. On CUDA, all but the first are replays of a captured graph."""
    if device.type != "cuda" or times <= 1:
        for _ in range(times):
            step()
        return

    step()  # kernels are loaded at their first launch, which a capture must not see

    # The default stream cannot be captured. Reusing the previous capture's stream and memory pool
    # keeps each capture from taking more memory.
    if device in _captures:
        stream, previous_graph = _captures[device]
        pool = previous_graph.pool()
    else:
        stream = torch.cuda.Stream(device)
        pool = None
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.stream(stream):
        graph.capture_begin(pool=pool)
        step()  # recorded, but not run
        graph.capture_end()
    _captures[device] = stream, graph

    for _ in range(times - 1):
        graph.replay()


class _Sum:
    """A sparse matrix, which maps a ``[columns, ...]`` tensor to its ``[rows, ...]`` weighted sums.

    Args:
        rows: The row of each entry.
        columns: The column of each entry.
        values: The value of each entry, or None if all are 1.
        n_rows: The number of rows.
        like: A tensor with the dtype and device to use.
    """

    def __init__(
        self,
        rows: np.ndarray,
        columns: np.ndarray,
        values: np.ndarray | None,
        n_rows: int,
        like: Tensor,
    ) -> None:
        by_row = np.argsort(rows, kind="stable")
        row_starts = np.searchsorted(rows[by_row], range(n_rows))
        self._columns = torch.tensor(columns[by_row].astype(int), device=like.device)
        self._row_starts = torch.tensor(row_starts, device=like.device)
        self._values = None if values is None else torch.tensor(values[by_row]).to(like)

    def __call__(self, x: Tensor) -> Tensor:
        # Each row of the matrix is a "bag" of weighted rows of x.
        sums = torch.embedding_bag(
            x.flatten(1), self._columns, self._row_starts, per_sample_weights=self._values
        )[0]
        return sums.view(-1, *x.shape[1:])


def _proper_subsets(n_components: int) -> list[tuple[int, int]]:
    """List the pairs (m, s) of components in which the bits of s are a proper subset of m's."""
    return [(m, s) for m in range(n_components) for s in range(m) if s & m == s]


def _multiply(a: Tensor, b: Tensor) -> Tensor:
    """Multiply two ``[rows, components, batch]`` tensors of jets, by the product rule."""
    product = a * b[:, :1]  # the terms in which s is m
    for m, s in _proper_subsets(a.shape[1]):
        product[:, m].addcmul_(a[:, s], b[:, m - s])
    return product


def _divide(values: Tensor, divisor: Tensor) -> Tensor:
    """Divide each row's jet by the jet ``divisor``, which is ``[1, components, batch]``.

    Where no path is left, the divisor is not positive, and 1 is used instead.
    """
    scale = divisor[:, :1].where(divisor[:, :1] > 0, 1)
    quotient = values / scale
    divisor = divisor / scale
    # Solve the product rule for each component of the quotient in turn, from the lowest.
    for m, s in _proper_subsets(values.shape[1]):
        quotient[:, m].addcmul_(quotient[:, s], divisor[:, m - s], value=-1)
    return quotient
