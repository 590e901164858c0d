"""From a register to a report, a prediction and an external check, as a user runs them."""

import base64
import io
import json
import os
import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from invented import patients
from sklearn.metrics import roc_auc_score

import bayeside
from bayeside.cli import main
from bayeside.model.format.storage import open_model

HOSTILE = ["</script><img src=x>", "=1+1", "${x}", 'a"b\\N', "<b>&amp;</b>"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    frame = patients(300, gaps=0.1)[0]
    frame.insert(0, "patient_id", [f"ZQ{n:04}" for n in range(len(frame))])
    frame.assign(length_of_stay=frame["died"] * 3 + np.arange(300) % 9).to_csv(
        folder / "register.csv", index=False
    )
    arguments = ["cohort", folder / "register.csv", "--outcome", "died", "--out", folder / "out"]
    assert main([*map(str, arguments), "--quick"]) == 0
    return folder / "out"


@pytest.fixture
def cohort(bayeside_command, tmp_path):
    def run(frame, *options):
        frame.to_csv(tmp_path / "register.csv", index=False)
        file, out = tmp_path / "register.csv", tmp_path / "out"
        return bayeside_command(
            "cohort", file, "--outcome", "died", "--out", out, "--quick", *options
        )

    return run


def test_the_folder_holds_what_is_promised(built):
    summary = json.loads((built / "results.json").read_text())["outcomes"]["died"]
    assert (summary["n"], summary["events"]) == (300, patients(300)[0]["died"].sum())
    assert 0.5 < summary["auc_low"] < summary["auc"] < summary["auc_high"] < 0.9
    assert 0 < summary["brier"] < 0.25 < summary["calibration_slope"]
    for name in ("network", "risk_curves", "roc", "calibration", "decision_curve"):
        assert ElementTree.parse(built / f"figures/{name}.svg").getroot().tag.endswith("svg")
    page = (built / "report.html").read_text(encoding="utf-8")
    assert page.index("How good it is") < page.index("300 patients") < page.rindex("The network")
    assert not re.search(r'(src|href)="(?!data:|#)', page)


def test_neither_the_id_nor_the_stay_is_used_or_written(built):
    assert set(bayeside.load(built).inputs) == {"age", "lactate", "pressure", "confused", "ward"}
    assert not any(b"ZQ0" in path.read_bytes() for path in built.rglob("*.*"))


def test_predict_gives_a_row_for_each_row_as_python_does(built, tmp_path, bayeside_command):
    frame = patients(40, seed=5, gaps=0.3)[0].drop(columns=["pressure", "died"])
    frame.iloc[7] = np.nan
    frame.iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False)
    ran = bayeside_command("predict", built / "model.json", tmp_path / "new.csv")
    found = pd.read_csv(io.StringIO(ran.out), dtype={"flag": "str"})
    pd.testing.assert_frame_equal(found, bayeside.load(built).predict(frame), atol=1e-8)
    assert found.eval("0 < low < risk < high < 1").all()
    assert "pressure" in ran.err
    assert "built from 300 patients" in ran.err


def test_a_row_with_no_risk_is_explained(built, tmp_path, bayeside_command):
    (tmp_path / "new.csv").write_text("age,ward\n60,medical\n70,maternity\n")
    ran = bayeside_command("predict", built, tmp_path / "new.csv")
    assert (ran.code, ran.out.splitlines()[2]) == (2, ",,,category:ward")
    assert all(part in ran.err for part in ("new.csv", "'ward'", "row 3", "maternity"))


def test_validate_scores_the_saved_model_on_an_excel_file(built, tmp_path, bayeside_command):
    frame = patients(400, seed=7)[0]
    saved = frame.assign(death=frame.pop("died").map({0: "Non", 1: "OUI"}))
    saved.loc[0, "death"] = None
    saved.to_excel(tmp_path / "other.xlsx", index=False)
    out = tmp_path / "check"
    ran = bayeside_command(
        "validate", built, tmp_path / "other.xlsx", "--outcome", "death", "--out", out
    )
    assert ran.code == 0
    summary = json.loads((out / "results.json").read_text())["outcomes"]["died"]
    risks = bayeside.load(built).predict(frame)["risk"]
    assert summary["n"] == 399
    assert summary["auc"] == pytest.approx(roc_auc_score(saved["death"][1:] == "OUI", risks[1:]))
    assert not (out / "model.json").exists()


def test_a_leak_stops_the_run_unless_it_is_declared(cohort, tmp_path):
    frame = patients(200)[0]
    frame["marker"] = frame["died"] * 5 + np.random.default_rng(0).random(200).round(2)
    ran = cohort(frame)
    assert ran.code == 2
    assert "'marker'" in ran.err
    assert 'known = "baseline"' in ran.err
    (tmp_path / "study.toml").write_text('[variables.marker]\nknown = "baseline"\n')
    assert cohort(frame, "--study", tmp_path / "study.toml").code == 0


def test_too_few_events_are_refused_with_what_to_use_instead(cohort):
    ran = cohort(patients(200)[0].assign(died=np.arange(200) % 23 == 0))
    assert ran.code == 2
    assert all(part in ran.err for part in ("Only 9", "bayeside experts", "bayeside update"))


