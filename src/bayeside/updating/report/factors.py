"""For each factor: what each source said, and what the model says now."""

import math

import numpy as np
import pandas as pd

from bayeside.model import RiskModel
from bayeside.report.content import Figure, ReportTable, Section
from bayeside.updating.contrasts import NOW, PATIENTS, PRESENT
from bayeside.updating.figures import voices_chart

VOICES = {
    "experts": "Panel",
    "literature": "Published studies",
    "cohort": "Original cohort",
    "timeline": "Original cohort",
    PATIENTS: "New patients alone",
    NOW: "Model now",
}
MOST_DRAWN = 30


def factors_section(
    model: RiskModel, outcome: str, voices: pd.DataFrame, suffix: str = ""
) -> Section:
    """`voices` has a row per contrast and source, and `prior_worth` if there are patients."""
    title = f"What each source says: {model.study.label(outcome)}"
    if voices.empty:
        return Section(title, ["No input bears on this outcome."])
    keys = list(zip(voices["factor"], voices["contrast"], strict=True))
    labels = {key: _label(model, *key) for key in keys}
    numbers = {key: number for number, key in enumerate(labels)}
    placed = voices.assign(row=[numbers[key] for key in keys])
    shown = pd.DataFrame({"Factor": list(labels.values())})
    for source in (source for source in VOICES if source in set(voices["source"])):
        own = placed[placed["source"] == source].set_index("row")
        cells = {row: _ratio(one.odds_ratio, one.low, one.high) for row, one in own.iterrows()}
        shown[VOICES[source]] = [cells.get(row, "–") for row in shown.index]
    caption = "Odds ratios with 95% intervals, the other inputs being the same."
    if "prior_worth" in voices:
        worths = placed.groupby("row")["prior_worth"].first()
        shown["Prior’s worth, in patients"] = list(map(patient_count, worths))
        caption += (
            " The prior’s worth is how many more patients it would take to be as sure without "
            "it; it falls as the patients contradict it. With few patients, their own ratios "
            "are held near 1."
        )
    now = placed[placed["source"] == NOW].set_index("row")["odds_ratio"]
    drawn = np.sort(np.abs(np.log(now)).nlargest(MOST_DRAWN).index)
    part = placed[placed["row"].isin(drawn)]
    chart = voices_chart(
        part.assign(row=np.searchsorted(drawn, part["row"])),
        shown["Factor"][drawn].tolist(),
        VOICES,
    )
    drawing = (
        "Right of the dotted line, a finding goes with a higher risk. Lines are 95% intervals."
    )
    if len(now) > MOST_DRAWN:
        drawing += f" The {MOST_DRAWN} strongest of {len(now)} are drawn."
    name = f"factors{suffix}"
    return Section(title, [Figure(name, drawing, chart), ReportTable(name, caption, voices, shown)])


def patient_count(worth: float) -> str:
    """To two figures: it is no more exact than that."""
    if math.isnan(worth):
        return "–"
    return "over 100,000" if worth > 1e5 else f"{float(f'{worth:.2g}'):,.0f}"


def _label(model: RiskModel, factor: str, contrast: str) -> str:
    label, unit = model.study.label(factor), model.study.variable(factor).unit
    return label if contrast == PRESENT else f"{label}: {contrast}{f' {unit}' if unit else ''}"


def _ratio(value: float, low: float, high: float) -> str:
    middle, *ends = (f"{x:,.{(x < 1) + (x < 10)}f}" for x in (value, low, high))
    return f"{middle} ({' to '.join(ends)})"
