"""How every kernel is compiled."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import register_jitable

from bayeside import __version__
from bayeside.core import progress
from bayeside.core.messages import Message

Function = TypeVar("Function", bound=Callable[..., Any])

_RELEASE = f"_{__version__.replace('.', '_')}"

# A helper of a kernel: inlined, and barred from allocating, so that passing it arrays is free.
inlined = register_jitable(_nrt=False, error_model="numpy", forceinline=True)
# A large helper with one caller. Pasted in before compiling, it is not optimised twice.
pasted = numba.njit(inline="always")
# Inlined, and free to reorder a sum, so that the processor takes several of its terms at once.
in_any_order = register_jitable(
    _nrt=False, error_model="numpy", forceinline=True, fastmath={"reassoc", "contract"}
)


def kernel(function: Function, *, allocates: bool = True) -> Function:
    """Compile on first use and keep the result on disk. Keep each kernel to one signature."""
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": allocates}
    options["no_cfunc_wrapper"] = True
    # The name goes into the cache's file names. An upgrade must not read an earlier release's.
    function.__qualname__ += _RELEASE
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:
        # Neither the installation nor the user's cache folder can be written to.
        return cast(Function, numba.njit(**options)(function))


def nonallocating_kernel(function: Function) -> Function:
    """A kernel that makes no array, and so is spared counting references to those it is given."""
    return kernel(function, allocates=False)


def is_awaiting_cache(name: str) -> bool:
    """Whether the kernel of this name has yet to be compiled, and would then be kept on disk."""
    folder = cast(Any, kernel(lambda: None)).stats.cache_path
    return bool(folder) and not any(Path(folder).glob(f"*.{name}{_RELEASE}-*.nbi"))


class _Announcer(event.Listener):
    """Explains the pause, once."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("bayeside"):
            self.said = True
            progress.note(Message("kernels.compiling"))

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
