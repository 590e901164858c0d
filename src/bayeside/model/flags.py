"""What was odd about each patient, as codes such as `unit:albumin`, and whose risk is withheld."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayeside.core.arrays import Flags, Integers
from bayeside.model.model import RiskModel

SEPARATOR = "; "


class Flag(NamedTuple):
    kind: str
    column: str
    # Positions among the patients.
    rows: Integers
    withholds: bool = False


class Patients(NamedTuple):
    """Patients to score. A cell that a flag withholds the risk for is missing from `prepared`."""

    prepared: pd.DataFrame
    flags: Sequence[Flag]
    # The columns that say who each is, where their order does not.
    ids: pd.DataFrame
    # For a person to recognise them by: the file's own columns, and the cells of each.
    headings: Sequence[str] = ()
    cells: Callable[[str], list[object]] = list

    @property
    def withheld(self) -> Flags:
        rows = np.zeros(len(self.prepared), bool)
        for flag in self.flags:
            rows[flag.rows] |= flag.withholds
        return rows


def lacking_flags(model: RiskModel, prepared: pd.DataFrame, faults: Sequence[Flag]) -> list[Flag]:
    """For each required input, the rows without it, but for those whose cell is already flagged."""
    flags = []
    for target in model.targets:
        for name, rows in zip(target.required, model.lacking(prepared, target.name), strict=True):
            told = [row for f in faults if f.column == name and f.withholds for row in f.rows]
            flags.append(Flag("missing", name, np.setdiff1d(np.flatnonzero(rows), told), True))
    return flags


def flagged_risks(
    model: RiskModel, patients: Patients, *more: pd.DataFrame
) -> tuple[pd.DataFrame, list[Flag]]:
    """Risks and intervals, any `more` columns, and `flag`. Also the flags for extrapolation."""
    prepared, withheld = patients.prepared, patients.withheld
    risks = model.estimate(prepared)
    risks = pd.concat([risks, *more], axis="columns") if more else risks
    if withheld.any():
        risks.loc[withheld] = np.nan
    beyond = model.beyond_range(prepared)
    cells = zip(beyond, beyond.to_numpy(bool).T & ~withheld, strict=True)
    far = [Flag("range", name, np.flatnonzero(rows)) for name, rows in cells if rows.any()]
    risks["flag"] = pd.array(_codes([*patients.flags, *far], len(risks)), "str")
    return risks, far


def _codes(flags: Iterable[Flag], count: int) -> np.ndarray:
    rows_by_code: dict[str, list[Integers]] = {}
    for flag in flags:
        if len(flag.rows):
            rows_by_code.setdefault(f"{flag.kind}:{flag.column}", []).append(flag.rows)
    codes = np.full(count, None)
    for code, parts in rows_by_code.items():
        rows = np.unique(np.concatenate(parts))
        codes[rows] = [f"{old}{SEPARATOR}{code}" if old else code for old in codes[rows]]
    return codes
