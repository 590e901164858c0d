"""One published result, in whichever form it was given, as a log odds ratio."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from bayeside.core.errors import DataError
from bayeside.core.logistic import Z_95
from bayeside.core.messages import Message
from bayeside.evidence.literature.reading.columns import COUNTS, FORMS, measure_words

LARGEST_LOG_RATIO = 12.0
STANDARD_ERRORS = (1e-6, 100.0)
# Half of the last digit of a ratio that is printed to one decimal.
ROUNDING = 0.05


class LogOddsRatio(NamedTuple):
    log_or: float
    se: float
    # The 2×2 table in the order of COUNTS, where the row gives one.
    counts: tuple[float, ...] = ()
    # The code of the note on what had to be done to the row, or looks odd in it.
    remark: str = ""
    # Worked out from the counts, and so crude.
    counted: bool = False


def effect_size(cells: Mapping[str, float], measure: str) -> LogOddsRatio | None:
    """`cells` holds a row's numbers that are not blank. None where they make no whole result."""
    forms = [form for form in FORMS if cells.keys() >= set(form)]
    if not forms:
        return None
    counts = next((_counts(cells, form) for form in forms if "exposed_events" in form), ())
    if "exposed_events" in forms[0] or (counts and measure != "odds ratio"):
        return _of_counts(counts)
    size = _of_logarithm(cells) if "log_or" in forms[0] else _of_interval(cells)
    if abs(size.log_or) > LARGEST_LOG_RATIO:
        raise DataError(Message("literature.fault.extreme_ratio", log_or=size.log_or))
    if not STANDARD_ERRORS[0] <= size.se <= STANDARD_ERRORS[1]:
        raise DataError(Message("literature.fault.extreme_error", se=size.se))
    if measure != "odds ratio":
        size = _converted(size, measure, cells.get("baseline_risk"))
    return size._replace(counts=counts)


def _of_logarithm(cells: Mapping[str, float]) -> LogOddsRatio:
    name = "se" if "se" in cells else "variance"
    if cells[name] <= 0:
        raise DataError(Message(f"literature.fault.{name}", value=cells[name]))
    return LogOddsRatio(cells["log_or"], cells["se"] if name == "se" else math.sqrt(cells[name]))


def _of_interval(cells: Mapping[str, float]) -> LogOddsRatio:
    """se = ln(high / low) / 3.92, assuming a 95% Wald interval."""
    ratio, low, high = cells["or"], cells["lo"], cells["hi"]
    interval = Message("literature.interval", low=low, high=high)
    if min(ratio, low, high) <= 0:
        raise DataError(Message("literature.fault.not_positive", ratio=ratio, interval=interval))
    if low > high:
        raise DataError(Message("literature.fault.reversed", interval=interval))
    if low == high:
        raise DataError(Message("literature.fault.no_width", interval=interval))
    if not low <= ratio <= high:
        raise DataError(Message("literature.fault.outside", ratio=ratio, interval=interval))
    width = math.log(high / low)
    off_centre = abs(math.log(ratio / math.sqrt(low * high)))
    asymmetric = off_centre > 0.15 * width + ROUNDING / ratio
    remark = "literature.rows.off_centre" if asymmetric else ""
    return LogOddsRatio(math.log(ratio), width / (2 * Z_95), remark=remark)


def _counts(cells: Mapping[str, float], form: tuple[str, ...]) -> tuple[float, ...]:
    for name in form:
        if cells[name] < 0 or cells[name] != round(cells[name]):
            raise DataError(Message("literature.fault.not_a_count", name=name, value=cells[name]))
    a, b, c, d = (cells[name] for name in form)
    if form == COUNTS:
        return a, b, c, d
    if a > b or c > d:
        part, whole = form[:2] if a > b else form[2:]
        facts = {"part": part, "value": cells[part], "whole": whole, "total": cells[whole]}
        raise DataError(Message("literature.fault.above_total", None, **facts))
    return (a, c, b - a, d - c) if "total_events" in form else (a, b - a, c, d - c)


def _of_counts(counts: tuple[float, ...]) -> LogOddsRatio:
    """Woolf (1955): ln(ad / bc), of variance Σ 1 / count; infinite if a margin is empty."""
    a, b, c, d = counts
    if not min(a + b, c + d, a + c, b + d):
        return LogOddsRatio(0.0, math.inf, counts, "literature.rows.uninformative")
    remark = ""
    if not min(counts):
        a, b, c, d = (count + 0.5 for count in counts)
        remark = "literature.rows.zero_count"
    se = math.sqrt(1 / a + 1 / b + 1 / c + 1 / d)
    return LogOddsRatio(math.log(a * d / (b * c)), se, counts, remark, counted=True)


def _converted(size: LogOddsRatio, measure: str, baseline: float | None) -> LogOddsRatio:
    """The odds ratio that a risk or hazard ratio implies, given the risk p of the unexposed.

    The exposed have risk RR × p, or 1 − (1 − p)^HR. The standard error is by the delta method.
    """
    named = measure_words(measure)
    if measure not in ("risk ratio", "hazard ratio"):
        raise DataError(Message("literature.fault.unknown_measure", measure=named))
    if baseline is None:
        raise DataError(Message("literature.fault.no_baseline", measure=named))
    if not 0 < baseline < 1:
        raise DataError(Message("literature.fault.baseline_range", baseline=baseline))
    ratio = math.exp(size.log_or)
    risk = ratio * baseline if measure == "risk ratio" else 1 - (1 - baseline) ** ratio
    if risk >= 1:
        figures = {"ratio": ratio, "baseline": baseline}
        raise DataError(Message("literature.fault.certain_risk", None, measure=named, **figures))
    stretch = 1 / (1 - risk) if measure == "risk ratio" else -math.log1p(-risk) / risk
    log_or = math.log(risk / (1 - risk) * (1 - baseline) / baseline)
    return LogOddsRatio(
        log_or, size.se * stretch, remark=f"literature.rows.converted.{measure.split()[0]}"
    )
