"""Reading users' text files, and the one rule for when two spellings are the same word."""

import functools
import gzip
import io
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import ncompress
import regex

from optuna_asr.errors import InputError

UNKNOWN = "<UNK>"
MARKERS = frozenset({"<S>", "</S>", "<SIL>", "<EPS>"})  # normalised; these are never words
MAX_LINE = 1_000_000  # characters
MAX_BYTES = 8 << 30  # of a text file as it lies on disk

TAG = regex.compile(r"<[^<>\s]+>|\[[^\[\]\s]+\]|!SIL")  # a sound, not a word
SYMBOL = regex.compile(r"#\d+")  # Kaldi's disambiguation symbols
_BETWEEN = regex.compile(
    r"--+|\.\.+|[\u2012-\u2015…、。，！？；：「」『』()\"“”„«»]|(?<!\d),|,(?!\d)"
)
_EDGES = regex.compile(r"^[\p{P}--['%&#@]]+|[\p{P}--['%&#@]]+$", regex.V1)
_QUOTED = regex.compile(r"‘([^‘]*?)’(?!\w)")
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー]"
_CHARACTER = regex.compile(rf"(?={_UNSPACED})\X|(?:(?!{_UNSPACED})\X)+")


def normalise(text: str) -> str:
    """Fold letter case and Unicode composition: for transcripts, lexicons and LMs alike."""
    return unicodedata.normalize("NFC", text.upper())


def words_of(text: str) -> tuple[str, ...]:
    return tuple(word for word in normalise(text).split() if word not in MARKERS)


def unpunctuated(words: Iterable[str]) -> tuple[str, ...]:
    """Drop the punctuation around words, and characters that do not print.

    Apostrophes, hyphens and stops inside a word, ``% & # @`` and tags such as ``[NOISE]`` stay.
    """
    return tuple(x for word in _QUOTED.sub(r"\1", " ".join(words)).split() for x in _bare(word))


@functools.lru_cache(1 << 17)
def _bare(word: str) -> tuple[str, ...]:
    if word.isalpha() and "ʼ" not in word:
        return (word,)
    if tag := TAG.fullmatch(word.rstrip(".,;:!?")):
        return () if tag[0] in MARKERS else (tag[0],)
    word = regex.sub(r"[\p{Cf}\p{Cc}]", "", word.replace("\u200b", " "))
    word = normalise(regex.sub("[\u2010\u2011]", "-", regex.sub("[‘’ʼ]", "'", word)))
    parts: list[str] = []
    for part in _BETWEEN.sub(" ", word).split():
        part = _EDGES.sub("", regex.sub(r"(?<=[.!?;:])'$", "", part))
        if len(part) > 2 and part[0] == part[-1] == "'":
            parts += _bare(part[1:-1])
        elif part.strip("'") and not SYMBOL.fullmatch(part):
            parts.append(part)
    return tuple(parts)


def by_character(words: Iterable[str]) -> tuple[str, ...]:
    """Make a word of each character of the scripts that are written without spaces."""
    return tuple(x for w in words for x in ([w] if w.isascii() else _CHARACTER.findall(w)))


def check_size(path: Path, limit: int = MAX_BYTES) -> None:
    if path.stat().st_size > limit:
        raise InputError(f"{path} is larger than the limit for such a file, {limit >> 20:,} MB.")


def read_lines(path: Path, strip: bool = True, limit: int = MAX_BYTES) -> Iterator[tuple[int, str]]:
    """Yield the number and text of each non-blank line of a UTF-8, ``.gz`` or ``.z`` file."""
    try:
        check_size(path, limit)
        with _open(path) as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE + 1), ""), 1):
                if "\0" in line:
                    raise UnicodeError
                if len(line) > MAX_LINE:
                    raise InputError(f"{path}:{number}: a line may have {MAX_LINE:,} characters.")
                if text := line.strip():
                    yield number, text if strip else line
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise unreadable(path, error) from None


def _open(path: Path) -> IO[str]:
    if path.suffix.lower() == ".z":  # Unix compress, as on the WSJ discs
        return io.TextIOWrapper(io.BytesIO(ncompress.decompress(path.read_bytes())), "utf-8-sig")
    return (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig")


def unreadable(path: Path | str, error: Exception) -> InputError:
    reason = getattr(error, "strerror", None) or getattr(error, "error_string", None) or error
    return InputError(f"Cannot read {path}: {str(reason).rstrip('.')}.")
