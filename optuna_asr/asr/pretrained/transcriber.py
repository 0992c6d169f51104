"""From sounds to their likeliest readings. Scoring and transcribing both run this."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from optuna_asr.asr.data.audio import WINDOW
from optuna_asr.asr.frontend import loudness
from optuna_asr.asr.frontend.pieces import pieces
from optuna_asr.asr.frontend.sound import Sound, resampled
from optuna_asr.asr.pretrained.decoding import Decoding
from optuna_asr.asr.pretrained.network import RATE, Hypothesis, Network
from optuna_asr.asr.pretrained.rescoring import Candidates
from optuna_asr.asr.pretrained.word_times import TimedWord, timed_words
from optuna_asr.errors import InputError

T = TypeVar("T")
_BATCH_VALUES = 12_000 * 6 * 512  # frames, times layers, times width
_BATCH_SOUNDS = 32


class Piece(NamedTuple):
    """A part of a sound that was decoded in one go.

    Attributes:
        start: Its first second in the sound.
        levels: Its loudness in each hundredth of a second.
        prepared: What the search read.
        hypotheses: What it found, likeliest first.
    """

    start: float
    levels: np.ndarray
    prepared: Any
    hypotheses: list[Hypothesis]


@dataclass
class Heard(Generic[T]):
    """What was kept of each piece of a sound, or why it could not be read."""

    pieces: list[T] = field(default_factory=list)
    error: InputError | None = None


class Transcriber:
    """Cuts sounds into pieces, and searches several pieces at a time."""

    def __init__(self, network: Network, decoding: Decoding) -> None:
        network.round_encoder()
        self.network = network
        self.decoding = decoding

    def run(
        self, sounds: Iterable[Callable[[], Sound]], keep: Callable[[Piece], T]
    ) -> Iterator[Heard[T]]:
        """Open each sound in turn, and yield what ``keep`` makes of its pieces."""
        waiting: list[Heard[T]] = []
        batch: list[tuple[Heard[T], Piece]] = []
        largest = 0
        layers = len(self.network.layers)
        for open_sound in sounds:
            heard: Heard[T] = Heard()
            try:
                for start, samples in self._pieces_of(open_sound()):
                    top = self.network.encode(samples, layers)
                    largest = max(largest, layers * top.numel())
                    if largest * (len(batch) + 1) > _BATCH_VALUES:
                        self._search(batch, keep)
                        largest = layers * top.numel()
                        yield from _emptied(waiting)
                    levels = loudness.levels(samples, RATE)
                    batch.append((heard, Piece(start, levels, self.network.prepare(top), [])))
            except InputError as error:
                heard.error = error
            waiting.append(heard)
            if len(waiting) == _BATCH_SOUNDS:
                self._search(batch, keep)
                largest = 0
                yield from _emptied(waiting)
        self._search(batch, keep)
        yield from waiting

    def _pieces_of(self, sound: Sound) -> Iterator[tuple[float, np.ndarray]]:
        for first, end in pieces(sound, trim_noise=False, longest=self.decoding.longest):
            if end - first >= WINDOW * sound.rate:
                yield first / sound.rate, resampled(sound.read(first, end), sound.rate, RATE)

    def _search(self, batch: list[tuple[Heard[T], Piece]], keep: Callable[[Piece], T]) -> None:
        if not batch:
            return
        prepared = [piece.prepared for _, piece in batch]
        found = self.network.search(prepared, self.decoding.beam, self.decoding.lm)
        for (heard, piece), hypotheses in zip(_emptied(batch), found, strict=True):
            heard.pieces.append(keep(piece._replace(hypotheses=hypotheses)))

    def candidates(self, piece: Piece) -> Candidates:
        words = [self.decoding.text_rules.words_of(found.text) for found in piece.hypotheses]
        return Candidates.of(words, [found.score for found in piece.hypotheses], self.decoding.lm)

    def timed_words(self, piece: Piece) -> list[TimedWord]:
        """Return the words of a piece's best reading."""
        tokens = piece.hypotheses[self.decoding.weights.best(self.candidates(piece))].tokens
        parts = self.network.timed_text(piece.prepared, tokens)
        return timed_words(parts, piece.levels, piece.start)


def _emptied(items: list[T]) -> list[T]:
    """Return the items, and leave the list empty."""
    taken = items.copy()
    items.clear()
    return taken
