"""Sequence training of a hybrid network."""

import copy
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from optuna_asr.asr.cores import on_free_cores
from optuna_asr.asr.device import flushing_denormals, seeded
from optuna_asr.asr.frontend.features import Features
from optuna_asr.asr.nnet.distortion import Distortion
from optuna_asr.asr.nnet.hybrid import Hybrid
from optuna_asr.asr.nnet.network import Network, Scores
from optuna_asr.asr.nnet.optimizers import KroneckerNg, Optimizer, Samples
from optuna_asr.asr.nnet.targets import Targets
from optuna_asr.asr.nnet.utterances import UtteranceBatches
from optuna_asr.asr.progress import Report, ends_part
from optuna_asr.asr.sequence import Batch, Criterion, Objective, k2_forward_backward
from optuna_asr.asr.sequence.criteria import Name
from optuna_asr.asr.sequence.forward_backward import forward_backward
from optuna_asr.asr.sequence.objective import frames_in
from optuna_asr.errors import InputError

LONGEST_SECONDS = 60  # a numerator's memory grows with the square of its length
_CHECKPOINTS = 4
_CURVE_POINTS = 200  # a multiple of the checkpoints
# Curvature comes from so many utterances, or from this share of them if that is more.
_SAMPLE_UTTERANCES = 16
_SAMPLE_SHARE = 0.01
_BACKENDS = {"builtin": forward_backward, "k2": k2_forward_backward}


@dataclass(frozen=True)
class SequenceTraining:
    """The settings of sequence training.

    Attributes:
        passes: How often the speech is gone through. All copies of an utterance count as one.
        updates: If above 0, the number of steps, in place of ``passes``.
        optimizer: One of :mod:`optuna_asr.asr.nnet.optimizers`.
        criterion: The loss. See :class:`Criterion` for this and the next three.
        boost: Makes MMI boosted MMI.
        smoothing: The weight of the frames' cross-entropy.
        acoustic_scale: The weight of the network's scores, in the criterion and in the search.
        dropout: The share of units that each sequence goes without.
        distortion: The random changes to the features.
        seed: Seeds the batches, the distortion and the dropout.
    """

    passes: float
    updates: int = 0
    optimizer: Optimizer = field(default_factory=KroneckerNg)
    criterion: Name = "mmi"
    boost: float = 0.0
    smoothing: float = 0.1
    acoustic_scale: float = 0.7
    dropout: float = 0.05
    distortion: Distortion = field(default_factory=Distortion)
    seed: int = 0


class SequenceTrained(NamedTuple):
    """The best checkpoint, and the indices of the spans that were ever passed over."""

    model: Hybrid
    skipped: list[int]


class _Schedule(NamedTuple):
    batch_frames: int
    batches_an_update: int
    updates: int


