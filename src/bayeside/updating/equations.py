"""A published equation, made ready to learn from its first local patients."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from bayeside.evidence.equation import distributions
from bayeside.evidence.equation.building import build
from bayeside.evidence.equation.cautions import cautions_of, lasting_cautions
from bayeside.fitting.bases import basis_of
from bayeside.fitting.sample import Sample
from bayeside.model import RiskModel
from bayeside.network import AdditiveNode, Gaussian, Term
from bayeside.updating.contrasts import statements_of
from bayeside.updating.converting import as_additive, first_state

# A fold of the smallest batch has about this many patients.
FEWEST_VALUES = 5


def localised(model: RiskModel, batch: pd.DataFrame) -> RiskModel:
    """The prior among these patients. Its weights are still the published ones.

    The slope turns about the average patient, and a weight's freedom goes with its input's
    spread: so the batch describes each input that nothing else did. Every curve gains bends, at
    zero, which many patients may come to warrant.
    """
    assert model.equation
    target, study = model.target(), model.study
    predictors = [replace(p, levels=model.inputs[p.name].levels) for p in model.equation.predictors]
    unknown = [each for each in predictors if each.name in target.required]
    known = distributions.of_model(model)
    known |= distributions.of_patients(unknown, batch, study, FEWEST_VALUES)
    equation = replace(model.equation, predictors=tuple(predictors))
    built = as_additive(build(equation, study, target.name, known))
    curves = [p.name for p in predictors if not (p.levels or p.is_stepped) and p.name in batch]
    curves = [name for name in curves if batch[name].nunique() >= FEWEST_VALUES]
    node = _with_bends(built.network.additive[target.name], Sample.of(batch, curves, study))
    said = () if node.unknown_uncertainty else statements_of(built)
    model = replace(
        model,
        columns=built.columns,
        network=built.network.replacing([replace(node, unknown_uncertainty=False)]),
        targets=(replace(target, required=built.target().required),),
        equation=None,
    )
    states = {target.name: first_state(model, target.name)}
    history = replace(model.history, states=states, statements=said)
    return replace(model, cautions=(*cautions_of(model), *lasting_cautions(model)), history=history)


def _with_bends(node: AdditiveNode, sample: Sample) -> AdditiveNode:
    """With the columns that a cohort model would give each of the sample's measurements."""
    terms, blocks = [], [np.eye(1)]
    for term in node.terms:
        own = term.basis.shape[1]
        terms.append(_bent(term, sample) if term.parent in sample.numbers else term)
        blocks.append(np.eye(terms[-1].basis.shape[1], own))
    padding = block_diag(*blocks)
    posterior = Gaussian(padding @ node.weights, padding @ node.moments.covariance @ padding.T)
    return replace(node, terms=tuple(terms), weights=posterior.mean, posterior=(posterior,))


def _bent(term: Term, sample: Sample) -> Term:
    bends = basis_of(sample, term.parent).term.at(term.points).copy()
    # Only the published line carries on past the ends.
    if term.straight:
        bends[[0, -1]] = bends[[1, -2]]
    return replace(term, basis=np.column_stack([term.basis, bends]))
