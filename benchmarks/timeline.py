"""Accuracy, time and memory of `bayeside.timeline` on three public data sets.

    python benchmarks/timeline.py DATA_FOLDER [mayo] [tongji] [physionet] [--quick] [--out DIR]

The folder holds `timelines/`. Memory is the process's peak, so name one data set to measure it.
"""

import argparse
import resource
import time
from pathlib import Path

import bayeside

RUNS = {
    "mayo": (
        "pbcseq.csv",
        "status",
        {"id": "id", "time": "day", "end": "futime", "event": "2", "slice": 365, "horizon": 1825}
        | {"study": bayeside.Study(outcomes={"status": {"censored": 0, "competing": 1}})},
    ),
    "tongji": (
        "time_series_375_prerpocess_en.xlsx",
        "outcome",
        {"id": "PATIENT_ID", "time": "RE_DATE", "end": "Discharge time", "slice": "3d"}
        | {"study": bayeside.Study(missing=("-1",)), "accept": True},
    ),
    "physionet": (
        "physionet_a_measurements.csv.gz",
        "death",
        {"id": "id", "time": "hour", "slice": 12, "landmark": 48, "accept": True},
    ),
}


def run(name, folder, quick, out):
    file, outcome, options = RUNS[name]
    patients = folder / "physionet_a_patients.csv" if name == "physionet" else None
    started = time.process_time()
    results = bayeside.timeline(
        folder / file, outcome, patients=patients, quick=quick, out=out and out / name, **options
    )
    seconds, summary = time.process_time() - started, results.summary
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{name}: {seconds:.0f} CPU seconds, {megabytes:.0f} MB")
    for row in summary["landmarks"][outcome]:
        print(
            "  at {landmark:g}: {n} patients, {events} events, AUC {auc:.3f}, regression "
            "{regression_auc:.3f}, slope {calibration_slope:.2f}, predicted {predicted:.3f}, "
            "observed {observed:.3f}".format(**row)
        )
    print(f"  simulation {summary['simulation']}\n  prototypes {summary['prototypes']}")
    followed = summary["courses_followed"].values()
    print(f"  simulated courses that follow the real ones: {sum(followed)} of {len(followed)}")
    if name == "tongji":
        other = folder / "time_series_test_110_preprocess_en.xlsx"
        found = bayeside.validate(results.model, other, accept=True).performance[outcome]
        print(f"  second file: {found.n} patients, {found.events} events, AUC {found['auc']:.3f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*", default=list(RUNS))
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--out", type=Path)
    given = parser.parse_args()
    for name in given.names:
        run(name, given.data / "timelines", given.quick, given.out)
