"""Reading a panel's answers: the workbook's layout, or one row per answer."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import combinations
from typing import Literal, NamedTuple

import pandas as pd

from bayeside.core.errors import DataError
from bayeside.core.messages import Message, Place, listing, suggestion
from bayeside.core.questions import BLANK, Question, ask, ask_first
from bayeside.evidence.experts.options import ExpertsOptions
from bayeside.evidence.experts.panel import (
    MOST_EXPERTS,
    Item,
    Panel,
    PanelBuilder,
    choice,
    count_of,
)
from bayeside.reading.evidence_tables import read_evidence_table
from bayeside.reading.opening import Source, sheet_names
from bayeside.reading.outcomes import coding_of
from bayeside.reading.table import Table
from bayeside.reading.words import name_key, word
from bayeside.study import BINARY, Study
from bayeside.study.layout import Layout

SHEETS = ("Answers", "Réponses")
_WIDE = {"name": ("nom",), "description": (), "among": ("parmi",), "question": ()}
_LONG = {
    "expert": (),
    "quantity": ("quantité",),
    "factor": ("facteur",),
    "factor_name": ("nom_facteur",),
    "outcome": ("critère", "critère de jugement", "issue"),
    "count": ("nombre",),
    "out_of": ("sur",),
}
_AMONG: dict[str, Literal["all", "with", "without"]] = {
    "all patients": "all",
    "tous les patients": "all",
    "with the outcome": "with",
    "avec l'evenement": "with",
    "avec l'issue": "with",
    "without the outcome": "without",
    "sans l'evenement": "without",
    "sans l'issue": "without",
}
_NO_EXPERT = re.compile(
    r"mean|average|moyenne|mediane?|total|sum|somme|(note|comment|commentaire|remark|remarque)s?"
)
_NAME_OR_SUMMARY = ("min", "max", "minimum", "maximum", "sd", "range", "n")


def read_answers(source: Source, study: Study) -> Panel:
    """The panel in a filled-in workbook, or in a table with one row per answer."""
    table = open_sheet(source, SHEETS, study, study.file)
    if {"name", "among"} <= (columns := columns_by_role(table, _WIDE)).keys():
        return _wide(table, columns, study)
    columns = columns_by_role(table, _LONG)
    declared = ExpertsOptions.of(study).columns
    columns |= {role: table.require(heading) for role, heading in declared.items()}
    if absent := [name for name in ("expert", "factor", "outcome", "count") if name not in columns]:
        spare = [name for name in table.columns if name not in columns.values()]
        if len(spare) >= len(absent):
            ask_first(*(_which_column(table, role, spare) for role in absent))
        names = {"absent": listing(absent), "found": listing(table.columns, 12)}
        raise DataError(Message("experts.missing_columns", table.where(), **names))
    return _long(table, columns, study)


def _which_column(table: Table, role: str, names: Sequence[str]) -> Question:
    choices = (choice(Message("experts.choice.name", name=n), columns={role: n}) for n in names)
    return Question(Message(f"experts.which_column.{role}", table.where()), tuple(choices))


def named_sheet(source: Source, names: Sequence[str]) -> str | None:
    """The sheet that has one of these names, if `source` is a workbook with one."""
    if isinstance(source, Table | pd.DataFrame):
        return None
    wanted = set(map(name_key, names))
    return next((sheet for sheet in sheet_names(source) if name_key(sheet) in wanted), None)


def open_sheet(source: Source, names: Sequence[str], study: Study, layout: Layout) -> Table:
    """The sheet of our own workbook that has one of these names, or else the file's table."""
    if isinstance(source, pd.DataFrame) and not source.index.is_unique:
        source = source.reset_index(drop=True)
    if sheet := named_sheet(source, names):
        layout = layout.model_copy(update={"sheet": sheet, "header_row": None})
    # The study's other declarations describe a register of patients, not this file.
    own = {"file": layout.model_copy(update={"dictionary": None})}
    plain = Study().with_options(ExpertsOptions.of(study)).model_copy(update=own)
    return read_evidence_table(source, plain, study)


def columns_by_role(table: Table, roles: Mapping[str, Sequence[str]]) -> dict[str, str]:
    """The column for each role that the table has, under the role's name or another of its."""
    return {
        role: found
        for role, others in roles.items()
        if (found := next(filter(None, map(table.find, (role, *others))), None))
    }


