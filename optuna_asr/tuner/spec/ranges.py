"""Ranges as users write them: the one parser, and its inverse.

A range keeps its values as text, because only the parameter knows their type.
"""

import csv
import io
import re
from dataclasses import dataclass
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from optuna_asr.errors import InputError, unknown

_INTERVAL = re.compile(r"(?P<low>[-+.\d][^:,]*):(?P<high>[-+.\d\s][^:,]*)(:(?P<scale>.*))?")
_TABLE_KEYS = ("start", "low", "high", "log", "step", "choices")


@dataclass(frozen=True)
class Interval:
    """The numbers from ``low`` to ``high``: all, on a log scale, or in steps."""

    low: str
    high: str
    log: bool = False
    step: str | None = None

    def __str__(self) -> str:
        text = f"{self.low}:{self.high}"
        if self.log:
            text += ":log"
        if self.step is not None:
            text += f":step={self.step}"
        return text


@dataclass(frozen=True)
class Choices:
    """A list of values. In text they are a row of CSV, so a value with commas stands in quotes."""

    values: tuple[str, ...]

    def __str__(self) -> str:
        row = io.StringIO()
        csv.writer(row, lineterminator="").writerow(self.values)
        return row.getvalue()


Range = Interval | Choices


def parse_range(name: str, given: Any) -> Range:
    """Read a range from ``--space``'s text, a study file's list or table, or a distribution."""
    if isinstance(given, Interval | Choices):
        return given
    if isinstance(given, BaseDistribution):
        return range_of(given)
    if isinstance(given, list | tuple):
        return Choices(tuple(value_text(name, choice) for choice in given))
    if isinstance(given, dict):
        return _from_table(name, given)
    return _from_text(name, value_text(name, given).strip())


def value_text(name: str, value: Any) -> str:
    """Return a parameter's value as the command line would have it."""
    if hasattr(value, "item") and getattr(value, "ndim", None) == 0:  # one of NumPy's numbers
        value = value.item()
    if type(value) not in (int, float, str):
        raise InputError(f"{name} must be a number or text, not {value!r}.")
    return str(value)


def range_of(distribution: BaseDistribution) -> Range:
    if isinstance(distribution, CategoricalDistribution):
        return Choices(tuple(map(str, distribution.choices)))
    if not isinstance(distribution, IntDistribution | FloatDistribution):
        raise InputError(f"Cannot search over {distribution!r}.")
    usual_step = 1 if isinstance(distribution, IntDistribution) else None
    return Interval(
        low=str(distribution.low),
        high=str(distribution.high),
        log=distribution.log,
        step=None if distribution.step == usual_step else f"{distribution.step:.15g}",
    )


def _from_text(name: str, text: str) -> Range:
    interval = _INTERVAL.fullmatch(text)
    if interval is None:
        try:
            row = next(csv.reader([text], skipinitialspace=True), [])
        except csv.Error as error:
            raise InputError(f"--space {name}={text[:200]}: {error}.") from None
        return Choices(tuple(value.strip() for value in row))
    low = interval["low"].strip()
    high = interval["high"].strip()
    if interval["scale"] is None:
        return Interval(low, high)
    scale = interval["scale"].strip().lower()
    if scale == "log":
        return Interval(low, high, log=True)
    if step := re.fullmatch(r"step\s*=\s*(\S+)", scale):
        return Interval(low, high, step=step[1])
    raise InputError(f"--space {name}={text}: only ':log' or ':step=N' may follow LOW:HIGH.")


def _from_table(name: str, table: dict[str, Any]) -> Range:
    for key in table:
        if key not in _TABLE_KEYS:
            raise unknown(f"key of {name}", key, _TABLE_KEYS)
    keys = table.keys() - {"start"}
    if keys == {"choices"} and isinstance(table["choices"], list | tuple):
        return parse_range(name, table["choices"])
    log = table.get("log", False)
    has_both_ends = keys - {"log", "step"} == {"low", "high"}
    if not has_both_ends or not isinstance(log, bool) or (log and "step" in table):
        raise InputError(f"{name} needs low, high and perhaps log = true or step, or choices.")
    return Interval(
        low=value_text(name, table["low"]),
        high=value_text(name, table["high"]),
        log=log,
        step=value_text(name, table["step"]) if "step" in table else None,
    )
