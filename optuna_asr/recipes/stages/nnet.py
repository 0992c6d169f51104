"""Hybrid networks. Importing this loads torch."""

from optuna_asr.asr.data.features import Features
from optuna_asr.asr.decode import decode, weight_grid
from optuna_asr.asr.gmm.model import Alignment
from optuna_asr.asr.graph.compile import Grammar
from optuna_asr.asr.graph.lexicon import Lexicon
from optuna_asr.asr.graph.phone_graph import PhoneGraph
from optuna_asr.asr.lattice.criteria import Criterion
from optuna_asr.asr.nnet.frame import train_frames
from optuna_asr.asr.nnet.hybrid import Hybrid
from optuna_asr.asr.nnet.sequence import train_sequences
from optuna_asr.asr.nnet.targets import Targets, make_targets
from optuna_asr.flow import device, report, stage


@stage
def targets(
    features: Features, alignment: Alignment, lexicon: Lexicon, states: int, right_context: bool
) -> Targets:
    return make_targets(features, alignment, len(lexicon.phones), states, right_context)


@stage
def frame_train(
    features: Features,
    targets: Targets,
    units: int,
    layers: int,
    epochs: int,
    initial_lr: float,
    final_lr: float,
    dropout: float,
    augmentation: float,
    seed: int,
) -> Hybrid:
    return train_frames(**locals(), device=device(), report=report)


@stage
def sequence_train(
    model: Hybrid,
    features: Features,
    targets: Targets,
    dev: Features,
    graph: PhoneGraph,
    grammar: Grammar,
    beam: float,
    criterion: Criterion,
    damping: float,
    acoustic_scale: float,
    updates: int,
    augmentation: float,
    seed: int,
) -> Hybrid:
    def dev_wer(model: Hybrid) -> float:
        return decode(model, dev, graph, grammar.words, weight_grid(model), beam, device()).wer

    return train_sequences(
        model,
        features,
        targets,
        dev_wer,
        criterion=criterion,
        damping=damping,
        acoustic_scale=acoustic_scale,
        updates=updates,
        augmentation=augmentation,
        seed=seed,
        device=device(),
        report=report,
    )
