"""Figures as the tables of this report print them."""

from collections.abc import Mapping

import pandas as pd

from bayeside.evidence.literature.reading.effects import term_name
from bayeside.study import YES, Study


def term_labels(states: Mapping[str, tuple[str, ...]], study: Study) -> dict[str, str]:
    """What to call each pooled ratio in front of a reader."""
    return {
        term_name(name, level): study.label(name)
        + f": {study.level_label(name, level)} against {study.level_label(name, levels[0])}"
        * (level != YES)
        for name, levels in states.items()
        for level in levels[1:]
    }


def ratio(value: float) -> str:
    if not 0.005 <= value < 1e4:
        return "<0.01" if value < 1 else ">9,999"
    return f"{value:.2f}" if value < 10 else f"{value:.1f}" if value < 100 else f"{value:,.0f}"


def spans(lows: pd.Series, highs: pd.Series) -> pd.Series:
    """Two columns of text, as "low to high"."""
    return lows + " to " + highs


def ratios(table: pd.DataFrame, name: str) -> pd.Series:
    """The column `name` with its interval."""
    value, low, high = (table[name + end].map(ratio) for end in ("", "_low", "_high"))
    return value + " (" + spans(low, high) + ")"
