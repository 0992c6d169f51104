"""Fine-tuning what lies above the frozen layers, by cross-entropy or CTC."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from optuna_asr.asr.cores import on_free_cores
from optuna_asr.asr.device import flushing_denormals, seeded
from optuna_asr.asr.pretrained.examples import Examples
from optuna_asr.asr.pretrained.network import FRAME_SHIFT, Network, States
from optuna_asr.asr.pretrained.source import Weights
from optuna_asr.asr.progress import Report, ends_part
from optuna_asr.errors import InputError

_WARM_UP = 0.1  # share of the steps
_REPORTS = 20
_BATCH_SECONDS = (8.0, 60.0)  # the least and the most
_BATCHES_AN_EPOCH = 80  # between those sizes
_LENGTH_JITTER = 0.1  # so that an utterance meets others each time
_MASK_FRAMES = 5
ADAPTER_RATE = 10.0  # times the learning rate
_NEW_HEAD_RATE = 30.0
_LARGEST_GRADIENT = 1.0
# A CPU takes a batch in parts of about this size at most, in padded frames times trained layers
# times width. The backward pass keeps about 70 bytes for each.
_PART_VALUES = 11e6


@dataclass(frozen=True)
class FineTuning:
    """The settings of fine-tuning.

    Attributes:
        epochs: How often the speech is gone through.
        learning_rate: AdamW's, after a warm-up. It then falls in a straight line to zero.
        adapter_rank: The rank of LoRA's changes to each matrix. With 0, the matrices are trained.
        masking: The share of the frames, and of a decoder's tokens so far, that are hidden.
        seed: Seeds the batches, the masks and the adapters.
    """

    epochs: float
    learning_rate: float
    adapter_rank: int = 0
    masking: float = 0.0
    seed: int = 0


class Example(NamedTuple):
    """An utterance's place in a copy, its frames, its transcript, and the targets for that."""

    copy: Examples
    number: int
    frames: int
    text: str
    tokens: tuple[int, ...]


def fine_tune(
    network: Network,
    copies: Sequence[Examples],
    settings: FineTuning,
    *,
    has_new_head: bool,
    report: Report,
) -> Weights:
    """Train the head, and the layers that ``copies`` have not been through."""
    rng = np.random.default_rng(settings.seed)
    layers = network.layers[copies[0].layers :]
    batches = epochs_of_batches(network, copies, settings.epochs, rng)
    modules = [*layers, *network.head]
    new_head = network.head if has_new_head else []
    with seeded(settings.seed, str(network.device)), flushing_denormals():
        with trainable(network, modules, settings.adapter_rank):
            optimizer = _optimizer(network, new_head, settings.learning_rate)
            steps = len(batches)
            losses = []
            for step, batch in on_free_cores(enumerate(batches, start=1)):
                losses.append(add_gradient(network, layers, batch, settings.masking))
                descend(optimizer, progress=(step - 0.5) / steps)
                if ends_part(step, steps, _REPORTS):
                    report(step, steps, loss=finite_mean(losses))
                    losses.clear()
        return weights_of(network, modules)


def add_gradient(
    network: Network, layers: nn.ModuleList, batch: Sequence[Example], masking: float
) -> Tensor:
    """Run a batch forward and backward, and return its loss per token."""
    token_count = sum(len(example.tokens) + 1 for example in batch)
    losses = []
    for part in _parts(batch, len(layers), network.device):
        with network.low_precision():
            top = network.through(layers, states_of(part, network, masking))
            targets = [example.tokens for example in part]
            loss = network.losses(top, targets, noise=masking).sum() / token_count
        loss.backward()
        losses.append(loss.detach())
    return torch.stack(losses).sum()


def _parts(batch: Sequence[Example], layers: int, device: torch.device) -> list[Sequence[Example]]:
    if device.type != "cpu":
        return [batch]
    width = batch[0].copy.vectors.shape[1]
    values = len(batch) * max(example.frames for example in batch) * max(layers, 1) * width
    part_count = math.ceil(values / _PART_VALUES)
    size = math.ceil(len(batch) / part_count)
    return [batch[first : first + size] for first in range(0, len(batch), size)]


def epochs_of_batches(
    network: Network, copies: Sequence[Examples], epochs: float, rng: np.random.Generator
) -> list[list[Example]]:
    """Return all the batches of a run. Each epoch takes the next copy, and the last the first."""
    learnable = [_learnable(network, examples) for examples in copies]
    whole_epochs = math.ceil(epochs)
    batches = []
    for epoch in reversed(range(whole_epochs)):
        of_epoch = _batches(learnable[epoch % len(copies)], rng)
        batches += of_epoch[: math.ceil(min(epochs - epoch, 1) * len(of_epoch))]
    return batches


