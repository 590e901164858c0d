"""Fitted effects that run against the usual direction of harm, and the offer to bind them."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd

from bayeside.core.messages import Message, Place
from bayeside.core.questions import Choice, Question
from bayeside.fitting.additive import MOST_WEIGHTS
from bayeside.fitting.bases import NONLINEAR_COLUMNS, basis_of
from bayeside.fitting.posterior import learn_node
from bayeside.fitting.sample import Sample
from bayeside.model import Target
from bayeside.model.monotone import is_favourable, usual_direction
from bayeside.model.outcome import Outcome
from bayeside.network import AdditiveNode
from bayeside.study import BINARY, Study

# A reversal of this much, in log-odds, is about one point on a card.
LEAST_REVERSAL = 0.15
# A review must be quick, so a large register is thinned to this many cells, and its inputs that
# are not in question get no bends.
MOST_CELLS = 300_000


def direction_questions(
    frame: pd.DataFrame, target: Target, study: Study, where: Callable[[str], Place]
) -> list[Question]:
    """One for each input of a typed frame whose fitted effect goes the unusual way."""
    if is_favourable(target):
        return []
    unbound = (name for name in target.evidence if not study.variable(name).monotone)
    usual = dict.fromkeys(target.evidence) | {n: usual_direction(frame[n], study) for n in unbound}
    if not any(usual.values()):
        return []
    node = _quick_fit(frame, target, study, [name for name in usual if usual[name]])
    return list(_questions(node, usual, frame, where)) if node else []


def _quick_fit(
    frame: pd.DataFrame, target: Target, study: Study, curved: Sequence[str]
) -> AdditiveNode | None:
    """The outcome's node without the input network, so a gap counts as the average patient."""
    names = [name for name in target.evidence if (name, target.name) not in study.arcs.forbidden]
    outcome = Outcome.of(frame[target.name])
    events, others = np.flatnonzero(outcome.event), np.flatnonzero(outcome.known & ~outcome.event)
    # Thinning one outcome more than the other leaves odds ratios as they are.
    room = max(MOST_CELLS // max(len(names), 1), 2)
    rows = np.concatenate(
        [
            own[np.linspace(0, len(own) - 1, size).astype(int)]
            for own, rest in ((events, others), (others, events))
            for size in [min(len(own), max(room // 2, room - len(rest)))]
        ]
    )
    sample = Sample.of(frame.iloc[rows], names, study)
    whole = len(rows) == outcome.known.sum()
    bases = [
        basis_of(sample, name, nonlinear=NONLINEAR_COLUMNS * (whole or name in curved))
        for name in names
    ]
    if sum(len(basis.nonlinear) for basis in bases) > MOST_WEIGHTS:
        return None
    blocks = (basis.term.at(values) for basis, values in zip(bases, sample.values, strict=True))
    design = np.nan_to_num(np.column_stack([np.ones(len(rows)), *blocks]), copy=False)
    return learn_node(target.name, design, outcome[rows], bases)


def _questions(
    node: AdditiveNode,
    usual: dict[str, str | None],
    frame: pd.DataFrame,
    where: Callable[[str], Place],
) -> Iterator[Question]:
    for term, effect in zip(node.terms, node.effects, strict=True):
        if (worse := usual[name := term.parent]) is None:
            continue
        harm = effect if worse == "high" else -effect
        reversals = np.maximum.accumulate(harm) - harm
        if reversals[end := int(reversals.argmax())] < LEAST_REVERSAL:
            continue
        points = list(frame[name].cat.categories) if term.knots is None else term.knots.tolist()
        start = int(harm[:end].argmax())
        worst, best = (points[end], points[start])[:: 1 if worse == "high" else -1]
        yield _question(where(name), name, worse, worst, best, tuple(points) == BINARY)


def _question(
    place: Place, name: str, worse: str, worst: str | float, best: str | float, finding: bool
) -> Question:
    patch = {"variables": {name: {"monotone": "increasing" if worse == "high" else "decreasing"}}}
    if finding and worse == "high":
        message = Message("fitting.direction.lowers", place)
        label = Message("fitting.direction.never_lowers")
    elif finding:
        message = Message("fitting.direction.raises", place)
        label = Message("fitting.direction.never_raises")
    else:
        shown = [
            value if isinstance(value, str) else Message("fitting.direction.value", value=value)
            for value in (worst, best)
        ]
        message = Message("fitting.direction.reversed", place, worse=shown[0], better=shown[1])
        label = Message(
            "fitting.direction.increasing" if worse == "high" else "fitting.direction.decreasing"
        )
    return Question(message, (Choice(label, patch),), blocks=False)
