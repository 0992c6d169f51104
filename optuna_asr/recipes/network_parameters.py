"""The parameters of ``mgb-ng``, with their start values and ranges, in two groups."""

from dataclasses import dataclass
from typing import Annotated, Literal

from optuna.distributions import CategoricalDistribution as Choice
from optuna.distributions import FloatDistribution as Float

from optuna_asr.asr.nnet import optimizers
from optuna_asr.asr.nnet.distortion import Distortion
from optuna_asr.asr.nnet.network import Architecture, Kind
from optuna_asr.asr.nnet.train_frame import FrameTraining
from optuna_asr.asr.nnet.train_sequence import SequenceTraining
from optuna_asr.asr.sequence.criteria import Hessian, Name
from optuna_asr.flow import Limits, Suited
from optuna_asr.recipes import sizes
from optuna_asr.recipes.sizes import Augmentation, Dropout, Layers, Positive, States, Units
from optuna_asr.recipes.stages.corpus import Corpus

Optimizer = Literal["ng", "hf", "dsag-hf", "sgd", "none"]
Fisher = Literal["kronecker", "frame", "utterance"]


def _network_kind(corpus: Corpus) -> tuple[Kind, None]:
    """Convolutions need a frequency axis, which only filterbanks have."""
    return "tdnn" if corpus.speakers == "corpus" or corpus.checkpoint else "cnn-tdnn", None


def _epochs(corpus: Corpus) -> tuple[int, None]:
    """An epoch without convolutions costs less, so the same time buys more of them."""
    epochs, _ = sizes.epochs(corpus)
    if corpus.checkpoint:  # its features leave less to learn
        return max(epochs // 2, 1), None
    return round(1.25 * epochs) if corpus.speakers == "corpus" else epochs, None


@dataclass(frozen=True, kw_only=True)
class NetworkParameters:
    """The network, and its cross-entropy training."""

    units: Units
    layers: Layers
    states: Annotated[States, Suited(sizes.network_states)]
    epochs: Annotated[int, Limits(1, 10_000), Suited(_epochs)]
    network: Annotated[Kind, Suited(_network_kind)]
    augmentation: Annotated[Augmentation, Float(1.0, 3.0, step=0.5)] = 2.0
    learning_rate: Positive = 0.01
    weight_decay: Annotated[float, Limits(0, 10)] = 0.3
    dropout: Dropout = 0.1

    @property
    def architecture(self) -> Architecture:
        return Architecture(kind=self.network, units=self.units, layers=self.layers)

    def training(self, distortion: Distortion, seed: int) -> FrameTraining:
        return FrameTraining(
            epochs=self.epochs,
            peak_lr=self.learning_rate,
            final_lr=0.0,
            weight_decay=self.weight_decay,
            dropout=self.dropout,
            distortion=distortion,
            seed=seed,
        )


@dataclass(frozen=True, kw_only=True)
class SequenceParameters:
    """Sequence training. A range of one choice keeps a parameter fixed."""

    passes: Annotated[float, Limits(0, 10_000), Suited(sizes.passes)]
    updates: Annotated[int, Limits(0, 10_000_000)] = 0
    criterion: Name = "mmi"
    boost: Annotated[float, Limits(0, 10)] = 0.0
    smoothing: Annotated[float, Limits(0, 10)] = 0.03
    optimizer: Annotated[Optimizer, Choice(["ng"])] = "ng"
    fisher: Annotated[Fisher, Choice(["kronecker"])] = "kronecker"
    hessian: Annotated[Hessian, Choice(["covariance-blocks"])] = "covariance-blocks"
    damping: Annotated[Positive, Float(0.01, 10, log=True)] = 0.3
    step_scale: Annotated[Positive, Float(0.25, 2, log=True)] = 1.25
    acoustic_scale: Annotated[float, Limits(0.01, 10), Float(0.15, 1.0, log=True)] = 0.6

    def training(self, after: FrameTraining) -> SequenceTraining:
        """Return the settings, with the dropout, distortion and seed of the training before."""
        return SequenceTraining(
            passes=0.0 if self.updates else self.passes,
            updates=self.updates,
            optimizer=self._optimizer(),
            criterion=self.criterion,
            boost=self.boost,
            smoothing=self.smoothing,
            acoustic_scale=self.acoustic_scale,
            dropout=after.dropout,
            distortion=after.distortion,
            seed=after.seed,
        )

    def _optimizer(self) -> optimizers.Optimizer:
        if self.optimizer == "sgd":
            return optimizers.Sgd(self.step_scale)
        if self.optimizer in ("hf", "dsag-hf"):
            average = self.optimizer == "dsag-hf"
            return optimizers.HessianFree(self.damping, self.hessian, average_gradients=average)
        if self.fisher == "kronecker":
            return optimizers.KroneckerNg(self.damping, self.step_scale)
        return optimizers.SampledNg(self.damping, self.fisher)
