"""Dividing a corpus into train, dev and test by speaker."""

import random
import re
from collections import Counter
from collections.abc import Callable
from operator import attrgetter
from pathlib import Path

from optuna_asr.asr.data.text import read_lines
from optuna_asr.asr.data.utterance import Utterance
from optuna_asr.errors import InputError

HELD_OUT_SHARE = 0.15
HELD_OUT_WORDS = 20_000  # enough to tell systems apart; more only slows each trial


def split(
    parts: dict[str, list[Utterance]],
    dev_speakers: Path | None,
    test_speakers: Path | None,
    say: Callable[[str], None] = lambda note: None,
) -> dict[str, list[Utterance]]:
    """Return train, dev and test, and ``say`` which were drawn.

    A held-out split is the listed speakers, else the corpus's own, else a seeded draw of training
    speakers, or of utterances if that would leave none. Listed and drawn speakers appear in no
    other split, and what the corpus itself holds out never reaches training.
    """
    everything = [utterance for part in parts.values() for utterance in part]
    known = {utterance.speaker for utterance in everything}
    lists = {"dev": dev_speakers, "test": test_speakers}
    chosen = {name: _read_speakers(path, known) for name, path in lists.items() if path}
    if both := chosen.get("dev", set()) & chosen.get("test", set()):
        raise InputError(f"Speaker {min(both)!r} is in both {dev_speakers} and {test_speakers}.")

    claimed = set().union(*chosen.values())
    splits = {
        name: [u for u in parts.get(name, []) if u.speaker not in claimed]
        for name in ("train", "dev", "test")
    }
    splits |= {name: [u for u in everything if u.speaker in chosen[name]] for name in chosen}
    missing = [name for name in ("test", "dev") if name not in chosen and name not in parts]
    for unit in ("speaker", "id") if missing else ():
        drawn, key = dict(splits), attrgetter(unit)
        for name in missing:
            taken, pool = (
                _draw(drawn["train"], key),
                everything if unit == "speaker" else drawn["train"],
            )
            drawn[name] = [u for u in pool if key(u) in taken]
            for other in drawn.keys() - {name} if unit == "speaker" else ["train"]:
                drawn[other] = [u for u in drawn[other] if key(u) not in taken]
        if any(u.words for u in drawn["train"]) or unit == "id":
            what = "speaker" if unit == "speaker" and len(known) < len(everything) else "utterance"
            say(f"{' and '.join(reversed(missing))} drawn from train by {what}, with a fixed seed")
            splits = drawn
            break
    for name, utterances in splits.items():
        if not any(utterance.words for utterance in utterances):
            raise InputError(
                f"No transcribed speech is left for the {name} split. "
                "Check --dev-speakers and --test-speakers; at least 3 utterances are needed."
            )
        utterances.sort(key=lambda utterance: (utterance.speaker, utterance.id))
    return splits


def _read_speakers(path: Path, known: set[str]) -> set[str]:
    folded = {speaker.casefold(): speaker for speaker in known}
    speakers = set()
    for number, line in read_lines(path):
        whole = line.strip('",;').casefold()  # a name with spaces in it
        names = [whole] if " " in whole and whole in folded else None
        for name in names or re.findall(r"[^\s,;\"]+", line.partition("#")[0]):
            if name.casefold() not in folded:
                raise InputError(
                    f"{path}:{number}: the corpus has no speaker {name!r}. "
                    f"List only speaker ids, such as {min(known, default='')!r}."
                )
            speakers.add(name if name in known else folded[name.casefold()])
    if not speakers:
        raise InputError(f"{path} lists no speakers.")
    return speakers


def _draw(utterances: list[Utterance], key: Callable[[Utterance], str]) -> set[str]:
    words: Counter[str] = Counter()
    for utterance in utterances:
        words[key(utterance)] += len(utterance.words)
    names = sorted(words)
    random.Random(0).shuffle(names)  # not the study's seed: all studies share one split
    wanted = min(HELD_OUT_SHARE * words.total(), HELD_OUT_WORDS)
    drawn = set()
    while names and wanted > 0:
        drawn.add(name := names.pop())
        wanted -= words[name]
    return drawn
