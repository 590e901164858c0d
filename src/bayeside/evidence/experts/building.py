"""From a panel to a naive Bayes network."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np

from bayeside.core.errors import DataError, refuse
from bayeside.core.logistic import expit, logit
from bayeside.core.messages import Message, listing, suggestion
from bayeside.evidence.experts.options import ExpertsOptions
from bayeside.evidence.experts.panel import PRIOR, WITH, WITHOUT, Panel
from bayeside.evidence.experts.pooling import panel_discount, pool, tempered, tempered_size
from bayeside.model import RiskModel, Source, Target
from bayeside.network import Network
from bayeside.network.nodes import TableNode
from bayeside.study import BINARY, Column, Study


def factors_to_ask(study: Study) -> list[str]:
    """The study's list of factors, or else its yes/no variables that define no other."""
    if ExpertsOptions.of(study).factors:
        return list(ExpertsOptions.of(study).factors)
    parts = {part for name in study.derived for part in study.ingredients(name)}
    parts |= {*study.outcomes, *ExpertsOptions.of(study).merge}

    def suits(name: str) -> bool:
        known = study.variable(name)
        if name in parts or known.role in ("id", "ignore"):
            return False
        if name in study.derived:
            return study.derived[name].needed is not None
        other = known.type or known.unit or known.range or known.levels or known.level_labels
        return known.type == "binary" or not (other or known.thresholds)

    return list(filter(suits, dict.fromkeys([*study.variables, *study.derived])))


def study_for(panel: Panel, study: Study) -> Study:
    """The study, with the panel's own descriptions where it has none, and its merges as rules."""
    refuse(_merge_problems(panel, study))
    labels = {name: {"label": label} for name, label in panel.labels.items()}
    outcome = labels.pop(panel.outcome, {}) if not study.variable(panel.outcome).label else {}
    described = {
        "outcomes": {panel.outcome: outcome},
        "variables": {name: label for name, label in labels.items() if name != panel.outcome},
        "derived": {name: {"any": group} for name, group in ExpertsOptions.of(study).merge.items()},
    }
    return Study.model_validate(described).overlaid(study)


def usable(panel: Panel, study: Study) -> Panel:
    """The panel with the study's merges made, and without factors that lack an answer.

    Merged factors are taken to overlap as far as they can, so that an expert's answer for
    "any of them" is their highest answer for one.
    """
    merge = ExpertsOptions.of(study).merge
    into = {member: name for name, group in merge.items() for member in group}
    groups: dict[str, list[int]] = {}
    for number, factor in enumerate(panel.factors):
        groups.setdefault(into.get(factor, factor), []).append(number)
    answers = np.array([panel.shares, panel.out_of])
    pairs = np.stack([answers[..., WITH], answers[..., WITHOUT]], axis=-1)
    merged = {name: pairs[:, :, members].max(axis=2) for name, members in groups.items()}
    kept = {name: pair for name, pair in merged.items() if np.isfinite(pair[0]).any(axis=0).all()}
    if not kept:
        raise DataError(Message("experts.no_usable_factor"))
    shares, out_of = np.concatenate([answers[..., [PRIOR]], *kept.values()], axis=-1)
    heard = np.isfinite(shares).any(axis=1)
    experts = tuple(name for name, counts in zip(panel.experts, heard, strict=True) if counts)
    return replace(
        panel, experts=experts, factors=tuple(kept), shares=shares[heard], out_of=out_of[heard]
    )


def left_out(asked: Panel, used: Panel, study: Study) -> list[str]:
    """The factors that were asked about, yet are no part of the model."""
    merge = ExpertsOptions.of(study).merge
    covered = set(used.factors).union(*(merge.get(name, ()) for name in used.factors))
    return [name for name in asked.factors if name not in covered]


def build(panel: Panel, study: Study, *, undiscounted: bool = False) -> RiskModel:
    """The model of a `usable` panel. If `undiscounted`, its mean tables are the pooled answers."""
    pooled, cutoff = pool(panel.shares, panel.out_of), ExpertsOptions.of(study).cutoff
    discount = 1.0 if undiscounted else panel_discount(pooled)
    if cutoff and discount < 1:
        cutoff = moved_cutoff(cutoff, pooled[PRIOR], discount)
    answers = tempered(pooled, discount)
    counts = np.column_stack([1 - answers, answers]) * tempered_size(panel, discount)[:, None]
    tables = np.stack([counts[WITHOUT], counts[WITH]], axis=1)
    nodes = [
        TableNode(name, BINARY, (panel.outcome,), table)
        for name, table in zip(panel.factors, tables, strict=True)
    ]
    return RiskModel(
        study.for_model(),
        tuple(Column(name, BINARY) for name in panel.factors),
        Network((TableNode(panel.outcome, BINARY, (), counts[PRIOR]), *nodes)),
        (Target(panel.outcome, panel.factors, cutoff=cutoff),),
        (Source("experts", len(panel.experts), discount=discount),),
    )


def moved_cutoff(cutoff: float, prior: float, discount: float) -> float:
    """From the panel's own scale. Moved as every risk is, it flags the same patients."""
    return float(expit(discount * logit(cutoff) + (1 - discount) * logit(prior)))


def overlaps(panel: Panel, study: Study) -> list[tuple[str, str]]:
    """Pairs of factors that share a column, or that several experts all answered alike."""
    pairs = np.concatenate([panel.shares[:, WITH], panel.shares[:, WITHOUT]])
    answers = dict(zip(panel.factors, pairs.T, strict=True))
    parts = {name: {name, *study.ingredients(name)} for name in panel.factors}
    return [
        (one, other)
        for one, other in combinations(panel.factors, 2)
        if parts[one] & parts[other]
        or (len(panel.experts) > 2 and np.array_equal(answers[one], answers[other], equal_nan=True))
    ]


def _merge_problems(panel: Panel, study: Study) -> Iterator[Message]:
    for name, group in ExpertsOptions.of(study).merge.items():
        if name in (*panel.factors, panel.outcome, *study.derived):
            yield Message("experts.merge_name_taken", name=name)
        for member in group:
            if member not in panel.factors:
                known, hint = listing(panel.factors, 12), suggestion(member, panel.factors)
                yield Message("experts.merge_unknown", member=member, factors=known, hint=hint)
    for name in panel.factors:
        if name in study.derived and study.derived[name].needed is None:
            yield Message("experts.factor_not_binary", name=name)
