"""A hybrid network, sequence-trained by natural gradient: after Haider and Woodland (2017)."""

from dataclasses import replace
from typing import Annotated, Literal

from optuna.distributions import CategoricalDistribution as Choice
from optuna.distributions import FloatDistribution as Float

from optuna_asr.asr.nnet.network import Kind
from optuna_asr.asr.nnet.sequence import Fisher
from optuna_asr.asr.sequence.criteria import Hessian, Name
from optuna_asr.flow import Limits, Plan, Suited
from optuna_asr.recipes import sizes
from optuna_asr.recipes.networks import Dropout, hybrid
from optuna_asr.recipes.sizes import Beam, Epochs, Layers, States, Units
from optuna_asr.recipes.stages import nnet
from optuna_asr.recipes.stages.corpus import Corpus
from optuna_asr.recipes.systems import System

Optimizer = Literal["ng", "hf", "dsag-hf", "sgd", "none"]


def mgb_ng(
    corpus: Corpus,
    seed: int,
    units: Units,
    layers: Layers,
    states: Annotated[States, Suited(sizes.network_states)],
    epochs: Epochs,
    passes: Annotated[float, Limits(0, 10_000), Suited(sizes.passes)],
    updates: Annotated[int, Limits(0, 10_000_000)] = 0,
    network: Annotated[Kind, Choice(["tdnn"])] = "tdnn",
    augmentation: Annotated[float, Limits(0, 4), Float(1.0, 3.0, step=0.5)] = 2.0,
    learning_rate: Annotated[float, Limits(1e-9, 1e9)] = 0.003,
    dropout: Dropout = 0.05,
    criterion: Name = "mmi",
    boost: Annotated[float, Limits(0, 10)] = 0.0,
    smoothing: Annotated[float, Limits(0, 10)] = 0.1,
    optimizer: Annotated[Optimizer, Choice(["ng"])] = "ng",
    fisher: Annotated[Fisher, Choice(["kronecker"])] = "kronecker",
    hessian: Annotated[Hessian, Choice(["covariance-blocks"])] = "covariance-blocks",
    damping: Annotated[float, Limits(1e-9, 1e9), Float(0.01, 10, log=True)] = 0.3,
    step_scale: Annotated[float, Limits(1e-9, 1e9), Float(0.25, 2, log=True)] = 1.0,
    acoustic_scale: Annotated[float, Limits(0.01, 10), Float(0.15, 1.0, log=True)] = 0.7,
    beam: Beam = 15.0,
) -> Plan:
    given = dict(locals())
    training = epochs, learning_rate, 0.0, dropout, augmentation, seed
    gmm = System.adapted(corpus)
    net = hybrid(gmm, states, units, layers, *training, right_context=False, network=network)
    if optimizer != "none":
        targets = nnet.targets(gmm.train, gmm.alignment, gmm.lexicon, states, right_context=False)
        data = net.train, targets, net.dev, net.graph, net.grammar, beam
        net = replace(net, model=nnet.sequence_train(net.model, *data, nnet.in_effect(given)))
    return net.plan(beam)
