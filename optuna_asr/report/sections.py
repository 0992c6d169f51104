"""A report's words and tables, which the terminal and the page both show."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING

from optuna_asr.terminal import assignments, duration, number, percent, plural
from optuna_asr.tuner.results import SplitScore, StudyResult, System

if TYPE_CHECKING:
    from optuna_asr.report.findings import Findings, Setback

Table = list[list[str]]
TEXT_COLUMNS = ("parameters", "heard", "status", "last run")  # aligned left
_ROWS = 10
_MAX_FAILURES = 30


@dataclass(frozen=True)
class Entry:
    """A sentence, with lines of a log below it."""

    text: str
    lines: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Section:
    """The first of ``table``'s rows is its header. ``chart`` names a figure for the page."""

    title: str
    text: str = ""
    table: Table = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    code: str = ""
    chart: str = ""


def title(result: StudyResult) -> str:
    always = ("complete", "pruned", "failed")
    counts = [f"{n} {kind}" for kind, n in asdict(result.trials).items() if n or kind in always]
    return f"Study {result.study.study_name}: {', '.join(counts)}"


def limits(result: StudyResult) -> str:
    return " and ".join(f"{name} at most {limit:g}" for name, limit in result.limits.items())


def start_and_best(result: StudyResult) -> Table:
    """List the two side by side, with the searched parameters in which they differ."""
    searched = result.searched
    start = result.start
    best = result.best
    if start and best and start.trial == best.trial:
        systems = {f"start and best (trial {best.trial})": best}
    else:
        roles = {"start": start, "best": best}
        systems = {f"{role} (trial {x.trial})": x for role, x in roles.items() if x}
    if not systems:
        return []
    differing = [name for name in searched if len({x.params[name] for x in systems.values()}) > 1]
    if result.baseline:
        systems = {"baseline": result.baseline} | systems
    return side_by_side(systems, result.corpus, differing or searched, result.limits)


def side_by_side(
    systems: Mapping[str, System],
    corpus: str | None,
    parameters: Sequence[str],
    at_most: Mapping[str, float],
) -> Table:
    """List the scores, the metrics and some ``parameters``, with a column for each system."""
    columns = list(systems.values())
    on = f" on {corpus}" if corpus else ""
    rows = [["", *systems]]
    rows += _score_rows(f"dev WER{on}", [system.dev for system in columns])
    rows += _score_rows(f"test WER{on}", [system.test for system in columns])
    rows += _score_rows(f"test WER{on}, each file alone", [x.test_alone for x in columns])
    for name in columns[-1].metrics:
        limit = at_most.get(name, math.inf)
        label = f"{name} (at most {limit:g})" if name in at_most else name
        rows.append([label, *(_metric(system.metrics.get(name), limit) for system in columns)])
    for name in parameters:
        rows.append([name, *(number(x.params[name]) if x.params else "" for x in columns)])
    return rows


def on_baseline(system: System) -> str:
    """Say what the baseline of the best system is, and which of the two is exported."""
    baseline = system.baseline
    assert baseline
    what = "The baseline is the model as it comes, scored without regard to its spelling."
    if system.baseline_wins:
        return f"{what} Fine-tuning did not beat it on dev, so it is what is exported."
    if baseline.test and system.test and baseline.test.wer:
        change = system.test.wer / baseline.test.wer - 1
        direction = "lower" if change <= 0 else "higher"
        return f"{what} After fine-tuning, test WER is {abs(change):.0%} {direction}."
    return what


def _score_rows(label: str, scores: Sequence[SplitScore | None]) -> Table:
    known = [score for score in scores if score]
    if not known:
        return []
    rows = [[label, *map(_errors, scores)]]
    for name in known[-1].conditions:
        parts = [score.conditions.get(name) if score else None for score in scores]
        rows.append([f"  {name}", *map(_errors, parts)])
    return rows


def _errors(score: SplitScore | None) -> str:
    if score is None:
        return "none"
    if score.words is None:
        return percent(score.wer)
    return f"{score.wer:.2f}% ({score.errors}/{score.words})"


def _metric(value: float | None, limit: float) -> str:
    if value is None:
        return "none"
    return f"{number(value)}, over the limit" if value > limit else number(value)


def sections(found: "Findings") -> Iterator[Section]:
    table = start_and_best(found.result)
    yield Section("Is the winner better than the start?", found.verdict, table)
    if found.result.best and found.result.baseline:
        text = on_baseline(found.result.best)
        if found.change_from_baseline:
            text += f" The winner differs from it on test by {found.change_from_baseline}."
        yield Section("Is the winner better than the model as it comes?", text)
    yield from _limits(found)
    yield from _revisions(found)
    yield from _failures(found)
    yield from _progress(found)
    yield from _parameters(found)
    yield from _front(found)
    yield from _time(found)
    yield from _pruned(found)
    yield from _winner(found)


