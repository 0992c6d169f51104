"""numba kernels, whose signatures are read from their annotations."""

import functools
from collections.abc import Callable
from typing import Annotated, Any, TypeVar, cast, get_args, get_type_hints

import numba
import numpy as np

F = TypeVar("F", bound=Callable[..., Any])

# Inputs are read-only, so that memory maps and fresh arrays share one compiled version.
Ints = Annotated[np.ndarray, numba.types.Array(numba.int32, 1, "C", readonly=True)]
IntRows = Annotated[np.ndarray, numba.types.Array(numba.int32, 2, "C", readonly=True)]
Floats = Annotated[np.ndarray, numba.types.Array(numba.float32, 1, "C", readonly=True)]
FloatRows = Annotated[np.ndarray, numba.types.Array(numba.float32, 2, "C", readonly=True)]
OutInts = Annotated[np.ndarray, numba.int32[::1]]
OutIntRows = Annotated[np.ndarray, numba.int32[:, ::1]]
OutLongRows = Annotated[np.ndarray, numba.int64[:, ::1]]
OutFloats = Annotated[np.ndarray, numba.float32[::1]]
OutFloatRows = Annotated[np.ndarray, numba.float32[:, ::1]]
OutDoubles = Annotated[np.ndarray, numba.float64[::1]]
OutDoubleRows = Annotated[np.ndarray, numba.float64[:, ::1]]

_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean}
_compilers: list[Callable[[], Any]] = []

# Sums may be reordered, which lets them vectorise. Infinities keep their meaning.
_OPTIONS = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy", "nogil": True}


def inner(fn: F) -> F:
    """Compile a function that only kernels call."""
    return cast(F, numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(fn))


def kernel(fn: F) -> F:
    """Compile ``fn`` at its first call, or load it from numba's cache on disk."""

    @functools.cache
    def compiled() -> Any:
        hints = get_type_hints(fn, include_extras=True)
        del hints["return"]
        signature = tuple(_SCALARS.get(hint) or get_args(hint)[1] for hint in hints.values())
        return numba.njit([signature], cache=True, no_cfunc_wrapper=True, **_OPTIONS)(fn)

    _compilers.append(compiled)
    return cast(F, functools.wraps(fn)(lambda *args: compiled()(*args)))


def generic_kernel(fn: F) -> F:
    """Compile ``fn`` for each combination of argument types that it is called with."""
    return cast(F, numba.njit(cache=True, no_cfunc_wrapper=True, **_OPTIONS)(fn))


def compile_all() -> None:
    """Make every kernel imported so far ready to run."""
    for compiled in _compilers:
        compiled()
