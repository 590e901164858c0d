"""Statistical implicative analysis: which findings imply which."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from bayeside.core.arrays import Integers
from bayeside.core.errors import DataError, LimitError
from bayeside.core.spelling import NO_WORDS, YES_WORDS, fold
from bayeside.structure.discrete import Data, Discrete
from bayeside.structure.implicative import Implications
from bayeside.structure.measures import rule_measures
from bayeside.structure.scores import check_level

if TYPE_CHECKING:
    import pandas as pd

MOST_FINDINGS = 500


def implications(
    data: Data,
    *,
    present: Mapping[str, str] | None = None,
    intensity: str = "poisson",
    level: float = 0.05,
    corrected: bool = True,
) -> Implications:
    """Measure the rule between every two findings, on the rows that have both variables.

    A yes/no variable is one finding, and so is a variable for which `present` names a state.
    Any other gives one finding per state, named `variable=state`.

    A rule is significant when its pair passes Fisher's one-sided test with a false discovery
    rate of `level`. With `corrected=False`, it needs only an intensity of 1 − `level`.
    """
    check_level(level)
    data = Discrete.of(data)
    findings = _findings(data, present or {})
    names = np.array(list(findings), dtype=object)
    variables = np.array([data.ranks[variable] for variable, _ in findings.values()], dtype=int)
    states = np.array([state for _, state in findings.values()], dtype=int)
    n, n_a, n_ab = _count(data, variables, states)
    varies = (n_a > 0) & (n_a < n)
    a, b = np.nonzero(varies & varies.T & (variables != variables[:, None]))
    rules = rule_measures(n[a, b], n_a[a, b], n_a[b, a], n_ab[a, b], intensity=intensity)
    rules.insert(0, "antecedent", names[a])
    rules.insert(1, "consequent", names[b])
    once = a < b  # a rule and its converse share one test
    adjusted = np.zeros(n.shape)
    from scipy.stats import false_discovery_control

    adjusted[a[once], b[once]] = false_discovery_control(rules["p"].to_numpy()[once])
    rules["p_adjusted"] = (adjusted + adjusted.T)[a, b]
    passes = rules["p_adjusted"] <= level if corrected else rules["intensity"] >= 1 - level
    return Implications(
        _strongest_first(rules.assign(significant=passes)),
        {finding: variable for finding, (variable, _) in findings.items()},
    )


def _strongest_first(rules: "pd.DataFrame") -> "pd.DataFrame":
    # On many rows intensities round to 1, and then the index tells them apart.
    keys = ["intensity", "implication_index"]
    return rules.sort_values(keys, ascending=[False, True], ignore_index=True)


def _findings(data: Discrete, present: Mapping[str, str]) -> dict[str, tuple[str, int]]:
    """Each finding's variable and state."""
    data.require(present)
    states_of = dict(zip(data.names, data.states, strict=True))
    findings = []
    for name in data.ranks:
        states = states_of[name]
        words = [fold(state) for state in states]
        yes = [code for code, word in enumerate(words) if word in YES_WORDS]
        if name in present:
            if (word := fold(str(present[name]))) not in words:
                raise DataError(f"{name!r} has no state {present[name]!r}. It has {states}.")
            findings.append((name, (name, words.index(word))))
        elif len(words) == 2 and len(yes) == 1 and words[1 - yes[0]] in NO_WORDS:
            findings.append((name, (name, yes[0])))
        else:
            findings += [(f"{name}={state}", (name, code)) for code, state in enumerate(states)]
    if len(findings) > MOST_FINDINGS:
        raise LimitError(
            f"{len(findings)} findings is past the limit of {MOST_FINDINGS} for implication "
            "rules. Keep fewer columns, or name one state of each in `present`."
        )
    if len(dict(findings)) < len(findings):
        raise DataError("A column is named like another's `variable=state`. Rename it.")
    return dict(findings)


def _count(
    data: Discrete, variables: Integers, states: Integers
) -> tuple[Integers, Integers, Integers]:
    """For findings a and b: rows with both variables; of those, rows with a; rows with a and b."""
    packed = data.packed
    has = packed.bits[packed.first[variables] + states]
    known = np.bitwise_or.reduceat(packed.bits, packed.first)[variables]
    counts = np.zeros((3, len(has), len(has)), np.int64)
    for table, (left, right) in zip(
        counts, [(known, known), (has, known), (has, has)], strict=True
    ):
        for finding, bits in enumerate(left):
            table[finding] = np.bitwise_count(bits & right).sum(axis=1)
    return counts[0], counts[1], counts[2]
