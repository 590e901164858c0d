"""Sets the discount for overlap from public cohorts, and checks it on cohorts that were left out.

    python benchmarks/discount.py DATA

DATA holds `cohorts/*.csv`, whose outcome is `y`, and `sites/severe_malaria.csv.gz`.
"""

import sys
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayeside import Study
from bayeside.core.logistic import Z_95, expit, fit_logistic, logit
from bayeside.evidence.experts import pooling
from bayeside.evidence.experts.panel import Panel
from bayeside.evidence.literature.building import build
from bayeside.evidence.literature.frequencies import baselines
from bayeside.evidence.literature.meta_analysis import pool_effects
from bayeside.evidence.literature.options import LiteratureOptions
from bayeside.evidence.literature.reading.effects import read_effects
from bayeside.model.discount import CORRELATION, overlap_discount, overlap_variance
from bayeside.study.derived import yes_no

DRAWS, MOST_FACTORS, MOST_ROWS = 60, 12, 3000
EXPERTS, DISAGREEMENT = 7, 0.22
GROUPS, FEWEST_EVENTS = 5, 25
CORRELATIONS = np.arange(0, 0.4, 0.005)
MALARIA = ["shock", "convulsions", "poedema", "coma", "hypoglycaemia", "BD", "BUN", "rr"]


def findings(frame, y):
    """Yes/no factors: a measurement's worst third, or any value but the commonest. NaN stays."""
    made = {}
    for name, column in frame.items():
        if column.dtype.kind in "fi" and column.nunique() > 2:
            harm = column * np.sign(column.corr(y, method="spearman"))
            present = harm > harm.quantile(2 / 3)
        else:
            present = column != column.mode()[0]
        made[name] = present.astype(float).where(column.notna())
    return pd.DataFrame(made)


def cohort(path):
    frame = pd.read_csv(path).head(MOST_ROWS)
    y = frame.pop("y")
    x = findings(frame.loc[:, frame.isna().mean() <= 0.3], y).fillna(0)
    return x.loc[:, x.mean().between(0.03, 0.97)].to_numpy(), y.to_numpy(float)


def crude(x, y):
    """Shares with and without the outcome, and each log odds ratio's variance."""
    cells = np.array([[(x[y == v] == s).sum(axis=0) + 0.5 for s in (1, 0)] for v in (1, 0)])
    return *(cells[:, 0] / cells.sum(axis=1)), (1 / cells).sum(axis=(0, 1))


def invented_panel(generator, prevalence, sick, well):
    """Experts who are right on average, answer in tenths, and disagree as the Ebola panel did."""
    truth, size = np.append(prevalence, np.column_stack([sick, well])), 1 / DISAGREEMENT - 1
    shares = generator.beta(size * truth, size * (1 - truth), (EXPERTS, len(truth))).round(1)
    names = (tuple(map(str, range(count))) for count in (EXPERTS, len(sick)))
    panel = Panel("y", *names, shares, np.full(shares.shape, 10.0))
    pooled = pooling.pool(panel.shares, panel.out_of)
    variances = 1 / ((pooling.effective_size(panel) + 1) * pooled * (1 - pooled))
    return pooled[1::2], pooled[2::2], variances[1::2] + variances[2::2]


class Trial(NamedTuple):
    """Ratios judged one at a time, and what the test patients say of their sum."""

    cohort: str
    kind: str
    log_ratios: np.ndarray
    variances: np.ndarray
    deviations: np.ndarray
    slope: float
    x: np.ndarray
    y: np.ndarray


def trials(path, generator):
    """Crude ratios come from half of the patients and are tried on the rest."""
    x, y = cohort(path)
    for kind in ["crude ratios", "invented panels"] * DRAWS:
        half = generator.random(len(y)) < 0.5
        train, test = (half, ~half) if kind == "crude ratios" else (slice(None), slice(None))
        sick, well, variances = crude(x[train], y[train])
        # People publish, and ask about, the factors that seem to matter.
        known = np.flatnonzero(np.abs(logit(sick) - logit(well)) > Z_95 * np.sqrt(variances))
        if len(known) < 2:
            continue
        count = generator.integers(2, min(len(known), MOST_FACTORS) + 1)
        chosen = generator.choice(known, count, replace=False)
        sick, well, variances = sick[chosen], well[chosen], variances[chosen]
        if kind == "invented panels":
            sick, well, variances = invented_panel(generator, y.mean(), sick, well)
        ratios, shares = logit(sick) - logit(well), y.mean() * sick + (1 - y.mean()) * well
        seen = x[test][:, chosen]
        design = np.column_stack([np.ones(len(seen)), seen @ ratios])
        slope = fit_logistic(design, y[test], precision=1e-6).coefficients[1]
        deviations = np.abs(ratios) * np.sqrt(shares * (1 - shares))
        yield Trial(path.stem, kind, ratios, variances, deviations, slope, seen, y[test])


