"""Forward-backward over a batch of utterances, in torch, on any device.

With φ[t, p] = 1 where a path uses pdf p at frame t, it gives log Z, the occupancies γ = E[φ] and,
along a direction u, D(u) = Cov(φ, u·φ). The last comes from carrying pairs (p, p′) that multiply by
the product rule: the expectation semiring of Eisner (2002).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

_TOLERANCE = 1e-3  # on the sum of one frame's occupancies, which is 1 unless range ran out


@dataclass(frozen=True)
class FrameGraph:
    """An acceptor that starts in state 0 and whose every arc consumes one frame.

    Weights are natural logarithms. ``final`` is ``[states, 1]``, or has a column an utterance.
    """

    source: np.ndarray
    target: np.ndarray
    pdf: np.ndarray
    weight: np.ndarray
    final: np.ndarray


class Posteriors(NamedTuple):
    """``[batch]`` and ``[frames, pdfs, batch]`` results, zero past each utterance's end.

    ``mean`` is E[u·φ] and ``covariance`` is D(u), and mean nothing without a direction u.
    An utterance with no path through the graph is not ``valid``, and is zero.
    """

    log_total: Tensor
    occupancy: Tensor
    mean: Tensor
    covariance: Tensor
    valid: Tensor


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
        self._columns = torch.as_tensor(columns[order], device=like.device)
        self._offsets = torch.as_tensor(
            np.searchsorted(rows[order], range(size)), device=like.device
        )
        self._values = None if values is None else torch.as_tensor(values[order]).to(like)

    def __call__(self, x: Tensor) -> Tensor:
        # On the CPU this is faster than index_add, index_select or a CSR product.
        sums = torch.embedding_bag(
            x.flatten(1), self._columns, self._offsets, per_sample_weights=self._values
        )
        return sums[0].view(-1, *x.shape[1:])


def forward_backward(
    graph: FrameGraph, scores: Tensor, lengths: Sequence[int], direction: Tensor | None = None
) -> Posteriors:
    """Sum over the paths of each utterance, given log ``scores[frame, pdf, utterance]``.

    It works in ``scores``' precision, and again in float64 if that was too narrow.
    """
    result = _recursions(graph, scores, lengths, direction)
    if result.valid.all():
        return result
    if scores.dtype != torch.float64:
        return forward_backward(graph, scores.double(), lengths, direction)
    for values in result[:-1]:
        values[..., ~result.valid] = 0
    return result


def _times(a: Tensor, b: Tensor) -> Tensor:
    """Multiply ``[n, 1, batch]`` plain numbers, or ``[n, 2, batch]`` pairs."""
    product = a * b[:, :1]
    if a.shape[1] == 2:
        product[:, 1].addcmul_(a[:, 0], b[:, 1])
    return product


def _reciprocal(a: Tensor) -> Tensor:
    """Invert what :func:`_times` multiplies. Where all mass has died out, the result is 1."""
    inverse = 1 / a[:, :1].where(a[:, :1] > 0, 1)
    return inverse if a.shape[1] == 1 else torch.cat([inverse, -a[:, 1:] * inverse * inverse], 1)


@torch.no_grad()
def _recursions(
    graph: FrameGraph, scores: Tensor, lengths: Sequence[int], direction: Tensor | None
) -> Posteriors:
    frames, pdfs, batch = scores.shape
    states, device = len(graph.final), scores.device
    # Arcs that share target and pdf share their multiplication by the frame's score.
    keys, group = np.unique(graph.target * np.int64(pdfs) + graph.pdf, return_inverse=True)
    target, pdf = np.divmod(keys, pdfs)
    source, weight, each = graph.source.astype(np.int64), np.exp(graph.weight), np.arange(len(keys))
    into_groups = _Sum(group, source, weight, len(keys), scores)
    into_sources = _Sum(source, group, weight, states, scores)
    into_targets = _Sum(target, each, None, states, scores)
    into_pdfs = _Sum(pdf, each, None, pdfs, scores)
    from_targets, from_pdfs = (_Sum(each, x, None, len(keys), scores) for x in (target, pdf))
    length = torch.as_tensor(lengths, device=device)
    inside = torch.arange(frames, device=device)[:, None] < length

    peak = scores.amax(1, keepdim=True)
    emitted = (scores - peak).exp_().contiguous().unsqueeze(2)
    if direction is not None:
        emitted = torch.cat([emitted, emitted * direction.unsqueeze(2)], 2)

    # Rescaling each frame by a pair keeps p in range and also p′ centred, so neither loses digits.
    alpha = scores.new_zeros(frames + 1, states, emitted.shape[2], batch)
    alpha[0, 0, 0] = 1
    rescale = scores.new_empty(frames, 1, *alpha.shape[2:])
    for t in range(frames):
        mass = into_targets(_times(into_groups(alpha[t]), from_pdfs(emitted[t])))
        rescale[t] = _reciprocal(mass.sum(0, keepdim=True))
        alpha[t + 1] = _times(mass, rescale[t])

    final = torch.as_tensor(np.exp(graph.final)).to(scores).expand(states, batch).unsqueeze(1)
    last = alpha[length, :, :, torch.arange(batch, device=device)].permute(1, 2, 0)
    closing = _reciprocal((last * final).sum(0, keepdim=True))
    ending, ends = final * closing, set(lengths)

    beta, moments = torch.zeros_like(alpha[0]), torch.empty_like(emitted)
    for t in reversed(range(frames)):
        if t + 1 in ends:
            beta += ending * (length == t + 1)
        onward = _times(from_targets(_times(beta, rescale[t])), from_pdfs(emitted[t]))
        moments[t] = into_pdfs(_times(into_groups(alpha[t]), onward))
        beta = into_sources(onward)

    factors = torch.cat([rescale[:, 0], closing]).double()
    used = torch.cat([inside, inside.new_ones(1, batch)])
    log_total = (peak[:, 0].double() * inside).sum(0) - factors[:, 0].log().where(used, 0).sum(0)
    mean = -(factors[:, -1] / factors[:, 0]).where(used, 0).sum(0)
    occupancy, covariance = moments[:, :, 0], moments[:, :, -1]
    valid = ((occupancy.sum(1) - inside.to(scores)).abs() < _TOLERANCE).all(0)
    valid &= covariance.sum((0, 1)).isfinite()
    return Posteriors(log_total, occupancy, mean, covariance, valid)
