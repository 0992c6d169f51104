"""Conjugate gradients (Hestenes and Stiefel, 1952), stopped early as in Martens (2010)."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from torch import Tensor

_CONVERGED = 1e-20  # of the squared residual, against the first


class Step(NamedTuple):
    """A change Δ of the parameters, and the damped quadratic model g·Δ + ½ Δᵀ(A + λI)Δ there."""

    delta: Tensor
    predicted: float


def conjugate_gradients(
    product: Callable[[Tensor], Tensor], gradient: Tensor, damping: float, iterations: int
) -> Iterator[Step]:
    """Yield the iterates of (A + λI)Δ = -g from zero, where ``product`` multiplies by A.

    They end at a direction of non-positive curvature. If that is the first, the one step is the
    damping's alone.
    """
    delta, residual = torch.zeros_like(gradient), -gradient
    direction, predicted = residual, 0.0
    first = squared = float(residual @ residual)
    for i in range(iterations):
        if not squared > _CONVERGED * first:
            return
        image = product(direction) + damping * direction
        curvature = float(direction @ image)
        if not curvature > 0:
            if i == 0:
                yield Step(residual / damping, -squared / damping / 2)
            return
        length = squared / curvature
        delta, residual = delta + length * direction, residual - length * image
        predicted -= length * squared / 2
        yield Step(delta, predicted)
        previous, squared = squared, float(residual @ residual)
        direction = residual + squared / previous * direction
