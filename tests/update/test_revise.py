"""Rewording a finished model, and recording a validation in it."""

import json
from datetime import date
from pathlib import Path

import pandas as pd
import pytest

import bayeside
from bayeside import DataError, Study
from bayeside.model.format import storage
from bayeside.model.format.storage import open_model
from bayeside.model.identity import weights_code
from tests.invented import patients

RELEASED = sorted(p.parent for p in (Path(__file__).parents[1] / "released").glob("*/*/model.json"))
STUDY = Study(variables={"lactate": {"unit": "mmol/L"}, "age": {"label": "Age"}})


def codes(error):
    return [message.code for message in error.value.messages]


@pytest.fixture(scope="module")
def register():
    return patients(250)[0]


@pytest.fixture(scope="module")
def model(register):
    return bayeside.cohort(register, "died", study=STUDY, quick=True, jobs=1).model


@pytest.fixture(scope="module")
def sicker():
    """Invented patients, of whom many more die than the model expects."""
    frame = patients(300, seed=1)[0]
    return frame.assign(died=frame["died"].where(frame.index % 4 > 0, 1))


@pytest.mark.parametrize("folder", RELEASED, ids=lambda p: f"{p.parent.name}-{p.name}")
def test_wording_changes_no_risk_of_any_kind_of_model(folder, tmp_path):
    old = open_model(folder)
    name, outcome = old.encoder.measured(old.inputs)[0].name, old.outcomes[0]
    study = Study(
        title={"fr": "Titre"},
        variables={name: {"label": {"fr": "Premier"}}},
        outcomes={outcome: {"label": "The end"}},
    )
    new = bayeside.load(bayeside.revise(folder, study=study).model.save(tmp_path / "model.json"))
    assert weights_code(open_model(new)) == weights_code(old)
    risks = (each.predict(folder / "patients.csv") for each in (new, bayeside.load(folder)))
    pd.testing.assert_frame_equal(*risks, check_exact=True)
    said = open_model(new).study
    assert said.label(name, "fr") == "Premier"
    assert all(
        said.label(t.name).startswith("The end") for t in old.targets if t.outcome == outcome
    )
    summaries = (s for s in getattr(old.encoder, "summaries", ()) if s.variable == name)
    assert all("Premier" in said.label(summary.name, "fr") for summary in summaries)
    # Its own study, given whole, is no change.
    assert storage.dumps(
        open_model(bayeside.revise(folder, study=old.study).model)
    ) == storage.dumps(old)


def test_a_translation_keeps_the_other_language(model):
    revised = bayeside.revise(model, study=Study(variables={"age": {"label": {"fr": "Âge"}}})).model
    assert open_model(revised).study.labels("age") == {"en": "Age", "fr": "Âge"}


@pytest.mark.parametrize(
    ("study", "key"),
    [
        ({"missing": ["99"]}, "missing"),
        ({"rename": {"a": "age"}}, "rename.a"),
        ({"variables": {"age": {"thresholds": [50]}}}, "variables.age.thresholds"),
        (
            {"variables": {"age": {"convert": {"above": 99, "divide_by": 12}}}},
            "variables.age.convert",
        ),
        ({"outcomes": {"died": {"event": 0}}}, "outcomes.died.event"),
        ({"derived": {"old": {"any": [{"column": "age", "above": 70}]}}}, "derived.old"),
        ({"cohort": {"prevalence": 0.1}}, "cohort.prevalence"),
    ],
)
def test_a_key_that_is_no_wording_is_refused_by_name(model, study, key):
    with pytest.raises(DataError, match=key):
        bayeside.revise(model, study=Study(**study))


@pytest.mark.parametrize(
    ("name", "keys", "code"),
    [
        ("agee", {"label": "Age"}, "unknown"),
        ("lactate", {"unit": "mg/dL"}, "other_unit|unfit_unit"),
        ("lactate", {"range": [10, 200]}, "range"),
        ("ward", {"range": [0, 3]}, "category.range"),
        ("age", {"level_labels": {"1": "young"}}, "no_level"),
        ("ward", {"level_labels": {"medical": "Surgical"}}, "taken"),
        ("ward", {"level_labels": {"medical": "A", "trauma": "A"}}, "taken"),
        ("confused", {"level_labels": {"yes": "Non"}}, "taken"),
    ],
)
def test_wording_that_would_mislead_a_reader_is_refused(model, name, keys, code):
    with pytest.raises(DataError) as error:
        bayeside.revise(model, study=Study(variables={name: keys}))
    assert codes(error)[0].removeprefix("updating.reword.") in code.split("|")


