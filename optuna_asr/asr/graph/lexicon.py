"""Pronunciation lexicons.

A *phone* is an index into ``Lexicon.phones``. Graphs use *units*: ``POSITIONS * phone + position``,
where the position says whether the phone begins its word, ends it, both or neither.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from optuna_asr.asr.data.text import MARKERS, UNKNOWN, normalise, read_lines
from optuna_asr.errors import InputError

POSITIONS = 4
BEGINS, ENDS = 1, 2
SILENCE, NOISE = 1, 2  # phones; 0 is kept for epsilon. Noise stands for words outside the lexicon.
SILENCE_UNIT, NOISE_UNIT = (POSITIONS * phone + BEGINS + ENDS for phone in (SILENCE, NOISE))
_BUILT_IN = ["<eps>", "SIL", "SPN"]


@dataclass(frozen=True)
class Lexicon:
    """``pronunciations`` maps each word to its alternatives, each a list of units."""

    phones: list[str]
    pronunciations: dict[str, list[list[int]]]

    def lookup(self, word: str) -> list[list[int]]:
        return self.pronunciations.get(word, [[NOISE_UNIT]])

    def write(self, path: Path) -> None:
        with path.open("w", encoding="utf-8") as file:
            for word, variants in self.pronunciations.items():
                for units in variants:
                    print(word, *(self.phones[unit // POSITIONS] for unit in units), file=file)


def read_lexicon(path: Path) -> Lexicon:
    """Read lines of ``WORD PHONE...``, in Kaldi's or CMUdict's form.

    A pronunciation's probability, as in Kaldi's ``lexiconp.txt``, is passed over. Phones keep their
    case, which SAMPA and others make distinctive.
    """
    entries: dict[str, dict[tuple[str, ...], None]] = defaultdict(dict)
    for number, line in read_lines(path):
        if line.startswith(";;;") or line.split()[0] == "#":
            continue
        word, *phones = re.split(r"\s#\s", line)[0].split()
        if phones and re.fullmatch(r"\d*\.\d+(e-?\d+)?", phones[0]):
            del phones[0]
        if not phones or re.search(r"[\w\")][,;][\w\"]", word):
            raise InputError(
                f"{path}:{number}: expected a word and its phones, with spaces or tabs between "
                f"them, but found {line!r}."
            )
        word = normalise(re.sub(r"(?<=.)\(\d+\)$", "", word))
        if word not in MARKERS and word != UNKNOWN:
            entries[word][tuple(p.upper() if p in ("sil", "spn") else p for p in phones)] = None
    if not entries:
        raise InputError(f"{path} holds no pronunciations.")
    used = {phone for variants in entries.values() for variant in variants for phone in variant}
    phones = _BUILT_IN + sorted(used - set(_BUILT_IN[1:]))
    index = {phone: i for i, phone in enumerate(phones)}

    def units(variant: tuple[str, ...]) -> list[int]:
        return [
            POSITIONS * index[phone] + BEGINS * (i == 0) + ENDS * (i == len(variant) - 1)
            for i, phone in enumerate(variant)
        ]

    return Lexicon(phones, {word: sorted(map(units, entries[word])) for word in sorted(entries)})
