"""How trainers tell their caller of progress."""

from typing import Protocol


class Report(Protocol):
    def __call__(self, step: int, steps: int | None = None, **metrics: float) -> None:
        """Take the metrics after ``step`` of ``steps``."""
