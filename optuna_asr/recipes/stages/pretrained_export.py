"""Writing a pretrained model as a folder that this package, and transformers, can load."""

import itertools
import math
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from optuna_asr.archive import Encoded
from optuna_asr.asr.data.cuts import Split
from optuna_asr.asr.data.overlap import Fingerprints
from optuna_asr.asr.decoder.word_errors import count_errors
from optuna_asr.asr.frontend.features import Span
from optuna_asr.asr.pretrained import card
from optuna_asr.asr.pretrained.checkpoint import EXPORTED_FOLDER
from optuna_asr.asr.pretrained.decoding import Decoding
from optuna_asr.asr.pretrained.loading import stock_pipeline
from optuna_asr.asr.pretrained.rescoring import LmWeights
from optuna_asr.asr.pretrained.source import ModelSource, Weights
from optuna_asr.asr.progress import watching
from optuna_asr.asr.recognizer.model import PretrainedModel
from optuna_asr.asr.recognizer.storage import write_pretrained_model
from optuna_asr.flow import Score, device, progress, stage, workdir
from optuna_asr.processes import few_kernels
from optuna_asr.recipes.stages.pretrained import short_utterances

_STOCK_UTTERANCES = 100  # stock Whisper takes as long for a word as for 30 s


@stage
def recognizer(
    source: ModelSource,
    weights: Weights | None,
    decoding: Decoding,
    scores: dict[str, Score],
    corpus: str,
    test: Split,
    seen_audio: dict[str, Fingerprints],
) -> Encoded:
    """Write the model and its card. The stage's folder is then an exported model as it stands."""
    folder = workdir() / EXPORTED_FOLDER
    source.load("cpu", weights).save(folder)
    decoding = replace(decoding, weights=LmWeights(**scores["dev"].settings))
    rows = [
        card.Row(f"{split}, by optuna-asr", score.errors, score.words)
        for split, score in scores.items()
    ]
    with watching(progress), few_kernels():
        rows += _through_transformers(folder, source, decoding, test, scores["test"])
    (folder / "README.md").write_text(card.model_card(source, corpus, rows), encoding="utf-8")

    exported = replace(source.checkpoint, folder=folder, transcribes=True)
    model = PretrainedModel(replace(source, checkpoint=exported), decoding, seen_audio)
    return write_pretrained_model(model, workdir(), version("optuna-asr"))


def _through_transformers(
    folder: Path, source: ModelSource, decoding: Decoding, test: Split, ours: Score
) -> list[card.Row]:
    """Score an even sample of test with transformers' own pipeline, beside our errors on it."""
    transcribe = stock_pipeline(folder, device())
    respelled = source.respeller()
    every = math.ceil(len(ours.utterances) / _STOCK_UTTERANCES)
    seen: list[Span] = []
    count = words = errors = our_errors = 0
    for samples, text in itertools.islice(short_utterances(test, seen, []), 0, None, every):
        reference = tuple(text.split())
        hypothesis = respelled(decoding.text_rules.words_of(transcribe(samples)), reference)
        count += 1
        words += len(reference)
        errors += count_errors(reference, hypothesis)
        our_errors += ours.utterances[len(seen) - 1]
    if not words:
        return []
    part = "test" if count == len(seen) else f"{count} utterances of test"
    rows = [card.Row(f"{part}, by transformers {version('transformers')}", errors, words)]
    if count < len(seen):
        rows.append(card.Row(f"the same {count}, by optuna-asr", our_errors, words))
    return rows
