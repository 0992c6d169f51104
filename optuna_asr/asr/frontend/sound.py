"""One channel of audio, in memory or in a file."""

import os
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
import soundfile

from optuna_asr.asr.data.text import unreadable
from optuna_asr.errors import InputError


class Sound(Protocol):
    """Audio that the front end reads, a part at a time if it is long."""

    @property
    def rate(self) -> int: ...

    def __len__(self) -> int:
        """Return the number of samples."""

    def read(self, first: int, end: int) -> np.ndarray:
        """Return those samples as float32, within ±1. Raise InputError if they are damaged."""


@dataclass(frozen=True)
class Samples:
    """A sound in memory."""

    values: np.ndarray
    rate: int

    @classmethod
    def none(cls, rate: int) -> Self:
        return cls(np.empty(0, np.float32), rate)

    def __len__(self) -> int:
        return len(self.values)

    def read(self, first: int, end: int) -> np.ndarray:
        return self.values[first:end]


@dataclass(frozen=True)
class FileSound:
    """A sound on disk: those ``samples`` of one ``channel``. Messages call the file ``name``."""

    path: str
    name: str
    rate: int
    samples: range
    channel: int = 0

    def __len__(self) -> int:
        return len(self.samples)

    def read(self, first: int, end: int) -> np.ndarray:
        try:
            channels, _ = soundfile.read(
                os.fsencode(self.path),
                start=self.samples.start + first,
                frames=end - first,
                dtype="float32",
                always_2d=True,
            )
        except soundfile.SoundFileError as error:
            raise unreadable(self.name, error) from None
        return checked(np.ascontiguousarray(channels[:, self.channel]), self.name)


def checked(samples: np.ndarray, name: str) -> np.ndarray:
    """Return ``samples``, or raise if one is not a finite number."""
    if not np.isfinite(samples).all():
        raise InputError(f"Cannot read {name}: the audio is damaged.")
    return samples


def resampled(samples: np.ndarray, rate: int, new_rate: int) -> np.ndarray:
    if rate == new_rate:
        return samples
    from scipy.signal import resample_poly  # slow to import, and seldom needed

    return resample_poly(samples, new_rate, rate)[: round(len(samples) * new_rate / rate)]
