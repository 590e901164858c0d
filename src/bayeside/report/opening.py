"""What the first screen of every report says, whatever the evidence."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

from bayeside.core.files import StrPath
from bayeside.core.logistic import logit
from bayeside.core.messages import Message, Words, series
from bayeside.model import RiskModel
from bayeside.model.explaining import Curve, risk_curves
from bayeside.model.identity import weights_code
from bayeside.report.content import Report
from bayeside.report.names import input_name, is_yes_or_no, level_name
from bayeside.report.verdict import advice
from bayeside.study import Study
from bayeside.validation.performance import Performance

DRIVERS_NAMED = 4
# A curve is said to rise at an end if it climbs there by this share of its whole height.
NOTABLE_RISE = 0.25
# As a share of the strongest input's.
SLIGHT_INFLUENCE = 0.25


def with_opening(
    report: Report, model: RiskModel, checked: Sequence[Performance], files: Sequence[StrPath]
) -> Report:
    """Each part that the report has not filled in its own way."""
    own = report.verdict
    verdict = replace(
        own,
        scope=own.scope or [population(model.study)],
        drivers=own.drivers or list(drivers(model)),
        advice=own.advice or advice(checked),
    )
    named, patients = report.about or about(model, files), model.study.population
    return replace(report, verdict=verdict, about=named, population=patients)


def about(model: RiskModel, files: Sequence[StrPath]) -> list[Words]:
    """The model, the files that were read and the date. Folders would say whose computer it is."""
    names = [Path(path).name for path in files if Path(path).suffix not in ("", ".json", ".toml")]
    return [
        Message("report.about.model", code=weights_code(model)),
        Message("report.about.data", files=names) if names else Message("report.about.frame"),
        Message("report.about.date", day=date.today().isoformat()),
    ]


def population(study: Study) -> Message:
    if study.population:
        return Message("core.text", text=study.population)
    return Message("report.scope.unsaid")


def drivers(model: RiskModel) -> Iterator[Message]:
    # Inputs are ranked by their spread, which is not known of a required one.
    for target in (t for t in map(model.target, model.outcomes) if not t.required):
        yield driver_sentence(model, target.name, risk_curves(model, target.name))


def driver_sentence(model: RiskModel, outcome: str, curves: Sequence[Curve]) -> Message:
    named = [_driver(c, model.study) for c in curves[:DRIVERS_NAMED] if _drives(c, curves[0])]
    if not named:
        return Message("report.curves.none")
    return Message("report.drivers", outcome=model.study.labels(outcome), inputs=series(named))


def _drives(curve: Curve, strongest: Curve) -> bool:
    """A slight effect is named only if it is sure: no one risk is within all its intervals."""
    slight = curve.influence < SLIGHT_INFLUENCE * strongest.influence
    return bool(curve.influence > 1e-9 and (not slight or curve.low.max() > curve.high.min()))


def _driver(curve: Curve, study: Study) -> Message:
    label, worst = input_name(study, curve.name), int(curve.risk.argmax())
    if is_yes_or_no(study, curve.name, curve.levels):
        return Message(f"report.driver.{curve.levels[worst]}", input=label)
    if curve.levels:
        level = level_name(study, curve.name, curve.levels[worst])
        return Message("report.driver.level", input=label, level=level)
    heights = logit(curve.risk) - logit(curve.risk.min())
    low, high = heights[[0, -1]] > NOTABLE_RISE * heights.max()
    shape = ("both" if high else "low") if low else "high" if high else "middle"
    return Message(f"report.driver.{shape}", input=label)
