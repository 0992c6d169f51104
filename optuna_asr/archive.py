"""Save a typed value as JSON and ``.npy`` files, and map it back into memory.

Values are JSON scalars, paths and arrays, and dataclasses, lists and string-keyed dicts of those.
The reader is told the type to build, so loading runs no code that a file names.
"""

import dataclasses
import functools
import hashlib
import json
import mmap
import types
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import numpy as np

INDEX = "value.json"
_hints = functools.cache(get_type_hints)


def save(value: Any, folder: Path) -> None:
    """Write ``value`` into ``folder``. Arrays and paths already in there are only referred to."""
    folder = folder.absolute()

    def encode(item: Any, name: str) -> Any:
        if type(item) in (str, int, float):
            return item
        whole_file = isinstance(item, np.memmap) and isinstance(item.base, mmap.mmap)
        if whole_file and Path(item.filename).parent.samefile(folder):
            return Path(item.filename).name
        if isinstance(item, np.ndarray):
            np.save(folder / f"{name}.npy", np.asarray(item, order="C"), allow_pickle=False)
            return f"{name}.npy"
        if isinstance(item, Path):
            path = item.absolute()
            return str(path.relative_to(folder) if path.is_relative_to(folder) else path)
        if dataclasses.is_dataclass(item):
            fields = dataclasses.fields(item)
            return {f.name: encode(getattr(item, f.name), f"{name}.{f.name}") for f in fields}
        if isinstance(item, dict):
            return {k: encode(v, f"{name}.{i}") for i, (k, v) in enumerate(item.items())}
        if isinstance(item, list):
            return [encode(v, f"{name}.{i}") for i, v in enumerate(item)]
        return item.item() if isinstance(item, np.generic) else item

    (folder / INDEX).write_text(json.dumps(encode(value, "value")), encoding="utf-8")


def load(kind: Any, folder: Path) -> Any:
    """Read the value of type ``kind`` in ``folder``. Arrays are read-only memory maps."""

    def decode(item: Any, kind: Any) -> Any:
        if item is None or kind in (str, int, float):
            return item
        origin, args = get_origin(kind) or kind, get_args(kind)
        if origin in (Annotated, types.UnionType):  # the only union is ``X | None``
            return decode(item, args[0])
        if origin is np.ndarray:
            return np.asarray(np.lib.format.open_memmap(folder / Path(item).name, "r"))
        if origin is Path:
            return folder / item
        if isinstance(origin, type) and dataclasses.is_dataclass(origin):
            hints = _hints(origin)
            return origin(**{name: decode(v, hints[name]) for name, v in item.items()})
        if origin is dict and args:
            return {k: decode(v, args[1]) for k, v in item.items()}
        if origin is list and args:
            return [decode(v, args[0]) for v in item]
        return item

    return decode(json.loads((folder / INDEX).read_text(encoding="utf-8")), kind)


def array_bytes(value: Any) -> int:
    """Return the size of all the arrays in a value that :func:`save` can write."""
    if dataclasses.is_dataclass(value):
        value = [getattr(value, field.name) for field in dataclasses.fields(value)]
    if isinstance(value, dict | list):
        return sum(map(array_bytes, value.values() if isinstance(value, dict) else value))
    return value.nbytes if isinstance(value, np.ndarray) else 0


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
