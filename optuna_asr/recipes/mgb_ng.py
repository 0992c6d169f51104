"""A hybrid network, sequence-trained by natural gradient: after Haider and Woodland (2017)."""

from dataclasses import replace
from typing import Annotated, Literal

from optuna.distributions import CategoricalDistribution as Choice
from optuna.distributions import FloatDistribution as Float

from optuna_asr.flow import Limits, Plan, Suited
from optuna_asr.recipes import sizes
from optuna_asr.recipes.sizes import Beam, States
from optuna_asr.recipes.stages import data, nnet
from optuna_asr.recipes.stages.corpus import Corpus
from optuna_asr.recipes.systems import System


def mgb_ng(
    corpus: Corpus,
    seed: int,
    # Stepped ranges, so that trials which differ only in sequence training share a network.
    units: Annotated[int, Limits(1, 8192), Suited(sizes.units)],
    layers: Annotated[int, Limits(1, 32), Suited(sizes.layers)],
    states: Annotated[States, Suited(sizes.network_states)],
    epochs: Annotated[int, Limits(1, 10_000), Suited(sizes.epochs)],
    updates: Annotated[int, Limits(1, 100_000), Suited(sizes.updates)],
    augmentation: Annotated[float, Limits(0, 4), Float(0.5, 2.0, step=0.5)] = 1.0,
    learning_rate: Annotated[float, Limits(1e-9, 1e9)] = 0.003,
    dropout: Annotated[float, Limits(0, 0.9)] = 0.05,
    criterion: Literal["mmi", "mpe", "smbr"] = "mmi",
    optimizer: Annotated[Literal["ng", "none"], Choice(["ng"])] = "ng",
    damping: Annotated[float, Limits(1e-9, 1e9), Float(0.01, 10, log=True)] = 0.3,
    acoustic_scale: Annotated[float, Limits(0.01, 10), Float(0.15, 0.6, log=True)] = 0.3,
    beam: Beam = 15.0,
) -> Plan:
    gmm = sizes.states(corpus), sizes.gaussians(corpus)
    sat = System.monophones(corpus).triphones(*gmm).lda_mllt(*gmm).speaker_adapted(*gmm)
    graph = data.decoding_graph(sat.grammar, right_context=False)
    targets = nnet.targets(sat.train, sat.alignment, sat.lexicon, states)
    model = nnet.frame_train(
        sat.train, targets, units, layers, epochs, learning_rate, dropout, augmentation, seed
    )
    if optimizer == "ng":
        dev = sat.dev, graph, sat.grammar, beam
        settings = criterion, damping, acoustic_scale, updates, augmentation, seed
        model = nnet.sequence_train(model, sat.train, targets, *dev, *settings)
    return replace(sat, model=model, graph=graph).plan(beam)
