"""A sequence criterion as a function of a network's parameters."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from optuna_asr.asr.sequence.criteria import Criterion, Reference


@dataclass(frozen=True)
class Batch:
    """Some utterances that pass through the model together.

    Args:
        inputs: The model's padded input, whose first dimension is the utterance.
        references: One for each utterance, in the same order.
    """

    inputs: Tensor
    references: Sequence[Reference]


def frames_in(batches: Sequence[Batch]) -> int:
    """Return the number of output frames in ``batches``, not counting padding."""
    return sum(len(reference.frames) for batch in batches for reference in batch.references)


class Loss(ABC):
    """A function of a model's parameters, with all that a first-order optimiser needs of it.

    A *position* is a flat vector of all the parameters that require a gradient. Gradients and
    steps have the same layout.
    """

    def __init__(self, model: nn.Module) -> None:
        self.model = model
        self.parameters = [p for p in model.parameters() if p.requires_grad]

    @abstractmethod
    def gradient(self, batches: Sequence[Any]) -> tuple[Tensor, Tensor]:
        """Return each utterance's loss, and the gradient."""

    def backward(self, scores: Tensor, residual: Tensor, **options: bool) -> Tensor:
        """Backpropagate from the scores to the parameters: return Jᵀ ``residual`` as a flat vector.

        Args:
            scores: An output of the model. J is its Jacobian with respect to the parameters.
            residual: A gradient with respect to ``scores``.
            options: Passed to ``torch.autograd.grad``, such as ``retain_graph``.
        """
        gradients = torch.autograd.grad(
            scores, self.parameters, residual, allow_unused=True, **options
        )
        pieces = []
        for parameter, gradient in zip(self.parameters, gradients, strict=True):
            if gradient is None:  # the scores do not depend on this parameter
                gradient = torch.zeros_like(parameter)
            pieces.append(gradient.flatten())
        return torch.cat(pieces)

    def split(self, vector: Tensor) -> list[Tensor]:
        """Return views of a flat vector in the shapes of the parameters."""
        pieces = vector.split([parameter.numel() for parameter in self.parameters])
        return [piece.view(p.shape) for piece, p in zip(pieces, self.parameters, strict=True)]

    def position(self) -> Tensor:
        """Return a copy of the parameters as a flat vector."""
        return torch.cat([parameter.detach().flatten() for parameter in self.parameters])

    @torch.no_grad()
    def move_to(self, position: Tensor) -> None:
        """Set the parameters from a flat vector."""
        for parameter, piece in zip(self.parameters, self.split(position), strict=True):
            parameter.copy_(piece)


class Objective(Loss):
    """A model's loss per frame under a criterion, which is what the optimisers minimise.

    Args:
        model: Maps a batch's ``inputs`` to ``[batch, frames, pdfs]`` scores.
        criterion: The loss of those scores.
    """

    def __init__(self, model: nn.Module, criterion: Criterion) -> None:
        super().__init__(model)
        self.criterion = criterion

    @torch.no_grad()
    def losses(self, batches: Sequence[Batch]) -> Tensor:
        """Return each utterance's loss, or NaN where it cannot be computed."""
        losses = []
        for batch in batches:
            batch_losses, _ = self.criterion(self.model(batch.inputs), batch.references)
            losses.append(batch_losses)
        return torch.cat(losses)

    def gradient(self, batches: Sequence[Batch]) -> tuple[Tensor, Tensor]:
        """Return each utterance's loss, and the gradient of the loss per frame.

        An utterance whose loss is NaN adds nothing to the gradient, though its frames are counted.
        """
        losses = []
        gradient = None
        for batch in batches:
            scores = self.model(batch.inputs)
            batch_losses, score_gradient = self.criterion(scores, batch.references)
            losses.append(batch_losses)
            batch_gradient = self.backward(scores, score_gradient)
            if gradient is None:
                gradient = batch_gradient
            else:
                gradient += batch_gradient
        if gradient is None:
            raise ValueError("an update needs at least one batch")
        return torch.cat(losses), gradient.div_(frames_in(batches))

    @contextmanager
    def deterministic(self) -> Iterator[None]:
        """Put the model in ``eval`` mode for the ``with`` block, so that its loss is repeatable.

        cuDNN is turned off too, because its RNNs have no second derivatives.
        """
        training_modes = [(module, module.training) for module in self.model.modules()]
        cudnn_was_enabled = torch.backends.cudnn.enabled
        torch.backends.cudnn.enabled = False
        self.model.eval()
        try:
            yield
        finally:
            torch.backends.cudnn.enabled = cudnn_was_enabled
            for module, was_training in training_modes:
                module.training = was_training
