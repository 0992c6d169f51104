"""A report's words and tables, which the terminal and the page both show."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from optuna_asr.tune.display import number

if TYPE_CHECKING:
    from optuna_asr.report.findings import Findings

_ROWS = 10


@dataclass(frozen=True)
class Section:
    """The first of ``table``'s rows is its header. ``chart`` names a figure for the page."""

    title: str
    text: str = ""
    table: list[list[str]] = field(default_factory=list)
    code: str = ""
    chart: str = ""


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def title(result: Mapping[str, Any], running: int = 0) -> str:
    counts = {**result["trials"], **({"running": running} if running else {})}
    return f"Study {result['study']}: " + ", ".join(f"{n} {state}" for state, n in counts.items())


def start_and_best(result: Mapping[str, Any]) -> list[list[str]]:
    roles = [role for role in ("start", "best") if result[role]]
    systems = {f"{role} (trial {result[role]['trial']})": result[role] for role in roles}
    return side_by_side(systems, result["corpus"]) if systems else []


def side_by_side(systems: Mapping[str, Mapping[str, Any]], corpus: str | None) -> list[list[str]]:
    """List scores, metrics and parameters. Of two systems, only the parameters that differ."""
    *_, last = own = list(systems.values())
    rows = [["", *systems]]
    for split, value in (("dev", "value"), ("test", "test_value")):
        label = f"{split} WER" + f" on {corpus}" * bool(corpus)
        if "value" not in last:
            rows.append([label, *(_errors(x[split]) for x in own)])
            for name in (last[split] or {}).get("conditions", ()):
                parts = (x[split] and x[split]["conditions"][name] for x in own)
                rows.append([f"  {name}", *map(_errors, parts)])
            if split == "test" and "test_alone" in last:
                alone = (_errors(x.get("test_alone")) for x in own)
                rows.append([f"{label}, each file alone", *alone])
        elif last[value] is not None:
            rows.append([label, *(_percent(x[value]) for x in own)])
    for name in last["metrics"]:
        rows.append([name, *(number(x["metrics"].get(name, "none")) for x in own)])
    values = {name: [x["params"].get(name) for x in own] for name in last["params"]}
    differing = {name: both for name, both in values.items() if len(set(both)) > 1}
    return rows + [[name, *map(number, both)] for name, both in (differing or values).items()]


def _percent(value: float | None) -> str:
    if value is None:
        return "none"
    return f"{value:.3g}" if 0 < abs(value) < 0.1 else f"{value:.2f}%"  # a fraction, or a loss


def _errors(score: Mapping[str, Any] | None) -> str:
    counts = f" ({score['errors']}/{score['words']})" if score and "words" in score else ""
    return f"{score['wer']:.2f}%{counts}" if score else "none"


def sections(found: "Findings") -> list[Section]:
    verdict = Section(
        "Is the winner better than the start?", found.verdict, start_and_best(found.result)
    )
    parts = _progress, _parameters, _front, _time, _failures, _winner
    return [verdict, *(section for part in parts for section in part(found))]


def _progress(found: "Findings") -> Iterator[Section]:
    rows, best = [], math.inf
    for point in found.progress:
        if point.feasible and point.wer < best:
            rows.append([str(point.trial), duration(point.seconds), _percent(best := point.wer)])
    table = [["trial", "compute so far", "best dev WER"], *rows[:1], *rows[1:][1 - _ROWS :]]
    text = f"The trials computed for {duration(sum(found.seconds.values()))}."
    if found.progress:
        yield Section("Best WER against compute", text, table, chart="progress")


def _parameters(found: "Findings") -> Iterator[Section]:
    if not found.result["best"]:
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
    if len(front := found.result["front"]) < 2:
        return
    speed = "rtf" if "rtf" in front[0] else "seconds"
    table = [["trial", speed, "dev WER", "parameters"]]
    for x in front[:: math.ceil(len(front) / _ROWS)][:-1] + front[-1:]:
        params = " ".join(f"{name}={number(value)}" for name, value in x["params"].items())
        table.append([str(x["trial"]), number(x[speed]), _percent(x["wer"]), params])
    text = "No trial is both faster and more accurate than one of these."
    yield Section("WER against speed", text, table, chart="front")


def _time(found: "Findings") -> Iterator[Section]:
    if total := sum(found.seconds.values()):
        rows = [[name, duration(x), f"{x / total:.0%}"] for name, x in found.seconds.items()]
        cache, pruners = (duration(x) if x else "nothing" for x in found.saved.values())
        text = f"The cache saved {cache}, and the pruners {pruners}."
        yield Section("Where did the time go?", text, [["stage", "time", "share"], *rows[:_ROWS]])


def _failures(found: "Findings") -> Iterator[Section]:
    if rows := [[reason, str(count)] for reason, count in found.reasons.items()]:
        yield Section("Why trials gave no result", table=[["reason", "trials"], *rows])


def _winner(found: "Findings") -> Iterator[Section]:
    if rows := [[a or "(inserted)", b or "(deleted)", str(n)] for a, b, n in found.mistakes]:
        table = [["said", "heard", "times"], *rows[:_ROWS]]
        yield Section("The winner's commonest errors on dev", table=table)
    if found.rebuild:
        model = found.result["best"]["model"]
        text = f"Its model is in {model}. " * bool(model)
        text += "Put a new folder for {out}." * ("{out}" in found.rebuild)
        yield Section("Rebuild the winner", text.strip(), code=found.rebuild)
