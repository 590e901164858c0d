"""FasterRisk for `score.py`, run in its own environment: ITEMS OUT COHORT..."""

import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from accuracy_splits import splits
from fasterrisk.fasterrisk import RiskScoreOptimizer
from sklearn.metrics import roc_auc_score

CUTS = np.linspace(0.1, 0.9, 9)


def findings(train: pd.DataFrame, frame: pd.DataFrame) -> np.ndarray:
    """Each level, and each measurement above each training decile. A gap takes the median."""
    columns = []
    for name, known in train.items():
        if known.dtype.kind in "fiub":
            cuts = np.unique([known.min(), *known.quantile(CUTS, interpolation="lower")])
            columns += [
                frame[name].fillna(known.median()) > cut for cut in cuts if cut < known.max()
            ]
        else:
            columns += [frame[name] == level for level in known.dropna().unique()]
    return np.column_stack(columns).astype(float)


def main() -> None:
    items, out, *cohorts = sys.argv[1:]
    rows = []
    for cohort in map(Path, cohorts):
        for split in splits(cohort):
            if (test := split.tests.get("whole")) is not None:
                start, design = time.process_time(), findings(split.train, split.train)
                search = RiskScoreOptimizer(design, 2.0 * split.train_outcome - 1, int(items))
                search.optimize()
                points, seconds = search.get_models(0)[2], time.process_time() - start
                auc = roc_auc_score(split.test_outcome, findings(split.train, test) @ points)
                rows.append((cohort.stem, auc, seconds))
    pd.DataFrame(rows, columns=["cohort", "fasterrisk", "its_seconds"]).to_csv(out, index=False)


if __name__ == "__main__":
    main()
