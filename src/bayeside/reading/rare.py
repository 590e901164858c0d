"""Categories that too few patients have to be named, and pooling them."""

import numpy as np
import pandas as pd

from bayeside.core import progress
from bayeside.core.arrays import Integers, category_type
from bayeside.core.messages import Message
from bayeside.core.questions import Choice, Question, ask, collecting
from bayeside.core.spelling import OTHER_WORDS, one_slip_apart
from bayeside.reading.cells import FEWEST_TO_NAME
from bayeside.reading.levels import is_answer
from bayeside.reading.repeats import find_repeats
from bayeside.reading.screening import FREE_TEXT, VERY_MANY, has_very_many, reason_to_set_aside
from bayeside.reading.table import Table
from bayeside.reading.words import MISSING_WORDS, is_short_number, level_key
from bayeside.study import OTHER, YES, Study, dictionary, disclosure


def says_nothing_personal(text: str) -> bool:
    """A yes or no, a short number, or one of the dictionary's values or units."""
    key = level_key(text)
    known = is_answer(key) or key in OTHER_WORDS or key in MISSING_WORDS
    return bool(
        known or is_short_number(key) or dictionary.meaning(key) or dictionary.unit_name(key)
    )


def of_patients(table: Table, patient: Integers | None = None) -> None:
    """Record that the table's rows are patients', and whose each is if that is known."""
    tables = disclosure.current().tables
    tables.setdefault(table.whole, None)
    if patient is not None:
        tables[table] = patient


def patients_of(table: Table) -> Integers:
    """Each row's patient, as recorded, or else as identifiers and copies show."""
    tables = disclosure.current().tables
    if (patient := tables.get(table)) is None:
        patient = tables[table] = _grouped(table.unheard())
    return patient


def _grouped(table: Table) -> Integers:
    findings, aside = {}, {}
    with collecting(), progress.holding_notes():
        for name in table.columns:
            cells = table.field(name).cells
            if reason := reason_to_set_aside(table, name):
                aside[name] = reason
            elif table.kind(name) == "number":
                findings[name] = cells.spread(cells.plain, np.nan)
            else:
                findings[name] = pd.Categorical.from_codes(cells.codes, range(len(cells.values)))
        return find_repeats(table, pd.DataFrame(findings, table.index), aside).group


def patients_with(codes: Integers, patient: Integers, count: int) -> Integers:
    """How many distinct patients have each of `count` values. A code of -1 is none."""
    pairs = pd.unique(patient.astype(np.int64) * (count + 1) + codes + 1)
    return np.bincount(pairs % (count + 1), minlength=count + 1)[1:]


def pooled(table: Table, column: pd.Series, patient: Integers | None = None) -> pd.Series:
    """A typed column, with the text that few patients have as the one level "other".

    `patient` is each value's; without it, the values are the table's rows.
    """
    if column.dtype != "category":
        return column
    name, levels, codes = str(column.name), list(column.cat.categories), column.array.codes
    keys, named = [level_key(level) for level in levels], _named(name, table.study)
    inherited = [level_key(v) for c in disclosure.current().columns for v in c.levels]
    rare = np.array([k not in named and not says_nothing_personal(k) for k in keys], bool)
    # A slip for a model's level is left to be asked about.
    rare[rare] = [
        not any(key == known or one_slip_apart(key, known) for known in inherited)
        for key in np.array(keys, object)[rare]
    ]
    if rare.any():
        whose = patients_of(table) if patient is None else patient
        rare &= patients_with(codes, whose, len(levels)) < FEWEST_TO_NAME
    if not rare.any():
        return column
    place, count = table.where(name), int(rare.sum())
    table.note(Message("reading.pooled", place, count=count, fewest=FEWEST_TO_NAME))
    rare |= [key == OTHER or (key in OTHER_WORDS and key not in named) for key in keys]
    kept = (*(level for level, gone in zip(levels, rare, strict=True) if not gone), OTHER)
    numbers = np.append(np.where(rare, len(kept) - 1, np.cumsum(~rare) - 1), -1)
    values = pd.Categorical.from_codes(numbers[codes], dtype=category_type(kept))
    return pd.Series(values, column.index, name=column.name)


def without_rare_text(
    table: Table, column: pd.Series, patient: Integers
) -> tuple[pd.Series, Message | None]:
    """`pooled`, and why it is no input if it holds names or remarks rather than categories."""
    if column.dtype != "category":
        return column, None
    kept, declared = pooled(table, column, patient), table.study.variable(str(column.name))
    levels, seen = column.cat.categories, column.notna().to_numpy()
    gone = levels.difference(kept.cat.categories)
    if len(gone) and kept.nunique() < 2:
        return kept, FREE_TEXT
    if declared.role or declared.type or declared.levels:
        return kept, None
    texts = sum(not says_nothing_personal(level) for level in levels)
    if has_very_many(texts, len(pd.unique(patient[seen]))):
        return kept, VERY_MANY
    return kept, FREE_TEXT if column.isin(gone).sum() > seen.sum() / 2 else None


def _named(name: str, study: Study) -> set[str]:
    """The column's values that the study spells out."""
    declared = study.variable(name)
    values = [*declared.levels, *declared.level_labels]
    for derived, rule in study.derived.items():
        values += [
            value for test in rule.conditions if test.column == name for value in test.equals
        ]
        if (bands := rule.bands) and name in (derived, bands.column):
            values += bands.levels
    return set(map(level_key, values))


def drop_rare_ticks(table: Table, patient: Integers) -> None:
    """An option becomes a column's name, so the file is read again without the rare ones."""
    for name, declared in table.study.variables.items():
        rare = []
        for option, part in zip(declared.ticks, declared.parts(name), strict=False):
            if table.find(part) and not says_nothing_personal(option):
                cells = table.cells(part)
                ticked = cells.spread(cells.values == YES, False)
                rare += [option] * (len(pd.unique(patient[ticked])) < FEWEST_TO_NAME)
        if rare:
            disclosure.current().withheld.update(rare)
            kept = [option for option in declared.ticks if option not in rare]
            right = Choice(Message("reading.choice.right"), {"variables": {name: {"ticks": kept}}})
            facts = {"count": len(rare), "fewest": FEWEST_TO_NAME}
            said = Message("reading.rare_ticks", table.where(name), **facts)
            ask(Question(said, (right,), right, blocks=False, rearranges=True))
