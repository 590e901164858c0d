"""Reading hypothetical cases, and what each expert expects of them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayeside.core.errors import DataError, Problems
from bayeside.core.messages import listing, quoted
from bayeside.core.spelling import NO_WORDS, YES_WORDS
from bayeside.evidence.experts.answers import columns_by_role, expert_columns, open_sheet, records
from bayeside.evidence.experts.panel import Panel, count_of
from bayeside.reading.names import Names
from bayeside.reading.opening import Source
from bayeside.reading.table import Table
from bayeside.reading.words import level_key
from bayeside.study import BINARY

SHEETS = ("Cases", "Cas")
_ROLES = {
    "case": ("cas",),
    "round": ("tour",),
    "present": ("factors present", "facteurs présents"),
    "unknown": ("factors unknown", "facteurs inconnus"),
    "out_of": ("sur",),
    "consensus": (),
    "description": (),
}


@dataclass(frozen=True, eq=False)
class Cases:
    """Frames with a row per case. NaN is unknown, or not rated."""

    # 1 where a factor is present and 0 where it is absent.
    findings: pd.DataFrame
    # Two rounds with a column per expert, and any consensus that the panel itself reached.
    # A rating is 1 or 0 for yes or no or, where `counted`, a share of such patients.
    first: pd.DataFrame
    second: pd.DataFrame
    consensus: pd.Series
    counted: bool
    notes: tuple[str, ...] = ()


def read_cases(source: Source, panel: Panel) -> Cases | None:
    """The rated cases of a file, or of its sheet of cases. None if none has been rated."""
    table = open_sheet(source, SHEETS)
    columns = columns_by_role(table, _ROLES)
    factors = columns_by_role(table, dict.fromkeys(panel.factors, ()))
    columns = {role: name for role, name in columns.items() if name not in factors.values()}
    # Otherwise a misspelt factor would pass for an expert.
    if "present" not in columns and (absent := [f for f in panel.factors if f not in factors]):
        raise DataError(
            f"{table.name} has no column for {listing(absent)}. Give each factor a column, empty "
            "where it is unknown, or list each case's factors in a column 'present'."
        )
    experts = expert_columns(table, [*columns.values(), *factors.values()])
    raters = [*experts, *filter(None, [columns.get("consensus")])]
    texts = pd.DataFrame({name: table.text(name) for name in raters}, table.index)
    if texts.isna().all(axis=None):
        return None
    if not factors and not table.text(columns["present"], gap_words=False).count():
        raise DataError(f"{table.where(columns['present'])} is empty. List each case's factors.")
    problems = Problems()
    findings = _findings(table, columns, factors, panel, problems)
    ratings = pd.DataFrame(np.nan, table.index, raters)
    keys = []
    for row, cells in records(table, columns):
        case = level_key(cells.get("case") or f"row {row}")
        keys.append((case, level_key(cells.get("round") or "1")))
        if keys[-1][1] not in ("1", "2"):
            problems.add(f"{table.where(columns['round'], row)}: the round must be 1 or 2.")
        for rater, text in texts.loc[row].dropna().items():
            out_of = None if rater == columns.get("consensus") else cells.get("out_of")
            with problems.gather():
                ratings.loc[row, rater] = _rating(table.where(rater, row), text, out_of, panel)
    index = pd.MultiIndex.from_tuples(keys, names=["case", "round"])
    for row, (case, turn) in zip(
        table.index[index.duplicated()], index[index.duplicated()], strict=True
    ):
        problems.add(f"{table.where(row=row)}: case {case!r} is listed twice in round {turn}.")
    problems.refuse()

    ratings = ratings.set_axis(index)
    listed = [columns[role] for role in ("present", "unknown") if role in columns]
    described = _described(table, findings.set_axis(index), ratings, [*factors.values(), *listed])
    ratings = ratings.dropna(how="all")
    cases = ratings.index.unique("case")
    first, second = (
        ratings[ratings.index.get_level_values("round") == turn].droplevel("round").reindex(cases)
        for turn in "12"
    )
    agreed = pd.Series(np.nan, cases)
    if "consensus" in columns:
        agreed = second[columns["consensus"]].fillna(first[columns["consensus"]])
    experts = [name for name in experts if ratings[name].count()]
    return Cases(
        described.reindex(cases),
        first[experts],
        second[experts],
        agreed,
        "out_of" in columns,
        table.notes,
    )


def _rating(place: str, text: str, out_of: str | None, panel: Panel) -> float:
    if out_of is not None:
        total = count_of(out_of)
        if not total or (count := count_of(text, total)) is None:
            raise DataError(
                f"{place}: {quoted(text)} out of {quoted(out_of)} is not a number of patients. "
                "Correct the cell, or its row's out_of."
            )
        return count / total
    if level_key(text) in YES_WORDS | {level_key(panel.outcome)}:
        return 1.0
    if level_key(text) in NO_WORDS | {level_key(panel.otherwise)}:
        return 0.0
    raise DataError(
        f"{place}: {quoted(text)} is neither yes nor no. Say whether the case would have the "
        "outcome. For experts' numbers of patients, add a column 'out_of'."
    )


def _findings(
    table: Table,
    columns: Mapping[str, str],
    factors: Mapping[str, str],
    panel: Panel,
    problems: Problems,
) -> pd.DataFrame:
    """Each row's factors. Where cases list their factors, those not listed are absent."""
    found = pd.DataFrame(0.0, table.index, list(panel.factors))
    for factor, column in factors.items():
        with problems.gather():
            codes = table.categories(column, BINARY).cat.codes
            found[factor] = codes.where(codes >= 0)
    meanings = {label: name for name, label in panel.labels.items() if name in panel.factors}
    meanings |= {name: name for name in panel.factors}
    names = Names(meanings)
    for role, value in (("present", 1.0), ("unknown", np.nan)):
        if role not in columns:
            continue
        for row, text in table.text(columns[role], gap_words=False).dropna().items():
            for part in _parts(text if names.find(text) else text.removesuffix("."), names):
                listed = [names.find(part)] if names.find(part) else map(names.find, part.split())
                chosen = [meanings.get(name or "") for name in listed]
                if None not in chosen:
                    found.loc[row, chosen] = value
                elif level_key(part) not in ("none", "aucun", "-"):
                    problems.add(
                        f"{table.where(columns[role], row)}: {quoted(part.strip())} is not one of "
                        f"the factors ({listing(panel.factors, 12)}). Part names with commas."
                    )
    return found


