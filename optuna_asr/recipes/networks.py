"""Hybrid systems. They stand apart from the GMM ones because importing this loads torch."""

from dataclasses import replace
from typing import Annotated

from optuna_asr.flow import Limits
from optuna_asr.recipes.stages import data, nnet
from optuna_asr.recipes.systems import System

Dropout = Annotated[float, Limits(0, 0.9)]


def hybrid(
    gmm: System,
    states: int,
    units: int,
    layers: int,
    epochs: int,
    initial_lr: float = 0.003,
    final_lr: float = 0.0,
    dropout: float = 0.05,
    augmentation: float = 2.0,
    seed: int = 0,
    right_context: bool = True,
    network: str = "tdnn",
) -> System:
    """Train a network by cross-entropy on the features and the alignment of ``gmm``."""
    targets = nnet.targets(gmm.train, gmm.alignment, gmm.lexicon, states, right_context)
    training = epochs, initial_lr, final_lr, dropout, augmentation, seed
    model = nnet.frame_train(gmm.train, targets, units, layers, *training, network)
    return replace(gmm, model=model, graph=data.decoding_graph(gmm.grammar, right_context))
