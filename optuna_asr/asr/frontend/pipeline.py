"""A front end: the steps from audio to features. Training, scoring and transcribing all run it."""

import contextlib
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import numpy as np

from optuna_asr.asr.array_file import concatenate_to_file
from optuna_asr.asr.data.audio import WINDOW
from optuna_asr.asr.frontend.features import NO_FRAMES, Features, Span, stretched
from optuna_asr.asr.frontend.loudness import speech_weights
from optuna_asr.asr.frontend.pieces import pieces
from optuna_asr.asr.frontend.sound import Samples, Sound, resampled
from optuna_asr.errors import InputError, PlanError

_IN_MEMORY_SECONDS = 600  # a longer sound is read twice, a part at a time
# How far an extractor's frames may fall short of their audio or exceed it.
_SLACK_SECONDS = 0.3
_SLACK_SHARE = 0.1


class Extractor(Protocol):
    """The first step of a front end, which reads audio. It is a frozen dataclass."""

    @property
    def rate(self) -> int:
        """The sampling rate that it takes. Other audio is resampled."""

    @property
    def frame_shift(self) -> float:
        """The seconds from one of its frames to the next."""

    def extract(self, samples: np.ndarray) -> np.ndarray:
        """Return ``[frames, dimension]`` for at least 25 ms of float32 samples within ±1."""


class Step(Protocol):
    """A later step of a front end, which reads features. It is a frozen dataclass."""

    def apply(self, features: Features, folder: Path) -> Features:
        """Return new features, whose frames may be kept in ``folder``."""


@dataclass(frozen=True)
class Source:
    """An utterance for the front end. ``open`` returns its audio, or raises InputError."""

    span: Span
    open: Callable[[], Sound]


OnError = Callable[[Span, InputError], None]


@dataclass(frozen=True)
class Pipeline:
    """The steps of a front end, ready to run.

    Attributes:
        extractor: The first step.
        steps: The others, in order.
        trim_noise: Before decoding, trim steady noise from the ends of a recording.
    """

    extractor: Extractor
    steps: Sequence[Step] = ()
    trim_noise: bool = True

    def run(
        self, sources: Iterable[Source], folder: Path, *, whole: bool, on_error: OnError
    ) -> Features:
        """Compute features, with at least one span for each source.

        Args:
            sources: The utterances, which are opened one at a time.
            folder: Receives the frames.
            whole: Keep each utterance in one span, as training with its transcript needs. If not,
                long silences are passed over and long stretches are cut into pieces.
            on_error: Is told of each source that cannot be read. Such a source gets no frames.
        """
        with contextlib.ExitStack() as cleanup:
            scratch = (
                Path(cleanup.enter_context(tempfile.TemporaryDirectory(dir=folder)))
                for _ in self.steps
            )
            first_folder, *step_folders = [*scratch, folder]
            features = self._extract(sources, first_folder, whole, on_error)
            for step, step_folder in zip(self.steps, step_folders, strict=True):
                features = apply_step(step, features, step_folder)
            return features

    def _extract(
        self, sources: Iterable[Source], folder: Path, whole: bool, on_error: OnError
    ) -> Features:
        extractor = self.extractor
        spans = []
        speech = [np.empty(0, np.float32)]

        def matrices() -> Iterator[np.ndarray]:
            for source in sources:
                for span, samples in self._spans_of(source, whole, on_error):
                    spans.append(span)
                    if span.seconds < WINDOW:
                        yield NO_FRAMES
                        continue
                    frames = _extracted(extractor, samples)
                    speech.append(stretched(speech_weights(samples, extractor.rate), len(frames)))
                    yield frames

        frames, offsets = concatenate_to_file(matrices(), np.float32, folder / "frames.npy")
        return Features(spans, offsets, frames, extractor.frame_shift, np.concatenate(speech))

    def _spans_of(
        self, source: Source, whole: bool, on_error: OnError
    ) -> Iterator[tuple[Span, np.ndarray]]:
        """Yield each span of a source with its resampled audio; an empty one if there is none."""
        try:
            sound = source.open()
            if len(sound) <= _IN_MEMORY_SECONDS * sound.rate:
                sound = Samples(sound.read(0, len(sound)), sound.rate)
            ranges = [(0, len(sound))] if whole else pieces(sound, self.trim_noise)
        except InputError as error:
            on_error(source.span, error)
            ranges = []
        if not ranges:
            yield replace(source.span, seconds=0.0), np.empty(0, np.float32)
        for first, end in ranges:
            samples = sound.read(first, end)
            start = source.span.start + first / sound.rate
            span = replace(source.span, start=start, seconds=len(samples) / sound.rate)
            yield span, resampled(samples, sound.rate, self.extractor.rate)


def _extracted(extractor: Extractor, samples: np.ndarray) -> np.ndarray:
    """Return the frames, if they cover the audio. Targets and word times rely on that."""
    frames = np.asarray(extractor.extract(samples))
    seconds = len(samples) / extractor.rate
    slack = _SLACK_SECONDS + _SLACK_SHARE * seconds
    if frames.ndim != 2 or abs(len(frames) * extractor.frame_shift - seconds) > slack:
        raise PlanError(
            f"{type(extractor).__name__}.extract gave shape {frames.shape} for {seconds:.2f} s of "
            f"audio, at a frame_shift of {extractor.frame_shift} s. It must give "
            "[frames, dimension], with one frame for each frame_shift."
        )
    return frames


def apply_step(step: Step, features: Features, folder: Path) -> Features:
    """Apply a step, unless there is no frame to apply it to."""
    if not len(features.frames):
        return features
    result = step.apply(features, folder)
    if not isinstance(result, Features):
        raise PlanError(
            f"{type(step).__name__}.apply must return Features, not {type(result).__name__}. "
            "Use features.mapped."
        )
    return result
