"""Applying ``--set``, ``--space`` and ``--start`` to a recipe's parameters."""

import contextlib
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from optuna_asr.errors import InputError, unknown
from optuna_asr.flow import Limits, Parameter, Value
from optuna_asr.private_api import contains
from optuna_asr.tuner.spec.ranges import Interval, Range, range_of


@dataclass(frozen=True)
class Overrides:
    """What the user says of parameters: values that are ``fixed``, ranges, and start values."""

    fixed: Mapping[str, str] = field(default_factory=dict)
    space: Mapping[str, Range] = field(default_factory=dict)
    start: Mapping[str, str] = field(default_factory=dict)

    def check_names(self, known: list[str]) -> None:
        for name in [*self.fixed, *self.space, *self.start]:
            if name not in known:
                raise unknown("parameter", name, known)
        for name in self.space:
            if name in self.fixed:
                raise InputError(
                    f"--space {name}={self.space[name]}: {name} is already given by --set."
                )

    def apply(self, declared: Mapping[str, Parameter]) -> dict[str, Parameter]:
        """Return the parameters as changed. A start outside its new range moves into it."""
        parameters = dict(declared)
        for name, text in self.fixed.items():
            with _reported_as(f"--set {name}={text}"):
                value = _value(parameters[name], text)
                parameters[name] = replace(parameters[name], start=value, search=None)
        for name, given in self.space.items():
            with _reported_as(f"--space {name}={given}"):
                parameters[name] = _with_range(parameters[name], given)
        for name, text in self.start.items():
            with _reported_as(f"--start {name}={text}"):
                parameters[name] = _with_start(parameters[name], text)
        return parameters

    def inferred_parameters(self) -> dict[str, Parameter]:
        """Declare the parameters of a wrapped command, whose types follow how they are written.

        Each starts in the middle of its interval, or at its first choice.
        """
        parameters = {}
        for name, given in self.space.items():
            if isinstance(given, Interval):
                parameters[name] = _declare_interval(given)
            else:
                parameters[name] = _declare_choices(given.values)
        for name, text in self.fixed.items():
            parameters[name] = _declare_choices((text,))
        self.check_names(list(parameters))
        return self.apply(parameters)


@contextlib.contextmanager
def _reported_as(option: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(f"{option}: {error}.") from None


def _value(parameter: Parameter, text: str) -> Value:
    """Convert text to a value that the parameter allows."""
    allowed = parameter.allowed
    if not isinstance(allowed, Limits):
        return _choice(allowed, text.strip())
    if parameter.kind is str:
        return text
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number) or parameter.kind(number) != number:
        wanted = "a whole number" if parameter.kind is int else "a number"
        raise ValueError(f"{text!r} is not {wanted}")
    if not allowed.low <= number <= allowed.high:
        raise ValueError(f"{text} is not between {allowed.low:g} and {allowed.high:g}")
    return parameter.kind(number)


def _choice(choices: tuple[Value, ...], text: str) -> Value:
    """Find a choice by its spelling, in any letter case unless two differ only in that."""
    for choice in choices:
        if str(choice) == text:
            return choice
    for choice in choices:
        if str(choice).lower() == text.lower():
            return choice
    raise ValueError(f"{text!r} is not one of {', '.join(map(str, choices))}")


def _with_start(parameter: Parameter, text: str) -> Parameter:
    start = _value(parameter, text)
    if parameter.search is None:
        raise ValueError("it is not searched (add --space, or use --set)")
    if not contains(parameter.search, start):
        raise ValueError(f"it is outside the range {range_of(parameter.search)}")
    return replace(parameter, start=start)


def _with_range(parameter: Parameter, given: Range) -> Parameter:
    search: BaseDistribution
    if isinstance(given, Interval):
        search = _interval(parameter, given)
    else:
        choices = list(dict.fromkeys(_value(parameter, text) for text in given.values))
        if len(choices) < 2:
            raise ValueError("expected LOW:HIGH or several choices (to fix a value, use --set)")
        search = CategoricalDistribution(choices)
    return replace(parameter, start=nearest(search, parameter.start), search=search)


def _interval(parameter: Parameter, given: Interval) -> IntDistribution | FloatDistribution:
    if parameter.kind is str or not isinstance(parameter.allowed, Limits):
        raise ValueError("this parameter takes a list of choices, such as A,B")
    low = float(_value(parameter, given.low))
    high = float(_value(parameter, given.high))
    if low >= high:
        raise ValueError("LOW must be less than HIGH (to fix a value, use --set)")
    if given.log and low <= 0:
        raise ValueError("a log range must begin above 0")
    step = None
    if given.step is not None:
        step = float(_value(replace(parameter, allowed=Limits()), given.step))
        steps = (high - low) / step if step > 0 else 0
        if not 1 - 1e-9 < steps < 1e9 or not math.isclose(steps, round(steps)):
            raise ValueError("the step must lead from LOW to HIGH")
    if parameter.kind is int:
        return IntDistribution(int(low), int(high), log=given.log, step=int(step or 1))
    return FloatDistribution(low, high, log=given.log, step=step)


def nearest(search: BaseDistribution, value: Value) -> Value:
    """Return the value of a range that is nearest to ``value``. For text that is the first."""
    if isinstance(search, IntDistribution | FloatDistribution):
        number = min(max(float(value), search.low), search.high)
        if search.step is not None:
            steps = round((number - search.low) / search.step)
            number = min(round(search.low + steps * search.step, 12), search.high)
        return int(number) if isinstance(search, IntDistribution) else float(number)
    assert isinstance(search, CategoricalDistribution)
    choices = [choice for choice in search.choices if choice is not None]
    if isinstance(value, str):
        return value if value in choices else choices[0]
    return min(choices, key=lambda choice: abs(float(choice) - value))


def _declare_interval(given: Interval) -> Parameter:
    numbers = [given.low, given.high, given.step or "1"]
    kind = int if all(re.fullmatch(r"[-+]?\d+", text) for text in numbers) else float
    try:
        low = float(given.low)
        high = float(given.high)
        middle = math.sqrt(low * high) if given.log else (low + high) / 2
        start = round(middle) if kind is int else float(f"{middle:.6g}")
    except (ValueError, OverflowError):
        start = 0  # applying the range names its fault
    return Parameter(kind, start, search=None, allowed=Limits())


def _declare_choices(texts: tuple[str, ...]) -> Parameter:
    """Take them as numbers only if the program would get back what was typed: 007 is text."""
    kind: type = str
    if all(re.fullmatch(r"-?\d{1,15}", text) and str(int(text)) == text for text in texts):
        kind = int
    elif all(re.fullmatch(r"-?\d{1,15}\.\d+", text) and str(float(text)) == text for text in texts):
        kind = float
    return Parameter(kind, kind(texts[0] if texts else 0), search=None, allowed=Limits())


def describe(parameter: Parameter) -> Value:
    """Return a parameter's range as ``--space`` reads it, or its fixed value."""
    return str(range_of(parameter.search)) if parameter.search else parameter.start


def describe_allowed(parameter: Parameter) -> str:
    """Say which values ``--set`` takes."""
    allowed = parameter.allowed
    if not isinstance(allowed, Limits):
        return ", ".join(map(str, allowed))
    if parameter.kind is str:
        return "any text"
    interval = f"{allowed.low:g} to {allowed.high:g}"
    return f"{interval}, whole" if parameter.kind is int else interval
