"""Messages and progress on standard error, and the way numbers are written."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from rich.console import Console, RenderableType
from rich.live import Live
from rich.progress import track

T = TypeVar("T")

# Names and reasons come from users, so none of it is read as markup.
PLAIN: dict[str, Any] = {"markup": False, "emoji": False, "highlight": False}


class Terminal:
    """Standard error. A ``quiet`` one shows nothing."""

    def __init__(self, quiet: bool = False) -> None:
        self._console = Console(stderr=True, quiet=quiet, force_jupyter=False, **PLAIN)

    @property
    def is_live(self) -> bool:
        """Whether lines can be redrawn, which they cannot in a pipe or a notebook."""
        return self._console.is_terminal and not self._console.quiet

    def say(self, text: str) -> None:
        self._console.print(text, soft_wrap=True)

    @contextlib.contextmanager
    def live(self, render: Callable[[], RenderableType]) -> Iterator[None]:
        """Keep what ``render`` returns below the messages, for as long as the block lasts."""
        if not self.is_live:
            yield
            return
        with Live(
            console=self._console, get_renderable=render, transient=True, redirect_stdout=False
        ):
            yield

    def counted(self, items: Iterable[T], title: str, total: int) -> Iterable[T]:
        """Pass ``items`` on, with a bar that shows how many have come."""
        return track(
            items, title, total, console=self._console, transient=True, disable=not self.is_live
        )


def number(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def percent(wer: float) -> str:
    if 0 < abs(wer) < 0.1:  # a loss, or the like
        return f"{wer:.3g}"
    return f"{wer:.2f}%"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    if seconds < 7200:
        return f"{seconds / 60:.1f} min"
    return f"{seconds / 3600:.1f} h"


def plural(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"


def assignments(params: dict[str, Any]) -> str:
    return " ".join(f"{name}={number(value)}" for name, value in params.items())
