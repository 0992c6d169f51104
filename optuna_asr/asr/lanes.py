"""A SIMD vector of sixteen floating-point values ("lanes"), for use inside numba kernels.

numba vectorises long loops by itself, but cannot keep a short vector of sums in a register, which
is what scoring a Gaussian needs. LLVM maps these vectors onto whatever SIMD unit the processor has.

A kernel gets a vector from :func:`load` or :func:`splat`, computes with ``+ - * /`` lane by lane,
and writes it back with :func:`store`.

A function marked ``@intrinsic`` runs while a kernel is compiled. It receives the numba *types* of
its arguments, and returns a signature and a function that emits the LLVM instructions.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from optuna_asr.asr.kernel import inner

LANES = 16
_FLOAT_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INT_VECTOR = ir.VectorType(ir.IntType(32), LANES)
_FASTMATH_FLAGS = ("contract",)  # a product and a sum may fuse


class _Lanes(types.Type):
    """The numba type of a vector of ``LANES`` values of ``dtype``."""

    def __init__(self, dtype: Any) -> None:
        super().__init__(f"lanes of {dtype}")
        self.dtype = dtype


@register_model(_Lanes)
def _data_model(manager: Any, lanes_type: _Lanes) -> Any:
    """Tell numba to represent :class:`_Lanes` as an LLVM vector."""
    element_type = manager[lanes_type.dtype].get_value_type()
    return models.PrimitiveModel(manager, lanes_type, ir.VectorType(element_type, LANES))


_FLOAT32_LANES = _Lanes(types.float32)


def _emit_address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Emit a pointer to the vector that starts at flat index ``args[1]`` of array ``args[0]``."""
    array_type = signature.args[0]
    array = context.make_array(array_type)(context, builder, args[0])
    vector_type = context.get_value_type(_Lanes(array_type.dtype))
    first_element = builder.gep(array.data, [args[1]])
    return builder.bitcast(first_element, vector_type.as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Read a vector from a contiguous array, starting at flat ``index``. Bounds go unchecked."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_emit_address(context, builder, signature, args), align=4)

    return _Lanes(array.dtype)(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write a vector to a contiguous array, starting at flat ``index``. Bounds go unchecked."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _emit_address(context, builder, signature, args), align=4)

    return types.void(array, types.intp, _Lanes(array.dtype)), emit


def _emit_splat(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Emit a vector that has the last argument in every lane."""
    empty = context.get_value_type(signature.return_type)(None)
    in_lane_zero = builder.insert_element(empty, args[-1], ir.IntType(32)(0))
    all_from_lane_zero = _INT_VECTOR(None)  # None makes a constant of zeros
    return builder.shuffle_vector(in_lane_zero, in_lane_zero, all_from_lane_zero)


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """Put ``value`` in every lane, as float32."""
    return _FLOAT32_LANES(types.float32), _emit_splat


@intrinsic
def splat_like(_: Any, array: Any, value: Any) -> Any:
    """Put ``value`` in every lane, in the dtype of ``array``."""
    return _Lanes(array.dtype)(array, array.dtype), _emit_splat


def _define_operator(python_operator: Callable[[Any, Any], Any], instruction: str) -> None:
    """Make ``python_operator`` apply an LLVM ``instruction`` to two vectors, lane by lane."""

    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return getattr(builder, instruction)(args[0], args[1], flags=_FASTMATH_FLAGS)

        return a(a, b), emit

    def implementation(a: Any, b: Any) -> Any:
        return apply(a, b)

    @overload(python_operator)
    def choose_implementation(a: Any, b: Any) -> Any:
        return implementation if isinstance(a, _Lanes) else None


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    """Return the larger of two vectors' values in each lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        left, right = args
        return builder.select(builder.fcmp_ordered(">", left, right), left, right)

    return a(a, b), emit


@intrinsic
def total(_: Any, value: Any) -> Any:
    """Return the sum of a float32 vector's lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        function_type = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _FLOAT_VECTOR])
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        add_lanes = cgutils.get_or_insert_function(builder.module, function_type, name)
        return builder.call(add_lanes, [ir.FloatType()(0), args[0]], fastmath=("reassoc",))

    return types.float32(_FLOAT32_LANES), emit


@intrinsic
def _sqrt(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        function_type = ir.FunctionType(_FLOAT_VECTOR, [_FLOAT_VECTOR])
        name = f"llvm.sqrt.v{LANES}f32"
        sqrt = cgutils.get_or_insert_function(builder.module, function_type, name)
        return builder.call(sqrt, args)

    return _FLOAT32_LANES(_FLOAT32_LANES), emit


@inner
def log_of_count(x: Any) -> Any:
    """Return log(x) in each lane, to within 1e-4 for 1 ≤ x ≤ 500.

    With y the eighth root of x and z = (y - 1) / (y + 1), log(x) = 16 artanh(z). The root keeps z
    small, so that five terms of the series z + z³/3 + z⁵/5 + ... are enough.
    """
    y = _sqrt(_sqrt(_sqrt(x)))
    z = (y - splat(1.0)) / (y + splat(1.0))
    z2 = z * z
    series = splat(1 / 3) + z2 * (splat(1 / 5) + z2 * (splat(1 / 7) + z2 * splat(1 / 9)))
    return splat(16.0) * z * (splat(1.0) + z2 * series)


@inner
def exp_of_negative(x: Any) -> Any:
    """Return exp(x) in each lane, to within 2e-5 for x ≤ 0.

    A short Taylor series gives exp(x / 64), which is then squared six times.
    """
    y = maximum(x, splat(-32.0)) * splat(1 / 64)
    power = splat(1.0) + y * (splat(1.0) + y * (splat(1 / 2) + y * splat(1 / 6)))
    for _ in range(6):
        power = power * power
    return power
