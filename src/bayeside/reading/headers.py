"""Which rows of a sheet name its columns: titles, bands, second header rows and units."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from bayeside.core.spelling import NO_WORDS, YES_WORDS
from bayeside.reading.words import MISSING_WORDS, as_text, is_figure, word
from bayeside.study import dictionary
from bayeside.study.units import heading_unit

Row = Sequence[Any]


@dataclass(frozen=True)
class Heading:
    """What a file says of one column. One with no heading has the text ""."""

    text: str
    # What stands over a run of columns: "At discharge", a form's group, or a REDCap event.
    band: str = ""
    label: str = ""
    # The file's own text, with any unit from the row below, where `text` is only a part of it.
    written: str = ""
    # Whether the file's structure shows that it was recorded after the first visit.
    later: bool = False


class Merge(NamedTuple):
    """A range of merged cells, counted from 0."""

    rows: range
    columns: range


def filled(row: Row) -> list[str]:
    return [text for text in map(as_text, row) if text]


def read_header(
    top: Sequence[Row], position: int, merges: Sequence[Merge], *, found: bool
) -> tuple[list[Heading], int]:
    """The headings at `position` with their bands, and the position of the header's last row.

    A row that the user named, and was not `found`, takes no band from a title above it.
    """
    if _continues(top[position], top[position + 1 :]):
        position += 1
    elif not position or not (
        _continues(top[position - 1], top[position:])
        or (found and _is_band(top[position - 1], top[position]))
    ):
        return [Heading(as_text(cell)) for cell in top[position]], position
    spans = {m.columns.start: m.columns.stop for m in merges if position - 1 in m.rows}
    width = max(len(top[position - 1]), len(top[position]))
    upper, lower = (_texts(row, width) for row in top[position - 1 : position + 1])
    headings, band, reach = [], "", 0
    for i, (above, own) in enumerate(zip(upper, lower, strict=True)):
        if above:
            # Where nothing is merged, as in a CSV file, a band runs on until the next.
            band, reach = above, spans.get(i, i + 1 if spans else width)
        if not own:
            headings.append(Heading(above))
            reach = 0
        elif above and _is_unit(own) and (i + 1 == width or upper[i + 1] or not lower[i + 1]):
            headings.append(Heading(f"{above} ({own.strip('()[]')})"))
        else:
            headings.append(Heading(own, band if i < reach and band != own else ""))
    return headings, position


def _texts(row: Row, width: int) -> list[str]:
    return [*map(as_text, row), *[""] * (width - len(row))]


def _is_unit(text: str) -> bool:
    return bool(dictionary.unit_name(text.strip("()[]")))


def _continues(upper: Row, below: Sequence[Row]) -> bool:
    """Whether the next row names the columns under a band, and leaves the others to `upper`."""
    if len(below) < 2 or any(map(is_figure, (*upper, *below[0]))):
        return False
    width = max(len(upper), len(below[0]))
    above, own = _texts(upper, width), _texts(below[0], width)
    banded = [
        i for i in range(1, width) if own[i] and own[i - 1] and above[i] in ("", above[i - 1])
    ]
    alone = any(text and not under for text, under in zip(above, own, strict=True))
    begun = any(above[i - 1] for i in banded)
    # Over columns of words, it takes two bands' worth of names to show that it is no record.
    return (
        alone
        and begun
        and _heads_figures(below[0], below[1:], or_words=sum(not above[i] for i in banded) > 1)
    )


def _is_band(upper: Row, header: Row) -> bool:
    """A title is one cell at the left, or has a date or a number beside it."""
    named = [i for i, cell in enumerate(header) if as_text(cell)]
    written = [i for i, cell in enumerate(upper) if as_text(cell)]
    if not written or any(is_figure(cell) or as_text(cell).endswith(":") for cell in upper):
        return False
    return set(written) <= set(named) and written != named[:1]


def find_header(top: Sequence[Row]) -> int | None:
    """The position of the row that names the columns, below any title or group headings."""
    cells = [filled(row) for row in top]
    usual = max(map(len, cells), default=0)
    wide = [i for i, row in enumerate(cells) if len(row) > usual / 2]
    if not wide:
        return None
    header = wide[0]
    for later in wide[1:10]:
        above, row = cells[header], cells[later]
        fuller = len(row) > max(map(len, cells[:later])) or (
            len(row) >= len(above)
            and (
                (later == header + 1 and len(set(above)) < len(above))
                or (not cells[later - 1] and len(above) <= 2)
            )
        )
        if fuller and _names_what_follows(top[later], top[later + 1 :], top[later - 1]):
            header = later
    return None if all(map(is_figure, cells[header])) else header


def _names_what_follows(row: Row, below: Sequence[Row], above: Row) -> bool:
    """Names may repeat only under a row of bands."""
    names = [word(cell) for cell in filled(row)]
    repeats = len(set(names)) < len(names) and not (
        _is_band(above, row) and "" in map(as_text, above)
    )
    return not repeats and not any(map(is_figure, names)) and _heads_figures(row, below)


def _heads_figures(row: Row, below: Sequence[Row], *, or_words: bool = False) -> bool:
    """Whether some of its words stand over figures, and none comes again in its column."""
    names = {i: word(cell) for i, cell in enumerate(row) if as_text(cell)}
    under = [
        (name, word(other[i])) for other in below for i, name in names.items() if i < len(other)
    ]
    figures = any(is_figure(cell) and name not in MISSING_WORDS for name, cell in under)
    return (figures or or_words) and not any(name == cell for name, cell in under)


def describes_columns(header: Sequence[Heading], rows: Sequence[Row]) -> bool:
    """Whether the first row has no number, and stands above columns of numbers with different
    words, or with units alone.
    """
    first = [word(cell) for cell in rows[0]] if rows else []
    if any(re.fullmatch(r"[-+<>]?[\d.,]+( ?[a-z%]+)?", text) for text in first):
        return False
    headings, units = set(), 0
    for i, text in enumerate(first):
        if text not in MISSING_WORDS and not is_figure(text):
            below = [
                row[i] for row in rows[1:] if i < len(row) and word(row[i]) not in MISSING_WORDS
            ]
            if below and all(map(is_figure, below)):
                headings.add(text)
                units += i < len(header) and bool(_unit_under(header[i], rows[0][i]))
    # A patient may answer "yes" where those below have 1.
    if not (headings := headings - YES_WORDS - NO_WORDS):
        return False
    return len(headings) >= 2 or units == sum(text not in MISSING_WORDS for text in first)


def with_units(header: Sequence[Heading], row: Row) -> list[Heading]:
    """A unit under a heading counts as if written in it, but the column keeps its name."""
    headings = list(header)
    for i, (heading, cell) in enumerate(zip(header, row, strict=False)):
        if not heading_unit(heading.text) and (unit := _unit_under(heading, cell)):
            headings[i] = replace(heading, written=f"{heading.text} ({unit})")
    return headings


def _unit_under(heading: Heading, cell: object) -> str | None:
    """The cell may be a unit, or a description that ends in one."""
    text = as_text(cell)
    return heading_unit(f"{heading.text} ({text.strip('()[]')})") or heading_unit(text)
