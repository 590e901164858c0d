"""REDCap exports, raw or labelled, and their data dictionaries."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bayeside.core.arrays import Flags
from bayeside.core.errors import DataError
from bayeside.core.messages import Message, Place, listing
from bayeside.reading.cells import Cells, as_cells
from bayeside.reading.grid import Grid, passed_over
from bayeside.reading.headers import Heading
from bayeside.reading.names import Names
from bayeside.reading.redcap_events import EVENT, INSTANCE, INSTRUMENT, joined_events
from bayeside.reading.words import as_text, word
from bayeside.study import Study
from bayeside.study.layout import Layout

_OWN = (
    *EVENT,
    *INSTRUMENT,
    *INSTANCE,
    "redcap_survey_identifier",
    "Survey Identifier",
    "Survey Timestamp",
)
# One box of a field with several: "signs___2" when raw, "Signs (choice=Fever)" when labelled.
_BOX = re.compile(r"(?P<field>.+?)(___(?P<code>\w+)| ?\(choice=(?P<label>.*)\))")
_INCOMPLETE, _COMPLETE = ("0", "Incomplete"), ("2", "Complete")
_STATUSES = {*_INCOMPLETE, "1", "Unverified", *_COMPLETE}
_UNTICKED = ("0", "Unchecked")
# If more of the forms with a tick hold nothing else, then one that holds nothing may be a "no".
_MOST_TICKS_ALONE = 0.2
# The columns of a data dictionary have these places, whatever its language.
_NAME, _FORM, _TYPE, _LABEL, _CHOICES, _IDENTIFIER = 0, 1, 3, 4, 5, 10
_WITH_CHOICES = ("radio", "dropdown", "checkbox")


@dataclass(frozen=True)
class RedcapField:
    form: str
    label: str
    choices: Mapping[str, str]
    # An identifier, free notes or an attached file.
    private: bool
    calculated: bool


def is_export(texts: Sequence[str], last: Cells | pd.Series, layout: Layout) -> bool:
    """By its headings, and the cells of its `last` column."""
    return bool(
        layout.dictionary
        or "Complete?" in texts
        or any(
            word(text).startswith(("redcap_", "redcap ")) or _BOX.fullmatch(text) for text in texts
        )
        or (texts[0] == "Record ID" and list(texts[1:2]) in (["Event Name"], ["Repeat Instrument"]))
        or (texts[0] == "record_id" and any(text.endswith("_complete") for text in texts))
        or (texts[-1].endswith("_complete") and {"2"} <= set(as_cells(last).texts) <= _STATUSES)
    )


def read_dictionary(grid: Grid) -> dict[str, RedcapField]:
    columns = [c.spread(np.array(c.texts, object), "").tolist() for c in grid.columns]
    if len(columns) <= _IDENTIFIER or "text" not in columns[_TYPE]:
        raise DataError(Message("reading.redcap.not_a_dictionary", Place(grid.name)))
    fields = {}
    for row in zip(*columns, strict=True):
        kind = row[_TYPE]
        pairs = (choice.partition(",") for choice in row[_CHOICES].split("|"))
        choices = {code.strip(): _plain(label) for code, _, label in pairs if kind in _WITH_CHOICES}
        private = word(row[_IDENTIFIER]) == "y" or kind in ("notes", "file")
        if kind != "descriptive":
            label = _plain(row[_LABEL])
            fields[row[_NAME]] = RedcapField(row[_FORM], label, choices, private, kind == "calc")
    return fields


def records(
    grid: Grid,
    fields: Mapping[str, RedcapField],
    study: Study,
    keys: Sequence[str],
    every_row: bool,
) -> Grid:
    """A row per record, without REDCap's own columns. With `keys`, a row per event as it was."""
    grid = _as_exported(grid)
    statuses = [i for i in range(len(grid.header)) if _is_status(grid, i, fields)]
    grid, described = _described(grid, fields)
    grid = _without_blank_forms(grid, statuses, described)
    # The first column is the record's number, which joins its rows even if it is an identifier.
    private = {i for i, field in described.items() if field.private and i}
    own = {*statuses, *(i for i, text in enumerate(grid.texts) if text in _OWN)}
    if not keys:
        grid = joined_events(grid, own | private, study.file, every_row)
    reasons = dict.fromkeys(private, "reading.redcap.private_columns")
    return passed_over(
        grid, reasons | dict.fromkeys(own, "reading.redcap.own_columns"), study, keys
    )


