"""The CMU Sphinx layout, which AN4 uses.

The lists are ``etc/NAME_SPLIT.{fileids,transcription}``, and the audio is ``wav/.../SPEAKER/ID.*``.
"""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from optuna_asr.asr.data.layouts.files import AudioFiles, if_exists
from optuna_asr.asr.data.text import read_lines
from optuna_asr.asr.data.utterance import Layout, Utterance
from optuna_asr.errors import InputError

_VARIANT_NUMBER = re.compile(r"(?<=\S)\(\d+\)")  # WORD(2) is WORD's second pronunciation


class TranscriptionLine(NamedTuple):
    """A ``WORDS (id)`` line, with its line number."""

    number: int
    text: str
    id: str


def read(root: Path) -> Layout | None:
    """Read the splits that ``etc`` lists, and find ``NAME.dic`` and ``NAME.lm`` there."""
    train_lists = [*root.glob("etc/*_train.fileids"), *root.glob("etc/*_train.transcription")]
    if not train_lists:
        return None
    corpus_name = min(train_lists).stem.removesuffix("_train")
    etc = root / "etc"
    audio_files = AudioFiles()
    parts = {}
    for split in ("train", "dev", "test"):
        fileids = etc / f"{corpus_name}_{split}.fileids"
        transcription = etc / f"{corpus_name}_{split}.transcription"
        if fileids.exists() or transcription.exists():
            parts[split] = _read_split(fileids, transcription, root / "wav", audio_files)
    return Layout(
        parts,
        lexicon=if_exists(etc / f"{corpus_name}.dic"),
        lm=if_exists(etc / f"{corpus_name}.lm"),
    )


def read_transcription(path: Path) -> list[TranscriptionLine]:
    """Read a file of ``WORDS (id)`` lines. A line that begins with ``;`` is a comment."""
    lines = []
    for number, line in read_lines(path):
        if line.startswith(";"):
            continue
        text, bracket, after_bracket = line.rpartition("(")
        id_match = re.fullmatch(r"\s*([^()\s]+)\s*\)", after_bracket)
        if not bracket or not id_match:
            raise InputError(f"{path}:{number}: expected 'WORDS (id)', found {line[:200]!r}.")
        lines.append(TranscriptionLine(number, text, id=id_match[1]))
    return lines


def _read_split(
    fileids: Path, transcription: Path, wav_folder: Path, audio_files: AudioFiles
) -> list[Utterance]:
    """Pair each line of ``fileids`` with the next unused transcription line that has its id."""
    # Sphinx pairs the two files line by line, so several speakers' files may share an id.
    unused_by_id: dict[str, list[TranscriptionLine]] = defaultdict(list)
    for transcript in read_transcription(transcription):
        unused_by_id[Path(transcript.id).name.lower()].append(transcript)

    utterances = []
    for number, line in read_lines(fileids):
        where = f"{fileids}:{number}"
        path = Path(line.replace("\\", "/"))
        candidates = unused_by_id[path.name.lower()]
        if not candidates:
            raise InputError(f"{where}: {line!r} has no line in {transcription.name}.")
        transcript = candidates.pop(0)
        utterance = Utterance.listed(
            where=where,
            name=path.as_posix(),
            speaker=path.parent.name or path.name,
            text=_VARIANT_NUMBER.sub("", transcript.text),
            audio=audio_files.find(wav_folder / path.parent, path.name),
        )
        utterances.append(utterance)

    unused_numbers = [line.number for lines in unused_by_id.values() for line in lines]
    if unused_numbers:
        where = f"{transcription}:{min(unused_numbers)}"
        raise InputError(f"{where}: this id has no line in {fileids.name}.")
    return utterances
