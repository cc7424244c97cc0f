"""Many numbers that a kernel handles as one value, which LLVM keeps in vector registers.

Inside a kernel, lanes act like a small NumPy array: `+`, `-`, `*`, `/`, `&` and comparisons work between two
sets of lanes, or with a scalar on the right. LLVM picks the instructions for the processor at hand.
"""

import operator
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 64  # so that a flag for each lane fills a machine word
FEW = 8  # one register of float64
ZERO = np.float32(0)  # a plain 0 would widen float32 arithmetic

type Lanes = Any
type Emit = Callable[[Any, Any, Any, Any], Any]  # context, builder, signature, arguments -> value

_INDEX = ir.IntType(32)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, width: int = WIDTH) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"lanes({width} x {dtype})")


register_model(_LanesType)(
    lambda manager, kind: models.PrimitiveModel(
        manager, kind, ir.VectorType(manager.lookup(kind.dtype).get_value_type(), kind.width)
    )
)


def _operation(define: Callable[..., tuple[Any, Emit]]) -> Callable[..., Any]:
    """Make a kernel's function from one that takes Numba types and returns a signature and its code."""
    return cast(Callable[..., Any], intrinsic(define))


def _broadcast(context: Any, builder: Any, value: Any, kind: Any, like: _LanesType) -> Any:
    if isinstance(kind, _LanesType):
        return value
    scalar = context.cast(builder, value, kind, like.dtype)
    first = builder.insert_element(context.get_value_type(like)(ir.Undefined), scalar, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, like.width)(None))


def _address(context: Any, builder: Any, signature: Any, arguments: Any, width: int = WIDTH) -> Any:
    """A pointer to the lanes that begin at `array[index]`, the first two arguments."""
    kind, index_kinds = signature.args[:2]
    parts = zip(cgutils.unpack_tuple(builder, arguments[1]), index_kinds, strict=True)
    index = [context.cast(builder, part, part_kind, types.intp) for part, part_kind in parts]
    array = context.make_array(kind)(context, builder, arguments[0])
    first = cgutils.get_item_pointer(context, builder, kind, array, index)
    return builder.bitcast(first, ir.VectorType(context.get_data_type(kind.dtype), width).as_pointer())


def _call(builder: Any, name: str, lanes: _LanesType, returns: Any, *arguments: Any, **options: Any) -> Any:
    """Call one of LLVM's own functions. The `{}` in its name stands for the type of the lanes."""
    suffix = f"v{lanes.width}{'f' if isinstance(lanes.dtype, types.Float) else 'i'}{lanes.dtype.bitwidth}"
    shape = ir.FunctionType(returns, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name.format(suffix)}")
    return builder.call(function, arguments, **options)


def _each(name: str, values: _LanesType) -> tuple[Any, Emit]:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, f"{name}.{{}}", values, arguments[0].type, *arguments)

    return values(values), emit


def _reduction(name: str, values: _LanesType) -> tuple[Any, Emit]:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        scalar = arguments[0].type.element
        start, flags = [scalar(0)] if name == "fadd" else [], ["reassoc"] if name.startswith("f") else []
        return _call(builder, f"vector.reduce.{name}.{{}}", values, scalar, *start, *arguments, fastmath=flags)

    return values.dtype(values), emit


@_operation
def load(_: Any, array: Any, index: Any) -> tuple[Any, Emit]:
    """The `WIDTH` lanes that begin at `array[index]`, where the index is a tuple."""
    return _LanesType(array.dtype)(array, index), lambda *call: call[1].load(_address(*call), align=1)


@_operation
def load_few(_: Any, array: Any, index: Any, count: Any) -> tuple[Any, Emit]:
    """`FEW` lanes, of which the first `count` are read from `array[index]` on and any others are zero."""
    lanes, places = _LanesType(array.dtype, FEW), _LanesType(types.int64, FEW)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        numbers = context.get_value_type(places)(list(range(FEW)))
        is_read = builder.icmp_signed("<", numbers, _broadcast(context, builder, arguments[2], count, places))
        address, vector = _address(context, builder, signature, arguments, FEW), context.get_value_type(lanes)
        return _call(builder, "masked.load.{}.p0", lanes, vector, address, _INDEX(1), is_read, vector(None))

    return lanes(array, index, count), emit


