"""Recognising a corpus on disk and listing its utterances. No audio is opened here."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from optuna_asr.asr.data.text import read_lines, words_of
from optuna_asr.errors import InputError

DEMO = Path(__file__).with_name("demo")
AUDIO_SUFFIXES = (".wav", ".flac", ".sph", ".nist", ".aiff", ".aif", ".au", ".opus", ".ogg", ".mp3")


@dataclass(frozen=True)
class Utterance:
    id: str
    speaker: str
    words: tuple[str, ...]
    audio: str
    start: float = 0.0
    duration: float | None = None  # None: to the end of the file


@dataclass(frozen=True)
class Layout:
    """What a corpus brings: ``parts`` has those of train, dev and test that it defines."""

    parts: dict[str, list[Utterance]]
    lexicon: Path | None = None
    lm: Path | None = None
    dev_speakers: Path | None = None
    test_speakers: Path | None = None


def read_layout(root: Path) -> Layout:
    if not root.is_dir():
        raise InputError(f"{root}: no such corpus folder. --corpus takes demo, an4 or a folder.")
    root = root.resolve()
    layout = _sphinx(root) or _librispeech(root) or _segment_table(root)
    if layout is None:
        raise InputError(
            f"{root}: no known corpus layout. Expected AN4's (etc/NAME_train.fileids and wav/) "
            "or LibriSpeech's (train-*/SPEAKER/CHAPTER/*.trans.txt)."
        )
    return _with_lang_folder(layout, root / "lang")


def _with_lang_folder(layout: Layout, lang: Path) -> Layout:
    """Take the lexicon, the largest LM and the speaker lists from ``lang/``, where it has them."""
    models = [*lang.glob("*.arpa"), *lang.glob("*.arpa.gz")]
    names = ("lexicon", "dev_speakers", "test_speakers")
    found = {name: path for name in names if (path := lang / f"{name}.txt").exists()}
    if models:
        found["lm"] = max(sorted(models), key=lambda path: path.stat().st_size)
    return replace(layout, **found)  # type: ignore[arg-type]


class _AudioFiles:
    """Finds a recording by its path without the extension, listing each folder once."""

    def __init__(self) -> None:
        self._folders: dict[Path, dict[str, Path]] = {}

    def find(self, folder: Path, name: str, source: str) -> str:
        if folder not in self._folders:
            files = [f for f in folder.glob("*") if f.suffix.lower() in AUDIO_SUFFIXES]
            files.sort(key=lambda f: -AUDIO_SUFFIXES.index(f.suffix.lower()))  # lossless wins
            self._folders[folder] = {f.stem.lower(): f for f in files}
        if name.lower() not in self._folders[folder]:
            raise InputError(f"{source}: no audio file {folder / name}.wav (or .flac, .sph, ...).")
        return str(self._folders[folder][name.lower()])


def _sphinx(root: Path) -> Layout | None:
    """AN4's layout: ``etc/NAME_PART.{fileids,transcription}`` and ``wav/.../SPEAKER/ID.*``."""
    lists = sorted([*root.glob("etc/*_train.fileids"), *root.glob("etc/*_train.transcription")])
    if not lists:
        return None
    name = lists[0].stem.removesuffix("_train")
    etc, audio = root / "etc", _AudioFiles()
    parts = {
        part: _sphinx_part(etc / f"{name}_{part}", root / "wav", audio)
        for part in ("train", "dev", "test")
        if any((etc / f"{name}_{part}.{kind}").exists() for kind in ("fileids", "transcription"))
    }
    return Layout(parts, etc / f"{name}.dic", etc / f"{name}.lm")


def _sphinx_part(prefix: Path, wav: Path, audio: _AudioFiles) -> list[Utterance]:
    ids, transcription = Path(f"{prefix}.fileids"), Path(f"{prefix}.transcription")
    # Sphinx pairs the two files line by line, so one id may stand for several speakers' files.
    texts: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for number, line in read_lines(transcription):
        if not (match := re.fullmatch(r"(.*)\(\s*([^()\s]+)\s*\)", line)):
            raise InputError(f"{transcription}:{number}: expected 'WORDS (id)', found {line!r}.")
        texts[Path(match[2]).name.lower()].append((number, match[1]))
    utterances = []
    for number, line in read_lines(ids):
        path = Path(line.replace("\\", "/"))
        if not texts[path.name.lower()]:
            raise InputError(f"{ids}:{number}: {line!r} has no line in {transcription.name}.")
        text = texts[path.name.lower()].pop(0)[1]
        words = words_of(re.sub(r"(?<=\S)\(\d+\)", "", text))  # WORD(2) is a way to say WORD
        file = audio.find(wav / path.parent, path.name, f"{ids}:{number}")
        utterances.append(Utterance(path.as_posix(), path.parent.name or path.name, words, file))
    if unused := [number for lines in texts.values() for number, _ in lines]:
        raise InputError(f"{transcription}:{min(unused)}: this id has no line in {ids.name}.")
    return utterances


def _librispeech(root: Path) -> Layout | None:
    """``{train,dev,test}-*/SPEAKER/CHAPTER/*.trans.txt``, in ``root`` or ``root/LibriSpeech``."""
    base = root / "LibriSpeech" if (root / "LibriSpeech").is_dir() else root
    parts: dict[str, list[Utterance]] = defaultdict(list)
    audio = _AudioFiles()
    for part in ("train", "dev", "test"):
        for transcript in sorted(base.glob(f"{part}-*/*/*/*.trans.txt")):
            for number, line in read_lines(transcript):
                name = line.split()[0]
                file = audio.find(transcript.parent, name, f"{transcript}:{number}")
                words = words_of(line.removeprefix(name))
                parts[part].append(Utterance(name, transcript.parents[1].name, words, file))
    return Layout(dict(parts)) if parts else None


def _segment_table(root: Path) -> Layout | None:
    """The demo's layout: one table of segments in a few long recordings."""
    if root != DEMO.resolve():
        return None
    parts: dict[str, list[Utterance]] = defaultdict(list)
    for _, line in list(read_lines(root / "segments.tsv"))[1:]:
        name, part, speaker, audio, start, duration, text = line.split("\t")
        parts[part].append(
            Utterance(
                name, speaker, words_of(text), str(root / audio), float(start), float(duration)
            )
        )
    return Layout(dict(parts))
