"""An existing score's column, turned so that high is worse."""

from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from bayeside.core.arrays import Floats
from bayeside.core.errors import DataError
from bayeside.core.messages import Message
from bayeside.model.outcome import Outcome
from bayeside.study import BINARY, Study
from bayeside.study.derived import as_numbers
from bayeside.validation.discrimination import auc


class Score(NamedTuple):
    # NaN where it was not recorded.
    values: Floats
    worse: Literal["high", "low"]
    # Whether its values could be probabilities of the outcome.
    like_risks: bool


def score_values(column: pd.Series, study: Study) -> Floats:
    """Its numbers, or the places of its levels where they have an order."""
    name, levels = str(column.name), tuple(getattr(column.dtype, "categories", ()))
    if levels and (study.variable(name).levels or name in study.derived or levels == BINARY):
        return np.asarray(column.cat.codes.where(column.notna()), float)
    try:
        return as_numbers(column, name)
    except DataError:
        raise DataError(Message("validation.score_holds_words", name=name)) from None


def oriented_score(column: pd.Series, study: Study, outcome: Outcome) -> Score:
    """Unless the study says which end is worse, it is the one that serves the score best here.

    So a model never beats a score merely because that was read upside down.
    """
    values, declared = score_values(column, study), study.variable(str(column.name))
    known = ~np.isnan(values)
    worse = declared.worse or ("low" if auc(outcome[known], values[known]).value < 0.5 else "high")
    within = bool((np.abs(values[known] - 0.5) <= 0.5).all() and (values[known] % 1).any())
    return Score(-values if worse == "low" else values, worse, within and worse == "high")
