"""How often an update's report calls the new model better, or worse, on invented patients."""

import argparse
import logging
from collections import Counter

import numpy as np

import bayeside
from bayeside.core.logistic import expit, logit
from bayeside.model.format.storage import open_model
from bayeside.model.invented import invent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=30)
    draws, panel = parser.parse_args().draws, bayeside.demo("experts").model
    logging.disable(logging.WARNING)
    model, rng = open_model(panel), np.random.default_rng(0)
    for shift in (0, -1):
        verdicts = Counter[str | None]()
        for draw in range(draws):
            patients = invent(model, "death", 150, seed=draw)
            patients["death"] = rng.binomial(1, expit(logit(model.risks(patients)) + shift))
            entry = bayeside.update(panel, patients, seed=draw, quick=True).details["update"][
                "outcomes"
            ]
            verdicts[entry["death"]["against_previous"]["use"]] += 1
        print(f"baseline off by {shift}: better {verdicts['model']}, worse {verdicts['other']}")


if __name__ == "__main__":
    main()
