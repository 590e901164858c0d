"""Learning which variables depend on which."""

from bayeside.structure.discrete import Discrete
from bayeside.structure.graph import Structure
from bayeside.structure.implicative import Implications
from bayeside.structure.rules import implications, rule_measures
from bayeside.structure.scores import g_test, local_score, mutual_information
from bayeside.structure.searches import hill_climb, hybrid, mmhc, pc
from bayeside.structure.stability import bootstrap

__all__ = [
    "Discrete",
    "Implications",
    "Structure",
    "bootstrap",
    "g_test",
    "hill_climb",
    "hybrid",
    "implications",
    "local_score",
    "mmhc",
    "mutual_information",
    "pc",
    "rule_measures",
]
