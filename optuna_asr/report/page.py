"""The report as one HTML file that loads nothing."""

import io
import itertools
import re
from pathlib import Path
from urllib.parse import quote

import jinja2
import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from optuna_asr.errors import InputError
from optuna_asr.report import sections
from optuna_asr.report.findings import Findings

_SIGNATURE = '<meta name="generator" content="optuna-asr">'
_LINE, _DOTS = "#0b62c4", "#8b97a6"
_STYLE = {
    "svg.fonttype": "none",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


def write(findings: Findings, path: Path | None) -> Path:
    """Write the page. Only an earlier report is overwritten."""
    path = path or Path(quote(findings.result["study"], "")[:200] + ".html")
    if path.is_dir() or (
        path.exists() and path.stat().st_size and _SIGNATURE.encode() not in path.read_bytes()
    ):
        raise InputError(f"{path} exists and is not a report. Name another file with --html.")
    shown = sections.sections(findings)
    charts = {"progress": _progress, "front": _front}
    template = jinja2.Environment(autoescape=True, trim_blocks=True).from_string(
        Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    )
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        drawn = {s.chart: _svg(charts[s.chart](findings)) for s in shown if s.chart}
    title = sections.title(findings.result, findings.running)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(template.render(title=title, sections=shown, charts=drawn), encoding="utf-8")
    return path


def _scatter(points: list[tuple[float, float]], label: str) -> Axes:
    axes = Figure(figsize=(7.5, 3), layout="constrained").add_subplot()
    x, wers = zip(*points, strict=True)
    axes.plot(x, wers, "o", color=_DOTS, markersize=4, alpha=0.7, label="a trial")
    # A few disasters must not flatten the differences between the good trials.
    ranked = sorted(wers)
    ceiling = max(ranked[0] + 4 * (ranked[len(ranked) // 2] - ranked[0]), wers[0])
    if ranked[0] < ceiling < ranked[-1]:
        margin = 0.08 * (ceiling - ranked[0])
        axes.set_ylim(ranked[0] - margin, ceiling + margin)
        above = [a for a, wer in points if wer > ceiling + margin]
        axes.plot(
            above,
            [ceiling + margin] * len(above),
            "^",
            color=_DOTS,
            clip_on=False,
            label="worse still" * bool(above),
        )
    axes.set(xlabel=label, ylabel="dev WER (%)")
    axes.grid(alpha=0.25)
    return axes


def _progress(findings: Findings) -> Axes:
    total = findings.progress[-1].seconds
    name, unit = (
        ("seconds", 1) if total < 300 else ("minutes", 60) if total < 18_000 else ("hours", 3600)
    )
    axes = _scatter([(x / unit, wer) for _, x, wer, _ in findings.progress], f"{name} of compute")
    if allowed := [(x / unit, wer) for _, x, wer, kept in findings.progress if kept]:
        x, wers = zip(*allowed, (total / unit, allowed[-1][1]), strict=True)
        axes.step(
            x,
            list(itertools.accumulate(wers, min)),
            where="post",
            color=_LINE,
            label="the best so far",
        )
    axes.set_xlim(left=0)
    return axes


def _front(findings: Findings) -> Axes:
    front = findings.result["front"]
    speed = "rtf" if "rtf" in front[0] else "seconds"
    axes = _scatter(
        findings.speeds, "real-time factor" if speed == "rtf" else "seconds of the dev stage"
    )
    axes.step(
        [x[speed] for x in front],
        [x["wer"] for x in front],
        "o-",
        where="post",
        color=_LINE,
        label="the front",
    )
    return axes


def _svg(axes: Axes) -> str:
    """Return the figure's markup. No text of the user's is in it."""
    axes.legend(frameon=False, ncols=3, loc="lower right", bbox_to_anchor=(1, 1))
    assert isinstance(axes.figure, Figure)
    text, unsigned = io.StringIO(), dict.fromkeys(("Creator", "Date", "Format", "Type"))
    axes.figure.savefig(text, format="svg", metadata=unsigned)
    return re.sub(r"^.*?<svg ", '<svg role="img" ', text.getvalue(), count=1, flags=re.DOTALL)
