"""The patients, described by outcome. No figure in it is one patient's extreme value."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayeside.core.arrays import Flags, Floats
from bayeside.model.outcome import Outcome
from bayeside.validation.group_tests import independence, mann_whitney, shapiro_wilk

# The quartiles of fewer values would all but list them.
FEWEST_FOR_QUARTILES = 8
# Shapiro-Wilk's p is accurate only up to here.
MOST_FOR_NORMALITY = 5000
# Subtracting both sides from `all` would show fewer censored patients than this, so they join
# those with no event.
FEWEST_APART = 5
GROUPS = ("all", "event", "no_event")
_FIGURES = ("n", "count", "q1", "median", "q3")


def cohort_tables(
    frame: pd.DataFrame, names: Sequence[str], outcomes: Mapping[str, Outcome]
) -> dict[str, pd.DataFrame | None]:
    """None for one whose sides are an earlier table's but for a few patients, as at two close
    horizons: subtracting the tables would describe those few.
    """
    tables, shown = dict[str, pd.DataFrame | None](), list[Flags]()
    for name, outcome in outcomes.items():
        sides = _sides(outcome)
        differing = np.array([(sides != other).sum(axis=1) for other in shown])
        tables[name] = None
        if not ((differing > 0) & (differing < FEWEST_APART)).any():
            tables[name] = cohort_table(frame, names, outcome)
            shown.append(sides)
    return tables


def _sides(outcome: Outcome) -> Flags:
    """(side, patient): with the event, without it, and on neither side."""
    seen = outcome.at_horizon
    spared = ~seen.event & (seen.known | (seen.censored.sum() < FEWEST_APART))
    return np.array([seen.event, spared, ~seen.event & ~spared]) & outcome.observed


def cohort_table(frame: pd.DataFrame, names: Sequence[str], outcome: Outcome) -> pd.DataFrame:
    """A row per measurement and per level of a category, for patients whose outcome is known.

    Each of GROUPS has `n` recorded, and a level's `count` or a measurement's quartiles. A
    variable's test is on its first row, and `p_bonferroni` allows for the number of tests.
    Patients censored before a horizon are among `all`, but on neither side, unless they are few.
    """
    known, rows = outcome.observed, []
    sides = _sides(outcome)[:2, known]
    for name in names:
        column = frame[name][known]
        describe = _category if column.dtype == "category" else _measurement
        shared = {"variable": name, "missing": int(column.isna().sum())}
        rows += [shared | row for row in describe(column, *sides)]
    figures = [f"{group}_{figure}" for group in GROUPS for figure in _FIGURES]
    columns = ["variable", "level", "missing", *figures, "shapiro_p", "test", "p"]
    table = pd.DataFrame(rows, columns=columns)
    return table.assign(p_bonferroni=(table["p"] * table["p"].count()).clip(upper=1))


def quartiles(values: Floats) -> Floats:
    """Rounded to two figures of their spread, or to whole numbers. NaN for a few values."""
    if len(values) < FEWEST_FOR_QUARTILES:
        return np.full(3, np.nan)
    found = np.quantile(values, [0.25, 0.5, 0.75])
    size = found[2] - found[0] or abs(found[1]) / 100 or 1
    return np.round(found, max(0, 1 - math.floor(math.log10(size))))


def _measurement(column: pd.Series, happened: Any, spared: Any) -> Iterator[dict[str, Any]]:
    values = column.to_numpy(float)
    recorded = ~np.isnan(values)
    parts = values[recorded], values[recorded & happened], values[recorded & spared]
    row: dict[str, Any] = {}
    for group, part in zip(GROUPS, parts, strict=True):
        row[f"{group}_n"] = len(part)
        row |= zip((f"{group}_{f}" for f in _FIGURES[2:]), quartiles(part), strict=True)
    if len(parts[0]) >= FEWEST_FOR_QUARTILES and np.ptp(parts[0]) > 0:
        step = math.ceil(len(parts[0]) / MOST_FOR_NORMALITY)
        if np.ptp(thinned := np.sort(parts[0])[step // 2 :: step]) > 0:
            row["shapiro_p"] = shapiro_wilk(thinned)
        if len(parts[1]) and len(parts[2]):
            row |= {"test": "Mann-Whitney", "p": mann_whitney(*parts[1:])}
    yield row


def _category(column: pd.Series, happened: Any, spared: Any) -> Iterator[dict[str, Any]]:
    codes, levels = column.cat.codes.to_numpy(), column.cat.categories.tolist()
    sides = (codes[(codes >= 0) & side] for side in (True, happened, spared))
    counts = np.array([np.bincount(side, minlength=len(levels)) for side in sides])
    seen, test = counts[1:, counts[1:].any(axis=0)], {}
    if seen.shape[1] > 1 and seen.any(axis=1).all():
        test = dict(zip(("test", "p"), independence(seen), strict=True))
    for number, level in enumerate(levels):
        row = {"level": level} | (test if number == 0 else {})
        for group, part in zip(GROUPS, counts, strict=True):
            row |= {f"{group}_n": int(part.sum()), f"{group}_count": int(part[number])}
        yield row
