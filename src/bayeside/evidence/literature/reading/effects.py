"""A table of published results: one row per study and factor."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayeside.core.errors import DataError, LimitError, Problems, refuse
from bayeside.core.messages import Message, Place, listing
from bayeside.core.questions import Choice, OpenQuestions, Question, ask_first
from bayeside.core.spelling import NO_WORDS
from bayeside.evidence.literature.options import LiteratureOptions
from bayeside.evidence.literature.reading import columns as layout
from bayeside.evidence.literature.reading import factors as effect_factors
from bayeside.evidence.literature.reading.effect_sizes import effect_size
from bayeside.evidence.literature.reading.factors import UNDECLARED, is_per_unit, key
from bayeside.evidence.literature.reading.references import states_of
from bayeside.evidence.literature.reading.rows import leaving_out, names_summary, sums_the_others
from bayeside.reading.opening import Source
from bayeside.reading.table import Table
from bayeside.study import YES, Study

MOST_ROWS = 20_000
MOST_RATIOS = 200
_NUMBERS = sorted({role for form in layout.FORMS for role in form} | {"tau", "baseline_risk"})
_CRUDE = {*NO_WORDS, "", "none", "crude", "unadjusted", "univariable", "univariate", "na", "-"}
_NOT_REPORTED = ("NR", "not reported", "NE", "not estimable")


@dataclass(frozen=True)
class PublishedRatio:
    """One published odds ratio. It has no study if it is already pooled."""

    row: Any
    study: str | None
    factor: str
    level: str
    log_or: float
    se: float
    counts: tuple[float, ...] = ()
    adjusted: bool = False
    # The standard deviation between the studies behind a ratio that is already pooled.
    tau: float | None = None

    @property
    def term(self) -> str:
        return term_name(self.factor, self.level)


@dataclass(frozen=True, eq=False)
class Effects:
    """The usable results of a table, and each factor's states with the reference first."""

    results: tuple[PublishedRatio, ...]
    states: Mapping[str, tuple[str, ...]]
    # Results that say nothing of a ratio, but whose counts still show how common a factor is.
    uninformative: tuple[PublishedRatio, ...]
    outcome: str | None
    rows: int
    blank: int
    notes: tuple[Message, ...]


def term_name(factor: str, level: str) -> str:
    """What one pooled ratio is called."""
    return factor if level == YES else f"{factor}: {level}"


def read_effects(source: Source, study: Study) -> Effects:
    """Read a table of studies, or raise all of its problems."""
    table = layout.open_studies(source, study)
    place, count = table.where(), len(table)
    if count > MOST_ROWS:
        raise LimitError(Message("literature.too_many_rows", place, count=count, limit=MOST_ROWS))
    rows, columns, problems = count + table.excluded, layout.find_columns(table), Problems()
    layout.note_unused(table, columns)
    table, outcome = _of_one_outcome(table, columns)
    table, subjects = _of_used_factors(table, columns, problems)
    problems.refuse()
    questions: list[Question] = []
    found, blank = _results(table, columns, subjects, questions)
    found = _without_totals(found, table)
    questions += _repeats(found, table)
    results = [result for result in found if math.isfinite(result.se)]
    if len({result.term for result in results}) > MOST_RATIOS:
        raise LimitError(Message("literature.too_many_ratios", place, limit=MOST_RATIOS))
    states = _states(table, columns, results, questions)
    refuse(each.message for each in questions if not all(q.choices for q in questions))
    if questions:
        ask_first(*questions)
    if not results:
        raise DataError(Message("literature.no_results", table.where(), notes=table.notes))
    if lost := sorted({name for name, _ in subjects if name} - states.keys()):
        table.note(Message("literature.factors_without_results", factors=listing(lost, 30)))
    empty = tuple(result for result in found if not math.isfinite(result.se))
    return Effects(tuple(results), states, empty, outcome, rows, blank, table.notes)


def _texts(table: Table, columns: Mapping[str, str], role: str) -> list[str]:
    if role not in columns:
        return [""] * len(table)
    return table.text(columns[role], gap_words=False).fillna("").tolist()


