"""Reading users' text files, and normalising the words in them."""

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

# Punctuation that separates words even without a space. A comma between digits does not.
_SEPARATOR = regex.compile(
    r"--+|\.\.+|[\u2012-\u2015…、。，！？；：「」『』()\"“”„«»]|(?<!\d),|,(?!\d)"
)
_OUTER_PUNCTUATION = regex.compile(r"^[\p{P}--['%&#@]]+|[\p{P}--['%&#@]]+$", regex.V1)
_SINGLE_QUOTED = regex.compile(r"‘([^‘]*?)’(?!\w)")
_QUOTE_AFTER_PUNCTUATION = regex.compile(r"(?<=[.!?;:])'$")
_NON_PRINTING = regex.compile(r"[\p{Cf}\p{Cc}]")
_APOSTROPHE = regex.compile("[‘’ʼ]")
_HYPHEN = regex.compile("[\u2010\u2011]")
_ZERO_WIDTH_SPACE = "\u200b"
_MODIFIER_APOSTROPHE = "ʼ"  # Unicode counts it as a letter

UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー]"
# One character of a script that is written without spaces, or a run of any other characters.
_CHARACTER_OR_RUN = regex.compile(rf"(?={UNSPACED})\X|(?:(?!{UNSPACED})\X)+")

NumberedLines = Iterator[tuple[int, str]]


def normalise(text: str) -> str:
    """Convert to upper case and Unicode NFC. Transcripts, lexicons and LMs all go through this."""
    return unicodedata.normalize("NFC", text.upper())


def unpunctuated(words: Iterable[str]) -> tuple[str, ...]:
    """Drop the punctuation around words, and characters that do not print.

    Apostrophes, hyphens and stops inside a word, ``% & # @`` and tags such as ``[NOISE]`` stay.
    """
    text = _SINGLE_QUOTED.sub(r"\1", " ".join(words))
    return tuple(word for token in text.split() for word in _words_in_token(token))


@functools.lru_cache(maxsize=1 << 17)
def _words_in_token(token: str) -> tuple[str, ...]:
    """Strip a token's punctuation. That may leave no word (``--``) or several (``YES,NO``)."""
    if token.isalpha() and _MODIFIER_APOSTROPHE not in token:
        return (token,)
    tag = token.rstrip(".,;:!?")
    if TAG.fullmatch(tag):
        return () if tag in MARKERS else (tag,)

    words: list[str] = []
    for piece in _SEPARATOR.sub(" ", _simplify_typography(token)).split():
        piece = _QUOTE_AFTER_PUNCTUATION.sub("", piece)
        piece = _OUTER_PUNCTUATION.sub("", piece)
        is_quoted = len(piece) > 2 and piece.startswith("'") and piece.endswith("'")
        if is_quoted:
            words += _words_in_token(piece[1:-1])
        elif piece.strip("'") and not SYMBOL.fullmatch(piece):
            words.append(piece)
    return tuple(words)


def _simplify_typography(token: str) -> str:
    """Remove characters that do not print, and use ASCII apostrophes and hyphens."""
    token = token.replace(_ZERO_WIDTH_SPACE, " ")
    token = _NON_PRINTING.sub("", token)
    token = _APOSTROPHE.sub("'", token)
    token = _HYPHEN.sub("-", token)
    return normalise(token)


def spoken(written: str) -> str:
    """Return a transcript with its case and punctuation, but no tag such as ``[NOISE]``."""
    kept = []
    for token in unicodedata.normalize("NFC", written).split():
        name = normalise(token).rstrip(".,;:!?")
        if not TAG.fullmatch(name) and not SYMBOL.fullmatch(name):
            kept.append(token)
    return " ".join(kept)


def by_character(words: Iterable[str]) -> tuple[str, ...]:
    """Split Chinese, Japanese, Thai and other unspaced scripts into one word per character."""
    pieces = []
    for word in words:
        if word.isascii():
            pieces.append(word)
        else:
            pieces += _CHARACTER_OR_RUN.findall(word)
    return tuple(pieces)


def check_size(path: Path, limit: int = MAX_BYTES) -> None:
    """Raise an InputError if the file has more than ``limit`` bytes."""
    if path.stat().st_size > limit:
        raise InputError(f"{path} is larger than the limit for such a file, {limit >> 20:,} MB.")


def read_lines(path: Path, strip: bool = True, limit: int = MAX_BYTES) -> NumberedLines:
    """Yield the line number, from 1, and the text of each non-blank line.

    Args:
        path: A UTF-8 file, which may be compressed (``.gz`` or ``.z``).
        strip: Whether to remove the white space around each line, and its newline.
        limit: The largest file to accept, in bytes on disk.
    """
    try:
        check_size(path, limit)
        with _open_text(path) as file:
            # Bounded reads, so that a file without newlines is never loaded whole.
            lines = iter(lambda: file.readline(MAX_LINE + 1), "")
            for number, line in enumerate(lines, 1):
                if "\0" in line:  # binary or UTF-16, though it decodes as UTF-8
                    raise UnicodeError
                if len(line) > MAX_LINE:
                    raise InputError(f"{path}:{number}: a line may have {MAX_LINE:,} characters.")
                stripped = line.strip()
                if stripped:
                    yield number, (stripped if strip else line)
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise unreadable(path, error) from None


def _open_text(path: Path) -> IO[str]:
    suffix = path.suffix.lower()
    if suffix == ".z":  # Unix compress, as on the WSJ discs
        content = ncompress.decompress(path.read_bytes())
        return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig")
    if suffix == ".gz":
        return gzip.open(path, "rt", encoding="utf-8-sig")
    return path.open(encoding="utf-8-sig")


def unreadable(path: Path | str, error: Exception) -> InputError:
    """Return the error to raise for a file that could not be read because of ``error``."""
    # OSError's `strerror` and soundfile's `error_string` give the reason without the path.
    reason = getattr(error, "strerror", None) or getattr(error, "error_string", None) or error
    return InputError(f"Cannot read {path}: {str(reason).rstrip('.')}.")
