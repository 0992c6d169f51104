"""Curvature matrices of the form JᵀBJ: equation 1 of Haider and Woodland (2017).

J is the Jacobian of the scores with respect to the parameters. For B, Hessian-free training takes
the loss's Hessian, and natural gradient takes the outer product of the MMI gradient. A matrix is
summed over a small sample of utterances, and divided by their number of frames.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from optuna_asr.asr.sequence.cg import Step, conjugate_gradients
from optuna_asr.asr.sequence.criteria import Criterion, Reference
from optuna_asr.asr.sequence.objective import Batch, Objective, frames_in

# Takes a batch's scores and references, and returns the function u ↦ B u.
Inner = Callable[[Tensor, Sequence[Reference]], Callable[[Tensor], Tensor]]

_GRAM_COLUMNS = 1 << 16  # converted to float64 at a time; all at once would treble the memory


class _BatchGraph(NamedTuple):
    """One batch's autograd graphs, which are kept for repeated products."""

    scores: Tensor
    w: Tensor  # a dummy variable, shaped like the scores
    jt_w: Tensor  # Jᵀw, as a differentiable function of w
    multiply_by_b: Callable[[Tensor], Tensor]


class GaussNewton:
    """The matrix JᵀBJ, as products with vectors. It keeps the sample's activations in memory.

    J v is computed as the derivative of (Jᵀw)·v with respect to w. That needs no forward-mode rule
    in the model, and no finite difference whose size would have to be chosen.

    Args:
        objective: Has the model.
        sample: The batches over which the matrix is summed.
        inner: Takes a batch's scores and references, and returns the function u ↦ B u.
    """

    def __init__(self, objective: Objective, sample: Sequence[Batch], inner: Inner) -> None:
        self._objective = objective
        self._n_frames = frames_in(sample)
        self._batches: list[_BatchGraph] = []
        for batch in sample:
            scores = objective.model(batch.inputs)
            w = torch.zeros_like(scores, requires_grad=True)
            jt_w = objective.backward(scores, w, create_graph=True)
            multiply_by_b = inner(scores, batch.references)
            self._batches.append(_BatchGraph(scores, w, jt_w, multiply_by_b))

    def __call__(self, v: Tensor) -> Tensor:
        """Return the matrix times the flat vector ``v``."""
        total = torch.zeros_like(v)
        for batch in self._batches:
            (j_v,) = torch.autograd.grad(batch.jt_w, batch.w, v, retain_graph=True)
            b_j_v = batch.multiply_by_b(j_v)
            total += self._objective.backward(batch.scores, b_j_v, retain_graph=True)
        return total / self._n_frames

    def steps(self, gradient: Tensor, damping: float, iterations: int) -> list[Step]:
        """Return candidate steps: iterates 1, 2, 4, ... of conjugate gradients, and the last.

        The arguments are as in :func:`conjugate_gradients`.
        """
        kept: list[Step] = []
        keep_previous = True
        iterates = conjugate_gradients(self, gradient, damping, iterations)
        for number, step in enumerate(iterates, start=1):
            if not keep_previous:
                kept.pop()
            kept.append(step)
            keep_previous = number.bit_count() == 1  # a power of two
        return kept


def fisher_product(objective: Objective, per: Literal["utterance", "frame"]) -> Inner:
    """Return the ``inner`` that makes :class:`GaussNewton` the empirical Fisher matrix of MMI.

    Args:
        objective: Its criterion gives the denominator and the options, whatever its own name.
        per: B has one block r rᵀ for each ``"utterance"`` or each ``"frame"``, where r is the
            gradient of MMI with respect to that utterance's or frame's scores.
    """
    mmi = _as_mmi(objective.criterion)
    block_dims = (1, 2) if per == "utterance" else (2,)

    def inner(scores: Tensor, references: Sequence[Reference]) -> Callable[[Tensor], Tensor]:
        _, r = mmi(scores, references)
        return lambda u: r * (r * u).sum(block_dims, keepdim=True)

    return inner


class StoredFisher:
    """The empirical Fisher matrix of MMI, GᵀG / T, kept as G so that it can be inverted exactly.

    G, which is ``rows``, has the MMI gradient of each utterance. T is their number of frames.

    Args:
        objective: Has the model, and the criterion whose denominator and options are used.
        sample: The batches whose utterances give the rows.
    """

    def __init__(self, objective: Objective, sample: Sequence[Batch]) -> None:
        mmi = _as_mmi(objective.criterion)
        self._n_frames = frames_in(sample)
        n_utterances = sum(len(batch.references) for batch in sample)
        position = objective.position()
        self.rows = position.new_empty(n_utterances, len(position))
        row = 0
        for batch in sample:
            # The model runs on one utterance at a time, so that each has its own backward pass.
            utterance_scores = [objective.model(inputs) for inputs in batch.inputs.split(1)]
            _, score_gradients = mmi(torch.cat(utterance_scores), batch.references)
            for scores, gradient in zip(utterance_scores, score_gradients.split(1), strict=True):
                self.rows[row] = objective.backward(scores, gradient)
                row += 1

    def __call__(self, v: Tensor) -> Tensor:
        """Return the matrix times the flat vector ``v``."""
        return self.rows @ v @ self.rows / self._n_frames

    def steps(self, gradient: Tensor, damping: float, iterations: int) -> list[Step]:
        """Return the exact solution as the only candidate step. ``iterations`` is not used.

        By Woodbury's identity, Δ = -(g - Gᵀ(GGᵀ + TλI)⁻¹Gg) / λ, for the gradient g and damping λ.
        """
        rows = self.rows
        gram = rows.new_zeros(len(rows), len(rows), dtype=torch.float64)
        for columns in rows.split(_GRAM_COLUMNS, dim=1):
            gram += columns.double() @ columns.double().T
        gram.diagonal().add_(self._n_frames * damping)
        row_weights, _ = torch.linalg.solve_ex(gram, (rows @ gradient).double())
        delta = (row_weights.to(rows) @ rows - gradient) / damping
        return [Step(delta, predicted=float(gradient @ delta) / 2)]


def _as_mmi(criterion: Criterion) -> Criterion:
    """Return MMI without cross-entropy smoothing, with the other options of ``criterion``."""
    return replace(criterion, name="mmi", smoothing=0.0)