def _learnable(network: Network, examples: Examples) -> list[Example]:
    frames = np.diff(examples.offsets).tolist()
    every = (
        Example(examples, number, frames[number], text, network.tokens(text))
        for number, text in enumerate(examples.texts)
    )
    learnable = [example for example in every if network.can_learn(example.tokens, example.frames)]
    if not any(example.tokens for example in learnable):
        raise InputError("Every training transcript is too long for its audio.")
    return learnable


def _batches(examples: list[Example], rng: np.random.Generator) -> list[list[Example]]:
    """Group examples of about one length, in random order."""
    lengths = np.array([example.frames for example in examples])
    seconds = np.clip(lengths.sum() * FRAME_SHIFT / _BATCHES_AN_EPOCH, *_BATCH_SECONDS)
    order = np.argsort(lengths * rng.uniform(1, 1 + _LENGTH_JITTER, len(lengths)))
    batch_numbers = np.cumsum(lengths[order]) * FRAME_SHIFT // seconds
    groups = np.split(order, np.flatnonzero(np.diff(batch_numbers)) + 1)
    return [[examples[i] for i in groups[number]] for number in rng.permutation(len(groups))]


def states_of(batch: Sequence[Example], network: Network, masking: float) -> States:
    """Pad a batch. In each utterance, a share of the frames is replaced by their mean."""
    vectors = [torch.from_numpy(example.copy[example.number]) for example in batch]
    states = States.of([x.to(network.device).float() for x in vectors])
    if not masking:
        return states
    rows, frames, _ = states.vectors.shape
    begins_mask = torch.rand(rows, 1, frames, device=network.device) < masking / _MASK_FRAMES
    is_masked = nn.functional.max_pool1d(begins_mask.float(), _MASK_FRAMES, 1, _MASK_FRAMES // 2)
    is_masked = is_masked[:, 0].bool() & network.is_audio(states)
    means = states.vectors.sum(1, keepdim=True) / states.lengths[:, None, None]
    return States(torch.where(is_masked[:, :, None], means, states.vectors), states.lengths)


@contextlib.contextmanager
def trainable(network: Network, modules: Sequence[nn.Module], rank: int) -> Iterator[None]:
    """Let ``modules`` learn. With a ``rank``, their matrices do so through adapters."""
    inner = {part for module in modules for part in module.modules() if part is not module}
    matrices = {part for part in inner if isinstance(part, nn.Linear)}
    adapted = None
    if rank and matrices:
        import peft  # slow to import

        names = [name for name, part in network.model.named_modules() if part in matrices]
        config = peft.LoraConfig(r=rank, lora_alpha=rank, target_modules=names)
        adapted = peft.LoraModel(network.model, config, "default")
    for module in modules:
        module.requires_grad_(True)
    for matrix in matrices if adapted else ():
        matrix.requires_grad_(False)
    yield
    network.model.zero_grad()
    if adapted:
        adapted.merge_and_unload()


def _optimizer(network: Network, new_head: Sequence[nn.Module], rate: float) -> torch.optim.AdamW:
    new = {parameter for module in new_head for parameter in module.parameters()}
    by_factor: dict[float, list[nn.Parameter]] = {}
    for name, parameter in network.model.named_parameters():
        if parameter in new:
            by_factor.setdefault(_NEW_HEAD_RATE, []).append(parameter)
        elif parameter.requires_grad:
            by_factor.setdefault(ADAPTER_RATE if "lora_" in name else 1.0, []).append(parameter)
    return adamw({factor * rate: parameters for factor, parameters in by_factor.items()})


def adamw(by_peak_rate: dict[float, list[nn.Parameter]]) -> torch.optim.AdamW:
    groups = [{"params": params, "peak_lr": rate} for rate, params in by_peak_rate.items()]
    return torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.0, fused=True)


def descend(optimizer: torch.optim.AdamW, progress: float) -> None:
    """Use up the gradient in one step, at the learning rate for that ``progress`` from 0 to 1."""
    parameters = []
    for group in optimizer.param_groups:
        group["lr"] = group["peak_lr"] * float(np.interp(progress, [0, _WARM_UP, 1], [0, 1, 0]))
        parameters += group["params"]
    nn.utils.clip_grad_norm_(parameters, _LARGEST_GRADIENT)
    optimizer.step()
    optimizer.zero_grad()


def finite_mean(losses: list[Tensor]) -> float:
    mean = torch.stack(losses).mean().item()
    if not math.isfinite(mean):
        raise FloatingPointError("the loss is not finite")
    return mean


def weights_of(network: Network, modules: Sequence[nn.Module]) -> Weights:
    wanted = {parameter for module in modules for parameter in module.parameters()}
    named = network.model.named_parameters()
    return Weights({name: p.detach().half().cpu().numpy() for name, p in named if p in wanted})
