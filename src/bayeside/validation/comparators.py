"""The usual comparators of a risk model, as stock scikit-learn pipelines.

Each is imputed, scaled and tuned on its training patients alone. With follow-up, classifiers learn
the status at the horizon with censoring weights, and Cox regression learns from the times.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import RFECV
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from bayeside.core.arrays import Floats
from bayeside.model import Target
from bayeside.model.outcome import Outcome
from bayeside.validation.censoring import Weighted
from bayeside.validation.cox import fit_cox
from bayeside.validation.resampling import GROUP, Scorer, assign_folds

INNER_FOLDS = 3
INVERSE_PENALTIES = np.logspace(-3, 1, 9)
# Small forests choose the size of a leaf, which takes a tenth of the time.
TREES, TUNING_TREES, LEAF_SIZES = 500, 50, (1, 5, 15)
# Gammas are multiples of one over the design's total variance.
COSTS, GAMMAS = (0.3, 1.0, 5.0), (0.05, 0.25, 1.0)

Predict = Callable[[pd.DataFrame], Floats]


@dataclass(frozen=True)
class Comparator:
    """A method that is given, for each outcome, the same evidence as the model."""

    kind: Literal["logistic", "forest", "svm", "cox"]
    targets: tuple[Target, ...]
    # Recursive feature elimination. An RBF kernel has no weights, so a regression ranks for it.
    eliminate: bool = False
    seed: int = 0

    def scorer(self, frame: pd.DataFrame) -> Scorer:
        fitted = {target.name: self._fit(frame, target) for target in self.targets}
        return lambda patients: {name: predict(patients) for name, predict in fitted.items()}

    def _fit(self, frame: pd.DataFrame, target: Target) -> Predict:
        outcome, names = Outcome.from_frame(frame, target.name), sorted(target.evidence)
        outcome = replace(outcome, group=frame[GROUP].to_numpy()) if GROUP in frame else outcome
        seen = Weighted.of(outcome)
        rows = outcome.observed if self.kind == "cox" else seen.weight > 0
        inputs, y = frame.loc[rows, names], seen.y[rows]
        numbers = assign_folds(outcome[rows], repeats=1, seed=self.seed, folds=INNER_FOLDS)[0]
        if any(len(np.unique(y[numbers == fold])) < 2 for fold in range(INNER_FOLDS)):
            return lambda patients: np.full(len(patients), seen.mean(seen.y))
        folds = PredefinedSplit(numbers)
        steps = [preprocessing(inputs)]
        design = steps[0].fit_transform(inputs)
        if self.kind == "cox":
            cox = fit_cox(design, outcome[rows], numbers)
            return lambda patients: cox.risks(steps[0].transform(patients[names]))
        weights = {"sample_weight": seen.effective[rows]} if seen.censoring else {}
        with warnings.catch_warnings(), config_context(skip_parameter_validation=True):
            warnings.simplefilter("ignore", ConvergenceWarning)
            if self.eliminate and design.shape[1] > 1:
                forest = RandomForestClassifier(25, min_samples_leaf=3, random_state=self.seed)
                ranker = forest if self.kind == "forest" else ridge_regression(0.3)
                steps.append(RFECV(ranker, step=0.15, cv=folds, scoring="roc_auc"))
                design = steps[1].fit_transform(design, y)
            tuned = self._tuned(design, y, folds, weights)
            pipeline = make_pipeline(*steps, tuned.fit(design, y, **weights))
        if self.kind == "forest":
            return lambda patients: pipeline.predict(patients[names])
        return lambda patients: pipeline.predict_proba(patients[names])[:, 1]

    def _tuned(
        self, design: Floats, y: Floats, folds: PredefinedSplit, weights: dict[str, Floats]
    ) -> BaseEstimator:
        def best(estimator: object, scoring: str, **grid: object) -> dict[str, float]:
            search = GridSearchCV(estimator, grid, scoring=scoring, cv=folds, refit=False)
            return dict(search.fit(design, y, **weights).best_params_)

        if self.kind == "logistic":
            key, values = _penalty(INVERSE_PENALTIES)
            regression = ridge_regression(1.0)
            return regression.set_params(**best(regression, "neg_log_loss", **{key: values}))
        if self.kind == "forest":
            found = best(
                self._forest(TUNING_TREES), "neg_mean_squared_error", min_samples_leaf=LEAF_SIZES
            )
            return self._forest(TREES).set_params(**found)
        machine = SVC(class_weight="balanced")
        gammas = np.array(GAMMAS) / max(design.var(axis=0).sum(), 1e-9)
        machine.set_params(**best(machine, "roc_auc", C=COSTS, gamma=gammas))
        return CalibratedClassifierCV(machine, cv=folds)

    def _forest(self, trees: int) -> RandomForestRegressor:
        """On 0 and 1 it splits as a classifier does, and spares each tree a check of classes."""
        return RandomForestRegressor(trees, max_features="sqrt", random_state=self.seed)


def preprocessing(inputs: pd.DataFrame) -> ColumnTransformer:
    """Standardised measurements with gaps at the median, and indicators with gaps at the mode."""
    measured = list(inputs.select_dtypes("number"))
    filled = SimpleImputer(strategy="median", keep_empty_features=True)
    indicators = make_pipeline(
        SimpleImputer(strategy="most_frequent", keep_empty_features=True),
        OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return make_column_transformer(
        (make_pipeline(filled, StandardScaler()), measured),
        (indicators, [name for name in inputs if name not in measured]),
    )


def ridge_regression(inverse_penalty: float) -> LogisticRegression:
    return LogisticRegression(max_iter=500, **dict([_penalty(inverse_penalty)]))


def _penalty(inverse: Floats | float) -> tuple[str, Floats | float]:
    """The parameter and its value. scikit-learn 1.10, which needs Python 3.12, renames it."""
    return ("alpha", 1 / inverse) if hasattr(LogisticRegression(), "alpha") else ("C", inverse)
