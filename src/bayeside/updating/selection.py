"""Which new predictors join: those that the user allows, or the most useful up to a number."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.core.logistic import logit
from bayeside.core.messages import Message, Place, listing
from bayeside.core.questions import BLANK, Choice, Question, ask
from bayeside.model import RiskModel
from bayeside.model.outcome import Outcome


def ask_about_joining(model: RiskModel, names: Sequence[str], place: Place) -> None:
    """Every input is one more thing to measure at the bedside, so the suggestion is none."""
    if len(names) == 1 or model.study.update.ask_each:
        for name in names:
            asked = Message("updating.join.one", Place(place.file, name))
            no, yes = joining([name], False), joining([name], True)
            ask(Question(asked, (no, yes), no))
    elif names:
        inputs = len(model.inputs)
        asked = Message("updating.join", place, count=len(names), names=listing(names, 30))
        choices = (
            joining(names, False),
            Choice(Message("updating.join.best"), {"update": {"max_inputs": BLANK}}),
            Choice(Message("updating.join.each"), {"update": {"ask_each": True}}),
            joining(names, True),
        )
        growth = Message("updating.join.growth", count=inputs, total=inputs + len(names))
        ask(Question(asked, choices, choices[0], (growth,)))


def joining(names: Sequence[str], allowed: bool) -> Choice:
    label = Message(f"updating.join.{'yes' if allowed else 'no'}", count=len(names))
    return Choice(label, {"update": {"predictors": dict.fromkeys(names, allowed)}})


def most_useful(
    model: RiskModel,
    frame: pd.DataFrame,
    entering: Mapping[str, Sequence[str]],
    outcomes: Mapping[str, Outcome],
    count: int,
) -> list[str]:
    """Forward selection by Rao's score test, given the model's risks and the earlier choices.

    Columns that the study names as predictors come first.
    """
    names, study = sorted({name for each in entering.values() for name in each}), model.study
    if len(names) <= count:
        return names
    residuals, designs = {}, {}
    for outcome, followed in outcomes.items():
        y = followed.at_horizon
        log_odds = logit(model.risks(frame, outcome)[y.known].clip(1e-6, 1 - 1e-6))
        given = _span(np.column_stack([np.ones(len(log_odds)), log_odds]))
        residuals[outcome] = _without(y[y.known].y, given)
        for name in entering[outcome]:
            designs[outcome, name] = _without(_design(frame[name][y.known]), given)

    def merit(name: str) -> tuple[bool, float]:
        statistic, freedom = 0.0, 0
        for outcome, left in residuals.items():
            if (outcome, name) in designs:
                axes = _span(designs[outcome, name])
                statistic += ((left @ axes) ** 2).sum() / max(left.var(), 1e-12)
                freedom += axes.shape[1]
        named = study.variable(name).role == "predictor" or study.update.predictors.get(name)
        # What Akaike's criterion would gain.
        return bool(named), statistic - 2 * freedom if freedom else -np.inf

    chosen: list[str] = []
    for _ in range(count):
        chosen.append(best := max((name for name in names if name not in chosen), key=merit))
        for outcome in (outcome for outcome in outcomes if (outcome, best) in designs):
            axes = _span(designs[outcome, best])
            residuals[outcome] = _without(residuals[outcome], axes)
            for name in entering[outcome]:
                designs[outcome, name] = _without(designs[outcome, name], axes)
    return chosen


def _design(series: pd.Series) -> Floats:
    """Levels, or a parabola in the ranks, since both ends may be harmful. Gaps are average."""
    if series.dtype == "category":
        columns = pd.get_dummies(series, dtype=float).where(series.notna(), axis=0)
    else:
        ranks = series.rank(pct=True)
        columns = pd.concat([ranks, ranks**2], axis=1, ignore_index=True)
    return np.asarray((columns - columns.mean()).fillna(0), float)


def _span(columns: Floats) -> Floats:
    axes, sizes, _ = np.linalg.svd(columns, full_matrices=False)
    return np.asarray(axes[:, sizes > 1e-8])


def _without(columns: Floats, axes: Floats) -> Floats:
    return columns - axes @ (axes.T @ columns)
