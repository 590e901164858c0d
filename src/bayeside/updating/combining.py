"""A panel's model and a score from the literature, as one prior."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import permutations, product
from typing import Any

import numpy as np

from bayeside.core.arrays import Floats
from bayeside.core.errors import DataError, refuse
from bayeside.core.logistic import expit
from bayeside.core.messages import Message, listing
from bayeside.core.spelling import fold
from bayeside.evidence.literature.building import provisional_cautions
from bayeside.model import RiskModel
from bayeside.model.discount import effect_deviation, overlap_discount
from bayeside.model.history import History
from bayeside.network import AdditiveNode, Gaussian, Network, Term
from bayeside.network.plan import AdditivePlan, Plan
from bayeside.reading.words import name_key
from bayeside.study import BINARY, NO, Derived, Study
from bayeside.updating import converting
from bayeside.updating.contrasts import statements_of
from bayeside.updating.converting import average_design, new_setting_covariance, overall_log_odds

PANEL, SCORE = Message("updating.expert_model"), Message("updating.literature_model")
FIRST, SECOND = Message("equation.pool.first"), Message("equation.pool.second")


@dataclass(frozen=True, eq=False)
class Combined:
    """The model, and what its report needs to say how it came about."""

    model: RiskModel
    # Each factor that both sources speak of, and the panel's share in its weight.
    shared: dict[str, float]
    # The risk of a patient of whom nothing is known: by "experts", "literature" and "now".
    overall: dict[str, float]
    # Pairs of a panel's and a published factor that may be one thing under two names.
    overlaps: list[tuple[str, str]]


def combine(one: RiskModel, other: RiskModel, outcome: str | None, study: Study) -> Combined:
    """`outcome` declares the two outcomes the same, and names it. `study` may rename factors.

    A panel has read the literature, so the two are not independent evidence. A shared factor
    gets their precision-weighted mean, and a variance no smaller than the surer one's.
    """
    panel, score, outcome = aligned(*_by_kind(one, other), outcome, study)
    if not score.pooled:
        raise DataError(Message("updating.shorten.combine_first"))
    panel = converting.as_additive(panel)
    shared = [name for name in panel.inputs if name in score.inputs]
    inputs = [node for node in score.network.nodes if node.name not in panel.network]
    tables = [*(node for node in panel.network.nodes if node.name != outcome), *inputs]
    columns = (*panel.columns, *(c for c in score.columns if c.name not in panel.inputs))
    terms = tuple(Term(c.name, np.eye(len(c.levels))[:, 1:]) for c in columns)
    size = 1 + sum(term.basis.shape[1] for term in terms)
    flat = Gaussian(np.zeros(size), np.eye(size))
    blank = AdditiveNode(outcome, BINARY, terms, flat.mean, (flat,))
    plan = Plan.of(Network((*tables, blank)), outcome, blank.parents)
    discount = _joint_discount(plan, panel, score)
    node, shares = _pooled(plan, panel, score, discount)
    written = max(panel.target(), score.target(), key=lambda target: target.event not in BINARY)
    target = replace(written, evidence=blank.parents, cutoff=panel.target().cutoff)
    study = joint_study(panel, score, study)
    lasting = [text for text in score.cautions if text not in score.history.provisional_cautions]
    # The panel says how common the shared factors are.
    sources = tuple(replace(m.sources[0], discount=_kept(m, discount)) for m in (panel, score))
    provisional = tuple(
        provisional_cautions(score.pooled, sources[1].discount, study, columns, known=shared)
    )
    statements = (*statements_of(panel), *statements_of(score))
    model = RiskModel(
        study=study,
        columns=columns,
        network=Network((*tables, node)),
        targets=(target,),
        sources=sources,
        cautions=(*panel.cautions, *lasting, *provisional),
        history=History(statements=statements, provisional_cautions=provisional),
    )
    models = {"experts": panel, "literature": score, "now": model}
    return Combined(
        model,
        {name: float(shares[node.spans[node.parents.index(name)]][0]) for name in shared},
        {key: float(expit(overall_log_odds(each.plan()))) for key, each in models.items()},
        list(_overlaps(panel, score)),
    )


def aligned(
    one: RiskModel, other: RiskModel, outcome: str | None, study: Study
) -> tuple[RiskModel, RiskModel, str]:
    """The two under the same names, and their outcome's. Whatever conflicts is refused."""
    outcome = _outcome(one, other, outcome)
    one = _renamed(one, _spellings(one, outcome, study, ()))
    other = _renamed(other, _spellings(other, outcome, study, _names(one)))
    refuse(_conflicts(one, other))
    return one, other, outcome


def joint_study(one: RiskModel, other: RiskModel, study: Study) -> Study:
    return other.study.overlaid(_declared(one.study)).overlaid(study).for_model()


def wrong_kinds(one: RiskModel, other: RiskModel) -> Message:
    return Message("updating.wrong_kinds", first=_kinds(one), second=_kinds(other))


