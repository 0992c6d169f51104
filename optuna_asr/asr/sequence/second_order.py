"""The large-batch optimisers of Haider and Woodland, "Sequence training of DNN acoustic models
with natural gradient" (2017). Each minimises a damped quadratic; they differ in its terms.
"""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor

from optuna_asr.asr.sequence.criteria import Hessian
from optuna_asr.asr.sequence.curvature import GaussNewton, StoredFisher, fisher_product
from optuna_asr.asr.sequence.objective import Batch, Objective, frames_in

_HALVINGS = 6
_PROBES = 4  # batches, at least, on which a step is judged
_STORED_FLOATS = 1 << 28  # a gigabyte of utterances' gradients


class DampedNewton(ABC):
    """Steps by -(A + λI)⁻¹g, with g from a large batch and A from a small sample.

    ``damping`` is the first λ, as a multiple of A's curvature along the gradient. The rule of
    Levenberg and Marquardt then adapts it. ``iterations`` limits conjugate gradients.
    """

    def __init__(self, objective: Objective, *, damping: float = 0.3, iterations: int = 8) -> None:
        if not (damping > 0 and iterations >= 1):
            raise ValueError(f"damping and iterations must be positive: {damping}, {iterations}")
        self.objective, self._relative, self._iterations = objective, damping, iterations
        self.damping: float | None = None

    @abstractmethod
    def curvature(self, sample: Sequence[Batch]) -> GaussNewton | StoredFisher: ...

    def combine(self, gradient: Tensor) -> Tensor:
        return gradient

    def update(self, batches: Sequence[Batch], sample: Sequence[Batch] = ()) -> Tensor:
        """Descend on ``batches``, and return each utterance's loss from before the step.

        ``sample`` gives the curvature; by default it is the first batch. The step is the iterate
        with the lowest true loss, halved until that falls. If it never does, nothing changes.
        """
        objective = self.objective
        with objective.deterministic():
            losses, gradient = objective.gradient(batches)
            if not 0 < (norm := float(gradient @ gradient)) < math.inf:
                return losses
            gradient, matrix = self.combine(gradient), self.curvature(sample or batches[:1])
            if self.damping is None:
                along = abs(float(gradient @ matrix(gradient))) / norm
                self.damping = self._relative * (along if 0 < along < math.inf else 1)
            steps = matrix.steps(gradient, self.damping, self._iterations)
            del matrix

            every, origin = max(len(batches) // _PROBES, 1), objective.position()
            probes = batches[::every]
            before = torch.cat(losses.split([len(b.references) for b in batches])[::every])

            def change(delta: Tensor) -> float:
                objective.move_to(origin + delta)
                total = float((objective.losses(probes) - before)[before.isfinite()].sum())
                usable = math.isfinite(total) and bool((origin + delta).isfinite().all())
                return total / frames_in(probes) if usable else math.inf

            best, lowest, length = None, math.inf, 1.0
            try:
                for step in reversed(steps):
                    if (gain := change(step.delta)) >= lowest and lowest < 0:
                        break
                    if gain <= lowest:
                        best, lowest = step, gain
                while best and lowest >= 0 and length > 0.5**_HALVINGS:
                    length /= 2
                    lowest = change(length * best.delta)
            finally:
                objective.move_to(origin + length * best.delta if best and lowest < 0 else origin)
        ratio = lowest / best.predicted if best and best.predicted < 0 else 0
        if length < 1:  # far too bold: the usual factor would take many updates to mend that
            self.damping *= min(1 / length, 8)
        else:
            self.damping *= 3 / 2 if ratio < 1 / 4 else 2 / 3 if ratio > 3 / 4 else 1
        return losses


class HessianFree(DampedNewton):
    """Takes the Gauss-Newton matrix, with one of :meth:`Criterion.hessian`'s kinds inside."""

    def __init__(
        self,
        objective: Objective,
        *,
        damping: float = 0.3,
        iterations: int = 8,
        hessian: Hessian = "covariance-blocks",
    ) -> None:
        super().__init__(objective, damping=damping, iterations=iterations)
        self.hessian = hessian

    def curvature(self, sample: Sequence[Batch]) -> GaussNewton:
        hessian = self.objective.criterion.hessian
        return GaussNewton(self.objective, sample, lambda x, said: hessian(x, said, self.hessian))


class DsagHessianFree(HessianFree):
    """Our reading of Dognin and Goel's dynamic stochastic average gradient (2013).

    The gradient is a weighted mean of the last ``subsets``. One that was taken when ``held_out``
    had the loss L, against L₀ now, weighs exp(-``sharpness`` (L - L₀) / |L₀|).
    """

    def __init__(
        self,
        objective: Objective,
        held_out: Sequence[Batch],
        *,
        subsets: int = 4,
        sharpness: float = 30.0,
        damping: float = 0.3,
        iterations: int = 8,
        hessian: Hessian = "covariance-blocks",
    ) -> None:
        super().__init__(objective, damping=damping, iterations=iterations, hessian=hessian)
        self._held_out, self._sharpness = held_out, sharpness
        self._earlier: deque[tuple[float, Tensor]] = deque(maxlen=subsets)

    def combine(self, gradient: Tensor) -> Tensor:
        now = float(self.objective.losses(self._held_out).nansum())
        self._earlier.append((now, gradient))
        excess = torch.tensor([loss - now for loss, _ in self._earlier], dtype=torch.float64)
        weights = (-self._sharpness * excess / (abs(now) or 1)).softmax(0).tolist()
        pairs = zip(weights, self._earlier, strict=True)
        return sum((weight * own for weight, (_, own) in pairs), torch.zeros_like(gradient))


class NaturalGradient(DampedNewton):
    """Takes the empirical Fisher matrix of MMI, whatever the criterion.

    Its outer products are one an ``"utterance"``, solved exactly if the sample's gradients fit in
    a gigabyte, or one a ``"frame"``.
    """

    def __init__(
        self,
        objective: Objective,
        *,
        damping: float = 0.3,
        iterations: int = 8,
        fisher: Literal["utterance", "frame"] = "frame",
    ) -> None:
        super().__init__(objective, damping=damping, iterations=iterations)
        if fisher not in ("utterance", "frame"):
            raise ValueError(f"fisher must be 'utterance' or 'frame', not {fisher!r}")
        self.fisher = fisher

    def curvature(self, sample: Sequence[Batch]) -> GaussNewton | StoredFisher:
        rows = sum(len(batch.references) for batch in sample)
        size = rows * sum(parameter.numel() for parameter in self.objective.parameters)
        if self.fisher == "utterance" and size <= _STORED_FLOATS:
            return StoredFisher(self.objective, sample)
        return GaussNewton(self.objective, sample, fisher_product(self.objective, self.fisher))
