"""The frames of many utterances, in one memory-mapped matrix."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np

from optuna_asr.asr.array_file import concatenate_to_file
from optuna_asr.asr.progress import tracked

NO_FRAMES = np.empty((0, 0), np.float32)
_PART_FRAMES = 30_000


@dataclass(frozen=True)
class Span:
    """A stretch of audio: a whole utterance, a piece of a long one, or an augmented copy.

    Attributes:
        utterance: The id of the utterance, which its pieces and its copies share.
        speaker: Spans with the same speaker may be normalised and adapted to together.
        text: The transcript of the whole utterance, if it is known.
        condition: The name of its acoustics, if the split has several.
        start: The time in the utterance at which it begins. Padding makes this negative.
        seconds: Its duration.
        speed: How many seconds of the utterance pass in each of its own.
    """

    utterance: str
    speaker: str
    text: str = ""
    condition: str = ""
    start: float = 0.0
    seconds: float = 0.0
    speed: float = 1.0


@dataclass(frozen=True)
class Features:
    """Feature vectors. ``features[i]`` is the ``[frames, dimension]`` matrix of ``spans[i]``.

    Attributes:
        spans: What the frames were computed from.
        offsets: Span ``i`` has the rows ``offsets[i]:offsets[i + 1]`` of ``frames``.
        frames: All the vectors, as float32.
        frame_shift: The seconds from one frame to the next.
        speech: For each frame, a weight from 0 to 1 that is high where its audio is loud.
    """

    spans: list[Span]
    offsets: np.ndarray
    frames: np.ndarray
    frame_shift: float
    speech: np.ndarray

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, i: int) -> np.ndarray:
        return self.frames[self.rows(i)]

    def rows(self, i: int) -> slice:
        return slice(self.offsets[i], self.offsets[i + 1])

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def dimension(self) -> int:
        return self.frames.shape[1]

    @property
    def texts(self) -> list[str]:
        return [span.text for span in self.spans]

    @property
    def copies(self) -> float:
        """How many times training speech holds each utterance: above 1 if it was augmented."""
        return len(self.spans) / len({span.utterance for span in self.spans})

    def by_utterance(self) -> list[list[int]]:
        """Return the indices of each utterance's spans."""
        groups = defaultdict(list)
        for i, span in enumerate(self.spans):
            groups[span.utterance].append(i)
        return list(groups.values())

    def by_speaker(self) -> list[list[int]]:
        """Return the indices of each speaker's spans that have frames.

        Within a speaker, the order depends neither on the order given nor, but for ties, on names.
        """

        def content(i: int) -> tuple[list[str], float, str]:
            span = self.spans[i]
            return span.text.split(), span.seconds, span.utterance

        groups = defaultdict(list)
        for i in np.flatnonzero(self.lengths).tolist():
            groups[self.spans[i].speaker].append(i)
        return [sorted(indices, key=content) for indices in groups.values()]

    def parts(self) -> Iterator[tuple[int, "Features"]]:
        """Yield runs of spans that fit in memory, each with the index of its first."""
        bounds = np.flatnonzero(np.diff(self.offsets[:-1] // _PART_FRAMES, prepend=-1)).tolist()
        for first, end in zip(bounds, [*bounds[1:], len(self)], strict=True):
            yield first, self.part(first, end)

    def part(self, first: int, end: int) -> "Features":
        """Return a view of the spans from ``first`` up to ``end``."""
        rows = slice(self.offsets[first], self.offsets[end])
        return Features(
            spans=self.spans[first:end],
            offsets=self.offsets[first : end + 1] - self.offsets[first],
            frames=self.frames[rows],
            frame_shift=self.frame_shift,
            speech=self.speech[rows],
        )

    def mapped(
        self, folder: Path, fn: Callable[[int], np.ndarray], frame_shift: float | None = None
    ) -> "Features":
        """Return the same spans with the frames ``fn(i)``, which are written to ``folder``.

        ``fn`` is called for each span that has frames. If it changes their rate, give the new
        ``frame_shift``.
        """
        matrices = (fn(i) if self.lengths[i] else NO_FRAMES for i in tracked(range(len(self))))
        frames, offsets = concatenate_to_file(matrices, np.float32, folder / "frames.npy")
        speech = self.speech
        if not np.array_equal(offsets, self.offsets):
            lengths = enumerate(np.diff(offsets))
            speech = np.concatenate([stretched(speech[self.rows(i)], n) for i, n in lengths])
        return replace(
            self,
            offsets=offsets,
            frames=frames,
            frame_shift=frame_shift or self.frame_shift,
            speech=speech,
        )


def stretched(values: np.ndarray, length: int) -> np.ndarray:
    """Return ``length`` evenly spaced ones of ``values``."""
    return values[np.arange(length) * len(values) // max(length, 1)]
