"""Comparing type annotations, so that a wrong plan fails before anything is computed.

The comparison errs towards acceptance: whatever is not annotated, or cannot be compared, fits.
"""

import dataclasses
import functools
import numbers
import types
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import numpy as np

from optuna_asr import archive

# A result comes back as one of these, or as a dataclass.
_LOADED = (str, int, float, bool, type(None), list, tuple, dict, np.ndarray, type(Path()))


@functools.cache
def hints_of(definition: Any) -> Mapping[str, Any]:
    """Return the annotations of a function or a class, or none if they cannot be evaluated."""
    try:
        return get_type_hints(definition)
    except NameError:
        return {}


def alternatives(hint: Any) -> list[Any]:
    """List the types in a union. Any other annotation is its own only alternative."""
    origin = get_origin(hint)
    if origin is Annotated:
        return alternatives(get_args(hint)[0])
    if origin in (Union, types.UnionType):
        return [option for member in get_args(hint) for option in alternatives(member)]
    if origin is Literal:
        return [type(choice) for choice in get_args(hint)]
    return [hint]


def fits(given: Any, wanted: Any) -> bool:
    """Say whether a value of the type ``given`` can be what the annotation ``wanted`` asks for."""
    return any(_fits(a, b) for a in alternatives(given) for b in alternatives(wanted))


def _fits(given: Any, wanted: Any) -> bool:
    given_class = get_origin(given) or given
    wanted_class = get_origin(wanted) or wanted
    for cls in (given_class, wanted_class):
        if cls is Any or not isinstance(cls, type):
            return True
    if not _is_subclass(given_class, wanted_class):
        return False
    given_arguments = get_args(given)
    wanted_arguments = get_args(wanted)
    if given_class is np.ndarray or len(given_arguments) != len(wanted_arguments):
        return True
    return all(map(fits, given_arguments, wanted_arguments))


def _is_subclass(given: type, wanted: type) -> bool:
    for interchangeable in (numbers.Real, (list, tuple)):
        if issubclass(given, interchangeable) and issubclass(wanted, interchangeable):
            return True
    if _is_protocol(wanted):
        return not members_lacking(given, wanted)
    if issubclass(wanted, dict):  # a TypedDict refuses the question
        return issubclass(given, dict)
    return issubclass(given, wanted)


def members_lacking(given: type, wanted: Any) -> list[str]:
    """If ``wanted`` is a protocol, list what the class ``given`` would need to follow it."""
    return sorted(_members(wanted) - _members(given)) if _is_protocol(wanted) else []


def _is_protocol(hint: Any) -> bool:
    return getattr(hint, "_is_protocol", False)


def _members(cls: type) -> set[str]:
    return {name for name in (*dir(cls), *hints_of(cls)) if not name.startswith("_")}


def item_hint(container: Any) -> Any:
    """Return the annotation of a list's items or a dict's values, or ``Any`` if it is unknown."""
    options = [option for option in alternatives(container) if option is not type(None)]
    if len(options) != 1:
        return Any
    origin = get_origin(options[0])
    arguments = get_args(options[0])
    if origin in (list, Sequence) and arguments:
        return arguments[0]
    if origin is tuple and arguments[1:] == (...,):
        return arguments[0]
    if origin in (dict, Mapping) and arguments:
        return arguments[1]
    return Any


def unstorable_class(result: Any) -> type | None:
    """Return a class in a return annotation that no stored result could come back as."""
    for cls in archive.classes_in(result):
        if cls in (Any, types.UnionType) or dataclasses.is_dataclass(cls):
            continue
        if not any(_is_subclass(loaded, cls) for loaded in _LOADED):
            return cls
    return None


def name_of(hint: Any) -> str:
    """Write an annotation as its author did, without the modules' names."""
    options = alternatives(hint)
    if len(options) > 1:
        return " | ".join(dict.fromkeys(map(name_of, options)))
    (hint,) = options
    name = getattr(get_origin(hint) or hint, "__name__", str(hint))
    if arguments := get_args(hint):
        return f"{name}[{', '.join(map(name_of, arguments))}]"
    return name
