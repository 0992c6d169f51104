"""Digests of the code that a function or a class uses.

A definition in a module is known by its source (see :mod:`optuna_asr.flow.tracing`). One that was
made in a notebook, at a prompt or in the running script is known by its objects in memory (see
:mod:`optuna_asr.flow.live`). Either is read once, until :func:`forget_user_code`.
"""

from collections.abc import Callable
from typing import Any

from optuna_asr.flow import annotations, live, tracing
from optuna_asr.flow.tracing import Trace


def trace(definition: Callable[..., Any]) -> Trace:
    """Follow what a function or a class uses, directly or not."""
    if live.is_live(definition):
        return live.trace(definition)
    return tracing.trace_definition(definition)


def code_digest(definition: Callable[..., Any]) -> str:
    """Hash what a function or a class uses, directly or not."""
    return trace(definition).digest


def forget_user_code() -> None:
    """Drop what is remembered of live definitions, and of source files outside this package.

    Keys then follow any edit made since. A module that is imported already is not reloaded.
    """
    live.forget()
    tracing.forget_user_files()
    annotations.hints_of.cache_clear()
