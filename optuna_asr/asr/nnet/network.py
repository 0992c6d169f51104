"""The time-delay network (Peddinti, Povey and Khudanpur, 2015), at a third of the frame rate."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from optuna_asr.asr.nnet.device import low_precision

STRIDE = 3  # input frames an output frame


class _Layer(nn.Module):
    """Maps each three neighbouring frames of ``[batch, time, inputs]`` to one."""

    def __init__(self, inputs: int, units: int, dropout: float) -> None:
        super().__init__()
        self.linear = nn.Linear(3 * inputs, units)
        self.norm = nn.BatchNorm1d(units)
        self.dropout = dropout

    def forward(self, x: Tensor) -> Tensor:
        batch, _, inputs = x.shape
        if x.dtype == torch.float32 and x.is_cpu:
            # The same product as a channels-last convolution, which oneDNN runs twice as fast.
            kernel = self.linear.weight.view(-1, 1, 3, inputs).permute(0, 3, 1, 2)
            y = functional.conv2d(x.unsqueeze(1).permute(0, 3, 1, 2), kernel, self.linear.bias)
            y = y.permute(0, 2, 3, 1)
        else:
            y = self.linear(torch.cat([x[:, :-2], x[:, 1:-1], x[:, 2:]], 2))
        units = self.linear.out_features
        y = self.norm(y.reshape(-1, units).relu()).view(batch, -1, units)
        if self.training and self.dropout:
            # A unit is dropped for a whole sequence: neighbouring frames would fill a shorter gap.
            y = y * functional.dropout(y.new_ones(batch, 1, units), self.dropout)
        return y


class Tdnn(nn.Module):
    """Residual layers that each see one more output frame to either side.

    It maps ``[batch, STRIDE * (n + 2 * layers), inputs]`` to logits ``[batch, n, pdfs]``.
    """

    input_scale: Tensor
    log_prior: Tensor

    def __init__(
        self, inputs: int, units: int, layers: int, pdfs: int, dropout: float = 0.0
    ) -> None:
        super().__init__()
        widths = [STRIDE * inputs] + [units] * (layers - 1)
        self.layers = nn.ModuleList(_Layer(width, units, dropout) for width in widths)
        self.output = nn.Linear(units, pdfs)
        self.register_buffer("input_scale", torch.ones(inputs))
        self.register_buffer("log_prior", torch.zeros(pdfs))

    def forward(self, frames: Tensor) -> Tensor:
        x = (frames * self.input_scale).view(len(frames), -1, STRIDE * frames.shape[2])
        with low_precision(frames) as dtype:
            first, *others = self.layers
            x = first(x.to(dtype))
            for layer in others:
                x = layer(x) + x[:, 1:-1]
            return self.output(x).to(frames.dtype)

    def scores(self, frames: Tensor) -> Tensor:
        """Return log-likelihoods, up to a constant a frame that no search or criterion sees."""
        return self(frames) - self.log_prior
