"""Several hospitals: a file passed from one to the next against the pooled fit, and the time taken.

    python benchmarks/sites.py passing [DATA_FOLDER] [--draws N]
    python benchmarks/sites.py speed

With a data folder, the sites are countries of its severe malaria file; without, they are invented.
"""

import argparse
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd

import bayeside
from bayeside.core import progress
from bayeside.fitting.screening import FEWEST_EVENTS
from bayeside.validation.calibration import log_loss
from bayeside.validation.discrimination import auc
from bayeside.workflows.answering import asking

SITES, EACH, MOST_SCORED = 10, 100, 300
QUICK = {"quick": True, "model_only": True, "accept": True}
# Known only later, or a name for the study or the place.
UNUSED = ["Timetodeathhrs", "transfusion", "year", "studyID", "continent", "drug_AS"]


def invented(sites: int, each: int, rng: np.random.Generator) -> pd.DataFrame:
    """Sites differ in baseline and in case mix. A fifth of the labs are missing."""
    site = np.repeat(np.arange(sites), each)
    illness = rng.normal(0, 0.4, sites)[site] + rng.normal(size=len(site))
    labs = 0.5 * illness[:, None] + rng.normal(size=(len(site), 8))
    signs = rng.random((len(site), 4)) < 1 / (1 + np.exp(1.2 - 0.6 * illness[:, None]))
    score = labs @ [0.6, 0.4, -0.3, 0.2, 0.1, 0, 0, 0] + signs @ [1.0, 0.6, 0.3, 0]
    score += rng.normal(-2.2, 0.6, sites)[site]
    labs[:, 4:][rng.random((len(site), 4)) < 0.4] = np.nan
    frame = pd.DataFrame(labs.round(2)).add_prefix("lab_")
    frame = frame.join(pd.DataFrame(signs.astype(int)).add_prefix("sign_"))
    died = rng.random(len(site)) < 1 / (1 + np.exp(-score))
    return frame.assign(country=[f"Site {n}" for n in site], outcome=died.astype(int))


def malaria(folder: Path) -> pd.DataFrame:
    frame = pd.read_csv(folder / "sites" / "severe_malaria.csv.gz").drop(columns=UNUSED)
    frame = frame.dropna(subset="outcome")
    return frame[frame.groupby("country")["country"].transform("size") >= 2 * EACH]


def passed_on(parts: list[pd.DataFrame]) -> bayeside.Model:
    """The file starts at the first site that has events enough to build a model."""
    first = next(at for at, part in enumerate(parts) if part["outcome"].sum() >= FEWEST_EVENTS)
    model = bayeside.cohort(parts[first], "outcome", site="country", **QUICK).model
    for part in (*parts[:first], *parts[first + 1 :]):
        rows, name = part.drop(columns="country"), part["country"].iloc[0]
        model = model.update(rows, at=name, new_predictors=True, accept=True)
    return model


def risks(model: bayeside.Model, patients: pd.DataFrame) -> pd.Series:
    """A row that the model refuses gets the mean of the others, so that all are scored."""
    found = model.predict(patients.drop(columns="outcome"))["risk"]
    return found.fillna(found.mean())


def alone(part: pd.DataFrame, patients: pd.DataFrame) -> pd.Series:
    """With too few events for a model, a site can only give everyone its own share."""
    try:
        return risks(bayeside.cohort(part, "outcome", **QUICK).model, patients)
    except bayeside.DataError:
        return pd.Series((part["outcome"].sum() + 0.5) / (len(part) + 1), patients.index)


def passing(everyone: pd.DataFrame, rng: np.random.Generator) -> dict[str, float]:
    shuffled = everyone.sample(frac=1, random_state=rng)
    names = rng.choice(sorted(set(everyone["country"])), SITES, replace=False)
    groups = [shuffled[shuffled["country"] == name] for name in names]
    parts, rests = [g[:EACH] for g in groups], [g[EACH : EACH + MOST_SCORED] for g in groups]
    test = pd.concat(rests)
    pooled = bayeside.cohort(pd.concat(parts), "outcome", site="country", **QUICK).model
    found = {
        "alone": pd.concat(map(alone, parts, rests)),
        "pooled": risks(pooled, test),
        "passed": risks(passed_on(parts), test),
        "reversed": risks(passed_on(parts[::-1]), test),
    }
    y = test["outcome"].to_numpy(float)
    return {
        f"{name} {measure.__name__}": measure(y, each.to_numpy()).value
        for measure in (log_loss, auc)
        for name, each in found.items()
    }


def speed(sites: int, each: int) -> dict[str, float]:
    frame = invented(sites, each, np.random.default_rng(0))
    batch = invented(1, EACH, np.random.default_rng(1)).drop(columns="country")
    marks = [time.process_time()]
    model = bayeside.cohort(frame, "outcome", site="country", quick=True).model
    marks.append(time.process_time())
    model.predict(frame)
    marks.append(time.process_time())
    model.update(batch, at="Another")
    marks.append(time.process_time())
    tracemalloc.start()
    bayeside.cohort(frame, "outcome", site="country", **QUICK)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    seconds = dict(zip(("cohort s", "predict s", "update s"), np.diff(marks), strict=True))
    return {"sites": sites, "patients": len(frame), **seconds, "peak MB": peak / 1e6}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=("passing", "speed"))
    parser.add_argument("data", nargs="?", type=Path)
    parser.add_argument("--draws", type=int, default=20)
    given = parser.parse_args()
    # A question's last choice says that the values are right, as adults' ages are.
    with progress.holding_notes(), asking(lambda questions: [q.choices[-1] for q in questions]):
        if given.what == "speed":
            speed(3, 100)
            rows = [speed(*size) for size in ((10, 200), (10, 2000), (100, 200), (500, 40))]
        else:
            rngs = map(np.random.default_rng, range(given.draws))
            rows = [
                passing(malaria(given.data) if given.data else invented(SITES, 400, rng), rng)
                for rng in rngs
            ]
            rows.append(pd.DataFrame(rows).mean().to_dict())
    print(pd.DataFrame(rows).round(4).to_string())


if __name__ == "__main__":
    main()
