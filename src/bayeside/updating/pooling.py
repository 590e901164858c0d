"""An equation and another model of the same outcome, as the mean of their log-odds.

Each is a whole prediction, so adding them would count twice whatever their inputs share. This is
the logarithmic opinion pool: Genest and Zidek (1986), Statistical Science 1:114-135.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from bayeside.core.errors import DataError
from bayeside.core.messages import Message, listing
from bayeside.evidence.equation.building import build
from bayeside.evidence.equation.cautions import cautions_of, lasting_cautions
from bayeside.evidence.equation.writing import equation_of
from bayeside.model import RiskModel
from bayeside.model.equation import Equation, EquationTerm, Predictor
from bayeside.model.history import History
from bayeside.reading.levels import level_lookup
from bayeside.reading.words import level_key
from bayeside.study import Study
from bayeside.updating.combining import aligned, joint_study, wrong_kinds
from bayeside.updating.converting import as_additive

KINDS = {"equation", "experts", "literature"}


def pool(one: RiskModel, other: RiskModel, outcome: str | None, study: Study) -> RiskModel:
    """Every source counts equally, so that the order of several poolings changes nothing."""
    if {source.kind for model in (one, other) for source in model.sources} - KINDS:
        raise DataError(wrong_kinds(one, other))
    one, other = (one, other) if one.equation else (other, one)
    sources, intercept = (*one.sources, *other.sources), 0.0
    first, second, outcome = aligned(one, other, outcome, study)
    predictors: dict[str, Predictor] = {}
    for model, renamed in ((one, first), (other, second)):
        share, equation = len(model.sources) / len(sources), _logistic(model)
        names = dict(zip(model.inputs, renamed.inputs, strict=True))
        intercept += share * equation.intercept
        for each in equation.predictors:
            terms = (replace(t, coefficient=share * t.coefficient, se=None) for t in each.terms)
            each = replace(each, name=names[each.name], terms=tuple(terms))
            earlier = predictors.get(each.name)
            predictors[each.name] = _merged(earlier, each) if earlier else each
    equation = Equation(tuple(predictors.values()), intercept)
    model = build(equation, joint_study(first, second, study), outcome, {})
    target = replace(second.target(), evidence=model.target().evidence, cutoff=None)
    lasting = (*lasting_cautions(one), *lasting_cautions(other))
    provisional = (*one.history.provisional_cautions, *other.history.provisional_cautions)
    return replace(
        model,
        targets=(replace(target, required=model.target().required),),
        sources=sources,
        cautions=tuple(dict.fromkeys((*cautions_of(model), *lasting))),
        history=History(provisional_cautions=provisional),
    )


def _logistic(model: RiskModel) -> Equation:
    """A score enters as the logistic curve that is nearest to its table."""
    is_score = model.equation and model.equation.risks
    return equation_of(as_additive(replace(model, equation=None) if is_score else model))


def _merged(one: Predictor, other: Predictor) -> Predictor:
    if bool(one.levels) != bool(other.levels):
        raise DataError(Message("equation.pool.kind", name=one.name))
    if one.levels:
        places = [level_lookup(one.levels).get(level_key(level), -1) for level in other.levels]
        if sorted(places) != list(range(len(one.levels))):
            levels = {"first": listing(one.levels), "second": listing(other.levels)}
            raise DataError(Message("equation.pool.levels", None, name=one.name, **levels))
        spelt = {level: one.levels[at] for level, at in zip(other.levels, places, strict=True)}
        shares = tuple(share for _, share in sorted(zip(places, other.shares, strict=False)))
        terms = _summed((*one.terms, *other.terms), spelt)
        return replace(one, terms=terms, shares=one.shares or shares)
    both = replace(one, terms=_summed((*one.terms, *other.terms), {}))
    lows, highs = (
        [end for end in ends if end is not None]
        for ends in ((one.low, other.low), (one.high, other.high))
    )
    spread = one if one.mean is not None else other
    shares = next((p.shares for p in (one, other) if p.shares and p.edges == both.edges), ())
    both = replace(both, low=max(lows, default=None), high=min(highs, default=None))
    low, high = both.limits
    if low >= high or not (spread.mean is None or low < spread.mean < high):
        raise DataError(Message("equation.pool.ranges", name=one.name))
    return replace(both, mean=spread.mean, sd=spread.sd, shares=shares if both.is_stepped else ())


def _summed(terms: Iterable[EquationTerm], spelt: Mapping[str, str]) -> tuple[EquationTerm, ...]:
    sums: dict[EquationTerm, float] = {}
    for term in terms:
        shape = replace(term, coefficient=0.0, level=spelt.get(term.level or "", term.level))
        sums[shape] = sums.get(shape, 0.0) + term.coefficient
    return tuple(replace(shape, coefficient=total) for shape, total in sums.items())
