"""The innermost loop of counting: the rows that two sets share, at one bit per row."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from bayeside.kernels.compiling import inlined

Words = NDArray[np.uint64]

# Sets are padded to a multiple of this many 64-bit words, which the processor takes at once.
LANES = 4


def _one_instruction(_context: Any, _word: Any) -> Any:
    return types.int64(types.uint64), lambda _c, builder, _s, words: builder.ctpop(words[0])


# numba has no name for the processor's count of set bits.
_popcount: Any = intrinsic(_one_instruction)


@inlined
def intersect(left: Words, right: Words, shared: Words) -> int:
    """Write `left & right` to `shared`, and count its bits. All three have one length."""
    total = 0
    for word in range(np.uint64(len(left))):
        shared[word] = both = left[word] & right[word]
        total += _popcount(both)
    return total
