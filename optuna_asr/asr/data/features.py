"""A split's frames in one memory-mapped matrix, and the cepstra that GMMs model."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

RATE = 16_000
FILTERS = 23
CEPSTRA = 13
MAX_SECONDS = 600  # of one utterance; the search keeps frame numbers in 16 bits
_PART_FRAMES = 30_000


@dataclass(frozen=True)
class Features:
    """Utterance ``i`` is rows ``offsets[i]:offsets[i + 1]`` of ``frames``, 100 to the second.

    ``conditions`` names the acoustics of each utterance, or is empty.
    """

    ids: list[str]
    speakers: list[str]
    texts: list[str]
    conditions: list[str]
    offsets: np.ndarray
    frames: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, i: int) -> np.ndarray:
        return self.frames[self.rows(i)]

    def rows(self, i: int) -> slice:
        return slice(self.offsets[i], self.offsets[i + 1])

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def by_speaker(self) -> list[list[int]]:
        """Return the indices of each speaker's non-empty utterances."""
        groups = defaultdict(list)
        for i in np.flatnonzero(self.lengths):
            groups[self.speakers[i]].append(int(i))
        return list(groups.values())

    def parts(self) -> Iterator[tuple[int, "Features"]]:
        """Yield runs of utterances that fit in memory, each with the index of its first."""
        bounds = np.flatnonzero(np.diff(self.offsets[:-1] // _PART_FRAMES, prepend=-1))
        for first, end in zip(bounds, [*bounds[1:], len(self)], strict=True):
            offsets, own = self.offsets[first : end + 1], slice(first, end)
            lists = self.ids[own], self.speakers[own], self.texts[own], self.conditions[own]
            frames = self.frames[offsets[0] : offsets[-1]]
            yield int(first), Features(*lists, offsets - offsets[0], frames)

    def mapped(self, folder: Path, columns: int, fn: Callable[[int], np.ndarray]) -> "Features":
        """Return the same utterances with frames ``fn(i)``, which are written to ``folder``."""
        out = replace(self, frames=new_frames(folder, len(self.frames), columns))
        for i in np.flatnonzero(self.lengths).tolist():
            out[i][:] = fn(i)
        return out


def new_frames(folder: Path, rows: int, columns: int) -> np.ndarray:
    shape = (int(rows), columns)
    frames = np.lib.format.open_memmap(path := folder / "frames.npy", "w+", np.float32, shape)
    if hasattr(os, "posix_fallocate"):  # a full disk is then an error now, and not SIGBUS later
        with path.open("rb+") as file:
            os.posix_fallocate(file.fileno(), 0, path.stat().st_size)
    return frames


def cepstra(filterbanks: Features, folder: Path) -> Features:
    """Return MFCCs with first and second differences, each over two frames either side.

    Every column is scaled to unit variance for each speaker.
    """
    angles = np.outer(np.arange(FILTERS) + 0.5, np.arange(CEPSTRA)) * np.pi / FILTERS
    dct = (np.cos(angles) * np.sqrt(2 / FILTERS)).astype(np.float32)

    def convert(i: int) -> np.ndarray:
        static = np.pad(filterbanks[i] @ dct, ((4, 4), (0, 0)), mode="edge")
        delta = _slope(static)
        return np.hstack([static[4:-4], delta[2:-2], _slope(delta)])

    out = filterbanks.mapped(folder, 3 * CEPSTRA, convert)
    for utterances in ([out[i] for i in speaker] for speaker in out.by_speaker()):
        deviation = np.sqrt(speaker_mean(utterances, np.square) + 1e-6)  # the mean is zero
        for frames in utterances:
            frames /= deviation
    return out


def speaker_mean(
    utterances: list[np.ndarray], fn: Callable[[np.ndarray], np.ndarray] = np.asarray
) -> np.ndarray:
    """Return the mean of ``fn`` over all frames, reading one utterance at a time."""
    total = np.sum([fn(x).sum(0, dtype=np.float64) for x in utterances], axis=0)
    return total / sum(map(len, utterances))


def _slope(x: np.ndarray) -> np.ndarray:
    return (x[3:-1] - x[1:-3] + 2 * (x[4:] - x[:-4])) / 10
