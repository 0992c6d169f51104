"""Transcribing with a pretrained model."""

import functools
import tempfile
from collections.abc import Callable, Hashable, Iterable, Iterator
from pathlib import Path

from optuna_asr.asr.frontend.sound import Sound
from optuna_asr.asr.pretrained.checkpoint import check_libraries
from optuna_asr.asr.pretrained.transcriber import Transcriber
from optuna_asr.asr.recognizer.engine import Item
from optuna_asr.asr.recognizer.model import PretrainedModel
from optuna_asr.asr.recognizer.transcript import Transcript, Word
from optuna_asr.errors import InputError


class PretrainedEngine:
    """Takes each recording alone, whoever its speaker is."""

    def __init__(self, model: PretrainedModel, device: str) -> None:
        check_libraries()
        self._transcriber = Transcriber(model.source.load(device), model.decoding)

    def transcribe(
        self, items: Iterable[Item], speakers: list[Hashable] | None
    ) -> Iterator[Transcript | InputError]:
        for heard in self._transcriber.run(_sounds(items), keep=self._transcriber.timed_words):
            words = (Word(*word) for piece in heard.pieces for word in piece)
            yield heard.error or Transcript(tuple(words))


def _sounds(items: Iterable[Item]) -> Iterator[Callable[[], Sound]]:
    """Yield what opens each item. Its temporary files last until the next is asked for."""
    for item in items:
        with tempfile.TemporaryDirectory() as scratch:
            yield functools.partial(item.open, Path(scratch))
