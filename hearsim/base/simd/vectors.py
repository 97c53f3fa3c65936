"""Vectors of LANES numbers for Numba, as generic LLVM IR that suits any processor.

Inside a kernel, `Floats` (float32) take `+ - * /`, `abs` and comparisons, `Words` (uint32) take
`+ * ^ & << >>`, and the masks that comparisons give take `&`. A scalar operand is broadcast. Every
operation is one IEEE operation in each lane and nothing is reordered, so the result in a lane never
depends on its position or on its neighbours.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from hearsim.base.jit import inlined
from hearsim.base.simd.lanes import LANES

# What these are is known only to Numba.
Floats: TypeAlias = Any
Words: TypeAlias = Any
Mask: TypeAlias = Any
Record: TypeAlias = Any

_INT = ir.IntType(32)
_ELEMENTS = {"Floats": ir.FloatType(), "Words": _INT, "Mask": ir.IntType(1)}
_ALIGNMENT = 64
SPARE_ROWS = 8


class _Vector(types.Type):  # type: ignore[misc]
    @property
    def llvm(self) -> Any:
        return ir.VectorType(_ELEMENTS[self.name], LANES)


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


_FLOATS, _WORDS, _MASK = _Vector("Floats"), _Vector("Words"), _Vector("Mask")
_SCALARS = {_FLOATS: types.float32, _WORDS: types.uint32}


def lanes(*rows: int, dtype: type = np.float32) -> np.dtype[Any]:
    """The type of a record's field that holds one vector, or rows of them."""
    return np.dtype((dtype, (*rows, LANES)))


