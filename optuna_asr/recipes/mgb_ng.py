"""A hybrid network, sequence-trained by natural gradient: after Haider and Woodland (2017)."""

from dataclasses import replace
from typing import Annotated, Literal

from optuna.distributions import CategoricalDistribution as Choice
from optuna.distributions import FloatDistribution as Float

from optuna_asr.flow import Limits, Plan, Suited
from optuna_asr.recipes import sizes
from optuna_asr.recipes.networks import Dropout, hybrid
from optuna_asr.recipes.sizes import Beam, Epochs, Layers, States, Units
from optuna_asr.recipes.stages import nnet
from optuna_asr.recipes.stages.corpus import Corpus
from optuna_asr.recipes.systems import System


def mgb_ng(
    corpus: Corpus,
    seed: int,
    units: Units,
    layers: Layers,
    states: Annotated[States, Suited(sizes.network_states)],
    epochs: Epochs,
    updates: Annotated[int, Limits(1, 100_000), Suited(sizes.updates)],
    augmentation: Annotated[float, Limits(0, 4), Float(1.0, 3.0, step=0.5)] = 2.0,
    learning_rate: Annotated[float, Limits(1e-9, 1e9)] = 0.003,
    dropout: Dropout = 0.05,
    criterion: Literal["mmi", "mpe", "smbr"] = "mmi",
    optimizer: Annotated[Literal["ng", "none"], Choice(["ng"])] = "ng",
    damping: Annotated[float, Limits(1e-9, 1e9), Float(0.01, 10, log=True)] = 0.3,
    acoustic_scale: Annotated[float, Limits(0.01, 10), Float(0.15, 0.6, log=True)] = 0.3,
    beam: Beam = 15.0,
) -> Plan:
    training = epochs, learning_rate, 0.0, dropout, augmentation, seed
    net = hybrid(System.adapted(corpus), states, units, layers, *training, right_context=False)
    if optimizer == "ng":
        data = net.train, net.model.args["targets"], net.dev, net.graph, net.grammar, beam
        settings = criterion, damping, acoustic_scale, updates, augmentation, seed
        net = replace(net, model=nnet.sequence_train(net.model, *data, *settings))
    return net.plan(beam)
