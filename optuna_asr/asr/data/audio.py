"""Opening audio. What libsndfile cannot read as it lies is first rendered to a WAV file."""

import errno
import json
import os
import re
import shlex
import subprocess
import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile

from optuna_asr.asr.data.text import unreadable
from optuna_asr.asr.data.utterance import Source
from optuna_asr.asr.lhotse_loader import load_lhotse
from optuna_asr.errors import brief

RATE = 16_000  # of speech that is not narrow-band
WINDOW = 0.025  # seconds: less audio gives no frame
MIN_RATE = 1000
MAX_RATE = 768_000
MAX_CHANNELS = 64
_MAX_SHORTEN_BYTES = 256 << 20  # such a file is decoded in memory
_MAX_RENDERED_SECONDS = 3600
_MARK_SAMPLES = 1024
_HEADER_SLACK = 400  # by which a header may overstate the size of its file
_STREAMED_WAV_BYTES = 0x7F000000  # a WAV file that was written to a pipe claims more than this


@dataclass(frozen=True)
class Audio:
    """A readable file, or the ``fault`` that there is instead.

    ``marks`` has each channel's checksum, as :func:`channel_marks` gives it.
    """

    path: str
    rate: int = 1
    samples: int = 0
    channels: int = 1
    marks: tuple[int, ...] = ()
    fault: str = ""

    @property
    def seconds(self) -> float:
        return self.samples / self.rate


def open_audio(text: str, source: Source, rendered: Path) -> Audio:
    """Describe a recording, or raise InputError.

    Args:
        text: A path, a shell command or a Lhotse cut's JSON.
        source: Which of those it is.
        rendered: Where to write the audio if it must be decoded first.
    """
    try:
        return _describe(_readable_file(text, source, rendered))
    except (soundfile.SoundFileError, OSError, EOFError, ValueError) as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        name = text if text and source != "lhotse" else "it"
        raise unreadable(name[:200] if source == "command" else name, error) from None


def _readable_file(text: str, source: Source, rendered: Path) -> str:
    if source == "command":
        _run(text, rendered)
    elif source == "lhotse":
        _render(text, rendered)
    elif not text:
        raise FileNotFoundError("no audio is listed")
    elif not Path(text).is_file():  # nor a pipe or a device, which could block for ever
        raise FileNotFoundError("no such audio file")
    elif _is_shorten(text):
        _decode_shorten(text, rendered)
    else:
        return text
    return str(rendered)


def _describe(path: str) -> Audio:
    with soundfile.SoundFile(os.fsencode(path)) as file:
        if not MIN_RATE <= file.samplerate <= MAX_RATE or file.channels > MAX_CHANNELS:
            raise ValueError(
                f"it has {file.channels} channels at {file.samplerate} Hz, and the limits are "
                f"{MAX_CHANNELS} channels and {MIN_RATE} to {MAX_RATE} Hz"
            )
        if _truncated(file, path):
            raise EOFError("the audio is truncated")
        marks = channel_marks(file, first=0, end=file.frames)
        return Audio(path, file.samplerate, file.frames, file.channels, marks)


