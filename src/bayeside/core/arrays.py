"""Array types, and keeping arrays read-only."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]


def frozen(values: ArrayLike) -> Floats:
    """A read-only copy."""
    array = np.array(values, dtype=np.float64, order="C")
    array.flags.writeable = False
    return array


def freeze(instance: object, *fields: str) -> None:
    """Make a frozen dataclass's arrays as unchangeable as the rest of it."""
    for field in fields:
        if (values := getattr(instance, field)) is not None:
            object.__setattr__(instance, field, frozen(values))


@lru_cache(maxsize=1024)
def category_type(levels: tuple[str, ...]) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(pd.Index(levels, dtype="str"))
