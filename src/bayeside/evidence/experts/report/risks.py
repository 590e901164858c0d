"""The panel's likelihood ratios, and the risks that follow from them."""

from collections.abc import Sequence

import numpy as np

from bayeside.core.messages import Message, Words
from bayeside.evidence.experts import pooling
from bayeside.evidence.experts.figures import ratios_chart
from bayeside.evidence.experts.panel import PRIOR, Panel
from bayeside.model import RiskModel
from bayeside.report.content import Block, Figure, ReportTable, Section
from bayeside.report.formatting import headed, number, ratio_between, risk_figure


def factors_section(model: RiskModel, panel: Panel, order: Sequence[int]) -> Section:
    """`order` ranks the panel's factors."""
    data, discount = pooling.likelihood_ratios(panel), model.sources[0].discount
    ranked = data.iloc[list(order)]
    labels = list(map(model.study.labels, ranked["factor"]))
    rows = (
        (
            *(label, row["factor"]),
            *(number(row[f"p_{side}_outcome"], ".0%") for side in ("with", "without")),
            *(
                ratio_between(*(row[f"lr_{state}{end}"] for end in ("", "_low", "_high")))
                for state in ("present", "absent")
            ),
        )
        for label, row in zip(labels, ranked.to_dict("records"), strict=True)
    )
    headings = ("factor", "column", "with", "without", "present", "absent")
    shown = headed(rows, *(f"experts.heading.{key}" for key in headings))
    prior = pooling.pool(panel.shares, panel.out_of)[PRIOR]
    method = Message("experts.method.plain", odds=prior / (1 - prior))
    if discount < 1:
        method = Message("experts.method.discounted", odds=prior / (1 - prior), discount=discount)
    blocks: list[Block] = [
        method,
        Figure("likelihood_ratios", Message("experts.ratios.chart"), ratios_chart(ranked, labels)),
        ReportTable("likelihood_ratios", Message("experts.ratios.table"), data, shown, whole=True),
    ]
    return Section(Message("experts.ratios.title"), blocks)


def profiles_section(model: RiskModel, panel: Panel, order: Sequence[int]) -> Section:
    size, study = len(panel.factors), model.study
    findings = np.vstack([np.full(size, np.nan), np.zeros(size), np.ones(size), np.eye(size)])
    names = [Message(f"experts.profile.{key}") for key in ("unknown", "absent", "present")]
    names += [Message("experts.profile.only", factor=study.labels(n)) for n in panel.factors]
    examples = pooling.profiles(model, panel, findings)
    examples.insert(0, "profile", [name.text() for name in names])
    ranges = {"": "experts.heading.interval", "leave_one_out_": "experts.heading.leaving_out"}
    ranges = {start: heading for start, heading in ranges.items() if f"{start}low" in examples}
    rows: list[list[Words]] = []
    for place in (0, 1, 2, *(3 + factor for factor in order)):
        row = examples.iloc[place]
        spans = (span(row[f"{start}low"], row[f"{start}high"]) for start in ranges)
        rows.append([names[place], risk_figure(row["risk"]), *spans])
    shown = headed(rows, "experts.heading.findings", "experts.heading.risk", *ranges.values())
    caption = Message("experts.profile.caption")
    blocks: list[Block] = [ReportTable("example_profiles", caption, examples, shown)]
    if (every := pooling.all_profiles(model, panel)) is None:
        blocks.append(Message("experts.profile.too_many"))
    else:
        blocks.append(Message("experts.profile.listed", n=len(every)))
        blocks.append(ReportTable("profiles", Message("experts.profile.all"), every, on_page=False))
    return Section(Message("experts.profile.title"), blocks, appendix=True)


def span(low: float, high: float) -> Message:
    if str(risk_figure(low)) == str(risk_figure(high)):
        return risk_figure(low)
    return Message("experts.range", low=risk_figure(low), high=risk_figure(high))
