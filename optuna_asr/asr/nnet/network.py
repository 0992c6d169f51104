"""Networks that give one output for every three input frames."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from optuna_asr.asr.device import low_precision

STRIDE = 3  # input frames an output frame
Kind = Literal["tdnn", "sigmoid"]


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


class Network(nn.Module):
    """Maps ``[batch, STRIDE * (n + 2 * context), inputs]`` to logits ``[batch, n, pdfs]``."""

    kind: Kind
    input_scale: Tensor
    log_prior: Tensor

    def __init__(
        self, inputs: int, layers: list[nn.Module], output: nn.Linear, context: int
    ) -> None:
        super().__init__()
        self.layers, self.output, self.context = nn.ModuleList(layers), output, context
        self.register_buffer("input_scale", torch.ones(inputs))
        self.register_buffer("log_prior", torch.zeros(output.out_features))

    def hidden(self, x: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, frames: Tensor) -> Tensor:
        x = (frames * self.input_scale).view(len(frames), -1, STRIDE * frames.shape[2])
        with low_precision(frames) as dtype:
            return self.output(self.hidden(x.to(dtype))).to(frames.dtype)


class Tdnn(Network):
    """Residual time-delay layers (Peddinti, Povey and Khudanpur, 2015), of one frame's context."""

    kind: Kind = "tdnn"

    def __init__(
        self, inputs: int, units: int, layers: int, pdfs: int, dropout: float = 0.0
    ) -> None:
        widths = [STRIDE * inputs] + [units] * (layers - 1)
        stack: list[nn.Module] = [_Layer(width, units, dropout) for width in widths]
        super().__init__(inputs, stack, nn.Linear(units, pdfs), context=layers)

    def hidden(self, x: Tensor) -> Tensor:
        first, *others = self.layers
        x = first(x)
        for layer in others:
            x = layer(x) + x[:, 1:-1]
        return x


class Sigmoid(Network):
    """Haider and Woodland's fully connected sigmoid layers, over 210 ms. It has no dropout.

    Each sigmoid is shifted down by a half, which the next bias could undo: the functions are the
    same, and they can be learnt without pre-training.
    """

    kind: Kind = "sigmoid"

    def __init__(
        self, inputs: int, units: int, layers: int, pdfs: int, dropout: float = 0.0
    ) -> None:
        context = 3
        widths = [(2 * context + 1) * STRIDE * inputs] + [units] * (layers - 1)
        stack: list[nn.Module] = [nn.Linear(width, units) for width in widths]
        for layer in stack[1:]:
            nn.init.xavier_uniform_(layer.weight, gain=4)  # type: ignore[arg-type]
        super().__init__(inputs, stack, nn.Linear(units, pdfs), context)

    def hidden(self, x: Tensor) -> Tensor:
        x = x.unfold(1, 2 * self.context + 1, 1).flatten(2)
        for layer in self.layers:
            x = layer(x).sigmoid() - 0.5
        return x


NETWORKS = {"tdnn": Tdnn, "sigmoid": Sigmoid}


class Scores(nn.Module):
    """A network's log-likelihoods, up to a constant a frame that no search or criterion sees."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, frames: Tensor) -> Tensor:
        return self.network(frames) - self.network.log_prior
