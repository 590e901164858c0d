"""The report of an update, and its entries in `results.json`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from bayeside.core.messages import Message, worded
from bayeside.model import RiskModel
from bayeside.model.outcome import Labelled
from bayeside.report.borrowed import DATA
from bayeside.report.content import Block, Bullets, Report, ReportTable, Section, Verdict
from bayeside.report.follow_up import follow_up_section
from bayeside.report.formatting import headed, sentences
from bayeside.report.model import model_sections
from bayeside.report.performance import coverage_table, performance_section
from bayeside.report.provenance import built_from
from bayeside.report.sites import baselines_section
from bayeside.report.whole_model import whole_model_section
from bayeside.updating.comparing import ArmComparison, is_pooled
from bayeside.updating.contrasts import UpdateSummary
from bayeside.updating.report import verdict
from bayeside.updating.report.change import Change, versus_section, what_to_do, which_is_better
from bayeside.updating.report.factors import sources_section
from bayeside.updating.report.paper import paper_sections
from bayeside.updating.report.record import arms_section, record_section, record_table
from bayeside.updating.step import Update
from bayeside.validation.head_to_head import HeadToHead


@dataclass(frozen=True, eq=False)
class Analysis:
    step: Update
    patients: Labelled
    # The model that is replaced. It is not `step.before` where earlier batches were undone.
    previous: RiskModel
    summaries: Sequence[UpdateSummary]
    arms: ArmComparison
    versus: Mapping[str, HeadToHead | None]


def update_report(
    analysis: Analysis, notes: Sequence[Message], earlier: Sequence[Message]
) -> tuple[Report, dict[str, Any]]:
    """The report, and its entries for `results.json`. `earlier` is said of patients seen before."""
    step, summaries = analysis.step, analysis.summaries
    model, study = step.after, step.after.study
    findings, cautions, told = list(earlier), list[Message](), list[Message]()
    sections: list[Section | None] = []
    details: dict[str, Any] = {}
    for summary in summaries:
        name = summary.outcome
        label, suffix = study.labels(name), f"_{name}" if details else ""
        batches = [batch for batch in model.history.batches if batch.outcome == name]
        change, versus = Change.of(step, analysis.previous, name), analysis.versus[name]
        prefix = Message("updating.of_outcome", outcome=label) if len(summaries) > 1 else None
        told += which_is_better(versus, label), change.sentence()
        findings += verdict.findings(step, summary)
        cautions += verdict.cautions(summary, batches, prefix)
        scored = performance_section(step.performance[name], label, suffix)
        detailed = (
            replace(scored, title=Message("updating.before_learning", outcome=label)),
            follow_up_section(step.performance[name], model, suffix),
            sources_section(model, name, summary.factors, suffix),
        )
        sections += [
            versus_section(versus, label, suffix),
            change.section(suffix),
            *model_sections(model, name, suffix),
            *(
                whole_model_section(model, target.name, f"_{target.name}")
                for target in model.targets
                if target.outcome == name and target.name not in step.performance
            ),
            record_section(batches, label, suffix),
            *(replace(each, appendix=True, role="supplement") for each in detailed if each),
            arms_section(analysis.arms, summary, label, suffix, pooled=is_pooled(model)),
        ]
        details[name] = _details(summary, analysis.arms, record_table(batches))
        details[name] |= {"against_previous": versus and versus.summary(), "change": change.risks}
    sections += [baselines_section(model), _data_section(step, notes)]
    sections += paper_sections(step, analysis.patients, sentences(*told))
    entered = [name for name in model.inputs if name not in step.before.inputs]
    if entered:
        findings.append(Message("updating.new_predictors", names=map(study.labels, entered)))
    cautions += [*verdict.surprises(step), *model.cautions]
    opening = Verdict(
        [*findings, built_from(model)],
        list(dict.fromkeys(cautions)),
        comparison=told,
        advice=[what_to_do(list(analysis.versus.values()))],
    )
    heading = Message("updating.title", subject=study.title or study.labels(summaries[0].outcome))
    entries = {"outcomes": details, "new_predictors": entered, "set_aside": dict(step.set_aside)}
    return Report(heading, opening, [s for s in sections if s], study.credit), {"update": entries}


def _data_section(step: Update, notes: Sequence[Message]) -> Section:
    blocks: list[Block] = [Bullets(notes), coverage_table(step.after, step.candidates.frame)]
    if aside := step.set_aside.items():
        rows = [(column, worded(why, "en")) for column, why in aside]
        data = pd.DataFrame(rows, columns=["Column", "Why not"])
        shown = headed(aside, "updating.unused.column", "updating.unused.why")
        blocks.append(ReportTable("set_aside", Message("updating.unused"), data, shown))
    return Section(DATA, blocks, appendix=True)


def _details(
    summary: UpdateSummary, comparison: ArmComparison, record: pd.DataFrame
) -> dict[str, Any]:
    def plain(value: float) -> float | None:
        return round(value, 6) if math.isfinite(value) else None

    return {
        "patients": summary.patients,
        "events": summary.events,
        "trust": {name: plain(share) for name, share in summary.component_weights.items()},
        "slope": plain(summary.slope),
        "overruled": summary.overruled,
        "prior_worth": plain(summary.ess),
        "drift": bool(record["drift"].iloc[-1]),
        "comparison": {
            arm: {key: plain(found.value) for key, found in measures.items()}
            for arm, measures in comparison.figures[summary.outcome].items()
        },
        "record": record.astype(object).where(record.notna(), None).to_dict("records"),
    }
