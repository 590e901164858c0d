"""A panel's model against the panel's own verdicts on hypothetical cases.

This shows whether the model says what the experts think. It is no check on patients.
"""

from dataclasses import asdict, dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from bayeside.core.errors import DataError
from bayeside.evidence.experts.cases import Cases
from bayeside.model import RiskModel
from bayeside.study.derived import derive, yes_no
from bayeside.validation.decisions import Confusion, kappa
from bayeside.validation.discrimination import Estimate

CUTOFFS = (np.arange(1, 10) / 10).tolist()
EVEN_ODDS = 0.5
# A risk or a mean that equals the cut-off reaches it, whatever rounding did.
_ROUNDING = 1e-12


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
        raise DataError(
            "The experts are evenly split on every case. Give their joint verdicts in the column "
            "'consensus'."
        )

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
