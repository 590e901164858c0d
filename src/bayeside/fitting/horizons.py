"""An additive node for each horizon, from one proportional odds fit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats, Integers
from bayeside.core.logistic import expit
from bayeside.fitting.additive import designs
from bayeside.fitting.bases import Basis
from bayeside.fitting.gaps import at_averaged_risks, jensen_offsets
from bayeside.fitting.network_error import with_network_error
from bayeside.fitting.posterior import learn_weights
from bayeside.fitting.proportional_odds import Intervals, ProportionalOdds, time_grid
from bayeside.fitting.sample import Sample
from bayeside.fitting.sites import JointFit, SiteCodes, SiteFit
from bayeside.model.horizons import Baseline
from bayeside.model.outcome import Outcome
from bayeside.network import AdditiveNode, Gaussian
from bayeside.network.tables import Tables
from bayeside.study import BINARY


class HorizonFit(NamedTuple):
    # In the order of the horizons. Their nodes differ only in their intercepts.
    fits: list[SiteFit]
    baseline: Baseline


def horizons_with_sites(
    horizons: Mapping[str, float],
    outcome: Outcome,
    sample: Sample,
    tables: Tables,
    bases: Sequence[Basis],
    site: pd.Series,
) -> HorizonFit:
    """A site shifts the log-odds alike at every time."""
    codes = SiteCodes.of(site[outcome.observed]).codes
    fit_given = partial(fit_horizons, horizons, outcome, sample, tables, bases, sites=codes)
    rough = fit_given().baseline
    rows = Intervals.of(outcome[outcome.observed], np.array(rough.times), sites=codes)
    joint = JointFit.of(bases, sample, tables, site, outcome.observed, rows, np.array(rough.shifts))
    fits, baseline = fit_given(joint.offset)
    completed = [
        joint.completing(fit.node, baseline.shifts_from(time), fit.prevalence)
        for fit, time in zip(fits, horizons.values(), strict=True)
    ]
    return HorizonFit(completed, baseline)


def fit_horizons(
    horizons: Mapping[str, float],
    outcome: Outcome,
    sample: Sample,
    tables: Tables,
    bases: Sequence[Basis],
    offset: Floats | float = 0.0,
    sites: Integers | None = None,
    *,
    intervals: bool = True,
) -> HorizonFit:
    """`horizons` are by the name of their node. `tables` links the sample's variables.

    `offset` is for every row, and `sites` for those that are observed.
    """
    design, masked = designs(bases, sample, tables, outcome.observed, masking=intervals)
    offset = np.broadcast_to(offset, len(outcome))[outcome.observed]
    seen, ends = outcome[outcome.observed], list(horizons.values())
    rows = Intervals.of(seen, time_grid(seen, ends), sites=sites)
    learn = partial(_fitted, horizons, patients=seen.weight, bases=bases, masked=masked)
    given = tables, sample, outcome.observed, design, offset
    found = at_averaged_risks(
        lambda more: learn(ProportionalOdds(design, rows, offset + more), intervals=intervals),
        lambda found: jensen_offsets(found.fits[0].node, *given),
    )
    if not intervals:
        return found
    error = with_network_error(found.fits[0].node, tables, sample).network_error
    fits = [fit._replace(node=replace(fit.node, network_error=error)) for fit in found.fits]
    return found._replace(fits=fits)


def _fitted(
    horizons: Mapping[str, float],
    likelihood: ProportionalOdds,
    patients: Floats,
    bases: Sequence[Basis],
    masked: Floats | None,
    intervals: bool,
) -> HorizonFit:
    design, rows, ends = likelihood.design, likelihood.rows, list(horizons.values())
    times, size = rows.times, design.shape[1]
    weights, posterior = learn_weights(likelihood, patients, bases, masked, intervals)
    kept, score = times <= max(ends), design[:, 1:] @ weights[1:size] + likelihood.offset
    fitted = likelihood.intercepts(weights)[kept]
    intercepts = rows.recalibrated(fitted, score)
    places, terms = np.searchsorted(times, ends).tolist(), tuple(basis.term for basis in bases)
    nodes = []
    for name, at in zip(horizons, places, strict=True):
        # The intercept at a time is the first, plus the gaps up to it.
        picks = np.eye(size, len(weights))
        picks[0, size : size + at] = 1
        moved: Floats = np.eye(size)[0] * (intercepts[at] - fitted[at])
        own = Gaussian(picks @ posterior.mean + moved, picks @ posterior.covariance @ picks.T)
        mode = picks @ weights + moved
        nodes.append(
            AdditiveNode(name, BINARY, terms, mode, (own,), unknown_uncertainty=not intervals)
        )
    risks = (np.average(expit(intercepts[at] + score), weights=patients) for at in places)
    fits = [SiteFit(node, float(risk), None) for node, risk in zip(nodes, risks, strict=True)]
    shifts = intercepts - intercepts[places[0]]
    return HorizonFit(fits, Baseline.of(times[kept], shifts, rows.events[kept]))