def _of_one_outcome(table: Table, columns: Mapping[str, str]) -> tuple[Table, str | None]:
    options = LiteratureOptions.of(table.study)
    written = effect_factors.usual_spellings(_texts(table, columns, "outcome"))
    outcomes = sorted(set(written) - {""})
    if len(outcomes) <= 1 and not (outcomes and options.outcome_written_as):
        return table, next(iter(outcomes), None)
    wanted = {key(text) for text in options.outcome_written_as or [options.outcome or ""]} - {""}
    kept = [i for i, text in enumerate(written) if key(text) in wanted]
    if not kept:
        place = table.where(columns["outcome"])
        if options.outcome_written_as:
            raise DataError(
                Message(
                    "literature.outcome_absent",
                    place,
                    wanted=options.outcome_written_as,
                    outcomes=listing(outcomes),
                )
            )
        choices = [
            Choice(
                Message("literature.choice.outcome", outcome=text),
                {"literature": {"outcome_written_as": [text]}},
            )
            for text in outcomes
        ]
        same = Choice(
            Message("literature.choice.one_outcome"),
            {"literature": {"outcome_written_as": outcomes}},
        )
        what = Message("literature.several_outcomes", place, outcomes=listing(outcomes))
        ask_first(Question(what, (*choices, same)))
    if others := len(table) - len(kept):
        table.note(Message("literature.other_outcomes", count=others))
    return table.take(np.array(kept)), written[kept[0]]


def _of_used_factors(
    table: Table, columns: Mapping[str, str], problems: Problems
) -> tuple[Table, list[tuple[str, str]]]:
    options = LiteratureOptions.of(table.study)
    factors = _texts(table, columns, "factor")
    if "factor" not in columns:
        factors = [options.factor or next(iter(options.factors))] * len(table)
    subjects = effect_factors.subjects(factors, _texts(table, columns, "level"), options)
    problems.found += effect_factors.misnamed(options, (n for n, _ in subjects), table.where())
    used = {"", *map(key, options.use)}
    kept = [i for i, (name, _) in enumerate(subjects) if not options.use or key(name) in used]
    if not kept:
        problems.refuse()
    if others := len(table) - len(kept):
        table.note(Message("literature.other_factors", count=others))
        table = table.take(np.array(kept))
    return table, [subjects[i] for i in kept]


def _results(
    table: Table,
    columns: Mapping[str, str],
    subjects: list[tuple[str, str]],
    questions: list[Question],
) -> tuple[list[PublishedRatio], int]:
    numbers, declared = _numbers(table, columns), LiteratureOptions.of(table.study).factors
    studies, adjusted = _texts(table, columns, "study"), _texts(table, columns, "adjusted")
    measures, named = _measures(table, columns, numbers), any(studies)
    results, remarks = [], defaultdict(list)
    blank = "literature.rows.blank"
    for i, (row, (factor, level)) in enumerate(zip(table.index.tolist(), subjects, strict=True)):
        if is_per_unit(level) or (is_per_unit(factor) and factor not in declared):
            remarks["literature.rows.per_unit"].append(row)
            continue
        cells = {role: values[i] for role, values in numbers.items() if not math.isnan(values[i])}
        try:
            size = effect_size(cells, measures[i])
            if size is None and measures[i] != "odds ratio" and {"lo", "hi"} <= cells.keys():
                measure = layout.measure_words(measures[i])
                raise DataError(Message("literature.fault.not_odds_ratio", measure=measure))
            if cells.get("tau", 0) < 0:
                raise DataError(Message("literature.fault.negative_tau"))
        except DataError as error:
            place = table.where(row=row)
            questions.append(
                _faulty(Message("literature.bad_result", place, fault=error.messages), row)
            )
            continue
        if size is None:
            remarks[blank].append(row)
        elif not factor:
            questions.append(
                _faulty(
                    Message("literature.empty_factor", table.where(columns["factor"], row)), row
                )
            )
        elif named and not studies[i]:
            questions.append(
                _faulty(Message("literature.empty_study", table.where(columns["study"], row)), row)
            )
        else:
            remarks[size.remark].append(row)
            study = studies[i] if named and not names_summary(studies[i]) else None
            allowed = key(adjusted[i]) not in _CRUDE and not size.counted
            figures = size.log_or, size.se, size.counts, allowed, cells.get("tau")
            results.append(PublishedRatio(row, study, factor, level, *figures))
    for remark, rows in remarks.items():
        if remark:
            table.note(Message(remark, count=len(rows), rows=listing(rows)))
    return results, len(remarks[blank])