@flushing_denormals()
def train_sequences(
    model: Hybrid,
    features: Features,
    targets: Targets,
    dev_wer: Callable[[Hybrid], float],
    settings: SequenceTraining,
    *,
    device: str,
    report: Report,
    backend: str = "builtin",
) -> SequenceTrained:
    """Train, and keep the checkpoint with the lowest ``dev_wer``.

    ``model`` itself is the first checkpoint. The others are a moving average of the iterates, each
    of which leans towards its own batch.
    """
    short_enough = features.lengths[targets.aligned] * features.frame_shift <= LONGEST_SECONDS
    usable = targets.aligned[short_enough]
    skipped = set(targets.aligned[~short_enough].tolist())
    if not len(usable):
        raise InputError(
            f"Sequence training needs utterances of at most {LONGEST_SECONDS} s. "
            "Cut the audio into segments, or use --set optimizer=none."
        )
    pass_frames = features.lengths[usable].sum() / features.copies / model.stride
    schedule = _schedule(pass_frames, settings)

    network = model.network(device, settings.dropout).train()
    average = copy.deepcopy(network)
    criterion = Criterion(
        name=settings.criterion,
        denominator=targets.denominator,
        acoustic_scale=settings.acoustic_scale,
        boost=settings.boost,
        pdf_phones=model.tree.pdf_phones,
        smoothing=settings.smoothing,
        log_prior=network.log_prior,
        backend=_BACKENDS[backend],
    )
    data = UtteranceBatches(
        features=features,
        targets=targets,
        usable=usable,
        batch_frames=schedule.batch_frames,
        stride=model.stride,
        context=network.context,
        distortion=settings.distortion,
        device=device,
    )
    batches = data.forever(np.random.default_rng([settings.seed, 0]))
    sample_size = max(_SAMPLE_UTTERANCES, _SAMPLE_SHARE * len(usable) / features.copies)
    samples = _samples(data.forever(np.random.default_rng([settings.seed, 1])), sample_size)
    objective = Objective(Scores(network), criterion)
    optimizer = settings.optimizer.build(objective, schedule.updates, samples)

    best = model
    lowest_wer = dev_wer(model)
    report(0, schedule.updates, dev_wer=lowest_wer, too_long=len(skipped))
    horizon = max(schedule.updates / 40, 4)
    recent = _RecentLoss()
    with seeded(settings.seed, device):
        for update in on_free_cores(range(1, schedule.updates + 1)):
            spans, chosen = zip(*itertools.islice(batches, schedule.batches_an_update), strict=True)
            sample = next(samples) if settings.optimizer.large_batches else []
            losses = optimizer.update(chosen, sample).cpu().numpy()
            skipped.update(np.concatenate(spans)[np.isnan(losses)].tolist())
            recent.add(losses, frames_in(chosen))
            _move_towards(average, network, share=1 / min(horizon, update))
            if not ends_part(update, schedule.updates, _CURVE_POINTS):
                continue
            metrics = recent.metrics()
            if ends_part(update, schedule.updates, _CHECKPOINTS):
                checkpoint = Hybrid.of(average, model.tree, settings.acoustic_scale)
                metrics["dev_wer"] = dev_wer(checkpoint)
                if metrics["dev_wer"] <= lowest_wer:
                    best = checkpoint
                    lowest_wer = metrics["dev_wer"]
            report(update, schedule.updates, **metrics)
            recent = _RecentLoss()
    return SequenceTrained(best, sorted(skipped))


def _schedule(pass_frames: float, settings: SequenceTraining) -> _Schedule:
    """Size the batches for a corpus that has so many output frames."""
    batch_frames = int(np.clip(6.5 * pass_frames**0.5, 600, 12_000))
    batches = 1
    if settings.optimizer.large_batches:
        # The paper's eighth of the data at half an hour, and a falling share of more.
        batches = max(round((1000 * pass_frames) ** 0.5 / batch_frames), 1)
    updates = max(round(settings.passes * pass_frames / batch_frames / batches), 1)
    return _Schedule(batch_frames, batches, settings.updates or updates)


def _samples(batches: Iterator[tuple[np.ndarray, Batch]], utterances: float) -> Samples:
    """Group batches until each group has so many utterances."""
    while True:
        sample: list[Batch] = []
        while sum(len(batch.references) for batch in sample) < utterances:
            _, batch = next(batches)
            sample.append(batch)
        yield sample


def _move_towards(average: Network, latest: Network, share: float) -> None:
    pairs = zip(average.state_dict().values(), latest.state_dict().values(), strict=True)
    for mean, value in pairs:
        if mean.is_floating_point():
            mean.lerp_(value, share)


@dataclass
class _RecentLoss:
    """The losses since the last point of the learning curve."""

    total: float = 0.0
    frames: int = 0
    without_path: int = 0

    def add(self, losses: np.ndarray, frames: int) -> None:
        self.total += float(np.nansum(losses))
        self.frames += frames
        self.without_path += int(np.isnan(losses).sum())

    def metrics(self) -> dict[str, float]:
        return {"loss": self.total / self.frames, "skipped": self.without_path}
