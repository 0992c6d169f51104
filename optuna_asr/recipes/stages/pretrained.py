"""Fine-tuning and scoring a pretrained model. Importing this loads torch."""

import itertools
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass

from optuna_asr.asr.data.cuts import Split
from optuna_asr.asr.data.text_rules import TextRules
from optuna_asr.asr.data.transforms import Padding, RandomSpeeds
from optuna_asr.asr.decoder.scoring import ScoredUtterance
from optuna_asr.asr.decoder.word_errors import count_errors
from optuna_asr.asr.frontend.features import Span
from optuna_asr.asr.frontend.sound import Sound, resampled
from optuna_asr.asr.language import arpa
from optuna_asr.asr.language.lexicon import read_lexicon
from optuna_asr.asr.pretrained import sequence, train
from optuna_asr.asr.pretrained.checkpoint import Checkpoint
from optuna_asr.asr.pretrained.decoding import Decoding
from optuna_asr.asr.pretrained.examples import Examples, Speech, encode_examples
from optuna_asr.asr.pretrained.network import LONGEST_SECONDS, RATE
from optuna_asr.asr.pretrained.rescoring import LmWeights, choose_weights
from optuna_asr.asr.pretrained.sequence import SequenceTraining
from optuna_asr.asr.pretrained.source import ModelSource, Weights
from optuna_asr.asr.pretrained.train import FineTuning
from optuna_asr.asr.pretrained.transcriber import Transcriber
from optuna_asr.asr.pretrained.word_lm import WordLm
from optuna_asr.asr.pretrained.writing import Writing
from optuna_asr.asr.progress import watching
from optuna_asr.errors import InputError
from optuna_asr.flow import File, Score, device, progress, report, stage, workdir
from optuna_asr.processes import few_kernels
from optuna_asr.recipes.stages.score import score_of
from optuna_asr.recipes.stages.skipped import name_skipped

_DETECTION_UTTERANCES = 40


@dataclass(frozen=True)
class Transcripts:
    """Each utterance's text as the corpus writes it, by its id."""

    texts: dict[str, str]
    key: str


def short_utterances(split: Split, seen: list[Span], unusable: list[Span]) -> Iterator[Speech]:
    """Yield the utterances that fit a model's window, and add each span to those lists."""
    for source in split.sources():
        seen.append(source.span)
        try:
            sound = source.open()
        except InputError:
            unusable.append(source.span)
            continue
        if 0 < len(sound) <= LONGEST_SECONDS * sound.rate:
            yield Speech(resampled(sound.read(0, len(sound)), sound.rate, RATE), source.span.text)
        else:
            unusable.append(source.span)


@stage
def spoken_language(checkpoint: Checkpoint, split: Split, named: str | None) -> str:
    """Return the code of the language that is ``named``, or else of the one that Whisper hears."""
    from optuna_asr.asr.pretrained.whisper import Whisper  # this loads transformers

    whisper = Whisper(checkpoint.folder, "cpu", named, Writing.unknown())
    if whisper.language:
        return whisper.language
    shuffled = split.then(RandomSpeeds(RATE, seed=0, speeds=(1.0,)))
    speech = itertools.islice(short_utterances(shuffled, [], []), _DETECTION_UTTERANCES)
    with few_kernels():
        return whisper.detect_language([utterance.samples for utterance in speech])


@stage
def frozen_layers(
    source: ModelSource, split: Split, transcripts: Transcripts, layers: int, copy: int
) -> Examples:
    """Run the first ``layers`` layers on a split. Each ``copy`` but 0 is changed at random."""
    if copy:
        split = split.then(RandomSpeeds(RATE, seed=copy), Padding(share=0.15, seed=copy))
    seen: list[Span] = []
    unusable: list[Span] = []
    speech = (
        Speech(utterance.samples, transcripts.texts[seen[-1].utterance])
        for utterance in short_utterances(split, seen, unusable)
    )
    with watching(progress), few_kernels():
        examples = encode_examples(source.load(device()), speech, layers, copy, workdir())
    name_skipped(unusable, seen, why=f"are damaged or over {LONGEST_SECONDS:.0f} s, and left out")
    return examples


@stage
def fine_tune(source: ModelSource, copies: list[Examples], settings: FineTuning) -> Weights:
    has_new_head = not source.checkpoint.transcribes
    network = source.load(device())
    with few_kernels():
        return train.fine_tune(network, copies, settings, has_new_head=has_new_head, report=report)


@stage
def sequence_train(
    source: ModelSource,
    weights: Weights,
    examples: Examples,
    rules: TextRules,
    settings: SequenceTraining,
) -> Weights:
    network = source.load(device(), weights)
    with few_kernels():
        return sequence.train_sequences(network, examples, rules, settings, report=report)


@stage
def word_lm(lm: File, lexicon: File, rules: TextRules) -> WordLm:
    return WordLm.of(arpa.entries(lm.path), rules, read_lexicon(lexicon.path).pronunciations)


@stage
def score(
    source: ModelSource,
    weights: Weights | None,
    split: Split,
    decoding: Decoding,
    weights_from: Score | None = None,
) -> Score:
    """Decode with the LM weight and penalty of ``weights_from``, or else choose them here."""
    network = source.load(device(), weights)
    model_mb = sum(parameter.nbytes for parameter in network.model.parameters()) / 1e6
    transcriber = Transcriber(network, decoding)
    spans: list[Span] = []

    def sounds() -> Iterator[Callable[[], Sound]]:
        for utterance in split.sources():
            spans.append(utterance.span)
            yield utterance.open

    began = time.process_time()
    with watching(progress), few_kernels():
        heard = list(transcriber.run(sounds(), keep=transcriber.candidates))
    rtf = (time.process_time() - began) / max(3600 * split.hours, 1)
    damaged = [span for span, one in zip(spans, heard, strict=True) if one.error]
    name_skipped(damaged, spans, why="have damaged audio, and are taken as empty")

    pieces = [[] if one.error else one.pieces for one in heard]
    references = [tuple(span.text.split()) for span in spans]
    if weights_from:
        lm_weights = LmWeights(**weights_from.settings)
    else:
        lm_weights = choose_weights(pieces, references) if decoding.lm else LmWeights()
    respelled = source.respeller()
    utterances = []
    for span, reference, candidates in zip(spans, references, pieces, strict=True):
        words = respelled(lm_weights.words(candidates), reference)
        errors = count_errors(reference, words)
        utterances.append(
            ScoredUtterance(span, list(reference), list(words), errors, complete=True)
        )
    settings = asdict(lm_weights) if decoding.lm else {}
    return score_of(utterances, settings, metrics={"rtf": rtf, "model_mb": model_mb})
