"""One published result, in whichever form it was given, as a log odds ratio."""

import math
from collections.abc import Mapping
from statistics import NormalDist
from typing import NamedTuple

from bayeside.core.errors import DataError
from bayeside.evidence.literature.reading.columns import COUNTS, FORMS

INTERVAL_WIDTH = 2 * NormalDist().inv_cdf(0.975)
LARGEST_LOG_RATIO = 12.0
STANDARD_ERRORS = (1e-6, 100.0)
# Half of the last digit of a ratio that is printed to one decimal.
ROUNDING = 0.05


class Size(NamedTuple):
    log_or: float
    se: float
    # The 2×2 table in the order of COUNTS, where the row gives one.
    counts: tuple[float, ...] = ()
    # What had to be done to the row or looks odd in it, worded to follow "3 rows".
    remark: str = ""
    # Worked out from the counts, and so crude.
    counted: bool = False


def effect_size(cells: Mapping[str, float], measure: str) -> Size | None:
    """`cells` holds a row's numbers that are not blank. None where they make no whole result."""
    forms = [form for form in FORMS if cells.keys() >= set(form)]
    if not forms:
        return None
    counts = next((_counts(cells, form) for form in forms if "exposed_events" in form), ())
    if "exposed_events" in forms[0] or (counts and measure != "odds ratio"):
        return _of_counts(counts)
    size = _of_logarithm(cells) if "log_or" in forms[0] else _of_interval(cells)
    if abs(size.log_or) > LARGEST_LOG_RATIO:
        raise DataError(f"a log ratio of {size.log_or:.3g} is beyond belief")
    if not STANDARD_ERRORS[0] <= size.se <= STANDARD_ERRORS[1]:
        raise DataError(f"a standard error of {size.se:.3g} is beyond belief")
    if measure != "odds ratio":
        size = _converted(size, measure, cells.get("baseline_risk"))
    return size._replace(counts=counts)


def _of_logarithm(cells: Mapping[str, float]) -> Size:
    name, spread = ("se", "standard error") if "se" in cells else ("variance", "variance")
    if cells[name] <= 0:
        raise DataError(f"the {spread} is {cells[name]:g}, and must be above zero")
    return Size(cells["log_or"], cells["se"] if name == "se" else math.sqrt(cells[name]))


def _of_interval(cells: Mapping[str, float]) -> Size:
    ratio, low, high = cells["or"], cells["lo"], cells["hi"]
    interval = f"interval, {low:g} to {high:g}"
    if min(ratio, low, high) <= 0:
        raise DataError(f"the ratio, {ratio:g}, and its {interval}, must all be above zero")
    if low > high:
        raise DataError(f"the {interval}, is reversed")
    if low == high:
        raise DataError(f"the {interval}, has no width, which is a standard error of zero")
    if not low <= ratio <= high:
        raise DataError(f"the ratio, {ratio:g}, is outside its {interval}")
    width = math.log(high / low)
    off_centre = abs(math.log(ratio / math.sqrt(low * high)))
    lopsided = off_centre > 0.15 * width + ROUNDING / ratio
    remark = "with a ratio far from the middle of its interval: check for a typing slip"
    return Size(math.log(ratio), width / INTERVAL_WIDTH, remark=remark * lopsided)


def _counts(cells: Mapping[str, float], form: tuple[str, ...]) -> tuple[float, ...]:
    for name in form:
        if cells[name] < 0 or cells[name] != round(cells[name]):
            raise DataError(f"{name} is {cells[name]:g}, which is not a number of patients")
    a, b, c, d = (cells[name] for name in form)
    if form == COUNTS:
        return a, b, c, d
    if a > b or c > d:
        part, whole = form[:2] if a > b else form[2:]
        raise DataError(f"{part}, {cells[part]:g}, is more than {whole}, {cells[whole]:g}")
    return (a, c, b - a, d - c) if "total_events" in form else (a, b - a, c, d - c)


def _of_counts(counts: tuple[float, ...]) -> Size:
    """Woolf's estimate. A table with an empty row or column has an infinite standard error."""
    a, b, c, d = counts
    if not min(a + b, c + d, a + c, b + d):
        remark = "skipped, since everyone or no one had the factor or the event"
        return Size(0.0, math.inf, counts, remark)
    remark = ""
    if not min(counts):
        a, b, c, d = (count + 0.5 for count in counts)
        remark = "with a zero count: 0.5 was added to all four counts"
    se = math.sqrt(1 / a + 1 / b + 1 / c + 1 / d)
    return Size(math.log(a * d / (b * c)), se, counts, remark, counted=True)


def _converted(size: Size, measure: str, baseline: float | None) -> Size:
    """The odds ratio that a risk or hazard ratio implies, given the risk of the unexposed."""
    if measure not in ("risk ratio", "hazard ratio"):
        raise DataError(f"the measure is {measure!r}, not an odds ratio (OR)")
    if baseline is None:
        raise DataError(
            f"a {measure} is not an odds ratio. To have it converted, give the risk of the "
            "unexposed in a column baseline_risk, or give the four counts"
        )
    if not 0 < baseline < 1:
        raise DataError(f"baseline_risk is {baseline:g}, and must lie between 0 and 1")
    ratio = math.exp(size.log_or)
    risk = ratio * baseline if measure == "risk ratio" else 1 - (1 - baseline) ** ratio
    if risk >= 1:
        raise DataError(f"a {measure} of {ratio:g} takes a risk of {baseline:g} to 100% or more")
    stretch = 1 / (1 - risk) if measure == "risk ratio" else -math.log1p(-risk) / risk
    log_or = math.log(risk / (1 - risk) * (1 - baseline) / baseline)
    return Size(log_or, size.se * stretch, remark=f"converted from a {measure} to an odds ratio")
