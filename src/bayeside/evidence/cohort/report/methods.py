"""What was done in this run: in words, and as a reporting checklist."""

from collections.abc import Callable

from bayeside import __version__
from bayeside.core.messages import Message, Words, series
from bayeside.evidence.cohort.analysis import BOOTSTRAPS, DRAWS, REPEATS, Analysis
from bayeside.evidence.cohort.options import CohortOptions
from bayeside.evidence.cohort.report.comparison import grouping_label
from bayeside.evidence.cohort.report.patients import gaps_in_words
from bayeside.evidence.cohort.report.verdict import event_in_words
from bayeside.evidence.cohort.report.wording import Subject, subjects
from bayeside.report.checklist import FOR_AUTHORS, GAPS, by_outcome, checklist_section
from bayeside.report.content import Block, Bullets, Section
from bayeside.report.formatting import sentences
from bayeside.report.patients import flow_in_words
from bayeside.validation.resampling import FOLDS


def methods_section(analysis: Analysis) -> Section:
    blocks: list[Block] = [
        sentences(_each(analysis, event_in_words), _predictors(analysis), _sample_size(analysis)),
        _model(analysis),
        GAPS,
        sentences(_validation(analysis), Message("report.methods.measures")),
    ]
    if any(found.performance.follow_up for found in analysis.outcomes.values()):
        blocks.append(Message("report.follow_up.methods"))
    options = CohortOptions.of(analysis.enrolment.study)
    tried = {kind for found in analysis.outcomes.values() for kind in found.comparators}
    if kinds := [kind for kind in dict.fromkeys(options.comparators) if kind in tried]:
        tuned = series(Message(f"cohort.tuned.{kind}") for kind in kinds)
        after = Message("cohort.methods.elimination") if options.eliminate_features else None
        blocks.append(sentences(Message("cohort.methods.comparators", methods=tuned), after))
    if reduced := scaled_down(analysis):
        blocks.append(Bullets(reduced))
    blocks.append(Message("report.methods.software", version=__version__))
    return Section(Message("report.methods"), blocks, appendix=True, role="methods")


def tripod_section(analysis: Analysis) -> Section:
    enrolment, study, flow = analysis.enrolment, analysis.enrolment.study, analysis.enrolment.flow
    grouped = subjects(analysis)[0].found.subgroups["variable"].unique()
    groups = series(grouping_label(name, study) for name in grouped)
    counts = {"aside": len(enrolment.set_aside), "derived": len(study.derived)}
    facts = {
        "7": Message("cohort.tripod.preparation", None, **counts),
        "8a": sentences(_each(analysis, event_in_words), FOR_AUTHORS),
        "9a": _predictors(analysis),
        "10": _sample_size(analysis),
        "11": sentences(gaps_in_words(analysis), GAPS),
        "12a-c": sentences(_model(analysis), _validation(analysis)),
        "12f-g": Message("cohort.tripod.no_updating"),
        "14": Message("report.tripod.fairness", groups=groups) if len(grouped) else None,
        "16": Message("cohort.tripod.same_patients"),
        "20": flow_in_words(flow.read, flow.kept),
    }
    checked = [found.performance for found in analysis.outcomes.values()]
    return checklist_section(analysis.model, checked, facts)


def _each(analysis: Analysis, say: Callable[[Subject], Words]) -> Message:
    return by_outcome(analysis.model, {s.name: say(s) for s in subjects(analysis)})


def _predictors(analysis: Analysis) -> Message:
    return Message("cohort.methods.predictors", count=len(analysis.enrolment.recipe.inputs))


def _sample_size(analysis: Analysis) -> Message:
    return _each(
        analysis,
        lambda s: Message(
            "cohort.methods.sample_size", n=s.found.performance.n, needed=s.found.sample_size.needed
        ),
    )


def _model(analysis: Analysis) -> Message:
    recipe, kept = analysis.enrolment.recipe, len(analysis.model.inputs)
    smoothing = CohortOptions.of(recipe.study).smoothing
    selection = Message("cohort.methods.selection", kept=kept, total=len(recipe.inputs))
    return sentences(
        Message("cohort.methods.additive")
        if recipe.method == "additive"
        else Message("cohort.methods.tables", smoothing=smoothing),
        Message("cohort.methods.proportional_odds")
        if any(t.baseline for t in analysis.model.targets)
        else None,
        Message("cohort.methods.arcs"),
        selection if kept < len(recipe.inputs) else None,
    )


def _validation(analysis: Analysis) -> Message:
    effort = analysis.effort
    return sentences(
        Message("cohort.methods.validation", folds=FOLDS, count=effort.repeats, seed=analysis.seed),
        Message("cohort.methods.bootstrap", n=effort.bootstraps) if effort.bootstraps else None,
    )


def scaled_down(analysis: Analysis) -> list[Message]:
    """Each way in which this run did less than the full study."""
    effort, options = analysis.effort, CohortOptions.of(analysis.enrolment.study)
    if effort.quick:
        return [Message("cohort.effort.quick")]
    said = []
    for what, done, full, asked in (
        ("cohort.effort.repeats", effort.repeats, REPEATS[0], options.repeats),
        ("cohort.effort.bootstraps", effort.bootstraps, BOOTSTRAPS[0], options.bootstraps),
        ("cohort.effort.draws", effort.draws, DRAWS[0], None),
    ):
        code = "cohort.effort.by_size" if asked is None else "cohort.effort.as_set"
        said += [Message(code, what=Message(what), done=done, full=full)] * (done < full)
    fewer = {"comparators": effort.comparator_repeats, "shorter": effort.short_repeats}
    if min(fewer.values()) < effort.repeats:
        said.append(Message("cohort.effort.fewer_repeats", None, repeats=effort.repeats, **fewer))
    if analysis.sampled < (patients := analysis.enrolment.flow.kept):
        said.append(Message("cohort.effort.sampled", sampled=analysis.sampled, patients=patients))
    return said
