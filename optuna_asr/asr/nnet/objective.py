"""A sequence criterion as a function of a network's parameters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.utils import parameters_to_vector

from optuna_asr.asr.lattice import criteria
from optuna_asr.asr.lattice.criteria import Criterion, Reference
from optuna_asr.asr.lattice.forward_backward import FrameGraph


@dataclass(frozen=True)
class Batch:
    """Padded network inputs, one row an utterance, and what each says."""

    inputs: Tensor
    references: list[Reference]

    @property
    def frames(self) -> int:
        return sum(len(reference.frames) for reference in self.references)


@dataclass(frozen=True)
class Objective:
    """The loss a frame of ``criterion``, over scores ``acoustic_scale * scores(inputs)``.

    ``scores`` returns ``[utterance, frame, pdf]``, must treat utterances independently, and
    depends on ``parameters``. Positions and gradients are flat vectors in their order.
    """

    scores: Callable[[Tensor], Tensor]
    parameters: list[Tensor]
    criterion: Criterion
    acoustic_scale: float
    denominator: FrameGraph
    pdf_phones: Tensor

    @torch.no_grad()
    def losses(self, batches: Sequence[Batch]) -> Tensor:
        """Return each utterance's share of the loss a frame; NaN where it cannot be computed."""
        losses = [self._evaluate(self.criterion, self.scores(b.inputs), b)[0] for b in batches]
        return torch.cat(losses) / sum(batch.frames for batch in batches)

    def gradient(self, batches: Sequence[Batch]) -> tuple[Tensor, Tensor]:
        """Return :meth:`losses`, and the gradient of the sum of those that are not NaN."""
        losses, gradient = [], torch.zeros_like(self.position())
        for batch in batches:
            scores = self.scores(batch.inputs)
            loss, residual = self._evaluate(self.criterion, scores, batch)
            losses.append(loss)
            gradient += self._backward(scores, residual)
        frames = sum(batch.frames for batch in batches)
        return torch.cat(losses) / frames, gradient / frames

    def utterance_gradients(self, batches: Sequence[Batch]) -> Tensor:
        """Return ``[utterances, parameters]``: each utterance's MMI gradient, for any criterion."""
        count = sum(len(batch.references) for batch in batches)
        matrix = self.parameters[0].new_empty(count, sum(p.numel() for p in self.parameters))
        rows = iter(matrix)
        for batch in batches:
            scores = [self.scores(inputs) for inputs in batch.inputs.split(1)]
            _, residuals = self._evaluate("mmi", torch.cat(scores), batch)
            for own, residual in zip(scores, residuals.split(1), strict=True):
                next(rows).copy_(self._backward(own, residual))
        return matrix

    def position(self) -> Tensor:
        return parameters_to_vector(self.parameters).detach()

    @torch.no_grad()
    def move_to(self, position: Tensor) -> None:
        pieces = position.split([parameter.numel() for parameter in self.parameters])
        for parameter, piece in zip(self.parameters, pieces, strict=True):
            parameter.copy_(piece.view_as(parameter))

    def _backward(self, scores: Tensor, residual: Tensor) -> Tensor:
        return torch.cat(
            [g.flatten() for g in torch.autograd.grad(scores, self.parameters, residual)]
        )

    def _evaluate(
        self, criterion: Criterion, scores: Tensor, batch: Batch
    ) -> tuple[Tensor, Tensor]:
        """Return each utterance's loss, and their sum's gradient in ``scores``."""
        x = (self.acoustic_scale * scores.detach()).permute(1, 2, 0)
        if criterion == "mmi":
            loss, gradient = criteria.mmi(x, self.denominator, batch.references)
        else:
            phones = self.pdf_phones
            classes = phones if criterion == "mpe" else torch.arange(len(phones)).to(phones)
            loss, gradient = criteria.expected_errors(
                x, self.denominator, batch.references, classes
            )
        return loss, self.acoustic_scale * gradient.permute(2, 0, 1)
