"""Curvature matrices JᵀBJ of a small sample, a frame: equation 1 of Haider and Woodland (2017).

J is the Jacobian of the scores in the parameters. Hessian-free training takes the loss's Hessian
for B, and natural gradient the outer product of the MMI gradient.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

import torch
from torch import Tensor

from optuna_asr.asr.sequence.cg import Step, conjugate_gradients
from optuna_asr.asr.sequence.criteria import Reference
from optuna_asr.asr.sequence.objective import Batch, Objective, frames_in

Inner = Callable[[Tensor, Sequence[Reference]], Callable[[Tensor], Tensor]]


class GaussNewton:
    """JᵀBJ without the matrix, where ``inner(scores, references)`` returns u ↦ B u.

    The activations are kept. J v is the derivative of (Jᵀw)·v in w, which needs no forward-mode
    rule of the model, and no finite difference whose size would have to be chosen.
    """

    def __init__(self, objective: Objective, sample: Sequence[Batch], inner: Inner) -> None:
        self._objective, self._frames, self._parts = objective, frames_in(sample), []
        for batch in sample:
            scores = objective.model(batch.inputs)
            w = torch.zeros_like(scores, requires_grad=True)
            pulled = objective.backward(scores, w, create_graph=True)
            self._parts.append((scores, w, pulled, inner(scores, batch.references)))

    def __call__(self, v: Tensor) -> Tensor:
        total = torch.zeros_like(v)
        for scores, w, pulled, inner in self._parts:
            (u,) = torch.autograd.grad(pulled, w, v, retain_graph=True)
            total += self._objective.backward(scores, inner(u), retain_graph=True)
        return total / self._frames

    def steps(self, gradient: Tensor, damping: float, iterations: int) -> list[Step]:
        """Return the iterates 1, 2, 4, ... of conjugate gradients, and the last."""
        kept: list[Step] = []
        for count, step in enumerate(conjugate_gradients(self, gradient, damping, iterations), 1):
            kept[(count - 1).bit_length() :] = [step]
        return kept


def fisher_product(objective: Objective, per: Literal["utterance", "frame"]) -> Inner:
    """Return B = r rᵀ for the MMI gradient r, in one block an utterance or a frame."""
    mmi, within = (
        replace(objective.criterion, name="mmi", smoothing=0.0),
        (1, 2) if per == "utterance" else 2,
    )

    def inner(scores: Tensor, references: Sequence[Reference]) -> Callable[[Tensor], Tensor]:
        _, residual = mmi(scores, references)
        return lambda u: residual * (residual * u).sum(within, keepdim=True)

    return inner


class StoredFisher:
    """GᵀG over the sample's frames, where G has each utterance's MMI gradient as a row."""

    def __init__(self, objective: Objective, sample: Sequence[Batch]) -> None:
        mmi, self._frames = (
            replace(objective.criterion, name="mmi", smoothing=0.0),
            frames_in(sample),
        )
        count, position = sum(len(batch.references) for batch in sample), objective.position()
        self.rows = position.new_empty(count, len(position))
        rows = iter(self.rows)
        for batch in sample:
            scores = [objective.model(inputs) for inputs in batch.inputs.split(1)]
            _, residuals = mmi(torch.cat(scores), batch.references)
            for own, residual in zip(scores, residuals.split(1), strict=True):
                next(rows).copy_(objective.backward(own, residual))

    def __call__(self, v: Tensor) -> Tensor:
        return self.rows @ v @ self.rows / self._frames

    def steps(self, gradient: Tensor, damping: float, iterations: int) -> list[Step]:
        """Solve exactly, by Woodbury's identity: Δ = -(g - Gᵀ(GGᵀ + TλI)⁻¹Gg) / λ, for T frames."""
        rows = self.rows
        gram = rows.new_zeros(len(rows), len(rows), dtype=torch.float64)
        for block in rows.split(1 << 16, 1):  # a whole float64 copy would treble the memory
            gram += block.double() @ block.double().T
        gram.diagonal().add_(self._frames * damping)
        weights = torch.linalg.solve_ex(gram, (rows @ gradient).double())[0]
        delta = (weights.to(rows) @ rows - gradient) / damping
        return [Step(delta, float(gradient @ delta) / 2)]
