"""Our graphs as k2's, and forward-backward by k2. It is installed apart, to match one's torch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from optuna_asr.asr.sequence.forward_backward import Posteriors, forward_backward
from optuna_asr.asr.sequence.graph import FrameGraph
from optuna_asr.errors import InputError, brief


def load_k2() -> Any:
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
    """Return a ``k2.Fsa`` whose labels are pdfs, with the final weights of that ``utterance``."""
    final = graph.final[:, utterance if graph.final.shape[1] > 1 else 0]
    ends = np.flatnonzero(np.isfinite(final))
    # k2 has one final state, the last, which arcs of label -1 reach.
    columns = [
        np.append(graph.source, ends),
        np.append(graph.target, np.full(len(ends), len(final))),
        np.append(graph.pdf, np.full(len(ends), -1)),
        np.append(graph.weight, final[ends]).astype(np.float32).view(np.int32),
    ]
    arcs = np.column_stack(columns)[np.lexsort(columns[2::-2])]
    k2 = load_k2()
    return k2.arc_sort(k2.Fsa(torch.from_numpy(arcs.astype(np.int32))))


def k2_forward_backward(
    graph: FrameGraph, scores: Tensor, lengths: Sequence[int], *directions: Tensor, beam: float = 25
) -> Posteriors:
    """Do what :func:`forward_backward` does, over the paths within ``beam`` of the best.

    k2 has no second derivatives, so ``directions`` are left to our own recursions.
    """
    if directions:
        return forward_backward(graph, scores, lengths, *directions)
    k2, order = load_k2(), np.argsort(-np.array(lengths), kind="stable").tolist()
    shared = graph.final.shape[1] == 1 and to_fsa(graph)
    graphs = k2.create_fsa_vec([to_fsa(graph, i) if shared is False else shared for i in order])
    segments = torch.tensor([[i, 0, lengths[i]] for i in order], dtype=torch.int32)
    with torch.enable_grad():
        x = scores.detach().float().clamp(min=-1e20).requires_grad_()
        lattices = k2.intersect_dense(graphs.to(x.device), k2.DenseFsaVec(x, segments), beam)
        totals = lattices.get_tot_scores(log_semiring=True, use_double_scores=True)
        totals = totals[np.argsort(order)]
        valid = totals > -1e19
        (occupancy,) = torch.autograd.grad(totals[valid].sum(), x)
    occupancy[~valid] = 0
    totals = totals.detach().masked_fill(~valid, 0)
    return Posteriors(totals, occupancy, totals, occupancy, valid)
