"""How a study searches and when it ends."""

import math
import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from optuna_asr.errors import InputError, unknown

SAMPLERS = ("gp-ei", "cma-es", "plain-cma-es", "tpe", "random")
DEFAULT_TRIALS = 10
_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_AMOUNT = r"(\d{1,9}(?:\.\d{1,9})?)\s*(s|min|m|h|d)"


@dataclass(frozen=True)
class SearchOptions:
    """``trials`` and ``budget`` are totals over all runs of a study. Times are in seconds."""

    sampler: str
    trials: int | None
    budget: float | None
    trial_limit: float | None
    workers: int
    study: str | None
    storage: str = field(repr=False)
    at_most: dict[str, float]
    launcher: list[str]
    cache_limit: float | None
    export: Path | None

    @classmethod
    def parse(
        cls,
        sampler: str,
        trials: int | None,
        budget: str | None,
        trial_limit: str | None,
        workers: int,
        study: str | None,
        storage: str,
        at_most: Sequence[str],
        launcher: str | None,
        cache_limit: str | None,
        export: Path | None,
    ) -> Self:
        if sampler not in SAMPLERS:
            raise unknown("sampler", sampler, SAMPLERS)
        return cls(
            sampler,
            DEFAULT_TRIALS if trials is None and budget is None else trials,
            None if budget is None else parse_duration("--budget", budget),
            None if trial_limit is None else parse_duration("--trial-limit", trial_limit),
            workers,
            study,
            storage,
            dict(map(_bound, at_most)),
            _launcher(launcher) if launcher else [],
            parse_size(cache_limit),
            export,
        )


def parse_duration(option: str, text: str) -> float:
    """Return the seconds in ``90``, ``90s``, ``10m``, ``1.5h``, ``1h30m`` or ``2d``."""
    spelled = re.sub(r"^([\d.]+)$", r"\1s", text.strip().lower())
    seconds = sum(float(n) * _SECONDS[unit] for n, unit in re.findall(_AMOUNT, spelled))
    if not re.fullmatch(rf"({_AMOUNT}\s*)+", spelled) or seconds <= 0:
        raise InputError(f"{option} {text}: expected a time above zero, such as 90s, 10m or 1h30m.")
    return seconds


def parse_size(text: str | None) -> float | None:
    """Return the bytes in ``500M``, ``20 GB`` or ``1.5T``."""
    if text is None:
        return None
    match = re.fullmatch(r"(\d{1,9}(?:\.\d{1,9})?)\s*([kmgt])(i?)b?", text.strip().lower())
    if not match or not float(match[1]):
        raise InputError(f"--cache-limit {text}: expected a size above zero, such as 500M or 20G.")
    return float(match[1]) * (1024 if match[3] else 1000) ** (1 + "kmgt".index(match[2]))


def _bound(text: str) -> tuple[str, float]:
    name, _, number = text.partition("=")
    try:
        value = float(number)
    except ValueError:
        value = math.nan
    if not name.strip() or not math.isfinite(value):
        raise InputError(f"--at-most {text}: expected NAME=NUMBER, such as rtf=0.05.")
    return name.strip(), value


def _launcher(text: str) -> list[str]:
    try:
        program, *arguments = shlex.split(text)
    except ValueError as error:
        raise InputError(f"--launcher {text}: {error}.") from None
    if not shutil.which(program):
        raise InputError(f"--launcher {text}: no such program as {program}.")
    if Path(program).name in ("sbatch", "qsub"):
        raise InputError(f"--launcher {text}: it must wait for its job, as srun and qrsh do.")
    return [program, *arguments]
