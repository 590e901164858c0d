"""Two tables of patients must not differ by a few of them. Patients are invented."""

import numpy as np
from cohort.followed import followed

import bayeside


def test_a_horizon_that_adds_one_event_gets_no_table_of_its_own(tmp_path):
    frame = followed(300)[0]
    frame = frame[~frame["days"].between(700, 730)].reset_index(drop=True)
    frame.loc[np.argmax(frame["status"] == 1), "days"] = 715
    options = {"time": "days", "horizon": ["700d", "730d", "1500d"], "accept": True}
    bayeside.cohort(frame, "status", quick=True, model_only=True, out=tmp_path, **options)
    tables = {path.stem for path in (tmp_path / "tables").glob("cohort*.csv")}
    assert tables == {"cohort", "cohort_status_at_1500d"}
    assert "not described again" in (tmp_path / "report.html").read_text("utf-8")
