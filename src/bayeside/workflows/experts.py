"""From a panel's answers to a risk model, before there are any patients."""

from collections.abc import Sequence
from typing import Any

from bayeside import reading
from bayeside.core import progress
from bayeside.core.errors import DataError
from bayeside.core.files import StrPath, check_folder
from bayeside.core.messages import Language, Message, listing
from bayeside.evidence.experts import building, pooling
from bayeside.evidence.experts.answers import named_sheet, read_answers
from bayeside.evidence.experts.cases import SHEETS, Cases, check_cases, read_cases
from bayeside.evidence.experts.options import ExpertsOptions
from bayeside.evidence.experts.panel import Panel
from bayeside.evidence.experts.report.assembly import experts_report
from bayeside.evidence.experts.report.cutoffs import cases_summary
from bayeside.evidence.experts.signs import FirstRound, grouped_signs, signs_in_workbook
from bayeside.study import Study
from bayeside.workflows.answering import answered
from bayeside.workflows.results import Results


def experts(
    source: reading.Source,
    *,
    cases: reading.Source | None = None,
    signs: reading.Source | None = None,
    cutoff: float | None = None,
    undiscounted: bool = False,
    study: StrPath | Study | None = None,
    accept: bool = False,
    out: StrPath | None = None,
    seed: int = 0,
    jobs: int = 1,
    quick: bool = False,
    figures: Sequence[str] = (),
    language: Language = "en",
) -> Results:
    """Pool a panel's answers into a model, and compare it with any hypothetical `cases`.

    `signs` is the first round, in which they listed signs and grouped them as factors. `cutoff` is
    the risk, on the panel's own scale, at which it would flag a patient.
    The likelihood ratios are discounted for the overlap between factors, unless `undiscounted`.
    Nothing is resampled, so `seed`, `jobs` and `quick` change nothing.
    """
    inputs = (source, cases, signs, study)
    check_folder(out, builds_model=True, inputs=inputs)

    def read(study: Study) -> tuple[Panel, Cases | None, FirstRound | None]:
        asked = read_answers(source, study)
        first = signs_in_workbook(source, study) if signs is None else grouped_signs(signs, study)
        return asked, _rated_cases(source, cases, asked, study), first

    (asked, rated, first), study, accepted = answered(
        read, reading.load_study(study), accept=accept
    )
    if cutoff is not None:
        if not 0 < cutoff < 1:
            raise DataError(Message("experts.cutoff.range", cutoff=cutoff))
        study = study.patched({"experts": {"cutoff": cutoff}})
    study = building.study_for(asked, study)
    panel = building.usable(asked, study)
    undiscounted = undiscounted or ExpertsOptions.of(study).undiscounted
    model = building.build(panel, study, undiscounted=undiscounted)
    discount = model.sources[0].discount
    notes = [*asked.notes, *(n for part in (rated, first) if part for n in part.notes)]
    notes += _undefined(asked, study)
    for note in notes:
        progress.note(note)

    unused = building.left_out(asked, panel, study)
    summary = _summary(panel) | {"left_out": unused, "discount": discount}
    details: dict[str, Any] = {"experts": summary}
    # The experts rated the cases on their own scale, and chose their cut-off on it.
    check = check_cases(building.build(panel, study, undiscounted=True), rated) if rated else None
    if check:
        details["hypothetical_cases"] = cases_summary(check)
    report = experts_report(model, asked, panel, first, check, notes)
    results = Results.of(model, report, (), details=details, inputs=inputs, language=language)
    return results.listing(accepted).saved(out, figures)


def _rated_cases(
    source: reading.Source, cases: reading.Source | None, panel: Panel, study: Study
) -> Cases | None:
    if cases is None:
        return read_cases(source, panel, study) if named_sheet(source, SHEETS) else None
    if (rated := read_cases(cases, panel, study)) is None:
        raise DataError(Message("experts.no_rated_case"))
    return rated


def _undefined(panel: Panel, study: Study) -> list[Message]:
    """A rule that nothing uses is most likely a factor's name, misspelt."""
    roots = [*panel.factors, panel.outcome, *ExpertsOptions.of(study).merge]
    used = set(roots).union(*map(study.ingredients, roots))
    if idle := [name for name in study.derived if name not in used]:
        return [Message("experts.unused_rules", names=listing(idle))]
    return []


def _summary(panel: Panel) -> dict[str, Any]:
    prior = float(pooling.answers(panel)["pooled"].iloc[0])
    return {
        "outcome": panel.outcome,
        "experts": len(panel.experts),
        "prior": prior,
        "prior_odds": prior / (1 - prior),
        "factors": pooling.likelihood_ratios(panel).set_index("factor").to_dict("index"),
    }
