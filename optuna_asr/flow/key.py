"""Cache keys: canonical digests of a stage's arguments."""

import contextlib
import dataclasses
import hashlib
import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from optuna_asr.archive import file_digest
from optuna_asr.errors import PlanError
from optuna_asr.flow.code import trace
from optuna_asr.flow.live import is_live
from optuna_asr.flow.tracing import Trace, source_file


def digest(*values: Any) -> str:
    """Hash JSON values, objects with a ``key``, frozen dataclasses, functions and classes.

    A dataclass counts with its fields and its class's code. Any other type raises.
    """
    return traced_digest(*values).digest


def traced_digest(*values: Any) -> Trace:
    """Return the :func:`digest` of some values, and the settings that the code in them uses."""
    canonical = _Canonical()
    text = json.dumps(values, sort_keys=True, default=canonical, check_circular=False)
    return Trace(hashlib.sha256(text.encode()).hexdigest()[:24], frozenset(canonical.uses))


def has_key(value: Any) -> bool:
    return not isinstance(value, type) and isinstance(getattr(value, "key", None), str)


class _Canonical:
    """Turns what JSON cannot hold into JSON that stands for it."""

    def __init__(self) -> None:
        self.uses: set[str] = set()
        self._definitions: set[Callable[..., Any]] = set()  # a closure may hold its own function

    def __call__(self, value: Any) -> dict[str, Any]:
        if has_key(value):
            with contextlib.suppress(PlanError):  # its class is no part of the key
                self.uses |= trace(type(value)).uses
            return {"$key": value.key}
        if inspect.isfunction(value) or inspect.isclass(value):
            return self._definition(value if is_live(value) else inspect.unwrap(value))
        if inspect.ismodule(value):
            return {"$module": value.__name__}
        if dataclasses.is_dataclass(value) and value.__dataclass_params__.frozen:  # type: ignore[union-attr]
            fields = {f.name: getattr(value, f.name) for f in dataclasses.fields(value)}
            return {"$class": type(value), "fields": fields}
        remedy = "Use JSON values, jobs and frozen dataclasses."
        if isinstance(value, Path):
            remedy = "Pass File.of(path), so that the file's content is in the key."
        raise PlanError(f"A {type(value).__name__} cannot be part of a cache key. {remedy}")

    def _definition(self, definition: Callable[..., Any]) -> dict[str, Any]:
        code = trace(definition)
        self.uses |= code.uses
        canonical: dict[str, Any] = {"$code": [definition.__qualname__, code.digest]}
        # The digest of a live definition covers what it captured.
        if definition not in self._definitions and not is_live(definition):
            self._definitions.add(definition)
            canonical["captured"] = _captured(definition)
        return canonical


def _captured(definition: Callable[..., Any]) -> list[Any]:
    """List the values that a function, or a class's methods, took from an enclosing function."""
    if "<locals>" not in definition.__qualname__:
        return []
    if inspect.isclass(definition):
        methods = filter(inspect.isfunction, vars(definition).values())
        written = (method for method in methods if source_file(inspect.unwrap(method)))
        return [_captured(inspect.unwrap(method)) for method in written]
    cells = [cell.cell_contents for cell in definition.__closure__ or ()]
    return [cells, definition.__defaults__, definition.__kwdefaults__]


@dataclass(frozen=True)
class File:
    """A file as a stage's argument: it is known by its content, wherever it lies."""

    path: Path
    key: str

    @classmethod
    def of(cls, path: Path) -> Self:
        return cls(path, file_digest(path))
