"""A finished model on fewer inputs, with no patients.

Tables are averaged over the dropped inputs, exactly. Weights are projected onto the kept ones.
"""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from bayeside.core.errors import DataError
from bayeside.core.logistic import fit_logistic
from bayeside.core.messages import Message, series
from bayeside.evidence.cohort.shortening import best_groups
from bayeside.evidence.equation import distributions
from bayeside.evidence.equation.building import build
from bayeside.evidence.equation.cautions import cautions_of, lasting_cautions
from bayeside.fitting.screening import made_from
from bayeside.model import RiskModel
from bayeside.model.encoders import Encoder, LandmarkEncoder, code
from bayeside.model.equation import Equation
from bayeside.model.invented import invent
from bayeside.network import Network, TableNode
from bayeside.network.nodes import Node
from bayeside.study import Variable
from bayeside.updating.converting import as_additive
from bayeside.updating.mixture_prior import prior_weights
from bayeside.updating.projection import RIDGE, Projection

INVENTED_PATIENTS = 20_000
NOT_AS_PUBLISHED = Message("updating.shortened_equation")


def shortened(model: RiskModel, count: int) -> RiskModel:
    """With the `count` most useful variables. A model that has no more is returned as it is."""
    if count < 1:
        raise DataError(Message("jobs.too_low", option="--max-inputs", low=1))
    groups = _by_variable(model)
    if count >= len(groups):
        return model
    if required := model.target().required:
        names = series(map(model.study.labels, required), 12)
        raise DataError(Message("updating.shorten.undescribed", names=names))
    patients = {name: invent(model, name, INVENTED_PATIENTS) for name in model.outcomes}
    chosen = best_groups(as_additive(model), patients, groups, count)
    dropped = {name for variable in groups.keys() - chosen for name in groups[variable]}
    kept = [name for name in model.inputs if name not in dropped]
    if model.equation:
        short = _shorter_equation(model, model.equation, kept, patients[model.target().name])
    else:
        short = _projected(model, kept, patients)
    return _without_traces(model, short, chosen)


def _by_variable(model: RiskModel) -> dict[str, list[str]]:
    """The inputs that each thing to be measured gives. The time since admission costs nothing."""
    if not isinstance(encoder := model.encoder, LandmarkEncoder):
        return {name: [name] for name in model.inputs}
    groups: dict[str, list[str]] = {}
    for name in model.inputs:
        if variable := encoder.variable_of(name):
            groups.setdefault(variable, []).append(name)
    return groups


def _projected(
    model: RiskModel, kept: Collection[str], patients: Mapping[str, pd.DataFrame]
) -> RiskModel:
    """Its columns and input network are still the whole model's."""
    nodes, targets, projections = list[Node](), [], dict[str, Projection]()
    baselines, states = {}, {}
    for target in model.targets:
        name, baseline = target.name, target.baseline
        if node := model.network.additive.get(name):
            projections[name] = projection = (
                Projection.of(model, name, kept, patients[name])
                if name == target.outcome
                else projections[target.outcome].at_horizon(node)
            )
            nodes.append(projection.new_node(own := model.baselines(name)))
            if own:
                baselines[name] = projection.new_baselines(own)
            if state := model.history.states.get(name):
                states[name] = projection.new_state(state, prior_weights(model.sources))
            if baseline:
                shifts = projection.shifts(np.array(baseline.shifts))
                baseline = replace(baseline, shifts=tuple(shifts.tolist()))
        evidence = tuple(each for each in target.evidence if each in kept)
        targets.append(replace(target, evidence=evidence, baseline=baseline))
    return replace(
        model,
        network=model.network.replacing(nodes),
        targets=tuple(targets),
        sites=model.sites and replace(model.sites, baselines=baselines),
        history=replace(model.history, states=states),
    )


