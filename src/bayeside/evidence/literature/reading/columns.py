"""Opening a table of studies, and finding which column holds what."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import get_args

import numpy as np

from bayeside.core.errors import DataError, Problems, refuse
from bayeside.core.messages import Message, listing
from bayeside.core.questions import BLANK, Choice, Question, ask_first
from bayeside.core.spelling import fold
from bayeside.evidence.literature.options import LiteratureOptions, Role
from bayeside.reading.evidence_tables import is_repeat, read_evidence_table
from bayeside.reading.opening import Source
from bayeside.reading.table import Table
from bayeside.reading.terms import names_intercept
from bayeside.reading.words import is_figure
from bayeside.study import Study
from bayeside.study.syntax import toml_text

ROLES: tuple[str, ...] = get_args(Role)
COUNTS = ("exposed_events", "exposed_nonevents", "unexposed_events", "unexposed_nonevents")
# Each way of giving a result. Where a row has several, the first of them counts.
FORMS = (
    ("log_or", "se"),
    ("log_or", "variance"),
    ("or", "lo", "hi"),
    COUNTS,
    ("exposed_events", "total_events", "exposed_nonevents", "total_nonevents"),
    ("exposed_events", "total_exposed", "unexposed_events", "total_unexposed"),
)
_SYNONYMS = {
    "study": ("étude", "study or subgroup"),
    "factor": ("risk_factor", "facteur"),
    "outcome": ("endpoint",),
    "or": ("odds_ratio",),
    "lo": ("low", "lower", "or_low", "ci_low", "ci_lower", "lower_ci"),
    "hi": ("high", "upper", "or_high", "ci_high", "ci_upper", "upper_ci"),
    "measure": ("effect_measure",),
    # As RevMan heads them.
    "exposed_events": ("events 1", "experimental cases", "events (experimental)"),
    "total_exposed": ("total 1", "experimental n", "total (experimental)"),
    "unexposed_events": ("events 2", "control cases", "events (control)"),
    "total_unexposed": ("total 2", "control n", "total (control)"),
}
_PREFIX = r"(?:a|c|s|adj|adjusted|crude|unadjusted|pooled|uni|multi|log|ln)? ?"
_MEASURES = {
    "odds ratio": re.compile(_PREFIX + r"(?:or|odds ratio|rapport de cotes)"),
    "hazard ratio": re.compile(_PREFIX + r"(?:hr|hazard ratio)"),
    "risk ratio": re.compile(
        _PREFIX + r"(?:rr|pr|risk ratio|relative risk|prevalence ratio|risque relatif)"
    ),
    "rate ratio": re.compile(_PREFIX + r"(?:irr|(?:incidence )?rate ratio)"),
}


def measure_named(text: str) -> str | None:
    """The kind of ratio that a cell or a heading names, if any."""
    words = _words(text.partition("(")[0])
    return next((name for name, pattern in _MEASURES.items() if pattern.fullmatch(words)), None)


def measure_words(measure: str, count: int = 1) -> Message | str:
    """What messages call a kind of ratio. One that is not known keeps the user's own words."""
    known = measure in _MEASURES
    return Message(f"literature.measure.{measure.split()[0]}", count=count) if known else measure


def measure_headed(table: Table, columns: Mapping[str, str]) -> str:
    """An odds ratio, unless the headings above the ratios so much as mention another kind."""
    used = [columns[role] for role in ("or", "lo", "hi", "log_or") if role in columns]
    words = _words(" ".join(table.headings.get(name) or name for name in used))
    named = [kind for kind, form in _MEASURES.items() if re.search(rf"\b{form.pattern}\b", words)]
    return named[-1] if named else "odds ratio"


def other_ratios(table: Table, columns: Mapping[str, str]) -> dict[str, str]:
    """Columns with no role that are headed as hazard, risk or rate ratios, and which."""
    named = {name: measure_named(name) for name in table.columns if name not in columns.values()}
    return {name: kind for name, kind in named.items() if kind and kind != "odds ratio"}


def find_columns(table: Table) -> dict[str, str]:
    """The table's column for each role that it has one for."""
    columns: dict[str, str] = {}
    problems = Problems()
    for declared, heading in LiteratureOptions.of(table.study).columns.items():
        with problems.gather():
            columns |= {declared: table.require(heading)} if heading else {}
    problems.refuse()
    for role in (role for role in ROLES if role not in LiteratureOptions.of(table.study).columns):
        found = (table.find(name) for name in (role, *_SYNONYMS.get(role, ())))
        name = next((name for name in found if name and name not in columns.values()), None)
        if name:
            columns[role] = name
    if "measure" not in columns:
        spare = (name for name in table.columns if name not in columns.values())
        if name := next((name for name in spare if _names_measures(table, name)), None):
            columns["measure"] = name
    spare_columns = [name for name in table.columns if name not in columns.values()]
    numeric = [name for name in spare_columns if _holds_numbers(table, name)]
    texts = [
        name for name in spare_columns if name not in numeric and len(table.cells(name).values)
    ]
    numeric = [name for name in numeric if name not in other_ratios(table, columns)]
    lacking = _lacking(table, columns, numeric)
    if len(lacking) > len(numeric):
        named = [
            Message("literature.other_ratio_column", name=name, measure=measure_words(kind, 2))
            for name, kind in other_ratios(table, columns).items()
        ]
        others = Message("literature.other_ratio_columns", columns=named) if named else None
        present, place = listing(table.columns, 30), table.where()
        raise DataError(
            Message("literature.no_result_columns", place, columns=present, others=others)
        )
    questions = [_which_column(table, roles, numeric) for roles in lacking]
    if questions := [*_about_labels(table, columns, texts), *questions]:
        ask_first(*questions)
    return columns


