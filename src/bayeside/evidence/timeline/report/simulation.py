"""The sections on simulated stays: agreement with the real ones, prototypes and scenarios."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from bayeside.core.messages import Message
from bayeside.evidence.timeline.report import figures as charts
from bayeside.evidence.timeline.report.figures import time_label
from bayeside.evidence.timeline.simulation import Simulation
from bayeside.evidence.timeline.trajectories import PrototypeCheck, Prototypes, Trajectories
from bayeside.model.encoders import Clock
from bayeside.report.content import Block, Figure, ReportTable, Section
from bayeside.study import Study

MOST_CURVES_DRAWN, MOST_ROWS_DRAWN = 18, 40
# Simulated and observed stays agree within this difference in risk, and this share of length.
RISK_TOLERANCE, LENGTH_TOLERANCE = 0.05, 0.15


def disagreement(figures: Mapping[str, float]) -> list[Message]:
    """Judged before tuning too, since tuning forces the totals to agree."""
    off = any(
        abs(figures[f"{kind}_risk"] - figures["observed_risk"]) > RISK_TOLERANCE
        or abs(figures[f"{kind}_stay"] / figures["observed_stay"] - 1) > LENGTH_TOLERANCE
        for kind in ("untuned", "simulated")
    )
    return [Message("timeline.simulation_differs")] if off else []


def simulation_section(found: Trajectories, clock: Clock, label: str, *, ended: bool) -> Section:
    figures, reach = found.agreement(), clock.span(found.life_tables["observed"]["time"].iloc[-1])
    kinds = {"observed": "Observed", "untuned": "Simulated", "simulated": "Simulated, then tuned"}
    shown = pd.DataFrame(
        {
            "Stays": heading,
            f"{label} within {reach}": f"{figures[f'{kind}_risk']:.1%}",
            "Mean stay": str(clock.span(float(f"{figures[f'{kind}_stay']:.3g}"))),
        }
        for kind, heading in kinds.items()
    )
    opening = (
        f"{len(found.simulation.ended):,} invented patients were drawn from the network, and "
        "compared with the real ones that it learned from. For the typical courses and scenarios, "
        "its chances of the event and of leaving were then tuned to end stays as the real ones "
        "end. The tuned row agrees by design, so it is no check."
    )
    if not ended:
        opening += (
            " As no end was given, a stay is taken to end one slice after its last record, so its "
            "length is that of the records, and perhaps not of the time in hospital."
        )
    parts = [t.set_index("time").add_prefix(f"{kind}_") for kind, t in found.life_tables.items()]
    curves = pd.concat(parts, axis=1).reset_index()
    caption = (
        f"Stays are counted to the middle of their last slice, and up to {reach}. Observed figures "
        "allow for censoring."
    )
    chart = charts.agreement_chart(curves, label, time_label(clock))
    blocks: list[Block] = [
        opening,
        ReportTable("simulation", caption, pd.DataFrame([figures]), shown),
        Figure("simulation", "Observed stays, and simulated ones before tuning.", chart),
        ReportTable("simulation_curves", "Curves", curves, on_page=False),
    ]
    return Section("Simulated stays", blocks)


def prototypes_section(
    found: Prototypes, check: PrototypeCheck, clock: Clock, study: Study, event: str
) -> Section:
    differences = found.curves[1] - found.curves[0]
    order = np.argsort(-np.abs(differences).mean(axis=0), kind="stable")
    names = [found.channels[number] for number in order]
    labels = [study.label(name) for name in names]
    units = [study.variable(name).unit for name in names]
    titles = [f"{a} ({unit})" if unit else a for a, unit in zip(labels, units, strict=True)]
    curves = (found.curves * found.spread + found.centre)[:, :, order]
    groups = ("Without the event", f"With the event ({study.label(event)})")
    steps = pd.MultiIndex.from_product([(0, 1), range(curves.shape[1])], names=["event", "step"])
    table = pd.DataFrame(curves.reshape(len(steps), -1), steps, names)
    drawn, rows = slice(MOST_CURVES_DRAWN), slice(MOST_ROWS_DRAWN)
    lines = charts.prototypes_chart(titles[drawn], curves[:, :, drawn], groups)
    heat = charts.heat_chart(labels[rows], differences[:, order[rows]])
    colours = "Red is higher in patients with the event, and blue is lower."
    blocks: list[Block] = [
        "Each typical course, or prototype, is an average of simulated stays, which were first "
        "stretched to a common length and aligned (a soft-DTW barycentre). The variables that "
        "differ most come first.",
        Figure("prototypes", "Prototypes. A yes/no finding runs from 0 to 1.", lines),
        Figure("prototypes_heat_map", colours, heat),
        f"Do real patients follow them? Prototypes of the first "
        f"{clock.span(check.window * clock.width)} were compared with the {check.n:,} real "
        f"patients still at risk by then ({check.events:,} with the event), each time from a "
        "network learned without them. Closeness to the event's prototype has an AUC of "
        f"{check.auc:.2f}.",
        ReportTable(
            "prototypes", "Prototypes", table.reset_index(allow_duplicates=True), on_page=False
        ),
    ]
    return Section("Typical courses", blocks)


def scenarios_section(scenarios: Mapping[str, Simulation], clock: Clock, label: str) -> Section:
    curves = {name: found.curves().set_index("time")["event"] for name, found in scenarios.items()}
    reach = clock.span(next(iter(curves.values())).index[-1])
    data = pd.DataFrame(
        [(name, found.risk, "; ".join(found.meanings)) for name, found in scenarios.items()],
        columns=["scenario", "risk", "conditions"],
    )
    shown = data.assign(risk=data["risk"].map("{:.0%}".format))
    shown.columns = pd.Index(["Scenario", f"{label} within {reach}", "Conditions"])
    caption = "Simulated risks, which were not checked on real patients."
    chart = charts.scenarios_chart(curves, label, time_label(clock))
    blocks: list[Block] = [
        "Each scenario follows invented patients who completed their first slice. What is "
        "observed selects patients in whom it happens. What is set is forced on them; that is the "
        "effect of a treatment only if the arrows are causes, which records cannot show.",
        ReportTable("scenarios", caption, data, shown),
        Figure("scenarios", "Risk over time.", chart),
    ]
    return Section("Scenarios", blocks)
