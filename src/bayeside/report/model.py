"""The sections of a report that show the model itself."""

from collections.abc import Collection, Mapping

import pandas as pd

from bayeside.model import RiskModel
from bayeside.model.explaining import risk_curves
from bayeside.report.charts import curves_chart
from bayeside.report.content import Block, Figure, ReportTable, Section
from bayeside.report.formatting import percent
from bayeside.report.graph import Arc, Graph

MOST_NODES_DRAWN = 60
MOST_CURVES_DRAWN = 40
STRONGEST_ARCS_DRAWN = 8


def network_section(
    model: RiskModel,
    tiers: Mapping[str, int] | None = None,
    shaky: Collection[tuple[str, str]] = (),
) -> Section:
    """`shaky` arcs, which resampling seldom finds again, are drawn dashed."""
    network, study = model.network, model.study
    outcomes = [target.name for target in model.targets]
    additive = network.additive
    arcs = [Arc(*arc, dashed=arc in shaky) for arc in network.edges if arc[1] not in additive]
    influence: dict[str, float] = dict.fromkeys(outcomes, float("inf"))
    left_out = False
    for outcome in outcomes:
        curves = risk_curves(model, outcome)
        influence |= {c.name: max(c.influence, influence.get(c.name, 0)) for c in curves}
        if outcome in additive:
            left_out |= len(curves) > STRONGEST_ARCS_DRAWN
            arcs += [
                Arc(c.name, outcome, c.influence / (curves[0].influence or 1), colour="#c2452d")
                for c in curves[:STRONGEST_ARCS_DRAWN]
            ]
    drawn = sorted(network.names, key=lambda name: -influence.get(name, 0))[:MOST_NODES_DRAWN]
    arcs = [arc for arc in arcs if arc.parent in drawn and arc.child in drawn]
    linked = {*outcomes, *(arc.parent for arc in arcs), *(arc.child for arc in arcs)}
    graph = Graph(
        {name: study.label(name) for name in drawn if name in linked},
        arcs,
        tiers or {},
        outcomes,
    )
    caption = "Arrows show which findings go together, not what causes what."
    if additive:
        caption += (
            " Red arrows enter the risk, and are thicker where the predictor matters more. Grey "
            "arrows let known findings stand in for missing ones."
        )
    if left_out:
        caption += (
            f" Every predictor enters the risk; only the {STRONGEST_ARCS_DRAWN} strongest red "
            "arrows are drawn."
        )
    if any(arc.dashed for arc in arcs):
        caption += " Dashed arrows were found in fewer than half of the resamples."
    if hidden := len(network.names) - len(graph.labels):
        caption += f" Not drawn: {hidden} variable{'s' * (hidden > 1)} with weak links or none."
    edges = pd.DataFrame(list(network.edges), columns=["parent", "child"])
    return Section(
        "The network",
        [Figure("network", caption, graph), ReportTable("arcs", "Arcs", edges, on_page=False)],
    )


def curves_section(model: RiskModel, outcome: str, suffix: str = "") -> Section:
    title = f"What moves the risk: {model.study.label(outcome)}"
    curves = risk_curves(model, outcome)
    if not curves:
        return Section(title, ["No input bears on this outcome, so everyone has the same risk."])
    others = (
        "as one finding changes and the others stay the same"
        if outcome in model.network.additive
        else "given one finding and nothing else"
    )
    caption = (
        f"The risk {others}, with 95% credible intervals; the most influential comes first. "
        f"The dotted line is the overall risk, {percent(curves[0].baseline)}. These are "
        "associations: changing a value need not change a patient's fate."
    )
    if len(curves) > MOST_CURVES_DRAWN:
        caption += f" The first {MOST_CURVES_DRAWN} of {len(curves)} are drawn."
    points = pd.concat([curve.to_frame() for curve in curves])
    blocks: list[Block] = [
        Figure(
            f"risk_curves{suffix}", caption, curves_chart(curves[:MOST_CURVES_DRAWN], model.study)
        ),
        ReportTable(f"risk_curves{suffix}", "Risk curves", points, on_page=False),
    ]
    return Section(title, blocks)
