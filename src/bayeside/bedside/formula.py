"""One outcome's risk as a short list of ordinary formulas, for the workbook and the form.

With every finding known, the formulas are the model. They cannot sum over a network, so a
gap is handled more simply: see `_additive` and `_tables`.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bayeside.bedside.expressions import (
    Cell,
    Expression,
    call,
    cells_in,
    evaluate,
    piecewise,
    total,
    when,
)
from bayeside.bedside.questions import Questionnaire, by_usefulness, questionnaire
from bayeside.bedside.steps import LACKING, RISK, Sheet, answer, entered
from bayeside.core.arrays import Floats, Integers
from bayeside.core.errors import LimitError
from bayeside.core.logistic import logit
from bayeside.core.messages import Message
from bayeside.model import RiskModel
from bayeside.model.encoders import code
from bayeside.model.invented import ApproximationError, approximation_errors, invent, with_gaps
from bayeside.network import Term
from bayeside.network.plan import Plan
from bayeside.network.risk_table import SLACK

MOST_INPUTS = 300
# The entries that a table may need, and those up to which it takes in further findings.
MOST_TABLE_ENTRIES, ROOMY_TABLE_ENTRIES = 4096, 400
# A gap is estimated from a few related findings, each explaining at least this share of it.
MOST_STAND_INS, LEAST_SHARE = 4, 0.02
PATIENTS = 4000
# The mean of expit(x) over a normal x is near expit(mean / sqrt(1 + this * variance)).
# MacKay (1992), Neural Computation 4:720.
FLATTENING = math.pi / 8


@dataclass(frozen=True, eq=False)
class Formula:
    """Steps in order, from `entered` and `answer` cells to `RISK`."""

    asked: Questionnaire
    steps: dict[Cell, Expression]
    approximation_errors: tuple[ApproximationError, ApproximationError]

    def worked(self, answers: Mapping[str, float]) -> dict[Cell, float]:
        """Every cell's value for one patient."""
        cells: dict[Cell, float] = {}
        for name in (question.name for question in self.asked.questions):
            cells |= {entered(name): float(name in answers), answer(name): answers.get(name, 0.0)}
        for cell, expression in self.steps.items():
            cells[cell] = float(evaluate(expression, cells.__getitem__))
        return cells


def formula(model: RiskModel, outcome: str) -> Formula:
    evidence = model.target(outcome).evidence
    if len(evidence) > MOST_INPUTS:
        raise LimitError(
            Message(
                "bedside.too_many_for_formulas",
                outcome=outcome,
                count=len(evidence),
                limit=MOST_INPUTS,
            )
        )
    asked, sheet = questionnaire(model, [outcome]), Sheet(model)
    sheet.derive(asked)
    build = _additive if outcome in model.network.additive else _tables
    log_odds = sheet.add(Cell("log_odds"), build(sheet, outcome))
    required = [sheet.if_known(name, 0, 1) for name in model.target(outcome).required]
    kept = [sheet.add(LACKING, total(required))] if required else []
    sheet.add(RISK, call("/", 1, call("+", 1, call("exp", call("-", 0, log_odds)))))
    needed = {RISK, *kept}
    for cell, expression in reversed(sheet.steps.items()):
        needed.update(cells_in(expression) if cell in needed else ())
    steps = {cell: expression for cell, expression in sheet.steps.items() if cell in needed}
    return Formula(asked, steps, approximation_errors(model, outcome, sheet.risks))


def _additive(sheet: Sheet, outcome: str) -> Expression:
    """A gap gets the effect that related findings lead one to expect. The doubt that is left
    flattens the risk, and with nothing known the risk is the model's overall risk.
    """
    model, plan = sheet.model, sheet.model.plan(outcome).additive
    node, required = plan.node.continued, model.target(outcome).required
    patients = invent(model, outcome, PATIENTS)
    gappy = with_gaps(patients, but=required)
    states = {name: code(gappy[name], model.inputs[name])[0] for name in gappy.columns}
    chances = plan.state_shares
    effects: list[Expression] = [float(node.weights[0])]
    doubts: list[Expression] = []
    all_doubt, sums = 1e-12, np.zeros(PATIENTS)
    for term, effect, mean in zip(node.terms, node.effects, plan.average_effects, strict=True):
        name = term.parent
        if name not in states:
            mass = chances[plan.tables.slots[plan.tables.numbers[name]]] @ term.points_by_state
            effects.append(float(mean))
            doubts.append(round(float(mass @ (effect - mean) ** 2), 7))
            continue
        actual = np.interp(code(patients[name], model.inputs[name])[1], term.points, effect)
        if name in required:
            effects.append(sheet.add(Cell("effect", name), _effect(sheet, term, effect)))
            continue
        shifts, doubt = _stand_ins(actual, {n: s for n, s in states.items() if n != name}, model)
        guess = [sheet.look_up(sheet.state(other), shift) for other, shift in shifts.items()]
        guessed = total([round(float(mean), 7), *guess])
        known = _effect(sheet, term, effect)
        effects.append(sheet.add(Cell("effect", name), sheet.if_known(name, known, guessed)))
        doubts.append(sheet.if_known(name, 0, doubt))
        all_doubt, sums = all_doubt + doubt, sums + actual

    # Gaps that go together add more doubt than their sum, and more so the more there are.
    always = sum(doubt for doubt in doubts if isinstance(doubt, float))
    unknown = sheet.add(
        Cell("share_unknown"), call("/", call("-", total(doubts), always), round(all_doubt, 7) or 1)
    )
    together = round(max(float(sums.var()) - all_doubt, -all_doubt / 2), 7)
    each = call("+", round(all_doubt, 7), call("*", together, unknown))
    variance = total([always, call("*", unknown, each)])
    overall = float(logit(plan.overall.risk[0]))
    wanted = overall * math.sqrt(1 + FLATTENING * (always + all_doubt + together))
    offset = round(float(wanted - node.weights[0] - plan.average_effects.sum()), 7)
    # With a required input, there is no patient of whom nothing is known.
    offset = 0 if required else offset
    flattened = call("sqrt", call("+", 1, call("*", FLATTENING, variance)))
    log_odds = call("/", total([*effects, call("*", offset, unknown)]), flattened)
    if not (table := node.table):
        return log_odds
    gaps = total([sheet.if_known(name, 0, 1) for name in node.parents])
    place = call("/", call("-", total(effects), table.origin - SLACK * table.step), table.step)
    published = sheet.look_up(sheet.add(Cell("total"), place), logit(table.risks))
    return when(gaps, "=", 0, sheet.add(Cell("table"), published), log_odds)


