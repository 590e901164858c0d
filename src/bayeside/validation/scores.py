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


def oriented_score(column: pd.Series, study: Study, outcome: Outcome) -> Score:
    """Unless the study says which end is worse, it is the one that serves the score best here.

    So a model never beats a score merely because that was read upside down.
    """
    name = str(column.name)
    declared, levels = study.variable(name), getattr(column.dtype, "categories", ())
    if len(levels) and (declared.levels or name in study.derived or tuple(levels) == BINARY):
        values = column.cat.codes.where(column.notna()).to_numpy(float)
    else:
        try:
            values = as_numbers(column, name)
        except DataError:
            raise DataError(Message("cohort.score_holds_words", name=name)) from None
    known = ~np.isnan(values)
    worse = declared.worse or ("low" if auc(outcome[known], values[known]).value < 0.5 else "high")
    within = bool((np.abs(values[known] - 0.5) <= 0.5).all() and (values[known] % 1).any())
    return Score(-values if worse == "low" else values, worse, within and worse == "high")