@_operation
def gather(_: Any, array: Any, index: Any, steps: Any) -> tuple[Any, Emit]:
    """In each lane, the item so many `steps`, which are whole floats, past `array[index]`."""
    lanes = _LanesType(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        found = context.get_value_type(lanes)(ir.Undefined)
        first = builder.bitcast(_address(context, builder, signature, arguments), found.type.element.as_pointer())
        places = builder.fptosi(arguments[2], ir.VectorType(_INDEX, WIDTH))
        for lane in map(_INDEX, range(WIDTH)):
            item = builder.load(builder.gep(first, [builder.extract_element(places, lane)]))
            found = builder.insert_element(found, item, lane)
        return found

    return lanes(array, index, steps), emit


@_operation
def store(_: Any, array: Any, index: Any, values: Any) -> tuple[Any, Emit]:
    """Write lanes from `array[index]` on."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments, values.width), align=1)
        return context.get_dummy_value()

    return types.none(array, index, values), emit


@_operation
def spread(_: Any, scalar: Any) -> tuple[Any, Emit]:
    """One value in `WIDTH` lanes."""
    lanes = _LanesType(scalar)
    return lanes(scalar), lambda context, builder, _, arguments: _broadcast(
        context, builder, arguments[0], scalar, lanes
    )


@_operation
def where(_: Any, flags: Any, chosen: Any, otherwise: Any) -> tuple[Any, Emit]:
    """`chosen`, which may be a scalar, in the flagged lanes, and `otherwise` in the rest."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = _broadcast(context, builder, arguments[1], chosen, otherwise)
        return builder.select(arguments[0], values, arguments[2])

    return otherwise(flags, chosen, otherwise), emit


@_operation
def magnitude(_: Any, values: Any) -> tuple[Any, Emit]:
    """Absolute values."""
    return _each("fabs", values)


@_operation
def root(_: Any, values: Any) -> tuple[Any, Emit]:
    """Square roots."""
    return _each("sqrt", values)


@_operation
def least(_: Any, values: Any) -> tuple[Any, Emit]:
    """The smallest lane that is not NaN."""
    return _reduction("fmin", values)


@_operation
def greatest(_: Any, values: Any) -> tuple[Any, Emit]:
    """The largest lane that is not NaN."""
    return _reduction("fmax", values)


@_operation
def add_up(_: Any, values: Any) -> tuple[Any, Emit]:
    """The sum of the lanes."""
    return _reduction("fadd" if isinstance(values.dtype, types.Float) else "add", values)


@_operation
def count_each(_: Any, words: Any) -> tuple[Any, Emit]:
    """How many bits are set in each lane."""
    return _each("ctpop", words)


@_operation
def prefetch(_: Any, array: Any, index: Any) -> tuple[Any, Emit]:
    """Start to fetch `array[index]` from memory, without waiting for it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = builder.bitcast(_address(context, builder, signature, arguments), cgutils.voidptr_t)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INDEX, _INDEX, _INDEX])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(function, [address, _INDEX(0), _INDEX(3), _INDEX(1)])  # to read, into every cache, as data
        return context.get_dummy_value()

    return types.none(array, index), emit


@_operation
def as_floats(_: Any, counts: Any) -> tuple[Any, Emit]:
    """Unsigned lanes as float32."""
    floats = ir.VectorType(ir.FloatType(), WIDTH)
    return _LanesType(types.float32)(counts), lambda _, builder, __, arguments: builder.uitofp(*arguments, floats)


@_operation
def as_bits(_: Any, flags: Any) -> tuple[Any, Emit]:
    """A uint64 with one bit for each flagged lane."""
    return types.uint64(flags), lambda _, builder, __, arguments: builder.bitcast(*arguments, ir.IntType(WIDTH))


@_operation
def as_flags(_: Any, bits: Any) -> tuple[Any, Emit]:
    """A flagged lane for each set bit of a uint64."""
    flags = ir.VectorType(ir.IntType(1), WIDTH)
    return _LanesType(types.boolean)(bits), lambda _, builder, __, arguments: builder.bitcast(*arguments, flags)


@_operation
def count_bits(_: Any, bits: Any) -> tuple[Any, Emit]:
    """How many bits of a uint64 are set."""
    return types.int64(bits), lambda _, builder, __, arguments: builder.ctpop(*arguments)


@_operation
def pop_bit(_: Any, bits: Any) -> tuple[Any, Emit]:
    """The place of the lowest set bit of a uint64, and the bits without it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = arguments[0]
        lowest = builder.cttz(word, cgutils.true_bit)
        rest = builder.and_(word, builder.sub(word, word.type(1)))
        return context.make_tuple(builder, signature.return_type, [lowest, rest])

    return types.UniTuple(types.uint64, 2)(bits), emit


def _define(operation: Any, name: str) -> None:
    """Teach Numba an operator whose left side is lanes, by its name in LLVM or its sign of comparison."""
    compares = name[0] in "<=>!"

    def result(left: Any, right: Any) -> Any:
        if not isinstance(left, _LanesType):
            return None
        return _LanesType(types.boolean, left.width) if compares else left

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = signature.args
        sides = arguments[0], _broadcast(context, builder, arguments[1], right, left)
        if not isinstance(left.dtype, types.Float):
            return builder.icmp_unsigned(name, *sides) if compares else getattr(builder, name)(*sides)
        if compares:  # as in Python, NaN only ever differs
            return (builder.fcmp_unordered if name == "!=" else builder.fcmp_ordered)(name, *sides)
        return getattr(builder, f"f{name}")(*sides, flags=["contract"])

    type_callable(operation)(lambda _: result)
    lower_builtin(operation, _LanesType, types.Any)(emit)


_define(operator.add, "add")
_define(operator.iadd, "add")
_define(operator.sub, "sub")
_define(operator.mul, "mul")
_define(operator.truediv, "div")
_define(operator.and_, "and_")
_define(operator.eq, "==")
_define(operator.ne, "!=")
_define(operator.lt, "<")
_define(operator.le, "<=")
_define(operator.gt, ">")
