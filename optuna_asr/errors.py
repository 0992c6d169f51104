"""The errors that the command line prints as one message, with no traceback."""

import difflib
import re
from collections.abc import Iterable


class InputError(Exception):
    """Bad usage or data. The message names the cause; the exit status is 2."""


class PlanError(InputError, TypeError):
    """A recipe gives a stage what it cannot take, or a stage's result cannot be stored."""


class InputChangedError(InputError):
    """A file that a stage reads is no longer what its cache key stands for."""


class StudyError(Exception):
    """The input was fine but gave no result. The exit status is 1."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """Return the error for a name that is not among ``known``, with the likeliest correction."""
    names = list(known)
    close = difflib.get_close_matches(name.lower(), names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(names)}.")


def brief(error: BaseException) -> str:
    """Return the first line of a library's error, without any password in a URL."""
    line = str(error).strip().partition("\n")[0] or type(error).__name__
    return without_passwords(line)[:300]


def without_passwords(text: str) -> str:
    text = re.sub(r"(?i)(password=)[^&\s]+", r"\1***", text)
    return re.sub(r"(://[^:/\s]*):\S*@", r"\1:***@", text)


def check_device_name(device: str) -> None:
    if not re.fullmatch(r"cpu|cuda(:\d{1,3})?", device):
        raise InputError(f"--device {device}: expected cpu, cuda or cuda:N.")
