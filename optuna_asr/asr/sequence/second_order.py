"""Large-batch optimisers: Hessian-free training and natural gradient.

They are those of Haider and Woodland, "Sequence training of DNN acoustic models with natural
gradient" (2017). Each minimises a damped quadratic model of the loss, g·Δ + ½ Δᵀ(A + λI)Δ, and
they differ in the gradient g and the curvature matrix A.
"""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from functools import partial
from typing import Literal

import torch
from torch import Tensor

from optuna_asr.asr.sequence.cg import Step
from optuna_asr.asr.sequence.criteria import Hessian
from optuna_asr.asr.sequence.curvature import GaussNewton, StoredFisher, fisher_product
from optuna_asr.asr.sequence.objective import Batch, Objective, frames_in

_MIN_STEP_SIZE = 0.5**6  # a step is halved at most six times
_MIN_PROBE_BATCHES = 4  # on which candidate steps are compared, if there are that many
_STORED_FLOATS = 1 << 28  # the limit for StoredFisher: a gigabyte of float32


class DampedNewton(ABC):
    """The base of the optimisers whose step is -(A + λI)⁻¹g.

    The gradient g comes from a large batch, and the curvature matrix A from a small sample.
    A subclass chooses A in :meth:`curvature`.

    Args:
        objective: The model and the criterion to train it for.
        damping: The first λ, as a multiple of A's curvature along the first gradient. The rule of
            Levenberg and Marquardt then adapts λ after each update.
        iterations: The largest number of iterations of conjugate gradients in an update.

    Attributes:
        damping: The current λ itself, or None until the first update sets it.
    """

    def __init__(self, objective: Objective, *, damping: float = 0.3, iterations: int = 8) -> None:
        if not (damping > 0 and iterations >= 1):
            raise ValueError(f"damping and iterations must be positive: {damping}, {iterations}")
        self.objective = objective
        self.damping: float | None = None
        self._relative_damping = damping
        self._iterations = iterations

    @abstractmethod
    def curvature(self, sample: Sequence[Batch]) -> GaussNewton | StoredFisher:
        """Return the curvature matrix A, estimated on ``sample`` at the current parameters."""

    def combine(self, gradient: Tensor) -> Tensor:
        """Return the g to use, given the latest gradient. A subclass may mix in earlier ones."""
        return gradient

    def update(self, batches: Sequence[Batch], sample: Sequence[Batch] = ()) -> Tensor:
        """Take one step, and return each utterance's loss from before it.

        The step is the candidate with the lowest true loss, halved until it lowers the loss. If it
        never does, the model is left as it was.

        Args:
            batches: The batches over which the gradient is taken.
            sample: The batches on which the curvature is estimated. By default, the first of
                ``batches``.
        """
        with self.objective.deterministic():
            losses, gradient = self.objective.gradient(batches)
            squared_norm = float(gradient @ gradient)
            if not 0 < squared_norm < math.inf:
                return losses
            gradient = self.combine(gradient)
            matrix = self.curvature(sample or batches[:1])
            if self.damping is None:
                curvature = abs(float(gradient @ matrix(gradient))) / squared_norm
                if not 0 < curvature < math.inf:
                    curvature = 1.0
                self.damping = self._relative_damping * curvature
            steps = matrix.steps(gradient, self.damping, self._iterations)
            del matrix  # frees its memory before the line search
            step_size, reduction_ratio = self._line_search(steps, batches, losses)
        self.damping *= _damping_factor(step_size, reduction_ratio)
        return losses

    def _line_search(
        self, steps: Sequence[Step], batches: Sequence[Batch], losses: Tensor
    ) -> tuple[float, float]:
        """Move the model by the best of ``steps``, or by a fraction of it, if that lowers the loss.

        Args:
            steps: The candidates, in the order in which conjugate gradients found them.
            batches: The candidates are compared on an evenly spaced subset of these.
            losses: The current loss of each utterance in ``batches``.

        Returns:
            The fraction of the step that was tried last, and the reduction ratio: the actual change
            in the loss over the predicted one.
        """
        objective = self.objective
        origin = objective.position()
        stride = max(len(batches) // _MIN_PROBE_BATCHES, 1)
        probes = batches[::stride]
        losses_by_batch = losses.split([len(batch.references) for batch in batches])
        losses_before = torch.cat(losses_by_batch[::stride])

        def loss_change(delta: Tensor) -> float:
            """Return the change in the probes' loss per frame, or infinity if it is unusable."""
            position = origin + delta
            objective.move_to(position)
            changes = objective.losses(probes) - losses_before
            total = float(changes[losses_before.isfinite()].sum())
            if not (math.isfinite(total) and position.isfinite().all()):
                return math.inf
            return total / frames_in(probes)

        best: Step | None = None
        best_change = math.inf
        step_size = 1.0
        try:
            # Go back from the last iterate, until the loss has fallen and stops falling further.
            for step in reversed(steps):
                change = loss_change(step.delta)
                if best_change < 0 and change >= best_change:
                    break
                if change <= best_change:
                    best = step
                    best_change = change
            while best is not None and best_change >= 0 and step_size > _MIN_STEP_SIZE:
                step_size /= 2
                best_change = loss_change(step_size * best.delta)
        finally:
            # Even after an interruption, the model must not stay at a trial position.
            if best is not None and best_change < 0:
                objective.move_to(origin + step_size * best.delta)
            else:
                objective.move_to(origin)

        if best is not None and best.predicted < 0:
            return step_size, best_change / best.predicted
        return step_size, 0.0


def _damping_factor(step_size: float, reduction_ratio: float) -> float:
    """Return the factor by which λ changes, by the rule of Levenberg and Marquardt."""
    if step_size < 1:
        # The step was far too long, and the usual factor would take many updates to correct that.
        return min(1 / step_size, 8)
    if reduction_ratio < 1 / 4:
        return 3 / 2
    if reduction_ratio > 3 / 4:
        return 2 / 3
    return 1


class HessianFree(DampedNewton):
    """Hessian-free training, in which the curvature is the Gauss-Newton matrix JᵀBJ.

    Args:
        objective: The model and the criterion to train it for.
        damping: As in :class:`DampedNewton`.
        iterations: As in :class:`DampedNewton`.
        hessian: Which B to use: one of the kinds of :meth:`Criterion.hessian`.
    """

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
        inner = partial(self.objective.criterion.hessian, kind=self.hessian)
        return GaussNewton(self.objective, sample, inner)


class DsagHessianFree(HessianFree):
    """Hessian-free training with a weighted mean of recent gradients.

    It is our reading of Dognin and Goel's dynamic stochastic average gradient (2013). A gradient
    that was taken when the held-out loss was L has the weight exp(-sharpness (L - L₀) / |L₀|),
    where L₀ is the held-out loss now.

    Args:
        objective: The model and the criterion to train it for.
        held_out: Fixed batches, whose loss is measured at each update.
        subsets: How many of the latest gradients are averaged.
        sharpness: How strongly a higher loss counts against a gradient. 0 gives the plain mean.
        damping: As in :class:`DampedNewton`.
        iterations: As in :class:`DampedNewton`.
        hessian: As in :class:`HessianFree`.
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
        self._held_out = held_out
        self._sharpness = sharpness
        self._recent_losses: deque[float] = deque(maxlen=subsets)
        self._recent_gradients: deque[Tensor] = deque(maxlen=subsets)

    def combine(self, gradient: Tensor) -> Tensor:
        """Remember ``gradient``, and return the weighted mean of the recent ones."""
        loss_now = float(self.objective.losses(self._held_out).nansum())
        self._recent_losses.append(loss_now)
        self._recent_gradients.append(gradient)

        excess = torch.tensor(list(self._recent_losses), dtype=torch.float64) - loss_now
        loss_scale = abs(loss_now) if loss_now != 0 else 1
        weights = (-self._sharpness * excess / loss_scale).softmax(0).tolist()
        mean = torch.zeros_like(gradient)
        for weight, recent_gradient in zip(weights, self._recent_gradients, strict=True):
            mean += weight * recent_gradient
        return mean


class NaturalGradient(DampedNewton):
    """Natural gradient, in which the curvature is the empirical Fisher matrix of MMI.

    The matrix is that of MMI whichever criterion is trained.

    Args:
        objective: The model and the criterion to train it for.
        damping: As in :class:`DampedNewton`.
        iterations: As in :class:`DampedNewton`.
        fisher: Whether the matrix sums an outer product for each ``"frame"`` or for each
            ``"utterance"``. The latter is solved exactly, without conjugate gradients, if the
            sample's gradients fit in a gigabyte.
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
        n_utterances = sum(len(batch.references) for batch in sample)
        n_parameters = sum(parameter.numel() for parameter in self.objective.parameters)
        if self.fisher == "utterance" and n_utterances * n_parameters <= _STORED_FLOATS:
            return StoredFisher(self.objective, sample)
        return GaussNewton(self.objective, sample, fisher_product(self.objective, self.fisher))
