"""Learning curves: a prior alone, n patients alone, and both, on the patients left over.

python benchmarks/learning_curves.py DATA_FOLDER [--draws N] [--problems NAME ...]
"""

import argparse
import logging
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import bayeside
from bayeside.core import parallel
from bayeside.model.format.storage import open_model
from bayeside.validation.calibration import log_loss
from bayeside.validation.discrimination import auc

ROOT = Path(__file__).parent.parent
PANEL = ROOT / "src" / "bayeside" / "workflows" / "demos" / "ebola_panel.csv"
HARTLEY = ROOT / "tests" / "experts" / "hartley.toml"
JUTZELER = ROOT / "tests" / "literature" / "studies" / "jutzeler.toml"
# Every column may join, the outcome is coded rightly, and no patient is given twice.
ANSWERS = {
    "new_predictors": True,
    "study": bayeside.Study(file={"coding_checked": {"y": True}, "earlier_patients": "none"}),
}
MOST_SCORED = 500


class Problem(NamedTuple):
    prior: bayeside.Model
    # The outcome is the column y.
    patients: pd.DataFrame
    sizes: tuple[int, ...]


def hartley(data, *, factors_only=True, reverse=False):
    answers = pd.read_csv(PANEL)
    if reverse:
        dead, alive = answers["outcome"].dropna().unique()[:2]
        swapped = answers["outcome"].map({dead: alive, alive: dead})
        answers["outcome"] = swapped.where(answers["quantity"] != "prior", answers["outcome"])
    prior = bayeside.experts(answers, study=HARTLEY).model
    patients = pd.read_csv(data / "ebola" / "hartley_triage.csv")
    if factors_only:
        patients = prior.prepare(patients)[list(prior.inputs)].assign(y=patients["y"])
    return Problem(prior, patients, (10, 20, 40, 80, 100, 130))


def rotterdam(data):
    prior = bayeside.cohort(data / "cohorts" / "rotterdam.csv", "y", quick=True).model
    patients = pd.read_csv(data / "cohorts" / "gbsg2.csv")
    bands = pd.cut(patients["size"], [0, 20, 50, np.inf], labels=["<=20", "20-50", ">50"])
    return Problem(prior, patients.assign(size=bands.astype(str)), (10, 20, 40, 80, 160, 320))


def jutzeler(data, *, factors_only=True):
    table = data / "studies" / "Meta_analysis_survivor_death.csv"
    prior = bayeside.literature(table, 0.15, study=JUTZELER).model
    patients = pd.read_csv(data / "cohorts" / "covid_catanzaro.csv").drop(columns="wave")
    if factors_only:
        patients = prior.prepare(patients)[list(prior.inputs)].assign(y=patients["y"])
    return Problem(prior, patients, (10, 20, 40, 80, 160, 320))


def same_hospital(data):
    """The prior is right, so a few more patients must not spoil it."""
    patients = pd.read_csv(data / "cohorts" / "gusto_west.csv")
    prior = bayeside.cohort(patients[:1000], "y", quick=True).model
    return Problem(prior, patients[1000:], (10, 40, 160, 640))


PROBLEMS = {
    "hartley": hartley,
    "hartley_reversed": lambda data: hartley(data, reverse=True),
    "hartley_all_columns": lambda data: hartley(data, factors_only=False),
    "rotterdam_gbsg2": rotterdam,
    "jutzeler_catanzaro": jutzeler,
    "jutzeler_all_columns": lambda data: jutzeler(data, factors_only=False),
    "gusto_same_hospital": same_hospital,
}


def alone(train, test):
    """`RiskClassifier` on the same columns; with one class, the rule of succession."""
    if train["y"].nunique() < 2:
        return np.full(len(test), (train["y"].sum() + 1) / (len(train) + 2))
    fitted = bayeside.RiskClassifier().fit(train.drop(columns="y"), train["y"])
    return fitted.predict_proba(test.drop(columns="y"))[:, 1]


def risks_of(model, test):
    """As `RiskClassifier` does, take a level that the model has not met as unknown."""
    test = test.copy()
    for name, column in model.inputs.items():
        if column.levels and column.levels != ("no", "yes") and name in test:
            test[name] = test[name].where(test[name].astype(str).isin(column.levels))
    return open_model(model).risks(model.prepare(test))


def one_draw(problem, seed):
    logging.getLogger("bayeside").setLevel(logging.ERROR)
    patients = problem.patients.sample(frac=1, random_state=np.random.default_rng(seed))
    rows = []
    for n in problem.sizes:
        train, test = patients[:n], patients[n : n + MOST_SCORED]
        started = time.process_time()
        models = {"prior": problem.prior, "both": problem.prior.update(train, "y", **ANSWERS)}
        seconds = time.process_time() - started
        if n >= 20:
            first = problem.prior.update(train[: max(10, n // 4)], "y", **ANSWERS)
            models["two batches"] = first.update(train[max(10, n // 4) :], "y", **ANSWERS)
        risks = {name: risks_of(model, test) for name, model in models.items()}
        y = test["y"].to_numpy(float)
        for name, risk in (risks | {"patients": alone(train, test)}).items():
            rows.append((n, name, log_loss(y, risk).value, auc(y, risk).value, seconds))
    return pd.DataFrame(rows, columns=["n", "model", "log_loss", "auc", "seconds"])


def patients_needed(losses):
    """How many patients alone reach the log loss of the prior with n; inf if none tried do."""
    curve = np.minimum.accumulate(losses["patients"].to_numpy())
    sizes = np.log(losses.index.to_numpy(float))
    return np.exp(np.interp(-losses["both"], -curve, sizes, right=np.inf)).round()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--draws", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--problems", nargs="+", choices=PROBLEMS, default=list(PROBLEMS))
    options = parser.parse_args()
    logging.getLogger("bayeside").setLevel(logging.ERROR)
    seeds = parallel.seeds(options.seed, options.draws)
    for name in options.problems:
        problem = PROBLEMS[name](options.data)
        scores = pd.concat(parallel.spread(one_draw, problem, seeds, jobs=options.jobs))
        table = scores.groupby(["n", "model"])[["log_loss", "auc"]].mean().unstack().round(3)
        table["alone needs", ""] = patients_needed(table["log_loss"])
        table["update, ms", ""] = (1000 * scores.groupby("n")["seconds"].median()).round()
        print(f"{name}, mean of {options.draws} draws\n{table.to_string()}\n", flush=True)


if __name__ == "__main__":
    main()
