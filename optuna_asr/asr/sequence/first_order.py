"""Optimisers that take many small steps: SGD, and natural gradient by Kronecker factors."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from optuna_asr.asr.device import low_precision
from optuna_asr.asr.sequence.objective import Batch, Objective

_WARM_UP = 0.05  # share of the updates
_MEMORY = 0.95  # of the running sums of outer products
_REFRESH = 10  # updates between inversions
_LARGEST_FACTOR = 4096  # rows; a larger one keeps its diagonal alone


class Sgd:
    """Gradient descent with Nesterov's momentum, and weight decay on matrices.

    Given the number of ``updates``, the rate rises over the first twentieth and then falls in a
    straight line to zero.
    """

    def __init__(
        self,
        objective: Objective,
        *,
        learning_rate: float = 0.3,
        updates: int | None = None,
        momentum: float = 0.9,
        weight_decay: float = 0.0,
    ) -> None:
        self.objective, self._rate, self._updates = objective, learning_rate, updates
        self._momentum, self._decay = momentum, weight_decay
        self._mean, self._done = torch.zeros_like(objective.position()), 0

    def precondition(self, gradient: Tensor, direction: Tensor) -> None:
        """Change ``direction`` in place, having learnt from the latest ``gradient``."""

    def update(self, batches: Sequence[Batch], sample: Sequence[Batch] = ()) -> Tensor:
        """Descend on ``batches``, and return each utterance's loss from before the step.

        A step that would leave a weight or a batch statistic not finite is not taken.
        """
        objective, rate = self.objective, self._rate
        if self._updates:
            rate *= np.interp((self._done + 0.5) / self._updates, [0, _WARM_UP, 1], [0, 1, 0])
        self._done += 1
        # A mask may hold infinities on purpose.
        buffers = [(x, x.clone()) for x in objective.model.buffers() if x.isfinite().all()]
        losses, gradient = objective.gradient(batches)
        if math.isfinite(gradient @ gradient + sum(buffer.sum() * 0 for buffer, _ in buffers)):
            direction = gradient.lerp(
                self._mean.lerp_(gradient, 1 - self._momentum), self._momentum
            )
            self.precondition(gradient, direction)
            position = objective.position()
            for piece in objective.split(position) if self._decay else ():
                piece *= 1 - rate * self._decay * (piece.dim() > 1)
            if position.sub_(direction.mul_(rate)).square().sum().isfinite():
                objective.move_to(position)
                return losses
        for buffer, before in buffers:
            buffer.copy_(before)
        return losses


class KroneckerNaturalGradient(Sgd):
    """Natural gradient with the Fisher matrix of each weight matrix taken as L ⊗ R.

    Utterances are independent, so a batch's gradient G has their covariance, up to scale. L and R
    are running sums of GGᵀ and GᵀG, and the step is L⁻¹GR⁻¹: exact for that matrix, and of full
    rank at no further pass through the model. The idea is that of Povey, Zhang and Khudanpur
    (2015), with the factors of Gupta, Koren and Singer (2018), which need no knowledge of layers.

    ``damping`` is added to each factor, as a multiple of its mean eigenvalue. The step of each
    parameter has a root mean square of a quarter of the rate.
    """

    def __init__(
        self,
        objective: Objective,
        *,
        damping: float = 0.3,
        learning_rate: float = 0.003,
        updates: int | None = None,
        momentum: float = 0.9,
        weight_decay: float = 0.1,
    ) -> None:
        if not damping > 0:
            raise ValueError(f"damping must be positive, not {damping}")
        super().__init__(
            objective,
            learning_rate=learning_rate,
            updates=updates,
            momentum=momentum,
            weight_decay=weight_decay,
        )
        self._factors = [(_Factor(damping), _Factor(damping)) for _ in objective.parameters]

    def precondition(self, gradient: Tensor, direction: Tensor) -> None:
        pieces = map(self.objective.split, (gradient, direction))
        for own, step, (left, right) in zip(*pieces, self._factors, strict=True):
            rows = len(own) if own.dim() else 1
            own, step = own.view(rows, -1), step.view(rows, -1)
            step.copy_(right.solve(own.T, left.solve(own, step).T).T)
            step *= 0.25 * (step.square().mean() + 1e-36).rsqrt()


class _Factor:
    """A running sum of GGᵀ, and its damped inverse up to scale."""

    def __init__(self, damping: float) -> None:
        self._damping, self._seen = damping, 0
        self._sum: Tensor | float = 0.0

    def solve(self, gradient: Tensor, direction: Tensor) -> Tensor:
        """Add ``gradient``'s outer product, and return the inverse times ``direction``."""
        self._seen += 1
        if len(gradient) > _LARGEST_FACTOR or 1 in gradient.shape:
            self._sum = _MEMORY * self._sum + gradient.square().sum(1, keepdim=True)
            return direction / (self._sum / (self._sum.mean() + 1e-36) + self._damping)
        with low_precision(gradient) as dtype:
            rounded = gradient.to(dtype)
            self._sum = (rounded @ rounded.T).to(gradient).add_(self._sum, alpha=_MEMORY)
        if self._seen <= 3 or self._seen % _REFRESH == 0:
            self._inverse = self._invert(self._sum).to(dtype)
        return self._inverse @ direction.to(dtype)

    def _invert(self, matrix: Tensor) -> Tensor:
        matrix = (matrix / (matrix.diagonal().mean() + 1e-36)).nan_to_num_(0, 0, 0)
        extra = self._damping
        while True:
            matrix.diagonal().add_(extra)
            root, failed = torch.linalg.cholesky_ex(matrix)
            if not failed:
                return torch.cholesky_inverse(root)
            extra *= 4  # rounding has outweighed a small damping
