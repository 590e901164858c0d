"""Checking a saved model on other patients."""

from collections.abc import Sequence
from typing import Any

from bayeside import reading
from bayeside.core.errors import DataError
from bayeside.core.files import StrPath, check_folder
from bayeside.core.messages import Language, Message
from bayeside.evidence.literature.case_mix import case_mix_cautions
from bayeside.model.format.storage import ModelSource
from bayeside.model.history import CheckKind
from bayeside.model.outcome import Labelled
from bayeside.reading.arguments import Columns, Events
from bayeside.report import Bullets, Report, Section, Verdict, verdict
from bayeside.report.performance import coverage_cautions, coverage_table, performance_section
from bayeside.report.provenance import built_from
from bayeside.study import Study
from bayeside.updating.batch_answers import answers_about
from bayeside.updating.earlier_patients import Recognised, recognise
from bayeside.updating.reversal import ask_about_reversal
from bayeside.updating.step import FEWEST_PATIENTS
from bayeside.validation.performance import Performance, assess
from bayeside.validation.resampling import Scored
from bayeside.workflows.answering import answered
from bayeside.workflows.model import load
from bayeside.workflows.patients import reader_for
from bayeside.workflows.results import Results


def validate(
    model: ModelSource,
    source: reading.Source,
    outcome: Columns | None = None,
    *,
    event: Events = None,
    cutoff: float | None = None,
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
    A timeline model is scored at its landmark; `patients` may hold the outcomes.
    Patients whom it has learned from are left out, unless there are hardly any others.
    Nothing is refitted, so `jobs` and `quick` change nothing.
    """
    inputs = (model, source, study, patients)
    if cutoff is not None and not 0 < cutoff < 1:
        raise DataError(Message("workflows.cutoff_range", cutoff=cutoff))
    if out is not None:
        check_folder(out, builds_model=False, inputs=inputs)
    held = load(model)
    saved = held._model

    def read(study: Study) -> tuple[Labelled, CheckKind, list[Message]]:
        told = saved.with_study(study)
        table = reading.read_table(source, told.study) if told.encoder.extensible else None
        found = reader_for(told, patients).labelled(
            source if table is None else table, outcome, event
        )
        answers = answers_about(source, told)
        earlier = recognise(told, held._rosters, found, table, answers, learning=False)
        found, kind, said = _unseen(found, earlier)
        ask_about_reversal(told, found, answers)
        return found, kind, said

    (labelled, kind, said), study, accepted = answered(
        read, reading.load_study(study), accept=accept
    )
    model = saved.with_study(study)
    performance: list[Performance] = []
    findings, cautions, sections = [], [], []
    for name, values in labelled.outcomes.items():
        risks = model.risks(labelled.prepared, name)
        scored = Scored.of(values, risks, cutoff or model.cutoff(name))
        found = assess(name, scored, kind)
        label, suffix = model.study.label(name), f"_{name}" if performance else ""
        performance.append(found)
        findings += verdict.findings(found, model.study.labels(name))
        cautions += [*said, *verdict.cautions(found)]
        sections.append(performance_section(found, label, suffix))
    details: dict[str, Any] = {}
    if model.pooled:
        from bayeside.evidence.literature.report.score import validation_extras

        values = labelled.outcomes[model.target().name]
        _, bands, details = validation_extras(model, labelled.prepared, values, seed)
        sections.append(bands)
    cautions += case_mix_cautions(model, labelled.prepared)
    cautions += [*coverage_cautions(model, labelled.prepared), *model.cautions]
    coverage = coverage_table(model, labelled.prepared)
    sections.append(Section("The data", [Bullets(labelled.notes), coverage]))

    subject = model.study.title or model.study.labels(performance[0].outcome)
    title = Message("workflows.validation_title", subject=subject)
    findings += model.encoder.scope()
    opening = Verdict([*findings, built_from(model)], list(dict.fromkeys(cautions)))
    report = Report(title, opening, sections, model.study.credit)
    results = Results.of(
        model, report, performance, details=details, built=False, inputs=inputs, language=language
    )
    return results.knowing(*held._rosters).listing(accepted).saved(out, figures)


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
