"""A Numba type for several float64 values that go through each instruction together.

Numba vectorises only simple innermost loops, which a recursion over links is not. With this type
the kernel is written once, as if for one tail, and compiled for one lane or for many. LLVM maps
the lanes onto whatever vector registers the processor has. Lanes never affect each other.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.extending import (
    intrinsic,
    lower_builtin,
    lower_cast,
    models,
    register_model,
    type_callable,
)

_FUSE = ("contract",)  # allows fused multiply-add, and no other liberty with rounding or NaN


class Lanes(types.Type):
    """`width` doubles. A plain number converts to it by filling every lane."""

    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"Lanes{width}")

    def can_convert_from(self, _context: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, types.Float) else None

    def unify(self, _context: Any, other: Any) -> Any:
        return self if isinstance(other, types.Float) else None


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(ir.DoubleType(), lanes.width))


@lower_cast(types.Float, Lanes)
def _fill(context: Any, builder: Any, _source: Any, lanes: Lanes, value: Any) -> Any:
    empty = ir.Constant(context.get_value_type(lanes), ir.Undefined)
    first = builder.insert_element(empty, value, cgutils.int32_t(0))
    zeros = ir.Constant(ir.VectorType(cgutils.int32_t, lanes.width), None)
    return builder.shuffle_vector(first, empty, zeros)


@intrinsic
def in_lanes(_typing: Any, array: Any, width: Any) -> Any:
    """View a C-ordered array with each `len(width)` numbers along its last axis as one element.

    The width is a tuple, because its length is known when compiling. The view owns nothing.
    """
    view = types.Array(Lanes(len(width)), array.ndim, "C", aligned=False)

    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        source = context.make_array(array)(context, builder, arguments[0])
        result = context.make_array(view)(context, builder)
        count = cgutils.intp_t(len(width))
        *shape, last = cgutils.unpack_tuple(builder, source.shape)
        *strides, _ = cgutils.unpack_tuple(builder, source.strides)
        itemsize = cgutils.intp_t(8 * len(width))
        context.populate_array(
            result,
            data=builder.bitcast(source.data, result.data.type),
            shape=[*shape, builder.sdiv(last, count)],
            strides=[*strides, itemsize],
            itemsize=itemsize,
            meminfo=None,
        )
        return result._getvalue()

    return view(array, width), build


@intrinsic
def stream(_typing: Any, view: Any, index: Any, value: Any) -> Any:
    """`view[index] = value`, past the processor's caches. The view must be aligned to its lanes."""

    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        array = context.make_array(view)(context, builder, arguments[0])
        indices = cgutils.unpack_tuple(builder, arguments[1])
        place = cgutils.get_item_pointer(context, builder, view, array, indices)
        store = builder.store(arguments[2], place, align=min(8 * value.width, 64))
        store.set_metadata("nontemporal", builder.module.add_metadata([cgutils.int32_t(1)]))

    return types.void(view, index, value), build


def _define(function: Any, count: int, emit: Callable[..., Any], result: Any = None) -> Any:
    """Let compiled code call `function` on `count` values, of which at least one is Lanes."""

    def typed(*arguments: Any) -> Any:
        lanes = next((each for each in arguments if isinstance(each, Lanes)), None)
        if lanes and all(each == lanes or isinstance(each, types.Float) for each in arguments):
            return (result or lanes)(*[lanes] * count)
        return None

    typers = [lambda a: typed(a), lambda a, b: typed(a, b), lambda a, b, c: typed(a, b, c)]
    type_callable(function)(lambda _context: typers[count - 1])
    lower_builtin(function, *[Lanes] * count)(lambda _c, builder, _s, xs: emit(builder, *xs))
    return function


def _operation(count: int, result: Any = None) -> Callable[[Callable[..., Any]], Any]:
    """Make a function that emits instructions into one that compiled code can call."""
    return lambda emit: _define(emit, count, emit, result)


def _llvm(builder: Any, name: str, x: Any) -> Any:
    kind = ir.FunctionType(x.type, [x.type])
    full_name = f"llvm.{name}.v{x.type.count}f64"
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), [x])


def _positive(builder: Any, x: Any) -> Any:
    return builder.fcmp_ordered(">", x, ir.Constant(x.type, None))


@_operation(1)
def sqrt(builder: Any, x: Any) -> Any:
    return _llvm(builder, "sqrt", x)


@_operation(1)
def nearest_whole(builder: Any, x: Any) -> Any:
    return _llvm(builder, "rint", x)


@_operation(3)
def clip(builder: Any, x: Any, low: Any, high: Any) -> Any:
    x = builder.select(builder.fcmp_ordered(">", low, x), low, x)
    return builder.select(builder.fcmp_ordered("<", high, x), high, x)


@_operation(2)
def where_positive(builder: Any, test: Any, x: Any) -> Any:
    """`x` in the lanes where `test` is above zero, and zero in the others."""
    return builder.select(_positive(builder, test), x, ir.Constant(x.type, None))


@_operation(1, types.boolean)
def any_positive(builder: Any, x: Any) -> Any:
    bits = builder.bitcast(_positive(builder, x), ir.IntType(x.type.count))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


def _define_arithmetic(name: str, instruction: str) -> None:
    def emit(builder: Any, a: Any, b: Any) -> Any:
        return getattr(builder, instruction)(a, b, flags=_FUSE)

    _define(getattr(operator, name), 2, emit)
    _define(getattr(operator, f"i{name}"), 2, emit)


_define_arithmetic("add", "fadd")
_define_arithmetic("sub", "fsub")
_define_arithmetic("mul", "fmul")
_define_arithmetic("truediv", "fdiv")
_define(operator.neg, 1, lambda builder, x: builder.fneg(x, flags=_FUSE))
