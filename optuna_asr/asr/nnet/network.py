"""The networks of a hybrid model, which give one output for every few input frames."""

import math
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from optuna_asr.asr.device import low_precision

Kind = Literal["cnn-tdnn", "tdnn", "sigmoid"]
_CHANNELS = 32  # of each convolution


@dataclass(frozen=True)
class Architecture:
    """A network's ``kind``, its ``layers`` of ``units``, and its input frames for each output."""

    kind: Kind
    units: int
    layers: int
    stride: int = 3

    def build(self, inputs: int, pdfs: int, dropout: float = 0.0) -> "Network":
        """Return a network with random weights, for features of ``inputs`` dimensions."""
        cls = {"cnn-tdnn": CnnTdnn, "tdnn": Tdnn, "sigmoid": Sigmoid}[self.kind]
        return cls(self, inputs, pdfs, dropout)


class Network(nn.Module):
    """Maps ``[batch, stride * (n + 2 * context), inputs]`` to logits ``[batch, n, pdfs]``.

    Attributes:
        context: The output frames that it needs on either side.
        input_scale: Multiplies each input dimension.
        log_prior: The log of each pdf's share of the training frames.
        mixed_precision: Whether products use bfloat16, where the hardware has it.
    """

    input_scale: Tensor
    log_prior: Tensor

    def __init__(self, architecture: Architecture, inputs: int, pdfs: int, context: int) -> None:
        super().__init__()
        self.architecture = architecture
        self.context = context
        self.mixed_precision = True
        self.layers = nn.ModuleList()
        self.output = nn.Linear(architecture.units, pdfs)
        self.register_buffer("input_scale", torch.ones(inputs))
        self.register_buffer("log_prior", torch.zeros(pdfs))

    def hidden(self, x: Tensor) -> Tensor:
        """Return the last hidden layer, given each ``stride`` input frames side by side."""
        raise NotImplementedError

    def forward(self, frames: Tensor) -> Tensor:
        batch, _, inputs = frames.shape
        stacked = (frames * self.input_scale).view(batch, -1, self.architecture.stride * inputs)
        if not self.mixed_precision:
            return self.output(self.hidden(stacked))
        with low_precision(frames) as dtype:
            return self.output(self.hidden(stacked.to(dtype))).to(frames.dtype)

    def stored_tensors(self) -> dict[str, Tensor]:
        """Return all that defines the network, under the names that exported models use."""
        tensors = {"input_scale": self.input_scale, "log_prior": self.log_prior}
        return tensors | _stored("output", self.output)


def _stored(name: str, module: nn.Module) -> dict[str, Tensor]:
    """Return the tensors of one of torch's own layers."""
    return {f"{name}.{key}": tensor for key, tensor in module.state_dict().items()}


class _TimeDelayLayer(nn.Module):
    """Maps each ``window`` neighbouring frames of ``[batch, time, inputs]`` to one."""

    def __init__(self, inputs: int, units: int, dropout: float, window: int = 3) -> None:
        super().__init__()
        self.linear = nn.Linear(window * inputs, units)
        self.norm = nn.BatchNorm1d(units)
        self.dropout = dropout
        self.window = window

    def forward(self, x: Tensor) -> Tensor:
        batch, time, inputs = x.shape
        units = self.linear.out_features
        if self.training and x.dtype == torch.float32 and x.is_cpu:
            # The same product as a channels-last convolution, which oneDNN runs twice as fast.
            kernel = self.linear.weight.view(-1, 1, self.window, inputs).permute(0, 3, 1, 2)
            y = functional.conv2d(x.unsqueeze(1).permute(0, 3, 1, 2), kernel, self.linear.bias)
            y = y.permute(0, 2, 3, 1)
        elif self.window > 1:
            outputs = time - self.window + 1
            y = self.linear(torch.cat([x[:, i : i + outputs] for i in range(self.window)], 2))
        else:
            y = self.linear(x)
        y = self.norm(y.reshape(-1, units).relu()).view(batch, -1, units)
        if self.training and self.dropout:
            # A unit is dropped for a whole sequence: neighbouring frames would fill a shorter gap.
            y = y * functional.dropout(y.new_ones(batch, 1, units), self.dropout)
        return y


