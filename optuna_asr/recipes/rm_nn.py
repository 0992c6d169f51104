"""A hybrid network on fMLLR features: the RM-NN task of Watanabe and Le Roux (2014)."""

from typing import Annotated

from optuna.distributions import FloatDistribution as Float

from optuna_asr.flow import Limits, Plan
from optuna_asr.recipes.networks import Dropout, hybrid
from optuna_asr.recipes.sizes import Beam, Epochs, Layers, TunedGaussians, TunedStates, Units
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
    initial_lr: Annotated[float, Limits(1e-9, 1e9), Float(0.0005, 0.02, log=True)] = 0.003,
    final_lr: Annotated[float, Limits(0, 1e9), Float(0.000005, 0.0005, log=True)] = 0.00005,
    augmentation: Annotated[float, Limits(0, 4)] = 2.0,
    dropout: Dropout = 0.05,
    beam: Beam = 15.0,
) -> Plan:
    gmm = System.adapted(corpus).triphones(states, gaussians, seed)
    training = epochs, initial_lr, final_lr, dropout, augmentation, seed
    return hybrid(gmm, states, units, layers, *training).plan(beam)
