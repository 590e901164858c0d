"""A column as the subgroups within which a model is judged."""

import pandas as pd

from bayeside.fitting.discretisation import describe
from bayeside.model.encoders import code
from bayeside.study import Variable

# Whole numbers with no more values than this may be codes, such as those of wards.
MOST_CODES = 12


def grouping(column: pd.Series, declared: Variable) -> pd.Categorical:
    """Of a typed column. A measurement is cut at the study's thresholds, or else at its median."""
    if column.dtype != "category" and not declared.thresholds:
        values = column.dropna().unique()
        if len(values) <= MOST_CODES and not (values % 1).any():
            return pd.Categorical(column).rename_categories("{:.0f}".format)
    described = describe(column, declared, states=2)[0]
    return pd.Categorical.from_codes(code(column, described)[0], described.states)
