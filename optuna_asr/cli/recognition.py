"""What ``transcribe`` and ``evaluate`` have in common."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from optuna_asr.corpus_options import CorpusOptions

if TYPE_CHECKING:
    from optuna_asr.asr.recognizer import Recognizer
    from optuna_asr.corpus.evaluation_set import EvaluationSet
    from optuna_asr.flow import Store


def load_recognizer(
    model: Path, device: str, code: Path | None, language: str | None
) -> "Recognizer":
    from optuna_asr.processes import thread_limits

    os.environ.update(thread_limits(workers=1, own_engine=True))
    from optuna_asr.asr.recognizer import Recognizer

    return Recognizer.load(model, device, code, language)


def open_evaluation_set(
    recognizer: "Recognizer", options: CorpusOptions, split: str | None, store: "Store"
) -> "EvaluationSet":
    """Open a corpus with the model's rules for text. ``store`` keeps any audio that it decodes."""
    from optuna_asr.corpus.evaluation_set import EvaluationSet

    rules = recognizer.model.text_rules
    if options.keep_punctuation:
        rules = replace(rules, keep_punctuation=True)
    return EvaluationSet.open(options, split, rules, recognizer.model.vocabulary or set(), store)
