"""Pickling the caching decorators in live code, which cloudpickle cannot do by itself."""

import copyreg
import functools
from collections.abc import Callable
from typing import Any


def register_reducers() -> None:
    """Let ``functools.cache``, ``lru_cache`` and ``cached_property`` be pickled, empty."""
    copyreg.pickle(functools.cached_property, _reduce_cached_property)
    copyreg.pickle(type(functools.cache(len)), _reduce_cached_function)


def _reduce_cached_property(member: Any) -> Any:
    return functools.cached_property, (member.func,), {"attrname": member.attrname}


def _reduce_cached_function(function: Any) -> Any:
    if function.__module__ != "__main__":
        return function.__qualname__  # by name, as usual
    return _cached_function, (function.__wrapped__, function.cache_parameters())


def _cached_function(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)
