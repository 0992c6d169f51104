"""Natural-gradient updates (Haider and Woodland, "Sequence training of DNN acoustic models with
natural gradient", 2017).

The Fisher matrix is F = GᵀG / N, where G has the MMI gradients of N utterances as rows. Its rank is
at most N, so the damped system is solved exactly, in place of the paper's conjugate gradients.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from optuna_asr.asr.nnet.objective import Batch, Objective

_SUFFICIENT = 0.25  # share of the first-order gain that a step must realise
_TRIES = 8


def natural_direction(gradient: Tensor, rows: Tensor, damping: float) -> Tensor:
    """Return -(F + λI)⁻¹ g times λ, where λ is ``damping`` times the mean of F's N eigenvalues.

    By Woodbury's identity that is -(g - Gᵀ(GGᵀ + NλI)⁻¹Gg).
    """
    gram = rows.new_zeros(len(rows), len(rows), dtype=torch.float64)
    for block in rows.split(1 << 16, 1):  # a whole float64 copy would treble the memory
        gram += block.double() @ block.double().T
    gram.diagonal().add_(damping * gram.diagonal().mean() + 1e-30)
    return torch.linalg.solve(gram, (rows @ gradient).double()).to(rows) @ rows - gradient


class NaturalGradient:
    """Takes natural-gradient steps whose length is found by backtracking on the true loss."""

    def __init__(self, objective: Objective, damping: float) -> None:
        self._objective, self._damping = objective, damping
        self._length = 0.0

    def update(self, batches: Sequence[Batch], sample: Sequence[Batch]) -> Tensor:
        """Descend on ``batches``, with curvature from ``sample``. Return the losses before.

        If no step lowers the loss, the parameters stay as they were.
        """
        objective = self._objective
        losses, gradient = objective.gradient(batches)
        direction = natural_direction(
            gradient, objective.utterance_gradients(sample), self._damping
        )
        slope, usable = float(gradient @ direction), losses.isfinite()
        loss = float(losses[usable].sum())
        if not slope < 0:
            return losses
        # The first guess hopes to remove a fifth of the loss; later ones grow from the last.
        length = 1.3 * self._length or 0.2 * abs(loss) / -slope
        origin = objective.position()
        for _ in range(_TRIES):
            objective.move_to(origin + length * direction)
            change = float(objective.losses(batches)[usable].sum()) - loss
            if change <= _SUFFICIENT * length * slope:  # false for NaN
                break
            length /= 2
        else:
            objective.move_to(origin)
        self._length = length
        return losses
