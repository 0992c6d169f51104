"""How trainers tell their caller of progress."""

from typing import Protocol


class Report(Protocol):
    def __call__(self, step: int, steps: int | None = None, **metrics: float) -> None:
        """Take the metrics after ``step`` of ``steps``."""


def ends_part(step: int, steps: int, parts: int) -> bool:
    """Say whether ``step``, counted from 1, is the last of one of ``parts`` equal parts."""
    return step * parts // steps > (step - 1) * parts // steps
