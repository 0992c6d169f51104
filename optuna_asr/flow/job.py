"""Stages, and the jobs that calling them describes."""

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

from optuna_asr.flow.key import code_digest, digest

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Job(Generic[T]):
    """One call of a stage, not yet made. Equal keys mean equal results."""

    fn: Callable[..., T]
    args: Mapping[str, Any]
    key: str
    label: str = ""

    @property
    def name(self) -> str:
        return self.label or self.fn.__name__

    def lineage(self) -> list["Job[Any]"]:
        """Return this job and all it depends on, once each, dependencies first."""
        jobs: dict[str, Job[Any]] = {}

        def visit(job: Job[Any]) -> None:
            if job.key not in jobs:
                for value in job.args.values():
                    if isinstance(value, Job):
                        visit(value)
                jobs[job.key] = job

        visit(self)
        return list(jobs.values())


def stage(fn: Callable[..., T]) -> Callable[..., Job[T]]:
    """Make calls of ``fn`` return a :class:`Job`, whose result a store computes once.

    Arguments are JSON values, other jobs, or objects with a ``key``. The return annotation says
    how to read the result back (see :mod:`optuna_asr.archive`). The key covers the arguments and
    the source of ``fn``'s file and of its local imports, so edited code never meets an old result.
    """
    signature, source = inspect.signature(fn), Path(inspect.getfile(fn))
    if source.is_file():
        code_digest(source)  # remembered, so that a later edit cannot label this code's results

    @functools.wraps(fn)
    def describe(*args: Any, **kwargs: Any) -> Job[T]:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        code = code_digest(source)
        return Job(fn, bound.arguments, digest(fn.__qualname__, code, bound.arguments))

    return describe
