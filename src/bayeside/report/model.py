"""The sections of a report that show the model itself."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import pandas as pd

from bayeside.core.messages import Message
from bayeside.model import RiskModel
from bayeside.model.encoders import LandmarkEncoder
from bayeside.model.explaining import Curve, risk_curves
from bayeside.report.charts import Chart
from bayeside.report.content import Block, Figure, Narrative, ReportTable, Section
from bayeside.report.curves_chart import Panel, curves_chart
from bayeside.report.formatting import risk_figure, sentences
from bayeside.report.graph import Arc, Graph
from bayeside.report.names import input_name, level_name, unit_name
from bayeside.report.opening import driver_sentence
from bayeside.report.whole_model import odds_ratio_table, whole_model_section

MOST_NODES_DRAWN = 60
# The strongest come first. A later figure holds as many as fit on a printed page.
FIRST_CURVES, CURVES_PER_FIGURE, MOST_CURVES_DRAWN = 6, 12, 42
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
        {name: input_name(study, name) for name in drawn if name in linked},
        arcs,
        tiers or {},
        outcomes,
    )
    hidden = len(network.names) - len(graph.labels)
    caption = sentences(
        Message("report.network.arrows"),
        Message("report.network.colours") if additive else None,
        Message("report.network.strongest", n=STRONGEST_ARCS_DRAWN) if left_out else None,
        Message("report.network.dashed") if any(arc.dashed for arc in arcs) else None,
        Message("report.network.hidden", count=hidden) if hidden else None,
    )
    edges = pd.DataFrame(list(network.edges), columns=["parent", "child"])
    table = ReportTable("arcs", Message("report.network.arcs"), edges, on_page=False)
    blocks: list[Block] = [Figure("network", caption, graph), table]
    return Section(Message("report.network"), blocks, appendix=True)


def model_sections(model: RiskModel, outcome: str, suffix: str = "") -> list[Section]:
    """What drives one outcome and, for the appendix, the rest of its model."""
    parts = curves_section, _odds_ratios_section, _other_curves_section, whole_model_section
    return [section for part in parts if (section := part(model, outcome, suffix))]


def curves_section(model: RiskModel, outcome: str, suffix: str = "") -> Section:
    """The inputs that matter most."""
    title = Message("report.curves", outcome=model.study.labels(outcome))
    if not (curves := risk_curves(model, outcome)):
        return Section(title, [Message("report.curves.none")])
    kind = "additive" if outcome in model.network.additive else "table"
    reading = "through_the_stay" if isinstance(model.encoder, LandmarkEncoder) else "reading"
    first = Message("report.curves.first", n=FIRST_CURVES, total=len(curves))
    bare = all(np.isnan(curve.low).all() for curve in curves)
    what = Message("report.curves.bare" if bare else f"report.curves.{kind}")
    caption = sentences(
        what,
        Message(f"report.curves.{reading}", overall=risk_figure(curves[0].baseline)),
        first if len(curves) > FIRST_CURVES else None,
    )
    points = pd.concat([curve.to_frame() for curve in curves])
    name, chart = f"risk_curves{suffix}", _curves_chart(model, curves, slice(FIRST_CURVES))
    table = ReportTable(name, what, points, on_page=False)
    brief = kind == "additive" and len(curves) <= FIRST_CURVES
    ratios = [odds_ratio_table(model, outcome, suffix)] if brief else []
    told = Narrative(driver_sentence(model, outcome, curves))
    return Section(title, [told, Figure(name, caption, chart), table, *ratios])


def _odds_ratios_section(model: RiskModel, outcome: str, suffix: str = "") -> Section | None:
    """Where they are too many to stand beside the curves."""
    if outcome not in model.network.additive or len(risk_curves(model, outcome)) <= FIRST_CURVES:
        return None
    title = Message("report.odds_ratios.title", outcome=model.study.labels(outcome))
    table = odds_ratio_table(model, outcome, suffix)
    return Section(title, [table], appendix=True, role="results")


def _other_curves_section(model: RiskModel, outcome: str, suffix: str = "") -> Section | None:
    curves, blocks = risk_curves(model, outcome), []
    for start in range(FIRST_CURVES, min(len(curves), MOST_CURVES_DRAWN), CURVES_PER_FIGURE):
        end = min(start + CURVES_PER_FIGURE, len(curves))
        caption = Message("report.curves.ranks", first=start + 1, last=end, total=len(curves))
        chart = _curves_chart(model, curves, slice(start, end))
        blocks.append(Figure(f"risk_curves{suffix}_from_{start + 1}", caption, chart))
    title = Message("report.curves.others", outcome=model.study.labels(outcome))
    return Section(title, blocks, appendix=True) if blocks else None


def _curves_chart(model: RiskModel, curves: Sequence[Curve], drawn: slice) -> Chart:
    study, panels = model.study, []
    for curve in curves[drawn]:
        values = [level_name(study, curve.name, level) for level in curve.levels] or curve.values
        unit = None if curve.levels else unit_name(study, curve.name)
        points = curve.to_frame().drop(columns="predictor").assign(value=values)
        panels.append(Panel(input_name(study, curve.name), unit, points))
    top = min(1.0, 1.1 * max(float(np.fmax(c.high, c.risk).max()) for c in curves))
    return curves_chart(panels, curves[0].baseline, top)