def test_units_are_named_and_ranges_enforced(model, register):
    said = {"lactate": {"unit": "mmol/l"}, "pressure": {"unit": "mmHg", "range": [30, 260]}}
    revised = bayeside.revise(model, study=Study(variables=said)).model
    assert revised.predict(register).equals(model.predict(register))
    with pytest.warns(bayeside.WithheldRiskWarning):
        assert revised.predict(register[:1].assign(pressure=290))["risk"].isna().all()


def test_every_output_leads_with_the_recorded_check(model, sicker, tmp_path, bayeside_command):
    model.save(tmp_path / "model.json")
    found = bayeside.validate(model, sicker, cutoff=0.9, out=tmp_path / "checked").performance[
        "died"
    ]
    out = tmp_path / "revised"
    ran = bayeside_command(
        "revise", tmp_path / "model.json", "--checked", tmp_path / "checked", "--out", out
    )
    assert ran.code == 0, ran.err
    revised, auc = bayeside.load(out), f"AUC {found['auc'].value:.2f}"
    first, *rest = revised.describe()
    assert auc in first and "300 other patients" in first and date.today().isoformat() in first
    assert any("found the risks too low" in line for line in rest)
    assert open_model(revised).cutoff() == open_model(model).cutoff()
    assert json.loads((out / "results.json").read_text())["verdict"]["findings"][0]["en"] == first
    texts = [(out / name).read_text("utf-8") for name in ("report.html", "calculator.html")]
    texts += [
        revised.export(to, tmp_path / "a.html").read_text("utf-8") for to in ("card", "score")
    ]
    for to in ("workbook", "xlsform"):
        sheets = pd.read_excel(
            revised.export(to, tmp_path / "a.xlsx"), None, header=None, engine="openpyxl"
        )
        texts.append(" ".join(str(cell) for s in sheets.values() for cell in s.to_numpy().ravel()))
    for text in texts:
        assert text.index("300 other patients") < text.index("cross-validation on 250")
        assert "found the risks too low" in text
    # The private file has followed, and an update leaves the check behind with the old weights.
    assert revised._rosters == tuple(bayeside.load(tmp_path)._rosters) != ()
    assert "300 other patients" not in " ".join(revised.update(sicker).describe())


def test_the_latest_check_leads_whatever_the_order_of_recording(model, sicker, tmp_path):
    recent = bayeside.validate(model, patients(400, seed=2)[0])
    summary = bayeside.validate(model, sicker).summary
    summary["record"]["checks"][0]["day"] = "2020-01-31"
    (old := tmp_path / "results.json").write_text(json.dumps(summary))
    for checked in (recent, old, recent):
        model = bayeside.revise(model, checked=checked).model
    said = model.describe()
    assert "400 other patients" in said[0] and "2020-01-31" in said[2]
    assert len(open_model(model).checks) == 3 and "risks too low" not in " ".join(said)


def test_only_an_outside_check_of_these_weights_is_recorded(model, register, sicker, tmp_path):
    outside, updated = (
        bayeside.validate(model, sicker),
        bayeside.update(model, sicker, quick=True, jobs=1),
    )
    for given, options, code in [
        (updated.model, {"checked": outside}, "other_weights"),
        (model, {"checked": outside, "max_inputs": 2}, "other_weights"),
        (model, {"checked": bayeside.validate(model, register)}, "own_patients"),
        (model, {"checked": updated}, "no_validation"),
        (model, {"checked": tmp_path}, "unreadable"),
    ]:
        with pytest.raises(DataError) as error:
            bayeside.revise(given, **options)
        assert codes(error) == [f"updating.check.{code}"]


def test_a_batch_that_comes_again_keeps_the_new_wording(model, sicker):
    revised = bayeside.revise(model.update(sicker[:100]), study=Study(title="New")).model
    again, once = (open_model(each.update(sicker)) for each in (revised, model))
    assert again.study.title == "New" and weights_code(again) == weights_code(once)
