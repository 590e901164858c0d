"""The sites' share of an update's sums, which lets hospitals build one model by passing a file.

A batch's Gaussian likelihood is stored as if every baseline were zero, with each site's part of
the intercept's row beside it. That is enough to integrate the baselines out afresh at each update.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.fitting.sites import SiteCodes
from bayeside.model import RiskModel
from bayeside.model.history import SiteSums, UpdateState
from bayeside.model.sites import SITE, Sites


def with_site_sums(state: UpdateState) -> UpdateState:
    """Earlier patients who named no site count as one site."""
    if state.sites is not None:
        return state
    counts = (state.patients,), (state.events,)
    sums = SiteSums(("",), *counts, state.information[:1], state.natural_parameter[:1])
    return replace(state, sites=sums)


def joined(earlier: SiteSums, later: SiteSums) -> tuple[SiteSums, SiteCodes]:
    """Their totals in order of name, and where each of `later`'s sites is among those."""
    names, codes = np.unique([*earlier.names, *later.names], return_inverse=True)
    both, ones = SiteCodes(codes, tuple(names.tolist())), np.ones(len(codes))

    def total(first: object, second: object) -> Floats:
        return both.total(ones, np.concatenate([first, second]))

    sums = SiteSums(
        both.names,
        tuple(total(earlier.patients, later.patients).astype(int).tolist()),
        tuple(total(earlier.events, later.events).astype(int).tolist()),
        total(earlier.information, later.information),
        total(earlier.natural_parameter, later.natural_parameter),
    )
    return sums, both._replace(codes=codes[len(earlier.names) :])


def most_seen_before(model: RiskModel, prepared: pd.DataFrame) -> float:
    """How many of a model's patients could be in a batch, going by the sites that each names."""
    if (own := model.baselines()) is None or SITE not in prepared or prepared[SITE].isna().any():
        return np.inf
    learned = sum(source.size for source in model.sources if source.events is not None)
    elsewhere = ~np.isin(own.names, prepared[SITE].unique().tolist())
    return float(learned - np.dot(own.patients, elsewhere))


def with_room(model: RiskModel, outcome: str, places: list[int]) -> Sites | None:
    """The model's sites, once a weight has been put in before each of `places`."""
    if model.sites is None or (own := model.baselines(outcome)) is None:
        return model.sites
    wider = replace(own, loadings=np.insert(own.loadings, places, 0, axis=1))
    return replace(model.sites, baselines=model.sites.baselines | {outcome: wider})
