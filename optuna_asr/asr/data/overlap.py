"""Recognising the same audio under another name or in another lossless format.

A segment is known in two ways: by its own samples, and by its place in its recording. The first
finds a clip that was cut from a longer file. The second finds segments that only overlap.
"""

import bisect
import functools
import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, Self, TypeVar

import numpy as np
import soundfile

from optuna_asr.asr.data.audio import channel_marks
from optuna_asr.asr.data.audit import Segment
from optuna_asr.asr.data.utterance import Finding

Label = TypeVar("Label")

_SHARED_SECONDS = 0.1  # that two segments may have in common
_BLOCK = 1 << 20  # samples read at a time


class Stretch(NamedTuple):
    """The samples of one channel of a file, from ``first`` up to ``end``."""

    path: str
    channel: int
    first: int
    end: int

    @property
    def length(self) -> int:
        return self.end - self.first


class Place(NamedTuple):
    """Where a segment lies within a ``stretch``: from its sample ``first`` up to ``end``."""

    stretch: Stretch
    first: int
    end: int


def places(segment: Stretch, recording_length: int) -> list[Place]:
    """Return a segment's place in its recording, and in itself if it is less than that."""
    recording = segment._replace(first=0, end=recording_length)
    in_recording = Place(recording, segment.first, segment.end)
    if segment == recording:
        return [in_recording]
    return [in_recording, Place(segment, 0, segment.length)]


def places_of(segment: Segment) -> list[Place]:
    if not segment.seconds:
        return []
    samples = segment.samples
    stretch = Stretch(segment.audio.path, segment.utterance.channel, samples.start, samples.stop)
    return places(stretch, segment.audio.samples)


def sample_digest(stretch: Stretch) -> int:
    """Hash the samples into 63 bits. Those after any damage do not count."""
    digest = hashlib.sha256()
    try:
        with soundfile.SoundFile(os.fsencode(stretch.path)) as file:
            file.seek(stretch.first)
            for first in range(stretch.first, stretch.end, _BLOCK):
                block = file.read(min(stretch.end - first, _BLOCK), "float32", always_2d=True)
                digest.update(block[:, stretch.channel].tobytes())
    except soundfile.SoundFileError:
        digest.update(os.fsencode(stretch.path))
    return int.from_bytes(digest.digest()[:8]) >> 1


def _mark(stretch: Stretch) -> Hashable:
    try:
        with soundfile.SoundFile(os.fsencode(stretch.path)) as file:
            return channel_marks(file, stretch.first, stretch.end)[stretch.channel]
    except soundfile.SoundFileError:
        return stretch


def copies_between(splits: Mapping[str, Sequence[Segment]]) -> list[list[Stretch]]:
    """Return the groups of stretches that have the same samples and lie in more than one split."""
    splits_of: dict[Stretch, set[str]] = defaultdict(set)
    known_marks: dict[Stretch, Hashable] = {}
    for name, segments in splits.items():
        for segment in segments:
            for i, place in enumerate(places_of(segment)):
                splits_of[place.stretch].add(name)
                if i == 0:  # the whole recording, whose mark was taken when it was opened
                    known_marks[place.stretch] = segment.audio.marks[place.stretch.channel]

    def mark(stretch: Stretch) -> Hashable:
        return known_marks[stretch] if stretch in known_marks else _mark(stretch)

    def crosses_splits(group: list[Stretch]) -> bool:
        return len(group) > 1 and len(set().union(*map(splits_of.__getitem__, group))) > 1

    # Each test costs more than the one before, and is made only of what that left in doubt.
    groups = [list(splits_of)]
    for test in (lambda stretch: stretch.length, mark, sample_digest):
        groups = [
            part for group in groups for part in _grouped(group, test) if crosses_splits(part)
        ]
    return groups


def _grouped(stretches: list[Stretch], key: Callable[[Stretch], Hashable]) -> list[list[Stretch]]:
    groups = defaultdict(list)
    for stretch in stretches:
        groups[key(stretch)].append(stretch)
    return list(groups.values())


class _Intervals(Generic[Label]):
    """Labelled intervals of samples, in stretches that ``identity`` tells apart."""

    def __init__(self, identity: Callable[[Stretch], Hashable]) -> None:
        self._identity = identity
        self._sorted: dict[Hashable, list[tuple[int, int, Label]]] = defaultdict(list)
        self._longest: dict[Hashable, int] = defaultdict(int)

    def add(self, identity: Hashable, first: int, end: int, label: Label) -> None:
        bisect.insort(self._sorted[identity], (first, end, label), key=lambda entry: entry[0])
        self._longest[identity] = max(self._longest[identity], end - first)

    def overlapping(self, segment: Segment) -> list[Label]:
        """Return the labels of the intervals that have more than a moment of ``segment``."""
        allowed = min(_SHARED_SECONDS, segment.seconds / 2) * segment.audio.rate
        labels = []
        for place in places_of(segment):
            identity = self._identity(place.stretch)
            if identity not in self._sorted:
                continue
            entries = self._sorted[identity]
            earliest = bisect.bisect_left(entries, (place.first - self._longest[identity],))
            for first, end, label in entries[earliest : bisect.bisect_left(entries, (place.end,))]:
                if min(end, place.end) - max(first, place.first) > allowed:
                    labels.append(label)
        return labels


def separate(
    splits: Mapping[str, list[Segment]], copies: Iterable[Sequence[Stretch]]
) -> tuple[list[Segment], list[Finding]]:
    """Return the training segments that neither dev nor test has, and a finding for each overlap.

    ``copies`` is the result of :func:`copies_between`.
    """
    original_of = {stretch: group[0] for group in copies for stretch in group}

    def identity(stretch: Stretch) -> Stretch:
        return original_of.get(stretch, stretch)

    held_out: _Intervals[str] = _Intervals(identity)
    findings = []

    def overlaps(segment: Segment, name: str, consequence: str) -> bool:
        others = held_out.overlapping(segment)
        if others:
            message = f"{segment.utterance.where}: this {name} audio is in {others[0]}."
            findings.append(Finding("overlap between splits", f"{message} {consequence}"))
        return bool(others)

    for name in ("test", "dev"):
        for segment in splits[name]:
            overlaps(segment, name, "Test will flatter.")
        for segment in splits[name]:
            label = f"{name} too, at {segment.utterance.where}"
            for place in places_of(segment):
                held_out.add(identity(place.stretch), place.first, place.end, label)
    kept = [s for s in splits["train"] if not overlaps(s, "train", "It is left out of training.")]
    return kept, findings


@dataclass(frozen=True)
class Fingerprints:
    """A record of audio by which it can be recognised, but not reproduced.

    Each row of ``table`` is a place: its stretch's length and digest, its first sample and its end.
    """

    table: np.ndarray

    @classmethod
    def of(cls, segment_places: Iterable[Place]) -> Self:
        digest_of = functools.cache(sample_digest)
        rows = [(p.stretch.length, digest_of(p.stretch), p.first, p.end) for p in segment_places]
        return cls(np.array(sorted(rows), np.int64).reshape(-1, 4))

    def among(self, segments: Iterable[Segment]) -> list[Segment]:
        """Return those of ``segments`` that have some of the recorded audio."""
        lengths = set(self.table[:, 0].tolist())

        @functools.cache
        def identity(stretch: Stretch) -> int | None:
            return sample_digest(stretch) if stretch.length in lengths else None

        recorded: _Intervals[None] = _Intervals(identity)
        for _, digest, first, end in self.table.tolist():
            recorded.add(digest, first, end, None)
        return [segment for segment in segments if recorded.overlapping(segment)]
