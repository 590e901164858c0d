"""What was done in this run: in words, and as a reporting checklist."""

from bayeside import __version__
from bayeside.core.messages import Message, Words, series
from bayeside.evidence.timeline.analysis import Analysis
from bayeside.evidence.timeline.courses import FARTHEST
from bayeside.evidence.timeline.report.patients import flow_in_words
from bayeside.report.checklist import FOR_AUTHORS, GAPS, checklist_section
from bayeside.report.content import Block, Section
from bayeside.report.formatting import sentences


def methods_section(analysis: Analysis) -> Section:
    blocks: list[Block] = [
        sentences(_outcomes(analysis), _predictors(analysis)),
        _model(analysis),
        GAPS,
        sentences(_validation(analysis), Message("report.methods.measures")),
    ]
    if found := analysis.trajectories:
        blocks.append(Message("timeline.methods.network", resamples=found.resamples))
        blocks.append(
            sentences(
                Message(
                    "timeline.methods.simulation", n=len(found.simulation.ended), most=FARTHEST
                ),
                Message("timeline.methods.prototypes") if found.prototypes else None,
                Message("timeline.methods.scenarios") if found.scenarios else None,
            )
        )
    blocks.append(Message("report.methods.software", version=__version__))
    return Section(Message("report.methods"), blocks, appendix=True, role="methods")


def tripod_section(analysis: Analysis) -> Section:
    counts = {"aside": len(analysis.cohort.set_aside), "derived": len(analysis.study.derived)}
    facts: dict[str, Words | None] = {
        "7": Message("timeline.tripod.preparation", None, **counts),
        "8a": sentences(_outcomes(analysis), FOR_AUTHORS),
        "9a": _predictors(analysis),
        "10": sentences(Message("timeline.tripod.size"), FOR_AUTHORS),
        "12a-c": sentences(_model(analysis), _validation(analysis)),
        "12f-g": Message("timeline.tripod.no_updating"),
        "16": Message("timeline.tripod.same_patients"),
        "20": flow_in_words(analysis),
    }
    return checklist_section(analysis.model, [*analysis.performance.values()], facts)


def _outcomes(analysis: Analysis) -> Message:
    clock, (first, *others) = analysis.clock, map(analysis.study.labels, analysis.checks)
    return sentences(
        Message("timeline.methods.outcome", outcome=first),
        Message("timeline.methods.during", outcomes=series(others)) if others else None,
        Message("timeline.methods.horizon", horizon=clock.span(clock.horizon))
        if clock.horizon
        else Message("timeline.methods.eventually"),
        Message("timeline.methods.no_end") if analysis.cohort.stays.end is None else None,
    )


def _predictors(analysis: Analysis) -> Message:
    encoder, clock = analysis.encoder, analysis.clock
    hows = dict.fromkeys(summary.how for summary in encoder.summaries if summary.variable)
    summaries = series((Message(f"timeline.methods.summary.{how}") for how in hows), len(hows))
    return sentences(
        Message(
            "timeline.methods.predictors", static=len(encoder.static), dynamic=len(encoder.dynamic)
        ),
        Message("timeline.methods.summaries", width=clock.span(clock.width), summaries=summaries)
        if hows
        else None,
    )


def _model(analysis: Analysis) -> Message:
    censored = analysis.cohort.outcome.censored.any()
    return sentences(
        Message("timeline.methods.model"),
        Message("timeline.methods.censoring") if censored else None,
    )


def _validation(analysis: Analysis) -> Message:
    clock = analysis.clock
    return Message(
        "timeline.methods.validation",
        folds=analysis.folds,
        seed=analysis.seed,
        times=series(map(clock.span, analysis.checks[analysis.event])),
        landmark=clock.span(clock.landmark),
    )