def _limits(found: "Findings") -> Iterator[Section]:
    result = found.result
    if not result.limits:
        return
    over = [setback.trial for setback in found.over_limits]
    text = f"The winner must have {limits(result)}. "
    if over:
        noun = "trial" if len(over) == 1 else "trials"
        text += f"Over a limit, and so unable to win: {noun} {_numbers(over)}."
    else:
        text += "No trial is over a limit."
    yield Section("Limits", text)


def _revisions(found: "Findings") -> Iterator[Section]:
    outdated = found.result.trials.outdated
    changes = [f"Then {'; '.join(revision)}." for revision in found.revisions if revision]
    if changes or outdated:
        text = "All its trials still compete."
        if outdated:
            text = f"This report leaves out {plural(outdated, 'outdated trial')}, which cannot win."
        entries = [Entry(change) for change in changes[-_ROWS:]]
        yield Section("How the study has changed", text, entries=entries)


def _failures(found: "Findings") -> Iterator[Section]:
    if not found.failures:
        return
    entries = []
    for failure in found.failures[:_MAX_FAILURES]:
        log = [f"Log: {failure.log}"] if failure.log else []
        text = f"Trial {failure.trial}, {assignments(failure.params)}: {failure.reason}"
        entries.append(Entry(text, failure.last_lines + log))
    if more := [failure.trial for failure in found.failures[_MAX_FAILURES:]]:
        entries.append(Entry(f"These failed too, and --json says why: {_numbers(more)}."))
    yield Section("Failed trials", entries=entries)


def _pruned(found: "Findings") -> Iterator[Section]:
    by_kind: dict[str, list[Setback]] = defaultdict(list)
    for setback in found.pruned:
        by_kind["".join(c for c in setback.reason if c.isalpha())].append(setback)
    entries = []
    for first, *others in by_kind.values():
        text = f"Trial {first.trial}, {assignments(first.params)}: {first.reason}"
        if others:
            text += f" Likewise: {_numbers([setback.trial for setback in others])}."
        entries.append(Entry(text))
    if entries:
        yield Section("Pruned trials", entries=entries)


def _numbers(trials: Sequence[int]) -> str:
    shown = ", ".join(map(str, trials[:50]))
    return f"{shown} and {len(trials) - 50} more" if len(trials) > 50 else shown


def _progress(found: "Findings") -> Iterator[Section]:
    if not found.progress:
        return
    rows = []
    best = math.inf
    for point in found.progress:
        if point.feasible and point.wer < best:
            best = point.wer
            rows.append([str(point.trial), duration(point.seconds), percent(best)])
    first_and_latest = rows[:1] + rows[1:][1 - _ROWS :]
    table = [["trial", "compute so far", "best dev WER"], *first_and_latest] if rows else []
    text = f"The trials computed for {duration(sum(found.seconds.values()))}."
    yield Section("Best WER against compute", text, table, chart="progress")


def _parameters(found: "Findings") -> Iterator[Section]:
    if not found.result.best:
        return
    heading = "Which parameters mattered?"
    if rows := [[name, f"{share:.0%}"] for name, share in found.importance.items()]:
        text = "Shares of how the best trials differ from the others."
        yield Section(heading, text, [["parameter", "share"], *rows])
    else:
        yield Section(heading, "It takes 8 complete trials, of different WERs, to tell.")
    text = "; ".join(found.on_bounds) + ". A wider --space may do better."
    yield Section("Is the best on a bound?", text if found.on_bounds else "No.")


def _front(found: "Findings") -> Iterator[Section]:
    front = found.result.front
    if len(front) < 2:
        return
    over = {setback.trial for setback in found.over_limits}
    table = [["trial", found.result.speed_metric, "dev WER", "parameters"]]
    evenly_spaced = front[:: math.ceil(len(front) / _ROWS)]
    for point in [*evenly_spaced[:-1], front[-1]]:
        trial = f"{point.trial} (over a limit)" if point.trial in over else str(point.trial)
        table.append([trial, number(point.speed), percent(point.wer), assignments(point.params)])
    text = "No trial is both faster and more accurate than one of these."
    yield Section("WER against speed", text, table, chart="front")


def _time(found: "Findings") -> Iterator[Section]:
    total = sum(found.seconds.values())
    if not total:
        return
    rows = [[name, duration(x), f"{x / total:.0%}"] for name, x in found.seconds.items()]
    saved = {name: duration(x) if x else "nothing" for name, x in found.saved.items()}
    text = f"The cache saved {saved['cache']}, and the pruners {saved['pruners']}."
    yield Section("Where did the time go?", text, [["stage", "time", "share"], *rows[:_ROWS]])


def _winner(found: "Findings") -> Iterator[Section]:
    rows = [
        [said or "(inserted)", heard or "(deleted)", str(count)]
        for said, heard, count in found.mistakes[:_ROWS]
    ]
    if rows:
        table = [["said", "heard", "times"], *rows]
        yield Section("The winner's commonest errors on dev", table=table)
    best = found.result.best
    if best and (found.rebuild or best.model):
        text = f"Its model is in {best.model}." if best.model else ""
        yield Section("Rebuild the winner", text, code=found.rebuild or "")