class Tdnn(Network):
    """Residual time-delay layers (Peddinti, Povey and Khudanpur, 2015), of one frame's context."""

    def __init__(self, architecture: Architecture, inputs: int, pdfs: int, dropout: float) -> None:
        super().__init__(architecture, inputs, pdfs, context=architecture.layers)
        units = architecture.units
        self.layers.append(self._first_layer(inputs, dropout))
        for _ in range(architecture.layers - 1):
            self.layers.append(_TimeDelayLayer(units, units, dropout))

    def _first_layer(self, inputs: int, dropout: float) -> _TimeDelayLayer:
        return _TimeDelayLayer(self.architecture.stride * inputs, self.architecture.units, dropout)

    def hidden(self, x: Tensor) -> Tensor:
        first, *others = self.layers
        x = first(x)
        for layer in others:
            x = layer(x) + x[:, 1:-1]
        return x

    def stored_tensors(self) -> dict[str, Tensor]:
        tensors = super().stored_tensors()
        for i, layer in enumerate(self.layers):
            assert isinstance(layer, _TimeDelayLayer)
            tensors |= _stored(f"layers.{i}.linear", layer.linear)
            tensors |= _stored(f"layers.{i}.norm", layer.norm)
        return tensors


class CnnTdnn(Tdnn):
    """A TDNN whose first layer begins with two convolutions. It reads filterbanks.

    Weights that are shared along frequency make it less sensitive to the speaker.
    """

    def __init__(self, architecture: Architecture, inputs: int, pdfs: int, dropout: float) -> None:
        super().__init__(architecture, inputs, pdfs, dropout)
        # Each halves the frequency axis. The first takes the stacked frames as its channels, and
        # the second looks one output frame either way.
        self.lower = nn.Conv2d(architecture.stride, _CHANNELS, (1, 7), (1, 2), padding=(0, 3))
        self.upper = nn.Conv2d(_CHANNELS, _CHANNELS, (3, 3), (1, 2), padding=(0, 1))
        self.norm = nn.BatchNorm2d(_CHANNELS)

    def _first_layer(self, inputs: int, dropout: float) -> _TimeDelayLayer:
        width = _CHANNELS * math.ceil(inputs / 4)
        return _TimeDelayLayer(width, self.architecture.units, dropout, window=1)

    def hidden(self, x: Tensor) -> Tensor:
        batch, time, _ = x.shape
        maps = x.view(batch, time, self.architecture.stride, -1).permute(0, 2, 1, 3)
        maps = self.lower(maps.contiguous(memory_format=torch.channels_last)).relu_()
        maps = self.norm(self.upper(maps)).relu_()
        return super().hidden(maps.permute(0, 2, 3, 1).flatten(2))

    def stored_tensors(self) -> dict[str, Tensor]:
        tensors = super().stored_tensors()
        tensors |= _stored("convolutions.0", self.lower)
        tensors |= _stored("convolutions.1", self.upper)
        return tensors | _stored("convolutions.norm", self.norm)


class Sigmoid(Network):
    """Haider and Woodland's fully connected sigmoid layers, over 7 outputs' frames. No dropout.

    Each sigmoid is shifted down by a half, which the next bias could undo: the functions are the
    same, and they can be learnt without pre-training.
    """

    def __init__(self, architecture: Architecture, inputs: int, pdfs: int, dropout: float) -> None:
        super().__init__(architecture, inputs, pdfs, context=3)
        units = architecture.units
        window = (2 * self.context + 1) * architecture.stride * inputs
        self.layers.append(nn.Linear(window, units))
        for _ in range(architecture.layers - 1):
            layer = nn.Linear(units, units)
            nn.init.xavier_uniform_(layer.weight, gain=4)
            self.layers.append(layer)

    def hidden(self, x: Tensor) -> Tensor:
        x = x.unfold(1, 2 * self.context + 1, 1).flatten(2)
        for layer in self.layers:
            x = layer(x).sigmoid() - 0.5
        return x

    def stored_tensors(self) -> dict[str, Tensor]:
        tensors = super().stored_tensors()
        for i, layer in enumerate(self.layers):
            tensors |= _stored(f"layers.{i}", layer)
        return tensors


class Scores(nn.Module):
    """A network's log-likelihoods, up to a constant a frame that no search or criterion sees."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, frames: Tensor) -> Tensor:
        return self.network(frames) - self.network.log_prior
