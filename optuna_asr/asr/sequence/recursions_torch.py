"""The forward and backward recursions in torch: for GPUs, and the reference for the CPU's.

The frame number is a tensor, so each frame's work is the same list of kernels. On CUDA that list
is captured once and replayed, and nothing waits for the device.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from optuna_asr.asr.sequence.graph import Groups

_captures: dict[torch.device, tuple["torch.cuda.Stream", "torch.cuda.CUDAGraph"]] = {}


def recursions(
    groups: Groups, final: Tensor, emitted: Tensor, length: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the jets of γ, and ``[jet, batch, frames + 1]`` sums whose product is Z.

    ``emitted`` is ``[jet, batch, frames, pdfs]``, and ``final`` is ``[states, batch]``. The last
    sum is that of the final weights; the others mean nothing past an utterance's ``length``.
    """
    emitted = emitted.permute(2, 3, 0, 1).contiguous()
    frames, pdfs, jet, batch = emitted.shape
    states, each = len(final), np.arange(len(groups.pdf))
    group = np.repeat(each, np.diff(groups.first))
    into_groups = _Sum(group, groups.source, groups.probability, len(each), emitted)
    into_sources = _Sum(groups.source, group, groups.probability, states, emitted)
    into_targets = _Sum(groups.target, each, None, states, emitted)
    into_pdfs = _Sum(groups.pdf, each, None, pdfs, emitted)
    target, pdf = (torch.tensor(x.astype(int)).to(length) for x in (groups.target, groups.pdf))

    t, mass = length.new_zeros(1), emitted.new_zeros(states, jet, batch)
    mass[0, 0] = 1
    alpha, sums = emitted.new_empty(frames, *mass.shape), emitted.new_empty(frames, 1, jet, batch)

    def now(values: Tensor) -> Tensor:
        return values.index_select(0, t)[0]

    def forward() -> None:
        alpha.index_copy_(0, t, mass[None])
        arrived = into_targets(_times(into_groups(mass), now(emitted).index_select(0, pdf)))
        total = arrived.sum(0, keepdim=True)
        sums.index_copy_(0, t, total[None])
        torch.where(t < length, _over(arrived, total), mass, out=mass)
        t.add_(1)

    _repeat(forward, frames, emitted.device)
    closing = (mass * final[:, None]).sum(0, keepdim=True)
    ending = _over(torch.nn.functional.pad(final[:, None], (0, 0, 0, jet - 1)), closing)
    beta, moments = torch.zeros_like(mass), torch.empty_like(emitted)

    def backward() -> None:
        torch.where(t == length, ending, beta, out=beta)
        t.sub_(1)
        scaled = _over(now(emitted), now(sums)).where(t < length, 0)
        onward = _times(beta.index_select(0, target), scaled.index_select(0, pdf))
        moments.index_copy_(0, t, into_pdfs(_times(into_groups(now(alpha)), onward))[None])
        beta.copy_(into_sources(onward))

    _repeat(backward, frames, emitted.device)
    return moments.permute(2, 3, 0, 1), torch.cat([sums[:, 0], closing]).permute(1, 2, 0)


def _repeat(step: Callable[[], None], times: int, device: torch.device) -> None:
    if device.type == "cuda" and times > 1:
        step()  # kernels are loaded at their first launch, which a capture must not see
        # The default stream cannot be captured. Sharing the last capture's stream and memory
        # keeps each from taking more.
        side, last = _captures.get(device) or (torch.cuda.Stream(device), None)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.stream(side):
            graph.capture_begin(pool=last.pool() if last else None)
            step()
            graph.capture_end()
        _captures[device] = side, graph
        step, times = graph.replay, times - 1
    for _ in range(times):
        step()


class _Sum:
    """A sparse matrix that multiplies ``[columns, ...]`` tensors."""

    def __init__(
        self,
        rows: np.ndarray,
        columns: np.ndarray,
        values: np.ndarray | None,
        size: int,
        like: Tensor,
    ) -> None:
        order = np.argsort(rows, kind="stable")
        self._columns = torch.tensor(columns[order].astype(int), device=like.device)
        self._offsets = torch.tensor(np.searchsorted(rows[order], range(size)), device=like.device)
        self._values = None if values is None else torch.tensor(values[order]).to(like)

    def __call__(self, x: Tensor) -> Tensor:
        sums = torch.embedding_bag(
            x.flatten(1), self._columns, self._offsets, per_sample_weights=self._values
        )
        return sums[0].view(-1, *x.shape[1:])


def _splits(jet: int) -> list[tuple[int, int]]:
    """List each component m with each of its subsets but m itself."""
    return [(m, s) for m in range(jet) for s in range(m) if s & m == s]


def _times(a: Tensor, b: Tensor) -> Tensor:
    """Multiply ``[n, jet, batch]`` jets."""
    product = a * b[:, :1]
    for m, s in _splits(a.shape[1]):
        product[:, m].addcmul_(a[:, s], b[:, m - s])
    return product


def _over(a: Tensor, b: Tensor) -> Tensor:
    """Divide by a single jet. Where all mass has died out, that counts as 1."""
    value = b[:, :1].where(b[:, :1] > 0, 1)
    quotient, b = a / value, b / value
    for m, s in _splits(a.shape[1]):
        quotient[:, m].addcmul_(quotient[:, s], b[:, m - s], value=-1)
    return quotient
