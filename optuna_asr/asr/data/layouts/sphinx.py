"""AN4's layout: ``etc/NAME_PART.{fileids,transcription}`` and ``wav/.../SPEAKER/ID.*``."""

import re
from collections import defaultdict
from pathlib import Path

from optuna_asr.asr.data.layouts.files import AudioFiles
from optuna_asr.asr.data.text import read_lines
from optuna_asr.asr.data.utterance import Layout, Utterance
from optuna_asr.errors import InputError


def read(root: Path) -> Layout | None:
    lists = sorted([*root.glob("etc/*_train.fileids"), *root.glob("etc/*_train.transcription")])
    if not lists:
        return None
    name = lists[0].stem.removesuffix("_train")
    etc, audio = root / "etc", AudioFiles()
    parts = {
        part: _part(etc / f"{name}_{part}", root / "wav", audio)
        for part in ("train", "dev", "test")
        if any((etc / f"{name}_{part}.{kind}").exists() for kind in ("fileids", "transcription"))
    }
    lexicon, lm = (
        path if (path := etc / f"{name}.{end}").exists() else None for end in ("dic", "lm")
    )
    return Layout(parts, lexicon, lm)


def words_and_id(path: Path) -> list[tuple[int, str, str]]:
    """Return the number, words and id of each ``WORDS (id)`` line. ``;`` begins a comment line."""
    found = []
    for number, line in read_lines(path):
        words, bracket, end = line.rpartition("(")
        if bracket and (match := re.fullmatch(r"\s*([^()\s]+)\s*\)", end)) and line[0] != ";":
            found.append((number, words, match[1]))
        elif line[0] != ";":
            raise InputError(f"{path}:{number}: expected 'WORDS (id)', found {line[:200]!r}.")
    return found


def _part(prefix: Path, wav: Path, audio: AudioFiles) -> list[Utterance]:
    ids, transcription = Path(f"{prefix}.fileids"), Path(f"{prefix}.transcription")
    # Sphinx pairs the two files line by line, so one id may stand for several speakers' files.
    texts: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for number, words, name in words_and_id(transcription):
        texts[Path(name).name.lower()].append((number, words))
    utterances = []
    for number, line in read_lines(ids):
        path = Path(line.replace("\\", "/"))
        if not texts[path.name.lower()]:
            raise InputError(f"{ids}:{number}: {line!r} has no line in {transcription.name}.")
        text = texts[path.name.lower()].pop(0)[1]
        text = re.sub(r"(?<=\S)\(\d+\)", "", text)  # WORD(2) is a way to say WORD
        speaker, file = path.parent.name or path.name, audio.find(wav / path.parent, path.name)
        utterances.append(Utterance.listed(f"{ids}:{number}", path.as_posix(), speaker, text, file))
    if unused := [number for lines in texts.values() for number, _ in lines]:
        raise InputError(f"{transcription}:{min(unused)}: this id has no line in {ids.name}.")
    return utterances
