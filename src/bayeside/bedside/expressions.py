"""Arithmetic that is written once, then worked out here or spelt for a spreadsheet or a form."""

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Literal, NamedTuple

import numpy as np


class Cell(NamedTuple):
    """A named step, such as the effect of age."""

    role: str
    name: str = ""


@dataclass(frozen=True)
class Call:
    operation: str
    arguments: tuple["Expression", ...]


Expression = float | Cell | Call

_INFIX: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {"if": np.where, "exp": np.exp, "sqrt": np.sqrt}


def call(operation: str, *arguments: Expression) -> Call:
    return Call(operation, arguments)


def total(parts: Sequence[Expression]) -> Expression:
    parts = [part for part in parts if part != 0]
    return call("+", *parts) if len(parts) > 1 else parts[0] if parts else 0.0


def when(
    left: Expression, sign: str, right: Expression, then: Expression, otherwise: Expression
) -> Expression:
    return then if then == otherwise else call("if", call(sign, left, right), then, otherwise)


def piecewise(value: Expression, cuts: Sequence[float], pieces: Sequence[Expression]) -> Expression:
    """The piece that `value` falls in, by halving, since a spreadsheet limits how deep IFs go."""
    if not cuts:
        return pieces[0]
    half = len(cuts) // 2
    below = piecewise(value, cuts[:half], pieces[: half + 1])
    return when(
        value, "<", cuts[half], below, piecewise(value, cuts[half + 1 :], pieces[half + 1 :])
    )


def cells_in(expression: Expression) -> Iterator[Cell]:
    if isinstance(expression, Cell):
        yield expression
    elif isinstance(expression, Call):
        for argument in expression.arguments:
            yield from cells_in(argument)


def evaluate(expression: Expression, value_of: Callable[[Cell], Any]) -> Any:
    """The value, for one patient or for arrays of them."""
    if not isinstance(expression, Call):
        return value_of(expression) if isinstance(expression, Cell) else expression
    values = [evaluate(argument, value_of) for argument in expression.arguments]
    if expression.operation in _INFIX:
        return reduce(_INFIX[expression.operation], values)
    return _FUNCTIONS[expression.operation](*values)


def spell(
    expression: Expression, refer: Callable[[Cell], str], dialect: Literal["excel", "xpath"]
) -> str:
    if isinstance(expression, Cell):
        return refer(expression)
    if not isinstance(expression, Call):
        return decimal(expression)
    parts = [spell(argument, refer, dialect) for argument in expression.arguments]
    name = expression.operation
    if name not in _INFIX:
        return f"{name.upper() if dialect == 'excel' else name}({', '.join(parts)})"
    sign = "div" if (name, dialect) == ("/", "xpath") else name
    return f"({f' {sign} '.join(parts)})"


def decimal(number: float) -> str:
    """With no exponent, which XPath cannot read."""
    return np.format_float_positional(float(number) + 0.0, trim="-")
