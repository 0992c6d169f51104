"""Reading the values of options: times, sizes, commands and ``NAME=VALUE`` pairs."""

import math
import re
import shlex
import shutil
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Any

from optuna_asr.errors import InputError

_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_NUMBER = r"\d{1,9}(?:\.\d{1,9})?"
_TIME = rf"({_NUMBER})\s*(s|min|m|h|d)"


def parse_duration(option: str, given: str | float | timedelta) -> float:
    """Return the seconds in ``90``, ``90s``, ``10m``, ``1.5h``, ``1h30m`` or ``2d``."""
    if isinstance(given, timedelta):
        given = given.total_seconds()
    text = f"{given:.6f}" if type(given) in (int, float) else str(given).strip().lower()
    if re.fullmatch(_NUMBER, text):
        text += "s"
    seconds = sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(_TIME, text))
    if not re.fullmatch(rf"({_TIME}\s*)+", text) or seconds <= 0:
        raise InputError(
            f"{option} {given}: expected a time above zero, such as 90s, 10m or 1h30m."
        )
    return seconds


def parse_size(option: str, given: Any) -> float:
    """Return the bytes in ``500M``, ``20 GB`` or ``1.5TiB``."""
    match = re.fullmatch(rf"({_NUMBER})\s*([kmgt])(i?)b?", str(given).strip().lower())
    if not match or not float(match[1]):
        raise InputError(f"{option} {given}: expected a size above zero, such as 500M or 20G.")
    amount, prefix, binary = match.groups()
    return float(amount) * (1024 if binary else 1000) ** (1 + "kmgt".index(prefix))


def parse_pairs(option: str, given: Any, form: str) -> dict[str, Any]:
    """Return a mapping as it is, or that of a list of texts of the ``form`` NAME=VALUE."""
    if isinstance(given, Mapping):
        return dict(given)
    if isinstance(given, str):
        given = [given]
    if not isinstance(given, list | tuple):
        raise InputError(f"{option} {given!r}: expected a value for each name.")
    pairs = {}
    for item in given:
        name, _, text = (part.strip() for part in str(item).partition("="))
        if not name or not text:
            raise InputError(f"{option} {item}: expected {form}.")
        if name in pairs:
            raise InputError(f"{option} {item}: {name} is already given by {option}.")
        pairs[name] = text
    return pairs


def parse_limit(name: str, given: Any) -> float:
    try:
        limit = float(given)
    except (TypeError, ValueError):
        limit = math.nan
    if isinstance(given, bool) or not math.isfinite(limit):
        raise InputError(f"--at-most {name}={given}: expected NAME=NUMBER, such as rtf=0.05.")
    return limit


def parse_launcher(given: Any) -> list[str]:
    """Return the words of a launcher's command, which must exist and wait for its job."""
    text = shlex.join(map(str, given)) if isinstance(given, list | tuple) else str(given)
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise InputError(f"--launcher {text}: {error}.") from None
    if words and not shutil.which(words[0]):
        raise InputError(f"--launcher {text}: no such program as {words[0]}.")
    if words and Path(words[0]).name in ("sbatch", "qsub"):
        raise InputError(f"--launcher {text}: it must wait for its job, as srun and qrsh do.")
    return words
