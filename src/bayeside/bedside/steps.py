"""Named steps of arithmetic, starting with those that turn answers into a model's inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bayeside.bedside.expressions import (
    Call,
    Cell,
    Expression,
    evaluate,
    piecewise,
    spell,
    total,
    when,
)
from bayeside.bedside.questions import Criterion, Questionnaire, Rule
from bayeside.core.arrays import Floats
from bayeside.model import RiskModel
from bayeside.model.encoders import code

RISK = Cell("risk")
# How many required inputs are missing. Only a model that requires some has this step.
LACKING = Cell("lacking")
# A spreadsheet limits a formula to 8,192 characters. No cell's address is longer than this one.
LONGEST_FORMULA, LONGEST_ADDRESS = 4000, "C1048576"


def entered(question: str) -> Cell:
    """1 if the question was answered, else 0."""
    return Cell("entered", question)


def answer(question: str) -> Cell:
    """The measurement, or the number of the level. It is read only where it was entered."""
    return Cell("answer", question)


def _length(expression: Expression) -> int:
    return len(spell(expression, lambda _: LONGEST_ADDRESS, "excel"))


@dataclass(eq=False)
class Sheet:
    """The steps so far, and for each variable the cells that say if it is known and what it is."""

    model: RiskModel
    steps: dict[Cell, Expression] = field(default_factory=dict)
    variables: dict[str, tuple[Cell, Cell]] = field(default_factory=dict)

    def add(self, cell: Cell, expression: Expression) -> Cell:
        self.steps[cell] = self._shortened(expression)
        return cell

    def if_known(self, name: str, then: Expression, otherwise: Expression) -> Expression:
        return when(self.variables[name][0], "=", 1, then, otherwise)

    def state(self, name: str) -> Cell:
        """The number of an input's state, with one more for unknown."""
        if (cell := Cell("state", name)) in self.steps:
            return cell
        column, value = self.model.inputs[name], self.variables[name][1]
        size = len(column.states)
        known = value if column.levels else piecewise(value, column.cuts, range(size))
        return self.add(cell, self.if_known(name, known, size))

    def look_up(self, place: Expression, entries: Sequence[float] | Floats) -> Expression:
        values: list[Expression] = [round(float(entry), 7) for entry in entries]
        return piecewise(place, range(1, len(values)), values)

    def derive(self, asked: Questionnaire) -> None:
        self.variables |= {q.name: (entered(q.name), answer(q.name)) for q in asked.questions}
        for rule in asked.rules:
            known, value = self._result(rule)
            if rule.name in self.variables and not rule.replaces:
                known = self.if_known(rule.name, 1, known)
                value = self.if_known(rule.name, answer(rule.name), value)
            self._define(rule.name, known, value)
        for name, measured in asked.gaps.items():
            self._define(name, 1, self.if_known(measured, 0, 1))

    def risks(self, prepared: pd.DataFrame) -> Floats:
        """The formulas' risks for a typed frame of inputs."""
        cells: dict[Cell, Any] = {}
        for name in prepared.columns:
            values = code(prepared[name], self.model.inputs[name])[1]
            given = 1.0 - np.isnan(values), np.nan_to_num(values)
            cells.update(zip(self.variables[name], given, strict=True))

        def value_of(cell: Cell) -> Any:
            if cell not in cells:
                cells[cell] = evaluate(self.steps[cell], value_of)
            return cells[cell]

        return np.broadcast_to(value_of(RISK), len(prepared))

    def _shortened(self, expression: Expression) -> Expression:
        """With as many of its parts made steps of their own as it takes to fit in a cell."""
        if not isinstance(expression, Call) or _length(expression) <= LONGEST_FORMULA:
            return expression
        parts = list(expression.arguments)
        if expression.operation == "+" and len(parts) > 2:
            parts = [total(parts[: len(parts) // 2]), total(parts[len(parts) // 2 :])]
        while _length(shorter := Call(expression.operation, tuple(parts))) > LONGEST_FORMULA:
            longest = int(np.argmax([_length(part) for part in parts]))
            part = self._shortened(parts[longest])
            parts[longest] = self.add(Cell("part", str(len(self.steps))), part)
        return shorter

    def _define(self, name: str, known: Expression, value: Expression) -> None:
        cells = self.add(Cell("known", name), known), self.add(Cell("value", name), value)
        self.variables[name] = cells

    def _result(self, rule: Rule) -> tuple[Expression, Expression]:
        """Whether the known ingredients settle a rule, and what it then gives."""
        held = [self.if_known(test.column, self._verdict(test), 0) for test in rule.criteria]
        gaps = total([self.if_known(test.column, 0, 1) for test in rule.criteria])
        count = self.add(Cell("count", rule.name), total(held))
        known = when(gaps, "=", 0, 1, 0)
        value: Expression = count
        if rule.needed is not None:
            value = when(count, ">=", rule.needed, 1, 0)
            known = when(value, "=", 1, 1, when(total([count, gaps]), "<", rule.needed, 1, 0))
        if not rule.levels:
            return known, value
        level = self.add(Cell("level", rule.name), self.look_up(value, rule.levels))
        return when(level, "<", 0, 0, known), level

    def _verdict(self, test: Criterion) -> Expression:
        value = self.variables[test.column][1]
        if test.verdicts:
            return self.look_up(value, test.verdicts)
        verdict: Expression = 1
        if test.among is not None:
            verdict = total([when(value, "=", number, 1, 0) for number in set(test.among)])
        for sign, limit in test.bounds:
            verdict = when(value, sign, limit, verdict, 0)
        return verdict
