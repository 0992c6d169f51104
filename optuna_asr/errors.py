"""The error that blames the user's input and not the program."""

import difflib
from collections.abc import Iterable


class InputError(Exception):
    """Bad usage or data. The message names the cause; the command line prints it and exits 2."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """Return the error for a name that is not among ``known``, with the likeliest correction."""
    names = list(known)
    close = difflib.get_close_matches(name.lower(), names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(names)}.")
