"""Checking a saved model on other patients."""

from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from bayeside import reading
from bayeside.core.errors import DataError
from bayeside.core.files import MODEL, StrPath, check_folder
from bayeside.core.messages import Language, Message
from bayeside.evidence.literature.case_mix import case_mix_cautions
from bayeside.model import RiskModel
from bayeside.model.format.storage import ModelSource
from bayeside.model.history import CheckKind
from bayeside.model.identity import weights_code
from bayeside.model.outcome import Labelled
from bayeside.model.sites import SITE
from bayeside.reading.arguments import Columns, Events, as_names
from bayeside.reading.timing import Horizons, Timing, Values
from bayeside.report import Report, Verdict, verdict
from bayeside.report.follow_up import follow_up_section
from bayeside.report.opening import about as opening_about
from bayeside.report.performance import coverage_cautions, performance_section
from bayeside.report.provenance import built_from
from bayeside.report.sites import by_site_cautions, by_site_findings, by_site_section
from bayeside.study import Study
from bayeside.updating.batch_answers import answers_about, place_of
from bayeside.updating.case_control import as_sampled, sampled_at
from bayeside.updating.earlier_patients import Recognised, recognise
from bayeside.updating.recording import RECORD, dated_check, record_of
from bayeside.updating.reversal import ask_about_reversal
from bayeside.updating.step import FEWEST_PATIENTS
from bayeside.validation.performance import Performance, assess
from bayeside.validation.resampling import Scored
from bayeside.validation.sites import by_site
from bayeside.workflows.answering import answered
from bayeside.workflows.comparing import OtherModel, Request, named_columns, other_model
from bayeside.workflows.comparison_report import Comparisons
from bayeside.workflows.model import Model, load
from bayeside.workflows.patients import reader_for
from bayeside.workflows.results import Results
from bayeside.workflows.sites import located, placed
from bayeside.workflows.validation_report import Design, study_sections


class _Read(NamedTuple):
    patients: Labelled
    kind: CheckKind
    cautions: list[Message]
    other: OtherModel | None
    scores: dict[str, pd.Series]
    subgroups: dict[str, pd.Series]
    prevalence: float | None