def _as_exported(grid: Grid) -> Grid:
    """Undo what a trip through SAS or R does: capitals in REDCap's own headings, and "NA"."""
    own = Names(_OWN)
    header = [replace(each, text=own.find(each.text) or each.text) for each in grid.header]
    # In REDCap's own files NA may be a code, but there some cells are empty.
    if any((cells.codes < 0).any() for cells in grid.columns):
        return replace(grid, header=header)
    columns = [cells.without(np.isin(cells.texts, ["NA"])) for cells in grid.columns]
    return replace(grid, header=header, columns=columns)


def _plain(label: str) -> str:
    """Without the HTML of REDCap's rich-text editor."""
    return as_text(re.sub(r"</?[a-zA-Z][^<>]*>", " ", label))


def _is_status(grid: Grid, i: int, fields: Mapping[str, RedcapField]) -> bool:
    """A user's own "vaccination_complete" holds 0 and 1, and no form's status stops at that."""
    text = grid.header[i].text
    if text == "Complete?":
        return True
    if not word(text).endswith("_complete") or text in fields:
        return False
    values = set(grid.columns[i].texts)
    last = i + 1 == len(grid.header)
    return values <= _STATUSES and bool(fields or last or "2" in values or "1" not in values)


def _described(
    grid: Grid, fields: Mapping[str, RedcapField]
) -> tuple[Grid, dict[int, RedcapField]]:
    """Both kinds of export under the dictionary's names and labels; and each column's field."""
    if not fields:
        return grid, {}
    by_label = defaultdict(list)
    for name, field in fields.items():
        for choice in (None, *field.choices.values()):
            by_label[word(field.label), choice].append(name)
    header, columns, described = list(grid.header), list(grid.columns), {}
    for i, text in enumerate(grid.texts):
        box = None if text in fields else _BOX.fullmatch(text)
        name, label = (box["field"], box["label"]) if box else (text, None)
        # Fields that share a label come in the dictionary's order.
        if name not in fields and (alike := by_label.get((word(_plain(name)), label))):
            name = alike.pop(0)
        if name not in fields:
            continue
        described[i] = field = fields[name]
        if box:
            codes = {re.sub(r"\W", "_", code.lower()): said for code, said in field.choices.items()}
            code = box["code"] or next((c for c, said in codes.items() if said == label), "")
            header[i] = Heading(f"{name}___{code}", label=f"{field.label}: {codes.get(code, code)}")
        else:
            header[i] = Heading(name, label=field.label)
            if set(columns[i].texts) & field.choices.keys():
                columns[i] = replace(columns[i], labels=field.choices)
    if not described:
        raise DataError(Message("reading.redcap.other_dictionary", Place(grid.name)))
    return replace(grid, header=header, columns=columns), described


def _without_blank_forms(
    grid: Grid, statuses: Sequence[int], described: Mapping[int, RedcapField]
) -> Grid:
    """REDCap writes 0 in every box of a form that nobody opened."""
    texts, columns = grid.texts, list(grid.columns)
    forms = defaultdict(list)
    for i, text in enumerate(texts):
        field, status = described.get(i), next((at for at in statuses if at > i), None)
        if i and i not in statuses and text not in _OWN and not (field and field.calculated):
            forms[field.form if field else None, status].append(i)
    count, emptied = 0, list[int]()
    for (form, status), members in forms.items():
        boxes = [i for i in members if _BOX.fullmatch(texts[i])]
        if not boxes or (form is None and status is None):
            continue
        ticked = np.any([_answered(columns[i], _UNTICKED) for i in boxes], axis=0)
        saved = np.zeros_like(ticked) if status is None else _answered(columns[status], _INCOMPLETE)
        # Without the dictionary, an export need not show where a form begins.
        for start in (0,) if form else (boxes[0], 0):
            others = [columns[i].codes >= 0 for i in members if i >= start and i not in boxes]
            opened = np.any([saved, *others], axis=0)
            if (ticked & ~opened).sum() <= _MOST_TICKS_ALONE * ticked.sum():
                break
        else:
            continue
        blank = ~ticked & ~opened
        if unticked := (blank & (columns[boxes[0]].codes >= 0)).sum():
            count, emptied = count + unticked, [*emptied, *boxes]
            for i in boxes:
                columns[i] = columns[i].with_codes(np.where(blank, -1, columns[i].codes))
    if not count:
        return grid
    names = listing([texts[i] for i in emptied], 4)
    note = Message("reading.redcap.blank_forms", Place(grid.name), count=count, columns=names)
    return replace(grid, columns=columns).noting(note)


def _answered(cells: Cells, defaults: Sequence[str]) -> Flags:
    return cells.spread(~np.isin(cells.texts, defaults), False)
