"""The forms in which callers give audio: paths, file objects, bytes, arrays and lists."""

import io
import numbers
import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike

from optuna_asr.asr.data.audio import MAX_CHANNELS, MAX_RATE, MIN_RATE, open_audio
from optuna_asr.asr.frontend.sound import FileSound, Samples, Sound, checked
from optuna_asr.errors import InputError

AudioFile = str | os.PathLike[str] | IO[bytes] | bytes
AudioInput = AudioFile | ArrayLike

_FULL_SCALES = (2.0**15, 2.0**23, 2.0**31)  # of 16, 24 and 32 bits
_LOUDEST_FLOAT = 16.0  # floating-point samples beyond this are on the scale of integers


def is_file(audio: object) -> bool:
    return isinstance(audio, str | os.PathLike | bytes | bytearray) or hasattr(audio, "read")


def is_batch(audio: object, rate: float | None) -> bool:
    """Say whether this is a list of files or of arrays. A list of numbers is one recording."""
    if not isinstance(audio, list | tuple):
        return False
    if not audio:
        return rate is None
    return all(is_file(item) or getattr(item, "ndim", 0) > 0 for item in audio)


def open_sound(audio: Any, rate: float | None, scratch: Path) -> Sound:
    """Return the first channel. A file that must be copied or decoded is put in ``scratch``."""
    if not is_file(audio):
        return Samples(_first_channel(audio), _checked_rate(rate))
    folder = Path(tempfile.mkdtemp(dir=scratch))
    if isinstance(audio, str | os.PathLike):
        return _open_file(os.fspath(audio), folder)
    stream = audio if hasattr(audio, "read") else io.BytesIO(audio)
    copy = folder / "copy"
    _copy(stream, copy)
    name = str(getattr(stream, "name", "the audio in memory"))
    try:
        return _open_file(str(copy), folder, name)
    except InputError as error:
        raise InputError(str(error).replace(str(copy), name)) from None


def _open_file(path: str, folder: Path, name: str | None = None) -> FileSound:
    audio = open_audio(path, "file", rendered=folder / "decoded.wav")
    return FileSound(audio.path, name or path, audio.rate, range(audio.samples))


def _copy(stream: IO[bytes], target: Path) -> None:
    """Copy a stream from its start. One that has just been written may stand anywhere."""
    if isinstance(stream, io.TextIOBase):
        raise InputError("An audio file must be opened in binary mode: open(path, 'rb').")
    if hasattr(stream, "seekable") and stream.seekable():
        stream.seek(0)
    with target.open("wb") as file:
        shutil.copyfileobj(stream, file)


def _checked_rate(rate: float | None) -> int:
    if rate is None:
        raise InputError("Samples need their rate: transcribe(samples, 16000).")
    if not (isinstance(rate, numbers.Real) and MIN_RATE <= rate <= MAX_RATE):
        raise InputError(f"The rate must be from {MIN_RATE} to {MAX_RATE} Hz, not {rate!r}.")
    return round(rate)


def _first_channel(values: Any) -> np.ndarray:
    """Return float32 within ±1, from ``[samples]`` or from a matrix whose longer axis is time."""
    if hasattr(values, "detach"):  # a torch tensor, on any device and of any precision
        values = values.detach().cpu()
        values = (values.float() if values.is_floating_point() else values).numpy()
    try:
        array = np.asarray(values)
    except ValueError:  # its rows differ in length
        array = np.empty(0, object)
    channels = min(array.shape) if array.ndim == 2 else 1
    if array.dtype.kind not in "fiu" or array.ndim not in (1, 2) or channels > MAX_CHANNELS:
        given = type(values).__name__
        if isinstance(values, np.ndarray | Sequence) and array.dtype != object:
            given = f"{array.dtype} of shape {array.shape}"
        raise InputError(
            "Expected an audio file, or numbers of shape [samples], [samples, channels] or "
            f"[channels, samples], but got {given}."
        )
    if not array.size:
        return np.empty(0, np.float32)
    if array.ndim == 2:
        array = array[:, 0] if array.shape[0] >= array.shape[1] else array[0]
    return _scaled(checked(array, "the samples"))


def _scaled(samples: np.ndarray) -> np.ndarray:
    """Scale to ±1. Wide integers, as from a list, are taken to have the fewest bits that fit."""
    kind = samples.dtype.kind
    if kind == "u":  # silence is in the middle of the range
        samples = samples - np.median(samples)
    peak = max(float(samples.max()), -float(samples.min()))
    if kind == "f" and peak <= _LOUDEST_FLOAT:
        return samples.astype(np.float32, copy=False)
    full_scale = next((scale for scale in _FULL_SCALES if peak <= scale), peak)
    if samples.dtype == np.int8 or (kind == "u" and peak < 2**8):
        full_scale = 2.0**7
    return (samples / np.float64(full_scale)).astype(np.float32)
