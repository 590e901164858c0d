"""The models that an analyst would otherwise use, each tuned inside its training set."""

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC


def prepared(classifier):
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    categories = make_pipeline(
        SimpleImputer(strategy="most_frequent"),
        OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (categories, make_column_selector(dtype_exclude="number")),
    )
    return make_pipeline(columns, classifier)


def logistic():
    return prepared(
        LogisticRegressionCV(
            Cs=np.logspace(-3, 1, 8),
            l1_ratios=(0,),
            scoring="neg_log_loss",
            max_iter=1000,
            use_legacy_attributes=False,
        )
    )


def forest():
    return prepared(RandomForestClassifier(500, min_samples_leaf=3, random_state=0))


def svm():
    grid = {"C": [0.3, 1, 5], "gamma": [0.003, 0.02, "scale"]}
    tuned = GridSearchCV(SVC(), grid, scoring="roc_auc", cv=3)
    return prepared(CalibratedClassifierCV(tuned, cv=3, ensemble=False))


def ebm():
    from interpret.glassbox import ExplainableBoostingClassifier

    # Four bags, not the default fourteen, so that the benchmark ends within the hour.
    # Gaps are imputed as for the others: it has no bin for a gap never seen in training.
    return prepared(ExplainableBoostingClassifier(outer_bags=4, n_jobs=1, random_state=0))


RIVALS = {"logistic": logistic, "forest": forest, "svm": svm, "ebm": ebm}
