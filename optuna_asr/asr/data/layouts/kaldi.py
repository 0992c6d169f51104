"""Kaldi data directories: ``wav.scp`` and ``text``, perhaps with ``utt2spk`` and ``segments``."""

import re
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

from optuna_asr.asr.data.layouts.files import by_split, locate, seconds
from optuna_asr.asr.data.text import read_lines
from optuna_asr.asr.data.utterance import Finding, Layout, Utterance
from optuna_asr.errors import InputError


def read(root: Path) -> Layout | None:
    if (root / "wav.scp").exists():
        groups = {"train": [root]}
    else:
        lists = [*root.glob("*/wav.scp")] or root.glob("data/*/wav.scp")
        groups = by_split(path.parent for path in lists)
    findings: list[Finding] = []
    parts = {
        part: [utterance for folder in folders for utterance in _directory(folder, findings)]
        for part, folders in groups.items()
    }
    return Layout(parts, findings=findings) if parts else None


def _table(path: Path, findings: list[Finding]) -> dict[str, tuple[str, str]]:
    """Return the place and the rest of each line, by its first word."""
    table: dict[str, tuple[str, str]] = {}
    for number, line in read_lines(path):
        key, *rest = line.split(None, 1)
        if key in table:
            message = f"{path}:{number}: {key!r} is also at {table[key][0]}."
            findings.append(Finding("duplicate id", message, fatal=True))
        table.setdefault(key, (f"{path}:{number}", "".join(rest)))
    return table


def _directory(folder: Path, findings: list[Finding]) -> list[Utterance]:
    scp, texts = (_table(folder / name, findings) for name in ("wav.scp", "text"))
    speakers, segments = (
        _table(path, findings) if (path := folder / name).exists() else None
        for name in ("utt2spk", "segments")
    )
    audio = {key: audio_source(value, folder / "wav.scp") for key, (_, value) in scp.items()}
    listed, listing = (scp, "wav.scp") if segments is None else (segments, "segments")
    for name in sorted(listed.keys() - texts.keys()):
        message = f"{listed[name][0]}: {name!r} has no line in text. It is not used."
        findings.append(Finding("no transcript", message))
    utterances = []
    for name, (where, text) in texts.items():
        recording, times = name, dict[str, Any]()
        if segments is not None and name in segments:
            place, line = segments[name]
            if len(fields := line.split()) not in (3, 4):
                raise InputError(f"{place}: expected 'UTTERANCE RECORDING START END'.")
            recording, start, end = fields[0], *(seconds(x, place) for x in fields[1:3])
            times = {"start": start, "duration": None if end == -1 else end - start}
            if fields[3:] and fields[3].isdecimal():
                times["channel"] = int(fields[3][:4])
        if speakers is not None and name not in speakers:
            message = f"{where}: {name!r} is not in utt2spk. It is a speaker of its own."
            findings.append(Finding("no speaker", message))
        speaker = (speakers or {}).get(name, ("", recording))[1]
        if name in listed and recording in audio:
            heard = audio[recording] | times
            where = f"{where} and {listed[name][0]}"
        else:
            heard = {"audio": ""}
            where += f" (no line in {'wav.scp' if name in listed else listing})"
        utterances.append(replace(Utterance.listed(where, name, speaker, text, ""), **heard))
    return utterances


def audio_source(value: str, listing: Path) -> dict[str, Any]:
    """Return an utterance's fields for a path or a pipe. Plain decoders need not be run."""
    if not value.endswith("|"):
        return {"audio": value and locate(value, listing)}
    command = value[:-1].strip()
    try:
        program, *words = shlex.split(command)
    except ValueError:
        program, words = "", []
    options = {"sph2pipe": r"-f (wav|rif|sph)|-p|-c [12]|-t [\d.]*:[\d.]*", "cat": ""}
    options["flac"] = r"-[cds]+|--(decode|stdout|silent|totally-silent)"
    pattern = options.get(Path(program).name)
    plain = pattern is not None and words and not re.search(r"[|;&<>`$]", command.split(None, 1)[1])
    flags = " ".join(words[:-1]) + " "
    if not plain or not re.fullmatch(rf"(({pattern}) )*", flags.lstrip()):
        return {"audio": command, "source": "command"}
    fields: dict[str, Any] = {"audio": locate(words[-1], listing)}
    if channel := re.search(r"-c ([12]) ", flags):
        fields["channel"] = int(channel[1]) - 1
    # A range, under segments that count from its start, is left to the program.
    return {"audio": command, "source": "command"} if "-t " in flags else fields
