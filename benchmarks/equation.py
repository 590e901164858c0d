"""Adapting a published equation to n local patients, in log loss on the patients left over.

python benchmarks/equation.py DATA_FOLDER [--draws N] [--problems NAME ...]

The rivals are the equation as published; its maximum-likelihood recalibration, of the intercept
or of the intercept and slope; and, at 1,000 patients, a fresh cohort model and a logistic refit.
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
from bayeside.core.logistic import expit, fit_logistic, logit

SMALL, LARGE, LEAST_SCORED = 30, 1000, 300
COHORTS = ("support2", "gusto_west", "rotterdam", "framingham", "whas500", "glow500", "pima")
MALARIA = ["AgeInYear", "coma", "shock", "convulsions", "hypoglycaemia", "HCT", "LPAR_pct"]
MOST_INPUTS, PUBLISHED_ON = 8, 500
# What is done to an equation that was fitted on other patients of the same cohort.
SHIFTS = {
    "none": {},
    "baseline +1": {"baseline": 1.0},
    "baseline -0.5": {"baseline": -0.5},
    "too extreme": {"baseline": 0.3, "slope": 1.6},
    "other weights": {"baseline": -0.3, "noise": 0.6},
}
ANSWERS = {
    "new_predictors": False,
    "accept": True,
    "study": bayeside.Study(file={"coding_checked": {"y": True}, "earlier_patients": "none"}),
}


class Problem(NamedTuple):
    group: str
    # The intercept, then a coefficient for each column but y.
    coefficients: np.ndarray
    patients: pd.DataFrame


def design_of(patients):
    return np.column_stack([np.ones(len(patients)), patients.drop(columns="y")])


def maximum_likelihood(design, y, offset=0.0):
    """With a prior just strong enough to exist when the patients are separated."""
    precision = 1e-3 * np.append(1, design[:, 1:].var(axis=0) + 1e-9)
    return fit_logistic(design, y.to_numpy(float), offset=offset, precision=precision).coefficients


def fitted(patients):
    design = design_of(patients)
    centre = np.append(0, design[:, 1:].mean(axis=0))
    found = maximum_likelihood(design - centre, patients.y)
    found[0] -= found @ centre
    return found


def anonymous(patients):
    """Under names that the clinical dictionary cannot know, so that no row is set aside."""
    inputs = patients.drop(columns="y")
    return inputs.set_axis([f"x{n}" for n in range(inputs.shape[1])], axis=1).assign(y=patients.y)


def burns(data, generator):
    patients = pd.read_csv(data / "cohorts" / "burn1000.csv")
    patients = patients[["age", "tbsa", "inh_inj", "y"]].replace({"Yes": 1, "No": 0}).astype(float)
    terms = pd.read_csv(data / "studies" / "revised_baux.csv")
    yield Problem("revised Baux", terms.coefficient.to_numpy(), patients)


def malaria(data, generator):
    """Each of the four largest countries publishes, and every other large one adapts."""
    patients = pd.read_csv(data / "sites" / "severe_malaria.csv.gz").rename(
        columns={"outcome": "y"}
    )
    complete = patients.dropna(subset=[*MALARIA, "y"])
    countries = {name: rows[[*MALARIA, "y"]] for name, rows in complete.groupby("country")}
    largest = sorted(countries, key=lambda name: -len(countries[name]))
    for source in largest[:4]:
        coefficients = fitted(countries[source])
        for name in largest:
            if name != source and len(countries[name]) >= SMALL + LEAST_SCORED:
                yield Problem("malaria, one country", coefficients, countries[name])
        others = pd.concat([rows for name, rows in countries.items() if name != source])
        yield Problem("malaria, all other countries", coefficients, others)


def shifted(data, generator):
    for name in COHORTS:
        patients = pd.read_csv(data / "cohorts" / f"{name}.csv")
        inputs = pd.get_dummies(patients.drop(columns="y"), drop_first=True, dtype=float)
        inputs = inputs.loc[:, inputs.notna().mean() > 0.9]
        held = min(PUBLISHED_ON, len(patients) - SMALL - LEAST_SCORED)
        strength = inputs[:held].corrwith(patients.y[:held]).abs().nlargest(MOST_INPUTS)
        patients = inputs[strength.index].assign(y=patients.y).dropna()
        source, local = patients[:held], patients[held:]
        own, centre = fitted(source), design_of(source).mean(axis=0)
        for shift, changes in SHIFTS.items():
            noise = generator.normal(1, changes.get("noise", 0), len(own))
            coefficients = own * changes.get("slope", 1) * noise
            coefficients[0] += (own - coefficients) @ centre + changes.get("baseline", 0)
            yield Problem(f"cohorts, {shift}", coefficients, local)


def losses(problem, n, generator):
    patients = anonymous(problem.patients).sample(frac=1, random_state=generator)
    seen, rest = patients[:n], patients[n : n + 2000]
    names = ["intercept", *patients.columns[:-1]]
    terms = pd.DataFrame({"variable": names, "coefficient": problem.coefficients})
    binary = {name: {"type": "binary"} for name in names[1:] if patients[name].isin([0, 1]).all()}
    published = bayeside.equation(terms, "y", study=bayeside.Study(variables=binary)).model
    updated = published.update(seen, "y", **ANSWERS)
    before, after = (design_of(part) @ problem.coefficients for part in (seen, rest))
    line = maximum_likelihood(np.column_stack([np.ones(n), before]), seen.y)
    risks = {
        "published": expit(after),
        "intercept": expit(after + maximum_likelihood(np.ones((n, 1)), seen.y, before)),
        "intercept and slope": expit(line[0] + line[1] * after),
        # As they are, so that every method is scored on every patient.
        "updated": updated.__risk_model__().risks(typed(rest, binary)),
    }
    if n == LARGE:
        fresh = bayeside.RiskClassifier().fit(seen.drop(columns="y"), seen.y)
        risks["fresh model"] = fresh.predict_proba(rest.drop(columns="y"))[:, 1]
        risks["logistic refit"] = expit(design_of(rest) @ fitted(seen))
    signs = np.where(rest.y, -1, 1)
    return {name: np.logaddexp(0, signs * logit(risk)).mean() for name, risk in risks.items()}


def typed(patients, binary):
    findings = {
        n: pd.Categorical.from_codes(patients[n].astype(int), ("no", "yes")) for n in binary
    }
    return patients.drop(columns="y").assign(**findings)


def main():
    sources = {"burns": burns, "malaria": malaria, "shifted": shifted}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--problems", nargs="+", choices=sources, default=list(sources))
    options, generator, rows = parser.parse_args(), np.random.default_rng(0), []
    logging.disable(logging.WARNING)
    problems = [p for name in options.problems for p in sources[name](options.data, generator)]
    with parallel.one_thread():
        for number, problem in enumerate(problems):
            alone = sum(other.group == problem.group for other in problems) == 1
            for n, draws in (
                (SMALL, options.draws * (10 if alone else 1)),
                (LARGE, options.draws // 3),
            ):
                for _ in range(draws if len(problem.patients) >= n + LEAST_SCORED else 0):
                    found = losses(problem, n, generator)
                    rows.append({"n": n, "group": problem.group, "problem": number, **found})
    for n, part in pd.DataFrame(rows).groupby("n"):
        each = part.drop(columns="n").dropna(axis=1).groupby(["group", "problem"]).mean()
        table = each.groupby("group").mean().assign(problems=each.groupby("group").size())
        table.loc["all"] = [*each.mean(), len(each)]
        gaps = each.drop(columns="updated").rsub(each["updated"], axis=0)
        summary = {
            "updated minus": gaps.mean(),
            "standard error": gaps.sem(),
            "wins": (gaps < 0).sum(),
        }
        print(f"\n{n} patients\n{table.round(4).to_string()}\n\n{pd.DataFrame(summary).round(4)}")
    print(f"\n{time.process_time():.0f} processor seconds")


if __name__ == "__main__":
    main()
