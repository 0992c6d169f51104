"""Showing a running study: a line for each finished trial, what is running, and the time left."""

import contextlib
import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

from optuna.trial import TrialState
from rich.console import Group, RenderableType
from rich.progress_bar import ProgressBar
from rich.table import Table

from optuna_asr.flow import Value
from optuna_asr.terminal import Terminal, assignments, percent
from optuna_asr.tuner.spec.options import StudySpec
from optuna_asr.tuner.trials.logs import quoted_end
from optuna_asr.tuner.trials.outcome import Outcome
from optuna_asr.tuner.trials.stage_times import StageTimes, clock

_QUIET_SECONDS = 30.0  # after which a pipe gets a line on what is running


@contextlib.contextmanager
def activity(title: str, times: StageTimes, terminal: Terminal) -> Iterator[Callable[[], None]]:
    """Show what one evaluation is doing. Call the function that this yields now and then."""
    last_line = time.monotonic()

    def render() -> str:
        return f"{title}: {times.activity}"

    def refresh() -> None:
        nonlocal last_line
        if not terminal.is_live and time.monotonic() - last_line > _QUIET_SECONDS:
            terminal.say(render())
            last_line = time.monotonic()

    with terminal.live(render):
        yield refresh


def repeat_seconds(times: StageTimes, dependencies: dict[str, set[str]], wall: float) -> float:
    """Return how long another trial like this one would take, with the cache as it is now.

    Stages that no parameter changes are never computed again. If the trial found all its own
    stages in the cache, it is no guide to a new point, and their recorded times are taken.
    """
    shared = [stage.latest for key, stage in times.stages.items() if dependencies.get(key) == set()]
    own = [stage.latest for key, stage in times.stages.items() if dependencies.get(key) != set()]
    if all(event.cached for event in own):
        return sum(event.seconds for event in own)
    computed = sum(event.seconds for event in own if not event.cached)
    if any(not event.cached for event in shared):
        return computed
    # Starting a process takes little. More wall time than that was a pause, or a wait.
    return min(wall, 1.5 * computed + 1.0)


@dataclass(frozen=True)
class _Running:
    times: StageTimes
    began: float


class Progress:
    """A terminal gets a bar and the running trials. A pipe gets those as a line now and then.

    Attributes:
        done: The trials that count towards ``--trials``.
        best: The lowest dev WER so far.
    """

    def __init__(
        self,
        spec: StudySpec,
        terminal: Terminal,
        done: int,
        best: float,
        budget_left: Callable[[], float],
    ) -> None:
        self.done = done
        self.best = best
        self._spec = spec
        self._terminal = terminal
        self._budget_left = budget_left
        self._running: dict[int, _Running] = {}
        self._trial_seconds: list[float] = []
        self._last_line = time.monotonic()

    def shown(self) -> contextlib.AbstractContextManager[None]:
        return self._terminal.live(self._render)

    def refresh(self) -> None:
        if not self._terminal.is_live and time.monotonic() - self._last_line > _QUIET_SECONDS:
            for line in self._running_lines():
                self._say(f"{line}  [{self._status()}]")

    def started(self, number: int, times: StageTimes) -> None:
        self._running[number] = _Running(times, time.monotonic())

    def finished(
        self,
        number: int,
        params: dict[str, Value],
        outcome: Outcome,
        dependencies: dict[str, set[str]],
        log: Path,
    ) -> None:
        running = self._running.pop(number)
        if not outcome.interrupted:
            self.done += 1
            wall = time.monotonic() - running.began
            self._trial_seconds.append(repeat_seconds(running.times, dependencies, wall))

        cost = f"cost {running.times.cost:.1f} s"
        if outcome.evaluation:
            summary = f"dev WER {percent(outcome.evaluation.dev.wer)}, {cost}"
        elif outcome.interrupted:
            summary = "stopped"
        else:
            summary = f"cut, {cost}" if outcome.state == TrialState.PRUNED else f"failed, {cost}"
        status = "" if self._terminal.is_live else f"  [{self._status()}]"
        self._say(f"Trial {number}: {summary}, {assignments(params)}{status}")
        if outcome.reason:
            self._say(f"  {outcome.reason}")
        if outcome.state == TrialState.FAIL and not outcome.interrupted:
            self._say(quoted_end(log))

    def seconds_left(self) -> float:
        """Estimate the time to the end of the search. It is infinite while nothing is known."""
        trials = self._spec.max_trials
        if not trials or not self._trial_seconds:
            return self._budget_left()
        each = mean(self._trial_seconds)
        now = time.monotonic()
        running = [
            max(each - (now - trial.began), trial.times.least_seconds_left)
            for trial in list(self._running.values())
        ]
        to_begin = max(trials - self.done - len(running), 0)
        shared_out = (to_begin * each + sum(running)) / self._spec.workers
        longest = max([*running, each if to_begin else 0.0])
        return min(max(shared_out, longest), self._budget_left())

    def _say(self, line: str) -> None:
        self._terminal.say(line)
        self._last_line = time.monotonic()

    def _status(self) -> str:
        trials = self._spec.max_trials
        parts = [f"{self.done}/{trials} trials" if trials else f"{self.done} trials"]
        if math.isfinite(self.best):
            parts.append(f"best dev WER {percent(self.best)}")
        if math.isfinite(left := self.seconds_left()):
            parts.append(f"{clock(left)} left")
        return ", ".join(parts)

    def _running_lines(self) -> list[str]:
        running = list(self._running.items())
        return [f"  trial {number}: {trial.times.activity}" for number, trial in running]

    def _render(self) -> RenderableType:
        share = self.done / (self._spec.max_trials or math.inf)
        if self._spec.budget:
            share = max(share, 1 - self._budget_left() / self._spec.budget)
        line = Table.grid(padding=(0, 1))
        line.add_row(ProgressBar(1, share, width=24), self._status())
        return Group(line, *self._running_lines())
