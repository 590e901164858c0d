"""The model in full: its odds ratios, every term, and a patient worked through by hand."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bayeside.core.messages import Message, Words
from bayeside.model import RiskModel
from bayeside.model.coefficients import (
    INTERCEPT,
    coefficients,
    contrasts,
    odds_ratios,
    reference_points,
)
from bayeside.model.explaining import risk_curves
from bayeside.model.invented import invent
from bayeside.model.sites import SITE
from bayeside.report.content import Block, ReportTable, Section
from bayeside.report.formatting import headed, number, ratio_between, risk_figure
from bayeside.report.names import amount, finding_name, input_name, level_name, with_unit
from bayeside.study import Study


def ranking(model: RiskModel, outcome: str) -> dict[str, int]:
    """Each input's place among the risk curves, which every table and figure follows."""
    names = [curve.name for curve in risk_curves(model, outcome)] + list(model.inputs)
    return {name: place for place, name in enumerate(dict.fromkeys(names))}


def odds_ratio_table(model: RiskModel, outcome: str, suffix: str = "") -> ReportTable:
    """Of an additive outcome, in the order of its risk curves."""
    data = pd.DataFrame(
        _comparisons(model, outcome),
        columns=["input", "value", "reference", "odds_ratio", "low", "high"],
    )
    rows = (
        (
            None if again else with_unit(model.study, name),
            comparison(model, name, value, reference),
            ratio_between(*figures),
        )
        for again, (name, value, reference, *figures) in zip(
            data["input"].duplicated(), data.itertuples(index=False), strict=True
        )
    )
    shown = headed(rows, "report.heading.input", "report.heading.comparison", "report.heading.or")
    caption = Message("report.odds_ratios")
    return ReportTable(f"odds_ratios{suffix}", caption, as_text(data), shown, whole=True)


def as_text(data: pd.DataFrame) -> pd.DataFrame:
    """With each `value` and `reference`, which may be a level or a number, written out."""
    mixed = data.filter(["value", "reference"])
    return data.assign(**mixed.map(lambda cell: cell if isinstance(cell, str) else f"{cell:.10g}"))


def comparison(model: RiskModel, name: str, value: str | float, other: str | float) -> Message:
    first, second = (_value(model, name, each) for each in (value, other))
    return Message("report.against", value=first, reference=second)


def whole_model_section(model: RiskModel, outcome: str, suffix: str = "") -> Section:
    data, name = coefficients(model, outcome), f"coefficients{suffix}"
    places = ranking(model, outcome) | {outcome: -1}
    # The intercept or the outcome's own table stays first, and the sites' baselines last.
    order = data["variable"].map(places).fillna(len(places)).to_numpy(copy=True)
    if outcome in model.network.additive:
        order[0] = -1
    data = data.iloc[order.argsort(kind="stable")]
    blocks: list[Block]
    if outcome in model.network.additive:
        table = _equation(model, data)
        blocks = [
            Message("report.equation.how"),
            ReportTable(name, Message("report.equation.terms"), data, table, whole=True),
            *_worked_patient(model, outcome, data, suffix),
        ]
    else:
        blocks = [Message("report.tables.how"), *_tables(model, outcome, data, name)]
    title = Message("report.whole_model", outcome=model.study.labels(outcome))
    return Section(title, blocks, appendix=True, role="supplement")


def _comparisons(model: RiskModel, outcome: str) -> Iterator[tuple[object, ...]]:
    """Each level against the reference; a measurement, at the knots nearest its quartiles."""
    plan, references = model.plan(outcome).additive, reference_points(model, outcome)
    for curve in risk_curves(model, outcome):
        place = plan.node.parents.index(curve.name)
        term, mass = plan.node.terms[place], plan.masses[place]
        if term.knots is None:
            usual = int(references[place])
            others = [at for at in range(len(mass)) if at != usual]
        else:
            usual, upper = np.searchsorted(mass.cumsum() / mass.sum(), [0.25, 0.75]).tolist()
            usual, upper = (usual, upper) if usual < upper else (0, len(mass) - 1)
            others = [upper] * (usual < upper)
        design = contrasts(plan.node, place, term.basis[others] - term.basis[usual])
        _, *figures = odds_ratios(plan.node, design).values()
        points = curve.levels or term.points.tolist()
        for at, *own in zip(others, *figures, strict=True):
            yield curve.name, points[at], points[usual], *own


