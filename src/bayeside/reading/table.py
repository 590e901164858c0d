"""A user's table: untyped cells under named columns, typed on request."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from bayeside.core.arrays import Flags, Integers
from bayeside.core.errors import DataError, LimitError, refuse
from bayeside.core.messages import Message, Place, listing, suggestion
from bayeside.core.questions import collecting
from bayeside.reading.cells import Cells, Field, as_cells
from bayeside.reading.codes import without_codes, without_zeros
from bayeside.reading.compound import ask_about_blank_ticks, rearranged, survey
from bayeside.reading.conversions import check_one_unit
from bayeside.reading.dates import orders_shown, read_dates
from bayeside.reading.faults import FaultLog, together
from bayeside.reading.impossible import check_stated_unit, possible_range, without_impossible
from bayeside.reading.kinds import Kind, kind_of
from bayeside.reading.levels import check_spellings, read_categories
from bayeside.reading.limits import MOST_LEVELS
from bayeside.reading.names import Names, mentioned, study_names
from bayeside.reading.numbers import has_decimal_commas, read_numbers
from bayeside.reading.words import as_text
from bayeside.study import Study
from bayeside.study.headings import LATER


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Every typed column is a Series on `index`: row numbers for a file, else the frame's own."""

    name: str | Message
    study: Study
    index: pd.Index
    sources: Mapping[str, Cells | pd.Series]
    # What the file calls each column that the study renamed, or "" where it has no heading.
    headings: Mapping[str, str] = field(default_factory=dict)
    # The descriptions that SPSS and Stata keep for their columns.
    labels: Mapping[str, str] = field(default_factory=dict)
    excluded: int = 0
    # Whether earlier rows of the same file, read as another table, had numbers such as 12,5.
    follows_decimal_commas: bool = False
    _notes: dict[Message, None] = field(default_factory=dict)
    _whole: "Table | None" = None
    log: FaultLog = field(default_factory=FaultLog)
    # What becomes of categories that were found in the cells, and not given.
    pool: "Callable[[Table, pd.Series], pd.Series] | None" = None
    # The column that says what each row measured. There, "Na" is sodium and not a gap.
    names_in: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "sources", rearranged(self.sources, self.study))

    def __len__(self) -> int:
        return len(self.index)

    def __repr__(self) -> str:
        return f"<Table {self.name}: {len(self):,} rows; columns {listing(self.columns)}>"

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.sources)

    @property
    def whole(self) -> "Table":
        """The table that these rows were taken from."""
        return self if self._whole is None else self._whole

    @property
    def notes(self) -> tuple[Message, ...]:
        """What was skipped or reinterpreted so far. Typing a column may add to them."""
        return tuple(self._notes)

    def unheard(self) -> "Table":
        """A copy whose notes and faults do not become this table's."""
        return replace(self, _notes={}, log=FaultLog())

    def note(self, message: Message) -> None:
        self._notes[message] = None

    def find(self, name: str) -> str | None:
        """The column that `name` means, by the study's name for it or the file's."""
        if name in self.sources:
            return name
        renamed = {heading: column for column, heading in self.headings.items() if heading}
        return self._names.find(name) or renamed.get(Names(renamed).find(name) or "")

    def require(self, name: str) -> str:
        if (found := self.find(name)) is None:
            hint, has = suggestion(name, self.columns), listing(self.columns, 30)
            raise DataError(
                Message("reading.no_column", self.where(), name=name, hint=hint, columns=has)
            )
        return found

    def where(self, column: str | None = None, row: Hashable | None = None) -> Place:
        """The place of a column or cell. `row` is a label of `index`."""
        heading = column and (self.headings.get(column) or column)
        return Place(self.name, heading, () if row is None else (row,))

    def label(self, column: str) -> str | None:
        """The file's description of a column, as a reader may see it."""
        return self.labels.get(column, "").removesuffix(LATER) or None

    def check_study(self, also: Iterable[str] = ()) -> None:
        """Refuse the study's names that are no column, derived variable or one of `also`."""
        known = [*self.columns, *self.study.derived, *also, *self._split_columns]
        names = Names(known)
        renamed = [old for old, new in self.study.rename.items() if not names.find(new)]
        refuse(
            Message(
                "reading.study_names_no_column", self.where(), name=n, hint=suggestion(n, known)
            )
            for n in (*renamed, *mentioned(self.study))
            if not names.find(n)
        )

    def ask_about_compound_columns(self, *, repeated: bool = False) -> None:
        """Ask about columns to split or join, and tick boxes, that the study has yet to describe.

        Among `repeated` records, an empty cell is only a time with nothing to record.
        """
        with together(self.study):
            fields = [self.field(name) for name in self.columns]
            survey(fields, lambda name: 0 if repeated else int((self.cells(name).codes < 0).sum()))
            for name in self._split_columns:
                if (declared := self.study.variable(name)).ticks and not repeated:
                    ask_about_blank_ticks(self._field(name, self.cells(declared.parts(name)[0])))

    @property
    def _split_columns(self) -> list[str]:
        variables = self.study.variables.items()
        return [name for name, v in variables if v.parts(name) and self.find(v.parts(name)[0])]

    def take(self, rows: Flags | Integers) -> "Table":
        """Some rows, by mask or position. Their notes are shared with this table."""
        sources = {name: self.cells(name).take(rows) for name in self.sources}
        return replace(self, index=self.index[rows], sources=sources, _whole=self.whole)

    def subset(self, column: str, rows: Flags | Integers, name: str) -> "Table":
        """Some rows of one column, as a table whose only column is the variable `name`."""
        column = self.require(column)
        return replace(
            self,
            name=Message("core.place.variable", file=self.name, variable=name),
            index=self.index[rows],
            sources={name: self.cells(column).take(rows)},
            headings={name: self.headings.get(column) or column},
            _whole=self.whole,
        )

    def split(self, variable: str, value: str) -> Iterator[tuple[str, Integers, "Table"]]:
        """For a row per measurement: each variable's name, row positions and `subset`."""
        found = read_categories(self.field(variable, gap_words=False))
        names = np.array(study_names(found.categories, self.study), dtype=object)
        order = np.argsort(found.codes, kind="stable")
        by_code = np.split(order, np.searchsorted(found.codes[order], np.arange(len(names))))[1:]
        for name in sorted(set(names)):
            own = [by_code[code] for code in np.flatnonzero(names == name)]
            rows = np.sort(np.concatenate(own), kind="stable")
            yield name, rows, self.subset(value, rows, name)

    def with_column(self, name: str, column: pd.Series) -> "Table":
        return replace(self, sources={**self.sources, name: column})

    def filled_down(self, column: str) -> "Table":
        """This table, with each empty cell of `column` taking the value above it."""
        column = self.require(column)
        return replace(self, sources={**self.sources, column: self.cells(column).filled_down()})

    def cells(self, column: str) -> Cells:
        return as_cells(self.sources[self.require(column)])

    def as_written(self, column: str) -> list[object]:
        """The cells, for a copy of the list: numbers as numbers, and None where empty."""
        cells = self.cells(column)
        values = cells.values.astype(object)
        plain = [as_text(n) == text for n, text in zip(cells.plain, cells.texts, strict=True)]
        values[plain] = cells.plain[plain]
        return list(cells.spread(values, None))

    def field(self, column: str, keep: Sequence[str] = (), *, gap_words: bool = True) -> Field:
        name = self.require(column)
        gap_words = gap_words and name != self.names_in
        if (key := (name, tuple(keep), gap_words)) not in self._fields:
            whole = self._field(name, self.cells(name))
            self._fields[key] = whole.without_missing(keep, gap_words=gap_words)
        return self._fields[key]

    def _field(self, name: str, cells: Cells) -> Field:
        return Field(name, cells, self.study, self.where(name), self.index, self.note, self.log)

    def kind(self, column: str) -> Kind:
        """What `typed` would make of the column."""
        return kind_of(self.field(column))

    def numbers(self, column: str) -> pd.Series:
        """Floats. Codes such as 999 and unlikely values are not asked about."""
        return self._numbers(self.field(column), sentinels=False)

    def text(self, column: str, *, gap_words: bool = True) -> pd.Series:
        """Tidied text. "NA" and its like are missing unless `gap_words` is false."""
        found = self.field(column, gap_words=gap_words)
        texts = found.cells.spread(np.array(found.cells.texts, dtype=object), np.nan)
        return pd.Series(texts, self.index, "str", found.name)

    def categories(self, column: str, levels: Sequence[str] = ()) -> pd.Series:
        """A Categorical, with spellings merged. Given `levels`, any other value is refused."""
        found = self.field(column, levels)
        if not levels:
            return self._found(read_categories(found), found.name)
        with collecting() as asked:
            categories = read_categories(found, levels)
        refuse(asked)
        return pd.Series(categories, self.index, name=found.name)

    def dates(self, column: str) -> pd.Series:
        found = self.field(column)
        timestamps = found.cells.spread(read_dates(found, lambda: self.date_orders), "NaT")
        return pd.Series(timestamps, self.index, name=found.name)

    def typed(self, column: str, *, sentinels: bool = True) -> pd.Series:
        """The column as its declared or inferred kind. Free text comes as categories."""
        found = self.field(column)
        kind = kind_of(found)
        if kind in ("number", "empty"):
            return self._numbers(found, sentinels, may_be_grades=True)
        if kind == "date":
            return self.dates(column)
        categories = read_categories(found)
        if kind == "category" and (count := len(categories.categories)) > MOST_LEVELS:
            raise LimitError(
                Message("reading.too_many_levels", found.place, count=count, limit=MOST_LEVELS)
            )
        if sentinels and kind == "category":
            check_spellings(found)
        return self._found(categories, found.name)

    def _found(self, categories: pd.Categorical, name: str) -> pd.Series:
        column = pd.Series(categories, self.index, name=name)
        return self.pool(self, column) if self.pool else column

    def typed_frame(self, columns: Iterable[str], *, sentinels: bool = True) -> pd.DataFrame:
        """Several columns `typed`, with all their questions and problems raised together."""
        typed = {}
        with together(self.study) as problems:
            for column in columns:
                with problems.gather():
                    typed[self.require(column)] = self.typed(column, sentinels=sentinels).array
        return pd.DataFrame(typed, index=self.index)

    def _numbers(self, found: Field, sentinels: bool, *, may_be_grades: bool = False) -> pd.Series:
        numbers = read_numbers(
            found, lambda: self.shows_decimal_commas, may_be_grades=may_be_grades
        )
        one_unit = True
        if sentinels:
            numbers = without_zeros(found, without_codes(found, numbers))
            one_unit = check_one_unit(found, numbers)
        values = found.cells.spread(numbers, np.nan)
        if sentinels and one_unit:
            one_unit = check_stated_unit(found, values)
        if one_unit and (sentinels or found.declared.range):
            bounds = possible_range(found.name, found.declared, values)
            values = without_impossible(values, bounds, lambda: found)
        return pd.Series(values, self.index, name=found.name, copy=False)

    @cached_property
    def shows_decimal_commas(self) -> bool:
        if self._whole is not None:
            return self._whole.shows_decimal_commas
        return self.follows_decimal_commas or has_decimal_commas(self._text_columns())

    @cached_property
    def date_orders(self) -> set[str]:
        """Day-first or month-first, as far as any column proves it."""
        if self._whole is not None:
            return self._whole.date_orders
        return orders_shown(self._text_columns())

    def _text_columns(self) -> Iterator[Cells]:
        for name, source in self.sources.items():
            if isinstance(source, Cells) or source.dtype.kind == "O":
                yield self.cells(name)

    @cached_property
    def _names(self) -> Names:
        return Names(self.sources)

    @cached_property
    def _fields(self) -> dict[tuple[str, tuple[str, ...], bool], Field]:
        return {}
