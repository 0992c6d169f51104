"""Transforms of a split's cuts: subsets and augmentation. Lhotse renders the audio when read."""

import functools
import io
import random
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import soundfile

if TYPE_CHECKING:
    from lhotse import CutSet, MonoCut
    from lhotse.cut import Cut

_NOISE_COLOURS = 16
_NOISE_SECONDS = 4  # of each colour
_DIGITAL_SILENCE_SHARE = 0.15  # of the padded cuts


@dataclass(frozen=True)
class EachFileAlone:
    """Makes every cut a speaker of its own."""

    def __call__(self, cuts: "CutSet") -> "CutSet":
        return cuts.map_supervisions(
            lambda supervision: replace(supervision, speaker=supervision.custom["utterance"])
        )


@dataclass(frozen=True)
class Subset:
    """Keeps ``hours`` of cuts, drawn at random from the ``shortest_hours`` of them if given."""

    hours: float
    shortest_hours: float | None = None
    seed: int = 0

    def __call__(self, cuts: "CutSet") -> "CutSet":
        cuts = cuts.to_eager()
        if self.shortest_hours is not None:
            cuts = _first_hours(cuts.sort_by_duration(ascending=True), self.shortest_hours)
        return _first_hours(cuts.shuffle(random.Random(self.seed)), self.hours)


def _first_hours(cuts: "CutSet", hours: float) -> "CutSet":
    ends = np.cumsum([cut.duration for cut in cuts])
    return cuts.subset(first=1 + int(np.searchsorted(ends, 3600 * hours))).to_eager()


@dataclass(frozen=True)
class SpeedCopies:
    """Replaces each cut by a copy at each of these speeds, which change pitch and tempo alike.

    The cuts are first resampled to ``rate``: from an odd rate, a change of speed is very slow.
    """

    rate: int
    speeds: tuple[float, ...] = (0.9, 1.0, 1.1)

    def __call__(self, cuts: "CutSet") -> "CutSet":
        from lhotse import CutSet

        return CutSet.from_cuts(
            _at_speed(cut, speed)
            for cut in (at_rate(original, self.rate) for original in cuts)
            for speed in self.speeds
        )


@dataclass(frozen=True)
class RandomSpeeds:
    """Shuffles the cuts, and plays each at one of these speeds, after resampling it to ``rate``."""

    rate: int
    seed: int
    speeds: tuple[float, ...] = (0.9, 1.0, 1.1)

    def __call__(self, cuts: "CutSet") -> "CutSet":
        from lhotse import CutSet

        rng = random.Random(self.seed)
        shuffled = cuts.to_eager().shuffle(rng)
        return CutSet.from_cuts(
            _at_speed(at_rate(cut, self.rate), rng.choice(self.speeds)) for cut in shuffled
        )


def _at_speed(cut: "Cut", speed: float) -> "Cut":
    return cut if speed == 1 else cut.perturb_speed(speed)


def at_rate(cut: "Cut", rate: int) -> "Cut":
    return cut if cut.sampling_rate == rate else cut.resample(rate)


@dataclass(frozen=True)
class Padding:
    """Puts noise or digital silence before and after some of the cuts.

    A model thus learns what lies around words, even if its training audio was trimmed tight.

    Attributes:
        share: The share of the cuts that are padded.
        seconds: The shortest and the longest padding of each end.
        decibels: The least and the most by which the noise lies below the cut.
        seed: Seeds those choices.
    """

    share: float = 0.25
    seconds: tuple[float, float] = (0.05, 0.6)
    decibels: tuple[float, float] = (5.0, 50.0)
    seed: int = 0

    def __call__(self, cuts: "CutSet") -> "CutSet":
        from lhotse import CutSet

        rng = np.random.default_rng(self.seed)
        return CutSet.from_cuts(
            self._padded(cut, rng) if rng.random() < self.share else cut for cut in cuts
        )

    def _padded(self, cut: "Cut", rng: np.random.Generator) -> "Cut":
        before, after = rng.uniform(*self.seconds, size=2).round(2).tolist()
        speech_end = before + cut.duration
        padded = cut.pad(duration=speech_end, direction="left").pad(duration=speech_end + after)
        if rng.random() < _DIGITAL_SILENCE_SHARE:
            return padded
        snr = rng.uniform(*self.decibels)
        noise = _noise(int(rng.integers(_NOISE_COLOURS)), cut.sampling_rate)
        for offset, seconds in ((0.0, before), (speech_end, after)):
            seconds = min(seconds, _NOISE_SECONDS)
            start = round(rng.uniform(0, _NOISE_SECONDS - seconds), 2)
            stretch = noise.truncate(offset=start, duration=seconds)
            padded = padded.mix(stretch, offset_other_by=offset, snr=snr)
        return padded


@functools.cache
def _noise(colour: int, rate: int) -> "MonoCut":
    """Return steady noise in memory. Its colours go from a little brighter than white to brown."""
    from lhotse import Recording

    rng = np.random.default_rng(colour)
    spectrum = np.fft.rfft(rng.standard_normal(_NOISE_SECONDS * rate))
    frequencies = 0.01 + np.linspace(0, 1, len(spectrum))
    slope = np.linspace(0.2, -1.0, _NOISE_COLOURS)[colour]
    samples = np.fft.irfft(spectrum * frequencies**slope)
    file = io.BytesIO()
    soundfile.write(file, 0.1 * samples / samples.std(), rate, format="WAV")
    return Recording.from_bytes(file.getvalue(), recording_id=f"noise{colour}").to_cut()
