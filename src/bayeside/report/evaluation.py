"""The parts of a paper that are alike whenever a saved model meets new patients."""

from collections.abc import Mapping, Sequence

from bayeside import __version__
from bayeside.core.messages import Message, Words, series
from bayeside.model import RiskModel
from bayeside.model.encoders import LandmarkEncoder
from bayeside.model.identity import weights_code
from bayeside.model.outcome import Labelled
from bayeside.report.checklist import FOR_AUTHORS, by_outcome, checklist_section, gaps_method
from bayeside.report.content import Block, Section
from bayeside.report.formatting import sentences, share_figure
from bayeside.report.patients import flow_blocks, flow_in_words, table_one
from bayeside.report.provenance import built_from
from bayeside.report.verdict import SETTLED_EVENTS
from bayeside.validation.cohort_table import cohort_tables
from bayeside.validation.performance import Performance


def patients_section(
    model: RiskModel, patients: Labelled, checked: Sequence[Performance]
) -> Section:
    """The flow of patients, and table 1 of the model's inputs for each outcome."""
    study, frame = model.study, patients.prepared
    opening, *drawn = flow_blocks(study, patients.read, patients.omitted, checked, _counted(model))
    blocks: list[Block] = [opening, _gaps(model, patients), *drawn]
    names = [name for name in model.inputs if name in frame and frame[name].count()]
    tables = cohort_tables(frame, names, {c.outcome: patients.outcomes[c.outcome] for c in checked})
    for place, found in enumerate(checked if names else ()):
        described = tables[found.outcome]
        blocks.append(table_one(study, described, found, f"_{found.outcome}" * bool(place)))
    return Section(Message("report.patients"), blocks, role="participants")


def methods_section(
    model: RiskModel, checked: Sequence[Performance], design: Sequence[Words]
) -> Section:
    """`model` is the one that was scored. `design` is this kind of study's own paragraphs."""
    blocks: list[Block] = [
        sentences(_identity(model), built_from(model), _predictors(model), *model.encoder.scope()),
        *design,
        sentences(_sample_size(model, checked), gaps_method(model)),
        Message("report.methods.measures"),
    ]
    if any(found.follow_up for found in checked):
        blocks.append(Message("report.follow_up.methods"))
    blocks.append(Message("report.methods.software", version=__version__))
    return Section(Message("report.methods"), blocks, appendix=True, role="methods")


def tripod_section(
    model: RiskModel,
    patients: Labelled,
    checked: Sequence[Performance],
    facts: Mapping[str, Words | None],
) -> Section:
    """`facts` are this kind of study's own, by item."""
    flow = flow_in_words(patients.read, len(patients.prepared), _counted(model))
    common = {
        "7": Message("report.evaluation.preparation"),
        "8a": sentences(_events(model, patients), *model.encoder.scope(), FOR_AUTHORS),
        "9a": _predictors(model),
        "10": _sample_size(model, checked),
        "11": sentences(_gaps(model, patients), gaps_method(model)),
        "20": flow,
    }
    return checklist_section(model, checked, common | dict(facts))


def _counted(model: RiskModel) -> str | None:
    return "report.flow.followed" if isinstance(model.encoder, LandmarkEncoder) else None


def _events(model: RiskModel, patients: Labelled) -> Message:
    labels = series(map(model.study.labels, patients.outcomes))
    return Message("report.evaluation.outcomes", outcomes=labels)


def _identity(model: RiskModel) -> Message:
    return Message("report.evaluation.identity", code=weights_code(model))


def _predictors(model: RiskModel) -> Message:
    labels = [model.study.labels(column.name) for column in model.encoder.measured(model.inputs)]
    return Message("report.evaluation.predictors", count=len(labels), inputs=series(labels, 30))


def _sample_size(model: RiskModel, checked: Sequence[Performance]) -> Message:
    """Collins, Ogundimu and Altman (2016), Statistics in Medicine 35:214-226."""
    counts = {
        found.outcome: Message("report.tripod.numbers", events=found.events, n=found.n)
        for found in checked
    }
    wanted = Message("report.evaluation.sample_size", enough=SETTLED_EVENTS)
    return sentences(wanted, by_outcome(model, counts))


def _gaps(model: RiskModel, patients: Labelled) -> Message:
    gaps = patients.prepared.reindex(columns=list(model.inputs)).isna().to_numpy()
    share = share_figure(float(gaps.sum() / max(gaps.size, 1)))
    return Message("cohort.patients.gaps", count=int((~gaps.any(axis=1)).sum()), share=share)
