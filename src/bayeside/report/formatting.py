"""Risks and ratios, as every report prints them."""

from bayeside.core.messages import Message


def risk_figure(risk: float) -> Message:
    """A risk that is never shown as impossible or certain."""
    if not 0.001 <= risk <= 0.999:
        return Message("report.risk.tiny" if risk < 0.5 else "report.risk.nearly_certain")
    return _figure(risk, ".0%" if 0.0995 <= risk <= 0.9005 else ".1%")


def percent(risk: float) -> str:
    return str(risk_figure(risk))


def ratio(value: float) -> str:
    """An odds or likelihood ratio. Halves round up, as by hand: 0.225 is 0.23."""
    if not 0.005 <= value < 1e4:
        return "<0.01" if value < 1 else ">9,999"
    return f"{value + 1e-9:,.{(value < 10) + (value < 100)}f}"


def ratio_with_interval(value: float, low: float, high: float) -> str:
    return f"{ratio(value)} ({ratio(low)} to {ratio(high)})"


def _figure(value: float, spec: str) -> Message:
    return Message("report.figure", value=value, spec=spec)
