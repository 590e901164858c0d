"""Accuracy at a horizon beside tuned ridge Cox and a survival forest, on identical splits.

python benchmarks/follow_up.py DATA_FOLDER [--cache FOLDER]
python benchmarks/follow_up.py scale
"""

import argparse
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy_rivals import prepared
from accuracy_splits import SMALL_DRAWS, SMALL_SIZE
from sklearn.model_selection import GridSearchCV, StratifiedKFold, StratifiedShuffleSplit
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import brier_score, cumulative_dynamic_auc
from sksurv.util import Surv
from threadpoolctl import threadpool_limits

from bayeside.core import progress
from bayeside.evidence.cohort.enrolment import read_enrolment
from bayeside.study import Study
from bayeside.workflows.answering import answered

# The time, the status and its event, the horizon in days, and the columns that are no inputs.
# The rivals know of no competing event, so every other status is censored for all three.
COHORTS = {
    "pbc": ("time", "status", 2, 1825, ["id"]),
    "rotterdam": ("dtime", "death", 1, 1825, ["pid", "rtime", "recur"]),
    "gbsg": ("rfstime", "status", 1, 1095, ["pid"]),
    "veteran": ("time", "status", 1, 90, []),
    "melanoma": ("time", "status", 1, 1825, []),
    "transplant": ("futime", "event", "death", 365, []),
    "whas500": ("lenfol", "fstat", 1, 365, ["los"]),
}
FEWEST_TEST_ROWS = 50
TIMED = {"outcomes": {"event": {"time": "time", "censored": ["0"]}}}


def cohort(folder, name):
    duration, status, event, horizon, others = COHORTS[name]
    frame = pd.read_csv(folder / "follow_up" / f"{name}.csv").drop(columns=others)
    outcome = Surv.from_arrays(frame.pop(status) == event, frame.pop(duration))
    return frame, outcome, horizon


def splits(outcome, horizon):
    by_then = outcome["event"] & (outcome["time"] <= horizon)
    if len(outcome) >= SMALL_SIZE + FEWEST_TEST_ROWS:
        draws = StratifiedShuffleSplit(SMALL_DRAWS, train_size=SMALL_SIZE, random_state=0)
        yield from (("124 patients", *rows) for rows in draws.split(outcome, by_then))
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    yield from (("5 folds", *rows) for rows in folds.split(outcome, by_then))


def enrolled(register, study):
    """Reading only types the columns. Everything is learned in `recipe.fit`."""
    with progress.holding_notes():
        return answered(lambda s: read_enrolment(register, "event", None, s), study).value


def ours(frame, outcome, horizon):
    register = frame.assign(time=outcome["time"], event=outcome["event"].astype(int))
    known = {"variables": {name: {"role": "predictor"} for name in frame}}
    study = Study().patched(TIMED, known, {"outcomes": {"event": {"horizon": horizon}}})
    found = enrolled(register, study)

    def fit(train):
        model = found.recipe.fit(found.frame.iloc[train])
        return lambda test: model.risks(found.frame.iloc[test])

    return fit


def rival(make):
    def of(frame, outcome, horizon):
        def fit(train):
            fitted = prepared(make()).fit(frame.iloc[train], outcome[train])
            model = getattr(fitted[-1], "best_estimator_", fitted[-1])

            def risks(test):
                design = fitted[:-1].transform(frame.iloc[test])
                curves = model.predict_survival_function(design, return_array=True)
                return 1 - curves[:, np.searchsorted(model.unique_times_, horizon, "right") - 1]

            return risks

        return fit

    return of


class ByEvent(StratifiedKFold):
    def split(self, inputs, outcome, groups=None):
        return super().split(inputs, outcome["event"])


def partial_likelihood(cox, inputs, outcome):
    """Tuned by concordance, Cox's model would rank as well, but be shrunk too far."""
    order = np.argsort(-outcome["time"], kind="stable")
    score = cox.predict(inputs)[order]
    return (score - np.logaddexp.accumulate(score)) @ outcome["event"][order]


def ridge_cox(penalties=8, folds=5):
    grid = {"alpha": np.logspace(-0.5, 3, penalties)}
    return GridSearchCV(
        CoxPHSurvivalAnalysis(), grid, scoring=partial_likelihood, cv=ByEvent(folds)
    )


MODELS = {
    "bayeside": ours,
    "ridge Cox": rival(ridge_cox),
    "forest": rival(lambda: RandomSurvivalForest(100, min_samples_leaf=10, random_state=0)),
}


def auc_and_brier(outcome, horizon, test, risk):
    # Follow-up past the horizon bears on neither measure.
    judged = Surv.from_arrays(
        outcome["event"] & (outcome["time"] <= horizon), outcome["time"].clip(max=horizon + 1)
    )
    auc = cumulative_dynamic_auc(judged, judged[test], risk, horizon)[0][0]
    return auc, brier_score(judged, judged[test], 1 - risk, horizon)[1][0]


def score(model, folder, name):
    frame, outcome, horizon = cohort(folder, name)
    fit, rows = MODELS[model](frame, outcome, horizon), []
    for setting, train, test in splits(outcome, horizon):
        started = time.process_time()
        risks = fit(train)
        seconds, risk = time.process_time() - started, risks(test)
        rows.append((setting, model, name, *auc_and_brier(outcome, horizon, test, risk), seconds))
    return pd.DataFrame(rows, columns=["setting", "model", "cohort", "auc", "brier", "seconds"])


def cached_score(model, folder, name, cache):
    """Rivals are slow and do not change with our code, so their scores may be kept."""
    if cache is None or model == "bayeside":
        return score(model, folder, name)
    if not (kept := cache / f"follow-up-{model}-{name}.csv").exists():
        cache.mkdir(parents=True, exist_ok=True)
        score(model, folder, name).to_csv(kept, index=False)
    return pd.read_csv(kept)


def scale():
    """Invented patients with 20 inputs, a competing event and two horizons."""
    study = Study().patched(
        TIMED, {"outcomes": {"event": {"event": 1, "competing": [2], "horizon": [365, 1825]}}}
    )
    # The first fit also loads compiled code.
    for n in (300, 3000, 30_000, 300_000):
        rng = np.random.default_rng(0)
        inputs = rng.normal(size=(n, 20))
        event = np.exp(8 + rng.logistic(size=n) - inputs[:, :5].sum(axis=1) / 2)
        times = np.array([rng.uniform(1, 3650, n), event, rng.exponential(6000, n)])
        register = pd.DataFrame(inputs.round(2)).add_prefix("x")
        found = enrolled(register.assign(time=np.ceil(times.min(0)), event=times.argmin(0)), study)
        started = time.process_time()
        found.recipe.fit(found.frame)
        seconds = time.process_time() - started
        tracemalloc.start()
        found.recipe.fit(found.frame)
        print(
            f"{n:>7} patients: {seconds:.2f} s, {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB"
        )
        tracemalloc.stop()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path)
    given = parser.parse_args()
    if given.data == Path("scale"):
        return scale()
    score("bayeside", given.data, "veteran")  # So that loading compiled code is not timed.
    scores = pd.concat(cached_score(m, given.data, c, given.cache) for m in MODELS for c in COHORTS)
    by_cohort = scores.groupby(["setting", "model", "cohort"]).mean()
    print(by_cohort["auc"].unstack().round(3).to_string(), end="\n\n")
    print(by_cohort.groupby(["setting", "model"]).mean().round(4))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
