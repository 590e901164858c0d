"""Eight floats as one value, so that a kernel works on eight independent problems at once.

LLVM turns each operation into the widest instructions that the processor has. Left to itself, it
does not do so for a loop that calls `exp`. Lanes take `+`, `-`, `*` and `/` with other lanes.
"""

import operator
from math import factorial, log
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 8
# Two to a lower power is taken for 0.
_LEAST_POWER = -900.0
# Added to a float, this leaves the nearest whole number in its lowest bits.
_ROUNDER = 1.5 * 2**52
# Of 2**x by Taylor's series, which is exact to rounding for x within ±1/2.
_COEFFICIENTS = [log(2) ** n / factorial(n) for n in range(13)]

_FLOATS, _INTEGERS = ir.VectorType(ir.DoubleType(), LANES), ir.VectorType(ir.IntType(64), LANES)
_FUSED = ("contract",)


class _Lanes(types.Type):
    pass


_lanes = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _define(operation: Any, instruction: str) -> None:
    type_callable(operation)(lambda _: lambda a, b: _lanes if a == b == _lanes else None)
    lower_builtin(operation, _lanes, _lanes)(
        lambda _c, builder, _s, pair: getattr(builder, instruction)(*pair, flags=_FUSED)
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _FLOATS.as_pointer())


def _load(_context: Any, array: Any, place: Any) -> Any:
    """`load(array, place)`: the floats from `place` on, in the flattened array."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=8)

    return _lanes(array, types.int64), build


def _store(_context: Any, array: Any, place: Any, value: Any) -> Any:
    """`store(array, place, value)`: the reverse of `load`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=8)

    return types.void(array, types.int64, _lanes), build


def _spread(_context: Any, number: Any) -> Any:
    """`spread(number)`: the same in every lane."""

    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        one = builder.insert_element(_FLOATS(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), LANES)(None))

    return _lanes(types.float64), build


def _lesser(_context: Any, a: Any, b: Any) -> Any:
    """`lesser(a, b)`, lane by lane."""

    def build(_context: Any, builder: Any, _signature: Any, pair: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *pair), *pair)

    return _lanes(_lanes, _lanes), build


def _exp2(_context: Any, power: Any) -> Any:
    """`exp2(power)`: 2 to a power that is 0 or less."""

    def build(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        shifted = builder.fadd(arguments[0], _FLOATS(_ROUNDER))
        part = builder.fsub(arguments[0], builder.fsub(shifted, _FLOATS(_ROUNDER)))
        # Estrin's scheme, whose steps need not wait for each other as Horner's do.
        terms = list(map(_FLOATS, _COEFFICIENTS))
        while len(terms) > 1:
            pairs = zip(terms[::2], terms[1::2], strict=False)
            terms = [
                builder.fadd(low, builder.fmul(high, part, flags=_FUSED), flags=_FUSED)
                for low, high in pairs
            ] + terms[len(terms) // 2 * 2 :]
            part = builder.fmul(part, part)
        exponent = builder.shl(builder.bitcast(shifted, _INTEGERS), _INTEGERS(52))
        bits = builder.add(builder.bitcast(terms[0], _INTEGERS), exponent)
        within = builder.fcmp_ordered(">", arguments[0], _FLOATS(_LEAST_POWER))
        return builder.select(within, builder.bitcast(bits, _FLOATS), _FLOATS(None))

    return _lanes(_lanes), build


load: Any = intrinsic(_load)
store: Any = intrinsic(_store)
spread: Any = intrinsic(_spread)
lesser: Any = intrinsic(_lesser)
exp2: Any = intrinsic(_exp2)
