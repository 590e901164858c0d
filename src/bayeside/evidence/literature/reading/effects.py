"""A table of published results: one row per study and factor."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bayeside.core.errors import DataError, LimitError, Problems
from bayeside.core.messages import counted, listing
from bayeside.core.spelling import NO_WORDS
from bayeside.evidence.literature.options import LiteratureOptions
from bayeside.evidence.literature.reading import factors as effect_factors
from bayeside.evidence.literature.reading.columns import (
    FORMS,
    find_columns,
    measure_headed,
    measure_named,
    note_unused,
    other_ratios,
)
from bayeside.evidence.literature.reading.factors import UNDECLARED, is_per_unit, key
from bayeside.evidence.literature.reading.sizes import effect_size
from bayeside.evidence.literature.reading.table import open_studies
from bayeside.reading.opening import Source
from bayeside.reading.table import Table
from bayeside.study import YES, Study

MOST_RESULTS = 20_000
MOST_RATIOS = 200
_NUMBERS = sorted({role for form in FORMS for role in form} | {"tau", "baseline_risk"})
_SUMMARIES = {"pooled", "overall", "total", "summary", "combined", "meta analysis"}
_CRUDE = {*NO_WORDS, "", "none", "crude", "unadjusted", "univariable", "univariate", "na", "-"}
_NOT_REPORTED = ("NR", "not reported", "NE", "not estimable")
_MEND = "Check it against the paper, or leave it out with [[literature.exclude]] in the study file."


@dataclass(frozen=True)
class Result:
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

    results: tuple[Result, ...]
    states: Mapping[str, tuple[str, ...]]
    # Results that say nothing of a ratio, but whose counts still show how common a factor is.
    uninformative: tuple[Result, ...]
    outcome: str | None
    rows: int
    blank: int
    notes: tuple[str, ...]


def term_name(factor: str, level: str) -> str:
    """What one pooled ratio is called."""
    return factor if level == YES else f"{factor}: {level}"


def read_effects(source: Source, study: Study) -> Effects:
    """Read a table of studies, or raise all of its problems."""
    table = open_studies(source, study)
    if len(table) > MOST_RESULTS:
        raise LimitError(f"{table.name} has {len(table):,} rows; the limit is {MOST_RESULTS:,}.")
    rows, columns, problems = len(table) + table.excluded, find_columns(table), Problems()
    note_unused(table, columns)
    table, outcome = _of_one_outcome(table, columns)
    table, subjects = _of_used_factors(table, columns, problems)
    found, blank = _results(table, columns, subjects, problems)
    results = [result for result in found if math.isfinite(result.se)]
    for problem in _repeats(found):
        problems.add(f"{table.name}, {problem}")
    problems.refuse()
    if not results:
        raise DataError(f"{table.name}: no row has a usable result. {' '.join(table.notes)}")
    if len({result.term for result in results}) > MOST_RATIOS:
        raise LimitError(
            f"{table.name} has more than {MOST_RATIOS} factors and levels, which is the limit. "
            "Choose some with use = [...] under [literature] in the study file."
        )
    states = _states(table, columns, results)
    if lost := sorted({name for name, _ in subjects if name} - states.keys()):
        table.note(f"No usable result, so not in the model: {listing(lost, 30)}.")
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
        raise DataError(
            f"{table.where(columns['outcome'])} has results for {listing(outcomes)}, and a model "
            "has one outcome. Name it with --outcome or, if it goes by several names, list them "
            "as outcome_written_as = [...] under [literature] in the study file."
        )
    if others := len(table) - len(kept):
        table.note(f"Left out {counted(others, 'row')} about other outcomes.")
    return table.take(np.array(kept)), written[kept[0]]


def _of_used_factors(
    table: Table, columns: Mapping[str, str], problems: Problems
) -> tuple[Table, list[tuple[str, str]]]:
    options = LiteratureOptions.of(table.study)
    factors = _texts(table, columns, "factor")
    if "factor" not in columns:
        if len(options.factors) != 1:
            raise DataError(
                f"{table.name} has no column 'factor'. It has {listing(table.columns, 30)}. In the "
                'study file, write factor = "..." under [literature.columns] or, if every row is '
                "about one factor, name it with a line such as [literature.factors.smoking]."
            )
        factors = list(options.factors) * len(table)
    subjects = effect_factors.subjects(factors, _texts(table, columns, "level"), options)
    for problem in effect_factors.misnamed(options, (name for name, _ in subjects), table.name):
        problems.add(problem)
    used = {"", *map(key, options.use)}
    kept = [i for i, (name, _) in enumerate(subjects) if not options.use or key(name) in used]
    if not kept:
        problems.refuse()
    if others := len(table) - len(kept):
        table.note(f"Left out {counted(others, 'row')} about factors that are not in `use`.")
        table = table.take(np.array(kept))
    return table, [subjects[i] for i in kept]


def _results(
    table: Table, columns: Mapping[str, str], subjects: list[tuple[str, str]], problems: Problems
) -> tuple[list[Result], int]:
    numbers, declared = _numbers(table, columns), LiteratureOptions.of(table.study).factors
    studies, adjusted = _texts(table, columns, "study"), _texts(table, columns, "adjusted")
    measures, named = _measures(table, columns, numbers), any(studies)
    results, remarks = [], defaultdict(list)
    blank = "skipped, with a blank or incomplete result"
    for i, (row, (factor, level)) in enumerate(zip(table.index.tolist(), subjects, strict=True)):
        if is_per_unit(level) or (is_per_unit(factor) and factor not in declared):
            remarks[
                "skipped, since a ratio per unit of a measurement is no yes/no factor's"
            ].append(row)
            continue
        cells = {role: values[i] for role, values in numbers.items() if not math.isnan(values[i])}
        try:
            size = effect_size(cells, measures[i])
            if size is None and measures[i] != "odds ratio" and {"lo", "hi"} <= cells.keys():
                raise DataError(f"a {measures[i]} is not an odds ratio")
            if cells.get("tau", 0) < 0:
                raise DataError("tau cannot be negative")
        except DataError as fault:
            problems.add(f"{table.where(row=row)}: {fault}. {_MEND}")
            continue
        if size is None:
            remarks[blank].append(row)
        elif not factor:
            problems.add(f"{table.where(columns['factor'], row)} is empty. Name the factor.")
        elif named and not studies[i]:
            problems.add(
                f"{table.where(columns['study'], row)} is empty. Name the study, or write "
                "'pooled' if this ratio already pools several."
            )
        else:
            remarks[size.remark].append(row)
            study = studies[i] if named and key(studies[i]) not in _SUMMARIES else None
            allowed = key(adjusted[i]) not in _CRUDE and not size.counted
            figures = size.log_or, size.se, size.counts, allowed, cells.get("tau")
            results.append(Result(row, study, factor, level, *figures))
    for remark, rows in remarks.items():
        if remark:
            table.note(f"{counted(len(rows), 'row')} {remark} ({listing(rows)}).")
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
    usual = [measure_headed(table, columns)] * len(table)
    for name, kind in other_ratios(table, columns).items():
        for i in np.flatnonzero(table.cells(name).codes >= 0):
            if all(math.isnan(numbers[role][i]) for role in ("or", "log_or") if role in numbers):
                usual[i] = kind
    written = _texts(table, columns, "measure")
    return [measure_named(text) or text or kind for text, kind in zip(written, usual, strict=True)]


def _repeats(results: Sequence[Result]) -> Iterator[str]:
    by_term: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        by_term[result.term].append(result)
    for term, group in by_term.items():
        first: dict[str, Result] = {}
        for result in group:
            if result.study is None and len(group) > 1:
                others = listing([other.row for other in group if other is not result], 5)
                yield (
                    f"row {result.row}: a ratio with no study counts as already pooled, yet "
                    f"{term!r} also has row {others}. Keep either the studies or their pooled "
                    'ratio. If a column names the studies, write study = "..." under '
                    "[literature.columns] in the study file."
                )
                break
            if (earlier := first.setdefault(key(result.study or ""), result)) is not result:
                yield (
                    f"row {result.row}: the study {result.study!r} is entered twice for {term!r} "
                    f"(also row {earlier.row}). Keep one row or, if they are different patients, "
                    "give them different study names."
                )


def _states(
    table: Table, columns: Mapping[str, str], results: Sequence[Result]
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
        except DataError as fault:
            problems.add(f"{table.name}: {fault}")
    problems.refuse()
    return states
