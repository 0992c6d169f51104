"""Starting again when an input changes while a stage runs."""

from collections.abc import Callable
from typing import TypeVar

from optuna_asr.errors import InputChangedError, InputError
from optuna_asr.terminal import Terminal

T = TypeVar("T")
# Kaldi, for one, adds files to a data folder the first time that it reads it.
_RESTARTS = 3


def restarting(attempt: Callable[[bool], T], terminal: Terminal) -> T:
    """Call ``attempt`` until no input changes under it. It is told whether it is a restart."""
    restarts = 0
    while True:
        try:
            return attempt(restarts > 0)
        except InputChangedError as error:
            restarts += 1
            if restarts > _RESTARTS:
                raise InputError(
                    f"{error} That has happened {restarts} times. If the command itself writes "
                    "there, have it write to {out}, or name only what it reads as an input."
                ) from None
            terminal.say(f"{error} What was running starts again.")
