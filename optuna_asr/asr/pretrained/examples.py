"""Training speech after the frozen layers, kept on disk at half precision."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from optuna_asr.asr.array_file import concatenate_to_file, read_rows
from optuna_asr.asr.frontend.pieces import pieces
from optuna_asr.asr.frontend.sound import Samples
from optuna_asr.asr.pretrained.network import LONGEST_SECONDS, RATE, Network

_JOINED_SHARE = 0.15  # of the examples of a changed copy, which have several utterances
_JOINED_SECONDS = (4.0, 20.0)
_PAUSE_SECONDS = (0.05, 0.6)
_NOISE_SHARE = 0.02  # of the examples, which have no speech
_NOISE_SECONDS = (0.5, 4.0)


class Speech(NamedTuple):
    """Samples at 16 kHz, and their transcript as the corpus writes it."""

    samples: np.ndarray
    text: str


@dataclass(frozen=True)
class Examples:
    """One copy of the training speech.

    Attributes:
        texts: The transcript of each example.
        offsets: Example ``i`` has the rows ``offsets[i]:offsets[i + 1]`` of ``vectors``.
        vectors: The output of the frozen layers, as float16.
        layers: How many of the encoder's layers those are.
    """

    texts: list[str]
    offsets: np.ndarray
    vectors: np.ndarray
    layers: int

    def __getitem__(self, i: int) -> np.ndarray:
        return read_rows(self.vectors, self.offsets[i], self.offsets[i + 1])


def encode_examples(
    network: Network, speech: Iterable[Speech], layers: int, copy: int, folder: Path
) -> Examples:
    """Run the first ``layers`` layers. Each ``copy`` but 0 is trimmed, joined and masked anew."""
    rng = np.random.default_rng(copy)
    if copy:
        speech = _joined(map(_trimmed, speech), rng)
    texts = []

    def outputs() -> Iterator[np.ndarray]:
        for samples, text in _with_noise(speech, rng):
            texts.append(text)
            yield network.encode(samples, layers, masks=rng if copy else None).cpu().numpy()

    network.round_encoder()
    vectors, offsets = concatenate_to_file(outputs(), np.float16, folder / "vectors.npy")
    return Examples(texts, offsets, vectors, layers)


def _trimmed(speech: Speech) -> Speech:
    """Drop the steady noise at the ends, which costs as much as speech and teaches less."""
    found = pieces(Samples(speech.samples, RATE), trim_noise=True)
    if not found:
        return speech
    return Speech(speech.samples[found[0][0] : found[-1][1]], speech.text)


def _joined(speech: Iterable[Speech], rng: np.random.Generator) -> Iterator[Speech]:
    """Join some utterances, so that a model that learns short ones still goes on after a pause."""
    run: Speech | None = None
    room = 0.0
    for utterance in speech:
        pause = np.zeros(round(rng.uniform(*_PAUSE_SECONDS) * RATE), np.float32)
        if run and len(run.samples) + len(pause) + len(utterance.samples) <= room:
            samples = np.concatenate([run.samples, pause, utterance.samples])
            run = Speech(samples, f"{run.text} {utterance.text}".strip())
            continue
        if run:
            yield run
        run = utterance
        is_joined = rng.random() < _JOINED_SHARE
        room = min(rng.uniform(*_JOINED_SECONDS), LONGEST_SECONDS) * RATE if is_joined else 0.0
    if run:
        yield run


def _with_noise(speech: Iterable[Speech], rng: np.random.Generator) -> Iterator[Speech]:
    for utterance in speech:
        yield utterance
        if rng.random() < _NOISE_SHARE:
            yield Speech(_noise(rng), text="")


def _noise(rng: np.random.Generator) -> np.ndarray:
    """Return noise of any colour, or a tone, which swells and fades or comes in bursts."""
    length = round(rng.uniform(*_NOISE_SECONDS) * RATE)
    frequencies = np.fft.rfftfreq(length, 1 / RATE) + 20
    gains = frequencies ** rng.uniform(-1.2, 0.2)
    if rng.random() < 0.25:
        gains = 1 / (1 + (frequencies - rng.uniform(100, 3000)) ** 2)
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(length)) * gains, length)
    knots = rng.random(2 + rng.integers(1, 12) * length // RATE) ** rng.uniform(1, 8)
    noise *= np.interp(np.linspace(0, len(knots) - 1, length), np.arange(len(knots)), knots)
    peak = 10 ** rng.uniform(-2.5, -0.3)
    return (peak * noise / np.abs(noise).max()).astype(np.float32)
