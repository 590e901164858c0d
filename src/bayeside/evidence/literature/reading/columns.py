"""Which column of a table of studies holds what."""

import re
from collections.abc import Mapping
from typing import get_args

from bayeside.core.errors import DataError, Problems
from bayeside.core.messages import listing
from bayeside.core.spelling import fold
from bayeside.evidence.literature.options import LiteratureOptions, Role
from bayeside.reading.table import Table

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
    "study": ("étude",),
    "factor": ("risk_factor", "facteur"),
    "outcome": ("endpoint",),
    "or": ("odds_ratio",),
    "lo": ("low", "lower", "or_low", "ci_low", "ci_lower", "lower_ci"),
    "hi": ("high", "upper", "or_high", "ci_high", "ci_upper", "upper_ci"),
    "measure": ("effect_measure",),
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
            columns[declared] = table.require(heading)
    problems.refuse()
    for role in ROLES:
        found = (table.find(name) for name in (role, *_SYNONYMS.get(role, ())))
        name = next((name for name in found if name and name not in columns.values()), None)
        if name and role not in columns:
            columns[role] = name
    if "measure" not in columns:
        spare = (name for name in table.columns if name not in columns.values())
        if name := next((name for name in spare if _names_measures(table, name)), None):
            columns["measure"] = name
    if not any(columns.keys() >= set(form) for form in FORMS):
        others = "".join(
            f" Column {name!r} holds {kind}s, which are not odds ratios."
            for name, kind in other_ratios(table, columns).items()
        )
        raise DataError(
            f"{table.name} needs the columns or, lo and hi; or log_or and se; or "
            f"{', '.join(COUNTS)}. It has {listing(table.columns, 30)}.{others} If its columns "
            'have other names, say so under [literature.columns] in the study file: lo = "...".'
        )
    return columns


def note_unused(table: Table, columns: Mapping[str, str]) -> None:
    """A column that was passed over may be one that tells studies or outcomes apart."""
    spare = (name for name in table.columns if name not in columns.values())
    if unused := [name for name in spare if len(table.cells(name).values)]:
        pooled = " With no column 'study', each ratio is taken as already pooled."
        table.note(f"Columns passed over: {listing(unused)}.{pooled * ('study' not in columns)}")


def _words(text: str) -> str:
    return " ".join(re.findall(r"[a-z]+", fold(text)))


def _names_measures(table: Table, name: str) -> bool:
    cells = table.cells(name)
    naming = [i for i, text in cells.words.items() if measure_named(text)]
    return bool(naming) and 2 * cells.counts[naming].sum() > cells.counts.sum()