def _kinds(model: RiskModel) -> list[str]:
    return list(dict.fromkeys(source.kind for source in model.sources))


def _summed(model: RiskModel) -> tuple[str, ...]:
    """The factors that a source discounted for overlap."""
    names = model.pooled.uncorrected if model.pooled else tuple(model.inputs)
    return names if model.sources[0].discount < 1 else ()


def _kept(model: RiskModel, discount: float) -> float:
    return discount if _summed(model) else model.sources[0].discount


def _joint_discount(plan: Plan, panel: RiskModel, score: RiskModel) -> float:
    """A panel's factors overlap with published ones as much as with each other."""
    node, _ = _pooled(plan, panel, score, 1.0)
    return overlap_discount(map(effect_deviation, node.effects, plan.additive.masses))


def _pooled(
    plan: Plan, panel: RiskModel, score: RiskModel, discount: float
) -> tuple[AdditiveNode, Floats]:
    """The plan's blank node with its weights, and the panel's share in each."""
    from scipy.optimize import brentq

    blank = plan.additive.node
    means, covariances, given = (
        np.array(part)
        for part in zip(*(_estimates(m, blank, discount) for m in (panel, score)), strict=True)
    )
    precisions = given / np.diagonal(covariances, axis1=1, axis2=2).clip(1e-12)
    shares = precisions / precisions.sum(axis=0)
    mean = (shares * means).sum(axis=0)
    roots = np.sqrt(shares)
    covariance = (covariances * roots[:, :, None] * roots[:, None, :]).sum(axis=0)
    covariance += np.diag((shares * (means - mean) ** 2).sum(axis=0))
    centre = average_design(plan)
    overall, reach = mean[0], np.abs(mean[1:]).sum() + 1

    def excess(intercept: float) -> float:
        trial = replace(blank, weights=np.array([intercept, *mean[1:]]))
        return overall_log_odds(AdditivePlan(plan.tables, trial)) - overall

    mean[0] = brentq(excess, overall - reach, overall + reach, xtol=1e-10)
    uncentring = np.eye(len(mean))
    uncentring[0, 1:] = -centre[1:]
    posterior = Gaussian(mean, uncentring @ covariance @ uncentring.T)
    return replace(blank, weights=mean, posterior=(posterior,)), shares[0]


def _estimates(
    model: RiskModel, blank: AdditiveNode, discount: float
) -> tuple[Floats, Floats, Floats]:
    """A source's overall log-odds and log odds ratios, their covariance, and which it has.

    `discount` takes the place of the source's own.
    """
    node = model.network.additive[blank.name]
    rows = np.zeros((len(blank.weights), len(node.weights)))
    rows[0] = average_design(model.plan())
    for term, span in zip(node.terms, node.spans, strict=True):
        rows[blank.spans[blank.parents.index(term.parent)], span] = term.basis[1:] - term.basis[0]
    mean = rows @ node.weights
    mean[0] = overall_log_odds(model.plan())
    for name in _summed(model):
        mean[blank.spans[blank.parents.index(name)]] *= discount / model.sources[0].discount
    return mean, rows @ new_setting_covariance(node) @ rows.T, rows.any(axis=1).astype(float)


def _by_kind(one: RiskModel, other: RiskModel) -> tuple[RiskModel, RiskModel]:
    kinds = [_kinds(one), _kinds(other)]
    if sorted(kinds) != [["experts"], ["literature"]]:
        raise DataError(wrong_kinds(one, other))
    return (one, other) if kinds[0] == ["experts"] else (other, one)


def _outcome(panel: RiskModel, score: RiskModel, declared: str | None) -> str:
    names = panel.target().name, score.target().name
    if declared is None and name_key(names[0]) != name_key(names[1]):
        raise DataError(Message("updating.conflict.outcomes", first=names[0], second=names[1]))
    return declared or names[0]


def _names(model: RiskModel) -> tuple[str, ...]:
    study = model.study
    parts = (part for name in model.inputs for part in sorted(study.ingredients(name)))
    return (*model.inputs, *parts)


def _spellings(
    model: RiskModel, outcome: str, study: Study, taken: tuple[str, ...]
) -> dict[str, str]:
    """New names for the variables that the study renames, or that `taken` spells otherwise."""
    renames = {name_key(old): new for old, new in study.rename.items()}
    spelt = {name_key(name): name for name in taken}
    names = {name: renames.get(name_key(name), name) for name in _names(model)}
    names = {old: spelt.get(name_key(new), new) for old, new in names.items()}
    names[model.target().name] = outcome
    new_names = list(names.values())
    twice = (name for name in new_names if new_names.count(name) > 1)
    refuse(Message("updating.conflict.name", name=name) for name in twice)
    return {old: new for old, new in names.items() if old != new}