def _shorter_equation(
    model: RiskModel, equation: Equation, kept: Collection[str], patients: pd.DataFrame
) -> RiskModel:
    """It stays an equation in the paper's own terms. A points score becomes a logistic one."""
    predictors = [each for each in equation.predictors if each.name in kept]
    terms = [term for each in predictors for term in each.terms]
    parts = (p.design(code(patients[p.name], model.inputs[p.name])[1]) for p in predictors)
    # A reference level stays at 0.
    design = np.column_stack(list(parts)) * [bool(term.coefficient) for term in terms]
    centres, sizes = design.mean(axis=0), np.where(design.std(axis=0), design.std(axis=0), 1)
    scaled = np.column_stack([np.ones(len(design)), (design - centres) / sizes])
    fitted = fit_logistic(scaled, model.risks(patients), precision=RIDGE).coefficients
    slopes = fitted[1:] / sizes
    refitted = (
        replace(term, coefficient=slope, se=None if equation.risks else term.se)
        for term, slope in zip(terms, slopes.tolist(), strict=True)
    )
    shorter = Equation(
        tuple(replace(p, terms=tuple(next(refitted) for _ in p.terms)) for p in predictors),
        float(fitted[0] - centres @ slopes),
    )
    target = model.target()
    known = {
        name: replace(each, table=_among(model, each.table, kept, patients))
        for name, each in distributions.of_model(model).items()
        if name in kept
    }
    built = build(shorter, model.study, target.name, known)
    lasting = (caution for caution in lasting_cautions(model) if caution != NOT_AS_PUBLISHED)
    return replace(
        model,
        network=built.network,
        targets=(replace(target, evidence=built.target().evidence),),
        equation=shorter,
        cautions=(NOT_AS_PUBLISHED, *cautions_of(built), *lasting),
    )


def _among(
    model: RiskModel, table: TableNode, kept: Collection[str], patients: pd.DataFrame
) -> TableNode:
    """An equation's network has no hidden nodes, so a table loses its dropped parents."""
    parents = tuple(name for name in table.parents if name in kept)
    if parents == table.parents:
        return table
    family = (*parents, table.name)
    counts = np.ones([len(model.network[name].states) for name in family])
    np.add.at(counts, tuple(code(patients[n], model.inputs[n])[0] for n in family), 1)
    return replace(table, parents=parents, counts=counts * table.counts.sum() / counts.sum())


def _without_traces(whole: RiskModel, short: RiskModel, chosen: Collection[str]) -> RiskModel:
    """With nothing that asks for a dropped input, or that was true only of the old weights."""
    study, history = short.study, short.history
    needed = {*short.inputs, *(p for n in (*chosen, *short.inputs) for p in made_from(n, study))}
    retired = tuple(column for column in whole.columns if column.name not in needed)
    # A dropped input still links the kept ones. Its name is freed, in case it joins again.
    linking = short.network.ancestry([*short.inputs, *(target.name for target in short.targets)])
    hidden = {
        name: _hidden_name(name, short.network)
        for name in linking
        if name in whole.inputs and name not in short.inputs
    }
    nodes = tuple(node.renamed(hidden) for node in short.network.nodes if node.name in linking)
    labels = {
        new: Variable(label=study.labels(old), level_labels=study.variable(old).level_labels)
        for old, new in hidden.items()
    }
    refused = study.update.predictors | {column.name: False for column in retired}
    update = study.update.model_copy(update={"predictors": refused, "max_inputs": None})
    history = replace(
        history,
        statements=tuple(each for each in history.statements if each.factor in short.inputs),
        retired=tuple({c.name: c for c in (*history.retired, *retired)}.values()),
    )
    if isinstance(whole.encoder, LandmarkEncoder) and not history.retired_encoder:
        history = replace(history, retired_encoder=replace(whole.encoder, dynamics=None))
    return replace(
        short,
        study=study.model_copy(update={"variables": study.variables | labels, "update": update}),
        columns=tuple(column for column in whole.columns if column.name in needed),
        network=Network(nodes),
        targets=tuple(replace(target, cutoff=None) for target in short.targets),
        checks=(),
        encoder=_narrowed(short.encoder, short.inputs, needed),
        pooled=None,
        history=history,
    )


def _hidden_name(name: str, network: Network) -> str:
    while name in network:
        name = f"{name} (hidden)"
    return name


def _narrowed(encoder: Encoder, inputs: Collection[str], needed: Collection[str]) -> Encoder:
    if not isinstance(encoder, LandmarkEncoder):
        return encoder
    summaries = tuple(summary for summary in encoder.summaries if summary.name in inputs)
    measured = {*inputs, *(summary.variable for summary in summaries)}
    parts = (c for c in (*encoder.static, *encoder.dynamic) if c.name not in measured)
    return replace(
        encoder,
        static=tuple(column for column in encoder.static if column.name in measured),
        dynamic=tuple(column for column in encoder.dynamic if column.name in measured),
        summaries=summaries,
        ingredients=tuple(c for c in (*parts, *encoder.ingredients) if c.name in needed),
        dynamics=None,
    )