def expert_columns(table: Table, taken: Sequence[str]) -> list[str]:
    """The remaining columns, but for the averages and remarks that people add beside them."""
    rest = [name for name in table.columns if name not in taken]
    declared = ExpertsOptions.of(table.study).is_expert
    extra = [name for name in rest if not declared.get(name, not _NO_EXPERT.fullmatch(word(name)))]
    rest = [name for name in rest if name not in extra]
    if extra:
        table.note(Message("experts.not_experts", table.where(), names=listing(extra)))
    means = _means(table, rest)
    for name in (name for name in rest if name not in declared):
        yes, no = (
            choice(Message(f"experts.choice.{label}"), is_expert={name: label == "expert"})
            for label in ("expert", "no_expert")
        )
        if name in means:
            ask(Question(Message("experts.mean_of_others", table.where(name)), (no, yes), no))
        elif table.headings.get(name) == "":
            ask(Question(Message("experts.no_heading", table.where(name), name=name), (no, yes)))
        elif word(name) in _NAME_OR_SUMMARY:
            ask(Question(Message("experts.expert_or_summary", table.where(name)), (no, yes)))
        else:
            continue
        extra.append(name)
    return [name for name in rest if name not in extra]


def _means(table: Table, names: Sequence[str]) -> list[str]:
    """The columns that are the mean of the others, to one decimal, where those disagree."""
    if not 2 < len(names) <= MOST_EXPERTS:
        return []
    counts = pd.DataFrame({n: table.text(n).fillna("").map(count_of) for n in names}, dtype=float)
    counts = counts[counts.nunique(axis="columns") > 2]
    # A number is the mean of the others just when it is the mean of all.
    near = counts.sub(counts.mean(axis="columns"), axis="index").abs() <= 0.05 + 1e-9
    return [name for name in names if len(counts) >= 3 and near[name].all()]


def records(table: Table, columns: Mapping[str, str]) -> Iterator[tuple[Hashable, dict[str, str]]]:
    """Each row's number and its text by role. Initials such as "NA" are names, not gaps."""
    names = ("expert", "name", "case")
    texts = {
        role: table.text(name, gap_words=role not in names).fillna("").tolist()
        for role, name in columns.items()
    }
    for position, row in enumerate(table.index):
        yield row, {role: column[position] for role, column in texts.items()}


def _wide(table: Table, columns: dict[str, str], study: Study) -> Panel:
    experts = expert_columns(table, list(columns.values()))
    given = dict(records(table, {f"by {name}": name for name in experts}))
    rows = [
        (row, cells, _AMONG.get(word(cells["among"]).replace("’", "'")))
        for row, cells in records(table, columns)
    ]
    first = next((cells for _, cells, among in rows if among == "all"), {})
    if not (
        outcome := first.get("name") or first.get("description") or ExpertsOptions.of(study).outcome
    ):
        what = Message("experts.unnamed_outcome", table.where(columns["name"]))
        ask(Question(what, (choice(Message("experts.choice.name_outcome"), outcome=BLANK),)))
        outcome = "outcome"
    builder = PanelBuilder(table.where(), outcome, study)
    if first.get("description"):
        builder.labels[builder.outcome] = first["description"]
    above = ""
    for row, cells, among in rows:
        said = {name: text for name in experts if (text := given[row][f"by {name}"])}
        # A factor's name spans its two rows, and so stands only in the first.
        own = cells["name"] or cells.get("description", "")
        name = own or (above if among == "without" else "")
        above = own if among == "with" else ""
        if among == "all" or (among and name):
            factor = "" if among == "all" else builder.factor(name, cells.get("description", ""))
            for expert, text in said.items():
                builder.answer(table.where(expert, row), expert, Item(among, factor), text)
        elif said and among:
            builder.problems.add(
                Message("experts.unnamed_factor", table.where(columns["name"], row))
            )
        elif said:
            place = table.where(columns["among"], row)
            builder.problems.add(Message("experts.unknown_group", place, text=cells["among"]))
    return builder.panel(table.notes)