def _parts(text: str, names: Names) -> Iterator[str]:
    """The items of a list, taking the longest name first, since a name may hold a comma."""
    while text := text.lstrip(",;+ "):
        ends = [found.start() for found in re.finditer("[,;+]|$", text)]
        end = max((end for end in ends if names.find(text[:end])), default=ends[0])
        yield text[:end]
        text = text[end:]


def _described(
    table: Table, findings: pd.DataFrame, ratings: pd.DataFrame, describing: list[str]
) -> pd.DataFrame:
    """One row per case. Its second round may leave the findings out, but not change them."""
    blank = np.all([table.text(name).isna() for name in describing], axis=0)
    cases, rounds = (findings.index.get_level_values(level) for level in ("case", "round"))
    repeated = (rounds == "2") & cases.isin(cases[rounds == "1"])
    described = findings[~repeated].droplevel("round")
    problems = Problems()
    for position in np.flatnonzero(
        (rounds == "2") & ~repeated & blank & ratings.notna().any(axis=1)
    ):
        problems.add(
            f"{table.where(row=table.index[position])}: case {cases[position]!r} is not "
            "described in round 1. Check its name."
        )
    for position in np.flatnonzero(repeated & ~blank):
        if not findings.iloc[position].equals(described.loc[cases[position]]):
            problems.add(
                f"{table.where(row=table.index[position])}: case {cases[position]!r} has other "
                "findings than in round 1. Leave them empty in round 2, or make it a new case."
            )
    problems.refuse()
    return described
