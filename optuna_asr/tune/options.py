"""How a study searches and when it ends."""

import re
from dataclasses import dataclass
from typing import Self

from optuna_asr.errors import InputError, unknown

SAMPLERS = ("gp-ei", "cma-es", "tpe", "random")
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
    storage: str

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
            storage if "://" in storage else f"sqlite:///{storage}",
        )


def parse_duration(option: str, text: str) -> float:
    """Return the seconds in ``90``, ``90s``, ``10m``, ``1.5h``, ``1h30m`` or ``2d``."""
    spelled = re.sub(r"^([\d.]+)$", r"\1s", text.strip().lower())
    seconds = sum(float(n) * _SECONDS[unit] for n, unit in re.findall(_AMOUNT, spelled))
    if not re.fullmatch(rf"({_AMOUNT}\s*)+", spelled) or seconds <= 0:
        raise InputError(f"{option} {text}: expected a time above zero, such as 90s, 10m or 1h30m.")
    return seconds
