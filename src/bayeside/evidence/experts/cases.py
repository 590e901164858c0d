"""Hypothetical cases: the experts' verdicts on them, and the model's agreement with those.

This shows whether the model says what the experts think. It is no check on patients.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from bayeside.core.errors import DataError, Problems, refuse
from bayeside.core.messages import Message, Place, listing
from bayeside.core.spelling import NO_WORDS, YES_WORDS
from bayeside.evidence.experts.answers import columns_by_role, expert_columns, open_sheet, records
from bayeside.evidence.experts.panel import Panel, count_of
from bayeside.model import RiskModel
from bayeside.reading.names import Names
from bayeside.reading.opening import Source
from bayeside.reading.table import Table
from bayeside.reading.words import level_key
from bayeside.study import BINARY, Study
from bayeside.study.derived import derive, yes_no
from bayeside.validation.decisions import Confusion, kappa
from bayeside.validation.discrimination import Estimate

SHEETS = ("Cases", "Cas")
_ROLES = {
    "case": ("cas",),
    "round": ("tour",),
    "present": ("factors present", "facteurs présents"),
    "unknown": ("factors unknown", "facteurs inconnus"),
    "out_of": ("sur",),
    "consensus": (),
    "description": (),
}
CUTOFFS = (np.arange(1, 10) / 10).tolist()
EVEN_ODDS = 0.5
# A risk or a mean that equals the cut-off reaches it, whatever rounding did.
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class Cases:
    """Frames with a row per case. NaN is unknown, or not rated."""

    # 1 where a factor is present and 0 where it is absent.
    findings: pd.DataFrame
    # Two rounds with a column per expert, and any consensus that the panel itself reached.
    # A rating is 1 or 0 for yes or no or, where `counted`, a share of such patients.
    first: pd.DataFrame
    second: pd.DataFrame
    consensus: pd.Series
    counted: bool
    notes: tuple[Message, ...] = ()


def read_cases(source: Source, panel: Panel, study: Study | None = None) -> Cases | None:
    """The rated cases of a file, or of its sheet of cases. None if none has been rated."""
    study = study or Study()
    table = open_sheet(source, SHEETS, study, study.file.of_other("cases"))
    columns = columns_by_role(table, _ROLES)
    factors = columns_by_role(table, dict.fromkeys(panel.factors, ()))
    columns = {role: name for role, name in columns.items() if name not in factors.values()}
    # Otherwise a misspelt factor would pass for an expert.
    if "present" not in columns and (absent := [f for f in panel.factors if f not in factors]):
        raise DataError(Message("experts.factors_missing", table.where(), names=listing(absent)))
    experts = expert_columns(table, [*columns.values(), *factors.values()])
    raters = [*experts, *filter(None, [columns.get("consensus")])]
    texts = pd.DataFrame({name: table.text(name) for name in raters}, table.index)
    if texts.isna().all(axis=None):
        return None
    if not factors and not table.text(columns["present"], gap_words=False).count():
        raise DataError(Message("experts.no_factors_listed", table.where(columns["present"])))
    problems = Problems()
    findings = _findings(table, columns, factors, panel, problems)
    ratings = pd.DataFrame(np.nan, table.index, raters)
    keys = []
    for row, cells in records(table, columns):
        case = level_key(cells.get("case") or f"row {row}")
        keys.append((case, level_key(cells.get("round") or "1")))
        if keys[-1][1] not in ("1", "2"):
            problems.add(Message("experts.round_range", table.where(columns["round"], row)))
        for rater, text in texts.loc[row].dropna().items():
            out_of = None if rater == columns.get("consensus") else cells.get("out_of")
            with problems.gather():
                ratings.loc[row, rater] = _rating(table.where(rater, row), text, out_of, panel)
    index = pd.MultiIndex.from_tuples(keys, names=["case", "round"])
    for row, (case, round_number), repeated in zip(
        table.index, keys, index.duplicated(), strict=True
    ):
        if repeated:
            problems.add(
                Message(
                    "experts.repeated_case", table.where(row=row), case=case, round=round_number
                )
            )
    problems.refuse()

    ratings = ratings.set_axis(index)
    listed = [columns[role] for role in ("present", "unknown") if role in columns]
    described = _described(table, findings.set_axis(index), ratings, [*factors.values(), *listed])
    ratings = ratings.dropna(how="all")
    cases = ratings.index.unique("case")
    first, second = (
        ratings[ratings.index.get_level_values("round") == round_number]
        .droplevel("round")
        .reindex(cases)
        for round_number in "12"
    )
    agreed = pd.Series(np.nan, cases)
    if "consensus" in columns:
        agreed = second[columns["consensus"]].fillna(first[columns["consensus"]])
    experts = [name for name in experts if ratings[name].count()]
    return Cases(
        described.reindex(cases),
        first[experts],
        second[experts],
        agreed,
        "out_of" in columns,
        table.notes,
    )


def _rating(place: Place, text: str, out_of: str | None, panel: Panel) -> float:
    if out_of is not None:
        total = count_of(out_of)
        if not total or (count := count_of(text, total)) is None:
            raise DataError(Message("experts.bad_rating", place, text=text, out_of=out_of))
        return count / total
    if level_key(text) in YES_WORDS | {level_key(panel.outcome)}:
        return 1.0
    if level_key(text) in NO_WORDS | {level_key(panel.otherwise)}:
        return 0.0
    raise DataError(Message("experts.not_yes_no", place, text=text))


def _findings(
    table: Table,
    columns: Mapping[str, str],
    factors: Mapping[str, str],
    panel: Panel,
    problems: Problems,
) -> pd.DataFrame:
    """Each row's factors. Where cases list their factors, those not listed are absent."""
    found = pd.DataFrame(0.0, table.index, list(panel.factors))
    for factor, column in factors.items():
        with problems.gather():
            codes = table.categories(column, BINARY).cat.codes
            found[factor] = codes.where(codes >= 0)
    meanings = {label: name for name, label in panel.labels.items() if name in panel.factors}
    meanings |= {name: name for name in panel.factors}
    names = Names(meanings)
    for role, value in (("present", 1.0), ("unknown", np.nan)):
        if role not in columns:
            continue
        for row, text in table.text(columns[role], gap_words=False).dropna().items():
            for part in _parts(text if names.find(text) else text.removesuffix("."), names):
                listed = [names.find(part)] if names.find(part) else map(names.find, part.split())
                chosen = [meanings.get(name or "") for name in listed]
                if None not in chosen:
                    found.loc[row, chosen] = value
                elif level_key(part) not in ("none", "aucun", "-"):
                    place, known = table.where(columns[role], row), listing(panel.factors, 12)
                    problems.add(
                        Message("experts.unknown_factor", place, text=part.strip(), factors=known)
                    )
    return found


