"""How a register's patients were gathered: at several sites, in parts, or as cases and controls."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayeside.core import progress
from bayeside.core.arrays import Flags, Integers
from bayeside.core.errors import DataError
from bayeside.core.messages import Message, listing
from bayeside.core.questions import BLANK, Choice, Question, ask
from bayeside.evidence.cohort.options import CohortOptions
from bayeside.model.sites import SITE
from bayeside.reading.levels import is_yes_no
from bayeside.reading.rare import patients_with
from bayeside.reading.sites import NAMES_THE_SITE, nameable, read_sites, site_named
from bayeside.reading.table import Table
from bayeside.study import dictionary

# The column of a typed frame that says whether a row is held out.
HELD = "(held out)"
SPLITS = Message("cohort.aside.split")
# With fewer values, or fewer rows to each, rows may come in blocks for any reason.
FEWEST_BLOCKS, FEWEST_IN_BLOCK = 3, 10
FEWEST_HELD_OUT = 10


class HeldOut(NamedTuple):
    """Patients from whom nothing is learned."""

    frame: pd.DataFrame
    group: Integers
    # The column, and its value or first date.
    which: Message


def design_columns(table: Table, outcomes: Sequence[str]) -> dict[str, Message]:
    """The columns that describe the study and not the patient, each with why it is no input."""
    options, found = CohortOptions.of(table.study), {}
    if options.holdout and not options.split:
        raise DataError(Message("cohort.holdout_alone"))
    if options.method == "tables" and (options.site or options.at or options.prevalence):
        raise DataError(Message("cohort.design_needs_additive"))
    if options.prevalence and len(outcomes) > 1:
        raise DataError(Message("cohort.prevalence_of_one"))
    for name, reason in ((options.split, SPLITS), (options.site, NAMES_THE_SITE)):
        if name and (column := table.require(name)) in outcomes:
            raise DataError(Message("cohort.design_is_outcome", table.where(column)))
        if name:
            found[table.require(name)] = reason
    return found


def with_design(frame: pd.DataFrame, table: Table, predictors: Sequence[str]) -> pd.DataFrame:
    """The table's typed frame, with each row's site and whether it is held out."""
    options, added = CohortOptions.of(table.study), {}
    if options.at:
        added[SITE] = pd.Categorical([site_named(options.at, ())] * len(frame))
    elif options.site:
        added[SITE] = read_sites(table, options.site).array
    else:
        _ask_about_site(table, [name for name in table.columns if name not in frame], predictors)
    if options.split and (held := _held(table, options.split, options.holdout)) is not None:
        added[HELD] = held
    return frame.assign(**added)


def set_apart(
    frame: pd.DataFrame, group: Integers, table: Table
) -> tuple[pd.DataFrame, Integers, HeldOut | None]:
    """The patients to learn from, with their groups, and those who are held out."""
    options, held_out = CohortOptions.of(table.study), None
    if HELD in frame:
        held, place = frame[HELD].to_numpy(bool), table.where(options.split)
        new = held & ~np.isin(group, group[~held])
        if count := int((held & ~new).sum()):
            table.note(Message("cohort.holdout.seen_before", place, count=count))
            progress.note(table.notes[-1])
        if min(new.sum(), (~held).sum()) < FEWEST_HELD_OUT:
            sizes = {"held": int(new.sum()), "rest": int((~held).sum()), "least": FEWEST_HELD_OUT}
            raise DataError(Message("cohort.holdout.lopsided", place, **sizes))
        code = "cohort.holdout.from" if _is_dated(table, options.split) else "cohort.holdout.is"
        which = Message(code, column=table.require(options.split or ""), value=options.holdout)
        held_out = HeldOut(frame[new], group[new], which)
        frame, group = frame[~held], group[~held]
    if SITE in frame:
        sites = frame[SITE].array
        sizes_by_site = patients_with(sites.codes, group, len(sites.categories))
        frame = frame.assign(**{SITE: nameable(frame[SITE], sizes_by_site, table)})
    return frame, group, held_out


def _is_dated(table: Table, column: str | None) -> bool:
    return table.kind(column or "") == "date"


def _held(table: Table, column: str, holdout: str | None) -> Flags | None:
    """None while it has to be asked."""
    place = table.where(table.require(column))
    choices: tuple[Choice, ...]
    if _is_dated(table, column):
        dates = table.dates(column)
        if (start := _first_day(holdout or "")) is not None:
            return np.asarray(dates >= start)
        choices = (Choice(Message("cohort.holdout.from_day"), {"cohort": {"holdout": BLANK}}),)
        middle = Message("cohort.holdout.middle", month=f"{dates.median():%Y-%m}")
        ask(Question(Message("cohort.holdout.which_day", place), choices, evidence=(middle,)))
        return None
    parts = read_sites(table, column)
    counts = parts.value_counts(sort=False)
    if holdout and (value := site_named(holdout, list(counts.index))) in counts:
        return np.asarray(parts == value)
    if holdout:
        values = listing(list(counts.index), 12)
        raise DataError(Message("cohort.holdout.no_such", place, value=holdout, values=values))
    choices = tuple(
        Choice(Message("cohort.holdout.part", value=v, count=n), {"cohort": {"holdout": v}})
        for v, n in counts.nlargest(12).sort_index().items()
    )
    ask(Question(Message("cohort.holdout.which", place), choices))
    return None


def _first_day(typed: str) -> pd.Timestamp | None:
    """Of a year, month or day that is written year first, and so can be read only one way."""
    if not re.fullmatch(r"\d{4}([-/.]\d\d?){0,2}( 00:00:00)?", typed.strip()):
        return None
    day = pd.to_datetime(re.sub("[/.]", "-", typed), format="ISO8601", errors="coerce")
    return None if pd.isna(day) else day


def _ask_about_site(table: Table, aside: Sequence[str], predictors: Sequence[str]) -> None:
    for name in (*predictors, *aside):
        if table.study.variable(name).role or not _looks_like_site(table, name, name in predictors):
            continue
        as_site = Choice(Message("cohort.site.use"), {"cohort": {"site": name}})
        role = "predictor" if name in predictors else "ignore"
        as_is = Choice(Message("cohort.site.is_not"), {"variables": {name: {"role": role}}})
        code = "cohort.site.predictor" if name in predictors else "cohort.site.unused"
        ask(Question(Message(code, table.where(name)), (as_site, as_is), blocks=False))


def _looks_like_site(table: Table, name: str, predicts: bool) -> bool:
    """By its heading, or because its values come in blocks, as when files were joined."""
    cells = table.field(name).cells
    count, rows = len(cells.values), int(cells.counts.sum())
    if not 1 < count <= rows / FEWEST_IN_BLOCK or (count == 2 and is_yes_no(cells.texts)):
        return False
    entries = map(dictionary.named, (name, *re.split(r"[\W_]+", name)[:1]))
    if any(entry and entry.key == "site" for entry in entries):
        return table.kind(name) != "date" and not (cells.plain % 1 > 0).any()
    blocks = 1 + np.count_nonzero(np.diff(cells.codes))
    return bool(predicts and cells.words and FEWEST_BLOCKS <= count == blocks)
