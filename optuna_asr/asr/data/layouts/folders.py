"""Folders of audio with the text beside it: a file for each recording, or LibriSpeech's lists."""

from collections import defaultdict
from pathlib import Path

from optuna_asr.asr.data.layouts.files import AudioFiles, audio_by_name, split_named, walk
from optuna_asr.asr.data.text import read_lines
from optuna_asr.asr.data.utterance import Finding, Layout, Utterance

_TEXTS = (".txt", ".lab", ".normalized.txt")
_NO_SPEAKERS = ("wav", "wavs", "audio", "clips")


def read(root: Path) -> Layout | None:
    """``[SPLIT/][SPEAKER/]NAME.wav`` and ``NAME.txt``."""
    folders: dict[Path, dict[str, Path]] = defaultdict(dict)
    for file in walk(root):
        folders[file.parent][file.name.lower()] = file
    parts: dict[str, list[Utterance]] = defaultdict(list)
    findings = []
    for folder, files in folders.items():
        below = [
            name for name in folder.relative_to(root).parts if name.lower() not in _NO_SPEAKERS
        ]
        part = split_named(below[0]) if below else None
        speaker = "".join(below[bool(part) :][:1])
        for stem, audio in sorted(audio_by_name(files.values()).items()):
            names = [*(stem + end for end in _TEXTS), f"{audio.name.lower()}.txt"]
            if text := next((files[name] for name in names if name in files), None):
                said = " ".join(line for _, line in read_lines(text, limit=1 << 20))
                name = audio.relative_to(root).with_suffix("").as_posix()
                parts[part or "train"].append(
                    Utterance.listed(f"{text}:1", name, speaker, said, audio)
                )
            else:
                findings.append(
                    Finding("no transcript", f"{audio}: no {stem}.txt. It is not used.")
                )
    return Layout(dict(parts), findings=findings) if parts else None


def read_librispeech(root: Path) -> Layout | None:
    """``{train,dev,test}-*/SPEAKER/CHAPTER/*.trans.txt``, in ``root`` or ``root/LibriSpeech``."""
    base = root / "LibriSpeech" if (root / "LibriSpeech").is_dir() else root
    parts: dict[str, list[Utterance]] = defaultdict(list)
    audio = AudioFiles()
    for part in ("train", "dev", "test"):
        for transcript in sorted(base.glob(f"{part}-*/*/*/*.trans.txt")):
            for number, line in read_lines(transcript):
                name, speaker = line.split()[0], transcript.parents[1].name
                text, file = line.removeprefix(name), audio.find(transcript.parent, name)
                parts[part].append(
                    Utterance.listed(f"{transcript}:{number}", name, speaker, text, file)
                )
    return Layout(dict(parts)) if parts else None
