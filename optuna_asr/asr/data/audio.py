"""Opening audio. What libsndfile cannot read as it lies is first rendered to a WAV file."""

import json
import os
import re
import shlex
import subprocess
import tempfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from optuna_asr.asr.data.text import unreadable
from optuna_asr.asr.data.utterance import Source
from optuna_asr.errors import brief

WINDOW = 0.025  # seconds: less audio gives no frame
RATES = 1000, 768_000
MAX_CHANNELS = 64
_MAX_SHORTEN = 256 << 20  # bytes; such a file is decoded in memory


@dataclass(frozen=True)
class Audio:
    """A readable file, or the ``fault`` that there is instead. Copies have the same ``mark``."""

    path: str
    rate: int = 1
    samples: int = 0
    channels: int = 1
    mark: int = 0
    fault: str = ""

    @property
    def seconds(self) -> float:
        return self.samples / self.rate


def open_audio(text: str, source: Source, rendered: Path) -> Audio:
    """Describe a recording, or raise. It is written to ``rendered`` if it must be decoded first."""
    try:
        if source == "command":
            _run(text, rendered)
        elif source == "lhotse":
            _render(text, rendered)
        elif not text:
            raise FileNotFoundError("no audio is listed")
        elif not Path(text).is_file():  # nor a pipe or a device, which could block for ever
            raise FileNotFoundError("no such audio file")
        elif not _unshorten(text, rendered):
            return _describe(text)
        return _describe(str(rendered))
    except (soundfile.SoundFileError, OSError, EOFError, ValueError) as error:
        if isinstance(error, OSError) and error.errno in (28, 122):  # the disk or the quota is full
            raise
        raise unreadable(text[:200] if source != "lhotse" and text else "it", error) from None


def _describe(path: str) -> Audio:
    with soundfile.SoundFile(os.fsencode(path)) as file:
        if not RATES[0] <= file.samplerate <= RATES[1] or file.channels > MAX_CHANNELS:
            raise ValueError(
                f"it has {file.channels} channels at {file.samplerate} Hz, and the limits are "
                f"{MAX_CHANNELS} channels and {RATES[0]} to {RATES[1]} Hz"
            )
        if _truncated(file, path):
            raise EOFError("the audio is truncated")
        shape = file.samplerate, file.frames, file.channels
    with open(path, "rb") as raw:  # noqa: PTH123
        raw.seek(raw.seek(0, os.SEEK_END) // 2)
        return Audio(path, *shape, zlib.crc32(raw.read(4096)))


def _truncated(file: soundfile.SoundFile, path: str) -> bool:
    """Say whether the header promises more audio than the file holds."""
    # For a WAV file libsndfile only notes this in its log. One written to a pipe claims 2 GB.
    sizes = re.search(r"data : (\d+) \(should be (\d+)\)", file.extra_info)
    if sizes and int(sizes[2]) + 400 < int(sizes[1]) < 0x7F000000:
        return True
    if file.format == "NIST" and (count := re.search(rb"sample_count -i (\d+)", _head(path))):
        return file.frames * file.channels + 400 < int(count[1])  # libsndfile ignores the count
    last = file.frames - 1
    return last >= 0 and (file.seek(last) != last or not len(file.read(1)))


def _head(path: str) -> bytes:
    with open(path, "rb") as file:  # noqa: PTH123
        return file.read(1024)


def _unshorten(path: str, target: Path) -> bool:
    if not (head := _head(path)).startswith(b"NIST_1A") or b"embedded-shorten" not in head:
        return False
    import desphere

    if Path(path).stat().st_size > _MAX_SHORTEN:
        raise ValueError(f"a shorten-coded file may have {_MAX_SHORTEN >> 20} MB")
    try:
        data = desphere.transcode_bytes(Path(path).read_bytes())
    except desphere.DesphereError as error:
        raise ValueError(brief(error)) from None
    target.write_bytes(data)
    return True


def _run(command: str, target: Path) -> None:
    with target.open("wb") as out, tempfile.TemporaryFile() as said:
        done = subprocess.run(
            command, shell=True, stdin=subprocess.DEVNULL, stdout=out, stderr=said
        )
        if done.returncode:
            said.seek(max(said.tell() - 200, 0))
            last = " ".join(said.read().decode(errors="replace").split())
            raise ValueError(f"it exited with status {done.returncode}: {last}")


def _render(text: str, target: Path) -> None:
    from lhotse.audio import audio_backend  # Lhotse loads torch
    from lhotse.cut.set import deserialize_cut

    if kinds := {source["type"] for source in _sources(text)} - {"file", "command"}:
        raise ValueError(f"its audio is of type {min(kinds)}, and only local files are read")
    try:
        with audio_backend("LibsndfileBackend"):
            cut = deserialize_cut(json.loads(text))
            if cut.duration > 3600:
                raise ValueError("a cut that Lhotse must render may last an hour")
            samples = cut.load_audio()
    except Exception as error:  # Lhotse checks with assertions, and raises all sorts
        raise ValueError(brief(error)) from None
    soundfile.write(target, np.atleast_2d(samples)[0], cut.sampling_rate, "FLOAT")


def _sources(text: str) -> list[dict[str, Any]]:
    """List the audio sources at any depth of a Lhotse cut."""
    found: list[dict[str, Any]] = []
    json.loads(text, object_hook=lambda item: found.append(item) or item)  # type: ignore[func-returns-value]
    return [
        {k: str(item[k]) for k in ("type", "source")}
        for item in found
        if {"type", "source"} <= set(item)
    ]


def commands_in(text: str, source: Source) -> list[str]:
    """List the shell commands that opening this audio would run."""
    if source == "lhotse":
        return [item["source"] for item in _sources(text) if item["type"] == "command"]
    return [text] * (source == "command")


def stamps(text: str, source: Source) -> list[Any]:
    """Return the sizes and dates of the files that the audio is made from, as far as is known."""
    paths = [item["source"] for item in _sources(text)] if source == "lhotse" else [text]
    for command in commands_in(text, source):
        try:
            paths += shlex.split(re.sub(r"[|<>;=]", " ", command))
        except ValueError:
            paths += command.split()
    found: list[Any] = []
    for path in paths:
        try:
            stat = os.stat(path)  # noqa: PTH116
            found.append((stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
        except (OSError, ValueError):
            found.append(None)
    return found
