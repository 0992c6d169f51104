"""Sequence training of a hybrid network."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from optuna_asr.asr.data.features import Features
from optuna_asr.asr.lattice.criteria import Criterion
from optuna_asr.asr.nnet.batches import by_length, distort, whole_utterances
from optuna_asr.asr.nnet.device import flushing_denormals
from optuna_asr.asr.nnet.hybrid import Hybrid
from optuna_asr.asr.nnet.natural_gradient import NaturalGradient
from optuna_asr.asr.nnet.objective import Batch, Objective
from optuna_asr.asr.nnet.targets import Targets
from optuna_asr.asr.progress import Report
from optuna_asr.errors import InputError

LONGEST = 6000  # input frames: a numerator's memory grows with the square of its length
_CHECKPOINTS = 4
_CURVATURE_UTTERANCES = 16
_CURVATURE_FLOATS = 1 << 28  # a gigabyte for their gradients; a larger network gets fewer


@flushing_denormals()
def train_sequences(
    model: Hybrid,
    features: Features,
    targets: Targets,
    dev_wer: Callable[[Hybrid], float],
    *,
    criterion: Criterion,
    damping: float,
    acoustic_scale: float,
    updates: int,
    augmentation: float,
    seed: int,
    device: str,
    report: Report,
) -> Hybrid:
    """Take natural-gradient steps, and return the checkpoint with the lowest ``dev_wer``.

    ``model`` itself is the first checkpoint. The others are a moving average of the iterates, each
    of which leans towards its own batch.
    """
    usable = targets.aligned[features.lengths[targets.aligned] <= LONGEST]
    if not len(usable):
        raise InputError(
            f"Sequence training needs utterances of at most {LONGEST // 100} s. "
            "Cut the audio into segments, or use --set optimizer=none."
        )
    rng = np.random.default_rng(seed)
    network = model.network(device)
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(0.75))
    objective = Objective(
        network.scores,
        list(network.parameters()),
        criterion,
        acoustic_scale,
        targets.denominator,
        torch.tensor(model.tree.pdf_phones, device=device),
    )
    optimizer = NaturalGradient(objective, damping)

    def batches(utterances: np.ndarray) -> list[Batch]:
        return [
            Batch(
                distort(
                    whole_utterances(features, group, model.layers).to(device), augmentation, rng
                ),
                [targets.reference(features, i) for i in group],
            )
            for group in by_length(features, utterances)
        ]

    # The paper's eighth of the data at half an hour, and a falling share of more.
    parts = min(max(round((len(features.frames) / 3000) ** 0.5), 1), len(usable))
    sample = max(min(_CURVATURE_UTTERANCES, _CURVATURE_FLOATS // len(objective.position())), 1)
    best, lowest = model, dev_wer(model)
    report(0, updates, dev_wer=lowest, too_long=len(targets.aligned) - len(usable))
    for update, part in enumerate(itertools.islice(_cycle(usable, parts, rng), updates), 1):
        losses = optimizer.update(batches(part), batches(rng.permutation(usable)[:sample]))
        average.update_parameters(network)
        metrics = {"loss": float(losses.nansum()), "skipped": float(losses.isnan().sum())}
        if update * _CHECKPOINTS // updates > (update - 1) * _CHECKPOINTS // updates:
            checkpoint = Hybrid.of(average.module, model.tree, acoustic_scale)  # type: ignore[arg-type]
            metrics["dev_wer"] = dev_wer(checkpoint)
            if metrics["dev_wer"] <= lowest:
                best, lowest = checkpoint, metrics["dev_wer"]
        report(update, updates, **metrics)
    return best


def _cycle(utterances: np.ndarray, parts: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    while True:
        yield from np.array_split(rng.permutation(utterances), parts)
