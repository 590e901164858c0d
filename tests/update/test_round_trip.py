"""From our own form, through a server's export, to the next model.

The exports are made here, from the form's formulas and the columns that each server adds.
"""

import zipfile

import numpy as np
import pandas as pd
import pytest
from bedside.test_xlsform import converted, submissions

import bayeside
from bayeside.model.format.storage import open_model


def invented(n, seed):
    """Three of its headings are also the servers', and one is a tick box from REDCap."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"crp": rng.lognormal(3.5, 0.7, n).round(1)})
    frame["Edits"], frame["audit"], frame["signs___1"] = rng.choice(["no", "yes"], (3, n))
    log_odds = np.log(frame["crp"]) - 4 + (frame["audit"] == "yes")
    return frame.assign(Status=np.where(rng.logistic(size=n) < log_odds, "died", "recovered"))


def central(rows, rejected, folder):
    n = len(rows)
    keys = [f"uuid:{at:08x}" for at in range(n)]
    sent = pd.DataFrame({"SubmissionDate": pd.date_range("2026-01-01", periods=n, freq="7h")})
    after = {"meta-instanceID": keys, "KEY": keys, "SubmitterID": np.arange(n) % 3}
    after |= {"SubmitterName": np.resize(["Ward A", "Triage"], n), "Status": None}
    after |= {"ReviewState": np.where(rejected, "rejected", ""), "Edits": np.arange(n) % 2}
    table = pd.concat([sent, rows, pd.DataFrame(after)], axis=1)
    with zipfile.ZipFile(folder / "export.zip", "w") as archive:
        archive.writestr("form.csv", table.to_csv(index=False, date_format="%Y-%m-%dT%H:%M:%SZ"))
    return folder / "export.zip"


def kobo(rows, rejected, folder):
    n = len(rows)
    times = pd.date_range("2026-01-01", periods=n, freq="7h")
    after = {"_id": np.arange(n) + 501, "_uuid": [f"{at:08x}-0" for at in range(n)]}
    after |= {"_submission_time": times, "_submitted_by": np.resize(["ward_a", "triage"], n)}
    after |= {"_validation_status": np.where(rejected, "Not Approved", "Approved")}
    after |= {"_status": "submitted_via_web", "__version__": np.resize(["vA", "vB"], n)}
    before = pd.DataFrame({"start": times, "end": times})
    pd.concat([before, rows, pd.DataFrame(after)], axis=1).to_excel(folder / "k.xlsx", index=False)
    return folder / "k.xlsx"


@pytest.fixture(scope="module")
def model():
    return bayeside.cohort(invented(200, 0), "Status", quick=True, comparators=[]).model


@pytest.mark.parametrize("server", [central, kobo])
def test_an_export_teaches_what_its_accepted_rows_do(model, server, tmp_path):
    patients, rejected = invented(80, 1), np.arange(80) % 10 == 3
    rows = submissions(converted(model, tmp_path), patients)
    assert set(model.inputs) == {"crp", "Edits", "audit", "signs___1"}
    assert not {"Status", "Edits", "audit"} & set(rows) and "calc_log_odds" in rows
    early = model.update(server(rows[:40], rejected[:40], tmp_path), new_predictors=True)
    after, plain = early.update(server(rows, rejected, tmp_path)), model.update(patients[~rejected])
    assert set(early.inputs) == set(after.inputs) == set(model.inputs)
    assert open_model(after).history.states["Status"].patients == 72
    assert after.network["Status"].weights == pytest.approx(plain.network["Status"].weights)
