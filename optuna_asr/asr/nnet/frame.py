"""Cross-entropy training on frames."""

import numpy as np
import torch

from optuna_asr.asr.data.features import Features
from optuna_asr.asr.device import seeded
from optuna_asr.asr.nnet.batches import distort, tempos
from optuna_asr.asr.nnet.hybrid import Hybrid
from optuna_asr.asr.nnet.network import NETWORKS, STRIDE, Kind, Network
from optuna_asr.asr.nnet.targets import Targets
from optuna_asr.asr.progress import Report, ends_part

ACOUSTIC_SCALE = 1 / 3
_CHUNK = 24  # output frames
_REPORTS = 20


def train_frames(
    features: Features,
    targets: Targets,
    *,
    units: int,
    layers: int,
    epochs: int,
    initial_lr: float,
    final_lr: float,
    dropout: float,
    augmentation: float,
    seed: int,
    kind: Kind,
    device: str,
    report: Report,
) -> Hybrid:
    """Train with AdamW on chunks drawn anywhere in the split, each at its own tempo.

    The rate rises to ``initial_lr`` over a tenth of the steps, then goes straight to ``final_lr``.
    """
    rng = np.random.default_rng(seed)
    total = len(features.frames)
    # Larger corpora afford larger batches, which use the hardware better.
    chunks = int(np.clip(round((total / 200_000) ** 0.5 * 16), 16, 256))
    steps = max(epochs * total // (chunks * _CHUNK * STRIDE), _REPORTS)

    with seeded(seed, device):
        network = NETWORKS[kind](
            features.frames.shape[1], units, layers, len(targets.tree), dropout
        )
        _initialise(network, features, targets)
        network.to(device)
        window = np.arange(STRIDE * (_CHUNK + 2 * network.context))
        labelled = slice(STRIDE * network.context + STRIDE // 2, -STRIDE * network.context, STRIDE)
        optimizer = torch.optim.AdamW(
            network.parameters(), initial_lr, (0.9, 0.98), weight_decay=0.1, fused=True
        )
        losses = []
        for step in range(steps):
            rate = np.interp((step + 0.5) / steps, [0, 0.1, 1], [0, initial_lr, final_lr])
            optimizer.param_groups[0]["lr"] = float(rate)
            tempo = tempos(chunks, augmentation, rng)[:, None]
            rows = (rng.uniform(0, total, (chunks, 1)) + tempo * window).astype(np.int64) % total
            frames = distort(torch.from_numpy(features.frames[rows]).to(device), augmentation, rng)
            pdfs = torch.from_numpy(targets.pdfs[rows[:, labelled]]).to(device).long().flatten()
            logits = network(frames).flatten(0, 1)
            loss = torch.nn.functional.cross_entropy(logits, pdfs, ignore_index=-1, reduction="sum")
            loss = loss / len(pdfs)  # a mean would be NaN if no frame had a label
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.detach())
            if ends_part(step + 1, steps, _REPORTS):
                report(step + 1, steps, cross_entropy=torch.stack(losses).mean().item())
                losses.clear()
    return Hybrid.of(network, targets.tree, ACOUSTIC_SCALE)


def _initialise(network: Network, features: Features, targets: Targets) -> None:
    sample = slice(None, None, max(len(features.frames) // 500_000, 1))
    counts = np.bincount(targets.pdfs[sample] + 1, minlength=len(targets.tree) + 1)[1:]
    # Dividing by the prior of a pdf that training hardly saw would make it fit anything.
    counts = np.maximum(counts, 0.05 * counts.mean())
    network.log_prior[:] = torch.from_numpy(np.log(counts / counts.sum()))
    network.input_scale[:] = torch.from_numpy(1 / (features.frames[sample].std(0) + 1e-3))
    with torch.no_grad():
        network.output.weight.zero_()
        network.output.bias.copy_(network.log_prior)
