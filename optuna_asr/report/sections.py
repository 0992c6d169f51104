"""A report's words and tables, which the terminal and the page both show."""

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
        elif last[value] is not None:
            rows.append([label, *(_percent(x[value]) for x in own)])
    for name in last["metrics"]:
        rows.append([name, *(number(x["metrics"].get(name, "none")) for x in own)])
    values = {name: [x["params"].get(name) for x in own] for name in last["params"]}
    differing = {name: both for name, both in values.items() if len(set(both)) > 1}
    return rows + [[name, *map(number, both)] for name, both in (differing or values).items()]


def _percent(value: float | None) -> str:
    return (
        "none" if value is None else f"{value:.2f}%" if not 0 < abs(value) < 0.1 else f"{value:.3g}"
    )


def _errors(score: Mapping[str, Any] | None) -> str:
    counts = f" ({score['errors']}/{score['words']})" if score and "words" in score else ""
    return f"{score['wer']:.2f}%{counts}" if score else "none"


def sections(found: "Findings") -> Iterator[Section]:
    result, total = found.result, sum(found.seconds.values())
    yield Section("Is the winner better than the start?", found.verdict, start_and_best(result))
    if found.progress:
        records, best = [], float("inf")
        for trial, seconds, wer, allowed in found.progress:
            if allowed and wer < best:
                records.append([str(trial), duration(seconds), _percent(best := wer)])
        table = [
            ["trial", "compute so far", "best dev WER"],
            *records[:1],
            *records[1:][1 - _ROWS :],
        ]
        yield Section(
            "Best WER against compute",
            f"The trials computed for {duration(total)}.",
            table,
            chart="progress",
        )
    if result["best"]:
        shares = [[name, f"{share:.0%}"] for name, share in found.importance.items()]
        text = (
            "Shares of how the best trials differ from the others."
            if shares
            else "It takes 8 complete trials, of different WERs, to tell."
        )
        yield Section(
            "Which parameters mattered?", text, [["parameter", "share"], *shares] * bool(shares)
        )
        text = (
            "; ".join(found.on_bounds) + ". A wider --space may do better."
            if found.on_bounds
            else "No: every value lies inside its range."
        )
        yield Section("Is the best on a bound?", text)
    if len(front := result["front"]) > 1:
        speed = "rtf" if "rtf" in front[0] else "seconds"
        shown = front[:: -(-len(front) // _ROWS)]
        rows = [
            [
                str(x["trial"]),
                number(x[speed]),
                _percent(x["wer"]),
                " ".join(f"{k}={number(v)}" for k, v in x["params"].items()),
            ]
            for x in shown[:-1] + front[-1:]
        ]
        text = "No trial is both faster and more accurate than one of these."
        yield Section(
            "WER against speed",
            text,
            [["trial", speed, "dev WER", "parameters"], *rows],
            chart="front",
        )
    if total:
        rows = [[name, duration(x), f"{x / total:.0%}"] for name, x in found.seconds.items()]
        cache, pruners = map(duration, found.saved.values())
        cut = f", and the pruners about {pruners}" * bool(found.saved["pruners"])
        text = f"The cache saved {cache}{cut or '. The pruners saved nothing'}."
        yield Section("Where did the time go?", text, [["stage", "time", "share"], *rows[:_ROWS]])
    if found.reasons:
        yield Section(
            "Why trials gave no result",
            table=[["reason", "trials"], *([x, str(n)] for x, n in found.reasons.items())],
        )
    if found.mistakes:
        rows = [
            [said or "(inserted)", heard or "(deleted)", str(n)]
            for said, heard, n in found.mistakes
        ]
        yield Section(
            "The winner's commonest errors on dev",
            table=[["said", "heard", "times"], *rows[:_ROWS]],
        )
    if found.rebuild:
        model = result["best"]["model"]
        yield Section(
            "Rebuild the winner", f"Its model is in {model}" if model else "", code=found.rebuild
        )
