"""Scored patients as a workbook: a sheet for programs, and one for a person, which opens first."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from bayeside.bedside.bands import band_numbers, bands_of, in_tenths
from bayeside.bedside.words import Words
from bayeside.bedside.xlsx import new_book
from bayeside.core.errors import LimitError
from bayeside.core.messages import Language, Message
from bayeside.model import RiskModel
from bayeside.model.flags import SEPARATOR, Patients

MOST_ROWS, MOST_CELLS = 1_000_000, 5_000_000


def with_bands(model: RiskModel, risks: pd.DataFrame, language: Language) -> pd.DataFrame:
    """With `band` and `advice` for each outcome that has bands. `flag` stays last."""
    words, added = Words(model, language), {}
    for target in model.targets:
        if bands := bands_of(model, target.name):
            suffix = model.suffix(target.name)
            numbers = band_numbers(bands, risks[f"risk{suffix}"].to_numpy())
            for key, wording in (("band", words.band), ("advice", words.advice)):
                texts = np.array([*(wording(band) or None for band in bands), None], object)
                added[key + suffix] = pd.array(texts[numbers], "str")
    return risks.drop(columns="flag").assign(**added, flag=risks["flag"])


def risk_list(
    model: RiskModel,
    parts: Sequence[tuple[Patients, pd.DataFrame]],
    cautions: Sequence[Message],
    language: Language,
) -> bytes:
    first = parts[0][0]
    risks = pd.concat([pd.concat([found.ids, own], axis="columns") for found, own in parts])
    if len(risks) > MOST_ROWS or len(risks) * (risks.shape[1] + len(first.headings)) > MOST_CELLS:
        raise LimitError(Message("bedside.list.too_long", rows=MOST_ROWS, cells=MOST_CELLS))
    words = Words(model, language)

    @cache
    def remark(flags: str) -> str:
        pairs = (code.partition(":") for code in flags.split(SEPARATOR))
        return " ".join(words(f"flag.{kind}", name=words.label(name)) for kind, _, name in pairs)

    shares: list[tuple[str, pd.Series]] = []
    advised: list[tuple[str, pd.Series]] = []
    for target in model.targets:
        suffix, bands = model.suffix(target.name), bands_of(model, target.name)
        risk, low, high = (risks[key + suffix] for key in ("risk", "low", "high"))
        risk = pd.Series(in_tenths(bands, risk.to_numpy()))
        headings = words.risk_of(target.name), words("list.low"), words("list.high")
        shares += zip(headings, (risk, low, high), strict=True)
        if bands:
            heading = words("list.band", outcome=words.outcome(target.name))
            advised += [(heading, risks[f"band{suffix}"])]
            advised += [(words("risk_band.advice"), risks[f"advice{suffix}"])]
    own = [
        (name, [cell for part, _ in parts for cell in part.cells(name)]) for name in first.headings
    ]
    own = own or list(risks[first.ids.columns].items())
    with new_book() as (book, file):
        bold = book.add_format({"bold": True, "text_wrap": True, "valign": "top", "bottom": 1})
        _fill(book.add_worksheet("risks"), list(risks.items()), bold)
        readable = book.add_worksheet(words("list.sheet"))
        remarks = (words("list.remark"), risks["flag"].map(remark, na_action="ignore"))
        dated = book.add_format({"num_format": "yyyy-mm-dd"})
        _fill(readable, [*shares, remarks, *advised, *own], bold, dated)
        readable.set_column(0, len(shares) - 1, 14, book.add_format({"num_format": "0.0%"}))
        readable.set_column(
            len(shares),
            len(shares),
            44,
            book.add_format({"text_wrap": True, "font_color": "#a8261c"}),
        )
        if advised:
            wrapped = book.add_format({"text_wrap": True})
            readable.set_column(len(shares) + 1, len(shares) + len(advised), 36, wrapped)
        readable.activate()
        about = book.add_worksheet(words("list.about"))
        about.set_column(0, 0, 110, book.add_format({"text_wrap": True, "valign": "top"}))
        about.write_column(0, 0, [words.title(), *(line.text(language) for line in cautions)])
    return file.getvalue()


def _fill(sheet: Any, columns: Sequence[tuple[Any, Any]], bold: Any, dated: Any = None) -> None:
    sheet.freeze_panes(1, 0)
    sheet.set_column(0, len(columns) - 1, 14)
    for number, (heading, values) in enumerate(columns):
        sheet.write_string(0, number, str(heading), bold)
        for row, value in enumerate(values, start=1):
            if isinstance(value, str) or (not pd.isna(value) and value not in (np.inf, -np.inf)):
                sheet.write(row, number, value, dated if hasattr(value, "year") else None)