def _renamed(model: RiskModel, names: Mapping[str, str]) -> RiskModel:
    """The model under new names. Files that use the old ones are still read."""
    if not names:
        return model

    def new(name: str) -> str:
        return names.get(name, name)

    def within(part: Any) -> Any:
        if isinstance(part, dict):
            return {k: new(v) if k == "column" else within(v) for k, v in part.items()}
        return [within(item) for item in part] if isinstance(part, list | tuple) else part

    said = model.study.model_dump(exclude_defaults=True)
    for key in ("variables", "derived", "outcomes"):
        said[key] = {new(name): within(value) for name, value in said.get(key, {}).items()}
    said["rename"] = {old: new(name) for old, name in model.study.rename.items()}
    said["rename"] |= {old: name for old, name in names.items() if name_key(old) != name_key(name)}
    target, pooled = model.target(), model.pooled
    target = replace(target, name=new(target.name), evidence=tuple(map(new, target.evidence)))
    if pooled:
        pooled = replace(
            pooled,
            assumed_frequencies={new(n): s for n, s in pooled.assumed_frequencies.items()},
            borrowed_frequencies={new(n): s for n, s in pooled.borrowed_frequencies.items()},
            uncorrected=tuple(map(new, pooled.uncorrected)),
            missed=tuple(map(new, pooled.missed)),
        )
    return replace(
        model,
        pooled=pooled,
        study=Study.model_validate(said),
        columns=tuple(replace(column, name=new(column.name)) for column in model.columns),
        network=Network(tuple(node.renamed(names) for node in model.network.nodes)),
        targets=(target,),
    )


def _declared(study: Study) -> Study:
    return Study.model_validate(study.model_dump(exclude_defaults=True))


def _conflicts(panel: RiskModel, score: RiskModel) -> Iterator[Message]:
    called = (FIRST, SECOND) if panel.equation else (PANEL, SCORE)
    yield from _unit_conflicts(panel.study, score.study, *called)
    yield from _definition_conflicts(panel.study, score.study)
    target = score.target()
    if (target.event == NO) != (panel.target().event == NO):
        yield Message("updating.conflict.event", name=target.name)
    for name, column in score.inputs.items():
        if not panel.equation and column.levels != panel.inputs.get(name, column).levels:
            yield Message("updating.conflict.levels", name=name, levels=listing(column.levels))
    for (factors, first), (rules, second) in permutations(zip((panel, score), called, strict=True)):
        for rule in rules.study.derived.values():
            measured = [test.column for test in rule.conditions if test.compares_numbers]
            for name in (*measured, *([rule.bands.column] if rule.bands else ())):
                is_finding = name in factors.inputs and factors.inputs[name].levels
                if is_finding and name not in factors.study.derived:
                    yield Message("updating.conflict.kind", name=name, first=first, second=second)


def _overlaps(panel: RiskModel, score: RiskModel) -> Iterator[tuple[str, str]]:
    def marks(model: RiskModel, name: str) -> set[str]:
        words = (name, model.study.label(name), *model.study.ingredients(name))
        return set(map(name_key, words))

    for mine, theirs in product(panel.inputs, score.inputs):
        if mine != theirs and marks(panel, mine) & marks(score, theirs):
            yield mine, theirs


def _unit_conflicts(one: Study, other: Study, first: Message, second: Message) -> Iterator[Message]:
    """`first` and `second` are what messages call the two."""
    for name in sorted(one.variables.keys() & other.variables.keys()):
        mine, theirs = one.variable(name).unit, other.variable(name).unit
        if mine and theirs and _unit(mine) != _unit(theirs):
            where = {"first": first, "second": second}
            yield Message(
                "updating.conflict.unit", None, name=name, mine=mine, theirs=theirs, **where
            )


def _definition_conflicts(one: Study, other: Study) -> Iterator[Message]:
    for name in sorted(one.derived.keys() & other.derived.keys()):
        if _meaning(one.derived[name]) != _meaning(other.derived[name]):
            yield Message("updating.conflict.rule", name=name)
    for name in sorted(one.variables.keys() & other.variables.keys()):
        for key in ("type", "levels", "thresholds", "worse"):
            mine, theirs = (getattr(study.variable(name), key) for study in (one, other))
            if mine and theirs and mine != theirs:
                values = {"mine": repr(mine), "theirs": repr(theirs)}
                yield Message("updating.conflict.variable", None, name=name, key=key, **values)
    for name in sorted(one.outcomes.keys() & other.outcomes.keys()):
        for key in ("event", "defined_from"):
            mine, theirs = (getattr(study.outcomes[name], key) for study in (one, other))
            if mine and theirs and mine != theirs:
                yield Message("updating.conflict.outcome", name=name, key=key)
    for heading in sorted(one.rename.keys() & other.rename.keys()):
        first, second = one.rename[heading], other.rename[heading]
        if first != second:
            yield Message("updating.conflict.rename", heading=heading, first=first, second=second)


def _unit(text: str) -> str:
    return re.sub(r"[\s°]", "", fold(text)).replace("μ", "u")


def _meaning(rule: Derived) -> tuple[object, ...]:
    """The order of a rule's conditions does not matter, nor `any` or `all` when there is one."""
    return frozenset(rule.conditions), rule.needed, rule.bands
