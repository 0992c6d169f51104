"""Optimisers that take many small steps: SGD, and natural gradient by Kronecker factors."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from optuna_asr.asr.device import low_precision
from optuna_asr.asr.sequence.objective import Loss

_WARM_UP = 0.05  # the share of the updates over which the learning rate rises
_FACTOR_DECAY = 0.95  # of the running sums of outer products, at each update
_EARLY_INVERSIONS = 3  # a factor is inverted at each of this many first updates
_INVERSION_PERIOD = 10  # and later once in this many
_LARGEST_FACTOR = 4096  # rows; a larger factor keeps only its diagonal
_STEP_RMS = 0.25  # of each parameter's preconditioned step, before the learning rate
_TINY = 1e-36  # guards against dividing by zero


class Sgd:
    """Stochastic gradient descent with Nesterov's momentum.

    Args:
        objective: The model and the criterion to train it for.
        learning_rate: The peak learning rate.
        updates: The number of updates planned. If it is given, the learning rate rises from zero
            over the first 5% of them, and then falls linearly to zero. Otherwise it is constant.
        momentum: The decay of the running mean of the gradients.
        weight_decay: Each update shrinks the weights by this times the learning rate. Parameters
            with fewer than two dimensions, such as biases, are not decayed.
    """

    def __init__(
        self,
        objective: Loss,
        *,
        learning_rate: float = 0.3,
        updates: int | None = None,
        momentum: float = 0.9,
        weight_decay: float = 0.0,
    ) -> None:
        self.objective = objective
        self._peak_learning_rate = learning_rate
        self._planned_updates = updates
        self._momentum = momentum
        self._weight_decay = weight_decay
        self._mean_gradient = torch.zeros_like(objective.position())
        self._n_updates = 0

    def precondition(self, gradient: Tensor, direction: Tensor) -> None:
        """Change the direction of a step in place. SGD leaves it as it is; a subclass may not.

        Args:
            gradient: The latest gradient, from which the preconditioner may learn.
            direction: The gradient with momentum. The step is this times minus the learning rate.
        """

    def update(self, batches: Sequence[Any], sample: Sequence[Any] = ()) -> Tensor:
        """Take one step, and return each utterance's loss from before it.

        If the step would leave a weight or a buffer (such as a batch-norm statistic) not finite,
        the model is left as it was.

        Args:
            batches: The batches over which the gradient is taken.
            sample: Not used. It is accepted so that all optimisers can be called alike.
        """
        learning_rate = self._learning_rate()
        self._n_updates += 1

        # A buffer that is not finite already is left out: a mask may hold infinities on purpose.
        buffers = [buffer for buffer in self.objective.model.buffers() if buffer.isfinite().all()]
        saved_buffers = [buffer.clone() for buffer in buffers]
        losses, gradient = self.objective.gradient(batches)

        # x * 0 is NaN unless x is finite. Testing one total waits for the device only once.
        zero_if_finite = sum(buffer.sum() * 0 for buffer in buffers)
        if math.isfinite(gradient @ gradient + zero_if_finite):
            position = self._next_position(gradient, learning_rate)
            if position.square().sum().isfinite():
                self.objective.move_to(position)
                return losses
        for buffer, saved in zip(buffers, saved_buffers, strict=True):
            buffer.copy_(saved)
        return losses

    def _learning_rate(self) -> float:
        """Return the learning rate of the next update."""
        if not self._planned_updates:
            return self._peak_learning_rate
        progress = (self._n_updates + 0.5) / self._planned_updates
        return self._peak_learning_rate * np.interp(progress, [0, _WARM_UP, 1], [0, 1, 0])

    def _next_position(self, gradient: Tensor, learning_rate: float) -> Tensor:
        """Add ``gradient`` to the momentum, and return the parameters that the step leads to."""
        self._mean_gradient.lerp_(gradient, 1 - self._momentum)
        direction = gradient.lerp(self._mean_gradient, self._momentum)
        self.precondition(gradient, direction)

        position = self.objective.position()
        if self._weight_decay:
            for parameter in self.objective.split(position):
                if parameter.dim() > 1:
                    parameter.mul_(1 - learning_rate * self._weight_decay)
        return position.sub_(direction.mul_(learning_rate))


class KroneckerNaturalGradient(Sgd):
    """Natural gradient, with the Fisher matrix of each weight matrix approximated as L ⊗ R.

    Utterances are independent, so a batch's gradient G has their covariance, up to scale. L and R
    are running sums of GGᵀ and GᵀG, and the step is L⁻¹GR⁻¹. That inverts L ⊗ R exactly, has full
    rank, and needs no further pass through the model. The idea is that of Povey, Zhang and
    Khudanpur (2015), with the factors of Gupta, Koren and Singer (2018), which need no knowledge
    of layers.

    Args:
        objective: The model and the criterion to train it for.
        damping: Added to each factor's diagonal, as a multiple of its mean eigenvalue.
        learning_rate: The peak learning rate. Each parameter tensor's step is scaled to have a
            root mean square of a quarter of the learning rate.
        updates: As in :class:`Sgd`.
        momentum: As in :class:`Sgd`.
        weight_decay: As in :class:`Sgd`.
    """

    def __init__(
        self,
        objective: Loss,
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
        """Update L and R from ``gradient``, and replace each direction D by L⁻¹DR⁻¹, rescaled."""
        gradients = self.objective.split(gradient)
        directions = self.objective.split(direction)
        for g, d, (left, right) in zip(gradients, directions, self._factors, strict=True):
            # A parameter of any shape is taken as a matrix, whose rows are its first dimension.
            n_rows = len(g) if g.dim() > 0 else 1
            g = g.view(n_rows, -1)
            d = d.view(n_rows, -1)
            left_solved = left.update_and_solve(g, d)
            d.copy_(right.update_and_solve(g.T, left_solved.T).T)
            d *= _STEP_RMS * (d.square().mean() + _TINY).rsqrt()


class _Factor:
    """One Kronecker factor: a running sum of GGᵀ, and its damped inverse up to scale."""

    def __init__(self, damping: float) -> None:
        self._damping = damping
        self._seen = 0  # gradients
        self._sum: Tensor | float = 0.0

    def update_and_solve(self, gradient: Tensor, direction: Tensor) -> Tensor:
        """Add the outer product of ``gradient``, and return the inverse times ``direction``."""
        self._seen += 1
        is_vector = 1 in gradient.shape
        if is_vector or len(gradient) > _LARGEST_FACTOR:
            # Keep only the diagonal.
            self._sum = _FACTOR_DECAY * self._sum + gradient.square().sum(1, keepdim=True)
            return direction / (self._sum / (self._sum.mean() + _TINY) + self._damping)

        with low_precision(gradient) as dtype:
            rounded = gradient.to(dtype)
            outer_product = (rounded @ rounded.T).to(gradient)
            self._sum = outer_product.add_(self._sum, alpha=_FACTOR_DECAY)
        if self._seen <= _EARLY_INVERSIONS or self._seen % _INVERSION_PERIOD == 0:
            self._inverse = self._damped_inverse(self._sum).to(dtype)
        return self._inverse @ direction.to(dtype)

    def _damped_inverse(self, matrix: Tensor) -> Tensor:
        """Scale ``matrix`` to a mean eigenvalue of 1, add the damping, and invert it."""
        matrix = matrix / (matrix.diagonal().mean() + _TINY)
        matrix.nan_to_num_(nan=0, posinf=0, neginf=0)
        damping = self._damping
        while True:
            matrix.diagonal().add_(damping)
            cholesky_factor, failed = torch.linalg.cholesky_ex(matrix)
            if not failed:
                return torch.cholesky_inverse(cholesky_factor)
            damping *= 4  # rounding errors have outweighed the damping so far
