"""Sixty-four numbers that a kernel handles as one value, which LLVM keeps in vector registers.

Inside a kernel, lanes act like a small NumPy array: `+`, `-`, `*`, `&` and comparisons work between two
sets of lanes, or with a scalar on the right. LLVM picks the instructions for the processor at hand.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 64

Lanes: TypeAlias = Any
Emit: TypeAlias = Callable[[Any, Any, Any, Any], Any]  # context, builder, signature, arguments -> value


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"lanes({dtype})")


_FLOATS, _FLAGS = _LanesType(types.float32), _LanesType(types.boolean)

register_model(_LanesType)(
    lambda manager, kind: models.PrimitiveModel(
        manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), WIDTH)
    )
)


def _operation(define: Callable[..., tuple[Any, Emit]]) -> Callable[..., Any]:
    """Make a kernel's function from one that takes Numba types and returns a signature and its code."""
    return cast(Callable[..., Any], intrinsic(define))


def _broadcast(context: Any, builder: Any, value: Any, kind: Any, dtype: Any) -> Any:
    if isinstance(kind, _LanesType):
        return value
    scalar = context.cast(builder, value, kind, dtype)
    vector, index = ir.VectorType(scalar.type, WIDTH), ir.IntType(32)
    first = builder.insert_element(vector(ir.Undefined), scalar, index(0))
    return builder.shuffle_vector(first, first, ir.VectorType(index, WIDTH)(None))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """A pointer to the lanes that begin at `array[index]`, the first two arguments."""
    kind, index_kinds = signature.args[:2]
    index = [
        context.cast(builder, part, part_kind, types.intp)
        for part, part_kind in zip(cgutils.unpack_tuple(builder, arguments[1]), index_kinds, strict=True)
    ]
    array = context.make_array(kind)(context, builder, arguments[0])
    first = cgutils.get_item_pointer(context, builder, kind, array, index)
    return builder.bitcast(first, ir.VectorType(context.get_data_type(kind.dtype), WIDTH).as_pointer())


def _on_floats(name: str, returns: Any) -> Emit:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        shape = ir.FunctionType(context.get_value_type(returns), [arguments[0].type])
        function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}.v{WIDTH}f32")
        return builder.call(function, arguments)

    return emit


@_operation
def load(_: Any, array: Any, index: Any) -> tuple[Any, Emit]:
    """The lanes that begin at `array[index]`, where the index is a tuple."""
    return _LanesType(array.dtype)(array, index), lambda *call: call[1].load(_address(*call), align=1)


@_operation
def store(_: Any, array: Any, index: Any, values: Any) -> tuple[Any, Emit]:
    """Write lanes from `array[index]` on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=1)
        return context.get_dummy_value()

    return types.none(array, index, values), emit


@_operation
def spread(_: Any, scalar: Any) -> tuple[Any, Emit]:
    """One value in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _broadcast(context, builder, arguments[0], scalar, scalar)

    return _LanesType(scalar)(scalar), emit


@_operation
def where(_: Any, flags: Any, chosen: Any, otherwise: Any) -> tuple[Any, Emit]:
    """`chosen`, which may be a scalar, in the flagged lanes, and `otherwise` in the rest."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = _broadcast(context, builder, arguments[1], chosen, otherwise.dtype)
        return builder.select(arguments[0], values, arguments[2])

    return otherwise(flags, chosen, otherwise), emit


@_operation
def magnitude(_: Any, values: Any) -> tuple[Any, Emit]:
    """Absolute values."""
    return _FLOATS(values), _on_floats("fabs", _FLOATS)


@_operation
def least(_: Any, values: Any) -> tuple[Any, Emit]:
    """The smallest lane that is not NaN."""
    return types.float32(values), _on_floats("vector.reduce.fmin", types.float32)


@_operation
def greatest(_: Any, values: Any) -> tuple[Any, Emit]:
    """The largest lane that is not NaN."""
    return types.float32(values), _on_floats("vector.reduce.fmax", types.float32)


@_operation
def as_floats(_: Any, counts: Any) -> tuple[Any, Emit]:
    """Unsigned lanes as float32."""
    floats = ir.VectorType(ir.FloatType(), WIDTH)
    return _FLOATS(counts), lambda context, builder, signature, arguments: builder.uitofp(*arguments, floats)


@_operation
def as_bits(_: Any, flags: Any) -> tuple[Any, Emit]:
    """A uint64 with one bit for each flagged lane."""
    word = ir.IntType(WIDTH)
    return types.uint64(flags), lambda context, builder, signature, arguments: builder.bitcast(
        *arguments, word
    )


@_operation
def count_bits(_: Any, bits: Any) -> tuple[Any, Emit]:
    """How many bits of a uint64 are set."""
    return types.int64(bits), lambda context, builder, signature, arguments: builder.ctpop(*arguments)


@_operation
def pop_bit(_: Any, bits: Any) -> tuple[Any, Emit]:
    """The place of the lowest set bit of a uint64, and the bits without it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = arguments[0]
        lowest, rest = (
            builder.cttz(word, cgutils.true_bit),
            builder.and_(word, builder.sub(word, word.type(1))),
        )
        return context.make_tuple(builder, signature.return_type, [lowest, rest])

    return types.UniTuple(types.uint64, 2)(bits), emit


def _define(operation: Any, emit: Callable[[Any, Any, Any, bool], Any], result: Any = None) -> None:
    """Teach Numba an operator whose left side is lanes. `emit` also learns whether they hold floats."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = signature.args
        other = _broadcast(context, builder, arguments[1], right, left.dtype)
        return emit(builder, arguments[0], other, left == _FLOATS)

    type_callable(operation)(lambda _: lambda a, b: (result or a) if isinstance(a, _LanesType) else None)
    lower_builtin(operation, _LanesType, types.Any)(lower)


def _arithmetic(name: str) -> Callable[[Any, Any, Any, bool], Any]:
    return lambda builder, a, b, floats: (
        getattr(builder, f"f{name}")(a, b, flags=["contract"]) if floats else getattr(builder, name)(a, b)
    )


def _comparison(sign: str) -> Callable[[Any, Any, Any, bool], Any]:
    on_floats = "fcmp_unordered" if sign == "!=" else "fcmp_ordered"  # as in Python, NaN only ever differs
    return lambda builder, a, b, floats: getattr(builder, on_floats if floats else "icmp_unsigned")(
        sign, a, b
    )


_define(operator.add, _arithmetic("add"))
_define(operator.iadd, _arithmetic("add"))
_define(operator.sub, _arithmetic("sub"))
_define(operator.mul, _arithmetic("mul"))
_define(operator.and_, _arithmetic("and_"))
_define(operator.eq, _comparison("=="), _FLAGS)
_define(operator.ne, _comparison("!="), _FLAGS)
_define(operator.lt, _comparison("<"), _FLAGS)
_define(operator.le, _comparison("<="), _FLAGS)
_define(operator.gt, _comparison(">"), _FLAGS)