def _long(table: Table, columns: dict[str, str], study: Study) -> Panel:
    rows = list(records(table, columns))
    outcomes = table.categories(columns["outcome"])
    priors = outcomes[[not cells["factor"] for _, cells in rows]]
    event, otherwise = _event(table, outcomes, priors, study)
    name = next(iter(study.outcomes), "outcome") if event in BINARY else event
    builder, asked = PanelBuilder(table.where(), name, study), []
    for (row, cells), outcome in zip(rows, outcomes, strict=True):
        label = cells.get("factor_name", "").replace("_", " ")
        factor = cells["factor"] and builder.factor(cells["factor"], label[:1].upper() + label[1:])
        if _NO_EXPERT.fullmatch(word(cells["expert"])):
            table.note(
                Message("experts.not_experts", table.where(), names=listing([cells["expert"]]))
            )
            continue
        # With neither factor nor outcome, a row asks how many patients have the event.
        happened = outcome == event or (not factor and pd.isna(outcome))
        if factor:
            place = table.where(columns["factor"], row)
            asked.append(FactorRow(place, factor, happened, name_key(cells["expert"])))
        if cells["count"]:
            out_of = count_of(cells.get("out_of", "10"))
            if role := _unclear_cell(cells, out_of, has_outcome=pd.notna(outcome)):
                place = table.where(columns[role], row)
                builder.problems.add(Message(f"experts.unclear.{role}", place, text=cells[role]))
                continue
            builder.answer(
                table.where(columns["count"], row),
                cells["expert"],
                Item("with" if happened else "without", factor) if factor else Item("all"),
                cells["count"],
                out_of or 0,
                complement=not (factor or happened),
            )
    for question in misspelt_factors(asked, ExpertsOptions.of(study).spellings):
        ask(question)
    return builder.panel(table.notes, otherwise)


def _unclear_cell(cells: dict[str, str], out_of: float | None, *, has_outcome: bool) -> str | None:
    """The role of a cell that leaves a row's question unclear, if there is one."""
    expected = "factor_given_outcome" if cells["factor"] else "prior"
    if not cells["expert"]:
        return "expert"
    if not out_of:
        return "out_of"
    if name_key(cells.get("quantity") or expected) != name_key(expected):
        return "quantity"
    return "outcome" if cells["factor"] and not has_outcome else None


def _event(table: Table, outcomes: pd.Series, priors: pd.Series, study: Study) -> tuple[str, str]:
    """The outcome that is predicted, and the file's word for its absence."""
    column, levels = str(outcomes.name), list(outcomes.cat.categories)
    if len(levels) != 2:
        firsts = outcomes.dropna().drop_duplicates().head(6).items()
        rows = [Message("experts.value_in_row", text=text, row=row) for row, text in firsts]
        seen = rows or [Message("experts.no_values")]
        raise DataError(Message("experts.outcome_values", table.where(column), seen=seen))
    named = ExpertsOptions.of(study).outcome
    declared = set(map(name_key, [named] if named else study.outcomes))
    events = [level for level in levels if name_key(level) in declared]
    if len(events) != 1:
        events = list(priors.dropna().unique())
        with suppress(DataError):
            if (coding := coding_of(table, column)).placed("event"):
                events = [level for level in levels if level == coding.written[0]]
    if len(events) != 1:
        choices = (choice(Message("experts.choice.name", name=v), outcome=v) for v in levels)
        what = Message("experts.unclear_event", table.where(column), levels=listing(levels))
        ask(Question(what, tuple(choices)))
        events = levels
    return events[0], levels[1 - levels.index(events[0])]


class FactorRow(NamedTuple):
    """A row about a factor, answered or not."""

    place: Place
    factor: str
    with_outcome: bool
    expert: str


def misspelt_factors(rows: Iterable[FactorRow], settled: Mapping[str, str]) -> Iterator[Question]:
    """A question for each factor whose rows are just those that another factor lacks.

    Experts may share out the factors between them. So the names must also be alike, or else the
    rarer must have only one of its two questions while the other has both.
    """
    asked: dict[str, dict[tuple[bool, str], Place]] = defaultdict(dict)
    for row in rows:
        asked[row.factor][row.with_outcome, row.expert] = row.place
    sides = {name: len({side for side, _ in found}) for name, found in asked.items()}
    for usual, rare in combinations(sorted(asked, key=lambda name: -len(asked[name])), 2):
        if (
            not {rare, usual} & settled.keys()
            and asked[usual].keys().isdisjoint(asked[rare])
            and (sides[rare] < sides[usual] or suggestion(rare, [usual]))
        ):
            place = next(iter(asked[rare].values()))
            same = choice(
                Message("experts.choice.same_factor", name=usual), spellings={rare: usual}
            )
            apart = choice(Message("experts.choice.two_factors"), spellings={rare: rare})
            what = Message("experts.misspelt_factor", place, rare=rare, usual=usual)
            yield Question(what, (same, apart))
