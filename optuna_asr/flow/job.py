"""Stages, and the jobs that calling them describes."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from optuna_asr import archive
from optuna_asr.errors import PlanError
from optuna_asr.flow import annotations
from optuna_asr.flow.key import has_key, traced_digest
from optuna_asr.flow.live import is_live
from optuna_asr.flow.tracing import remember_sources, source_file

T = TypeVar("T")
Result = TypeVar("Result", covariant=True)


@dataclass(frozen=True, eq=False)
class Job(Generic[Result]):
    """One call of a stage, not yet made. Equal keys mean equal results.

    Attributes:
        label: Its name in progress and reports, if that is not its stage's.
        uses: Holds "device" or "backend" if its code asks for that, or any input's code does.
            Give only the job's own: those of its inputs are added.
        places: Folders that may be moved, besides the cache. A result that holds the absolute
            path of one is computed again after a move.
        edits_inputs: Whether it may write into the folders of the jobs that it depends on.
    """

    fn: Callable[..., Result]
    args: Mapping[str, Any]
    key: str
    label: str = ""
    uses: frozenset[str] = frozenset()
    places: tuple[Path, ...] = ()
    edits_inputs: bool = False

    def __post_init__(self) -> None:
        inherited = (earlier.uses for earlier in self.inputs)
        object.__setattr__(self, "uses", frozenset(self.uses).union(*inherited))

    @property
    def name(self) -> str:
        return self.label or self.fn.__name__

    def named(self, label: str) -> Self:
        """Return the job under another name than its stage's, for progress and reports."""
        return dataclasses.replace(self, label=label)

    @property
    def result_type(self) -> Any:
        """The stage's return annotation."""
        return annotations.hints_of(self.fn).get("return", Any)

    @functools.cached_property
    def inputs(self) -> list["Job[object]"]:
        """The jobs among its arguments."""
        return list(jobs_in(dict(self.args)))

    def lineage(self) -> list["Job[object]"]:
        """Return this job and all it depends on, once each, dependencies first."""
        jobs: dict[str, Job[object]] = {}

        def visit(job: Job[object]) -> None:
            if job.key not in jobs:
                for earlier in job.inputs:
                    visit(earlier)
                jobs[job.key] = job

        visit(self)
        return list(jobs.values())

    def call(self, results: Mapping[str, Any]) -> Result:
        """Run the stage, given the result of each of its ``inputs`` by that job's key."""
        return self.fn(**_with_results(dict(self.args), results))


def stage(fn: Callable[..., T]) -> Callable[..., Job[T]]:
    """Make calls of ``fn`` return a :class:`Job`, whose result a store computes once.

    Arguments are JSON values, frozen dataclasses, objects with a ``key``, and jobs. A job may also
    stand in a list, a dict or a dataclass, and ``fn`` receives its result there. Each argument is
    checked against its annotation when the job is described.

    The key covers the arguments, the values that ``fn`` takes from an enclosing function, and the
    code that it uses (see :mod:`optuna_asr.flow.code`). The return annotation must name the
    dataclasses in the result (see :mod:`optuna_asr.archive`).
    """
    signature = inspect.signature(fn)
    if not is_live(fn) and (source := source_file(inspect.unwrap(fn))):
        remember_sources(source)

    @functools.wraps(fn)
    def describe(*args: Any, **kwargs: Any) -> Job[T]:
        try:
            bound = signature.bind(*args, **kwargs)
            _check_arguments(fn, bound)
            bound.apply_defaults()
            traced = traced_digest(archive.VERSION, fn, bound.arguments)
            job = Job(fn, bound.arguments, key=traced.digest, uses=traced.uses)
            _check_result_type(job.result_type)
        except TypeError as error:
            raise PlanError(f"Stage {fn.__name__}: {error}") from None
        return job

    return describe


def with_jobs(cls: type[T], **fields: Any) -> T:
    """Build a frozen dataclass that has jobs in place of some values, as a stage's argument."""
    return cls(**fields)


def _parts(value: Any) -> dict[Any, Any]:
    """Return what a list, a dict or a dataclass holds. What has a key of its own is not opened."""
    if isinstance(value, list | tuple):
        return dict(enumerate(value))
    if isinstance(value, dict):
        return value
    if dataclasses.is_dataclass(value) and not isinstance(value, type) and not has_key(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return {}


def jobs_in(value: Any) -> Iterator[Job[object]]:
    """Yield the jobs in a value, at any depth of lists, dicts and dataclasses."""
    if isinstance(value, Job):
        yield value
    for part in _parts(value).values():
        yield from jobs_in(part)


def _with_results(value: Any, results: Mapping[str, Any]) -> Any:
    if isinstance(value, Job):
        return results[value.key]
    if not any(jobs_in(value)):
        return value
    parts = {name: _with_results(part, results) for name, part in _parts(value).items()}
    if isinstance(value, dict):
        return parts
    if isinstance(value, list):
        return list(parts.values())
    if isinstance(value, tuple):
        rebuild = getattr(value, "_make", tuple)  # a named tuple stays one
        return rebuild(parts.values())
    return dataclasses.replace(value, **parts)


def _check_arguments(fn: Callable[..., Any], bound: inspect.BoundArguments) -> None:
    hints = annotations.hints_of(fn)
    for name, value in bound.arguments.items():
        parameter = bound.signature.parameters[name]
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            raise PlanError(f"it cannot take *{name}. Take a list or a dict.")
        if value is not parameter.default:
            _check_value(value, wanted=hints.get(name, Any), place=name)


def _check_value(value: Any, wanted: Any, place: str) -> None:
    given: Any = value.result_type if isinstance(value, Job) else type(value)
    if not annotations.fits(given, wanted):
        what = annotations.name_of(given)
        if isinstance(value, Job):
            what = f"the result of {value.name}, which is {what}"
        elif isinstance(value, type):
            what = f"the class {value.__name__}, not an instance of it"
        elif lacking := annotations.members_lacking(given, wanted):
            what = f"{what}, which lacks {' and '.join(lacking)}"
        raise PlanError(f"{place} must be {annotations.name_of(wanted)}, but was given {what}.")
    for name, part in _parts(value).items():
        if isinstance(value, list | tuple | dict):
            _check_value(part, annotations.item_hint(wanted), place=f"{place}[{name!r}]")
        else:
            _check_value(part, annotations.hints_of(given).get(name, Any), place=f"{place}.{name}")


def _check_result_type(result_type: Any) -> None:
    if cls := annotations.unstorable_class(result_type):
        raise PlanError(f"a {cls.__name__} cannot be stored. Return {archive.STORABLE}.")
