"""The section on scenarios: their risks, and how the other variables part between them."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from bayeside.core.messages import Message, Words, worded
from bayeside.evidence.timeline.analysis import Analysis
from bayeside.evidence.timeline.courses import FEWEST_DESCRIBED
from bayeside.evidence.timeline.report.figures import heat_chart, scenarios_chart
from bayeside.evidence.timeline.report.wording import state_name, time_axis
from bayeside.evidence.timeline.simulation import Meaning, Simulation
from bayeside.evidence.timeline.trajectories import Trajectories
from bayeside.report.content import Block, Figure, ReportTable, Section
from bayeside.report.formatting import headed, risk_figure, share_figure
from bayeside.report.names import input_name, with_unit
from bayeside.study import BINARY

MOST_HEAT_MAPS = 3


def scenarios_section(analysis: Analysis, found: Trajectories) -> Section | None:
    if not (scenarios := analysis.scenarios):
        return None
    clock, label = analysis.clock, analysis.study.labels(analysis.event)
    reach = scenarios[0][1].dynamics.slices * clock.width
    size, axis = time_axis(clock, reach)
    curves = [stays.curves() for _, stays in scenarios]
    curves = [curve[["event"]].assign(time=curve["time"] / size) for curve in curves]
    chart = scenarios_chart([name for name, _ in scenarios], curves, label, axis)
    blocks: list[Block] = [
        Message("timeline.scenarios.opening", width=clock.span(clock.width)),
        _table(analysis, found, reach),
        Figure("scenarios", Message("timeline.scenarios.figure"), chart),
        *_heat_maps(analysis, found, (reach / size, axis)),
    ]
    return Section(Message("timeline.scenarios"), blocks)


def _table(analysis: Analysis, found: Trajectories, reach: float) -> ReportTable:
    data, shown = [], []
    for (name, stays), real in zip(analysis.scenarios, found.counterparts, strict=True):
        said = Message("report.list", items=[_said(analysis, each) for each in stays.meanings])
        seen = real and Message("timeline.scenarios.real", risk=share_figure(real[0]), n=real[1])
        shown.append((name, risk_figure(stays.risk), seen, said))
        data.append(
            (worded(name, "en"), stays.risk, worded(said, "en"), reach, *(real or (None, None)))
        )
    outcome, span = analysis.study.labels(analysis.event), analysis.clock.span(reach)
    columns = ["scenario", "risk", "conditions", "within", "observed", "fewest_at_risk"]
    return ReportTable(
        "scenarios",
        Message("timeline.scenarios.table", outcome=outcome, reach=span, fewest=FEWEST_DESCRIBED),
        pd.DataFrame(data, columns=columns).round(4),
        headed(
            shown,
            *(f"timeline.heading.{k}" for k in ("scenario", "simulated", "real", "conditions")),
        ),
    )


def _said(analysis: Analysis, meaning: Meaning) -> Message:
    study, clock = analysis.study, analysis.clock
    finding = Message(
        "timeline.condition",
        label=with_unit(study, meaning.name),
        states=[state_name(study, meaning.name, state) for state in meaning.states],
    )
    if meaning.kind == "baseline":
        return Message("timeline.condition.baseline", finding=finding)
    since, until = clock.span(meaning.since), clock.span(meaning.until or 0)
    if meaning.since and meaning.until:
        when = Message("timeline.condition.between", since=since, until=until)
    elif meaning.since:
        when = Message("timeline.condition.since", since=since)
    elif meaning.until:
        when = Message("timeline.condition.until", until=until)
    else:
        when = Message("timeline.condition.throughout")
    return Message(f"timeline.condition.{meaning.kind}", finding=finding, when=when)


def _heat_maps(
    analysis: Analysis, found: Trajectories, along: tuple[float, Words]
) -> Iterator[Block]:
    """Each scenario against the first, or a lone one against all simulated patients."""
    if not (names := analysis.ranked(found.followed)):
        return
    compared: list[tuple[Words, Simulation]] = [*analysis.scenarios]
    slices = compared[0][1].dynamics.slices
    if len(compared) == 1:
        compared.insert(0, (Message("timeline.scenarios.everyone"), found.simulation))
    (reference, first), *others = compared
    spread = _bands(found.simulation, names).std(axis=(1, 2))
    labels, usual = (
        [input_name(analysis.study, name) for name in names],
        _means(first, names, slices),
    )
    for number, (name, stays) in enumerate(others[:MOST_HEAT_MAPS], start=1):
        gaps = ((_means(stays, names, slices) - usual) / spread[:, None]).filled(np.nan).round(3)
        caption = Message("timeline.scenarios.heat", scenario=name, reference=reference)
        stem = f"scenarios_heat_map_{number}"
        yield Figure(stem, caption, heat_chart(labels, gaps.tolist(), along))
        times = np.arange(slices) * analysis.clock.width
        table = pd.DataFrame(gaps.T, pd.Index(times, name="time"), names)
        yield ReportTable(stem, caption, table.reset_index(allow_duplicates=True), on_page=False)


def _bands(stays: Simulation, names: Sequence[str]) -> np.ma.MaskedArray:
    """(variable, patient, slice), masked after the stay and where not measured."""
    variables = stays.dynamics.variables
    places = [[variable.name for variable in variables].index(name) for name in names]
    graded = np.array([len(variables[place].means or BINARY) for place in places])
    codes = stays.codes[places]
    return np.ma.masked_array(codes, (codes < 0) | (codes >= graded[:, None, None]))


def _means(stays: Simulation, names: Sequence[str], slices: int) -> np.ma.MaskedArray:
    bands = _bands(stays, names)[:, :, :slices]
    return np.ma.masked_where(bands.count(axis=1) < FEWEST_DESCRIBED, bands.mean(axis=1))
