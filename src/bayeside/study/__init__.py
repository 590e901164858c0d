"""Variables and their declarations."""

from bayeside.core.messages import Language, Text, in_language
from bayeside.study.column import BINARY, NO, OTHER, YES, Column
from bayeside.study.declarations import Condition, Derived, Variable
from bayeside.study.outcomes import OutcomeDeclaration
from bayeside.study.study import Study

__all__ = [
    "BINARY",
    "NO",
    "OTHER",
    "YES",
    "Column",
    "Condition",
    "Derived",
    "Language",
    "OutcomeDeclaration",
    "Study",
    "Text",
    "Variable",
    "in_language",
]
