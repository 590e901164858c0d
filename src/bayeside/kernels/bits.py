"""The innermost loops of counting, over sets of rows at one bit per row.

They are written as vector instructions, which LLVM fits to the processor. What it makes of a plain
loop pays off only for thousands of rows, and is slow to compile.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from bayeside.core.arrays import aligned

Words = NDArray[np.uint64]

# A set is padded to whole blocks of this many 64-bit words.
BLOCK = 8
HALF = 32

_WORD = ir.IntType(64)
_BLOCK = ir.VectorType(_WORD, BLOCK)


def new_sets(count: int, rows: int) -> Words:
    """Unfilled sets, shaped (set, word). No block straddles two lines of the processor's cache."""
    words = BLOCK * -(-rows // (64 * BLOCK))
    return aligned((count, words), np.uint64)


def _intersect(kinds: tuple[Any, ...], *, keep: bool = False) -> Any:
    """Sets come as (array, number). The first meets each of the others, or the last is `keep`."""

    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        sets = []
        for kind, array, number in zip(kinds[::2], arguments[::2], arguments[1::2], strict=True):
            parts = context.make_array(kind)(context, builder, array)
            words = builder.extract_value(parts.shape, 1)
            start = builder.gep(parts.data, [builder.mul(number, words)])
            sets.append(builder.bitcast(start, _BLOCK.as_pointer()))

        def call(name: str, result: Any, block: Any) -> Any:
            kind, name = ir.FunctionType(result, [_BLOCK]), f"llvm.{name}.v{BLOCK}i64"
            return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [block])

        totals = [cgutils.alloca_once_value(builder, _BLOCK(None)) for _ in sets[1 + keep :]]
        with cgutils.for_range(builder, builder.udiv(words, _WORD(BLOCK))) as loop:
            first, *others = (builder.gep(start, [loop.index]) for start in sets)
            for total, other in zip(totals, others, strict=False):
                both = builder.and_(builder.load(first, align=8), builder.load(other, align=8))
                builder.store(builder.add(builder.load(total), call("ctpop", _BLOCK, both)), total)
            if keep:
                builder.store(both, others[-1], align=8)
        lanes = builder.load(totals[0])
        for total in totals[1:]:
            lanes = builder.add(lanes, builder.shl(builder.load(total), _BLOCK([HALF] * BLOCK)))
        return call("vector.reduce.add", _WORD, lanes)

    return types.int64(*kinds), build


def _overlap(_context: Any, left: Any, i: Any, right: Any, j: Any) -> Any:
    """`overlap(left, i, right, j)`: how many rows `left[i]` and `right[j]` share."""
    return _intersect((left, i, right, j))


def _overlaps(_context: Any, left: Any, i: Any, low: Any, j: Any, high: Any, k: Any) -> Any:
    """The same for `low[j]`, and `HALF` a word higher for `high[k]`: quicker than one by one."""
    return _intersect((left, i, low, j, high, k))


def _keep_overlap(_context: Any, left: Any, i: Any, right: Any, j: Any, out: Any, k: Any) -> Any:
    """`keep_overlap(left, i, right, j, out, k)`: an `overlap` whose rows go to `out[k]`."""
    return _intersect((left, i, right, j, out, k), keep=True)


def _matches(_context: Any, codes: Any, start: Any, state: Any) -> Any:
    """`matches(codes, start, state)`: which 64 of the flattened `codes`, from `start`, equal it."""

    def build(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        kind = ir.VectorType(ir.IntType(16), 64)
        data = context.make_array(codes)(context, builder, arguments[0]).data
        found = builder.bitcast(builder.gep(data, [arguments[1]]), kind.as_pointer())
        wanted = builder.insert_element(kind(None), arguments[2], ir.IntType(32)(0))
        wanted = builder.shuffle_vector(wanted, wanted, ir.VectorType(ir.IntType(32), 64)(None))
        return builder.bitcast(
            builder.icmp_signed("==", builder.load(found, align=2), wanted), _WORD
        )

    return types.uint64(codes, types.int64, types.int16), build


overlap: Any = intrinsic(_overlap)
overlaps: Any = intrinsic(_overlaps)
keep_overlap: Any = intrinsic(_keep_overlap)
matches: Any = intrinsic(_matches)
