"""Choosing a cut-off: what each would flag, and how it agrees with the panel on its cases."""

import math
from dataclasses import asdict

import numpy as np
import pandas as pd

from bayeside.core.messages import Message
from bayeside.evidence.experts.building import moved_cutoff
from bayeside.evidence.experts.cases import CUTOFFS, CaseCheck
from bayeside.evidence.experts.figures import cutoffs_chart
from bayeside.evidence.experts.options import ExpertsOptions
from bayeside.evidence.experts.panel import PRIOR, Panel
from bayeside.evidence.experts.pooling import pool
from bayeside.model import RiskModel
from bayeside.model.invented import invent
from bayeside.report.content import Block, Figure, ReportTable, Section
from bayeside.report.formatting import headed, number, risk_figure, sentences, share_figure
from bayeside.report.performance import measure_name
from bayeside.validation.discrimination import Estimate

INVENTED_PATIENTS = 20_000
_KINDS = ("within", "between", "model")
_COUNTS = ("tp", "fp", "fn", "tn")


def expected_scan(model: RiskModel, panel: Panel) -> pd.DataFrame:
    """What each cut-off on the panel's scale would do, were patients as the model has them."""
    risks = model.risks(invent(model, panel.outcome, INVENTED_PATIENTS))
    prior, chosen = pool(panel.shares, panel.out_of)[PRIOR], ExpertsOptions.of(model.study).cutoff
    rows = []
    for cutoff in sorted({*CUTOFFS, *filter(None, [chosen])}):
        moved = moved_cutoff(cutoff, prior, model.sources[0].discount)
        flagged = risks >= moved - 1e-12
        caught, needless = (np.average(flagged, weights=each) for each in (risks, 1 - risks))
        rows.append((cutoff, moved, flagged.mean(), caught, 1 - needless))
    columns = ["cutoff", "model_cutoff", "flagged", "sensitivity", "specificity"]
    return pd.DataFrame(rows, columns=columns).round(4)


def cutoff_section(model: RiskModel, panel: Panel, check: CaseCheck | None) -> Section:
    data, chosen = expected_scan(model, panel), ExpertsOptions.of(model.study).cutoff
    rows = (
        (number(cutoff, ".0%"), risk_figure(moved), *map(share_figure, shares))
        for cutoff, moved, *shares in data.itertuples(index=False)
    )
    headings = (f"experts.heading.{key}" for key in ("cutoff", "model_cutoff", "flagged"))
    shown = headed(rows, *headings, *map(measure_name, ("sensitivity", "specificity")))
    now = Message("experts.cutoff.none")
    if chosen:
        now = Message("experts.cutoff.chosen", chosen=chosen, risk=model.cutoff())
    blocks: list[Block] = [
        sentences(now, Message("experts.cutoff.trade")),
        ReportTable("cutoffs", Message("experts.cutoff.expected"), data, shown),
        *(_scan(check) if check else ()),
        Message("experts.cutoff.how_to_set"),
    ]
    return Section(Message("experts.cutoff.title"), blocks)


def _scan(check: CaseCheck) -> list[Block]:
    scan, measures = check.cutoffs, ("sensitivity", "specificity", "kappa")
    rows = (
        (
            number(row["cutoff"], ".0%"),
            *(row[count] for count in _COUNTS),
            *(number(Estimate(row[m], row[f"{m}_low"], row[f"{m}_high"]), ".2f") for m in measures),
        )
        for row in scan.to_dict("records")
    )
    headings = (f"experts.heading.{key}" for key in ("cutoff", *_COUNTS))
    shown = headed(rows, *headings, *map(_measure, measures))
    caption = Message("experts.cutoff.chart")
    return [
        _best_cutoffs(check),
        Figure("cases_cutoffs", caption, cutoffs_chart(scan, check.cutoff)),
        ReportTable("cases_cutoffs", Message("experts.cutoff.scan"), scan, shown),
    ]


def _best_cutoffs(check: CaseCheck) -> Message:
    if check.events in (0, check.judged):
        return Message("experts.cutoff.one_verdict")
    scan = check.cutoffs
    best = scan.loc[np.isclose(scan["kappa"], scan["kappa"].max()), "cutoff"]
    safe = scan[scan["fn"] == 0].tail(1).to_dict("records")
    return sentences(
        Message(
            "experts.cutoff.best",
            cutoffs=[number(cutoff, ".0%") for cutoff in best],
            kappa=scan["kappa"].max(),
        ),
        *(Message("experts.cutoff.safe", cutoff=row["cutoff"], count=row["fp"]) for row in safe),
    )


def cases_finding(check: CaseCheck, *, discounted: bool) -> Message:
    return Message(
        "experts.cases_agreement",
        scale=Message("experts.cases_scale") if discounted else None,
        cutoff=check.cutoff,
        agreed=check.confusion.tp + check.confusion.tn,
        count=check.judged,
        accuracy=check.measures["accuracy"].value,
        constant=check.constant_accuracy,
    )


def cases_section(check: CaseCheck, *, discounted: bool) -> Section:
    tied = len(check.cases) - check.judged
    measures = pd.DataFrame([{"measure": n, **asdict(e)} for n, e in check.measures.items()])
    rows = ((_measure(name), number(found, ".2f")) for name, found in check.measures.items())
    shown = headed(rows, "report.heading.measure", "report.heading.estimate")
    caption, cases = Message("experts.cases.table", cutoff=check.cutoff), check.cases.reset_index()
    blocks: list[Block] = [
        sentences(
            Message("experts.cases.expected", events=check.events, n=check.judged),
            Message("experts.cases.tied", n=tied) if tied else None,
            Message("experts.cases.no_patients"),
            Message("experts.cases_undiscounted") if discounted else None,
        ),
        ReportTable("cases_agreement", caption, measures, shown),
        ReportTable("cases", Message("experts.cases.title"), cases, on_page=False),
    ]
    if len(check.kappas):
        caption = Message("experts.cases.kappas")
        blocks.append(ReportTable("cases_kappas", caption, check.kappas, _kappas(check)))
    return Section(Message("experts.cases.title"), blocks)


def cases_summary(check: CaseCheck) -> dict[str, object]:
    """For `results.json`, in which a figure that cannot be estimated is null."""
    figures = check.cutoffs.set_index("cutoff").loc[check.cutoff].to_dict()
    figures |= {f"mean_kappa_{kind}": check.mean_kappa(kind) for kind in _KINDS}
    return {
        "cases": check.judged,
        "cutoff": check.cutoff,
        "constant_accuracy": check.constant_accuracy,
        **{name: None if math.isnan(value) else value for name, value in figures.items()},
        **asdict(check.confusion),
    }


def _kappas(check: CaseCheck) -> pd.DataFrame:
    """A row per expert, and the means over all pairs."""
    pairs = check.kappas
    between = pairs[pairs["kind"] == "between"]
    both_ways = pd.concat([pairs, between.assign(rater=between["other"])])
    means = both_ways.groupby(["rater", "kind"])["kappa"].mean()
    raters = pairs.loc[pairs["kind"] == "model", "rater"]
    rows = [(rater, [means.get((rater, kind), np.nan) for kind in _KINDS]) for rater in raters]
    rows.append((Message("experts.cases.mean"), list(map(check.mean_kappa, _KINDS))))
    cells = ((who, *("–" if np.isnan(k) else number(k, "z.2f") for k in own)) for who, own in rows)
    return headed(cells, *(f"experts.heading.{key}" for key in ("expert", *_KINDS)))


def _measure(name: str) -> Message:
    return Message("experts.heading.kappa") if name == "kappa" else measure_name(name)