def _parts(text: str, names: Names) -> Iterator[str]:
    """The items of a list, taking the longest name first, since a name may hold a comma."""
    while text := text.lstrip(",;+ "):
        ends = [found.start() for found in re.finditer("[,;+]|$", text)]
        end = max((end for end in ends if names.find(text[:end])), default=ends[0])
        yield text[:end]
        text = text[end:]


def _described(
    table: Table, findings: pd.DataFrame, ratings: pd.DataFrame, describing: list[str]
) -> pd.DataFrame:
    """One row per case. Its second round may leave the findings out, but not change them."""
    blank = np.all([table.text(name).isna() for name in describing], axis=0)
    cases, rounds = (findings.index.get_level_values(level) for level in ("case", "round"))
    repeated = (rounds == "2") & cases.isin(cases[rounds == "1"])
    described = findings[~repeated].droplevel("round")
    undescribed = (rounds == "2") & ~repeated & blank & ratings.notna().any(axis=1)
    faults = [("experts.undescribed_case", at) for at in np.flatnonzero(undescribed)]
    for at in np.flatnonzero(repeated & ~blank):
        if not findings.iloc[at].equals(described.loc[cases[at]]):
            faults.append(("experts.changed_case", at))
    refuse(Message(code, table.where(row=table.index[at]), case=cases[at]) for code, at in faults)
    return described


