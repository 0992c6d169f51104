"""The terminal: live progress on standard error, results on standard output."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator, Mapping
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich import box
from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from optuna_asr.tune.ledger import Ledger
from optuna_asr.tune.options import SearchOptions

if TYPE_CHECKING:
    from optuna_asr.tune.trial import Outcome

# Names and reasons come from users, so none of it is read as markup.
_PLAIN: dict[str, Any] = {"markup": False, "emoji": False, "highlight": False}
_stderr = Console(stderr=True, **_PLAIN)


def say(text: str) -> None:
    _stderr.print(text, soft_wrap=True)


@contextlib.contextmanager
def _live(render: Callable[[], RenderableType]) -> Iterator[None]:
    if not _stderr.is_terminal:
        yield
        return
    with Live(console=_stderr, get_renderable=render, transient=True, redirect_stdout=False):
        yield


def activity(title: str, ledger: Ledger) -> contextlib.AbstractContextManager[None]:
    """Show what one evaluation is doing, for as long as the ``with`` block lasts."""
    return _live(lambda: f"{title}: {ledger.activity}")


class Progress(contextlib.ExitStack):
    """Prints a line for each finished trial; a terminal also gets a bar and the running trials."""

    def __init__(
        self,
        options: SearchOptions,
        done: int,
        best: float | None,
        budget_left: Callable[[], float],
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
        self, number: int, params: Mapping[str, Any], outcome: "Outcome", cost: float, log: Path
    ) -> float | None:
        """Print the trial's line, and return the best dev WER so far."""
        del self._running[number]
        self._done, self._last = self._done + (not outcome.interrupted), time.monotonic()
        if outcome.dev:
            wer = outcome.dev["wer"]
            self._best = wer if self._best is None else min(self._best, wer)
            what = f"dev WER {wer:.2f}%"
        else:
            what = "cut" if outcome.state.name == "PRUNED" else "failed"
        values = " ".join(f"{name}={_number(value)}" for name, value in params.items())
        status = "" if _stderr.is_terminal else f"  [{self._status()}]"
        say(f"Trial {number}: {what}, cost {cost:.1f} s, {values}{status}")
        if outcome.reason:
            say(
                f"  {outcome.reason}"
                + f" Log: {log}" * (what == "failed" and not outcome.interrupted)
            )
        return self._best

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
            f"best dev WER {self._best:.2f}%" if self._best is not None else "",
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


def show_system(result: dict[str, Any]) -> None:
    _show({"value": result}, result["corpus"], "Result")


def show_study(result: dict[str, Any]) -> None:
    counts = ", ".join(f"{count} {state}" for state, count in result["trials"].items())
    systems = {
        f"{role} (trial {result[role]['trial']})": result[role] for role in ("start", "best")
    }
    _show(systems, result["corpus"], f"Study {result['study']}: {counts}")


def _show(systems: dict[str, dict[str, Any]], corpus: str | None, title: str) -> None:
    table = Table("", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in systems:
        table.add_column(heading, justify="right")
    *_, last = systems.values()
    for name in last["params"]:
        table.add_row(name, *(_number(system["params"][name]) for system in systems.values()))
    table.add_section()
    for split in ("dev", "test"):
        scores = [system[split] for system in systems.values()]
        label = f"{split} WER" + f" on {corpus}" * bool(corpus)
        table.add_row(label, *map(_errors, scores), style="bold")
        for name in (last[split] or {}).get("conditions", ()):
            table.add_row(f"  {name}", *(_errors(s and s["conditions"][name]) for s in scores))
    stdout = Console(**_PLAIN)
    stdout.print(f"\n{title}\n", soft_wrap=True)
    stdout.print(table)
    if last["model"]:
        stdout.print(f"\nModel: {last['model']}", soft_wrap=True)


def _errors(score: Mapping[str, Any] | None) -> str:
    return f"{score['wer']:.2f}% ({score['errors']}/{score['words']})" if score else "none"


def _number(value: Any) -> str:
    return f"{value:.4g}" if isinstance(value, float) else str(value)
