"""Saving a value as JSON and ``.npy`` files, and mapping it back into memory.

A value is made of JSON scalars, paths, arrays, lists, tuples, dicts and dataclasses. What JSON
lacks is written as an object with a tag, such as ``{"$array": "value.means.npy"}``. The reader is
given the classes that it may build, so loading runs no code that a file names.
"""

import dataclasses
import functools
import hashlib
import json
import mmap
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self, get_args, get_origin, get_type_hints

import numpy as np

from optuna_asr.defaults import MODULE_PREFIX

VERSION = 2  # of the encoding; every cache key holds it
INDEX = "value.json"
STORABLE = "JSON values, paths and arrays, and dataclasses, lists, tuples and dicts of those"

_TAGS = frozenset({"$array", "$path", "$tuple", "$dict", "$type"})
_SCALARS = frozenset({str, int, float, bool, type(None)})


class Layout(NamedTuple):
    """How a dataclass is stored: under ``name``, with ``fields`` from stored name to attribute."""

    name: str
    cls: type
    fields: Mapping[str, str]

    @classmethod
    def as_defined(cls, dataclass: type) -> Self:
        """Return the layout that uses the class's own names."""
        fields = {field.name: field.name for field in dataclasses.fields(dataclass) if field.init}
        # A recipe's file has one name, whether the command line or the user's program imports it.
        module = dataclass.__module__.removeprefix(MODULE_PREFIX)
        return cls(f"{module}:{dataclass.__qualname__}", dataclass, fields)


@dataclasses.dataclass(frozen=True)
class Encoded:
    """JSON that :func:`save` writes as it is: a value in a format of its own."""

    json: Any


def save(value: Any, folder: Path, layout_of: Callable[[type], Layout]) -> None:
    """Write ``value`` into ``folder``, with each dataclass as ``layout_of`` its class says."""
    encoded = value.json if isinstance(value, Encoded) else encode(value, folder, layout_of)
    (folder / INDEX).write_text(json.dumps(encoded), encoding="utf-8")


def encode(
    value: Any, folder: Path, layout_of: Callable[[type], Layout], self_contained: bool = False
) -> Any:
    """Write the arrays of ``value`` into ``folder``, and return the JSON that refers to them.

    If it must be ``self_contained``, it may hold no path to anything outside the folder.
    """
    return _Encoder(folder.absolute(), layout_of, self_contained).encode(value, "value")


class _Encoder:
    def __init__(
        self, folder: Path, layout_of: Callable[[type], Layout], self_contained: bool
    ) -> None:
        self._self_contained = self_contained
        self._folder = folder
        self._layout_of: Callable[[type], Layout] = functools.cache(layout_of)
        self._array_files: dict[int, str] = {}  # by id, so that a shared array is written once

    def encode(self, item: Any, name: str) -> Any:
        """Return ``item`` as JSON. ``name`` is its place in the value, and names its files."""
        if type(item) in _SCALARS:
            return item
        if isinstance(item, list):
            return self._items(item, name)
        if type(item) is tuple:
            return {"$tuple": self._items(item, name)}
        if isinstance(item, dict):
            return self._dict(item, name)
        if isinstance(item, np.generic):
            return item.item()
        if isinstance(item, np.ndarray):
            return {"$array": self._array_file(item, name)}
        if isinstance(item, Path):
            path = item.absolute()
            if path.is_relative_to(self._folder):
                path = path.relative_to(self._folder)
            elif self._self_contained:
                raise TypeError(f"It refers to {path}. Keep that file's data in arrays.")
            return {"$path": str(path)}
        if dataclasses.is_dataclass(item):
            layout = self._layout_of(type(item))
            encoded = {"$type": layout.name}
            for stored, attribute in layout.fields.items():
                encoded[stored] = self.encode(getattr(item, attribute), f"{name}.{stored}")
            return encoded
        raise TypeError(f"A {type(item).__name__} cannot be saved. Use {STORABLE}.")

    def _items(self, items: list[Any] | tuple[Any, ...], name: str) -> list[Any]:
        if _SCALARS.issuperset(map(type, items)):
            return list(items)
        return [self.encode(item, f"{name}.{i}") for i, item in enumerate(items)]

    def _dict(self, item: dict[Any, Any], name: str) -> dict[str, Any]:
        values = self._items(list(item.values()), name)
        if all(type(key) is str for key in item) and _TAGS.isdisjoint(item):
            return dict(zip(item, values, strict=True))
        keys = self._items(list(item), f"{name}.key")
        return {"$dict": list(zip(keys, values, strict=True))}

    def _array_file(self, array: np.ndarray, name: str) -> str:
        maps_whole_file = isinstance(array, np.memmap) and isinstance(array.base, mmap.mmap)
        if maps_whole_file:
            path = Path(array.filename)  # type: ignore[attr-defined]
            if path.parent.samefile(self._folder):
                return path.name
        if id(array) not in self._array_files:
            np.save(self._folder / f"{name}.npy", np.asarray(array, order="C"), allow_pickle=False)
            self._array_files[id(array)] = f"{name}.npy"
        return self._array_files[id(array)]


def load(folder: Path, layout_named: Callable[[str], Layout]) -> Any:
    """Read the value in ``folder``. Arrays are read-only memory maps."""
    return decode((folder / INDEX).read_text(encoding="utf-8"), folder, layout_named)


def decode(text: str, folder: Path, layout_named: Callable[[str], Layout]) -> Any:
    """Build the value that JSON ``text`` stands for, whose arrays are in ``folder``."""

    def decode_object(item: dict[str, Any]) -> Any:
        if "$type" in item:
            layout = layout_named(item.pop("$type"))
            if extra := item.keys() - layout.fields.keys():
                raise TypeError(f"{layout.cls.__name__} has no field {min(extra)!r}")
            return layout.cls(**{layout.fields[stored]: value for stored, value in item.items()})
        if "$array" in item:
            return _load_array(folder, item["$array"])
        if "$path" in item:
            return folder / item["$path"]
        if "$tuple" in item:
            return tuple(item["$tuple"])
        if "$dict" in item:
            return dict(item["$dict"])
        return item

    return json.loads(text, object_hook=decode_object)


def _load_array(folder: Path, name: str) -> np.ndarray:
    """Map a ``.npy`` file of ``folder`` read-only. An array of pickled objects is refused."""
    return np.asarray(np.lib.format.open_memmap(folder / Path(name).name, "r"))


def classes_in(annotation: Any) -> Iterator[type]:
    """Yield each class that a value of this annotation can hold, in its dataclasses too."""
    seen = set()
    waiting = [annotation]
    while waiting:
        hint = waiting.pop()
        origin = get_origin(hint)
        if origin is Literal:
            continue
        if origin is Annotated:
            waiting.append(get_args(hint)[0])
            continue
        cls = origin or hint
        if cls is not np.ndarray:  # its arguments are a shape and a dtype
            waiting += get_args(hint)
        if isinstance(cls, type) and cls not in seen:
            seen.add(cls)
            if dataclasses.is_dataclass(cls):
                hints = get_type_hints(cls)
                waiting += [hints[field.name] for field in dataclasses.fields(cls)]
            yield cls


def array_bytes(value: Any) -> int:
    """Return the size of all the arrays in a value that :func:`save` can write."""
    if isinstance(value, np.ndarray):
        return value.nbytes
    if dataclasses.is_dataclass(value):
        return sum(array_bytes(getattr(value, field.name)) for field in dataclasses.fields(value))
    if isinstance(value, dict):
        return sum(map(array_bytes, value.values()))
    if isinstance(value, list | tuple):
        return sum(map(array_bytes, value))
    return 0


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
