"""Scores of one family, and measures of dependence. Each uses the rows that have its variables."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import exp, inf, log
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bayeside.core.errors import DataError
from bayeside.core.messages import Message
from bayeside.structure.discrete import Data, Discrete

if TYPE_CHECKING:
    from bayeside.kernels.climbing import Prior


@dataclass(frozen=True)
class IndependenceTest:
    """G², its degrees of freedom with empty rows and columns left out, and its p-value."""

    statistic: float
    df: int
    p: float


def prior_for(score: str, prior_size: float) -> "Prior":
    """A score as the kernels take it."""
    from bayeside.kernels.climbing import prior_of

    if score not in ("bic", "bdeu"):
        raise DataError(Message("structure.unknown_score", score=score))
    if not 0 < prior_size < inf:
        raise DataError(Message("structure.prior_size_range", given=prior_size))
    return prior_of(float(prior_size) if score == "bdeu" else 0.0)


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise DataError(Message("structure.level_range", given=level))


def local_score(
    data: Data,
    node: str,
    parents: Iterable[str] = (),
    score: str = "bic",
    *,
    prior_size: float = 1.0,
) -> float:
    """BIC or BDeu of one node given its parents; higher is better.

    For r states and c parent configurations, BIC is Σ N_jk ln(N_jk / N_j) − c (r − 1) ln(n) / 2.
    BDeu is the log marginal likelihood under Dirichlet(prior_size / (c r)) cells (Heckerman, Geiger
    and Chickering 1995). With gaps, assumed unrelated to the values, it is the node's score alone
    on all its rows, plus what the parents add on the rows that have the whole family.
    """
    from bayeside.kernels.climbing import family_score

    family = (*_names(parents), node)
    return family_score(
        Discrete.of(data).count_cache(*family), len(family), prior_for(score, prior_size)
    )


def g_test(data: Data, x: str, y: str, given: Iterable[str] = ()) -> IndependenceTest:
    """Test `x` against `y` within strata of `given`: G² = 2 Σ O ln(O / E), χ² for large samples."""
    from bayeside.kernels import independence

    names = (*_names(given), x, y)
    statistic, freedom, log_p = independence.g_test(
        Discrete.of(data).count_cache(*names), len(names)
    )
    return IndependenceTest(statistic, freedom, exp(log_p))


def mutual_information(data: Data, target: str) -> pd.Series:
    """Each variable's mutual information with `target`, G² / (2 n ln 2) bits, greatest first."""
    data = Discrete.of(data)
    data.require([target])
    known = dict(zip(data.names, data.codes >= 0, strict=True))
    bits = {}
    for name in data.ranks:
        if name != target:
            rows = max(1, int(np.count_nonzero(known[name] & known[target])))
            bits[name] = g_test(data, name, target).statistic / (2 * rows * log(2))
    series = pd.Series(bits, name="bits", dtype=float).rename_axis("variable")
    return series.sort_values(ascending=False, kind="stable")


def _names(one_or_many: Iterable[str]) -> Iterable[str]:
    return [one_or_many] if isinstance(one_or_many, str) else one_or_many
