"""Dividing a corpus into train, dev and test by speaker."""

import random
import re
from collections import Counter
from pathlib import Path

from optuna_asr.asr.data.layouts import Utterance
from optuna_asr.asr.data.text import read_lines
from optuna_asr.errors import InputError

HELD_OUT_SHARE = 0.15
HELD_OUT_WORDS = 20_000  # enough to tell systems apart; more only slows each trial


def split(
    parts: dict[str, list[Utterance]], dev_speakers: Path | None, test_speakers: Path | None
) -> dict[str, list[Utterance]]:
    """Return train, dev and test.

    A held-out split is the listed speakers, else the corpus's own, else a seeded draw of training
    speakers. Listed and drawn speakers appear in no other split, and what the corpus itself holds
    out never reaches training.
    """
    everything = [utterance for part in parts.values() for utterance in part]
    for name, count in Counter(utterance.id for utterance in everything).items():
        if count > 1:
            raise InputError(f"The corpus lists utterance {name!r} {count} times.")
    known = {utterance.speaker for utterance in everything}
    lists = {"dev": dev_speakers, "test": test_speakers}
    chosen = {name: _read_speakers(path, known) for name, path in lists.items() if path}
    if both := chosen.get("dev", set()) & chosen.get("test", set()):
        raise InputError(f"Speaker {min(both)!r} is in both {dev_speakers} and {test_speakers}.")

    def unclaimed(name: str) -> list[Utterance]:
        claimed = set().union(*chosen.values())
        return [u for u in parts.get(name, []) if u.speaker not in claimed]

    for name in ("test", "dev"):
        if name not in chosen and name not in parts:
            chosen[name] = _draw(unclaimed("train"))
    splits = {name: unclaimed(name) for name in ("train", "dev", "test")}
    splits |= {name: [u for u in everything if u.speaker in chosen[name]] for name in chosen}
    for name, utterances in splits.items():
        if not any(utterance.words for utterance in utterances):
            raise InputError(
                f"No transcribed speech is left for the {name} split. "
                "Check --dev-speakers and --test-speakers; at least 3 speakers are needed."
            )
        utterances.sort(key=lambda utterance: (utterance.speaker, utterance.id))
    return splits


def _read_speakers(path: Path, known: set[str]) -> set[str]:
    folded = {speaker.casefold(): speaker for speaker in known}
    speakers = set()
    for number, line in read_lines(path):
        for name in re.findall(r"[^\s,;\"]+", line.partition("#")[0]):
            if name.casefold() not in folded:
                raise InputError(
                    f"{path}:{number}: the corpus has no speaker {name!r}. "
                    f"List only speaker ids, such as {min(known)!r}."
                )
            speakers.add(name if name in known else folded[name.casefold()])
    if not speakers:
        raise InputError(f"{path} lists no speakers.")
    return speakers


def _draw(utterances: list[Utterance]) -> set[str]:
    words: Counter[str] = Counter()
    for utterance in utterances:
        words[utterance.speaker] += len(utterance.words)
    speakers = sorted(words)
    random.Random(0).shuffle(speakers)  # not the study's seed: all studies share one split
    wanted = min(HELD_OUT_SHARE * words.total(), HELD_OUT_WORDS)
    drawn = set()
    while speakers and wanted > 0:
        drawn.add(speaker := speakers.pop())
        wanted -= words[speaker]
    return drawn
