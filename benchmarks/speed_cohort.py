"""The default model's fit and prediction, beside cross-validated logistic regression."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from accuracy_rivals import logistic
from accuracy_splits import Split, splits
from race import Race, timed
from sklearn.metrics import roc_auc_score

from bayeside import RiskClassifier

COHORTS = ("icu", "whas500", "pima", "gusto_west", "framingham", "support2")
# Chance differences between two good models on one test fold are about this large.
AUC_TOLERANCE = 0.02


def _fit_and_predict(make, split: Split):
    return make().fit(split.train, split.train_outcome).predict_proba(split.tests["whole"])[:, 1]


def _as_accurate(split: Split, ours, theirs) -> tuple[bool, str]:
    mine, other = (roc_auc_score(split.test_outcome, risks) for risks in (ours, theirs))
    return mine >= other - AUC_TOLERANCE, f"AUC {mine:.3f} against {other:.3f}"


def races(data: Path) -> Iterator[Race]:
    for name in COHORTS:
        split = next(s for s in splits(data / "cohorts" / f"{name}.csv") if "whole" in s.tests)
        yield Race(
            work="Fit and predict",
            given=f"{name}, {len(split.train):,} × {split.train.shape[1]}",
            peer="scikit-learn LogisticRegressionCV",
            target=3,
            ours=partial(timed, partial(_fit_and_predict, RiskClassifier, split)),
            theirs=partial(timed, partial(_fit_and_predict, logistic, split)),
            agree=partial(_as_accurate, split),
        )