def _faulty(fault: Message, *rows: Any) -> Question:
    """Each choice leaves out one of the rows. None is suggested, since the paper may mend it."""
    place = fault.place or Place("")
    return Question(fault, tuple(choice for row in rows for choice in leaving_out(place, [row])))


def _numbers(table: Table, columns: Mapping[str, str]) -> dict[str, list[float]]:
    table = replace(table, study=table.study.model_copy(update={"missing": _NOT_REPORTED}))
    numbers, problems = {}, Problems()
    for role in (role for role in _NUMBERS if role in columns):
        with problems.gather():
            numbers[role] = table.numbers(columns[role]).tolist()
    problems.refuse()
    if "baseline_risk" in numbers:
        texts = _texts(table, columns, "baseline_risk")
        risks = zip(numbers["baseline_risk"], texts, strict=True)
        numbers["baseline_risk"] = [risk / 100 if "%" in text else risk for risk, text in risks]
    return numbers


def _measures(
    table: Table, columns: Mapping[str, str], numbers: Mapping[str, list[float]]
) -> list[str]:
    """What kind of ratio each row holds, as its cell or else the file's headings say."""
    usual = [layout.measure_headed(table, columns)] * len(table)
    for name, kind in layout.other_ratios(table, columns).items():
        for i in np.flatnonzero(table.cells(name).codes >= 0):
            if all(math.isnan(numbers[role][i]) for role in ("or", "log_or") if role in numbers):
                usual[i] = kind
    written = _texts(table, columns, "measure")
    return [
        layout.measure_named(text) or text or kind
        for text, kind in zip(written, usual, strict=True)
    ]


def _by_term(results: Sequence[PublishedRatio]) -> dict[str, list[PublishedRatio]]:
    by_term = defaultdict(list)
    for result in results:
        by_term[result.term].append(result)
    return by_term


def _without_totals(results: Sequence[PublishedRatio], table: Table) -> list[PublishedRatio]:
    """Beside its studies, their pooled ratio would count their patients twice."""
    totals = set()
    for group in _by_term(results).values():
        if studies := [result for result in group if result.study]:
            totals |= {id(result) for result in group if not result.study}
            sums = sums_the_others([result.counts for result in studies])
            totals |= {id(result) for result, total in zip(studies, sums, strict=True) if total}
    if rows := [result.row for result in results if id(result) in totals]:
        table.note(Message("literature.rows.totals", count=len(rows), rows=listing(rows)))
    return [result for result in results if id(result) not in totals]


def _repeats(results: Sequence[PublishedRatio], table: Table) -> Iterator[Question]:
    for term, group in _by_term(results).items():
        first: dict[str, PublishedRatio] = {}
        for result in group:
            if (earlier := first.setdefault(key(result.study or ""), result)) is result:
                continue
            code = "literature.repeated_study" if result.study else "literature.repeated_pooled"
            place = table.where(row=result.row)
            what = Message(code, place, study=result.study, term=term, row=earlier.row)
            yield _faulty(what, result.row, earlier.row)


def _states(
    table: Table,
    columns: Mapping[str, str],
    results: Sequence[PublishedRatio],
    questions: list[Question],
) -> dict[str, tuple[str, ...]]:
    written = dict(zip(table.index, _texts(table, columns, "reference_level"), strict=True))
    levels: dict[str, dict[str, list[Any]]] = defaultdict(dict)
    references: dict[str, dict[str, list[Any]]] = defaultdict(dict)
    for result in results:
        levels[result.factor].setdefault(result.level, []).append(result.row)
        if text := written[result.row]:
            references[result.factor].setdefault(text, []).append(result.row)
    states, place = {}, table.where()
    for name, found in levels.items():
        declared = LiteratureOptions.of(table.study).factors.get(name, UNDECLARED)
        try:
            states[name] = states_of(name, found, references[name], declared, place)
        except OpenQuestions as doubt:
            questions += doubt.questions
    return states
