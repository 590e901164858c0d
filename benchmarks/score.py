"""The short score beside FasterRisk, with as many items, on identical folds.

python benchmarks/score.py DATA_FOLDER [PYTHON] [--cache FILE]

FasterRisk 0.1.10 needs NumPy 1, so PYTHON is that of an environment of its own.
"""

import argparse
import subprocess
import time
from pathlib import Path

import pandas as pd
from accuracy_splits import splits
from sklearn.metrics import roc_auc_score

from bayeside import RiskClassifier
from bayeside.evidence.cohort.new_patients import RowReader
from bayeside.model.points import scorecard

ITEMS = 6


def ours(cohort: Path) -> list[tuple[object, ...]]:
    rows = []
    for split in splits(cohort):
        if (test := split.tests.get("whole")) is not None:
            model = RiskClassifier().fit(split.train, split.train_outcome).model_
            start = time.process_time()
            score = scorecard(model, items=ITEMS)
            seconds, inner = time.process_time() - start, model.__risk_model__()
            # As `predict` reads them: an impossible cell is a gap, and nothing is asked.
            prepared = pd.concat(part.prepared for part in RowReader(inner).to_score(test))
            kinds = score.scores(prepared), score.risks(prepared), inner.risks(prepared)
            aucs = (roc_auc_score(split.test_outcome, each) for each in kinds)
            rows.append((cohort.stem, *aucs, seconds))
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("rival", nargs="?")
    parser.add_argument("--cache", type=Path, default=Path("fasterrisk.csv"))
    options = parser.parse_args()
    cohorts = sorted((options.data / "cohorts").glob("*.csv"))
    columns = ["cohort", "score", "its_groups", "whole_model", "seconds"]
    found = pd.DataFrame([row for cohort in cohorts for row in ours(cohort)], columns=columns)
    table = found.groupby("cohort").mean()
    if options.rival and not options.cache.exists():
        script = Path(__file__).with_name("score_rival.py")
        subprocess.run([options.rival, script, str(ITEMS), options.cache, *cohorts], check=True)
    if options.cache.exists():
        table = table.join(pd.read_csv(options.cache).groupby("cohort").mean())
    else:
        print("FasterRisk was not run.")
    print(table.round(3).to_string(), table.mean().round(4).to_string(), sep="\n\n")
    print(f"Slowest score: {found['seconds'].max():.2f} s")


if __name__ == "__main__":
    main()
