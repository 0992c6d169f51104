"""Sixteen floating-point values that kernels can treat as one number.

numba vectorises long loops by itself but cannot keep a short vector of sums in a register, which is
all that scoring a Gaussian is. LLVM maps these onto whatever vector unit the processor has.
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
_FLOATS, _INTS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
_FLAGS = ("contract",)  # a product and a sum may fuse


class _Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        super().__init__(f"lanes of {dtype}")
        self.dtype = dtype


@register_model(_Lanes)
def _model(manager: Any, kind: _Lanes) -> Any:
    vector = ir.VectorType(manager[kind.dtype].get_value_type(), LANES)
    return models.PrimitiveModel(manager, kind, vector)


_lanes = _Lanes(types.float32)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    vector = context.get_value_type(_Lanes(signature.args[0].dtype))
    return builder.bitcast(builder.gep(array.data, [args[1]]), vector.as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Read from a contiguous array, starting at its flat ``index``. Bounds go unchecked."""
    signature = _Lanes(array.dtype)(array, types.intp)
    return signature, lambda c, b, s, a: b.load(_address(c, b, s, a), align=4)


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return types.void(array, types.intp, _Lanes(array.dtype)), emit


def _repeat(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    empty = context.get_value_type(signature.return_type)(None)
    first = builder.insert_element(empty, args[-1], ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INTS(None))


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """Put ``value`` in every lane, as float32."""
    return _lanes(types.float32), _repeat


@intrinsic
def splat_like(_: Any, array: Any, value: Any) -> Any:
    return _Lanes(array.dtype)(array, array.dtype), _repeat


def _binary(emit: Callable[[Any, Any, Any], Any]) -> Any:
    return intrinsic(lambda _, a, b: (a(a, b), lambda c, builder, s, args: emit(builder, *args)))


def _define(symbol: Any, instruction: str) -> None:
    apply = _binary(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=_FLAGS))
    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if isinstance(a, _Lanes) else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
maximum = _binary(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@intrinsic
def total(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _FLOATS])
        add = cgutils.get_or_insert_function(
            builder.module, kind, f"llvm.vector.reduce.fadd.v{LANES}f32"
        )
        return builder.call(add, [ir.FloatType()(0), args[0]], fastmath=("reassoc",))

    return types.float32(_lanes), emit


@intrinsic
def _root(_: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind, name = ir.FunctionType(_FLOATS, [_FLOATS]), f"llvm.sqrt.v{LANES}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)

    return _lanes(_lanes), emit


@inner
def log_of_count(x: Any) -> Any:
    """Return log(x) for 1 ≤ x ≤ 500, within 1e-4: a series for artanh, at the eighth root."""
    y = _root(_root(_root(x)))
    z = (y - splat(1.0)) / (y + splat(1.0))
    s = z * z
    series = splat(1 / 3) + s * (splat(1 / 5) + s * (splat(1 / 7) + s * splat(1 / 9)))
    return splat(16.0) * z * (splat(1.0) + s * series)


@inner
def exp_of_negative(x: Any) -> Any:
    """Return exp(x) for x ≤ 0, within 2e-5: a short series at x / 64, squared six times."""
    y = maximum(x, splat(-32.0)) * splat(1 / 64)
    y = splat(1.0) + y * (splat(1.0) + y * (splat(1 / 2) + y * splat(1 / 6)))
    for _ in range(6):
        y = y * y
    return y
