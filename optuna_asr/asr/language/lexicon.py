"""Pronunciation lexicons: read from a file, or made from the words' spellings."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import regex
from anyascii import anyascii

from optuna_asr.asr.data.text import MARKERS, TAG, UNKNOWN, normalise, read_lines
from optuna_asr.asr.hmm.phones import BEGINS, ENDS, NOISE_UNIT, POSITIONS
from optuna_asr.asr.language import rm
from optuna_asr.errors import InputError

MAX_PHONES = 2000
MAX_WORDS = 5_000_000
MAX_LENGTH = 200  # phones in one pronunciation
_SILENCE_AND_NOISE = ("SIL", "SPN")  # phones 1 and 2 of every lexicon

_TRAILING_COMMENT = re.compile(r"\s#\s")
_PROBABILITY = re.compile(r"\d*\.\d+(e-?\d+)?")
_CSV_SEPARATOR = re.compile(r"[\w\")][,;][\w\"]")  # as in `WORD,W ER D`
_VARIANT_NUMBER = re.compile(r"(?<=.)\(\d+\)$")  # WORD(2) is WORD's second pronunciation

_Pronunciation = tuple[str, ...]  # the names of its phones


@dataclass(frozen=True)
class Lexicon:
    """A pronunciation lexicon, with its phones numbered.

    Attributes:
        phones: The name of each phone, by number.
        pronunciations: Each word's alternative pronunciations, each a list of units. A unit is a
            phone with its position in the word: see ``asr.hmm.phones``.
    """

    phones: list[str]
    pronunciations: dict[str, list[list[int]]]

    def lookup(self, word: str) -> list[list[int]]:
        """Return a word's pronunciations. A word outside the lexicon is pronounced as noise."""
        return self.pronunciations.get(word, [[NOISE_UNIT]])

    def write(self, path: Path) -> None:
        """Write a ``WORD PHONE...`` line for each pronunciation."""
        with path.open("w", encoding="utf-8") as file:
            for word, variants in self.pronunciations.items():
                for units in variants:
                    phones = " ".join(self.phones[unit // POSITIONS] for unit in units)
                    file.write(f"{word} {phones}\n")


def read_lexicon(path: Path, fold: Callable[[str], str] = normalise) -> Lexicon:
    """Read a lexicon of ``WORD PHONE...`` lines.

    A pronunciation's probability, as in Kaldi's ``lexiconp.txt``, is ignored. Phones keep their
    case, which is distinctive in SAMPA and other alphabets.

    Args:
        path: A lexicon in Kaldi's or CMUdict's format, or RM's dictionary.
        fold: Normalises each word. A word for which it returns "" is left out.
    """
    lines = rm.read_dictionary_lines(path) if rm.is_dictionary(path) else read_lines(path)
    entries: dict[str, set[_Pronunciation]] = defaultdict(set)
    for number, line in lines:
        if line.startswith(";;;") or line.split()[0] == "#":  # a comment
            continue
        spelling, pronunciation = _parse_line(line)
        if not pronunciation or _CSV_SEPARATOR.search(spelling):
            raise InputError(
                f"{path}:{number}: expected a word and its phones, with spaces or tabs between "
                f"them, but found {line[:200]!r}."
            )
        if len(pronunciation) > MAX_LENGTH or len(entries) > MAX_WORDS:
            raise InputError(
                f"{path}:{number}: the limits are {MAX_LENGTH} phones a word, {MAX_WORDS:,} words."
            )
        word = fold(_VARIANT_NUMBER.sub("", spelling))
        if word and word not in MARKERS and word != UNKNOWN:
            entries[word].add(pronunciation)
    if not entries:
        raise InputError(f"{path} holds no pronunciations.")
    return _build_lexicon(entries, origin=str(path))


def _parse_line(line: str) -> tuple[str, _Pronunciation]:
    """Parse ``WORD [PROBABILITY] PHONE... [# COMMENT]`` into the word and its phones."""
    without_comment = _TRAILING_COMMENT.split(line)[0]
    word, *phones = without_comment.split()
    if phones and _PROBABILITY.fullmatch(phones[0]):
        del phones[0]
    # Lexicons write the silence and noise phones in either case.
    return word, tuple(phone.upper() if phone in ("sil", "spn") else phone for phone in phones)


def spelling_lexicon(heard: Iterable[str], others: Iterable[str] = ()) -> Lexicon:
    """Make a graphemic lexicon, in which a word's phones are its letters.

    Args:
        heard: The words of the training transcripts.
        others: More words, such as the LM's. One is left out if it has a letter that no training
            word has, since that letter could not be trained.
    """
    spellings = _spell_words(heard)
    alphabet = {letter for letters in spellings.values() for letter in letters}
    for word, letters in _spell_words(others).items():
        if alphabet.issuperset(letters):
            spellings[word] = letters
    if not spellings:
        raise InputError("The training transcripts hold no word that can be spelt.")
    entries = {word: [letters] for word, letters in spellings.items()}
    return _build_lexicon(entries, origin="The spelling of the transcripts")


def _spell_words(words: Iterable[str]) -> dict[str, _Pronunciation]:
    """Return each word's letters, leaving out tags and words with no letters or too many."""
    spellings = {}
    for word in set(words):
        if TAG.fullmatch(word):
            continue
        letters = _letters(word)
        if 0 < len(letters) <= MAX_LENGTH:
            spellings[word] = letters
    return spellings


def _letters(word: str) -> _Pronunciation:
    """Split a word into letters. Chinese characters are romanised, and Hangul is decomposed."""
    word = regex.sub(r"\p{Han}", lambda match: anyascii(match[0]).upper(), word)
    word = regex.sub(r"\p{Hangul}", lambda match: unicodedata.normalize("NFD", match[0]), word)
    return tuple(regex.findall(r"[\p{L}\p{M}\p{N}\p{S}%&@]", word))


def _build_lexicon(entries: Mapping[str, Iterable[_Pronunciation]], origin: str) -> Lexicon:
    """Number the phones in sorted order. ``origin`` names the entries in an error message."""
    used = {phone for variants in entries.values() for variant in variants for phone in variant}
    if len(used) > MAX_PHONES:
        raise InputError(f"{origin} has {len(used):,} phones, and the limit is {MAX_PHONES:,}.")
    speech_phones = sorted(used.difference(_SILENCE_AND_NOISE))
    phones = ["<eps>", *_SILENCE_AND_NOISE, *speech_phones]
    phone_number = {phone: i for i, phone in enumerate(phones)}

    def to_units(pronunciation: _Pronunciation) -> list[int]:
        units = [POSITIONS * phone_number[phone] for phone in pronunciation]
        units[0] += BEGINS
        units[-1] += ENDS
        return units

    pronunciations = {word: sorted(map(to_units, entries[word])) for word in sorted(entries)}
    return Lexicon(phones, pronunciations)
