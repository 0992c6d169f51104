"""Cross-entropy training on frames."""

from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from optuna_asr.asr.cores import on_free_cores
from optuna_asr.asr.device import seeded
from optuna_asr.asr.frontend.features import Features
from optuna_asr.asr.nnet.distortion import Distortion
from optuna_asr.asr.nnet.hybrid import Hybrid
from optuna_asr.asr.nnet.network import Architecture, Network
from optuna_asr.asr.nnet.targets import Targets
from optuna_asr.asr.progress import Report, ends_part

_ACOUSTIC_SCALE = 1 / 3
_CHUNK = 24  # output frames
_WARM_UP = 0.1  # share of the steps
_REPORTS = 20


@dataclass(frozen=True)
class FrameTraining:
    """The settings of cross-entropy training.

    Attributes:
        epochs: How often the speech is gone through. All copies of an utterance count as one.
        peak_lr: The learning rate after a warm-up of a tenth of the steps.
        final_lr: The rate then goes in a straight line to this.
        weight_decay: AdamW's.
        dropout: The share of units that each sequence goes without.
        distortion: The random changes to the features.
        seed: Seeds the initial weights, the batches, the distortion and the dropout.
    """

    epochs: int
    peak_lr: float = 0.003
    final_lr: float = 0.0
    weight_decay: float = 0.1
    dropout: float = 0.05
    distortion: Distortion = field(default_factory=Distortion)
    seed: int = 0


def train_frames(
    features: Features,
    targets: Targets,
    architecture: Architecture,
    settings: FrameTraining,
    *,
    device: str,
    report: Report,
) -> Hybrid:
    """Train with AdamW on chunks that are drawn from anywhere in the split."""
    rng = np.random.default_rng(settings.seed)
    epoch_frames = len(features.frames) / features.copies / architecture.stride
    # Larger corpora afford larger batches, which use the hardware better.
    chunks = int(np.clip(round(epoch_frames**0.5 / 16), 16, 256))
    steps = max(int(settings.epochs * epoch_frames / (chunks * _CHUNK)), _REPORTS)

    with seeded(settings.seed, device):
        network = architecture.build(features.dimension, len(targets.tree), settings.dropout)
        _initialise(network, features, targets)
        network.to(device)
        optimizer = torch.optim.AdamW(
            network.parameters(), betas=(0.9, 0.98), weight_decay=settings.weight_decay, fused=True
        )
        losses = []
        for step in on_free_cores(range(1, steps + 1)):
            progress = (step - 0.5) / steps
            rate = np.interp(progress, [0, _WARM_UP, 1], [0, settings.peak_lr, settings.final_lr])
            optimizer.param_groups[0]["lr"] = float(rate)
            tempos = settings.distortion.tempos(chunks, rng)
            frames, pdfs = _random_chunks(features, targets, network, tempos, rng)
            logits = network(settings.distortion.transform(frames.to(device), rng))
            loss = _cross_entropy(logits.flatten(0, 1), pdfs.to(device).flatten())
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.detach())
            if ends_part(step, steps, _REPORTS):
                report(step, steps, cross_entropy=torch.stack(losses).mean().item())
                losses.clear()
    return Hybrid.of(network, targets.tree, _ACOUSTIC_SCALE)


def _random_chunks(
    features: Features,
    targets: Targets,
    network: Network,
    tempos: np.ndarray,
    rng: np.random.Generator,
) -> tuple[Tensor, Tensor]:
    """Return a chunk at each of ``tempos``, with its context, and the pdfs of its outputs."""
    stride = network.architecture.stride
    margin = stride * network.context
    window = np.arange(stride * _CHUNK + 2 * margin)
    firsts = rng.uniform(0, len(features.frames), (len(tempos), 1))
    rows = (firsts + tempos[:, None] * window).astype(np.int64) % len(features.frames)
    centres = rows[:, margin + stride // 2 : -margin : stride]
    return torch.from_numpy(features.frames[rows]), torch.from_numpy(targets.pdfs[centres]).long()


def _cross_entropy(logits: Tensor, pdfs: Tensor) -> Tensor:
    total = torch.nn.functional.cross_entropy(logits, pdfs, ignore_index=-1, reduction="sum")
    return total / len(pdfs)  # torch's own mean would be NaN if no frame had a label


def _initialise(network: Network, features: Features, targets: Targets) -> None:
    """Scale the inputs to unit variance, and make the first outputs the pdfs' priors."""
    sample = slice(None, None, max(len(features.frames) // 500_000, 1))
    pdfs = targets.pdfs[sample]
    counts = np.bincount(pdfs[pdfs >= 0], minlength=len(targets.tree))
    # Dividing by the prior of a pdf that training hardly saw would make it fit anything.
    counts = np.maximum(counts, 0.05 * counts.mean())
    network.log_prior[:] = torch.from_numpy(np.log(counts / counts.sum()))
    network.input_scale[:] = torch.from_numpy(1 / (features.frames[sample].std(0) + 1e-3))
    with torch.no_grad():
        network.output.weight.zero_()
        network.output.bias.copy_(network.log_prior)
