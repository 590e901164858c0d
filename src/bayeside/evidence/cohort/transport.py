"""Whether a cohort's model carries over: to a site that it has not seen, or to a held-out part."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayeside.core.messages import Message
from bayeside.evidence.cohort.analysis import Analysis
from bayeside.evidence.cohort.design import HELD
from bayeside.evidence.cohort.enrolment import Enrolment
from bayeside.evidence.cohort.heterogeneity import Differences, effects_by_site, rules_by_site
from bayeside.fitting.screening import FEWEST_EVENTS
from bayeside.model.sites import SITE
from bayeside.validation.performance import Performance, assess
from bayeside.validation.resampling import Scored, cross_validate
from bayeside.validation.sites import BySite, by_site, site_folds


@dataclass(frozen=True, eq=False)
class Contrast:
    """What differs between the sites, or between the two parts."""

    # By outcome.
    effects: Mapping[str, Differences]
    rules: Differences | None
    # By rule, its two findings.
    findings: Mapping[str, tuple[str, str]]

    def summary(self) -> dict[str, Any]:
        effects = {name: list(each.differing["term"]) for name, each in self.effects.items()}
        return {
            "effects": effects,
            "rules": list(self.rules.differing["term"]) if self.rules else [],
        }


@dataclass(frozen=True, eq=False)
class Transport:
    """Mappings are by outcome, and empty where the study has no such design."""

    left_out: Mapping[str, BySite]
    between_sites: Contrast | None
    held_out: Mapping[str, Performance]
    between_parts: Contrast | None

    def summary(self) -> dict[str, Any]:
        """The entries for `results.json`."""
        entries = {
            "leave_one_site_out": {name: each.summary() for name, each in self.left_out.items()},
            "differing_between_sites": self.between_sites and self.between_sites.summary(),
            "holdout": {name: each.summary() for name, each in self.held_out.items()},
            "differing_between_parts": self.between_parts and self.between_parts.summary(),
        }
        return {key: value for key, value in entries.items() if value}


def transport(analysis: Analysis, *, jobs: int, model_only: bool = False) -> Transport:
    """With `model_only`, only a held-out part is scored."""
    enrolment, model, names = analysis.enrolment, analysis.model, list(analysis.outcomes)
    frame, left_out, held_out = enrolment.frame, {}, {}
    between_sites = between_parts = None
    if SITE in frame and frame[SITE].nunique() > 1 and not model_only:
        sites = pd.Categorical(frame[SITE])
        left_out = _leaving_sites_out(enrolment, sites, jobs)
        between_sites = _contrast(analysis, enrolment, sites)
    if held := enrolment.held_out:
        for name, outcome in replace(
            enrolment, frame=held.frame, group=held.group
        ).outcomes.items():
            if name in names and outcome.observed.any():
                cutoff = analysis.outcomes[name].performance.cutoff
                scored = Scored.of(outcome, model.risks(held.frame, name), cutoff)
                held_out[name] = assess(name, scored, "held-out")
        both, group = pd.concat([frame, held.frame]), np.append(enrolment.group, held.group)
        parts = pd.Categorical.from_codes(both[HELD].astype(int), ["built", "held_out"])
        between_parts = _contrast(analysis, replace(enrolment, frame=both, group=group), parts)
    return Transport(left_out, between_sites, held_out, between_parts)


def _leaving_sites_out(enrolment: Enrolment, sites: pd.Categorical, jobs: int) -> dict[str, BySite]:
    """Internal-external cross-validation. Royston, Parmar and Sylvester (2004), Stat Med 23:907."""
    folds, outcomes = site_folds(sites.codes, enrolment.group), enrolment.outcomes
    # A site without which hardly any events would be left cannot be left out.
    kept = [
        fold
        for fold in np.unique(folds)
        if all(min(each[folds != fold].counts) >= FEWEST_EVENTS for each in outcomes.values())
    ]
    if len(kept) < 2:
        return {}
    scored = cross_validate(
        enrolment.recipe.scorer,
        enrolment.frame,
        outcomes,
        folds[None],
        jobs=jobs,
        label=Message("cohort.stage.sites"),
    )
    judged = pd.Categorical.from_codes(
        np.where(np.isin(folds, kept), sites.codes, -1), sites.categories
    )
    return {name: found for name in outcomes if (found := by_site(scored[name], judged))}


def _contrast(analysis: Analysis, patients: Enrolment, parts: pd.Categorical) -> Contrast:
    model, frame = analysis.model, patients.frame
    effects = {
        name: found
        for name in analysis.outcomes
        if name in model.network.additive
        # Odds ratios need no correcting for the sampling of cases and controls.
        and (
            found := effects_by_site(model, frame, name, patients.outcomes[name].weighted(1), parts)
        )
    }
    return Contrast(effects, *rules_by_site(analysis.associations, frame, parts))