def _holds_numbers(table: Table, name: str) -> bool:
    cells = table.cells(name)
    return 2 * cells.counts[list(map(is_figure, cells.texts))].sum() > cells.counts.sum()


def _lacking(
    table: Table, columns: Mapping[str, str], numeric: Sequence[str]
) -> list[tuple[str, ...]]:
    """The roles that the nearest form of result lacks, each with any that would do instead."""
    if any(columns.keys() >= set(form) for form in FORMS):
        return []
    if not any(columns.keys() & set(form) for form in FORMS):
        whole = [n for n in numeric if all(map(str.isdigit, table.cells(n).texts))]
        if len(whole) >= len(COUNTS) and len(numeric) - len(whole) < 3:
            return [
                roles
                for group in ("exposed", "unexposed")
                for roles in ((f"{group}_events",), (f"total_{group}", f"{group}_nonevents"))
            ]
    forms = (FORMS[2], FORMS[5], *FORMS)
    nearest = max(forms, key=lambda form: len(columns.keys() & set(form)))
    return [(role,) for role in nearest if role not in columns]


def _which_column(
    table: Table, roles: Sequence[str], names: Sequence[str], *more: Choice
) -> Question:
    what = [Message(f"literature.role.{role}") for role in roles]
    choices = (
        Choice(
            Message("literature.choice.column", column=name, what=held),
            {"literature": {"columns": {role: name}}},
        )
        for role, held in zip(roles, what, strict=True)
        for name in names
    )
    return Question(Message("literature.which_column", table.where(), what=what), (*choices, *more))


def _about_labels(
    table: Table, columns: Mapping[str, str], texts: Sequence[str]
) -> Iterator[Question]:
    """The column of studies matters only where several rows may be about one thing."""
    options = LiteratureOptions.of(table.study)
    if "factor" not in columns and not options.factor and len(options.factors) != 1:
        one = Choice(Message("literature.choice.one_factor"), {"literature": {"factor": BLANK}})
        yield _which_column(table, ["factor"], texts, one)
    about = [table.cells(columns[r]).codes for r in ("factor", "level", "outcome") if r in columns]
    alike = len(set(zip(*about, strict=True)) or [()]) < len(table)
    if alike and texts and "study" not in {*columns, *options.columns}:
        none = Choice(
            Message("literature.choice.no_studies"), {"literature": {"columns": {"study": ""}}}
        )
        yield _which_column(table, ["study"], texts, none)


def note_unused(table: Table, columns: Mapping[str, str]) -> None:
    """A column that was passed over may be one that tells studies or outcomes apart."""
    spare = (name for name in table.columns if name not in columns.values())
    if unused := [name for name in spare if len(table.cells(name).values)]:
        pooled = None if "study" in columns else Message("literature.no_study_column")
        table.note(Message("literature.unused_columns", columns=listing(unused), pooled=pooled))


def _words(text: str) -> str:
    return " ".join(re.findall(r"[a-z]+", fold(text)))


def _names_measures(table: Table, name: str) -> bool:
    cells = table.cells(name)
    naming = [i for i, text in cells.words.items() if measure_named(text)]
    return bool(naming) and 2 * cells.counts[naming].sum() > cells.counts.sum()


def open_studies(source: Source, study: Study) -> Table:
    """The table, less the excluded rows. Top-level rules are for patients, and never touch it."""
    own = {"exclude": LiteratureOptions.of(study).exclude, "missing": ()}
    # A pooled row may stand anywhere here, and is dealt with among its factor's studies.
    file = study.file.model_copy(update={"totals": "keep", "dictionary": None})
    table = read_evidence_table(source, study.model_copy(update=own | {"file": file}), study)
    refuse(_intercepts(table))
    refuse(_misplaced(table, study))
    return table


def _intercepts(table: Table) -> Iterator[Message]:
    """Pooled as a factor, an equation's intercept would become a yes/no finding."""
    if table.find("variable") and any(map(table.find, ("coefficient", "points"))):
        yield Message("literature.is_equation", table.where())
        return
    for name in table.columns:
        cells = table.cells(name)
        named = [at for at, text in cells.words.items() if names_intercept(text)]
        # A study's author may be called Constant.
        if named and name not in map(
            table.find, ("study", "author", "auteur", "notes", *_SYNONYMS["study"])
        ):
            row = table.index[np.isin(cells.codes, named)][0]
            yield Message("literature.is_equation", table.where(name, row))


def _misplaced(table: Table, study: Study) -> Iterator[Message]:
    """Patients' rules that seem meant for this table: ignoring them would change the score."""
    if any(all(table.find(test.column) for test in rule.where) for rule in study.exclude):
        yield Message("literature.misplaced_exclude", table.where())
    for old, new in study.rename.items():
        if new in ROLES and table.find(old) and not is_repeat(old):
            line = f"{new} = {toml_text(old)}"
            yield Message("literature.misplaced_rename", table.where(), old=old, line=line)