def log_loss(score, y):
    """With the intercept that gives the prevalence."""
    score = score - score.mean()
    risks = expit(score + fit_logistic(np.ones((len(y), 1)), y, offset=score).coefficients[0])
    return -np.mean(np.log(np.where(y == 1, risks, 1 - risks)))


def coverage(trial, discount):
    """The share of patients whose interval holds the score of a joint fit to the test patients."""
    centred = trial.x - trial.x.mean(axis=0)
    design = np.column_stack([np.ones(len(centred)), centred])
    joint = fit_logistic(design, trial.y, precision=0.25).coefficients[1:]
    variances = trial.variances + overlap_variance(trial.log_ratios, discount)
    error = centred @ (discount * trial.log_ratios - joint)
    return np.mean(error**2 <= Z_95**2 * (centred**2 @ variances))


def calibration(data):
    generator = np.random.default_rng(0)
    found = [t for path in sorted(data.glob("cohorts/*.csv")) for t in trials(path, generator)]
    discounts = np.array([[overlap_discount(t.deviations, r) for r in CORRELATIONS] for t in found])
    slopes = np.array([t.slope for t in found])[:, None] / discounts
    names = np.array([t.cohort for t in found])

    def best(rows):
        """The correlation at which the median slope is 1."""
        return np.abs(np.median(slopes[rows], axis=0) - 1).argmin()

    without = {name: best(names != name) for name in set(names)}
    rows = []
    for trial, each in zip(found, discounts, strict=True):
        discount, score = each[without[trial.cohort]], trial.x @ trial.log_ratios
        figures = {"correlation": CORRELATIONS[without[trial.cohort]]}
        for name, b in (("undiscounted", 1.0), ("discounted", discount)):
            figures |= {
                f"slope {name}": trial.slope / b,
                f"log loss {name}": log_loss(b * score, trial.y),
                f"coverage {name}": coverage(trial, b),
            }
        rows.append((trial.cohort, trial.kind, len(trial.log_ratios), *figures.values()))
    table = pd.DataFrame(rows, columns=["cohort", "kind", "factors", *figures])
    table["factors"] = pd.cut(table["factors"], [1, 3, 6, MOST_FACTORS])
    how = {name: "median" if name.startswith("slope") else "mean" for name in sorted(figures)}
    print(f"Correlation from all cohorts: {CORRELATIONS[best(slice(None))]:.3f}", end="; ")
    print(f"in use: {CORRELATION}. Below, each cohort is tried with that of the others.")
    for by in ("cohort", "factors", "kind"):
        print(table.groupby(by, observed=True).agg(how).round(3).to_string(), end="\n\n")


def settings(data):
    """Families of places that recorded the same factors: {place: (findings, outcomes)}."""
    malaria = pd.read_csv(data / "sites" / "severe_malaria.csv.gz")
    names = ("rotterdam", "gbsg2")
    breast = pd.concat([pd.read_csv(data / "cohorts" / f"{n}.csv").assign(at=n) for n in names])
    breast = breast.reset_index(drop=True)
    breast["size"] = (
        pd.to_numeric(breast["size"].replace({"<=20": 20, "20-50": 50, ">50": 99})) > 20
    )
    support = pd.read_csv(data / "cohorts" / "support2.csv")
    vital = ["age", "scoma", "meanbp", "hrt", "crea", "hday"]
    for family, frame, factors, outcome, place in (
        ("malaria, by country", malaria, MALARIA, "outcome", "country"),
        ("Rotterdam and GBSG", breast, ["size", "grade", "nodes", "pgr", "er"], "y", "at"),
        ("SUPPORT, by disease", support, vital, "y", "dzclass"),
    ):
        x, y = findings(frame[factors], frame[outcome]), frame[outcome]
        places = {name: (x.loc[i], y[i]) for name, i in frame.groupby(place).groups.items()}
        yield family, {n: p for n, p in places.items() if p[1].sum() >= FEWEST_EVENTS}


def published(x, y):
    """One place's 2×2 tables, as a table of studies."""
    cells = {
        f"{group}_{kind}": ((x == present) & (y == event).to_numpy()[:, None]).sum()
        for group, present in (("exposed", 1), ("unexposed", 0))
        for kind, event in (("events", 1), ("nonevents", 0))
    }
    table = pd.DataFrame(cells)
    return table[table.min(axis=1) > 0].reset_index(names="factor").assign(study="elsewhere")


