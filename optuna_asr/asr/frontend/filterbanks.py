"""Log-mel filterbank energies, by Lhotse."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from optuna_asr.asr.frontend.loudness import speech_level
from optuna_asr.asr.lhotse_loader import load_lhotse

if TYPE_CHECKING:
    from lhotse import Fbank

_FULL_SCALE = 32768
_DITHER_SAMPLES = 480_000


@dataclass(frozen=True)
class Filterbanks:
    """Kaldi's log-mel energies, of 25 ms windows every 10 ms.

    Attributes:
        filters: The number of mel filters. They cover 20 Hz to 95% of half the rate.
        rate: The sampling rate at which they are computed.
        speech_level: The audio is scaled until its speech has this root mean square, so that gain
            makes no difference. Dither of deviation 1 is then added, so that no energy is zero.
            None takes the audio at the level that it has, on the scale of 16-bit samples.
    """

    filters: int = 40
    rate: int = 16_000
    speech_level: float | None = 1000.0
    frame_shift: ClassVar[float] = 0.01

    def extract(self, samples: np.ndarray) -> np.ndarray:
        gain = float(_FULL_SCALE)
        if self.speech_level is not None and (level := speech_level(samples, self.rate)):
            gain = self.speech_level / level
        dithered = np.resize(_dither()[: len(samples)], len(samples))
        dithered += gain * samples
        return _lhotse_extractor(self.filters, self.rate).extract(dithered, self.rate)


@functools.cache
def _lhotse_extractor(filters: int, rate: int) -> "Fbank":
    load_lhotse()
    from lhotse import Fbank, FbankConfig

    return Fbank(FbankConfig(num_filters=filters, sampling_rate=rate, high_freq=-rate / 40))


@functools.cache
def _dither() -> np.ndarray:
    """Return the noise that every utterance gets, so that features depend on the audio alone."""
    return np.random.default_rng(0).standard_normal(_DITHER_SAMPLES, dtype=np.float32)
