"""The sections on simulated stays: agreement with the real ones, prototypes and scenarios."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from bayeside.core.arrays import Flags
from bayeside.evidence.timeline import figures as charts
from bayeside.evidence.timeline.figures import StripedGraph
from bayeside.evidence.timeline.prototypes import PrototypeCheck, Prototypes
from bayeside.evidence.timeline.report.network import Links
from bayeside.evidence.timeline.report.wording import time_label
from bayeside.evidence.timeline.simulation import Simulation
from bayeside.model.dynamics import LEAVING
from bayeside.model.encoders import Clock
from bayeside.report.content import Animation, Block, Figure, ReportTable, Section
from bayeside.study import Study

MOST_CURVES_DRAWN, MOST_ROWS_DRAWN = 18, 40
MOST_FRAMES, MOST_NODES_ANIMATED, MOST_GROUPS_ANIMATED = 10, 12, 4
# Simulated and observed stays agree within this difference in risk, and this share of length.
RISK_TOLERANCE, LENGTH_TOLERANCE = 0.05, 0.15
MILD, SEVERE, UNKNOWN = (0xEA, 0xF3, 0xFC), (0xF0, 0x96, 0x7D), "#ffffff"


def agreement(
    observed: pd.DataFrame, simulation: Simulation, untuned: Simulation
) -> dict[str, float]:
    """The risk, and the mean time at risk, over the slices that the network covers."""
    figures = {}
    every = {"observed": observed, "simulated": simulation.curves(), "untuned": untuned.curves()}
    for kind, curves in every.items():
        figures[f"{kind}_risk"] = curves["event"].iloc[-1]
        figures[f"{kind}_stay"] = np.trapezoid(curves["staying"], curves["time"])
    return {name: round(float(value), 4) for name, value in figures.items()}


def disagreement(figures: Mapping[str, float]) -> list[str]:
    """Judged before tuning too, since tuning forces the totals to agree."""
    off = any(
        abs(figures[f"{kind}_risk"] - figures["observed_risk"]) > RISK_TOLERANCE
        or abs(figures[f"{kind}_stay"] / figures["observed_stay"] - 1) > LENGTH_TOLERANCE
        for kind in ("untuned", "simulated")
    )
    caution = (
        "The network's simulated stays differ from the real ones, so read the typical courses and "
        "scenarios loosely. A patient's risk does not depend on them."
    )
    return [caution] * off


def simulation_section(
    observed: pd.DataFrame,
    simulation: Simulation,
    untuned: Simulation,
    clock: Clock,
    label: str,
    *,
    ended: bool,
) -> Section:
    figures, reach = agreement(observed, simulation, untuned), clock.span(observed["time"].iloc[-1])
    kinds = {"observed": "Observed", "untuned": "Simulated", "simulated": "Simulated, then tuned"}
    shown = pd.DataFrame(
        {
            "Stays": heading,
            f"{label} within {reach}": f"{figures[f'{kind}_risk']:.1%}",
            "Mean stay": clock.span(float(f"{figures[f'{kind}_stay']:.3g}")),
        }
        for kind, heading in kinds.items()
    )
    opening = (
        f"{len(simulation.ended):,} invented patients were drawn from the network, and compared "
        "with the real ones that it learned from. For the typical courses and scenarios, its "
        "chances of the event and of leaving were then tuned to end stays as the real ones end. "
        "The tuned row agrees by design, so it is no check."
    )
    if not ended:
        opening += (
            " As no end was given, a stay is taken to end one slice after its last record, so its "
            "length is that of the records, and perhaps not of the time in hospital."
        )
    every = {"observed": observed, "untuned": untuned.curves(), "simulated": simulation.curves()}
    parts = [curves.set_index("time").add_prefix(f"{kind}_") for kind, curves in every.items()]
    curves = pd.concat(parts, axis=1).reset_index()
    caption = (
        f"Stays are counted to the middle of their last slice, and up to {reach}. Observed figures "
        "allow for censoring."
    )
    chart = charts.agreement_chart(curves, label, time_label(clock))
    return Section(
        "Simulated stays",
        [
            opening,
            ReportTable("simulation", caption, pd.DataFrame([figures]), shown),
            Figure("simulation", "Observed stays, and simulated ones before tuning.", chart),
            ReportTable("simulation_curves", "Curves", curves, on_page=False),
        ],
    )


def prototypes_section(
    found: Prototypes, check: PrototypeCheck, clock: Clock, study: Study, event: str
) -> Section:
    differences = found.curves[1] - found.curves[0]
    order = np.argsort(-np.abs(differences).mean(axis=0), kind="stable")
    names = [found.channels[number] for number in order]
    labels = [study.label(name) for name in names]
    units = [study.variable(name).unit for name in names]
    titles = [
        f"{text} ({unit})" if unit else text for text, unit in zip(labels, units, strict=True)
    ]
    curves = (found.curves * found.spread + found.centre)[:, :, order]
    groups = ("Without the event", f"With the event ({study.label(event)})")
    steps = pd.MultiIndex.from_product([(0, 1), range(curves.shape[1])], names=["event", "step"])
    table = pd.DataFrame(curves.reshape(len(steps), -1), steps, names).reset_index(
        allow_duplicates=True
    )
    shown = slice(MOST_CURVES_DRAWN)
    return Section(
        "Typical courses",
        [
            "Each typical course, or prototype, is an average of simulated stays, which were first "
            "stretched to a common length and aligned (a soft-DTW barycentre). The variables that "
            "differ most come first.",
            Figure(
                "prototypes",
                "Prototypes. A yes/no finding runs from 0 to 1.",
                charts.prototypes_chart(titles[shown], curves[:, :, shown], groups),
            ),
            Figure(
                "prototypes_heat_map",
                "Red is higher in patients with the event, and blue is lower.",
                charts.heat_chart(
                    labels[:MOST_ROWS_DRAWN], differences[:, order[:MOST_ROWS_DRAWN]]
                ),
            ),
            f"Do real patients follow them? Prototypes of the first "
            f"{clock.span(check.window * clock.width)} were compared with the {check.n:,} real "
            f"patients still at risk by then ({check.events:,} with the event), each time from a "
            "network learned without them. Closeness to the event's prototype has an AUC of "
            f"{check.auc:.2f}.",
            ReportTable("prototypes", "Prototypes", table, on_page=False),
        ],
    )


def scenarios_section(scenarios: Mapping[str, Simulation], clock: Clock, label: str) -> Section:
    curves = {name: found.curves().set_index("time")["event"] for name, found in scenarios.items()}
    reach = clock.span(next(iter(curves.values())).index[-1])
    data = pd.DataFrame(
        [(name, found.risk, "; ".join(found.meanings)) for name, found in scenarios.items()],
        columns=["scenario", "risk", "conditions"],
    )
    shown = data.assign(risk=data["risk"].map("{:.0%}".format))
    shown.columns = pd.Index(["Scenario", f"{label} within {reach}", "Conditions"])
    blocks: list[Block] = [
        "Each scenario follows invented patients who completed their first slice. What is "
        "observed selects patients in whom it happens. What is set is forced on them; that is the "
        "effect of a treatment only if the arrows are causes, which records cannot show.",
        ReportTable(
            "scenarios", "Simulated risks, which were not checked on real patients.", data, shown
        ),
        Figure(
            "scenarios", "Risk over time.", charts.scenarios_chart(curves, label, time_label(clock))
        ),
    ]
    return Section("Scenarios", blocks)


def animation_section(
    links: Links, groups: Mapping[str, tuple[Simulation, Flags]], named: Sequence[str], clock: Clock
) -> Section:
    """`groups` are some rows of a simulation each. The `named` variables are always drawn."""
    groups = dict(list(groups.items())[:MOST_GROUPS_ANIMATED])
    graph = links.nearest(MOST_NODES_ANIMATED, [links.event, *named])
    longest = max(int(np.quantile(found.ended[rows], 0.95)) for found, rows in groups.values())
    numbers = np.unique(np.linspace(0, max(longest - 1, 1), MOST_FRAMES).round().astype(int))
    frames = [
        (
            f"{time_label(clock)}: {n * clock.width:,.6g} to {(n + 1) * clock.width:,.6g}",
            [
                StripedGraph(graph.labels, graph.arcs, stripes=_stripes(found, rows, n))
                for found, rows in groups.values()
            ],
        )
        for n in numbers.tolist()
    ]
    caption = (
        "Move the slider through the stay. Each variable is striped by the states of the patients "
        "still there, from the mildest (pale blue) to the worst (red), or in their order where "
        "none is worse. The outcomes fill with the share of patients who have reached them."
    )
    return Section("The network over time", [Animation(caption, list(groups), frames)])


def _stripes(found: Simulation, rows: Flags, number: int) -> dict[str, list[tuple[str, float]]]:
    stripes = {}
    for variable, codes in zip(found.dynamics.variables, found.codes, strict=True):
        states = codes[rows, number]
        counts = np.bincount(states[states >= 0], minlength=len(variable.states))
        shares, graded = counts / max(counts.sum(), 1), len(variable.means or variable.states)
        ordered = shares[:graded][:: -1 if variable.worse == "low" else 1]
        stripes[variable.name] = [
            (_colour(n / max(graded - 1, 1)), s) for n, s in enumerate(ordered)
        ]
        stripes[variable.name].append((UNKNOWN, shares[graded:].sum()))
    over, event = found.ended[rows] <= number, found.had_event[rows]
    for name, reached, colour in (
        (found.dynamics.event, event, _colour(1)),
        (LEAVING, ~event, "#9fd3b9"),
    ):
        share = float((over & reached).mean())
        stripes[name] = [(colour, share), (UNKNOWN, 1 - share)]
    return stripes


def _colour(severity: float) -> str:
    mixed = (round(a + severity * (b - a)) for a, b in zip(MILD, SEVERE, strict=True))
    return "#" + bytes(mixed).hex()
