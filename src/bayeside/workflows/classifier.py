"""The cohort model as a scikit-learn estimator."""

from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from bayeside import reading
from bayeside.core import parallel, progress
from bayeside.core.arrays import Floats
from bayeside.core.errors import DataError
from bayeside.core.files import StrPath
from bayeside.core.messages import Message
from bayeside.evidence.cohort.new_patients import RowReader
from bayeside.evidence.cohort.options import CohortOptions
from bayeside.evidence.cohort.recipe import Recipe
from bayeside.fitting.screening import allowed_evidence
from bayeside.model import RiskModel, Target
from bayeside.reading.names import study_names
from bayeside.study import Study
from bayeside.study.derived import derive, yes_no
from bayeside.workflows.model import Model


class RiskClassifier(ClassifierMixin, BaseEstimator):
    """A two-class risk model for arrays, or for frames with gaps and text.

    It uses every column but dates and those that `study` rules out, and refuses neither leaks nor
    small samples. A level that it has not seen counts as unknown, so that a rare one cannot stop
    cross-validation. After `fit`, `model_` is a `bayeside.Model` of the risk of `classes_[1]`.
    """

    def __init__(
        self,
        method: Literal["additive", "tables"] = "additive",
        study: StrPath | Study | None = None,
    ) -> None:
        self.method = method
        self.study = study

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """A row of weight 2 counts as two patients, and one of weight 0 as none."""
        study, frame = reading.load_study(self.study), self._as_frame(X, reset=True)
        # Rows are the caller's to choose: X and y must stay aligned.
        study = study.for_model().model_copy(update={"file": study.file})
        if y is None:
            raise DataError(Message("workflows.no_y"))
        y = column_or_1d(y, warn=True)
        if pd.isna(y).any():
            raise DataError(Message("workflows.y_has_gaps"))
        check_consistent_length(frame, y)
        check_classification_targets(y)
        weight = None
        if sample_weight is not None:
            weight = column_or_1d(
                check_array(sample_weight, dtype=float, ensure_2d=False, ensure_non_negative=True)
            )
            check_consistent_length(frame, weight)
            if not weight.any():
                raise DataError(Message("workflows.weights_all_zero"))
            frame, y, weight = frame[weight > 0], y[weight > 0], weight[weight > 0]
        frame = derive(reading.type_frame(frame, study), study)
        self.classes_, happened = np.unique(y, return_inverse=True)
        if len(self.classes_) != 2:
            raise DataError(Message("workflows.not_binary", count=len(self.classes_)))
        names = tuple(name for name, dtype in frame.dtypes.items() if dtype.kind != "M")
        names = tuple(name for name in names if study.variable(name).role in (None, "predictor"))
        outcome = study.only_outcome or "outcome"
        while outcome in frame:
            outcome += "_"
        frame[outcome] = yes_no(happened.astype(float))
        target = Target(outcome, allowed_evidence(outcome, names, [outcome], study)[0])
        recipe = Recipe((target,), study, self.method, (), CohortOptions.of(study).max_inputs)
        with parallel.one_thread():
            self.model_ = Model(recipe.fit(frame, weight))
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each of `classes_`, shaped (row, class)."""
        check_is_fitted(self)
        frame = self._as_frame(X, reset=False)
        # With no usual range, a column is not checked for its unit.
        model = self.model_.__risk_model__()
        model = replace(model, columns=tuple(replace(c, usual=None) for c in model.columns))
        try:
            typed = RowReader(model).prepare(frame)
        except DataError:
            typed = RowReader(model).prepare(_without_new_levels(frame, model))
        risk = model.risks(typed)
        return np.column_stack([1 - risk, risk])

    def predict(self, X: Any) -> np.ndarray:
        """The likelier class of each row."""
        likelier = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likelier])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.allow_nan = True
        return tags

    def _as_frame(self, X: Any, *, reset: bool) -> pd.DataFrame:
        if not isinstance(X, pd.DataFrame):
            X = check_array(X, dtype=np.float64, ensure_all_finite="allow-nan", estimator=self)
        elif reset and X.empty:
            raise DataError(Message("workflows.empty_x", rows=len(X), columns=X.shape[1]))
        elif not reset and set(X.columns) == set(names := getattr(self, "feature_names_in_", ())):
            X = X[names]
        validate_data(self, X, reset=reset, skip_check_array=True)
        names = getattr(self, "feature_names_in_", [f"x{n}" for n in range(X.shape[1])])
        return pd.DataFrame(X, copy=False).set_axis(list(names), axis="columns")


def _without_new_levels(frame: pd.DataFrame, model: RiskModel) -> pd.DataFrame:
    frame = frame.set_axis(study_names(frame.columns, model.study), axis="columns")
    for column in (c for c in model.columns if c.levels and c.name in frame):
        for value in frame[column.name].dropna().unique():
            try:
                reading.conform(pd.DataFrame({column.name: [value]}), [column], model.study)
            except DataError:
                progress.note(Message("workflows.new_level", name=column.name, value=value))
                frame[column.name] = frame[column.name].astype(object).replace({value: None})
    return frame
