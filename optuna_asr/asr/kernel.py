"""Decorators that compile numba kernels, and the array types that annotate their arguments.

The caller allocates a kernel's outputs and scratch space, and passes them in as arguments.

Hot loops cast indices to ``np.uintp``. numba tests every signed index for being negative, so as to
count it from the end as Python does. An unsigned index needs no such test.
"""

import functools
from collections.abc import Callable
from typing import Annotated, Any, TypeVar, cast, get_args, get_type_hints

import numba
import numpy as np

F = TypeVar("F", bound=Callable[..., Any])

# Arrays that a kernel reads. "Rows" have two dimensions, and the others one.
# They are read-only, so that memory maps and fresh arrays share one compiled version.
Ints = Annotated[np.ndarray, numba.types.Array(numba.int32, 1, "C", readonly=True)]
IntRows = Annotated[np.ndarray, numba.types.Array(numba.int32, 2, "C", readonly=True)]
Floats = Annotated[np.ndarray, numba.types.Array(numba.float32, 1, "C", readonly=True)]
FloatRows = Annotated[np.ndarray, numba.types.Array(numba.float32, 2, "C", readonly=True)]

# Arrays that a kernel may write to.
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
    """Compile a function that only kernels call. Python cannot call the result."""
    return cast(F, numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(fn))


def kernel(fn: F) -> F:
    """Compile ``fn`` at its first call, or load it from numba's cache on disk.

    Each argument must be annotated as ``int``, ``float``, ``bool`` or an array type such as those
    above. The result takes positional arguments only.
    """

    @functools.cache
    def compile_once() -> Any:
        annotations = get_type_hints(fn, include_extras=True)
        del annotations["return"]
        signature = tuple(_numba_type(annotation) for annotation in annotations.values())
        return numba.njit([signature], cache=True, no_cfunc_wrapper=True, **_OPTIONS)(fn)

    @functools.wraps(fn)
    def call(*args: Any) -> Any:
        return compile_once()(*args)

    _compilers.append(compile_once)
    return cast(F, call)


def _numba_type(annotation: Any) -> Any:
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    _, array_type = get_args(annotation)
    return array_type


def generic_kernel(fn: F) -> F:
    """Compile ``fn`` for each combination of argument types that it is called with."""
    return cast(F, numba.njit(cache=True, no_cfunc_wrapper=True, **_OPTIONS)(fn))


def compile_all() -> None:
    """Compile, or load from the cache, every :func:`kernel` imported so far."""
    for compile_once in _compilers:
        compile_once()
