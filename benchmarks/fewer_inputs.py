"""A model shortened without its patients, against averaging over the dropped inputs and a refit.

python benchmarks/fewer_inputs.py ../shared/data/cohorts
"""

import logging
import sys
from pathlib import Path

import pandas as pd
from sklearn.metrics import log_loss, roc_auc_score

import bayeside

TRAINING, KEPT, DRAWS = 200, 4, 3


def scores(register: pd.DataFrame, seed: int) -> dict[tuple[str, str], float]:
    shuffled = register.sample(frac=1, random_state=seed)
    train, test = shuffled[:TRAINING], shuffled[TRAINING:][:2000]
    options = {"quick": True, "jobs": 1, "accept": True}
    full = bayeside.cohort(train, "y", **options).model
    projected = bayeside.revise(full, max_inputs=KEPT).model
    refitted = bayeside.cohort(train, "y", max_inputs=KEPT, **options).model
    unmeasured = test.drop(columns=[name for name in full.inputs if name not in projected.inputs])
    risks = {
        "full": full.predict(test)["risk"],
        "projected": projected.predict(test)["risk"],
        "averaged": full.predict(unmeasured)["risk"],
        "refitted": refitted.predict(test)["risk"],
    }
    scored = pd.DataFrame(risks).dropna()
    return {
        (measure.__name__, name): measure(test["y"][scored.index], scored[name])
        for measure in (log_loss, roc_auc_score)
        for name in risks
    }


def main(folder: str) -> None:
    logging.disable(logging.WARNING)
    found = {}
    for file in sorted(Path(folder).glob("*.csv")):
        register = pd.read_csv(file)
        if len(register) < TRAINING + 100 or not 2 * KEPT < register.shape[1] <= 40:
            continue
        try:
            found[file.stem] = pd.DataFrame(scores(register, seed) for seed in range(DRAWS)).mean()
        except bayeside.DataError as error:
            print(f"{file.stem} is left out. {error.messages[0]}", file=sys.stderr)
    table = pd.DataFrame(found).T
    table.loc["mean"] = table.mean()
    print(table.round(4).to_string())


if __name__ == "__main__":
    main(sys.argv[1])
