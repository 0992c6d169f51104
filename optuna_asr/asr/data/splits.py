"""Dividing a corpus into train, dev and test by speaker."""

import hashlib
import random
import re
from collections import Counter
from collections.abc import Callable, Mapping
from operator import attrgetter
from pathlib import Path

from optuna_asr.asr.data.text import read_lines
from optuna_asr.asr.data.utterance import Utterance
from optuna_asr.corpus_options import SPLIT_VERSION
from optuna_asr.errors import InputError

HELD_OUT_SHARE = 0.15
HELD_OUT_WORDS = 20_000  # enough to tell systems apart; more only slows each trial
_LEAST_TRAINING_SHARE = 0.4  # of the words, which chance could pass in a corpus of few speakers

Splits = dict[str, list[Utterance]]


def split(
    parts: Mapping[str, list[Utterance]],
    dev_speakers: Path | None,
    test_speakers: Path | None,
    say: Callable[[str], None] = lambda note: None,
    version: int = SPLIT_VERSION,
) -> Splits:
    """Return train, dev and test.

    A held-out split is the listed speakers, else the corpus's own, else a draw of training
    speakers, or of utterances if that would leave none. Listed and drawn speakers appear in no
    other split, and what the corpus itself holds out never reaches training.

    Args:
        parts: The splits that the corpus defines.
        dev_speakers: A file that lists the speakers of dev.
        test_speakers: The same for test.
        say: Is told what was drawn.
        version: The rule for drawing. Studies that were stored with rule 1 go on with it.
    """
    splits = {name: list(parts.get(name, [])) for name in ("train", "dev", "test")}
    speakers = {utterance.speaker for part in parts.values() for utterance in part}
    lists = {"dev": dev_speakers, "test": test_speakers}
    listed = {name: _read_speakers(path, speakers) for name, path in lists.items() if path}
    if both := listed.get("dev", set()) & listed.get("test", set()):
        raise InputError(f"Speaker {min(both)!r} is in both {dev_speakers} and {test_speakers}.")
    splits = _with_speakers(splits, listed)

    if missing := [name for name in ("test", "dev") if name not in listed and name not in parts]:
        has_speakers = len(speakers) < sum(map(len, parts.values()))
        draw = _draw_by_shuffling if version == 1 else _draw_by_hash
        drawn = _with_speakers(splits, draw(_words_by("speaker", splits["train"]), missing))
        by_speaker = any(utterance.words for utterance in drawn["train"])
        if not by_speaker:
            drawn = _with_utterances(splits, draw(_words_by("id", splits["train"]), missing))
        unit = "speaker" if by_speaker and has_speakers else "utterance"
        say(f"{' and '.join(reversed(missing))} drawn from train by {unit}")
        splits = drawn

    for name, utterances in splits.items():
        if not any(utterance.words for utterance in utterances):
            raise InputError(
                f"No transcribed speech is left for the {name} split. "
                "Check --dev-speakers and --test-speakers; at least 3 utterances are needed."
            )
        utterances.sort(key=attrgetter("speaker", "id"))
    return splits


def _with_speakers(splits: Splits, chosen: Mapping[str, set[str]]) -> Splits:
    """Make each chosen split all that its speakers say, and take those out of the other splits."""
    everything = [utterance for part in splits.values() for utterance in part]
    taken = set().union(*chosen.values())
    others = {name: [u for u in part if u.speaker not in taken] for name, part in splits.items()}
    return others | {name: [u for u in everything if u.speaker in chosen[name]] for name in chosen}


def _with_utterances(splits: Splits, chosen: Mapping[str, set[str]]) -> Splits:
    """Move the training utterances of the chosen ids to their splits."""
    training = splits["train"]
    taken = set().union(*chosen.values())
    moved = {name: [u for u in training if u.id in ids] for name, ids in chosen.items()}
    return splits | moved | {"train": [u for u in training if u.id not in taken]}


def _words_by(attribute: str, utterances: list[Utterance]) -> Counter[str]:
    words: Counter[str] = Counter()
    for utterance in utterances:
        words[getattr(utterance, attribute)] += len(utterance.words)
    return words


def _draw_by_hash(words: Counter[str], splits: list[str]) -> dict[str, set[str]]:
    """Draw names by their hashes, so that a name's split does not depend on the other names.

    A hash puts each name between 0 and 1. Test takes those below 0.15, and dev those above 0.85.
    Each takes the outermost first, and at least one. When names are added, one that was in training
    therefore stays there, unless it was only there so that training would keep enough words.
    """
    position = {name: _position(name) for name, count in words.items() if count}
    training_words = words.total()
    least_training_words = _LEAST_TRAINING_SHARE * training_words
    drawn: dict[str, set[str]] = {split: set() for split in splits}
    queue = sorted(
        (place if split == "test" else 1 - place, name, split)
        for name, place in position.items()
        for split in splits
    )
    held_out_words: Counter[str] = Counter()

    def take(name: str, split: str) -> None:
        nonlocal training_words
        drawn[split].add(name)
        held_out_words[split] += words[name]
        training_words -= words[name]
        del position[name]

    def can_spare(name: str) -> bool:
        return training_words - words[name] >= least_training_words

    for split in splits:
        candidates = [name for _, name, wanted in queue if wanted == split and name in position]
        if candidates:
            take(next(filter(can_spare, candidates), min(candidates, key=words.__getitem__)), split)
    for distance, name, split in queue:
        if distance >= HELD_OUT_SHARE:
            break
        if name in position and held_out_words[split] < HELD_OUT_WORDS and can_spare(name):
            take(name, split)
    return drawn


def _position(name: str) -> float:
    digest = hashlib.sha256(name.encode(errors="surrogatepass")).digest()
    return int.from_bytes(digest[:8]) / 2**64


def _draw_by_shuffling(words: Counter[str], splits: list[str]) -> dict[str, set[str]]:
    """Draw names in a shuffled order, until each split has 15% of the words that are left."""
    words = words.copy()
    drawn: dict[str, set[str]] = {}
    for split in splits:
        names = sorted(words)
        random.Random(0).shuffle(names)
        wanted = min(HELD_OUT_SHARE * words.total(), HELD_OUT_WORDS)
        drawn[split] = set()
        while names and wanted > 0:
            name = names.pop()
            drawn[split].add(name)
            wanted -= words.pop(name)
    return drawn


def _read_speakers(path: Path, known: set[str]) -> set[str]:
    """Read a list of speakers, in any letter case."""
    by_folded_name = {speaker.casefold(): speaker for speaker in known}
    speakers = set()
    for number, line in read_lines(path):
        whole_line = line.strip('",;').casefold()
        if " " in whole_line and whole_line in by_folded_name:  # one name with spaces in it
            names = [whole_line]
        else:
            names = re.findall(r"[^\s,;\"]+", line.partition("#")[0])
        for name in names:
            if name.casefold() not in by_folded_name:
                raise InputError(
                    f"{path}:{number}: the corpus has no speaker {name!r}. "
                    f"List only speaker ids, such as {min(known, default='')!r}."
                )
            speakers.add(name if name in known else by_folded_name[name.casefold()])
    if not speakers:
        raise InputError(f"{path} lists no speakers.")
    return speakers
