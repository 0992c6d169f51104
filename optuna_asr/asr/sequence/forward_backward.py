"""Forward-backward over a batch of utterances, with its first and second derivatives.

Let φ[t, p] be 1 where a path uses pdf p at frame t, and 0 elsewhere. Forward-backward gives log Z,
the log of the sum of all paths' weights, and the occupancies γ = E[φ].

Derivatives come from running the same recursions on *jets*, which are the expectation semirings of
Li and Eisner (2009). A jet is a value together with its derivatives along n directions. It has 2ⁿ
components, and component m is the derivative along the directions whose bits are set in m. With
the directions u and v, these are the value, ∂u, ∂v and ∂u∂v.

By the product rule, component m of a product of jets is the sum of a[s] b[m - s] over every s
whose bits are a subset of m's. The test for that is ``s & m == s``.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from optuna_asr.asr.sequence import recursions_numba, recursions_torch
from optuna_asr.asr.sequence.graph import FrameGraph

# A frame's occupancies sum to 1 within this, unless the recursions underflowed or overflowed.
_TOLERANCE = 1e-3


class Posteriors(NamedTuple):
    """The results of forward-backward. They are zero past the end of each utterance.

    Attributes:
        log_total: ``[batch]``: log Z.
        occupancy: ``[batch, frames, pdfs]``: γ.
        mean: ``[batch]``: E[u·φ], for the first direction u. Without one, it means nothing.
        derivative: ``[batch, frames, pdfs]``. With one direction u, it is the derivative of γ along
            u, which is Cov(φ, u·φ). With a second direction v, it is the derivative of that along
            v. Without a direction, it means nothing.
        valid: ``[batch]``: false for an utterance whose sums could not be computed, as when it has
            no path through the graph. All its other results are then zero.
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
    """Sum over each utterance's paths through a graph.

    It works in the precision of ``scores``, and again in float64 if any utterance is not valid.

    Args:
        graph: The graph, which all the utterances share.
        scores: ``[batch, frames, pdfs]``: log-likelihoods.
        lengths: Each utterance's number of frames.
        directions: Tensors shaped like ``scores``, along which to take derivatives.
    """
    batch_size, n_frames, n_pdfs = scores.shape
    if len(lengths) != batch_size or max(lengths) > n_frames or graph.groups.pdf.max() >= n_pdfs:
        raise ValueError(
            f"Scores of shape {tuple(scores.shape)} do not cover {len(lengths)} utterances of up "
            f"to {max(lengths)} frames, and {graph.groups.pdf.max() + 1} pdfs."
        )
    result = _posteriors(graph, scores, lengths, directions)
    if result.valid.all():
        return result
    if scores.dtype != torch.float64:
        return forward_backward(graph, scores.double(), lengths, *directions)
    for values in (result.log_total, result.occupancy, result.mean, result.derivative):
        values[~result.valid] = 0
    return result


def _posteriors(
    graph: FrameGraph, scores: Tensor, lengths: Sequence[int], directions: Sequence[Tensor]
) -> Posteriors:
    """Run forward-backward once. The results of an utterance that is not valid are arbitrary."""
    frame_max = scores.amax(2, keepdim=True)
    emitted = _likelihood_jets(scores, frame_max, directions)
    final = torch.tensor(graph.final).exp().to(scores).expand(-1, len(lengths))
    length = torch.tensor(lengths, device=scores.device)

    backend = recursions_numba if scores.is_cpu else recursions_torch
    gamma_jets, normaliser_jets = backend.recursions(graph.groups, final, emitted, length)
    occupancy = gamma_jets[0]
    derivative = gamma_jets[-1]

    # Z is the product of the normalisers: one for each frame, and one for the final weights.
    is_frame = torch.arange(scores.shape[1], device=scores.device) < length[:, None]
    is_factor = torch.nn.functional.pad(is_frame, (0, 1), value=True)
    normaliser_jets = normaliser_jets.double()
    normalisers = normaliser_jets[0]
    log_offset = frame_max[..., 0].double().masked_fill(~is_frame, 0).sum(1)
    log_total = log_offset + normalisers.log().masked_fill(~is_factor, 0).sum(1)

    # E[u·φ] is the derivative of log Z along u, which is component 1.
    component = 1 if directions else 0
    mean = (normaliser_jets[component] / normalisers).masked_fill(~is_factor, 0).sum(1)

    occupancy_error = (occupancy.sum(2) - is_frame.to(scores)).abs()
    valid = (occupancy_error < _TOLERANCE).all(1)
    if directions:
        valid &= (log_total + derivative.sum((1, 2))).isfinite()
    else:
        valid &= log_total.isfinite()
    return Posteriors(
        log_total=log_total, occupancy=occupancy, mean=mean, derivative=derivative, valid=valid
    )


def _likelihood_jets(scores: Tensor, frame_max: Tensor, directions: Sequence[Tensor]) -> Tensor:
    """Return the ``[components, batch, frames, pdfs]`` jets of exp(scores - frame_max)."""
    jets = scores.new_empty(2 ** len(directions), *scores.shape)
    torch.sub(scores, frame_max, out=jets[0]).exp_()
    for bit, direction in enumerate(directions):
        # To differentiate an exponential along a direction is to multiply it by that direction.
        n_filled = 2**bit
        torch.mul(jets[:n_filled], direction, out=jets[n_filled : 2 * n_filled])
    return jets
