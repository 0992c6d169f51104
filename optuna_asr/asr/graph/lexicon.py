"""Pronunciation lexicons.

A *phone* is an index into ``Lexicon.phones``. Graphs use *units*: ``POSITIONS * phone + position``,
where the position says whether the phone begins its word, ends it, both or neither.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import regex
from anyascii import anyascii

from optuna_asr.asr.data.text import MARKERS, TAG, UNKNOWN, normalise, read_lines
from optuna_asr.errors import InputError

MAX_PHONES, MAX_WORDS, MAX_LENGTH = 2000, 5_000_000, 200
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


def read_lexicon(path: Path, fold: Callable[[str], str] = normalise) -> Lexicon:
    """Read lines of ``WORD PHONE...``, in Kaldi's or CMUdict's form.

    A pronunciation's probability, as in Kaldi's ``lexiconp.txt``, is passed over. Phones keep their
    case, which SAMPA and others make distinctive.
    """
    entries: dict[str, dict[tuple[str, ...], None]] = defaultdict(dict)
    for number, line in read_lines(path):
        if path.name.lower() == "pcdsril.txt":
            line = _without_closures(line) if line[0].islower() else "#"
        if line.startswith(";;;") or line.split()[0] == "#":
            continue
        word, *phones = re.split(r"\s#\s", line)[0].split()
        if phones and re.fullmatch(r"\d*\.\d+(e-?\d+)?", phones[0]):
            del phones[0]
        if not phones or re.search(r"[\w\")][,;][\w\"]", word):
            raise InputError(
                f"{path}:{number}: expected a word and its phones, with spaces or tabs between "
                f"them, but found {line[:200]!r}."
            )
        if len(phones) > MAX_LENGTH or len(entries) > MAX_WORDS:
            raise InputError(
                f"{path}:{number}: the limits are {MAX_LENGTH} phones a word, {MAX_WORDS:,} words."
            )
        word = fold(re.sub(r"(?<=.)\(\d+\)$", "", word))
        if word and word not in MARKERS and word != UNKNOWN:
            entries[word][tuple(p.upper() if p in ("sil", "spn") else p for p in phones)] = None
    if not entries:
        raise InputError(f"{path} holds no pronunciations.")
    return _indexed(entries, str(path))


def _without_closures(line: str) -> str:
    """Simplify a line of RM's dictionary: no stress, no glottal stops, and one phone a plosive."""
    word, _, phones = line.replace("+1", "").replace("\t", " ").partition(" ")
    phones = re.sub(r"\b([bdgkpt])cl\b(\s+\1\b)?", r"\1", phones)
    return word + " " + re.sub(r"\bq\b", "", phones)


def spelling_lexicon(heard: Iterable[str], others: Iterable[str] = ()) -> Lexicon:
    """Pronounce words as they are spelt: the ``heard`` ones, and ``others`` of the same letters.

    Hangul is taken apart into its letters, and Chinese characters are romanised.
    """

    def letters(word: str) -> tuple[str, ...]:
        word = regex.sub(r"\p{Han}", lambda match: anyascii(match[0]).upper(), word)
        word = regex.sub(r"\p{Hangul}", lambda m: unicodedata.normalize("NFD", m[0]), word)
        return tuple(regex.findall(r"[\p{L}\p{M}\p{N}\p{S}%&@]", word))

    def spelt(words: Iterable[str]) -> dict[str, list[tuple[str, ...]]]:
        pairs = ((word, letters(word)) for word in set(words) if not TAG.fullmatch(word))
        return {word: [own] for word, own in pairs if 0 < len(own) <= MAX_LENGTH}

    entries = spelt(heard)
    alphabet = {letter for (own,) in entries.values() for letter in own}
    entries |= {word: own for word, own in spelt(others).items() if alphabet.issuperset(own[0])}
    if not entries:
        raise InputError("The training transcripts hold no word that can be spelt.")
    return _indexed(entries, "The spelling of the transcripts")


def _indexed(entries: Mapping[str, Iterable[tuple[str, ...]]], name: str) -> Lexicon:
    used = {phone for variants in entries.values() for variant in variants for phone in variant}
    if len(used) > MAX_PHONES:
        raise InputError(f"{name} has {len(used):,} phones, and the limit is {MAX_PHONES:,}.")
    phones = _BUILT_IN + sorted(used - set(_BUILT_IN[1:]))
    index = {phone: i for i, phone in enumerate(phones)}

    def units(variant: tuple[str, ...]) -> list[int]:
        return [
            POSITIONS * index[phone] + BEGINS * (i == 0) + ENDS * (i == len(variant) - 1)
            for i, phone in enumerate(variant)
        ]

    return Lexicon(phones, {word: sorted(map(units, entries[word])) for word in sorted(entries)})
