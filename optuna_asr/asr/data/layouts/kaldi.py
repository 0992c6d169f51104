"""Kaldi data directories: ``wav.scp`` and ``text``, perhaps with ``utt2spk`` and ``segments``."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

from optuna_asr.asr.data.layouts.files import by_split, locate, seconds
from optuna_asr.asr.data.text import read_lines
from optuna_asr.asr.data.utterance import Finding, Layout, Source, Utterance
from optuna_asr.errors import InputError

# Programs that only decode a file, each with a pattern for the options that keep it so.
_DECODER_OPTIONS = {
    "sph2pipe": r"-f (wav|rif|sph)|-p|-c [12]|-t [\d.]*:[\d.]*",
    "flac": r"-[cds]+|--(decode|stdout|silent|totally-silent)",
    "cat": "",
}
_SHELL_SYNTAX = re.compile(r"[|;&<>`$]")
_END_OF_RECORDING = -1  # as a segment's end time
_MAX_CHANNEL_DIGITS = 4


class AudioSource(NamedTuple):
    """Where a recording's samples come from: a file's path, or a shell command."""

    audio: str
    source: Source = "file"
    channel: int | None = None  # from 0, if a decoder's options select one


class _Entry(NamedTuple):
    """A line of a Kaldi table: its file and line number, and the text after its key."""

    where: str
    value: str


class _Segment(NamedTuple):
    """The part of a recording that an utterance covers. By default, all of it."""

    recording: str
    start: float = 0.0
    duration: float | None = None
    channel: int | None = None


def read(root: Path) -> Layout | None:
    """Read one data directory, or one for each split in ``root`` or ``root/data``."""
    if (root / "wav.scp").exists():
        folders_by_split = {"train": [root]}
    else:
        wav_scps = list(root.glob("*/wav.scp")) or list(root.glob("data/*/wav.scp"))
        folders_by_split = by_split(path.parent for path in wav_scps)

    parts: dict[str, list[Utterance]] = {}
    findings: list[Finding] = []
    for split, folders in folders_by_split.items():
        parts[split] = []
        for folder in folders:
            directory = _DataDirectory(folder)
            parts[split] += directory.read_utterances()
            findings += directory.findings
    return Layout(parts, findings=findings) if parts else None


class _DataDirectory:
    """The tables of one Kaldi data directory. Faults in them are collected in ``findings``."""

    def __init__(self, folder: Path) -> None:
        self.findings: list[Finding] = []
        self._wav_scp = self._read_table(folder / "wav.scp")
        self._text = self._read_table(folder / "text")
        self._utt2spk = self._read_optional_table(folder / "utt2spk")
        self._segments = self._read_optional_table(folder / "segments")
        self._recordings = {
            recording: audio_source(entry.value, folder / "wav.scp")
            for recording, entry in self._wav_scp.items()
        }
        # Without `segments`, the keys of `wav.scp` are utterance ids.
        self._audio_entries = self._wav_scp if self._segments is None else self._segments

    def _read_optional_table(self, path: Path) -> dict[str, _Entry] | None:
        return self._read_table(path) if path.exists() else None

    def _read_table(self, path: Path) -> dict[str, _Entry]:
        """Index a file's lines by their first word. Of lines with one key, the first is kept."""
        table: dict[str, _Entry] = {}
        for number, line in read_lines(path):
            where = f"{path}:{number}"
            key, *rest = line.split(maxsplit=1)
            if key in table:
                message = f"{where}: {key!r} is also at {table[key].where}."
                self.findings.append(Finding("duplicate id", message, fatal=True))
            else:
                table[key] = _Entry(where, value=rest[0] if rest else "")
        return table

    def read_utterances(self) -> list[Utterance]:
        """Return an utterance for each line of ``text``."""
        for name in sorted(self._audio_entries.keys() - self._text.keys()):
            where = self._audio_entries[name].where
            message = f"{where}: {name!r} has no line in text. It is not used."
            self.findings.append(Finding("no transcript", message))
        return [self._utterance(name) for name in self._text]

    def _utterance(self, name: str) -> Utterance:
        transcript = self._text[name]
        segment = self._segment(name)
        speaker = self._speaker(name, default=segment.recording)
        if name not in self._audio_entries or segment.recording not in self._recordings:
            lacks_segment = self._segments is not None and name not in self._segments
            table_name = "segments" if lacks_segment else "wav.scp"
            where = f"{transcript.where} (no line in {table_name})"
            return Utterance.listed(where, name, speaker, transcript.value, audio="")

        recording = self._recordings[segment.recording]
        channel = recording.channel if segment.channel is None else segment.channel
        return Utterance.listed(
            where=f"{transcript.where} and {self._audio_entries[name].where}",
            name=name,
            speaker=speaker,
            text=transcript.value,
            audio=recording.audio,
            start=segment.start,
            duration=segment.duration,
            channel=channel or 0,
            source=recording.source,
        )

    def _segment(self, name: str) -> _Segment:
        if self._segments is None or name not in self._segments:
            return _Segment(recording=name)
        return _parse_segment(self._segments[name])

    def _speaker(self, name: str, default: str) -> str:
        if self._utt2spk is None:
            return default
        if name in self._utt2spk:
            return self._utt2spk[name].value
        where = self._text[name].where
        message = f"{where}: {name!r} is not in utt2spk. It is a speaker of its own."
        self.findings.append(Finding("no speaker", message))
        return default


def _parse_segment(entry: _Entry) -> _Segment:
    """Parse ``RECORDING START END [CHANNEL]``."""
    fields = entry.value.split()
    if len(fields) not in (3, 4):
        raise InputError(f"{entry.where}: expected 'UTTERANCE RECORDING START END'.")
    start = seconds(fields[1], entry.where)
    end = seconds(fields[2], entry.where)
    duration = None if end == _END_OF_RECORDING else end - start
    channel = None
    if len(fields) == 4 and fields[3].isdecimal():
        channel = int(fields[3][:_MAX_CHANNEL_DIGITS])
    return _Segment(recording=fields[0], start=start, duration=duration, channel=channel)


def audio_source(value: str, listing: Path) -> AudioSource:
    """Interpret a ``wav.scp`` entry. A command that only decodes a file is replaced by that file.

    Args:
        value: A path, or a shell command followed by ``|``.
        listing: The file that holds the entry. Relative paths are looked for from there.
    """
    if not value:
        return AudioSource(audio="")
    if not value.endswith("|"):
        return AudioSource(locate(value, listing))
    command = value.removesuffix("|").strip()
    return _decoded_file(command, listing) or AudioSource(command, source="command")


def _decoded_file(command: str, listing: Path) -> AudioSource | None:
    """Return the file that ``command`` decodes, or None if the command has to be run."""
    try:
        program, *options, file_name = shlex.split(command)
    except ValueError:  # an unclosed quote, or fewer than two words
        return None
    allowed_option = _DECODER_OPTIONS.get(Path(program).name)
    arguments = command.split(maxsplit=1)[1]
    if allowed_option is None or _SHELL_SYNTAX.search(arguments):
        return None
    option_text = " ".join(options) + " "
    if not re.fullmatch(rf"(({allowed_option}) )*", option_text.lstrip()):
        return None
    if "-t " in option_text:  # sph2pipe cuts out a time range, and segments count from its start
        return None
    channel_option = re.search(r"-c ([12]) ", option_text)
    channel = int(channel_option[1]) - 1 if channel_option else None
    return AudioSource(locate(file_name, listing), channel=channel)
