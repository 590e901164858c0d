"""The card of a published equation or score: its own terms, with nothing rounded or left out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayeside.bedside.words import Words
from bayeside.core.logistic import logit
from bayeside.core.messages import worded
from bayeside.model.equation import Equation, EquationTerm, Predictor
from bayeside.report.equations import band_words, term_words
from bayeside.study import Column

# An equation's coefficients are easier to add in hundredths.
POINTS_PER_LOG_ODDS = 100
RISKS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.03, *np.arange(0.05, 0.96, 0.05).tolist(), 0.98, 0.99)


class Line(NamedTuple):
    """A finding on any card: `choices` to circle, or else `products` to work out and add."""

    label: str
    definition: str
    choices: Sequence[tuple[str, object]]
    products: Sequence[str] = ()
    not_measured: int | None = None


def lines_of(words: Words, equation: Equation) -> list[Line]:
    unit = 1 if equation.risks else POINTS_PER_LOG_ODDS
    lines = [_line(words, each, unit) for each in equation.predictors]
    if equation.risks and equation.intercept:
        always = [(words("card.always"), words.number(equation.intercept))]
        lines.append(Line(words("card.start"), "", always))
    return lines


def entries_of(words: Words, equation: Equation) -> list[tuple[str, str]]:
    """Totals, and their risks."""

    def percent(risk: float) -> str:
        return words("percent", number=words.number(100 * risk, "0.##"))

    if equation.risks:
        return [(band_words(b).text(words.language), percent(b.risk)) for b in equation.risks]
    totals = POINTS_PER_LOG_ODDS * (logit(np.array(RISKS)) - equation.intercept)
    return [(words.number(t, "0.#"), percent(r)) for t, r in zip(totals, RISKS, strict=True)]


def rule_of(words: Words, equation: Equation) -> str:
    if equation.risks:
        return words("card.between_totals")
    middle = -POINTS_PER_LOG_ODDS * equation.intercept
    return words("card.formula", middle=words.number(middle, "0.###"), unit=POINTS_PER_LOG_ODDS)


def _line(words: Words, predictor: Predictor, unit: int) -> Line:
    name, study = predictor.name, words.model.study
    label, definition = words.with_unit(name), words.definition(name)
    if predictor.levels or predictor.is_stepped:
        values = np.arange(len(predictor.levels)) if predictor.levels else predictor.band_values
        points = [words.number(unit * e, "0.##") for e in predictor.effect(values.astype(float))]
        states = words.states(Column(name, predictor.levels, cuts=predictor.edges))
        # A level that is a bare number could be taken for its points.
        states = [f"= {state}" if state.isdigit() else state for state in states]
        return Line(label, definition, list(zip(states, points, strict=True)))

    def product(term: EquationTerm) -> str:
        points = words.number(float(f"{unit * term.coefficient:.8g}"), "0." + "#" * 20)
        shape = worded(term_words(study, name, term), words.language)
        return words("card.step" if term.power is None else "card.times", points=points, term=shape)

    limits = (("card.at_least", predictor.low), ("card.at_most", predictor.high))
    ends = [words(key, end=words.number(end)) for key, end in limits if end is not None]
    return Line(label, " ".join([definition, *ends]).strip(), [], [*map(product, predictor.terms)])
