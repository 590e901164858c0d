"""Charts as data, so that a saved study can be drawn again in another language.

A chart is kept as the name of the function that made it, and that function's arguments.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import wraps
from importlib import import_module
from typing import Any, ParamSpec

import numpy as np
import pandas as pd

from bayeside.core.messages import Message, languages, worded
from bayeside.report.charts import Chart
from bayeside.report.content import Drawing

P = ParamSpec("P")
_MAKERS: dict[str, Callable[..., Drawing]] = {}


def redrawable(make: Callable[P, Chart]) -> Callable[P, Chart]:
    """For a function of numbers, words, frames, and lists or dicts of them.

    They are saved with the results, so they must hold no patient's row. A tuple or an array comes
    back as a list, a message as its wording in each language, and a frame without its index.
    """
    name = maker(make)

    @wraps(make)
    def recording(*arguments: P.args, **keywords: P.kwargs) -> Chart:
        return replace(make(*arguments, **keywords), recipe=(name, arguments, keywords))

    return recording


def maker(make: Callable[..., Drawing]) -> str:
    """The name by which a recipe calls this function. A saved file can call no other."""
    _MAKERS[name := f"{make.__module__.removeprefix('bayeside.')}:{make.__name__}"] = make
    return name


def redrawn(name: str, arguments: Any, keywords: Any) -> Drawing:
    """From a chart's `recipe`, as it was `stored`."""
    if name not in _MAKERS and not name.startswith("_"):
        import_module(f"bayeside.{name.partition(':')[0]}")
    return _MAKERS[name](*_restored(arguments), **_restored(keywords))


def stored(value: Any) -> Any:
    """In the types of JSON."""
    if isinstance(value, Message):
        return {language: worded(value, language) for language in languages()}
    if isinstance(value, pd.DataFrame):
        return {"(frame)": stored(value.to_dict("list"))}
    if isinstance(value, Mapping):
        return {key: stored(each) for key, each in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return stored(value.tolist())
    if isinstance(value, list | tuple):
        return list(map(stored, value))
    if isinstance(value, float) or value is pd.NA:
        return float(f"{value:.7g}") if value is not pd.NA and np.isfinite(value) else {"(nan)": 0}
    return value


def _restored(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_restored, value))
    if not isinstance(value, dict):
        return value
    if "(frame)" in value:
        return pd.DataFrame(_restored(value["(frame)"]))
    return np.nan if "(nan)" in value else {key: _restored(each) for key, each in value.items()}
