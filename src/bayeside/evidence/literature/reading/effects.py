"""A table of published results: one row per study and factor."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayeside.core.errors import DataError, LimitError, Problems, refuse
from bayeside.core.messages import Message, listing
from bayeside.core.spelling import NO_WORDS
from bayeside.evidence.literature.options import LiteratureOptions
from bayeside.evidence.literature.reading import columns as layout
from bayeside.evidence.literature.reading import factors as effect_factors
from bayeside.evidence.literature.reading.effect_sizes import effect_size
from bayeside.evidence.literature.reading.factors import UNDECLARED, is_per_unit, key
from bayeside.reading.opening import Source
from bayeside.reading.table import Table
from bayeside.study import YES, Study

MOST_ROWS = 20_000
MOST_RATIOS = 200
_NUMBERS = sorted({role for form in layout.FORMS for role in form} | {"tau", "baseline_risk"})
_SUMMARIES = {"pooled", "overall", "total", "summary", "combined", "meta analysis"}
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
    found, blank = _results(table, columns, subjects, problems)
    results = [result for result in found if math.isfinite(result.se)]
    refuse([*problems.found, *_repeats(found, table)])
    if not results:
        raise DataError(Message("literature.no_results", table.where(), notes=table.notes))
    if len({result.term for result in results}) > MOST_RATIOS:
        raise LimitError(Message("literature.too_many_ratios", place, limit=MOST_RATIOS))
    states = _states(table, columns, results)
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
        raise DataError(Message("literature.several_outcomes", place, outcomes=listing(outcomes)))
    if others := len(table) - len(kept):
        table.note(Message("literature.other_outcomes", count=others))
    return table.take(np.array(kept)), written[kept[0]]


def _of_used_factors(
    table: Table, columns: Mapping[str, str], problems: Problems
) -> tuple[Table, list[tuple[str, str]]]:
    options = LiteratureOptions.of(table.study)
    factors = _texts(table, columns, "factor")
    if "factor" not in columns:
        if len(options.factors) != 1:
            found = listing(table.columns, 30)
            raise DataError(Message("literature.no_factor_column", table.where(), columns=found))
        factors = list(options.factors) * len(table)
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
    table: Table, columns: Mapping[str, str], subjects: list[tuple[str, str]], problems: Problems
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
            problems.add(Message("literature.bad_result", place, fault=error.messages))
            continue
        if size is None:
            remarks[blank].append(row)
        elif not factor:
            problems.add(Message("literature.empty_factor", table.where(columns["factor"], row)))
        elif named and not studies[i]:
            problems.add(Message("literature.empty_study", table.where(columns["study"], row)))
        else:
            remarks[size.remark].append(row)
            study = studies[i] if named and key(studies[i]) not in _SUMMARIES else None
            allowed = key(adjusted[i]) not in _CRUDE and not size.counted
            figures = size.log_or, size.se, size.counts, allowed, cells.get("tau")
            results.append(PublishedRatio(row, study, factor, level, *figures))
    for remark, rows in remarks.items():
        if remark:
            table.note(Message(remark, count=len(rows), rows=listing(rows)))
    return results, len(remarks[blank])


def _numbers(table: Table, columns: Mapping[str, str]) -> dict[str, list[float]]:
    table = replace(table, study=table.study.model_copy(update={"missing": _NOT_REPORTED}))
    numbers, problems = {}, Problems()
    for role in (role for role in _NUMBERS if role in columns):
        with problems.gather():
            numbers[role] = table.numbers(columns[role]).tolist()
    problems.refuse()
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


def _repeats(results: Sequence[PublishedRatio], table: Table) -> Iterator[Message]:
    by_term: dict[str, list[PublishedRatio]] = defaultdict(list)
    for result in results:
        by_term[result.term].append(result)
    for term, group in by_term.items():
        first: dict[str, PublishedRatio] = {}
        for result in group:
            place = table.where(row=result.row)
            if result.study is None and len(group) > 1:
                others = listing([other.row for other in group if other is not result], 5)
                yield Message("literature.pooled_and_studies", place, term=term, others=others)
                break
            if (earlier := first.setdefault(key(result.study or ""), result)) is not result:
                study, row = result.study, earlier.row
                yield Message("literature.repeated_study", place, study=study, term=term, row=row)


def _states(
    table: Table, columns: Mapping[str, str], results: Sequence[PublishedRatio]
) -> dict[str, tuple[str, ...]]:
    written = dict(zip(table.index, _texts(table, columns, "reference_level"), strict=True))
    levels: dict[str, list[str]] = defaultdict(list)
    references: dict[str, dict[str, list[object]]] = defaultdict(dict)
    for result in results:
        levels[result.factor].append(result.level)
        if text := written[result.row]:
            references[result.factor].setdefault(text, []).append(result.row)
    states, problems = {}, Problems()
    for name, found in levels.items():
        declared = LiteratureOptions.of(table.study).factors.get(name, UNDECLARED)
        try:
            states[name] = effect_factors.states_of(name, found, references[name], declared)
        except DataError as error:
            problems.add(Message("literature.bad_factor", table.where(), fault=error.messages))
    problems.refuse()
    return states
