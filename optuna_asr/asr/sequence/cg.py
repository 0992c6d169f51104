"""Conjugate gradients (Hestenes and Stiefel, 1952), stopped early as in Martens (2010)."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor

_CONVERGED = 1e-20  # the squared residual, as a share of the first one, at which to stop


class Step(NamedTuple):
    """A proposed change of the parameters.

    Attributes:
        delta: The change Δ, as a flat vector.
        predicted: The change in loss that the damped quadratic model predicts for it,
            g·Δ + ½ Δᵀ(A + λI)Δ.
    """

    delta: Tensor
    predicted: float


def conjugate_gradients(
    product: Callable[[Tensor], Tensor], gradient: Tensor, damping: float, iterations: int
) -> Iterator[Step]:
    """Solve (A + λI)Δ = -g from Δ = 0, and yield each iterate.

    It stops early at convergence, or at a direction whose curvature is not positive. If that is
    the first direction, it yields the single step -g / λ, as if A were zero.

    Args:
        product: Multiplies a vector by the symmetric matrix A.
        gradient: g.
        damping: λ.
        iterations: The largest number of iterates.
    """
    delta = torch.zeros_like(gradient)
    predicted = 0.0
    residual = -gradient
    direction = residual
    squared_residual = float(residual @ residual)
    tolerance = _CONVERGED * squared_residual
    for i in range(iterations):
        # Both tests are negated, so that NaN also ends the iteration.
        if not squared_residual > tolerance:
            return
        damped_product = product(direction) + damping * direction
        curvature = float(direction @ damped_product)
        if not curvature > 0:
            if i == 0:
                yield Step(delta=residual / damping, predicted=-squared_residual / damping / 2)
            return

        step_size = squared_residual / curvature
        delta = delta + step_size * direction
        residual = residual - step_size * damped_product
        predicted -= step_size * squared_residual / 2
        yield Step(delta, predicted)

        previous_squared_residual = squared_residual
        squared_residual = float(residual @ residual)
        direction = residual + squared_residual / previous_squared_residual * direction
