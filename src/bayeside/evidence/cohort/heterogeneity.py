"""Which effects and rules differ between sites or waves, by Cochran's Q with Holm's correction."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from bayeside.core.arrays import Floats, Integers
from bayeside.core.logistic import Z_95, expit, logit
from bayeside.evidence.cohort.associations import Associations
from bayeside.fitting.sites import SiteCodes
from bayeside.model import RiskModel
from bayeside.model.encoders import code
from bayeside.model.outcome import Outcome
from bayeside.validation.censoring import Weighted
from bayeside.validation.meta_analysis import Estimates, TauPrior, pool
from bayeside.validation.sites import rows_by_site

# A site speaks to an effect if this many have the event, and lack it, and differ in the input.
FEWEST = 5
LEVEL = 0.05
# Weak priors keep a small site's fit finite: on the effect, and on the intercept.
PRECISIONS = np.array([1 / 9, 1 / 25])
STEPS, LONGEST_STEP = 12, 1.5
MOST_RULES, MOST_FREED = 40, 4


class Differences(NamedTuple):
    """Odds ratios, in a row per term and site; and a row per term, the most different first."""

    by_site: pd.DataFrame
    pooled: pd.DataFrame

    @property
    def differing(self) -> pd.DataFrame:
        return self.pooled[self.pooled["adjusted_p"] < LEVEL]


def effects_by_site(
    model: RiskModel, frame: pd.DataFrame, name: str, outcome: Outcome, sites: pd.Categorical
) -> Differences | None:
    """Each input's odds ratio given the others: for two levels, else per standard deviation.

    An input that differs would make those that go with it seem to. So the plainest is given its
    own effect at each site, and the rest are tested again.
    """
    plan, (_, values) = model.plan(name).additive, model.findings(frame, name)
    log_odds, (y, weight) = logit(model.risks(frame, name)), np.zeros((2, len(frame)))
    for _, rows in rows_by_site(sites.codes):
        seen = Weighted.of(outcome[rows])
        y[rows], weight[rows] = seen.y, 0 if seen.carried.any() else seen.effective
    inputs, node = {}, plan.node
    for term, effect, number in zip(node.terms, node.effects, plan.parent_numbers, strict=True):
        rows = np.flatnonzero(~np.isnan(values[number]) & (weight > 0))
        if len(term.basis) < 2 or not len(rows):
            continue
        shape = effect if term.knots is None else term.basis[:, 0]
        x, own = (np.interp(values[number, rows], term.points, each) for each in (shape, effect))
        if len(shape) == 2:
            x = np.interp(values[number, rows], term.points, [0, 1])
        else:
            x = (x - x.mean()) / max(x.std(), 1e-9)
        inputs[term.parent] = rows, x, own
    found: dict[str, pd.DataFrame] = {}
    for _ in range(MOST_FREED + 1):
        for key, (rows, x, own) in inputs.items():
            found[key] = _fits(x, y[rows], weight[rows], log_odds[rows] - own, sites.codes[rows])
        compared = _compared(found, sites)
        terms = compared.differing["term"] if compared else ()
        if (plainest := next((term for term in terms if term in inputs), None)) is None:
            break
        rows, x, own = inputs.pop(plainest)
        fits = found[plainest].set_index("site").reindex(sites.codes[rows])
        log_odds[rows] += np.nan_to_num(fits["intercept"] + fits["log_or"] * x - own)
    return compared


def rules_by_site(
    linked: Associations, frame: pd.DataFrame, sites: pd.Categorical
) -> tuple[Differences | None, Mapping[str, tuple[str, str]]]:
    """The crude odds ratio of each strong rule's two findings; and by term, those findings."""

    def present(finding: str) -> Floats:
        column, state = linked.states[finding]
        codes = code(frame[column.name], column)[0]
        return np.where(codes < 0, np.nan, codes == state)

    found, sides = {}, dict[str, tuple[str, str]]()
    for rule in linked.strong.rules.head(MOST_RULES).itertuples():
        pair = str(rule.antecedent), str(rule.consequent)
        if pair[::-1] in sides.values():
            continue
        x, y = map(present, pair)
        rows, term = ~np.isnan(x + y) & (sites.codes >= 0), " → ".join(pair)
        ones, sides[term] = np.ones(rows.sum()), pair
        found[term] = _fits(x[rows], y[rows], ones, 0 * ones, sites.codes[rows])
    return _compared(found, sites), sides


def _fits(x: Floats, y: Floats, weight: Floats, offset: Floats, codes: Integers) -> pd.DataFrame:
    """A logistic regression on x in each site at once. Sites with too few patients are dropped."""
    numbers, places = np.unique(codes, return_inverse=True)
    sites = SiteCodes(places, ("",) * len(numbers))
    design = np.column_stack([x, np.ones(len(x))])
    products = np.einsum("pi,pj->pij", design, design).reshape(len(x), 4)
    weights = np.zeros((len(numbers), 2))
    for _ in range(STEPS):
        risk = expit(offset + np.einsum("pi,pi->p", design, weights[places]))
        information = sites.total(weight * risk * (1 - risk), products).reshape(-1, 2, 2)
        covariance = np.linalg.inv(information + np.diag(PRECISIONS))
        score = sites.total(weight * (y - risk), design) - PRECISIONS * weights
        step = np.einsum("sij,sj->si", covariance, score)
        weights += step * LONGEST_STEP / np.abs(step).max(1, keepdims=True).clip(LONGEST_STEP)
    sizes, events = np.bincount(places), sites.total(y)
    above = np.bincount(places, x > (sites.total(x) / sizes)[places] + 1e-9)
    enough = np.min([events, sizes - events, above, sizes - above], axis=0) >= FEWEST
    table = {"site": numbers, "log_or": weights[:, 0], "variance": covariance[:, 0, 0]}
    return pd.DataFrame(table).assign(intercept=weights[:, 1])[enough]


def _compared(found: Mapping[str, pd.DataFrame], sites: pd.Categorical) -> Differences | None:
    if not (kept := {term: fits for term, fits in found.items() if len(fits) > 1}):
        return None
    rows, sizes = pd.concat(kept.values()), np.array([len(fits) for fits in kept.values()])
    terms = np.repeat(np.arange(len(kept)), sizes)
    log_or, variance = rows["log_or"].to_numpy(), rows["variance"].to_numpy()
    records = Estimates.vague(list(kept), terms, log_or, variance)
    both, p = pool(records, TauPrior()), chdtrc(sizes - 1, records.q)
    order, adjusted = np.argsort(p), np.empty(len(p))
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    each = log_or[:, None] + np.outer(np.sqrt(variance), [-Z_95, 0, Z_95])
    by_site = {"term": np.array(list(kept))[terms], "site": sites.categories[rows["site"]]}
    pooled = {"term": list(kept), "sites": sizes, **dict(_ratios("", both.beta))}
    pooled |= dict(_ratios("predictive_", both.predictive))
    pooled |= {"tau": both.tau[:, 1].round(2), "p": p, "adjusted_p": adjusted}
    return Differences(
        pd.DataFrame(by_site | dict(_ratios("", each)) | {"weight": both.weights.round(4)}),
        pd.DataFrame(pooled).iloc[order],
    )


def _ratios(prefix: str, quantiles: Floats) -> Iterator[tuple[str, Floats]]:
    for name, at in (("value", 1), ("low", 0), ("high", 2)):
        yield prefix + name, np.exp(quantiles[:, at]).round(3)
