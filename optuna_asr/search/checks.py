"""Validation of the options that users pass to samplers and pruners."""

import math


def check_at_least(name: str, value: float | None, low: float) -> None:
    """Raise ``ValueError`` unless ``value`` is ``None``, or finite and at least ``low``."""
    if value is not None and not low <= value < math.inf:
        raise ValueError(f"{name} must be a finite number of at least {low:g}, not {value!r}")


def check_limit(max_cost: float | None) -> None:
    """Raise ``ValueError`` unless ``max_cost`` is ``None`` or positive."""
    if max_cost is not None and not max_cost > 0:
        raise ValueError(f"max_cost must be positive, or None for no limit, not {max_cost!r}")