def test_an_unclear_event_is_asked_for_and_then_remembered(cohort, tmp_path):
    frame = patients(200)[0]
    coded = frame.assign(died=2 - frame["died"])
    assert 'event = ["1"]' in cohort(coded).err
    assert cohort(coded, "--event", 1).code == 0
    for batch, events in ((coded, frame["died"].sum()), (coded[coded["died"] == 2], 0)):
        assert bayeside.validate(tmp_path / "out", batch).performance["died"].events == events


def test_users_text_stays_text(tmp_path):
    frame = patients(200)[0]
    frame["ward"] = frame["ward"].map({"medical": "=1+1", "surgical": "@x", "trauma": "<i>"})
    labels = {name: {"label": text} for name, text in zip(frame, HOSTILE, strict=False)}
    study = bayeside.Study(title=HOSTILE[0], variables=labels)
    bayeside.cohort(frame, "died", study=study, quick=True, out=tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert not any(markup in page for markup in ("<img src=x>", "<b>", "<i>"))
    pictures = map(base64.b64decode, re.findall(r"base64,([^\"]+)", page))
    drawn = ["".join(ElementTree.fromstring(svg).itertext()) for svg in pictures]
    for text in HOSTILE[1:]:
        assert sum(text in words for words in drawn) >= 1
    for path in (tmp_path / "tables").iterdir():
        cells = pd.read_csv(path, header=None, dtype=str).stack().dropna()
        assert not cells.str.match("[=@]").any(), path.name


def test_the_same_seed_gives_the_same_bytes_anywhere(built, tmp_path):
    """Another hash seed, another number of jobs, and a console that knows only ASCII."""
    arguments = ["cohort", built.parent / "register.csv", "--outcome", "died", "--quick"]
    command = [sys.executable, "-m", "bayeside", *arguments, "--jobs", "1", "--out", tmp_path / "é"]
    settings = {"PYTHONHASHSEED": "7", "PYTHONIOENCODING": "ascii"}
    ran = subprocess.run(command, env=os.environ | settings, capture_output=True)
    assert ran.returncode == 0, ran.stderr
    assert (tmp_path / "é/model.json").read_bytes() == (built / "model.json").read_bytes()


def test_help_imports_nothing_heavy():
    code = "import sys; from bayeside.cli import main; main(['--help']); print(*sys.modules)"
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, encoding="utf-8")
    assert "cyclopts" in ran.stdout.split()
    assert not {"numpy", "pandas", "pydantic"} & set(ran.stdout.split())


@pytest.mark.parametrize(
    "arguments",
    [
        ["cohort"],
        ["cohort", "nowhere.csv", "--outcome", "y", "--out", "out"],
        ["predict", "nowhere.json", "nowhere.csv"],
        ["demo", "--jobs", "0"],
        ["demo", "--seed", "-1"],
        ["nonsense"],
    ],
)
def test_bad_arguments_exit_with_2(arguments, bayeside_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ran = bayeside_command(*arguments)
    assert (ran.code, ran.out) == (2, "")
    assert ran.err
    assert not list(tmp_path.iterdir())


ONE_PATIENT = """
import sys, bayeside, pandas
found = bayeside.load(sys.argv[1]).predict(pandas.DataFrame({"age": [71]}))
print(found.iloc[0, :3].tolist(), {"numba", "scipy", "sklearn", "matplotlib"} & set(sys.modules))
"""


def test_one_patient_gets_the_same_risk_without_loading_the_compiler(built):
    ran = subprocess.run([sys.executable, "-c", ONE_PATIENT, built], capture_output=True, text=True)
    compiled = bayeside.load(built).predict(pd.DataFrame({"age": [71]}))
    figures, _, loaded = ran.stdout.strip().rpartition(" ")
    assert json.loads(figures) == pytest.approx(compiled.iloc[0, :3].tolist(), abs=1e-14)
    assert loaded == "set()"


def test_validating_on_the_training_patients_is_called_out(built):
    own, other = built.parent / "register.csv", patients(300, seed=1)[0]
    assert "already learned from 300" in str(bayeside.validate(built, own))
    assert "already learned" not in str(bayeside.validate(built, other))


def test_a_later_study_cannot_change_a_unit(built):
    def measuring(unit):
        return bayeside.Study(variables={"lactate": {"unit": unit}})

    model = (
        open_model(bayeside.load(built))
        .with_study(measuring("mmol/L"))
        .with_study(measuring("mmol/l"))
    )
    with pytest.raises(bayeside.DataError, match="'lactate' in kPa, but the model expects mmol"):
        open_model(model).with_study(measuring("kPa"))
    assert model.with_study(measuring("mg/dL")).study.variable("lactate").unit == "mmol/l"


def test_a_negative_age_gets_no_risk(built, caplog):
    with pytest.warns(bayeside.WithheldRiskWarning):
        risks = bayeside.load(built).predict(pd.DataFrame({"age": [60, -5]}))["risk"]
    assert risks.isna().tolist() == [False, True] and "row 1: '-5' is negative" in caplog.text
