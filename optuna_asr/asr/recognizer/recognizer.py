"""Transcribing audio with an exported model."""

import functools
import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Literal, Self, overload

import numpy as np

from optuna_asr.asr.data.audit import Segment
from optuna_asr.asr.decoder.decode import Decoder
from optuna_asr.asr.decoder.lattice import Lattice
from optuna_asr.asr.device import check_device
from optuna_asr.asr.frontend.features import Span
from optuna_asr.asr.frontend.pipeline import Source
from optuna_asr.asr.frontend.sound import FileSound, Samples, Sound
from optuna_asr.asr.recognizer import inputs
from optuna_asr.asr.recognizer.inputs import AudioFile, AudioInput
from optuna_asr.asr.recognizer.model import Model
from optuna_asr.asr.recognizer.storage import read_model
from optuna_asr.asr.recognizer.transcript import Transcript, Word, word_frames
from optuna_asr.errors import InputError
from optuna_asr.user_code import import_file


@dataclass(frozen=True)
class _Item:
    """Audio to transcribe.

    Attributes:
        open: Returns the sound, given a folder for temporary files.
        id: Its id in a corpus, and ``text`` its reference there. Both only put a speaker's
            utterances in the order that scoring had them in.
    """

    open: Callable[[Path], Sound]
    id: str = ""
    text: str = ""


class Recognizer:
    """Transcribes speech with an exported model. Several threads may share one.

    Each piece of audio is recognised alone, unless :meth:`transcribe_all` is told its speaker.

    Example:
        >>> Recognizer.load("models/mgb-ng-demo").transcribe("call.wav").text  # doctest: +SKIP
    """

    def __init__(self, model: Model, device: str = "cpu") -> None:
        check_device(device)
        self.model = model
        self._device = device
        self._idle_decoders: list[Decoder] = []

    @classmethod
    def load(
        cls,
        folder: str | os.PathLike[str],
        device: str = "cpu",
        code: str | os.PathLike[str] | ModuleType | None = None,
    ) -> Self:
        """Open an exported model.

        Args:
            folder: What ``tune`` or ``run --export`` wrote.
            device: Where a network runs: ``cpu``, ``cuda`` or ``cuda:N``.
            code: If the model has steps of its recipe's own, the file or module that defines them.
        """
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
        items = (_Item(functools.partial(inputs.open_sound, audio, rate)) for audio in paths)
        for result in self._transcribe_items(items, speakers):
            if isinstance(result, InputError) and not return_errors:
                raise result
            yield result

    def transcribe_segments(
        self, segments: Sequence[Segment], by_speaker: bool
    ) -> Iterator[Transcript | InputError]:
        """Yield a transcript or an error for each segment of a corpus, timed from its own start."""
        items = (
            _Item(
                open=functools.partial(_open_segment, segment),
                id=segment.utterance.id,
                text=" ".join(segment.utterance.words),
            )
            for segment in segments
        )
        speakers = [segment.utterance.speaker for segment in segments]
        return self._transcribe_items(items, speakers if by_speaker else None)

    def _transcribe_items(
        self, items: Iterable[_Item], speakers: Iterable[Hashable] | None
    ) -> Iterator[Transcript | InputError]:
        if speakers is None:
            for item in items:
                yield from self._transcribe_speaker([item])
            return
        items = list(items)
        speakers = list(speakers)
        if len(items) != len(speakers):
            raise InputError(f"There are {len(speakers)} speakers for {len(items)} recordings.")
        indices_of = defaultdict(list)
        for i, speaker in enumerate(speakers):
            indices_of[speaker].append(i)
        results: dict[int, Transcript | InputError] = {}
        for i, speaker in enumerate(speakers):
            if i not in results:
                indices = indices_of[speaker]
                transcripts = self._transcribe_speaker([items[j] for j in indices])
                results.update(zip(indices, transcripts, strict=True))
            yield results.pop(i)

    def _transcribe_speaker(self, items: list[_Item]) -> list[Transcript | InputError]:
        """Transcribe items that are all one speaker's."""
        names = [f"{item.id} {i}" for i, item in enumerate(items)]
        words: dict[str, list[Word]] = {name: [] for name in names}
        errors: dict[str, InputError] = {}

        def note_error(span: Span, error: InputError) -> None:
            errors[span.utterance] = error

        with tempfile.TemporaryDirectory() as scratch:
            sources = (
                Source(
                    Span(utterance=name, speaker="", text=item.text),
                    open=functools.partial(item.open, Path(scratch)),
                )
                for name, item in zip(names, items, strict=True)
            )
            features = self.model.front_end.run(
                sources, Path(scratch), whole=False, on_error=note_error
            )
            decoder = self._take_decoder()
            for i, span in enumerate(features.spans):
                if features.lengths[i]:
                    lattice = decoder.lattice(features[i])
                    words[span.utterance] += self._words(lattice, span, features.frame_shift)
            self._idle_decoders.append(decoder)
        return [errors.get(name) or Transcript(tuple(words[name])) for name in names]

    def _take_decoder(self) -> Decoder:
        """Return a decoder that no other thread is using."""
        try:
            return self._idle_decoders.pop()
        except IndexError:
            language = self.model.language
            return Decoder(self.model.acoustic_model, language.graph, language.beam, self._device)

    def _words(self, lattice: Lattice, span: Span, frame_shift: float) -> list[Word]:
        """Return the best words of a span, timed from the start of its recording."""
        language = self.model.language
        frame_seconds = frame_shift * self.model.acoustic_model.stride

        def time_of(frame: int) -> float:
            return round(span.start + min(frame * frame_seconds, span.seconds), 3)

        path = language.weights.best_path(lattice)
        return [
            Word(language.words[word], start=time_of(first), end=time_of(end))
            for word, first, end in word_frames(lattice, path, language.graph.contexts)
        ]


def _open_segment(segment: Segment, scratch: Path) -> Sound:
    audio = segment.audio
    if audio.fault:
        raise InputError(audio.fault)
    if not segment.seconds:
        return Samples.none(audio.rate)
    return FileSound(audio.path, audio.path, audio.rate, segment.samples, segment.utterance.channel)
