"""Running a very small job as plain Python, since loading the compiler takes a second."""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any

# About a third of a second of plain Python.
MOST_STEPS_INTERPRETED = 600_000
_steps_interpreted = 0


def compiled_if_needed(
    loop: Callable[..., Any], steps: int, helpers: tuple[Callable[..., Any], ...] = ()
) -> Callable[..., Any]:
    """`loop` as it is, while the work so far is slight; from then on, compiled."""
    global _steps_interpreted
    _steps_interpreted += steps
    if _steps_interpreted <= MOST_STEPS_INTERPRETED and "numba" not in sys.modules:
        return loop
    return _compiled(loop, helpers)


@cache
def _compiled(
    loop: Callable[..., Any], helpers: tuple[Callable[..., Any], ...]
) -> Callable[..., Any]:
    from bayeside.kernels.compiling import in_any_order, nonallocating_kernel

    for helper in helpers:
        in_any_order(helper)
    return nonallocating_kernel(loop)
