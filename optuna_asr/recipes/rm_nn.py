"""A hybrid network on fMLLR features: the RM-NN task of Watanabe and Le Roux (2014)."""

from typing import Annotated

from optuna.distributions import FloatDistribution as Float

from optuna_asr.asr.nnet.distortion import Distortion
from optuna_asr.asr.nnet.network import Architecture
from optuna_asr.asr.nnet.train_frame import FrameTraining
from optuna_asr.flow import Limits, Plan
from optuna_asr.recipes.networks import NetworkSystem
from optuna_asr.recipes.sizes import (
    Augmentation,
    Beam,
    Dropout,
    Epochs,
    Layers,
    Positive,
    TunedGaussians,
    TunedStates,
    Units,
)
from optuna_asr.recipes.stages.corpus import Corpus
from optuna_asr.recipes.systems import System


def rm_nn(
    corpus: Corpus,
    seed: int,
    states: TunedStates,
    gaussians: TunedGaussians,
    units: Units,
    layers: Layers,
    epochs: Epochs,
    initial_lr: Annotated[Positive, Float(0.0005, 0.02, log=True)] = 0.003,
    final_lr: Annotated[float, Limits(0, 1e9), Float(0.000005, 0.0005, log=True)] = 0.00005,
    augmentation: Augmentation = 2.0,
    dropout: Dropout = 0.05,
    beam: Beam = 15.0,
) -> Plan:
    gmm = System.adapted(corpus).triphones(states, gaussians, seed)
    architecture = Architecture(kind="tdnn", units=units, layers=layers)
    training = FrameTraining(
        epochs=epochs,
        peak_lr=initial_lr,
        final_lr=final_lr,
        dropout=dropout,
        distortion=Distortion.of_adapted_features(augmentation),
        seed=seed,
    )
    network = NetworkSystem.cross_entropy(
        gmm, gmm.features, architecture, training, states=states, right_context=True
    )
    return network.plan(beam)
