"""Hybrid networks. Importing this loads torch."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from optuna_asr.asr.data.features import Features
from optuna_asr.asr.decode import decode, weight_grid
from optuna_asr.asr.gmm.model import Alignment
from optuna_asr.asr.graph.compile import Grammar
from optuna_asr.asr.graph.lexicon import Lexicon
from optuna_asr.asr.graph.phone_graph import PhoneGraph
from optuna_asr.asr.nnet.frame import train_frames
from optuna_asr.asr.nnet.hybrid import Hybrid
from optuna_asr.asr.nnet.network import Kind
from optuna_asr.asr.nnet.sequence import Settings, train_sequences
from optuna_asr.asr.nnet.targets import Targets, make_targets
from optuna_asr.flow import backend, device, report, stage
from optuna_asr.recipes.stages.skipped import name_skipped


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
    kind: Kind = "tdnn",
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
    settings: dict[str, Any],
) -> Hybrid:
    def dev_wer(model: Hybrid) -> float:
        return decode(model, dev, graph, grammar.words, weight_grid(model), beam, device()).wer

    where: dict[str, Any] = {"device": device(), "backend": backend(), "report": report}
    best, skipped = train_sequences(
        model, features, targets, dev_wer, Settings(**settings), **where
    )
    name_skipped(features, skipped, "were too long for sequence training, or had no path in it")
    return best


def in_effect(values: Mapping[str, Any]) -> dict[str, Any]:
    """Pick ``sequence_train``'s settings, with None for those that its optimiser does not read.

    Trials that differ only in those then share a result, and the sampler learns not to vary them.
    """
    own = {field.name: values[field.name] for field in fields(Settings)}
    name = own["optimizer"]
    read = {
        "fisher": name == "ng",
        "hessian": name in ("hf", "dsag-hf"),
        "damping": name != "sgd",
        "step_scale": Settings(**own).small_steps,
        "passes": not own["updates"],
    }
    return {key: value if read.get(key, True) else None for key, value in own.items()}
