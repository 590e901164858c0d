"""Statistical implicative analysis: which findings imply which."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayeside.core.arrays import Floats, Integers
from bayeside.core.errors import DataError, LimitError
from bayeside.core.messages import Message
from bayeside.core.significance import benjamini_hochberg, hypergeometric_tail
from bayeside.core.spelling import NO_WORDS, YES_WORDS, fold
from bayeside.structure.discrete import Data, Discrete
from bayeside.structure.implicative import Implications
from bayeside.structure.scores import check_level

MOST_FINDINGS = 500
INTENSITIES = ("poisson", "binomial", "gaussian", "hypergeometric", "symmetric")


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
    adjusted[a[once], b[once]] = benjamini_hochberg(rules["p"].to_numpy()[once])
    rules["p_adjusted"] = (adjusted + adjusted.T)[a, b]
    passes = rules["p_adjusted"] <= level if corrected else rules["intensity"] >= 1 - level
    # On many rows intensities round to 1, and then the index tells them apart.
    rules = rules.assign(significant=passes).sort_values(
        ["intensity", "implication_index"], ascending=[False, True], ignore_index=True
    )
    return Implications(rules, {finding: variable for finding, (variable, _) in findings.items()})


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
                raise DataError(
                    Message("structure.no_state", name=name, state=present[name], states=states)
                )
            findings.append((name, (name, words.index(word))))
        elif len(words) == 2 and len(yes) == 1 and words[1 - yes[0]] in NO_WORDS:
            findings.append((name, (name, yes[0])))
        else:
            findings += [(f"{name}={state}", (name, code)) for code, state in enumerate(states)]
    if len(findings) > MOST_FINDINGS:
        raise LimitError(Message("structure.many_findings", n=len(findings), limit=MOST_FINDINGS))
    if len(dict(findings)) < len(findings):
        raise DataError(Message("structure.finding_name_taken"))
    return dict(findings)


def _count(
    data: Discrete, variables: Integers, states: Integers
) -> tuple[Integers, Integers, Integers]:
    """For findings a and b: rows with both variables; of those, rows with a; rows with a and b."""
    packed = data.packed
    has = packed.bits[packed.first[variables] + states]
    known = np.bitwise_or.reduceat(packed.bits, packed.first)[variables]
    counts = np.zeros((3, len(has), len(has)), np.int64)
    for table, left, right in zip(counts, (known, has, has), (known, known, has), strict=True):
        for finding, bits in enumerate(left):
            table[finding] = np.bitwise_count(bits & right).sum(axis=1)
    return counts[0], counts[1], counts[2]


def rule_measures(
    n: ArrayLike, n_a: ArrayLike, n_b: ArrayLike, n_ab: ArrayLike, *, intensity: str = "poisson"
) -> pd.DataFrame:
    """Gras's measures of a → b: of `n` patients, `n_a` have a, `n_b` have b and `n_ab` have both.

    There are k = n_a − n_ab counter-examples, where independence expects λ = n_a (n − n_b) / n.
    The index is (k − λ) / √λ. An intensity is P(K > k) under independence; the one named by
    `intensity` enters `entropic`, `implifiance` and `cohesion`.
    """
    from scipy import special

    if intensity not in INTENSITIES:
        raise DataError(
            Message("structure.unknown_intensity", choices=INTENSITIES, given=intensity)
        )
    counts = np.broadcast_arrays(*map(np.atleast_1d, (n, n_a, n_b, n_ab)))
    rows, a, b, both = (count.astype(float) for count in counts)
    cells = np.array([both, a - both, b - both, rows - a - b + both])
    if np.any((cells < 0) | (cells != cells.round())):
        raise DataError(Message("structure.impossible_counts"))
    if np.any((a % rows.clip(1) == 0) | (b % rows.clip(1) == 0)):
        raise DataError(Message("structure.constant_finding"))
    k, expected = a - both, a * (rows - b) / rows
    index = (k - expected) / np.sqrt(expected)
    excess = both - a * b / rows
    correlation = rows * excess / np.sqrt(a * b * (rows - a) * (rows - b))
    z_fixed_margins = correlation * np.sqrt(rows - 1)
    fisher = hypergeometric_tail(both, rows, a, b)
    intensities = {
        "poisson": special.pdtrc(k, expected),
        "binomial": special.betainc(k + 1, rows - k, expected / rows),
        "gaussian": special.ndtr(-index),
        "hypergeometric": 1 - fisher,
        "symmetric": special.ndtr(z_fixed_margins),
    }
    phi = intensities[intensity]
    misses = np.array([k / a, k / (rows - b)])  # of the rule and its contrapositive
    inclusion = np.prod(_entropy_complement(np.minimum(misses, 0.5)), axis=0) ** 0.25
    return pd.DataFrame(
        {
            **dict(zip(("n", "n_a", "n_b", "n_ab"), counts, strict=True)),
            "counterexamples": k.astype(int),
            "expected": expected,
            "implication_index": index,
            "intensity": phi,
            **intensities,
            "inclusion": inclusion,
            "entropic": np.sqrt(phi * inclusion),
            "implifiance": phi * np.prod(1 - misses, axis=0) ** 0.25,
            "cohesion": np.sqrt(_entropy_complement(np.maximum(phi, 0.5))),
            "confidence": both / a,
            "lift": rows * both / (a * b),
            "loevinger": 1 - k / expected,
            "correlation": correlation,
            "z_lerman": excess / np.sqrt(a * b / rows),
            "z_fixed_margins": z_fixed_margins,
            "p": fisher,
        }
    )


def _entropy_complement(share: Floats) -> Floats:
    """1 − H², where H is binary entropy in bits."""
    from scipy.special import entr

    return (1 - ((entr(share) + entr(1 - share)) / np.log(2)) ** 2).clip(0)
