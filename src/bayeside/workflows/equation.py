"""From a published equation or points score to a model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from bayeside import reading
from bayeside.core import parallel, progress
from bayeside.core.errors import DataError
from bayeside.core.files import StrPath, check_folder
from bayeside.core.messages import Language, Message, listing
from bayeside.evidence.equation import distributions
from bayeside.evidence.equation.building import at_prevalence, build
from bayeside.evidence.equation.cautions import cautions_of
from bayeside.evidence.equation.example import check_example
from bayeside.evidence.equation.options import EquationOptions
from bayeside.evidence.equation.reading import Published, read_equation
from bayeside.evidence.equation.report import equation_report
from bayeside.model import RiskModel
from bayeside.model.outcome import Labelled
from bayeside.reading.names import study_names
from bayeside.report.formatting import risk_figure
from bayeside.study import Study
from bayeside.validation.performance import assess
from bayeside.validation.resampling import Scored
from bayeside.workflows.answering import answered
from bayeside.workflows.patients import reader_for
from bayeside.workflows.results import Results


class _Read(NamedTuple):
    model: RiskModel
    findings: list[Message]
    # The inputs that the cohort describes, and its patients if it has their outcomes.
    local: tuple[str, ...]
    labelled: Labelled | None


def equation(
    source: reading.Source,
    outcome: str | None = None,
    *,
    cohort: reading.Source | None = None,
    prevalence: float | None = None,
    event: str | None = None,
    study: StrPath | Study | None = None,
    accept: bool = False,
    out: StrPath | None = None,
    seed: int = 0,
    jobs: int = 1,
    quick: bool = False,
    figures: Sequence[str] = (),
    language: Language = "en",
) -> Results:
    """Make a model of a published logistic equation or points score, given as a row per term.

    `cohort`, with one row per patient, shows how the inputs are spread, so that a missing one can
    be averaged over. If it has a column named as the `outcome`, the equation is also checked on it.
    `prevalence` sets the baseline, so that the average risk is that share.
    Nothing is resampled, so `seed`, `jobs` and `quick` change nothing.
    """
    inputs = (source, study, cohort)
    if prevalence is not None and not 0 < prevalence < 1:
        raise DataError(Message("equation.prevalence_range", prevalence=prevalence))
    check_folder(out, builds_model=True, inputs=inputs)

    def read(study: Study) -> _Read:
        name = study_names([outcome or study.only_outcome or "outcome"], study)[0]
        for_patients = study.model_copy(update={"file": study.file.of_other("cohort")})
        table = None if cohort is None else reading.read_table(cohort, for_patients)
        with parallel.one_thread():
            return _built(read_equation(source, study, table), name, table, prevalence, event)

    found, _, accepted = answered(read, reading.load_study(study), accept=accept)
    model, labelled, performance = found.model, found.labelled, []
    for name, values in labelled.outcomes.items() if labelled else ():
        assert labelled
        risks = model.risks(labelled.prepared)
        scored = Scored.of(values, risks, model.cutoff(name, risks))
        performance.append(assess(name, scored, "external"))
    notes = labelled.notes if labelled else ()
    report = equation_report(model, found.findings, found.local, performance, notes)
    details = {"required": list(model.target().required)}
    results = Results.of(
        model, report, performance, details=details, inputs=inputs, language=language
    )
    return results.listing(accepted).saved(out, figures)


def _built(
    published: Published,
    outcome: str,
    table: reading.Table | None,
    prevalence: float | None,
    event: str | None,
) -> _Read:
    equation, study = published.equation, published.study.for_model()
    if not published.has_intercept and prevalence is None:
        raise DataError(Message("equation.no_intercept", published.place))
    if any(each.name == outcome for each in equation.predictors):
        raise DataError(Message("equation.outcome_is_input", name=outcome))
    model, local, cautions = build(equation, study, outcome, {}), {}, []
    if table is not None:
        prepared = reader_for(model).prepare(table)
        local = distributions.of_patients(equation.predictors, prepared, study)
        cautions += distributions.unmet_levels(equation.predictors, prepared, study)
        model = build(equation, study, outcome, local)
    findings, example = [], EquationOptions.of(study).example
    if example and published.has_intercept:
        findings.append(check_example(model, example))
    if prevalence is not None:
        if required := model.target().required:
            raise DataError(Message("equation.prevalence_needs_spread", names=listing(required)))
        model = build(at_prevalence(model, prevalence), study, outcome, local)
        cautions.append(Message("equation.baseline_moved", prevalence=risk_figure(prevalence)))
    if not findings:
        findings.append(Message("equation.example.none"))
    history = replace(model.history, provisional_cautions=tuple(cautions))
    model, labelled = (
        replace(model, cautions=(*cautions_of(model), *cautions), history=history),
        None,
    )
    if table is not None and (event or table.find(outcome)):
        labelled = reader_for(model).labelled(table, outcome, event)
    elif table is not None:
        progress.note(Message("equation.cohort_lacks_outcome", table.where(), name=outcome))
    return _Read(model, findings, tuple(local), labelled)
