"""`predict` judges each row on its own, and says what was odd about it."""

import io
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

import bayeside
from bayeside.workflows.predict import write_predictions

CASES = Path(__file__).parents[1] / "cases/risks"
WARD = CASES / "ward_one_wbc_99.csv"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    frame = pd.read_csv(CASES / "ward_train.csv")
    rng = np.random.default_rng(0)
    frame["albumin"] = (3.4 - 0.4 * frame["death"] + rng.normal(0, 0.5, len(frame))).round(1)
    frame["marker"] = (40 + 5 * frame["death"] + rng.normal(0, 4, len(frame))).round(1)
    frame["ward"] = rng.choice(["north", "south"], len(frame))
    built = bayeside.cohort(frame, "death", quick=True).model
    return built.save(tmp_path_factory.mktemp("ward") / "model.json")


def test_one_odd_cell_costs_one_row_its_risk(model, bayeside_command):
    ran = bayeside_command("predict", model, WARD)
    risks = pd.read_csv(io.StringIO(ran.out))
    assert ran.code == 2 and "'99" in ran.err and list(risks) == ["risk", "low", "high", "flag"]
    assert risks["flag"][0] == "code:wbc" and risks.iloc[0, :3].isna().all()
    others = bayeside.load(model).predict(pd.read_csv(WARD)[1:])
    pd.testing.assert_frame_equal(risks[1:], others, check_dtype=False, rtol=1e-8)
    assert others["risk"].notna().sum() == 19


ODD = [
    ({"albumin": 35}, "unit:albumin", False),
    ({"wbc": 8000}, "unit:wbc", False),
    ({"marker": 42_000}, "unit:marker", False),
    ({"age": 430}, "impossible:age", False),
    ({"lactate": "see notes"}, "unreadable:lactate", False),
    ({"ward": "east"}, "category:ward", False),
    ({"albumin": 35, "ward": "east"}, "unit:albumin; category:ward", False),
    ({"albumin": 8.01}, "impossible:albumin", True),
    ({"age": 0.5}, "range:age", True),
    ({"lactate": 25}, "range:lactate", True),
]


@pytest.mark.parametrize(("cells", "flag", "scored"), ODD)
def test_a_row_gets_the_same_alone_as_among_a_thousand(model, cells, flag, scored, recwarn):
    usual = pd.read_csv(WARD)[1:].assign(albumin=3.2, marker=41, ward="north")
    row = usual.head(1).assign(**cells)
    crowd = pd.concat([row, *[usual] * 53])
    alone, among = (bayeside.load(model).predict(frame) for frame in (row, crowd))
    pd.testing.assert_frame_equal(alone, among.head(1))
    assert set(alone["flag"].iloc[0].split("; ")) == set(flag.split("; "))
    assert alone["risk"].notna().item() == scored and among["risk"][1:].notna().all()
    assert [w.category for w in recwarn] == [bayeside.WithheldRiskWarning] * 2 * (not scored)


def test_the_likely_unit_is_named_and_a_declared_gap_is_scored(model, caplog):
    with pytest.warns(bayeside.WithheldRiskWarning):
        bayeside.predict(model, pd.DataFrame({"albumin": [35]}))
    assert "ordinary in g/L" in caplog.text
    study = bayeside.Study(variables={"lactate": {"unreadable": "missing"}})
    frame = pd.DataFrame({"age": [70, 70], "lactate": ["haemolysed", None]})
    risks = bayeside.predict(model, frame, study=study, explain=True)
    assert risks["risk"].nunique() == 1 and risks.columns[-1] == "flag"
    assert risks["flag"].fillna("").tolist() == ["unreadable:lactate", ""]


def test_out_writes_a_csv_or_a_workbook_that_says_who_is_who(model, bayeside_command, tmp_path):
    pd.read_csv(WARD).assign(name="=Invented", bed="007").to_csv(ward := tmp_path / "ward.csv")
    printed = pd.read_csv(io.StringIO(bayeside_command("predict", model, ward).out))
    for name, read in (
        ("risks.csv", pd.read_csv),
        ("risks.xlsx", partial(pd.read_excel, engine="openpyxl")),
    ):
        ran = bayeside_command("predict", model, ward, "--out", tmp_path / name, "--language", "fr")
        assert (ran.code, ran.out) == (2, "")
        pd.testing.assert_frame_equal(read(tmp_path / name), printed, rtol=1e-8)
    first = {
        h.value: c
        for h, c in zip(*openpyxl.load_workbook(tmp_path / name).active[1:2], strict=True)
    }
    assert "non mesuré" in first["Remarque"].value and first["age"].value == 62
    assert [(first[k].value, first[k].data_type) for k in ("name", "bed")] == [
        ("=Invented", "s"),
        ("007", "s"),
    ]
    assert bayeside_command("predict", model, ward, "--out", ward).code == 2
    assert len(pd.read_csv(ward)["name"]) == 20


def test_a_cut_write_is_an_error(model):
    class FillingDisk(io.RawIOBase):
        room = 100

        def write(self, block):
            if not self.room:
                raise OSError(28, "No space left on device")
            taken = min(len(block), self.room)
            self.room -= taken
            return taken

    with pytest.raises(OSError, match="No space"):
        write_predictions(model, CASES / "ward_train.csv", FillingDisk())


def test_a_timeline_flags_the_patient_whose_record_is_odd():
    model = bayeside.demo("timeline", quick=True).model
    visits = pd.read_csv(Path(bayeside.__file__).parent / "workflows/demos/pbcseq.csv").head(40)
    before = model.predict(visits)
    visits.loc[visits["id"] == 2, "albumin"] *= 10
    with pytest.warns(bayeside.WithheldRiskWarning):
        after = model.predict(visits)
    assert "unit:albumin" in after["flag"].iloc[1] and np.isnan(after["risk"].iloc[1])
    pd.testing.assert_frame_equal(after.drop(after.index[1]), before.drop(before.index[1]))
