"""How often a register given again is recognised, and other patients are mistaken for it.

    python benchmarks/linkage.py DATA_FOLDER

Each draw takes earlier patients from a public cohort, with no identifier. They are looked for among
twice as many others; in the register grown to twice its size, shuffled, with a row deleted and a
cell changed; and in a file with half of them.
"""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from bayeside.fitting.linkage import overlap, roster_of
from bayeside.model.outcome import Labelled, Outcome

DRAWS, SIZES = 10, (20, 100)


def versions(findings):
    """All the columns, and then the first few cut at their medians."""
    numbers = findings.apply(lambda c: pd.factorize(c, sort=True)[0]).where(findings.notna())
    yield "all columns", numbers
    for count in (8, 3):
        first = numbers.iloc[:, :count]
        yield f"{count} yes/no", (first > first.median()).astype(float).where(first.notna())


def labelled(frame):
    return Labelled(frame.drop(columns="y"), {"y": Outcome.of(frame["y"].to_numpy())}, [])


def files(patients, n):
    grown = patients[1 : 2 * n].copy()
    grown.iloc[0, 0] += 1
    yield "other patients", patients[n : 3 * n]
    yield "given again", grown.sample(frac=1, random_state=0)
    yield "half of them", patients[n // 2 : n // 2 + n]


def main(folder):
    tally = Counter()
    for path in sorted(Path(folder, "cohorts").glob("*.csv")):
        cohort = pd.read_csv(path)
        for name, findings in versions(cohort.drop(columns="y")):
            for n in (n for n in SIZES if 3 * n <= len(cohort)):
                for seed in range(DRAWS):
                    patients = findings.assign(y=cohort["y"]).sample(3 * n, random_state=seed)
                    roster = roster_of(labelled(patients[:n]), findings.columns, None)
                    for kind, file in files(patients, n):
                        found = overlap(roster, labelled(file), None, np.ones(len(file), bool))
                        tally[name, n, kind, found.extent] += 1
    counts = pd.Series(tally).unstack(fill_value=0)
    print((100 * counts.div(counts.sum(axis=1), axis=0)).round().assign(draws=counts.sum(axis=1)))


if __name__ == "__main__":
    main(sys.argv[1])
