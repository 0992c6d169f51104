"""Writing and reading a ``.npy`` file a few rows at a time."""

import mmap
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike


class Concatenated(NamedTuple):
    """Part ``i`` is ``rows[offsets[i]:offsets[i + 1]]``. ``rows`` maps its file, read-only."""

    rows: np.ndarray
    offsets: np.ndarray


def concatenate_to_file(parts: Iterable[np.ndarray], dtype: DTypeLike, path: Path) -> Concatenated:
    """Write ``parts`` end to end, holding one at a time in memory. Empty ones have any shape."""
    offsets = [0]
    row_shape = None
    path.unlink(missing_ok=True)  # whoever maps an earlier file of this name keeps that one
    with path.open("wb") as file:

        def write_header(shape: tuple[int, ...]) -> None:
            # NumPy pads a header so that it can be rewritten for any number of rows.
            descr = np.lib.format.dtype_to_descr(np.dtype(dtype))
            header = {"descr": descr, "fortran_order": False, "shape": shape}
            file.seek(0)
            np.lib.format.write_array_header_1_0(file, header)

        empty_row_shape: tuple[int, ...] = ()
        for part in parts:
            offsets.append(offsets[-1] + len(part))
            if not len(part):
                empty_row_shape = part.shape[1:]
                continue
            if row_shape is None:
                row_shape = part.shape[1:]
                write_header((0, *row_shape))
            if part.shape[1:] != row_shape:
                raise ValueError(f"Rows of shape {part.shape[1:]} cannot follow {row_shape}.")
            file.write(np.ascontiguousarray(part, dtype).tobytes())
        write_header((offsets[-1], *(empty_row_shape if row_shape is None else row_shape)))
    return Concatenated(np.load(path, mmap_mode="r"), np.array(offsets))


def read_rows(rows: np.ndarray, first: int, end: int) -> np.ndarray:
    """Copy some rows. If they map a file, its pages do not stay in this process's memory."""
    copied = np.array(rows[first:end])
    owner: object = rows
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, mmap.mmap):
        owner.madvise(mmap.MADV_DONTNEED)
    return copied
