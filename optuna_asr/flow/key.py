"""Cache keys: canonical digests of a stage's arguments."""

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
from optuna_asr.flow.code import code_digest, source_file


def digest(*values: Any) -> str:
    """Hash JSON values, objects with a ``key``, frozen dataclasses, functions and classes.

    A dataclass counts with its fields and its class's code. Any other type raises.
    """
    text = json.dumps(values, sort_keys=True, default=_Canonical(), check_circular=False)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def has_key(value: Any) -> bool:
    return not isinstance(value, type) and isinstance(getattr(value, "key", None), str)


class _Canonical:
    """Turns what JSON cannot hold into JSON that stands for it."""

    def __init__(self) -> None:
        self._definitions: set[Callable[..., Any]] = set()  # a closure may hold its own function

    def __call__(self, value: Any) -> dict[str, Any]:
        if has_key(value):
            return {"$key": value.key}
        if inspect.isfunction(value) or inspect.isclass(value):
            return self._definition(inspect.unwrap(value))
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
        canonical: dict[str, Any] = {"$code": [definition.__qualname__, code_digest(definition)]}
        if definition not in self._definitions:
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
