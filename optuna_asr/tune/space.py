"""Applying ``--set``, ``--space`` and ``--start`` to a recipe's parameters."""

import contextlib
import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)

from optuna_asr.errors import InputError, unknown
from optuna_asr.flow import Limits, Parameter, Value


def assignments(names: Collection[str], **options: Sequence[str]) -> dict[str, tuple[str, str]]:
    """Return, for each parameter mentioned, the option that mentions it and the text given."""
    found: dict[str, tuple[str, str]] = {}
    for option, items in ((f"--{key}", items) for key, items in options.items()):
        for item in items:
            name, _, text = (part.strip() for part in item.partition("="))
            if not name or not text:
                form = "LOW:HIGH[:log] or NAME=A,B,C" if option == "--space" else "VALUE"
                raise InputError(f"{option} {item}: expected NAME={form}.")
            if name not in names:
                raise unknown("parameter", name, names)
            if name in found:
                raise InputError(f"{option} {item}: {name} is already given by {found[name][0]}.")
            found[name] = option, text
    return found


def override(
    parameters: Mapping[str, Parameter], given: Mapping[str, tuple[str, str]]
) -> dict[str, Parameter]:
    """Apply :func:`assignments`. A start value outside its new range moves to the nearest in it."""
    result = dict(parameters)
    for name, (option, text) in given.items():
        parameter = parameters[name]
        try:
            if option == "--set":
                result[name] = replace(parameter, start=_value(parameter, text), search=None)
            elif option == "--space":
                result[name] = _with_range(parameter, text)
            else:
                result[name] = _with_start(parameter, text)
        except ValueError as error:
            raise InputError(f"{option} {name}={text}: {error}.") from None
    return result


def _value(parameter: Parameter, text: str) -> Value:
    text, allowed = text.strip(), parameter.allowed
    if not isinstance(allowed, Limits):
        spellings = {str(choice).lower(): choice for choice in allowed}
        spellings |= {str(choice): choice for choice in allowed}
        if (choice := spellings.get(text, spellings.get(text.lower()))) is None:
            raise ValueError(f"{text!r} is not one of {', '.join(map(str, allowed))}")
        return choice
    if parameter.kind is str:
        return text
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not math.isfinite(number) or parameter.kind(number) != number:
        raise ValueError(f"{text!r} is not a {'whole ' * (parameter.kind is int)}number")
    if not allowed.low <= number <= allowed.high:
        raise ValueError(f"{text} is not between {allowed.low:g} and {allowed.high:g}")
    return parameter.kind(number)


def _with_start(parameter: Parameter, text: str) -> Parameter:
    start, search = _value(parameter, text), parameter.search
    if search is None:
        raise ValueError("it is not searched (add --space, or use --set)")
    with contextlib.suppress(ValueError):
        if search._contains(search.to_internal_repr(start)):
            return replace(parameter, start=start)
    raise ValueError(f"it is outside the range {describe(search)}")


def _with_range(parameter: Parameter, text: str) -> Parameter:
    search: BaseDistribution
    start = parameter.start
    if ":" in text and parameter.kind is not str and isinstance(parameter.allowed, Limits):
        first, second, *scale = text.split(":")
        third = ":".join(scale).strip().lower()
        log, stepped = third == "log", re.fullmatch(r"step\s*=\s*(\S+)", third)
        if scale and not (log or stepped):
            raise ValueError("only ':log' or ':step=N' may follow LOW:HIGH")
        low, high = (float(_value(parameter, end)) for end in (first, second))
        if low >= high:
            raise ValueError("LOW must be less than HIGH (to fix a value, use --set)")
        if log and low <= 0:
            raise ValueError("a log range must begin above 0")
        step = float(_value(replace(parameter, allowed=Limits()), stepped[1])) if stepped else None
        start = min(max(float(start), low), high)
        if step is not None:
            steps = (high - low) / step if step > 0 else 0
            if not 1 - 1e-9 < steps < 1e9 or not math.isclose(steps, round(steps)):
                raise ValueError("the step must lead from LOW to HIGH")
            start = min(round(low + step * round((start - low) / step), 12), high)
        if parameter.kind is int:
            search = IntDistribution(int(low), int(high), log=log, step=int(step or 1))
        else:
            search = FloatDistribution(low, high, log=log, step=step)
        start = parameter.kind(start)
    else:
        choices = list(dict.fromkeys(_value(parameter, choice) for choice in text.split(",")))
        if len(choices) < 2:
            raise ValueError("expected LOW:HIGH or several choices (to fix a value, use --set)")
        search = CategoricalDistribution(choices)
        if isinstance(start, str):
            start = start if start in choices else choices[0]
        else:
            start = min(choices, key=lambda choice: abs(float(choice) - float(parameter.start)))
    return replace(parameter, start=start, search=search)


def describe(search: BaseDistribution) -> str:
    """Write a range as ``--space`` reads it."""
    if isinstance(search, IntDistribution | FloatDistribution):
        unit = 1 if isinstance(search, IntDistribution) else None
        step = f":step={search.step:g}" if search.step != unit else ""
        return f"{search.low}:{search.high}{':log' * search.log}{step}"
    assert isinstance(search, CategoricalDistribution)
    return ",".join(map(str, search.choices))


def setting(parameter: Parameter) -> Value:
    """Return a parameter's range as text, or its fixed value."""
    return describe(parameter.search) if parameter.search else parameter.start


def describe_allowed(parameter: Parameter) -> str:
    """Say which values ``--set`` takes."""
    allowed = parameter.allowed
    if not isinstance(allowed, Limits):
        return ", ".join(map(str, allowed))
    if parameter.kind is str:
        return "any text"
    return f"{allowed.low:g} to {allowed.high:g}" + ", whole" * (parameter.kind is int)