def _effect(sheet: Sheet, term: Term, effect: Floats) -> Expression:
    value = sheet.variables[term.parent][1]
    if term.knots is None:
        return sheet.look_up(value, effect)
    knots, heights = term.knots.tolist(), effect.round(7).tolist()
    slopes = (float(f"{slope:.7g}") for slope in np.diff(effect) / np.diff(knots))
    # The first piece may start very far out, where a rounded slope would tell.
    anchors = [1, *range(1, len(knots))]
    lines = [
        call("+", heights[at], call("*", slope, call("-", value, knots[at])))
        for at, slope in zip(anchors, slopes, strict=False)
    ]
    return piecewise(value, knots, [heights[0], *lines, heights[-1]])


def _stand_ins(
    effect: Floats, states: Mapping[str, Integers], model: RiskModel
) -> tuple[dict[str, Floats], float]:
    """What each state of a few other findings adds to an unknown effect, and the variance left."""
    centred = effect - effect.mean()

    def explained(name: str) -> float:
        counts, sums = np.bincount(states[name] + 1), np.bincount(states[name] + 1, centred)
        return float((sums**2 / counts.clip(1)).sum() - len(counts) * centred.var())

    shares = {name: explained(name) / max(centred @ centred, 1e-9) for name in states}
    best = sorted(shares, key=shares.__getitem__, reverse=True)[:MOST_STAND_INS]
    blocks = {}
    for name in (name for name in best if shares[name] >= LEAST_SHARE):
        size, known = len(model.inputs[name].states), states[name][states[name] >= 0]
        # Centred rows for the states, then zeros for unknown, which state -1 picks.
        blocks[name] = np.vstack(
            [np.eye(size) - np.bincount(known, None, size) / len(known), [0] * size]
        )
    design = np.hstack([np.zeros((len(effect), 0)), *(b[states[n]] for n, b in blocks.items())])
    weights = np.linalg.solve(design.T @ design + np.eye(design.shape[1]), design.T @ centred)
    parts = np.split(weights, np.cumsum([block.shape[1] for block in blocks.values()], dtype=int))
    shifts = {n: (b @ part).round(3) for (n, b), part in zip(blocks.items(), parts, strict=False)}
    return shifts, round(float(np.var(centred - design @ weights)), 7)


def _tables(sheet: Sheet, outcome: str) -> Expression:
    """The log-odds given the outcome's parents, plus each child's log likelihood ratio.

    Each is looked up from the states of one family, of which any may be unknown.
    """
    model, plan = sheet.model, sheet.model.plan(outcome)
    evidence = by_usefulness(model, [outcome])

    def shape(names: Sequence[str]) -> list[int]:
        return [len(model.inputs[name].states) + 1 for name in names]

    # Earlier findings say something about a parent that is unknown.
    parents = [name for name in plan.node.parents if name in evidence]
    for name in filter(model.network.ancestry([outcome]).__contains__, evidence):
        if name not in parents and math.prod(shape([*parents, name])) <= ROOMY_TABLE_ENTRIES:
            parents.append(name)
    families = {outcome: parents} | {
        name: [*(parent for parent in model.network[name].parents if parent in evidence), name]
        for name in evidence
        if outcome in model.network[name].parents
    }
    parts: list[Expression] = []
    for name, family in families.items():
        if math.prod(sizes := shape(family)) > MOST_TABLE_ENTRIES:
            raise LimitError(
                Message(
                    "bedside.table_too_large",
                    name=name,
                    size=math.prod(sizes),
                    limit=MOST_TABLE_ENTRIES,
                )
            )
        table = _log_odds_by_state(plan, family, sizes)
        table = table if name == outcome else table - table[..., -1:]
        strides = [math.prod(sizes[at + 1 :]) for at in range(len(sizes))]
        places = [call("*", n, sheet.state(v)) for v, n in zip(family, strides, strict=True)]
        place = (
            sheet.state(name) if family == [name] else sheet.add(Cell("row", name), total(places))
        )
        parts.append(
            sheet.add(Cell("effect", name), sheet.look_up(place, np.nan_to_num(table).ravel()))
        )
    return total(parts)


def _log_odds_by_state(plan: Plan, names: Sequence[str], sizes: Sequence[int]) -> Floats:
    """An axis per name, whose last entry is for unknown. NaN where states cannot go together."""
    codes = np.full((len(plan.tables.nodes), math.prod(sizes)), -1)
    for name, size, grid in zip(names, sizes, np.indices(sizes), strict=True):
        codes[plan.tables.numbers[name]] = np.where(grid == size - 1, -1, grid).ravel()
    return logit(plan.evaluate(codes, np.where(codes < 0, np.nan, codes)).risk).reshape(sizes)
