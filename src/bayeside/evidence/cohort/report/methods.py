"""What was done in this run: in words, and as a reporting checklist."""

from collections.abc import Callable

from bayeside import __version__
from bayeside.core.messages import Message, Words, series
from bayeside.evidence.cohort.analysis import BOOTSTRAPS, DRAWS, REPEATS, Analysis
from bayeside.evidence.cohort.options import CohortOptions
from bayeside.evidence.cohort.report.comparison import grouping_label
from bayeside.evidence.cohort.report.patients import gaps_in_words, studied_in_words
from bayeside.evidence.cohort.report.verdict import event_in_words
from bayeside.evidence.cohort.report.wording import Subject, subjects
from bayeside.evidence.cohort.transport import Transport
from bayeside.report.checklist import (
    FOR_AUTHORS,
    GAPS,
    by_outcome,
    checklist_section,
    findings_by_item,
)
from bayeside.report.content import Block, Bullets, Section
from bayeside.report.formatting import sentences
from bayeside.validation.resampling import FOLDS
from bayeside.validation.sites import MOST_FOLDS


def methods_section(analysis: Analysis, carried: Transport) -> Section:
    design = _holding_out(analysis), _sampling(analysis), _sites(analysis, carried)
    blocks: list[Block] = [
        sentences(_events(analysis), _predictors(analysis), _sample_size(analysis)),
        _model(analysis),
        *filter(None, design),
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


def tripod_section(analysis: Analysis, carried: Transport) -> Section:
    enrolment, study = analysis.enrolment, analysis.enrolment.study
    grouped = subjects(analysis)[0].found.subgroups["variable"].unique()
    groups = series(grouping_label(name, study) for name in grouped)
    counts = {"aside": len(enrolment.set_aside), "derived": len(study.derived)}
    facts = {
        "7": Message("cohort.tripod.preparation", None, **counts),
        "8a": sentences(_events(analysis), FOR_AUTHORS),
        "9a": _predictors(analysis),
        "10": _sample_size(analysis),
        "11": sentences(gaps_in_words(analysis), GAPS),
        "12a-c": sentences(_model(analysis), _validation(analysis)),
        "12d": _sites(analysis, carried),
        "12f-g": Message("cohort.tripod.no_updating"),
        "13": _sampling(analysis),
        "14": Message("report.tripod.fairness", groups=groups) if len(grouped) else None,
        "16": sentences(Message("cohort.tripod.same_patients"), _holding_out(analysis)),
        "20": studied_in_words(analysis),
    }
    checked = [found.performance for found in analysis.outcomes.values()]
    if carried.held_out:
        built, held = (
            findings_by_item(analysis.model, each)
            for each in (checked, list(carried.held_out.values()))
        )
        for item in built:
            facts[item] = Message("cohort.tripod.both_parts", built=built[item], held=held[item])
    return checklist_section(analysis.model, checked, facts)


def leaving_out(analysis: Analysis) -> Message:
    """How the sites were left out."""
    many = len(analysis.model.sites.names if analysis.model.sites else ()) > MOST_FOLDS
    return Message("cohort.sites.in_groups" if many else "cohort.sites.each", most=MOST_FOLDS)


def _sites(analysis: Analysis, carried: Transport) -> Message | None:
    if not analysis.model.sites:
        return None
    how = leaving_out(analysis) if carried.left_out else None
    return sentences(Message("cohort.design.sites"), Message("cohort.design.own_site"), how)


def _holding_out(analysis: Analysis) -> Message | None:
    held = analysis.enrolment.held_out
    return Message("cohort.design.holdout", which=held.which) if held else None


def _sampling(analysis: Analysis) -> Message | None:
    prevalence = CohortOptions.of(analysis.enrolment.study).prevalence
    return Message("cohort.design.case_control", prevalence=prevalence) if prevalence else None


def _each(analysis: Analysis, say: Callable[[Subject], Words]) -> Message:
    return by_outcome(analysis.model, {s.name: say(s) for s in subjects(analysis)})


def _events(analysis: Analysis) -> Message:
    """Once for all the horizons of an outcome."""
    firsts = (s for s in subjects(analysis) if s.name in analysis.model.outcomes)
    return by_outcome(analysis.model, {s.name: event_in_words(s) for s in firsts})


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