@dataclass(frozen=True, eq=False)
class CaseCheck:
    cutoff: float
    # A row per case: `risk`, the experts' `mean_rating`, and `consensus` (NaN for a tie).
    cases: pd.DataFrame
    confusion: Confusion
    # Counts and measures at each cut-off, all against the same consensus.
    cutoffs: pd.DataFrame
    # A row per pair of raters, of the `kind` "within", "between" or "model".
    kappas: pd.DataFrame

    @property
    def measures(self) -> dict[str, Estimate]:
        return _measures(self.confusion)

    @property
    def judged(self) -> int:
        return int(self.cases["consensus"].count())

    @property
    def events(self) -> int:
        return self.confusion.tp + self.confusion.fn

    @property
    def constant_accuracy(self) -> float:
        """What always giving the commoner verdict would score."""
        return max(self.events, self.judged - self.events) / self.judged

    def mean_kappa(self, kind: str) -> float:
        return float(self.kappas.loc[self.kappas["kind"] == kind, "kappa"].mean())


def check_cases(model: RiskModel, cases: Cases) -> CaseCheck:
    """Compare at the panel's cut-off, or at even odds. No cut-off is tuned on the cases."""
    cutoff = model.target().cutoff or EVEN_ODDS
    typed = pd.DataFrame({name: yes_no(v.to_numpy(float)) for name, v in cases.findings.items()})
    risk = pd.Series(model.risks(derive(typed, model.study)), cases.findings.index)
    latest = cases.second.fillna(cases.first)
    mean = latest.mean(axis=1).astype(float)
    agreed = _reaches(mean, cutoff if cases.counted else EVEN_ODDS)
    consensus = cases.consensus.fillna(agreed if cases.counted else agreed.mask(mean == EVEN_ODDS))
    if not consensus.count():
        raise DataError(Message("experts.all_tied"))

    rows = []
    for value in sorted({*CUTOFFS, cutoff}):
        counts = _confusion(consensus, _reaches(risk, value))
        rows.append({"cutoff": value, **asdict(counts), **_flat(_measures(counts))})
    first, second, final = (
        {name: _reaches(ratings[name], cutoff) for name in ratings}
        for ratings in (cases.first, cases.second, latest)
    )
    flagged = _reaches(risk, cutoff)
    pairs = [
        *(("within", name, name, first[name], second[name]) for name in final),
        *(("between", a, b, final[a], final[b]) for a, b in combinations(final, 2)),
        *(("model", name, "model", final[name], flagged) for name in final),
    ]
    kappas = [
        (kind, a, b, both, *asdict(kappa(_confusion(one, other))).values())
        for kind, a, b, one, other in pairs
        if (both := int((one + other).count()))
    ]
    return CaseCheck(
        cutoff,
        pd.DataFrame({"risk": risk, "mean_rating": mean, "consensus": consensus}),
        _confusion(consensus, flagged),
        pd.DataFrame(rows),
        pd.DataFrame(kappas, columns=["kind", "rater", "other", "cases", "kappa", "low", "high"]),
    )


def _reaches(values: pd.Series, cutoff: float) -> pd.Series:
    return (values >= cutoff - _ROUNDING).astype(float).where(values.notna())


def _confusion(reference: pd.Series, verdicts: pd.Series) -> Confusion:
    one, other = reference.to_numpy(float), verdicts.to_numpy(float)
    both = np.isfinite(one + other)
    return Confusion.of(one[both], other[both] == 1)


def _measures(counts: Confusion) -> dict[str, Estimate]:
    shares = {name: found for name, found in counts.metrics().items() if name != "f1"}
    return shares | {"kappa": kappa(counts)}


def _flat(measures: dict[str, Estimate]) -> dict[str, float]:
    return {
        name + suffix: value
        for name, found in measures.items()
        for suffix, value in (("", found.value), ("_low", found.low), ("_high", found.high))
    }
