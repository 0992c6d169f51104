"""The terminal: live progress on standard error, results on standard output."""

import contextlib
import math
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress import track
from rich.progress_bar import ProgressBar
from rich.table import Table

from optuna_asr.tune.ledger import Ledger
from optuna_asr.tune.options import SearchOptions

if TYPE_CHECKING:
    from optuna_asr.tune.trial import Outcome

T = TypeVar("T")

# Names and reasons come from users, so none of it is read as markup.
PLAIN: dict[str, Any] = {"markup": False, "emoji": False, "highlight": False}
_LAST_LINES = 6
_stderr = Console(stderr=True, **PLAIN)


def say(text: str) -> None:
    _stderr.print(text, soft_wrap=True)


@contextlib.contextmanager
def _live(render: Callable[[], RenderableType]) -> Iterator[None]:
    if not _stderr.is_terminal:
        yield
        return
    with Live(console=_stderr, get_renderable=render, transient=True, redirect_stdout=False):
        yield


def activity(
    title: str, ledger: Ledger, live: bool = True
) -> contextlib.AbstractContextManager[None]:
    """Show what one evaluation is doing, for as long as the ``with`` block lasts."""
    return _live(lambda: f"{title}: {ledger.activity}") if live else contextlib.nullcontext()


def counted(items: Iterable[T], title: str, total: int) -> Iterable[T]:
    """Pass ``items`` on, with a bar in a terminal that shows how many have come."""
    return track(
        items, title, total, console=_stderr, transient=True, disable=not _stderr.is_terminal
    )


def last_lines(log: Path) -> str:
    """Return the end of a log, and its path."""
    text = ""
    with contextlib.suppress(OSError), log.open("rb") as file:
        file.seek(max(log.stat().st_size - 4000, 0))
        text = re.sub(
            r"\x1b\[[\d;]*\w|[\x00-\x08\x0e-\x1f]", "", file.read().decode(errors="replace")
        )
    lines = [f"  | {line[:200]}" for line in text.splitlines() if line.strip()]
    return "\n".join([*lines[-_LAST_LINES:], f"  Log: {log}"])


class Progress(contextlib.ExitStack):
    """Prints a line for each finished trial; a terminal also gets a bar and the running trials."""

    def __init__(
        self,
        options: SearchOptions,
        done: int,
        budget_left: Callable[[], float],
        best: Callable[[], float],
    ) -> None:
        super().__init__()
        self._options, self._budget_left = options, budget_left
        self._before = self._done = done
        self._best = best
        self._began = self._last = time.monotonic()
        self._running: dict[int, Ledger] = {}

    def __enter__(self) -> "Progress":
        self.enter_context(_live(self._render))
        return self

    def started(self, number: int, ledger: Ledger) -> None:
        self._running[number] = ledger

    def finished(
        self, trial: int, params: Mapping[str, Any], outcome: "Outcome", cost: float, log: Path
    ) -> None:
        del self._running[trial]
        self._done, self._last = self._done + (not outcome.interrupted), time.monotonic()
        if outcome.dev:
            what = f"dev WER {outcome.dev['wer']:.2f}%"
        else:
            what = "cut" if outcome.state.name == "PRUNED" else "failed"
        values = " ".join(f"{name}={number(value)}" for name, value in params.items())
        status = "" if _stderr.is_terminal else f"  [{self._status()}]"
        say(f"Trial {trial}: {what}, cost {cost:.1f} s, {values}{status}")
        if outcome.reason:
            say(f"  {outcome.reason}")
        if what == "failed" and not outcome.interrupted:
            say(last_lines(log))

    def _seconds_left(self) -> float:
        left, trials, ran = self._budget_left(), self._options.trials, self._done - self._before
        if trials and ran:
            end = self._last + (self._last - self._began) / ran * (trials - self._done)
            left = min(left, max(end - time.monotonic(), 0))
        return left

    def _status(self) -> str:
        trials, left = self._options.trials, self._seconds_left()
        parts = [
            f"{self._done}/{trials} trials" if trials else f"{self._done} trials",
            f"best dev WER {self._best():.2f}%" if math.isfinite(self._best()) else "",
            f"{timedelta(seconds=round(left))} left" if math.isfinite(left) else "",
        ]
        return ", ".join(filter(None, parts))

    def _render(self) -> RenderableType:
        trials, budget = self._options.trials, self._options.budget
        share = max(
            self._done / (trials or math.inf), 1 - self._budget_left() / budget if budget else 0
        )
        line = Table.grid(padding=(0, 1))
        line.add_row(ProgressBar(1, share, width=24), self._status())
        running = self._running.copy().items()
        return Group(line, *(f"  trial {number}: {ledger.activity}" for number, ledger in running))


def number(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
