"""Array types, and keeping arrays read-only."""

import ctypes
import math
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, DTypeLike, NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

_CACHE_LINE = 64


def frozen(values: ArrayLike) -> Floats:
    """A read-only copy."""
    array = np.array(values, dtype=np.float64, order="C")
    array.setflags(write=False)
    return array


def aligned(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """An unfilled array that starts a line of the processor's cache, as vector loads like."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.empty(size + _CACHE_LINE, np.uint8)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(room.data)) % _CACHE_LINE
    return np.ndarray(shape, dtype, room, start)


def freeze(instance: object, *fields: str) -> None:
    """Make a frozen dataclass's arrays as unchangeable as the rest of it."""
    for field in fields:
        if (values := getattr(instance, field)) is not None:
            object.__setattr__(instance, field, frozen(values))


@lru_cache(maxsize=1024)
def category_type(levels: tuple[str, ...]) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(pd.Index(levels, dtype="str"))


def as_floats(series: pd.Series) -> Floats:
    """Measurements as they are, and a category as level numbers."""
    if series.dtype == "category":
        series = series.cat.codes.where(series.notna())
    return series.to_numpy(np.float64)


def rank_among(marks: Floats, values: Floats) -> Integers:
    """How many of the rising `marks` each value reaches, and 0 for NaN."""
    if len(marks) > 100:
        return np.searchsorted(marks, values, "right") * ~np.isnan(values)
    # Among few marks, comparing with all is several times quicker than searching.
    return np.add.reduce((marks[:, None] <= values).view(np.int8), axis=0, dtype=np.int8).astype(
        np.intp
    )
