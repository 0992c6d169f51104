"""Forward-backward over a batch of utterances, with its first and second derivatives.

With φ[t, p] = 1 where a path uses pdf p at frame t, it gives log Z and the occupancies γ = E[φ].
Derivatives come from running the same recursions on *jets*: the expectation semirings of Li and
Eisner (2009). With n directions a jet has 2ⁿ components, and component m is the derivative along
the directions whose bits are set in m. A product's component m sums a[s] b[m - s] over the subsets
s of m.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from optuna_asr.asr.sequence import recursions_numba, recursions_torch
from optuna_asr.asr.sequence.graph import FrameGraph

_TOLERANCE = 1e-3  # on the sum of one frame's occupancies, which is 1 unless range ran out


class Posteriors(NamedTuple):
    """``[batch]`` and ``[batch, frames, pdfs]`` results, zero past each utterance's end.

    Along one direction u, ``mean`` is E[u·φ], and ``derivative`` is that of γ: D(u) = Cov(φ, u·φ).
    With a second direction v, ``derivative`` is that of D(u) along v. Without a direction the two
    mean nothing. An utterance with no path through the graph is not ``valid``, and is zero.
    """

    log_total: Tensor
    occupancy: Tensor
    mean: Tensor
    derivative: Tensor
    valid: Tensor


@torch.no_grad()
def forward_backward(
    graph: FrameGraph, scores: Tensor, lengths: Sequence[int], *directions: Tensor
) -> Posteriors:
    """Sum over the paths of each utterance, given log ``scores[utterance, frame, pdf]``.

    It works in ``scores``' precision, and again in float64 if that was too narrow.
    """
    batch, frames, pdfs = scores.shape
    if len(lengths) != batch or max(lengths) > frames or graph.groups.pdf.max() >= pdfs:
        raise ValueError(
            f"Scores of shape {tuple(scores.shape)} do not cover {len(lengths)} utterances of up "
            f"to {max(lengths)} frames, and {graph.groups.pdf.max() + 1} pdfs."
        )
    result = _sums(graph, scores, lengths, directions)
    if result.valid.all():
        return result
    if scores.dtype != torch.float64:
        return forward_backward(graph, scores.double(), lengths, *directions)
    for values in result[:-1]:
        values[~result.valid] = 0
    return result


def _sums(
    graph: FrameGraph, scores: Tensor, lengths: Sequence[int], directions: Sequence[Tensor]
) -> Posteriors:
    peak = scores.amax(2, keepdim=True)
    emitted = scores.new_empty(1 << len(directions), *scores.shape)
    torch.sub(scores, peak, out=emitted[0]).exp_()
    for bit, direction in enumerate(directions):
        torch.mul(emitted[: 1 << bit], direction, out=emitted[1 << bit : 2 << bit])
    final = torch.tensor(graph.final).exp().to(scores).expand(-1, len(lengths))
    length = torch.tensor(lengths, device=scores.device)

    # Each frame's mass is divided by its sum, a jet, so that derivatives stay centred too.
    backend = recursions_numba if scores.is_cpu else recursions_torch
    moments, sums = backend.recursions(graph.groups, final, emitted, length)

    inside = torch.arange(scores.shape[1], device=scores.device) < length[:, None]
    sums, used = sums.double(), torch.nn.functional.pad(inside, (0, 1), value=True)
    logs = peak[..., 0].double().masked_fill(~inside, 0), sums[0].log().masked_fill(~used, 0)
    log_total = logs[0].sum(1) + logs[1].sum(1)
    mean = (sums[min(1, len(directions))] / sums[0]).masked_fill(~used, 0).sum(1)
    valid = ((moments[0].sum(2) - inside.to(scores)).abs() < _TOLERANCE).all(1)
    valid &= (log_total + moments[-1].sum((1, 2)) if directions else log_total).isfinite()
    return Posteriors(log_total, moments[0], mean, moments[-1], valid)
