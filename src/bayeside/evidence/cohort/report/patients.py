"""Who the patients were, which columns were used, and whether there were enough."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from bayeside.core.messages import Message
from bayeside.evidence.cohort.analysis import Analysis
from bayeside.evidence.cohort.report.wording import (
    Subject,
    headed,
    p_value,
    share,
    subjects,
    with_unit,
)
from bayeside.report.content import Block, Bullets, ReportTable, Section
from bayeside.study import BINARY, Study
from bayeside.validation.cohort_table import GROUPS


def patients_section(analysis: Analysis) -> Section:
    enrolment = analysis.enrolment
    blocks: list[Block] = [_flow(analysis)]
    if enrolment.notes:
        blocks += ["While reading the file:", Bullets(enrolment.notes)]
    unused = [(column, "any outcome", why) for column, why in enrolment.set_aside.items()]
    for name, barred in enrolment.barred.items():
        unused += [(column, enrolment.study.label(name), why) for column, why in barred.items()]
    table = headed(unused, "Column", "Not evidence for", "Why")
    blocks.append(
        ReportTable("set_aside", "Columns not used to predict.", table, on_page=bool(unused))
    )
    for subject in subjects(analysis):
        blocks += [_description(subject), _sample_size(subject)]
    return Section("The patients", blocks)


def _flow(analysis: Analysis) -> ReportTable:
    flow, enrolment = analysis.enrolment.flow, analysis.enrolment
    rows = [
        ("Rows in the file", flow.read),
        ("Excluded by the study file", flow.excluded),
        ("Left out for having no outcome", flow.without_outcome),
        ("Studied", flow.kept),
        ("With every candidate input recorded", int((~enrolment.gaps.any(axis=1)).sum())),
    ]
    for subject in subjects(analysis):
        found = subject.found.performance
        rows.append((f"{subject.label}: had the event", found.events))
        rows.append((f"{subject.label}: did not", found.without))
        if found.n < flow.kept:
            rows.append((f"{subject.label}: not known", flow.kept - found.n))
    data = headed(rows, "Step", "Patients")
    return ReportTable(
        "flow", "Patient flow.", data, data.assign(Patients=data["Patients"].map("{:,}".format))
    )


def _description(subject: Subject) -> ReportTable:
    data, found = subject.found.patients, subject.found.performance
    rows = (
        row
        for name, block in data.groupby("variable", sort=False)
        for row in _variable_rows(name, block, subject.study)
    )
    counts = found.n, found.events, found.without
    groups = (f"{g} ({n:,})" for g, n in zip(("All", "Event", "No event"), counts, strict=True))
    shown = headed(rows, "Variable", *groups, "Missing", "p", "Adjusted p")
    caption = (
        f"The patients by {subject.label}: median (quartiles), or number (% of those recorded). "
        "Tests are Mann-Whitney's and Fisher's, or chi-square for large tables of over two "
        "levels; the adjustment is Bonferroni's. † marks a measurement that is not normally "
        "distributed (Shapiro-Wilk, p < 0.05). Quartiles of very few values are withheld."
    )
    return ReportTable(f"cohort{subject.suffix}", caption, data, shown)


def _variable_rows(name: str, block: pd.DataFrame, study: Study) -> Iterator[tuple[object, ...]]:
    rows = block.to_dict("records")
    first, label = rows[0], with_unit(name, study)
    tests = f"{first['missing']:,}", p_value(first["p"]), p_value(first["p_bonferroni"])
    if pd.isna(first["level"]):
        yield (
            label + "\N{NO-BREAK SPACE}†" * (first["shapiro_p"] < 0.05),
            *_quartiles(first),
            *tests,
        )
    elif tuple(block["level"]) == BINARY:
        yield label, *_counts(rows[1]), *tests
    else:
        yield label, "", "", "", *tests
        for row in rows:
            yield f"\N{EM SPACE}{study.level_label(name, row['level'])}", *_counts(row), "", "", ""


def _quartiles(row: dict[str, Any]) -> Iterator[str]:
    for group in GROUPS:
        low, median, high = (row[f"{group}_{figure}"] for figure in ("q1", "median", "q3"))
        to = " to " if low < 0 else "–"
        yield "" if math.isnan(median) else f"{median:,.10g} ({low:,.10g}{to}{high:,.10g})"


def _counts(row: dict[str, Any]) -> Iterator[str]:
    for group in GROUPS:
        count, total = row[f"{group}_count"], row[f"{group}_n"]
        yield f"{count:,.0f} ({share(count / total)})" if total else ""


def _sample_size(subject: Subject) -> ReportTable:
    size, found = subject.found.sample_size, subject.found.performance
    n = found.n
    criteria = {
        "Effects need shrinking by 10% at most": size.for_shrinkage,
        "Apparent fit is at most 0.05 too hopeful (Nagelkerke R²)": size.for_optimism,
        "The overall risk is known to within 5 points": size.for_overall_risk,
    }
    data = headed(
        ((text, needed, n, "yes" if n >= needed else "no") for text, needed in criteria.items()),
        *("Criterion", "Patients needed", "Patients here", "Met"),
    )
    parameters = Message("cohort.count.parameters", count=size.parameters)
    origin = (
        "assumed, as these patients show no signal" if size.r_squared_assumed else "cross-validated"
    )
    caption = (
        f"Riley's sample-size criteria for {subject.label}, with {parameters} "
        f"({found.events / size.parameters:,.1f} events each) and a Cox-Snell R² of "
        f"{size.r_squared:.2f} ({origin}). A measurement counts as one parameter, although its "
        "curve may bend, so take these as the least that is needed."
    )
    shown = data.map(lambda cell: cell if isinstance(cell, str) else f"{cell:,}")
    return ReportTable(f"sample_size{subject.suffix}", caption, data, shown)
