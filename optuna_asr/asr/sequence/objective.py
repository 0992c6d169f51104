"""A sequence criterion as a function of a network's parameters."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from optuna_asr.asr.sequence.criteria import Criterion, Reference


@dataclass(frozen=True)
class Batch:
    """A model's padded input, one row an utterance, and what each utterance says."""

    inputs: Tensor
    references: Sequence[Reference]


def frames_in(batches: Sequence[Batch]) -> int:
    return sum(len(reference.frames) for batch in batches for reference in batch.references)


class Objective:
    """The loss a frame of ``criterion``, where ``model`` gives ``[utterance, frame, pdf]``.

    Positions and gradients are flat vectors over the parameters that require a gradient.
    """

    def __init__(self, model: nn.Module, criterion: Criterion) -> None:
        self.model, self.criterion = model, criterion
        self.parameters = [p for p in model.parameters() if p.requires_grad]

    @torch.no_grad()
    def losses(self, batches: Sequence[Batch]) -> Tensor:
        """Return each utterance's loss; NaN where it cannot be computed."""
        return torch.cat([self.criterion(self.model(b.inputs), b.references)[0] for b in batches])

    def gradient(self, batches: Sequence[Batch]) -> tuple[Tensor, Tensor]:
        """Return :meth:`losses`, and the gradient of the sum of those not NaN, over the frames."""
        losses, gradient = [], None
        for batch in batches:
            scores = self.model(batch.inputs)
            loss, residual = self.criterion(scores, batch.references)
            losses.append(loss)
            own = self.backward(scores, residual)
            gradient = own if gradient is None else gradient.add_(own)
        if gradient is None:
            raise ValueError("an update needs at least one batch")
        return torch.cat(losses), gradient.div_(frames_in(batches))

    def backward(self, scores: Tensor, residual: Tensor, **options: bool) -> Tensor:
        """Return Jᵀ ``residual``, for the Jacobian J of ``scores`` in the parameters."""
        parts = torch.autograd.grad(scores, self.parameters, residual, allow_unused=True, **options)
        pairs = zip(self.parameters, parts, strict=True)
        return torch.cat([(torch.zeros_like(p) if g is None else g).flatten() for p, g in pairs])

    def split(self, vector: Tensor) -> list[Tensor]:
        """Return views of a flat vector in the shapes of the parameters."""
        pieces = vector.split([parameter.numel() for parameter in self.parameters])
        return [piece.view(p.shape) for piece, p in zip(pieces, self.parameters, strict=True)]

    def position(self) -> Tensor:
        return torch.cat([parameter.detach().flatten() for parameter in self.parameters])

    @torch.no_grad()
    def move_to(self, position: Tensor) -> None:
        for parameter, piece in zip(self.parameters, self.split(position), strict=True):
            parameter.copy_(piece)

    @contextmanager
    def deterministic(self) -> Iterator[None]:
        """Turn off dropout and batch statistics, and cuDNN, whose RNNs lack second derivatives."""
        modes = [(module, module.training) for module in self.model.modules()]
        cudnn, torch.backends.cudnn.enabled = torch.backends.cudnn.enabled, False
        self.model.eval()
        try:
            yield
        finally:
            torch.backends.cudnn.enabled = cudnn
            for module, training in modes:
                module.training = training