def zeros(count: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """An array whose vectors do not straddle cache lines."""
    size = count * dtype.itemsize
    memory = np.zeros(size + _ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % _ALIGNMENT
    return np.ndarray(count, dtype, memory, start)


def _broadcast(context: Any, builder: Any, value: Any, given: Any, vector: _Vector) -> Any:
    if isinstance(given, _Vector):
        return value
    scalar = context.cast(builder, value, given, _SCALARS[vector])
    first = builder.insert_element(vector.llvm(ir.Undefined), scalar, _INT(0))
    return builder.shuffle_vector(first, first, _WORDS.llvm(None))


def _lanewise(function: Any, arity: int, on: _Vector, gives: Any, emit: Callable[..., Any]) -> None:
    """Define `function` for operands that are `on` or scalars."""
    stub = getattr(function, "__module__", None) == __name__

    def result(*given: Any) -> Any:
        fits = all(t in (on, _MASK) or isinstance(t, types.Number) for t in given)
        return gives if fits and (stub or on in given) else None

    typers = [lambda a: result(a), lambda a, b: result(a, b), lambda a, b, c: result(a, b, c)]
    type_callable(function)(lambda _: typers[arity - 1])

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = zip(values, signature.args, strict=True)
        return emit(builder, *(_broadcast(context, builder, v, t, on) for v, t in operands))

    if stub:
        lower_builtin(function, *[types.Any] * arity)(lower)
        return
    lower_builtin(function, *[on] * arity)(lower)
    if arity == 2:
        lower_builtin(function, on, types.Number)(lower)
        lower_builtin(function, types.Number, on)(lower)


def _operation(arity: int, on: _Vector, gives: Any, emit: Callable[..., Any]) -> Any:
    """A new lanewise function, which exists only inside kernels."""

    def function(*_: Any) -> Any:
        raise TypeError("vector operations work only inside a kernel")

    _lanewise(function, arity, on, gives, emit)
    return function


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *operands: Any) -> Any:
        signature = ir.FunctionType(_FLOATS.llvm, [_FLOATS.llvm] * len(operands))
        declared = cgutils.get_or_insert_function(
            builder.module, signature, f"llvm.{name}.v{LANES}f32"
        )
        return builder.call(declared, operands)

    return emit


def _compare(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(symbol, a, b)


def _pick(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(symbol, a, b), a, b)


def _any(builder: Any, mask: Any) -> Any:
    bits = builder.bitcast(mask, ir.IntType(LANES))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


def _sum(builder: Any, vector: Any) -> Any:
    half = LANES
    while half := half // 2:
        partners = _WORDS.llvm([lane ^ half for lane in range(LANES)])
        vector = builder.fadd(vector, builder.shuffle_vector(vector, vector, partners))
    return builder.extract_element(vector, _INT(0))


_INSTRUCTIONS = {
    _FLOATS: {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"},
    _WORDS: {"add": "add", "mul": "mul", "xor": "xor", "and_": "and_"}
    | {"lshift": "shl", "rshift": "lshr"},
    _MASK: {"and_": "and_"},
}
for _on, _names in _INSTRUCTIONS.items():
    for _name, _instruction in _names.items():
        _lanewise(getattr(operator, _name), 2, _on, _on, getattr(ir.IRBuilder, _instruction))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _lanewise(getattr(operator, _name), 2, _FLOATS, _MASK, _compare(_symbol))
_lanewise(operator.neg, 1, _FLOATS, _FLOATS, ir.IRBuilder.fneg)
_lanewise(abs, 1, _FLOATS, _FLOATS, _llvm("fabs"))

broadcast = _operation(1, _FLOATS, _FLOATS, lambda _, x: x)
fma = _operation(3, _FLOATS, _FLOATS, _llvm("fmuladd"))
"""a * b + c, rounded once if the processor can."""
sqrt = _operation(1, _FLOATS, _FLOATS, _llvm("sqrt"))
floor = _operation(1, _FLOATS, _FLOATS, _llvm("floor"))
copysign = _operation(2, _FLOATS, _FLOATS, _llvm("copysign"))
minimum = _operation(2, _FLOATS, _FLOATS, _pick("<"))
maximum = _operation(2, _FLOATS, _FLOATS, _pick(">"))
where = _operation(3, _FLOATS, _FLOATS, ir.IRBuilder.select)
any_lane = _operation(1, _MASK, types.boolean, _any)
sum_lanes = _operation(1, _FLOATS, types.float32, _sum)
bits_of = _operation(1, _FLOATS, _WORDS, lambda b, x: b.bitcast(x, _WORDS.llvm))
from_bits = _operation(1, _WORDS, _FLOATS, lambda b, x: b.bitcast(x, _FLOATS.llvm))
to_words = _operation(1, _FLOATS, _WORDS, lambda b, x: b.fptosi(x, _WORDS.llvm))
to_floats = _operation(1, _WORDS, _FLOATS, lambda b, x: b.sitofp(x, _FLOATS.llvm))
"""Words as signed integers."""


def load(array: Any, row: int = 0) -> Any:
    """Vector number `row` of a contiguous float32 or uint32 array. No bounds are checked."""


def load_from(array: Any, index: int) -> Any:
    """The vector that starts at any element."""


def store(array: Any, vector: Any, row: int = 0) -> None:
    """The reverse of `load`."""


def spare() -> Any:
    """Scratch space for SPARE_ROWS vectors. Nothing can alias it, so they stay in registers."""


@inlined
def copied(source: Any, copy: Any, rows: int) -> Any:
    for row in range(rows):
        store(copy, load(source, row), row)
    return copy


def gather(array: Any, rows: Words) -> Floats:
    """`array[rows[lane], lane]` in each lane."""


def scatter(array: Any, vector: Floats, rows: Words) -> None:
    """The reverse of `gather`."""


def _vector_of(array: Any) -> _Vector | None:
    if isinstance(array, types.Array) and array.layout == "C":
        return {scalar: vector for vector, scalar in _SCALARS.items()}.get(array.dtype)
    return None


def _written(array: Any, vector: Any) -> Any:
    return types.none if _vector_of(array) == vector else None


type_callable(load)(lambda _: lambda array, row=None: _vector_of(array))
type_callable(load_from)(lambda _: lambda array, index: _vector_of(array))
type_callable(spare)(lambda _: lambda: types.float32[::1])
type_callable(gather)(lambda _: lambda array, rows: _vector_of(array))
type_callable(store)(lambda _: lambda array, vector, row=None: _written(array, vector))
type_callable(scatter)(lambda _: lambda array, vector, rows: _written(array, vector))


def _data(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return context.make_array(signature.args[0])(context, builder, values[0]).data


def _row(context: Any, builder: Any, signature: Any, values: Any, stride: int = LANES) -> Any:
    """A pointer to the vector that the last argument numbers, if it is an integer."""
    pointer = _data(context, builder, signature, values)
    if isinstance(signature.args[-1], types.Integer):
        row = context.cast(builder, values[-1], signature.args[-1], types.intp)
        pointer = builder.gep(pointer, [builder.mul(row, row.type(stride))])
    vector: Any = _vector_of(signature.args[0])
    return builder.bitcast(pointer, vector.llvm.as_pointer())


def _cells(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """For each lane, a pointer into the row that the last argument gives it."""
    data = _data(context, builder, signature, values)
    starts = builder.mul(values[-1], _WORDS.llvm([LANES] * LANES))
    cells = builder.add(starts, _WORDS.llvm(list(range(LANES))))
    indices = (builder.extract_element(cells, _INT(lane)) for lane in range(LANES))
    return [builder.gep(data, [builder.zext(index, cgutils.intp_t)]) for index in indices]


def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_row(context, builder, signature, values), align=4)


def _load_from(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(_row(context, builder, signature, values, stride=1), align=4)


def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    builder.store(values[1], _row(context, builder, signature, values), align=4)
    return context.get_dummy_value()


def _spare(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    rows, size = SPARE_ROWS, cgutils.intp_t(4)
    room = cgutils.alloca_once(builder, ir.ArrayType(_FLOATS.llvm, rows))
    array = context.make_array(signature.return_type)(context, builder)
    data, shape = builder.bitcast(room, array.data.type), [cgutils.intp_t(rows * LANES)]
    context.populate_array(
        array, data=data, shape=shape, strides=[size], itemsize=size, meminfo=None
    )
    return array._getvalue()


def _gather(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    vector = signature.return_type.llvm(ir.Undefined)
    for lane, cell in enumerate(_cells(context, builder, signature, values)):
        vector = builder.insert_element(vector, builder.load(cell), _INT(lane))
    return vector


def _scatter(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    for lane, cell in enumerate(_cells(context, builder, signature, values)):
        builder.store(builder.extract_element(values[1], _INT(lane)), cell)
    return context.get_dummy_value()


for _function, _lower in {
    load: _load,
    load_from: _load_from,
    store: _store,
    spare: _spare,
    gather: _gather,
    scatter: _scatter,
}.items():
    lower_builtin(_function, types.VarArg(types.Any))(_lower)