def validate(
    model: ModelSource,
    source: reading.Source,
    outcome: Columns | None = None,
    *,
    event: Events = None,
    time: str | None = None,
    start: str | None = None,
    horizon: Horizons = None,
    competing: Values = None,
    at: str | None = None,
    site: str | None = None,
    prevalence: float | None = None,
    cutoff: float | None = None,
    against: ModelSource | None = None,
    score: Columns = (),
    subgroup: Columns = (),
    patients: reading.Source | None = None,
    study: StrPath | Study | None = None,
    accept: bool = False,
    out: StrPath | None = None,
    seed: int = 0,
    jobs: int = 1,
    quick: bool = False,
    figures: Sequence[str] = (),
    language: Language = "en",
) -> Results:
    """Score a model, unchanged, on patients with known outcomes.

    `cutoff` is the risk at which a patient counts as flagged. By default it is the model's own.
    `time` and `start` name the columns of follow-up, where they are not the model's. `horizon` is
    when the risk holds, for a model that has none. The values in `competing` rule the event out.
    `at` names the one site of the whole file, or `site` the column that names each row's.
    `prevalence` is the true share with the event, where the file is of cases and controls.
    A timeline model is scored at its landmark; `patients` may hold the outcomes.
    Patients whom it has learned from are left out, unless there are hardly any others.
    It is compared on the same patients with the model `against` and with each `score` column.
    Nothing is refitted, so `jobs` and `quick` change nothing.
    """
    inputs = (model, source, study, patients, against)
    if cutoff is not None and not 0 < cutoff < 1:
        raise DataError(Message("workflows.cutoff_range", cutoff=cutoff))
    check_folder(out, builds_model=False, inputs=inputs)
    # Two models' readings are matched by the rows' labels.
    if isinstance(source, pd.DataFrame) and not source.index.is_unique:
        source = source.reset_index(drop=True)
    held, other = load(model), None if against is None else load(against)
    files = [given for given in (source, patients) if isinstance(given, str | PathLike)]
    coded = _names(model, held._model)[1]
    about = [Message("report.about.model", code=coded), *opening_about(held._model, files)[1:]]
    if against is not None and other:
        called, coded = (
            Message("workflows.other_model", name=n) for n in _names(against, other._model)
        )
        about.insert(1, Message("workflows.about_against", other=coded))
    saved = held._model

    timing = Timing(time, start, horizon, competing)
    study = timing.declared_in(reading.load_study(study), outcome or saved.outcomes)

    def read(study: Study) -> _Read:
        told = saved.with_study(study)
        table = reading.read_table(source, told.study) if told.encoder.extensible else None
        told, table = placed(told, table, at, site, learning=False)
        found = reader_for(told, patients).labelled(
            source if table is None else table, outcome, event
        )
        answers = answers_about(source, told)
        earlier = recognise(told, held._rosters, found, table, answers, learning=False)
        new, kind, said = _unseen(found, earlier)
        place = place_of(table)
        if share := sampled_at(told, new, answers, prevalence, place):
            said = [*said, Message("cohort.weighted_to", prevalence=share)]
        share = share if prevalence is None else prevalence
        new = as_sampled(new, share)
        ask_about_reversal(told, new, answers)
        request = Request(source, patients, outcome, event)
        theirs = None
        if other:
            rival = located(other._model, at if other.sites else None).with_study(study)
            theirs = other_model(told, rival, other._rosters, request, found, new, earlier)
        scores, groups = (named_columns(told, new, table, as_names(n)) for n in (score, subgroup))
        return _Read(new, kind, said, theirs, scores, groups, share)

    (labelled, kind, said, theirs, scores, groups, share), study, accepted = answered(
        read, study, accept=accept
    )
    model = saved.with_study(study)
    performance: list[Performance] = []
    details: dict[str, Any] = {}
    findings, cautions, sections, compared = [], [], [], Comparisons(model)
    for name, values in labelled.outcomes.items():
        risks = model.risks(labelled.prepared, name)
        scored = Scored.of(values, risks, cutoff or model.cutoff(name, risks))
        found = assess(name, scored, kind)
        label, suffix = model.study.labels(name), f"_{name}" if performance else ""
        performance.append(found)
        findings += verdict.findings(found, label, explained=not suffix)
        own = verdict.cautions(found)
        if len(labelled.outcomes) > 1:
            own = [Message("report.finding", label=label, value=caution) for caution in own]
        cautions += [*said, *own]
        sections.append(performance_section(found, label, suffix))
        sections += filter(None, [follow_up_section(found, model, suffix)])
        if each := SITE in labelled.prepared and by_site(
            scored, pd.Categorical(labelled.prepared[SITE])
        ):
            findings += by_site_findings(each, label, left_out=False)
            cautions += by_site_cautions(each, label)
            sections.append(
                by_site_section(each, label, suffix, Message("workflows.site.unchanged"))
            )
            details.setdefault("by_site", {})[name] = each.summary()
        if theirs:
            compared.against(found, scored, theirs, called, suffix)
        compared.scores(found, scored, scores, suffix)
        compared.subgroups(found, scored, groups, suffix)
    sections += compared.sections
    cautions += compared.cautions
    # Its tests of fit take no weights for censoring.
    if model.pooled and not performance[0].censored:
        from bayeside.evidence.literature.report.score import validation_extras

        values = labelled.outcomes[model.target().name].at_horizon
        _, bands, extras = validation_extras(model, labelled.prepared, values, seed)
        details |= extras
        sections.append(bands)
    cautions += case_mix_cautions(model, labelled.prepared)
    cautions += [*coverage_cautions(model, labelled.prepared), *model.cautions]
    labels, linked = model.study.labels, bool(held._rosters) and not held._rosters[0].follows
    comparators = [*([called] if theirs else []), *map(labels, scores)]
    design = Design(linked, comparators, list(map(labels, groups)), share)
    sections += study_sections(model, labelled, performance, design)

    subject = model.study.title or model.study.labels(performance[0].outcome)
    title = Message("workflows.validation_title", subject=subject)
    findings += model.encoder.scope()
    opening = Verdict(
        [*findings, built_from(model)],
        list(dict.fromkeys(cautions)),
        comparison=list(dict.fromkeys(compared.sentences)),
        advice=compared.advice,
    )
    report = Report(title, opening, sections, model.study.credit, about)
    made = [dated_check(found) for found in performance]
    details |= compared.details | {RECORD: record_of(model, made)}
    results = Results.of(
        model, report, performance, details=details, built=False, inputs=inputs, language=language
    )
    checked = Model(replace(results.model._model, checks=(*model.checks, *made)), held._rosters)
    return replace(results, model=checked).listing(accepted).saved(out, figures)


def _names(given: ModelSource, model: RiskModel) -> tuple[Message, Message]:
    """Its file's name, or its folder's for a `model.json`; and that with its weights' code."""
    code = Message("core.text", text=weights_code(model))
    if not isinstance(given, str | PathLike):
        return code, code
    path = Path(given).resolve()
    stem = path.parent.name if path.name == MODEL else path.name.removesuffix(".json")
    name = Message("workflows.model_named", name=stem)
    return name, Message("workflows.model_coded", name=name, code=code)


def _unseen(patients: Labelled, earlier: Recognised) -> tuple[Labelled, CheckKind, list[Message]]:
    """The patients to score, and what kind of check they make. The model's own would flatter it."""
    if earlier.mixed:
        return patients, "apparent", [Message("updating.earlier.among_them")]
    if not earlier.size:
        return patients, "external", []
    rest = earlier.left_out(patients)
    if min(y.known.sum() for y in rest.outcomes.values()) < FEWEST_PATIENTS:
        return patients, "apparent", [Message("workflows.already_learned", count=earlier.size)]
    return rest, "held-out", [Message("updating.earlier.left_out", count=earlier.size)]
