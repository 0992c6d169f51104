"""The report as one HTML file that loads nothing."""

import io
import itertools
import math
import re
from pathlib import Path
from typing import NamedTuple

import jinja2
import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from optuna_asr.errors import InputError
from optuna_asr.report import sections
from optuna_asr.report.findings import Findings
from optuna_asr.tuner.study.catalogue import file_name

_SIGNATURE = '<meta name="generator" content="optuna-asr">'
_LINE = "#0b62c4"
_DOTS = "#8b97a6"
_OVER = "#c4420b"
_STYLE = {
    "svg.fonttype": "none",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
}


class _Dot(NamedTuple):
    """A trial in a chart."""

    x: float
    wer: float
    within_limits: bool


def write(findings: Findings, path: Path | None) -> Path:
    """Write the page. Only an earlier report is overwritten."""
    path = path or Path(file_name(findings.result.study.study_name) + ".html")
    if path.exists() and not _may_overwrite(path):
        raise InputError(f"{path} exists and is not a report. Name another file with --html.")
    shown = list(sections.sections(findings))
    charts = {"progress": _progress, "front": _front}
    template = jinja2.Environment(autoescape=True, trim_blocks=True).from_string(
        Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    )
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        drawn = {s.chart: _svg(charts[s.chart](findings)) for s in shown if s.chart}
    page = template.render(
        title=sections.title(findings.result),
        status=findings.status.sentence,
        sections=shown,
        charts=drawn,
        text_columns=sections.TEXT_COLUMNS,
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, encoding="utf-8")
    return path


def _may_overwrite(path: Path) -> bool:
    return not path.is_dir() and (
        not path.stat().st_size or _SIGNATURE.encode() in path.read_bytes()
    )


def _scatter(dots: list[_Dot], label: str) -> Axes:
    axes = Figure(figsize=(7.5, 3), layout="constrained").add_subplot()
    # A few disasters must not flatten the differences between the good trials.
    wers = sorted(dot.wer for dot in dots)
    lowest = wers[0]
    best_allowed = min((dot.wer for dot in dots if dot.within_limits), default=lowest)
    ceiling = max(lowest + 4 * (wers[len(wers) // 2] - lowest), dots[0].wer, best_allowed)
    top = math.inf
    if lowest < ceiling < wers[-1]:
        margin = 0.08 * (ceiling - lowest)
        top = ceiling + margin
        axes.set_ylim(lowest - margin, top)

    def draw(chosen: list[_Dot], marker: str, color: str, name: str) -> None:
        if chosen:
            x = [dot.x for dot in chosen]
            y = [min(dot.wer, top) for dot in chosen]
            axes.plot(x, y, marker, color=color, markersize=5, alpha=0.8, clip_on=False, label=name)

    visible = [dot for dot in dots if dot.wer <= top]
    draw([dot for dot in visible if dot.within_limits], "o", _DOTS, "a trial")
    draw([dot for dot in visible if not dot.within_limits], "x", _OVER, "over a limit")
    draw([dot for dot in dots if dot.wer > top], "^", _DOTS, "worse still")
    axes.set(xlabel=label, ylabel="dev WER (%)")
    axes.grid(alpha=0.25)
    return axes


def _time_unit(seconds: float) -> tuple[str, float]:
    if seconds < 300:
        return "seconds", 1
    return ("minutes", 60) if seconds < 18_000 else ("hours", 3600)


def _progress(findings: Findings) -> Axes:
    name, unit = _time_unit(findings.progress[-1].seconds)
    dots = [_Dot(point.seconds / unit, point.wer, point.feasible) for point in findings.progress]
    axes = _scatter(dots, f"{name} of compute")
    if allowed := [dot for dot in dots if dot.within_limits]:
        best = list(itertools.accumulate((dot.wer for dot in allowed), min))
        x = [dot.x for dot in allowed]
        axes.step(
            [*x, dots[-1].x], [*best, best[-1]], where="post", color=_LINE, label="the best so far"
        )
    axes.set_xlim(left=0)
    return axes


def _front(findings: Findings) -> Axes:
    result = findings.result
    label = "real-time factor" if result.speed_metric == "rtf" else "seconds of the dev stage"
    axes = _scatter([_Dot(*speed) for speed in findings.speeds], label)
    speeds = [point.speed for point in result.front]
    wers = [point.wer for point in result.front]
    axes.step(speeds, wers, where="post", color=_LINE, label="the front")
    return axes


def _svg(axes: Axes) -> str:
    """Return the figure's markup. No text of the user's is in it."""
    axes.legend(frameon=False, ncols=4, loc="lower right", bbox_to_anchor=(1, 1))
    assert isinstance(axes.figure, Figure)
    text = io.StringIO()
    unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    axes.figure.savefig(text, format="svg", metadata=unsigned)
    return re.sub(r"^.*?<svg ", '<svg role="img" ', text.getvalue(), count=1, flags=re.DOTALL)
