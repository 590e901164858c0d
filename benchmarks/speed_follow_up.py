"""Fit and prediction with censored follow-up, beside scikit-survival's ridge Cox."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from follow_up import COHORTS, auc_and_brier, cohort, ours, ridge_cox, rival, splits
from race import Race, once, timed


def held_out_risks(fit, folds):
    return [fit(train)(test) for train, test in folds]


def as_accurate(outcome, horizon, folds, *answers):
    (auc, brier), (rival_auc, rival_brier) = (
        np.mean(
            [
                auc_and_brier(outcome, horizon, test, risk)
                for (_, test), risk in zip(folds, risks, strict=True)
            ],
            axis=0,
        )
        for risks in answers
    )
    return auc >= rival_auc and brier <= rival_brier, (
        f"AUC {auc:.3f} against {rival_auc:.3f}, Brier {brier:.4f} against {rival_brier:.4f}"
    )


def races(data: Path) -> Iterator[Race]:
    cox = rival(partial(ridge_cox, penalties=4, folds=3))
    for name in COHORTS:
        frame, outcome, horizon = given = cohort(data, name)
        folds = [rows for setting, *rows in splits(outcome, horizon) if setting == "5 folds"]
        yield Race(
            "Fit and predict with follow-up, 5 folds",
            f"{name}, {len(frame):,} × {frame.shape[1]}",
            "scikit-survival",
            20,
            partial(timed, partial(held_out_risks, ours(*given), folds)),
            partial(once, partial(held_out_risks, cox(*given), folds)),
            partial(as_accurate, outcome, horizon, folds),
        )