def channel_marks(file: soundfile.SoundFile, first: int, end: int) -> tuple[int, ...]:
    """Return each channel's checksum of the samples midway between ``first`` and ``end``.

    The same samples have the same mark in every lossless format.
    """
    count = min(end - first, _MARK_SAMPLES)
    if count:
        file.seek((first + end - count) // 2)
    samples = file.read(count, dtype="float32", always_2d=True)
    return tuple(zlib.crc32(channel.tobytes()) for channel in samples.T)


def _truncated(file: soundfile.SoundFile, path: str) -> bool:
    """Say whether the header promises more audio than the file holds."""
    # For a WAV file, libsndfile only notes this in its log.
    if sizes := re.search(r"data : (\d+) \(should be (\d+)\)", file.extra_info):
        promised, actual = map(int, sizes.groups())
        if actual + _HEADER_SLACK < promised < _STREAMED_WAV_BYTES:
            return True
    # For a SPHERE file, it ignores the count.
    if file.format == "NIST" and (count := re.search(rb"sample_count -i (\d+)", _header(path))):
        return file.frames * file.channels + _HEADER_SLACK < int(count[1])
    last = file.frames - 1
    return last >= 0 and (file.seek(last) != last or not len(file.read(1)))


def _header(path: str) -> bytes:
    with open(path, "rb") as file:  # noqa: PTH123
        return file.read(1024)


def _is_shorten(path: str) -> bool:
    header = _header(path)
    return header.startswith(b"NIST_1A") and b"embedded-shorten" in header


def _decode_shorten(path: str, target: Path) -> None:
    import desphere

    if Path(path).stat().st_size > _MAX_SHORTEN_BYTES:
        raise ValueError(f"a shorten-coded file may have {_MAX_SHORTEN_BYTES >> 20} MB")
    try:
        decoded = desphere.transcode_bytes(Path(path).read_bytes())
    except desphere.DesphereError as error:
        raise ValueError(brief(error)) from None
    target.write_bytes(decoded)


def _run(command: str, target: Path) -> None:
    with target.open("wb") as output, tempfile.TemporaryFile() as errors:
        done = subprocess.run(
            command, shell=True, stdin=subprocess.DEVNULL, stdout=output, stderr=errors
        )
        if done.returncode:
            errors.seek(max(errors.tell() - 200, 0))
            last_words = " ".join(errors.read().decode(errors="replace").split())
            raise ValueError(f"it exited with status {done.returncode}: {last_words}")


def _render(cut_json: str, target: Path) -> None:
    load_lhotse()
    from lhotse.audio import audio_backend
    from lhotse.cut.set import deserialize_cut
    from scipy.io import wavfile

    if kinds := {source.type for source in _sources_in(cut_json)} - {"file", "command"}:
        raise ValueError(f"its audio is of type {min(kinds)}, and only local files are read")
    try:
        with audio_backend("LibsndfileBackend"):
            cut = deserialize_cut(json.loads(cut_json))
            if cut.duration > _MAX_RENDERED_SECONDS:
                raise ValueError("a cut that Lhotse must render may last an hour")
            samples = cut.load_audio()
    except Exception as error:  # Lhotse checks with assertions, and raises all sorts
        raise ValueError(brief(error)) from None
    # libsndfile would put the time in the header, and so change the corpus's key at each rendering.
    wavfile.write(target, cut.sampling_rate, np.atleast_2d(samples)[0].astype(np.float32))


class _LhotseSource(NamedTuple):
    type: str
    source: str


def _sources_in(cut_json: str) -> list[_LhotseSource]:
    """List the audio sources at any depth of a Lhotse cut."""
    sources = []

    def note_source(item: dict[str, Any]) -> dict[str, Any]:
        if "type" in item and "source" in item:
            sources.append(_LhotseSource(str(item["type"]), str(item["source"])))
        return item

    json.loads(cut_json, object_hook=note_source)
    return sources


def commands_in(text: str, source: Source) -> list[str]:
    """List the shell commands that opening this audio would run."""
    if source == "lhotse":
        return [inner.source for inner in _sources_in(text) if inner.type == "command"]
    return [text] if source == "command" else []


def stamps(text: str, source: Source) -> list[tuple[int, int, int] | None]:
    """Return the sizes and dates of the files that the audio is made from, as far as is known."""
    paths = [inner.source for inner in _sources_in(text)] if source == "lhotse" else [text]
    for command in commands_in(text, source):
        try:
            paths += shlex.split(re.sub(r"[|<>;=]", " ", command))
        except ValueError:
            paths += command.split()
    return [_stamp(path) for path in paths]


def _stamp(path: str) -> tuple[int, int, int] | None:
    try:
        stat = os.stat(path)  # noqa: PTH116
    except (OSError, ValueError):
        return None
    return stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns
