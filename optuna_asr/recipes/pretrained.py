"""A downloaded model, fine-tuned on the cached output of its frozen layers."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

from optuna.distributions import CategoricalDistribution as Choice
from optuna.distributions import FloatDistribution as Float
from optuna.distributions import IntDistribution as Int

from optuna_asr.asr.pretrained.decoding import BEAM, Decoding
from optuna_asr.asr.pretrained.network import LONGEST_SECONDS
from optuna_asr.asr.pretrained.sequence import SequenceTraining
from optuna_asr.asr.pretrained.source import ModelSource, Weights
from optuna_asr.asr.pretrained.train import FineTuning
from optuna_asr.errors import InputError
from optuna_asr.flow import Job, Limits, Plan, Suited, with_jobs
from optuna_asr.recipes.sizes import Positive
from optuna_asr.recipes.stages import export, pretrained_export
from optuna_asr.recipes.stages import pretrained as stages
from optuna_asr.recipes.stages.pretrained_corpus import PretrainedCorpus

_ADAPTER_RANK = 32
_MOST_TRAINED_WEIGHTS = 60e6  # training more without adapters takes over 4 GB
_WEIGHTS_A_LAYER = 12  # times the square of the width; a decoder's layer has a third more
# The start trains as many of the encoder's layers as this allows, in weights times hours of speech.
# That takes a core with bfloat16 about a quarter of an hour at most. Whisper also trains a decoder.
_START_WORK = {"whisper": 75e6, "ctc": 225e6}


def _layer_weights(corpus: PretrainedCorpus) -> int:
    return _WEIGHTS_A_LAYER * corpus.checkpoint.width**2


def _encoder_layers(corpus: PretrainedCorpus) -> tuple[int, Int]:
    """Steps of several layers let trials share the output of the frozen ones."""
    layers = corpus.checkpoint.layers
    step = max(layers // 3, 1)
    choices = range(layers % step, layers + 1, step)
    epochs, _ = _epochs(corpus)
    work = corpus.speed * _START_WORK[corpus.checkpoint.family]
    affordable = work / (_layer_weights(corpus) * epochs * corpus.train.hours)
    # CTC has no decoder, and its output layer alone learns little.
    least = choices[0] if corpus.checkpoint.family == "whisper" else choices[1]
    start = max([least, *(count for count in choices if count <= affordable)])
    return start, Int(choices[0], layers, step=step)


def _adapter_rank(corpus: PretrainedCorpus) -> tuple[int, Choice | None]:
    checkpoint = corpus.checkpoint
    layers = checkpoint.layers * (7 / 3 if checkpoint.family == "whisper" else 1)
    if layers * _layer_weights(corpus) > _MOST_TRAINED_WEIGHTS:
        return _ADAPTER_RANK, None
    return 0, Choice([0, _ADAPTER_RANK])


def _epochs(corpus: PretrainedCorpus) -> tuple[float, Float]:
    start = round(min(max(2.3 * corpus.train.hours**-0.4, 1), 10))
    if not corpus.checkpoint.transcribes:
        start *= 5
    return start, Float(start / 2, start * 4, log=True)


def _learning_rate(corpus: PretrainedCorpus) -> tuple[float, Float]:
    start = 5e-5 if corpus.checkpoint.family == "whisper" else 2e-4
    return start, Float(start / 5, start * 5, log=True)


def _copies(corpus: PretrainedCorpus) -> tuple[int, None]:
    return corpus.copies, None


@dataclass(frozen=True, kw_only=True)
class TuningParameters:
    """What is trained, and how."""

    encoder_layers: Annotated[int, Limits(0, 1000), Suited(_encoder_layers)]
    adapter_rank: Annotated[int, Limits(0, 1024), Suited(_adapter_rank)]
    epochs: Annotated[float, Limits(0.01, 10_000), Suited(_epochs)]
    copies: Annotated[int, Limits(1, 100), Suited(_copies)]
    learning_rate: Annotated[Positive, Suited(_learning_rate)]
    masking: Annotated[float, Limits(0, 0.9), Float(0.0, 0.2)] = 0.05


@dataclass(frozen=True, kw_only=True)
class SequenceParameters:
    """Sequence training. A range of one choice keeps a parameter fixed."""

    optimizer: Annotated[Literal["none", "ng", "adamw"], Choice(["none"])] = "none"
    passes: Annotated[float, Limits(0.01, 10_000)] = 1.0
    sequence_rate: Positive = 2e-5


def pretrained(
    corpus: PretrainedCorpus,
    seed: int,
    tuning: TuningParameters,
    sequence: SequenceParameters,
    beam: Annotated[int, Limits(1, 64)] = BEAM,
) -> Plan:
    checkpoint = corpus.checkpoint
    frozen = checkpoint.layers - tuning.encoder_layers
    if frozen < 0:
        raise InputError(f"encoder_layers: {checkpoint.name} has only {checkpoint.layers}.")
    source = ModelSource(checkpoint, corpus.language, corpus.writing)

    copies = [
        stages.frozen_layers(source, corpus.train, corpus.transcripts, frozen, copy)
        for copy in range(min(tuning.copies, math.ceil(tuning.epochs)))
    ]
    settings = FineTuning(
        epochs=tuning.epochs,
        learning_rate=tuning.learning_rate,
        adapter_rank=tuning.adapter_rank,
        masking=tuning.masking,
        seed=seed,
    )
    weights = stages.fine_tune(source, copies, settings)

    if sequence.optimizer != "none":
        unseen = stages.frozen_layers(source, corpus.train, corpus.transcripts, frozen, len(copies))
        training = SequenceTraining(
            optimizer=sequence.optimizer,
            passes=sequence.passes,
            learning_rate=sequence.sequence_rate,
            adapter_rank=tuning.adapter_rank,
            seed=seed,
        )
        weights = stages.sequence_train(source, weights, unseen, corpus.text_rules, training)

    baseline = None
    if checkpoint.transcribes:
        as_it_comes = ModelSource(checkpoint, corpus.language)
        without_lm = Decoding(BEAM, LONGEST_SECONDS, corpus.text_rules)
        baseline = _plan(corpus, as_it_comes, weights=None, decoding=without_lm)
    decoding = with_jobs(
        Decoding,
        beam=beam,
        longest=corpus.longest_piece,
        text_rules=corpus.text_rules,
        lm=stages.word_lm(corpus.lm, corpus.lexicon, corpus.text_rules),
    )
    return _plan(corpus, source, weights, decoding, baseline)


def _plan(
    corpus: PretrainedCorpus,
    source: ModelSource,
    weights: Job[Weights] | None,
    decoding: Decoding,
    baseline: Plan | None = None,
) -> Plan:
    """Score on dev, and on test with the LM weight and penalty that dev chose."""
    name = "score" if weights else "score_baseline"
    dev = stages.score(source, weights, corpus.dev, decoding).named(name)
    test = stages.score(source, weights, corpus.test, decoding, weights_from=dev).named(name)
    seen_audio = {}
    if weights:
        seen_audio["train"] = export.fingerprints(corpus.train.manifest)
        seen_audio["dev"] = export.fingerprints(corpus.dev.manifest)
    recognizer = pretrained_export.recognizer(
        source=source,
        weights=weights,
        decoding=decoding,
        scores={"dev": dev, "test": test},
        corpus=corpus.name,
        test=corpus.test,
        seen_audio=seen_audio,
    )
    return Plan(dev, test, model=weights, recognizer=recognizer, baseline=baseline)
