"""Sequence training of a hybrid network."""

import copy
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from optuna_asr.asr import sequence
from optuna_asr.asr.data.features import Features
from optuna_asr.asr.device import flushing_denormals, seeded
from optuna_asr.asr.nnet.hybrid import Hybrid
from optuna_asr.asr.nnet.network import STRIDE, Scores
from optuna_asr.asr.nnet.targets import Targets
from optuna_asr.asr.nnet.utterances import Utterances
from optuna_asr.asr.progress import Report, ends_part
from optuna_asr.asr.sequence import Batch, Criterion, Objective
from optuna_asr.asr.sequence.criteria import Hessian, Name
from optuna_asr.asr.sequence.forward_backward import forward_backward
from optuna_asr.asr.sequence.objective import frames_in
from optuna_asr.asr.sequence.second_order import DampedNewton
from optuna_asr.errors import InputError

LONGEST = 6000  # input frames: a numerator's memory grows with the square of its length
_CHECKPOINTS = 4
_SAMPLE_UTTERANCES, _SAMPLE_SHARE = 16, 0.01  # for curvature, whichever is more
_CURVE_POINTS = 200
_RATES = {"sgd": 1.0, "ng": 0.004}
_DECAY_A_STEP, _DECAY_IN_ALL = 0.004, 5.0  # the most, at the peak of the usual rate
_GENTLER = 0.25  # for MPE and sMBR, which drift from the alignment that they trust

Fisher = Literal["kronecker", "frame", "utterance"]
BACKENDS = {"builtin": forward_backward, "k2": sequence.k2_forward_backward}


@dataclass(frozen=True)
class Settings:
    """The recipe's parameters of the same names. ``updates``, if above 0, replaces ``passes``."""

    criterion: Name
    boost: float
    smoothing: float
    acoustic_scale: float
    optimizer: str
    fisher: Fisher
    hessian: Hessian
    damping: float
    step_scale: float
    passes: float
    updates: int
    augmentation: float
    dropout: float
    seed: int

    @property
    def small_steps(self) -> bool:
        return self.optimizer == "sgd" or (self.optimizer, self.fisher) == ("ng", "kronecker")


@flushing_denormals()
def train_sequences(
    model: Hybrid,
    features: Features,
    targets: Targets,
    dev_wer: Callable[[Hybrid], float],
    settings: Settings,
    *,
    device: str,
    report: Report,
    backend: str = "builtin",
) -> tuple[Hybrid, list[int]]:
    """Return the checkpoint with the lowest ``dev_wer``, and the utterances ever passed over.

    ``model`` itself is the first checkpoint. The others are a moving average of the iterates, each
    of which leans towards its own batch.
    """
    fits = features.lengths[targets.aligned] <= LONGEST
    usable, skipped = targets.aligned[fits], set(targets.aligned[~fits].tolist())
    if not len(usable):
        raise InputError(
            f"Sequence training needs utterances of at most {LONGEST // 100} s. "
            "Cut the audio into segments, or use --set optimizer=none."
        )
    total = features.lengths[usable].sum() / STRIDE
    frames = int(np.clip(6.5 * total**0.5, 600, 12_000))
    # A large batch is the paper's eighth of the data at half an hour, and a falling share of more.
    together = 1 if settings.small_steps else max(round((1000 * total) ** 0.5 / frames), 1)
    updates = settings.updates or max(round(settings.passes * total / frames / together), 1)

    network = model.network(device, settings.dropout).train()
    average, scale = copy.deepcopy(network), settings.acoustic_scale
    weighing = scale, settings.boost, model.tree.pdf_phones, settings.smoothing, network.log_prior
    criterion = Criterion(settings.criterion, targets.denominator, *weighing, BACKENDS[backend])
    data = Utterances(
        features, targets, usable, frames, network.context, settings.augmentation, device
    )
    batches, others = (data.batches(np.random.default_rng([settings.seed, n])) for n in range(2))
    samples = _samples(others, max(_SAMPLE_UTTERANCES, _SAMPLE_SHARE * len(usable)))
    optimizer = _optimizer(Objective(Scores(network), criterion), settings, updates, samples)

    best, lowest = model, dev_wer(model)
    report(0, updates, dev_wer=lowest, too_long=len(skipped))
    horizon, loss, heard, failed = max(updates / 40, 4), 0.0, 0, 0
    with seeded(settings.seed, device):
        for update in range(1, updates + 1):
            indices, own = zip(*itertools.islice(batches, together), strict=True)
            losses = optimizer.update(own, () if settings.small_steps else next(samples)).cpu()
            unusable = np.concatenate(indices)[losses.isnan().numpy()]
            skipped.update(unusable.tolist())
            loss, failed = loss + float(losses.nansum()), failed + len(unusable)
            heard += frames_in(own)
            states = average.state_dict().values(), network.state_dict().values()
            for mean, latest in zip(*states, strict=True):
                if mean.is_floating_point():
                    mean.lerp_(latest, 1 / min(horizon, update))
            metrics = {"loss": loss / heard, "skipped": failed}
            if ends_part(update, updates, _CHECKPOINTS):
                checkpoint = Hybrid.of(average, model.tree, scale)
                metrics["dev_wer"] = dev_wer(checkpoint)
                if metrics["dev_wer"] <= lowest:
                    best, lowest = checkpoint, metrics["dev_wer"]
            if ends_part(update, updates, _CURVE_POINTS):  # a multiple of the checkpoints
                report(update, updates, **metrics)
                loss, heard, failed = 0.0, 0, 0
    return best, sorted(skipped)


def _samples(batches: Iterator[tuple[np.ndarray, Batch]], size: float) -> Iterator[list[Batch]]:
    while True:
        sample: list[Batch] = []
        while sum(len(batch.references) for batch in sample) < size:
            sample.append(next(batches)[1])
        yield sample


def _optimizer(
    objective: Objective, settings: Settings, updates: int, samples: Iterator[list[Batch]]
) -> sequence.Sgd | DampedNewton:
    name, damping = settings.optimizer, settings.damping
    if name == "hf":
        return sequence.HessianFree(objective, damping=damping, hessian=settings.hessian)
    if name == "dsag-hf":
        fixed = next(samples)
        return sequence.DsagHessianFree(objective, fixed, damping=damping, hessian=settings.hessian)
    if name == "ng" and settings.fisher != "kronecker":
        return sequence.NaturalGradient(objective, damping=damping, fisher=settings.fisher)
    rate = _RATES[name] * settings.step_scale * (1 if settings.criterion == "mmi" else _GENTLER)
    if name == "sgd":  # its steps are too short to make up for the decay that suits NG
        return sequence.Sgd(objective, learning_rate=rate, updates=updates)
    decay = min(_DECAY_A_STEP, _DECAY_IN_ALL / updates) / _RATES[name]
    return sequence.KroneckerNaturalGradient(
        objective, damping=damping, learning_rate=rate, updates=updates, weight_decay=decay
    )
