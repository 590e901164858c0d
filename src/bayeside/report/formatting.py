"""Numbers and tables, as every report prints them. Each is worded only when it is shown."""

import math
import re
from collections.abc import Iterable
from numbers import Integral, Real

import numpy as np
import pandas as pd

from bayeside.core.messages import Message, Words, is_worded, worded


def number(value: object, spec: str) -> Message:
    """A number, or an `Estimate` with its interval, in the format `spec`."""
    return Message("report.figure", value=value, spec=spec)


def risk_figure(risk: float) -> Message:
    """A risk that is never shown as impossible or certain."""
    if not 0.001 <= risk <= 0.999:
        return Message("report.risk.tiny" if risk < 0.5 else "report.risk.nearly_certain")
    return number(risk, ".0%" if 0.0995 <= risk <= 0.9005 else ".1%")


def share_figure(value: float) -> Message | None:
    """A percentage that is never rounded to none or all."""
    if 0 < value < 0.005 or 0.995 <= value < 1:
        return Message("report.share.few" if value < 0.5 else "report.share.most")
    return None if math.isnan(value) else number(value, ".0%")


def count_and_share(count: float, total: float) -> Message | None:
    if not total:
        return None
    return Message("report.count_and_share", n=round(count), share=share_figure(count / total))


def ratio_figure(value: float) -> Message:
    """An odds or likelihood ratio. Halves round up, as by hand: 0.225 is 0.23."""
    if not 0.005 <= value < 1e4:
        return Message("report.ratio.tiny" if value < 1 else "report.ratio.huge")
    return number(value + 1e-9, f",.{sum((value < 10, value < 100))}f")


def ratio_between(value: float, low: float, high: float) -> Message:
    if math.isnan(low):
        return ratio_figure(value)
    value_, low_, high_ = map(ratio_figure, (value, low, high))
    return Message("report.between", value=value_, low=low_, high=high_)


def p_value(p: float) -> Message | None:
    if p < 0.001:
        return Message("report.p.tiny")
    return None if math.isnan(p) else number(p, ".3f" if p < 0.1 else ".2f")


def sentences(*parts: Words | None) -> Message:
    """One after another, leaving out those that are None."""
    return Message("report.sentences", parts=parts)


def headed(rows: Iterable[Iterable[object]], *headings: str | Message) -> pd.DataFrame:
    """A table to show. A heading is a message, or the code of one that has no parameters."""
    columns = [Message(heading) if isinstance(heading, str) else heading for heading in headings]
    return pd.DataFrame([list(row) for row in rows], columns=columns, dtype=object)


def cell(value: object) -> str:
    """A shown table's cell, in the language being spoken."""
    if pd.isna(value) is True:
        return ""
    if isinstance(value, bool | np.bool_):
        return worded(Message("report.level.yes" if value else "report.level.no"))
    if isinstance(value, Real):
        whole = isinstance(value, Integral) or abs(float(value)) >= 1000
        return worded(number(value, ",.0f" if whole else ".3g"))
    return worded(value)


def with_app_names(text: str) -> str:
    """Each command after what the app calls it, since a reader may never have seen a terminal."""

    def named(command: re.Match[str]) -> str:
        if not is_worded(code := f"jobs.{command[1]}.label"):
            return command[0]
        return worded(Message("report.command", label=Message(code), command=command[0]))

    return re.sub(r"`bayeside (\w+)`", named, text)
