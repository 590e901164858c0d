"""Giving each column of a file a name of its own, and remembering the band above it."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import pandas as pd

from bayeside.core.errors import refuse
from bayeside.core.messages import Message, Place
from bayeside.core.questions import BLANK, Choice, Question, ask
from bayeside.reading.extents import column_letters
from bayeside.reading.grid import Grid
from bayeside.reading.headers import Heading
from bayeside.reading.names import Names, mentioned, study_names
from bayeside.reading.table import Table
from bayeside.reading.words import word
from bayeside.study import Study, dictionary
from bayeside.study.headings import LATER, UNDER, timing


def named_table(grid: Grid, study: Study) -> Table:
    """The grid's columns under the study's names, less those with neither heading nor cell."""
    own, repeats = _told_apart(grid.header, study)
    names = study_names(own, study)
    check_distinct(Place(grid.name), names, [word(name) for name in names])
    sources, headings, labels = {}, {}, {}
    for name, text, heading, cells in zip(names, own, grid.header, grid.columns, strict=True):
        if not heading.text and not len(cells.values):
            continue
        sources[name] = cells
        if name != (written := heading.text and (heading.written or text)):
            headings[name] = written
        if heading.band:
            labels[name] = heading.band + UNDER + (heading.label or heading.text)
            if heading.later or timing(heading.band) or dictionary.meaning(heading.band):
                labels[name] += LATER
        elif heading.label:
            labels[name] = heading.label
    table = Table(grid.name, study, pd.Index(grid.rows, name="row"), sources, headings, labels)
    for note in grid.notes:
        table.note(note)
    for i in repeats:
        if names[i] == own[i] and not study.variable(names[i]).role:
            _say_repeated(table, names[i], grid.header[i].text)
    return table


def _told_apart(header: Sequence[Heading], study: Study) -> tuple[list[str], list[int]]:
    """Names that differ: by their bands, or else by a number. Also says which got a number."""
    known = Names([*study.rename, *mentioned(study)])
    uses, names = Counter(word(heading.text) for heading in header), []
    for i, heading in enumerate(header):
        shared = uses[word(heading.text)] > 1
        if heading.written and known.find(heading.written):
            names.append(heading.written)
        elif shared and heading.band:
            names.append(f"{heading.text} ({heading.band})")
        else:
            names.append(heading.text or f"column {column_letters(i)}")
    taken, seen, repeats = set(map(word, names)), Counter[str](), []
    for i, name in enumerate(names):
        seen[key := word(name)] += 1
        if seen[key] > 1:
            while word(numbered := f"{name} ({seen[key]})") in taken:
                seen[key] += 1
            names[i] = numbered
            repeats.append(i)
    return names, repeats


def _say_repeated(table: Table, name: str, heading: str) -> None:
    note = Message("reading.repeated_heading", table.where(name), heading=heading, name=name)
    choices = (
        Choice(Message("reading.choice.rename_column"), {"rename": {name: BLANK}}),
        Choice(Message("reading.choice.ignore_column"), {"variables": {name: {"role": "ignore"}}}),
    )
    ask(Question(note, choices, blocks=False))
    table.note(note)


def check_distinct(place: Place, names: Sequence[str], keys: Sequence[str]) -> None:
    positions = defaultdict(list)
    for position, key in enumerate(keys):
        positions[key].append(position)
    refuse(
        Message("reading.duplicate_column", place, name=names[at[0]], at=map(column_letters, at))
        for at in positions.values()
        if len(at) > 1
    )