def _equation(model: RiskModel, data: pd.DataFrame) -> pd.DataFrame:
    rows: list[tuple[Words, Words]] = []
    # By position, since an input could itself be called "intercept".
    rows.append((Message("report.equation.intercept"), _signed(data["coefficient"].iloc[0])))
    for name, own in data.iloc[1:].groupby("variable", sort=False):
        points = own["value"] if own["level"].isna().all() else own["level"]
        terms = [
            Message("report.equation.term", at=_value(model, name, at), term=_signed(term))
            for at, term in zip(points, own["coefficient"], strict=True)
        ]
        label = Message("report.equation.site") if name == SITE else with_unit(model.study, name)
        rows.append((label, Message("report.list", items=terms)))
    return headed(rows, "report.heading.input", "report.heading.terms")


def _worked_patient(
    model: RiskModel, outcome: str, data: pd.DataFrame, suffix: str
) -> Iterator[Block]:
    patient, terms = invent(model, outcome, 1), [(INTERCEPT, "", data["coefficient"].iloc[0])]
    for name, own in data.iloc[1:].groupby("variable", sort=False):
        if name != SITE:
            value = patient[name].iloc[0]
            if own["value"].isna().all():
                at = own["level"] == _state(model, name, value)
            else:
                # At a point of the table, so that the term can be looked up.
                patient[name] = value = own["value"].iloc[(own["value"] - value).abs().argmin()]
                at = own["value"] == value
            terms.append((name, value, own.loc[at, "coefficient"].item()))
    total, risk = sum(term for _, _, term in terms), float(model.risks(patient, outcome)[0])
    rows = [
        (Message("report.equation.intercept"), None, _signed(terms[0][2])),
        *(
            (with_unit(model.study, name), _value(model, name, value), _signed(term))
            for name, value, term in terms[1:]
        ),
        (Message("report.equation.sum"), None, _signed(total)),
    ]
    yield ReportTable(
        f"worked_patient{suffix}",
        Message("report.equation.worked", total=total, risk=risk_figure(risk)),
        as_text(pd.DataFrame([*terms, ("risk", "", risk)], columns=["variable", "value", "term"])),
        headed(rows, "report.heading.input", "report.heading.value", "report.heading.term"),
        whole=True,
    )


def _state(model: RiskModel, name: str, value: str | float) -> str:
    column = model.inputs[name]
    return (
        str(value) if column.levels else column.states[np.searchsorted(column.cuts, value, "right")]
    )


def later_states(model: RiskModel, entries: pd.DataFrame) -> pd.DataFrame:
    """The entries of tables but for each first state's, which has what the others leave."""
    firsts = [model.network[name].states[0] for name in entries["variable"]]
    return entries[entries["level"] != firsts]


def entry_names(study: Study, entry: Any) -> tuple[Words, Words]:
    """A table entry's finding, and what it is given."""
    given = Message("report.list", items=[finding_name(study, *pair) for pair in entry.given])
    return finding_name(study, entry.variable, entry.level), given


def with_given_as_text(entries: pd.DataFrame) -> pd.DataFrame:
    return entries.assign(given=["; ".join(map("=".join, pairs)) for pairs in entries["given"]])


def _tables(model: RiskModel, outcome: str, data: pd.DataFrame, name: str) -> Iterator[Block]:
    study, listed = model.study, later_states(model, data).itertuples()
    rows = ((*entry_names(study, row), number(row.probability, ".3f")) for row in listed)
    shown = headed(rows, "report.heading.finding", "report.heading.given", "report.heading.chance")
    saved = with_given_as_text(data[["variable", "level", "given", "probability"]])
    yield ReportTable(name, Message("report.tables.entries"), saved, shown, whole=True)
    patient = invent(model, outcome, 1)
    if findings := [
        Message("report.finding", label=input_name(study, each), value=_value(model, each, value))
        for each, value in patient.iloc[0].items()
    ]:
        risk = risk_figure(float(model.risks(patient, outcome)[0]))
        yield Message("report.tables.worked", findings=findings, risk=risk)


def _value(model: RiskModel, name: str, value: str | float) -> Words:
    return level_name(model.study, name, value) if isinstance(value, str) else amount(value)


def _signed(term: float) -> Message:
    """With a true minus sign: a line may break after a hyphen, and part it from its number."""
    return Message(
        "report.equation.signed", sign="−" if round(term, 3) < 0 else "+", size=abs(term)
    )
