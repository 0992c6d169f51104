"""Folders of audio with transcripts beside it: one file per recording, or LibriSpeech's lists."""

from collections import defaultdict
from pathlib import Path

from optuna_asr.asr.data.layouts.files import AudioFiles, audio_by_name, split_named, walk
from optuna_asr.asr.data.text import read_lines
from optuna_asr.asr.data.utterance import Finding, Layout, Utterance

_TRANSCRIPT_SUFFIXES = (".txt", ".lab", ".normalized.txt")
_MAX_TRANSCRIPT_BYTES = 1 << 20
_GENERIC_FOLDERS = ("wav", "wavs", "audio", "clips")  # these name neither a split nor a speaker


def read(root: Path) -> Layout | None:
    """Read a tree of ``[SPLIT/][SPEAKER/]NAME.wav`` files, each with a ``NAME.txt`` beside it."""
    files_by_folder: dict[Path, dict[str, Path]] = defaultdict(dict)
    for file in walk(root):
        files_by_folder[file.parent][file.name.lower()] = file

    parts: dict[str, list[Utterance]] = defaultdict(list)
    findings = []
    places = {folder: _split_and_speaker(folder.relative_to(root)) for folder in files_by_folder}
    names_train = any(split == "train" for split, _ in places.values())
    for folder, files in files_by_folder.items():
        split, speaker = places[folder]
        recordings = audio_by_name(files.values())
        if recordings and names_train and not split:
            message = f"{folder}: its audio is in none of train, dev and test. It is not used."
            findings.append(Finding("no split", message))
            continue
        for stem, audio in sorted(recordings.items()):
            transcript = _find_transcript(audio, files)
            if transcript is None:
                message = f"{audio}: no {stem}.txt. It is not used."
                findings.append(Finding("no transcript", message))
                continue
            lines = read_lines(transcript, limit=_MAX_TRANSCRIPT_BYTES)
            utterance = Utterance.listed(
                where=f"{transcript}:1",
                name=audio.relative_to(root).with_suffix("").as_posix(),
                speaker=speaker,
                text=" ".join(line for _, line in lines),
                audio=audio,
            )
            parts[split or "train"].append(utterance)
    return Layout(dict(parts), findings=findings) if parts else None


def _split_and_speaker(relative_folder: Path) -> tuple[str | None, str]:
    """Parse ``[SPLIT/][SPEAKER/]``. The split defaults to None, and the speaker to ""."""
    names = [name for name in relative_folder.parts if name.lower() not in _GENERIC_FOLDERS]
    split = split_named(names[0]) if names else None
    if split:
        names = names[1:]
    speaker = names[0] if names else ""
    return split, speaker


def _find_transcript(audio: Path, files: dict[str, Path]) -> Path | None:
    """Find a recording's transcript among its folder's ``files``, keyed by lower-case name."""
    names = [audio.stem.lower() + suffix for suffix in _TRANSCRIPT_SUFFIXES]
    names.append(f"{audio.name.lower()}.txt")
    return next((files[name] for name in names if name in files), None)


def read_librispeech(root: Path) -> Layout | None:
    """Read LibriSpeech: ``{train,dev,test}-*/SPEAKER/CHAPTER/*.trans.txt``.

    Those folders may be in ``root`` or in ``root/LibriSpeech``.
    """
    base = root / "LibriSpeech" if (root / "LibriSpeech").is_dir() else root
    parts: dict[str, list[Utterance]] = defaultdict(list)
    audio_files = AudioFiles()
    for split in ("train", "dev", "test"):
        for transcript in sorted(base.glob(f"{split}-*/*/*/*.trans.txt")):
            chapter_folder = transcript.parent
            for number, line in read_lines(transcript):
                name = line.split()[0]
                utterance = Utterance.listed(
                    where=f"{transcript}:{number}",
                    name=name,
                    speaker=chapter_folder.parent.name,
                    text=line.removeprefix(name),
                    audio=audio_files.find(chapter_folder, name),
                    condition=transcript.parents[2].name.partition("-")[2],  # clean, other
                )
                parts[split].append(utterance)
    return Layout(dict(parts)) if parts else None
