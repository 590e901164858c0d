"""Opening a table of terms, and finding which column holds what."""

import re
from typing import get_args

from bayeside.core.errors import DataError, refuse
from bayeside.core.messages import Message, listing, suggestion
from bayeside.core.questions import Choice, Question, ask_first
from bayeside.evidence.equation.options import EquationOptions, Role
from bayeside.reading.evidence_tables import read_evidence_table
from bayeside.reading.opening import Source
from bayeside.reading.table import Table
from bayeside.reading.terms import heading_key as key
from bayeside.study import Study

ROLES: tuple[str, ...] = get_args(Role)
ESTIMATES = ("coefficient", "or", "points")
_SYNONYMS = {
    "variable": "term|terme|predictor|predicteur|factor|facteur",
    "level": "category|categorie|modalite|niveau",
    "coefficient": "coef|coeff|beta|β|b|estimate|log or|log odds",
    "or": "odds ratio|aor|adjusted or|or ajuste|rapport de cotes",
    "points": "point",
    "se": "std error|standard error|erreur type|erreur standard",
    "lo": "low|lower|ci low|ci lower|lower ci|ic inf|borne inferieure",
    "hi": "high|upper|ci high|ci upper|upper ci|ic sup|borne superieure",
    "from": "de|a partir de",
    "to": "a|avant",
    "centre": "center",
    "scale": "echelle",
    "power": "puissance",
    "min": "minimum",
    "max": "maximum",
    "mean": "moyenne",
    "sd": "standard deviation|ecart type",
    "frequency": "frequence",
    "label": "libelle",
    "unit": "unite",
    "notes": "note|comment|comments|commentaire|remarque|source|p|p value|z|wald",
}
_ROLE_OF = {word: role for role in ROLES for word in (role, *_SYNONYMS[role].split("|"))}
_HAZARD = re.compile(r"\b(a?hr|hazards?|risques? instantanes?)\b")
_OTHER_RATIO = re.compile(r"\b(a?rr|irr|risk ratio|relative risk|risque relatif)\b")


def open_terms(source: Source, study: Study) -> tuple[Table, dict[str, str]]:
    """The table, and its column for each role that it has. Rules for patients never touch it."""
    file = study.file.model_copy(update={"totals": "keep", "dictionary": None})
    table = read_evidence_table(source, Study(file=file), study)
    declared = EquationOptions.of(study).columns
    filled = [name for name in table.columns if len(table.cells(name).values)]
    roles = {name: declared.get(name) or _ROLE_OF.get(key(name)) for name in filled}
    unknown = [name for name, role in roles.items() if role is None]
    for pattern, code in ((_HAZARD, "equation.cox"), (_OTHER_RATIO, "equation.not_odds")):
        refuse(Message(code, table.where(n)) for n in unknown if pattern.search(key(n)))
    columns: dict[str, str] = {}
    for name, role in roles.items():
        if role and role != "notes" and columns.setdefault(role, name) != name:
            raise DataError(Message("equation.same_role", table.where(name), other=columns[role]))
    if unknown:
        ask_first(*(_about(table, name, columns) for name in unknown))
    if "variable" not in columns or columns.keys().isdisjoint(ESTIMATES):
        present = listing(table.columns, 30)
        raise DataError(Message("equation.no_columns", table.where(), columns=present))
    return table, columns


def _about(table: Table, name: str, columns: dict[str, str]) -> Question:
    """Passing over a column could change what a term means, so nothing is suggested."""
    cells = table.cells(name)
    rows = table.index[cells.codes >= 0].tolist()
    choices = (
        Choice(
            Message("equation.choice.column", role=Message(f"equation.role.{role}")),
            {"equation": {"columns": {name: role}}},
        )
        for role in ("notes", *ROLES[:-1])
        if role not in columns
    )
    said = {"rows": listing(rows, 5), "count": len(rows), "hint": suggestion(name, ROLES)}
    return Question(Message("equation.unknown_column", table.where(name), **said), tuple(choices))