def held(effects, pooled, x, y, *, undiscounted):
    """For each fifth of the risk: its observed rate, and whether the wider interval holds it."""
    options = LiteratureOptions(undiscounted=undiscounted)
    study = Study().with_options(options)
    model = build(effects, pooled, study, "y", baselines(options, y.mean())).model
    typed = pd.DataFrame({name: yes_no(x[name].to_numpy()) for name in effects.states})
    found = model.estimate(typed).assign(y=y.to_numpy())
    means = found.groupby(np.ceil(GROUPS * found["risk"].rank(pct=True))).mean()
    return means["y"], means["y"].between(means["predictive_low"], means["predictive_high"])


def transport(data):
    """Only the prevalence is local. The frequencies are those of the ratios' own place."""
    rows, shifts = [], {}
    for family, places in settings(data):
        tables = {name: read_effects(published(*place), Study()) for name, place in places.items()}
        pooled = {name: pool_effects(each, LiteratureOptions()) for name, each in tables.items()}
        for source, target in permutations(places, 2):
            (_, before), (rates, inside) = (
                held(tables[source], pooled[source], *places[target], undiscounted=flag)
                for flag in (True, False)
            )
            rows += [(family, *group) for group in zip(before, inside, rates > 0, strict=True)]
            here, there = (places[n][0].mean().clip(0.01, 0.99) for n in (source, target))
            shifts.setdefault(family, []).append((logit(there) - logit(here)).mean())
    table = pd.DataFrame(rows, columns=["family", "undiscounted", "default", "has an event"])
    spread = {family: np.sqrt(np.mean(np.square(each))) for family, each in shifts.items()}
    print("Risk groups held by the interval for a new setting, and the spread of the case mix:")
    by_family = table.groupby("family")
    shown = by_family.mean().assign(groups=by_family.size(), spread=pd.Series(spread))
    print(shown.round(3).to_string())
    # No interval for a risk reaches 0, so a small group with no event is always missed.
    for name, part in (("All groups", table), ("With an event", table[table["has an event"]])):
        print(f"{name}: {part['default'].mean():.1%} of {len(part)}")


def corrected_slope(source, target, *, undiscounted):
    """Of ratios from one set of patients, corrected by the findings of another and tried on it."""
    (x, y), options = target, LiteratureOptions(undiscounted=undiscounted)
    table = published(*source)
    cells = table.filter(like="events").to_numpy(float)
    clear = np.abs(np.log(cells) @ [1, -1, -1, 1]) > Z_95 * np.sqrt((1 / cells).sum(axis=1))
    table = table[clear & (x[table["factor"]].std() > 0).to_numpy()][:MOST_FACTORS]
    if len(table) < 2:
        return np.nan
    effects, study = read_effects(table, Study()), Study().with_options(options)
    typed = pd.DataFrame({name: yes_no(x[name].to_numpy()) for name in effects.states})
    pooled = pool_effects(effects, options)
    model = build(effects, pooled, study, "y", baselines(options, y.mean()), typed).model
    design = np.column_stack([np.ones(len(y)), logit(model.risks(typed))])
    return fit_logistic(design, y.to_numpy(float), precision=1e-6).coefficients[1]


def correction(data):
    """With `--cohort`: between the halves of each cohort, and between places."""
    pairs = []
    for path in sorted(data.glob("cohorts/*.csv")):
        x, y = cohort(path)
        x, y = pd.DataFrame(x).add_prefix("f"), pd.Series(y)
        half = np.random.default_rng(0).random(len(y)) < 0.5
        halves = (x[half], y[half]), (x[~half], y[~half])
        pairs += [("halves of one cohort", *pair) for pair in permutations(halves)]
    for family, places in settings(data):
        pairs += [(family, *pair) for pair in permutations(places.values(), 2)]
    rows = [
        (family, *(corrected_slope(*pair, undiscounted=flag) for flag in (True, False)))
        for family, *pair in pairs
    ]
    table = pd.DataFrame(rows, columns=["family", "undiscounted", "default"]).dropna()
    print("Median slope of ratios that a cohort has corrected:")
    print(table.groupby("family").agg(["median", "size"]).round(2).to_string())


if __name__ == "__main__":
    calibration(Path(sys.argv[1]))
    transport(Path(sys.argv[1]))
    correction(Path(sys.argv[1]))
