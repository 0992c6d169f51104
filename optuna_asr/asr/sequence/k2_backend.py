"""Export of graphs to k2, and forward-backward computed by k2.

k2 is optional. The user installs it, because its build must match their version of torch.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from optuna_asr.asr.sequence.forward_backward import Posteriors, forward_backward
from optuna_asr.asr.sequence.graph import FrameGraph
from optuna_asr.errors import InputError, brief

_SCORE_FLOOR = -1e20  # stands in for a score of -inf
_LEAST_VALID_TOTAL = -1e19  # with a lower total, an utterance has no path that avoids the floor


def load_k2() -> Any:
    """Import and return k2, or raise an :class:`InputError` that says how to install it."""
    try:
        import k2
    except ImportError as error:
        raise InputError(
            f"The k2 backend needs k2 ({brief(error)}). Install the wheel for torch "
            f"{torch.__version__} from https://k2-fsa.github.io/k2/installation/, or leave out "
            "--backend k2."
        ) from None
    return k2


def to_fsa(graph: FrameGraph, utterance: int = 0) -> Any:
    """Return a graph as an arc-sorted ``k2.Fsa``, whose labels are pdfs.

    Args:
        graph: The graph to convert.
        utterance: Whose final weights to use, if the graph has different ones for each utterance.
    """
    column = utterance if graph.final.shape[1] > 1 else 0
    final = graph.final[:, column]
    final_states = np.flatnonzero(np.isfinite(final))

    # k2 has a single final state, the last, which is reached by arcs with the label -1.
    source = np.append(graph.source, final_states)
    target = np.append(graph.target, np.full(len(final_states), len(final)))
    label = np.append(graph.pdf, np.full(len(final_states), -1))
    weight = np.append(graph.weight, final[final_states]).astype(np.float32)

    # It takes arcs as rows of int32, in order of source, with the bits of a float32 for the weight.
    arcs = np.column_stack([source, target, label, weight.view(np.int32)])
    arcs = arcs[np.lexsort((label, source))].astype(np.int32)
    k2 = load_k2()
    return k2.arc_sort(k2.Fsa(torch.from_numpy(arcs)))


def k2_forward_backward(
    graph: FrameGraph, scores: Tensor, lengths: Sequence[int], *directions: Tensor, beam: float = 25
) -> Posteriors:
    """Run :func:`forward_backward` with k2. Pass it as the ``backend`` of a :class:`Criterion`.

    Args:
        graph: The graph, which all the utterances share.
        scores: ``[batch, frames, pdfs]``: log-likelihoods.
        lengths: Each utterance's number of frames.
        directions: k2 has no second derivatives, so with any of these, the built-in
            :func:`forward_backward` runs instead.
        beam: Only the paths within this of the best one are summed.
    """
    if directions:
        return forward_backward(graph, scores, lengths, *directions)
    k2 = load_k2()
    longest_first = np.argsort(-np.array(lengths), kind="stable").tolist()  # as k2 requires
    if graph.final.shape[1] == 1:
        fsas = [to_fsa(graph)] * len(lengths)
    else:
        fsas = [to_fsa(graph, utterance) for utterance in longest_first]
    fsa_vector = k2.create_fsa_vec(fsas).to(scores.device)
    # Each row is (utterance, first frame, number of frames).
    segments = torch.tensor([[i, 0, lengths[i]] for i in longest_first], dtype=torch.int32)

    # The occupancies are the gradient of log Z.
    with torch.enable_grad():
        floored = scores.detach().float().clamp(min=_SCORE_FLOOR).requires_grad_()
        lattices = k2.intersect_dense(fsa_vector, k2.DenseFsaVec(floored, segments), beam)
        sorted_totals = lattices.get_tot_scores(log_semiring=True, use_double_scores=True)
        log_total = sorted_totals[np.argsort(longest_first)]
        valid = log_total > _LEAST_VALID_TOTAL
        (occupancy,) = torch.autograd.grad(log_total[valid].sum(), floored)
    occupancy[~valid] = 0
    log_total = log_total.detach().masked_fill(~valid, 0)
    # Without a direction, ``mean`` and ``derivative`` need only have the right shapes.
    return Posteriors(
        log_total=log_total, occupancy=occupancy, mean=log_total, derivative=occupancy, valid=valid
    )
