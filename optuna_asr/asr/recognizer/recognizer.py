"""Transcribing audio with an exported model."""

import functools
import os
from collections.abc import Hashable, Iterable, Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Literal, Self, overload

import numpy as np

from optuna_asr.asr.data.audit import Segment
from optuna_asr.asr.device import check_device
from optuna_asr.asr.frontend.sound import FileSound, Samples, Sound
from optuna_asr.asr.pretrained.checkpoint import names_checkpoint
from optuna_asr.asr.recognizer import inputs
from optuna_asr.asr.recognizer.engine import Engine, Item
from optuna_asr.asr.recognizer.hmm import HmmEngine
from optuna_asr.asr.recognizer.inputs import AudioFile, AudioInput
from optuna_asr.asr.recognizer.model import Model, PretrainedModel
from optuna_asr.asr.recognizer.pretrained import PretrainedEngine
from optuna_asr.asr.recognizer.storage import read_model
from optuna_asr.asr.recognizer.transcript import Transcript
from optuna_asr.errors import InputError
from optuna_asr.user_code import import_file


class Recognizer:
    """Transcribes speech with an exported model. Several threads may share one.

    Each piece of audio is recognised alone, unless :meth:`transcribe_all` is told its speaker.

    Example:
        >>> Recognizer.load("models/mgb-ng-demo").transcribe("call.wav").text  # doctest: +SKIP
    """

    def __init__(self, model: Model | PretrainedModel, device: str = "cpu") -> None:
        check_device(device)
        self.model = model
        self._engine: Engine
        if isinstance(model, PretrainedModel):
            self._engine = PretrainedEngine(model, device)
        else:
            self._engine = HmmEngine(model, device)

    @classmethod
    def load(
        cls,
        folder: str | os.PathLike[str],
        device: str = "cpu",
        code: str | os.PathLike[str] | ModuleType | None = None,
        language: str | None = None,
    ) -> Self:
        """Open an exported model, or a pretrained one as it comes.

        Args:
            folder: What ``tune`` or ``run --export`` wrote. Or a pretrained model's name on the
                Hugging Face hub, or its folder.
            device: Where a network runs: ``cpu``, ``cuda`` or ``cuda:N``.
            code: If the model has steps of its recipe's own, the file or module that defines them.
            language: For a pretrained model as it comes. Whisper detects it otherwise.
        """
        if names_checkpoint(os.fspath(folder)):
            return cls(PretrainedModel.as_it_comes(os.fspath(folder), language), device)
        if language:
            raise InputError("--language has no effect on an exported model, which knows its own.")
        if code is not None and not isinstance(code, ModuleType):
            code = import_file(code)
        return cls(read_model(Path(folder), code), device)

    @overload
    def transcribe(
        self, audio: list[AudioFile] | list[np.ndarray], rate: float | None = None
    ) -> list[Transcript]: ...
    @overload
    def transcribe(self, audio: AudioInput, rate: float | None = None) -> Transcript: ...
    def transcribe(
        self, audio: AudioInput | list[AudioFile], rate: float | None = None
    ) -> Transcript | list[Transcript]:
        """Transcribe the first channel of some audio, or of each of a list of files or arrays.

        Args:
            audio: A path, a binary file object, a file's bytes, or samples. Samples are an array, a
                tensor or a list, of floats or integers, with one dimension or two.
            rate: The sampling rate, which samples need.
        """
        if inputs.is_batch(audio, rate):
            return list(self.transcribe_all(audio, rate=rate))  # type: ignore[arg-type]
        return next(self.transcribe_all([audio], rate=rate))  # type: ignore[list-item]

    @overload
    def transcribe_all(
        self,
        paths: Iterable[AudioInput],
        speakers: Iterable[Hashable] | None = None,
        *,
        rate: float | None = None,
        return_errors: Literal[False] = False,
    ) -> Iterator[Transcript]: ...
    @overload
    def transcribe_all(
        self,
        paths: Iterable[AudioInput],
        speakers: Iterable[Hashable] | None = None,
        *,
        rate: float | None = None,
        return_errors: Literal[True],
    ) -> Iterator[Transcript | InputError]: ...
    def transcribe_all(
        self,
        paths: Iterable[AudioInput],
        speakers: Iterable[Hashable] | None = None,
        *,
        rate: float | None = None,
        return_errors: bool = False,
    ) -> Iterator[Transcript | InputError]:
        """Yield a transcript for each piece of audio, in order.

        Args:
            paths: Paths, or anything else that :meth:`transcribe` takes.
            speakers: A label for each. A model that adapts to speakers pools the audio of a label.
            rate: The sampling rate of those that are samples.
            return_errors: For audio that cannot be read, yield the error and go on. By default it
                is raised.
        """
        if inputs.is_file(paths):
            raise InputError("transcribe_all takes a list. For one file, use transcribe.")
        items = (Item(functools.partial(inputs.open_sound, audio, rate)) for audio in paths)
        for result in self._transcribe_items(items, speakers):
            if isinstance(result, InputError) and not return_errors:
                raise result
            yield result

    def transcribe_segments(
        self, segments: Sequence[Segment], by_speaker: bool
    ) -> Iterator[Transcript | InputError]:
        """Yield a transcript or an error for each segment of a corpus, timed from its own start."""
        items = (
            Item(
                open=functools.partial(_open_segment, segment),
                id=segment.utterance.id,
                text=" ".join(segment.utterance.words),
            )
            for segment in segments
        )
        speakers = [segment.utterance.speaker for segment in segments]
        return self._transcribe_items(items, speakers if by_speaker else None)

    def _transcribe_items(
        self, items: Iterable[Item], speakers: Iterable[Hashable] | None
    ) -> Iterator[Transcript | InputError]:
        if speakers is not None:
            items = list(items)
            speakers = list(speakers)
            if len(items) != len(speakers):
                raise InputError(f"There are {len(speakers)} speakers for {len(items)} recordings.")
        return self._engine.transcribe(items, speakers)


def _open_segment(segment: Segment, scratch: Path) -> Sound:
    audio = segment.audio
    if audio.fault:
        raise InputError(audio.fault)
    if not segment.seconds:
        return Samples.none(audio.rate)
    return FileSound(audio.path, audio.path, audio.rate, segment.samples, segment.utterance.channel)
