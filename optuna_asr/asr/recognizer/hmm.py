"""Transcribing with an HMM: a front end, an acoustic model and a graph."""

import functools
import tempfile
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from pathlib import Path

from optuna_asr.asr.decoder.decode import Decoder
from optuna_asr.asr.decoder.lattice import Lattice
from optuna_asr.asr.frontend.features import Span
from optuna_asr.asr.frontend.pipeline import Source
from optuna_asr.asr.recognizer.engine import Item
from optuna_asr.asr.recognizer.model import Model
from optuna_asr.asr.recognizer.transcript import Transcript, Word, word_frames
from optuna_asr.errors import InputError


class HmmEngine:
    """Pools the items of a speaker, if it is told the speakers."""

    def __init__(self, model: Model, device: str) -> None:
        self.model = model
        self._device = device
        self._idle_decoders: list[Decoder] = []

    def transcribe(
        self, items: Iterable[Item], speakers: list[Hashable] | None
    ) -> Iterator[Transcript | InputError]:
        if speakers is None:
            for item in items:
                yield from self._transcribe_speaker([item])
            return
        items = list(items)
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

    def _transcribe_speaker(self, items: list[Item]) -> list[Transcript | InputError]:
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
