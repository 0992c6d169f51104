"""A split as Lhotse cuts. Lhotse loads torch, so it is imported only where cuts are touched.

Each cut has one supervision. Lhotse's transforms change a supervision's id and times but keep its
custom fields, so those say what the cut was made from:

- ``utterance`` and ``seconds``: the utterance's id and its original duration.
- ``audio`` and ``sha256``: its file, and that file's digest when the corpus was opened.
- ``condition``: the name of its acoustics, if the split has several.
"""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, Self

import soundfile

from optuna_asr.archive import file_digest
from optuna_asr.asr.data.audio import RATE, WINDOW, Audio
from optuna_asr.asr.data.audit import Segment, sample_range
from optuna_asr.asr.data.overlap import Fingerprints, Stretch, places
from optuna_asr.asr.frontend.features import Span
from optuna_asr.asr.frontend.pipeline import Source
from optuna_asr.asr.frontend.sound import Samples, checked
from optuna_asr.asr.lhotse_loader import load_lhotse
from optuna_asr.asr.progress import tracked
from optuna_asr.errors import InputError, brief

if TYPE_CHECKING:
    from lhotse import CutSet, MonoCut, Recording
    from lhotse.cut import Cut


@dataclass(frozen=True)
class Manifest:
    """A file of cuts.

    Attributes:
        path: Where it is.
        key: Stands for the audio and the text, wherever they lie.
        hours: The total duration.
        rate: The sampling rate that suits the audio: 8000 for telephone speech, else 16000.
    """

    path: Path
    key: str
    hours: float
    rate: int

    def cuts(self) -> "CutSet":
        return load_lhotse().CutSet.from_jsonl(self.path)

    def fingerprints(self) -> Fingerprints:
        """Return a record of its audio, by which other segments can be found to have some of it."""
        digest_of = functools.cache(file_digest)
        cut_places = []
        for cut in self.cuts().filter(lambda cut: cut.duration > 0):
            _check_unchanged(cut, digest_of)
            recorded = cut.recording
            samples = sample_range(cut.start, cut.duration, cut.sampling_rate, recorded.num_samples)
            stretch = Stretch(recorded.id, cut.channel, samples.start, samples.stop)
            cut_places += places(stretch, recorded.num_samples)
        return Fingerprints.of(cut_places)


class CutTransform(Protocol):
    """A change to a set of cuts, such as augmentation or a subset. It is a frozen dataclass."""

    def __call__(self, cuts: "CutSet") -> "CutSet": ...


@dataclass(frozen=True)
class Split:
    """Train, dev or test: a manifest, and the transforms that its cuts go through when read."""

    manifest: Manifest
    transforms: tuple[CutTransform, ...] = ()

    @property
    def hours(self) -> float:
        """The duration before any transform."""
        return self.manifest.hours

    @property
    def rate(self) -> int:
        return self.manifest.rate

    def then(self, *transforms: CutTransform) -> Self:
        return replace(self, transforms=(*self.transforms, *transforms))

    def cuts(self) -> "CutSet":
        cuts = self.manifest.cuts()
        for transform in self.transforms:
            cuts = transform(cuts)
        return cuts

    def sources(self) -> Iterator[Source]:
        """Yield each cut as the front end takes it."""
        digest_of = functools.cache(file_digest)
        for cut in tracked(list(self.cuts())):
            _check_unchanged(cut, digest_of)
            yield Source(_span_of(cut), open=functools.partial(_load, cut))


def _check_unchanged(cut: "Cut", digest_of: Callable[[Path], str]) -> None:
    """Raise if a cut's file is no longer what the manifest's key stands for."""
    origin = cut.supervisions[0].custom
    if "sha256" in origin and origin["sha256"] != digest_of(Path(origin["audio"])):
        raise InputError(f"{origin['audio']} has changed since the corpus was opened.")


def _span_of(cut: "Cut") -> Span:
    (supervision,) = cut.supervisions
    origin = supervision.custom
    speed = origin["seconds"] / supervision.duration if supervision.duration else 1.0
    return Span(
        utterance=origin["utterance"],
        speaker=supervision.speaker,
        text=supervision.text,
        condition=origin.get("condition", ""),
        start=-supervision.start * speed,
        speed=speed,
    )


def _load(cut: "Cut") -> Samples:
    from lhotse.audio import AudioLoadingError, DurationMismatchError, audio_backend

    path = cut.supervisions[0].custom["audio"]
    if cut.duration < WINDOW:
        return Samples.none(cut.sampling_rate)
    try:
        with audio_backend("LibsndfileBackend"):  # the others may start programs through a shell
            samples = cut.load_audio()[0]
    except (soundfile.SoundFileError, AudioLoadingError, DurationMismatchError) as error:
        raise InputError(f"Cannot read {path}: {brief(error)}") from None
    return Samples(checked(samples, path), cut.sampling_rate)


def recording(audio: Audio) -> "Recording":
    from lhotse import AudioSource, Recording

    source = AudioSource(type="file", channels=list(range(audio.channels)), source=audio.path)
    return Recording(
        id=audio.path,
        sources=[source],
        sampling_rate=audio.rate,
        num_samples=audio.samples,
        duration=audio.seconds,
    )


def write_manifest(segments: Sequence[Segment], digests: Mapping[str, str], path: Path) -> None:
    """Write one cut for each segment. ``digests`` has the SHA-256 of each audio file."""
    with load_lhotse().CutSet.open_writer(path) as writer:
        for segment in _in_content_order(segments):
            writer.write(_cut_of(segment, digests))


def _in_content_order(segments: Sequence[Segment]) -> Iterator[Segment]:
    """Yield the segments by speaker, in an order that depends on no name but for ties."""

    def content(segment: Segment) -> tuple[tuple[str, ...], int]:
        return segment.utterance.words, round(segment.seconds * RATE)

    by_speaker = defaultdict(list)
    for segment in sorted(segments, key=lambda segment: segment.utterance.id):
        by_speaker[segment.utterance.speaker].append(segment)
    speakers = [sorted(by_speaker[name], key=content) for name in sorted(by_speaker)]
    for speaker in sorted(speakers, key=lambda speaker: list(map(content, speaker))):
        yield from speaker


def _cut_of(segment: Segment, digests: Mapping[str, str]) -> "MonoCut":
    from lhotse import MonoCut, SupervisionSegment

    utterance = segment.utterance
    audio = segment.audio
    origin = {"utterance": utterance.id, "seconds": segment.seconds, "audio": audio.path}
    if segment.seconds:
        origin["sha256"] = digests[audio.path]
    else:  # its audio is missing, and an empty cut stands in for it
        utterance = replace(utterance, start=0.0, channel=0)
        audio = Audio(audio.path, RATE)
    supervision = SupervisionSegment(
        id=utterance.id,
        recording_id=audio.path,
        start=0,
        duration=segment.seconds,
        channel=utterance.channel,
        text=" ".join(utterance.words),
        speaker=utterance.speaker,
        custom=origin,
    )
    return MonoCut(
        id=utterance.id,
        start=utterance.start,
        duration=segment.seconds,
        channel=utterance.channel,
        supervisions=[supervision],
        recording=recording(audio),
    )


def suitable_rate(segments: Sequence[Segment]) -> int:
    """Return 8000 if most of the speech has little more bandwidth than that allows, else 16000."""
    narrow = sum(segment.seconds for segment in segments if segment.audio.rate < 12_000)
    return RATE // 2 if narrow > sum(segment.seconds for segment in segments) / 2 else RATE
