"""The report of a revised model: how it was last checked, what changed, and the model itself."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import pandas as pd

from bayeside.core.messages import Message, Words, in_language, languages, series, worded
from bayeside.model import RiskModel
from bayeside.model.identity import weights_code
from bayeside.model.invented import PATIENTS_JUDGED, approximation_errors
from bayeside.report import Report, Section, Verdict, provenance
from bayeside.report.content import ReportTable
from bayeside.report.formatting import headed
from bayeside.report.names import amount
from bayeside.report.opening import about
from bayeside.updating.rewording import BANDS, Change
from bayeside.workflows.model_report import saved_model_sections


def revision_report(
    model: RiskModel, changes: Sequence[Change], whole: RiskModel | None, recorded: bool
) -> Report:
    """`whole` is the model before it was shortened, if it was."""
    names, labels = [target.name for target in model.targets], model.study.labels
    count = sum(change.key != BANDS for change in changes)
    done = [Message("workflows.revise.reworded", count=count)] if count else []
    done += [Message("workflows.revise.banded")] * (count < len(changes))
    done += [Message("workflows.revise.recorded")] * recorded
    done += _shortening(whole, model) if whole else [Message("workflows.revise.same_risks")]
    verdict = Verdict(
        [*provenance.record(model, names, labels), *model.encoder.scope(), *done],
        [*provenance.warnings(model, names, labels), *model.cautions],
        advice=[Message("workflows.revise.replace"), *_next_step(model)],
    )
    table = [_table(changes)] if changes else []
    sections = [
        Section(Message("workflows.revise.changes"), [*done, *table]),
        *saved_model_sections(model, names),
    ]
    title = provenance.titled(model.study, "workflows.revise.title", names[0])
    code, _, day = about(model, ())
    return Report(title, verdict, sections, model.study.credit, [code, day])


def _shortening(whole: RiskModel, short: RiskModel) -> Iterator[Message]:
    before, after = ([c.name for c in m.encoder.measured(m.inputs)] for m in (whole, short))
    kept = series(map(short.study.labels, after), 30)
    yield Message("workflows.revise.kept", count=len(after), total=len(before), inputs=kept)
    for name in short.outcomes:
        moved = approximation_errors(whole, name, partial(short.risks, outcome=name))[0]
        figures = {"n": PATIENTS_JUDGED, "mean": 100 * moved.mean, "most": 100 * moved.most}
        yield Message("workflows.revise.moved", None, outcome=short.study.labels(name), **figures)
    yield Message("workflows.revise.new_weights", old=weights_code(whole))


def _next_step(model: RiskModel) -> Iterator[Message]:
    latest = list(filter(None, (provenance.outside_check(model, t.name) for t in model.targets)))
    if any(check.auc_low is not None and check.auc_low <= 0.5 for check in latest):
        yield Message("report.advice.chance")
    elif any(check.miscalibration for check in latest):
        yield Message("workflows.revise.correct")
    elif not latest:
        yield Message("report.advice.unchecked")


def _table(changes: Sequence[Change]) -> ReportTable:
    rows = [
        (
            change.name,
            Message(f"workflows.revise.key.{change.key}", level=change.level),
            *map(_shown, (change.old, change.new)),
        )
        for change in changes
    ]
    data = pd.DataFrame([map(worded, row) for row in rows], columns=["name", "key", "old", "new"])
    headings = (f"workflows.revise.heading.{key}" for key in ("key", "old", "new"))
    shown = headed(rows, "report.heading.variable", *headings)
    return ReportTable("changes", Message("workflows.revise.table"), data, shown, whole=True)


def _shown(
    value: str | dict[str, str] | tuple[float, float] | list[dict[str, Any]] | None,
) -> Words:
    """Every language at once, since a translation may be all that changed."""
    if isinstance(value, list):
        bands = [
            Message(
                "workflows.revise.band",
                start=band["from_percent"],
                words=" – ".join(
                    str(_shown(band[key])) for key in ("label", "advice") if key in band
                ),
            )
            for band in value
        ]
        return Message("workflows.revise.bands", bands=bands) if bands else ""
    if isinstance(value, tuple):
        return Message("report.equation.run", low=amount(value[0]), high=amount(value[1]))
    return " / ".join(dict.fromkeys(in_language(value, language) for language in languages()))
