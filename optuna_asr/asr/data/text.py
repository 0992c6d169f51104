"""Reading users' text files, and the one rule for when two spellings are the same word."""

import gzip
import unicodedata
import zlib
from collections.abc import Iterator
from pathlib import Path

from optuna_asr.errors import InputError

UNKNOWN = "<UNK>"
MARKERS = frozenset({"<S>", "</S>", "<SIL>", "<EPS>"})  # normalised; these are never words


def normalise(text: str) -> str:
    """Fold letter case and Unicode composition: for transcripts, lexicons and LMs alike."""
    return unicodedata.normalize("NFC", text.upper())


def words_of(text: str) -> tuple[str, ...]:
    return tuple(word for word in normalise(text).split() if word not in MARKERS)


def read_lines(path: Path, strip: bool = True) -> Iterator[tuple[int, str]]:
    """Yield the number and text of each non-blank line of a UTF-8 or ``.gz`` file."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            for number, line in enumerate(file, 1):
                if text := line.strip():
                    yield number, text if strip else line
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise unreadable(path, error) from None


def unreadable(path: Path | str, error: Exception) -> InputError:
    reason = getattr(error, "strerror", None) or getattr(error, "error_string", None) or error
    return InputError(f"Cannot read {path}: {str(reason).rstrip('.')}.")
