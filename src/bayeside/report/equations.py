"""An equation's terms and a score's totals, as a reader of the paper would write them."""

from bayeside.core.messages import Message, Words
from bayeside.model.equation import EquationTerm, ScoreBand
from bayeside.report.formatting import number
from bayeside.study import NO, YES, Study
from bayeside.study.column import OTHER


def exact(value: float) -> Message:
    return number(value + 0.0, ".10g")


def level_words(study: Study, name: str, level: str) -> Words:
    label = study.level_labels(name, level)
    if label == level and level in (NO, YES, OTHER):
        return Message(f"report.equation.level.{level}")
    return label


def term_words(study: Study, name: str, term: EquationTerm) -> Words:
    """What its coefficient multiplies, or when it counts. The value is called x."""
    if term.level is not None:
        return level_words(study, name, term.level)
    shape, band = _shape(term), _band(term.start, term.stop)
    if shape and band:
        return Message("report.equation.within", shape=shape, band=band)
    return shape or band or ""


def band_words(band: ScoreBand) -> Message:
    """An end that is no whole hundredth was written with < or >."""
    if band.low is not None and band.high is not None:
        ends = {"low": exact(band.low), "high": exact(band.high)}
        return (
            ends["low"] if band.low == band.high else Message("report.equation.run", None, **ends)
        )
    end, signs = (band.high or 0.0, "≤<") if band.low is None else (band.low, "≥>")
    strict = abs(end - round(end, 2)) > 1e-6
    return Message("report.equation.beyond", sign=signs[strict], end=exact(round(end, 2)))


def _band(start: float | None, stop: float | None) -> Message | None:
    if start is not None and stop is not None:
        return Message("report.equation.band", low=exact(start), high=exact(stop))
    if start is not None:
        return Message("report.equation.beyond", sign="x ≥", end=exact(start))
    return None if stop is None else Message("report.equation.beyond", sign="x <", end=exact(stop))


def _shape(term: EquationTerm) -> Words | None:
    if term.power is None:
        return None
    shape: Words = "x"
    if term.centre:
        sign = "−" if term.centre > 0 else "+"
        shape = Message(
            "report.equation.operation", left=shape, sign=sign, right=exact(abs(term.centre))
        )
    if term.scale != 1:
        shape = Message("report.equation.operation", left=shape, sign="÷", right=exact(term.scale))
    if not term.power:
        return Message("report.equation.logarithm", of="(x)" if shape == "x" else shape)
    if term.power != 1:
        return Message("report.equation.power", of=shape, power=exact(term.power))
    return shape
