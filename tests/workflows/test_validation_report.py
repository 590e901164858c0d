"""A validation says truly whom it scored, and holds what a paper needs."""

import json
from pathlib import Path

import pandas as pd
import pytest

import bayeside
from bayeside.core.files import private_name
from bayeside.report.manuscript import manuscript
from bayeside.workflows.demo import demo_inputs
from tests.invented import patients

TESTS = Path(__file__).parents[1]


def table(results, name):
    return next(b.data for b in results.report.blocks() if hasattr(b, "data") and b.name == name)


def flow(results):
    return dict(table(results, "flow").itertuples(index=False))


def paper(results):
    texts = (part.get("text", "") for part in manuscript(results.report)["parts"])
    return " ".join(text["en"] if isinstance(text, dict) else text for text in texts)


@pytest.fixture(scope="module")
def register():
    return patients(420)[0].assign(id=[f"P{n}" for n in range(420)])


@pytest.fixture(scope="module")
def model(register):
    return bayeside.cohort(register[:200], "died", quick=True, jobs=1).model


def test_a_validation_keeps_what_the_model_s_study_says(register):
    said = {"title": "Ward B", "population": "Invented adults.", "credit": "Invented."}
    bands = [{"from_percent": 0, "advice": "Watch."}, {"from_percent": 30, "advice": "Call."}]
    study = bayeside.Study(**said, missing=[77.5], risk_bands=bands)
    built = bayeside.cohort(register[:200], "died", study=study, quick=True, jobs=1).model
    results = bayeside.validate(built, register[200:])
    assert "Ward B" in results.text() and "Invented adults." in results.text()
    assert results.report.credit == "Invented."
    coded = register[:3].assign(age=77.5)
    assert results.model.predict(coded).equals(built.predict(coded))


def test_the_flow_accounts_for_every_row(model, register):
    given = register.assign(died=register["died"].mask(register.index >= 410))
    too_old = (register["age"] > 85) & (register.index >= 200)
    given = given.assign(transferred=too_old.astype(int))
    study = bayeside.Study(exclude=[{"where": ["transferred"]}])
    results = bayeside.validate(model, given, study=study)
    studied = given[200:410][~too_old[200:410]]
    assert flow(results) == {
        "Rows in the file": 420,
        "Excluded by the study": too_old.sum(),
        "Left out for having no outcome": (~too_old[410:]).sum(),
        "Left out because the model had learned from them": 200,
        "Studied": len(studied),
        "died: had the event": studied["died"].sum(),
        "died: did not": (1 - studied["died"]).sum(),
    }
    ages = table(results, "cohort").set_index("variable").loc["age"]
    assert ages["event_median"] == pytest.approx(
        studied.query("died == 1")["age"].median(), abs=0.5
    )


def test_the_manuscript_has_methods_the_model_and_the_checklist(model, register):
    results = bayeside.validate(model, register[200:], subgroup="ward")
    text = paper(results)
    for expected in ("Nothing was refitted", "Patient flow", "The whole model", "TRIPOD+AI"):
        assert expected in text
    assert "none of those was recognised" in text
    items = table(results, "tripod_ai").set_index("Item")["This study"]
    assert f"{register[200:]['died'].sum()} events in 220 patients" in items["21"]
    assert "ward" in items["14"]


def test_an_equation_counts_those_it_cannot_score_and_claims_no_interval(register):
    terms = pd.DataFrame({"variable": ["intercept", "age"], "coefficient": [-4.5, 0.05]})
    given = register.assign(age=register["age"].mask(register.index < 7))
    results = bayeside.validate(bayeside.equation(terms, "died").model, given)
    assert flow(results)["Left out for lacking an input that the model needs"] == 7
    assert "No patient was dropped" not in paper(results)
    described = terms.assign(mean=[None, 62], sd=[None, 12])
    text = paper(bayeside.validate(bayeside.equation(described, "died").model, register))
    assert "There are no intervals" in text and "credible" not in text


@pytest.mark.parametrize("kind", ["cohort", "follow-up", "sites", "timeline"])
def test_the_training_file_is_never_called_external(kind, tmp_path):
    bayeside.demo(kind, quick=True, jobs=1).model.save(tmp_path / "model.json")
    file, study, _ = demo_inputs(kind)
    shuffled = pd.read_csv(file).sample(frac=1, random_state=0)
    for private in (True, False):
        for source in (file, shuffled):
            results = bayeside.validate(tmp_path, source, study=study, accept=True)
            assert {o["validation"] for o in results.summary["outcomes"].values()} == {"apparent"}
            assert '"external"' not in json.dumps(results.summary)
        (tmp_path / private_name("model.json")).unlink(missing_ok=not private)


def test_the_ebola_panel_is_not_called_too_high_where_no_point_is_below_the_line(data):
    raw = pd.read_csv(data / "ebola" / "hartley_triage.csv").rename(columns={"y": "death"})
    answers = demo_inputs("experts")[0]
    study = TESTS / "experts" / "hartley.toml"
    panel = bayeside.experts(answers, study=study, undiscounted=True).model
    too_low = 0
    for some in (raw[90:], *(raw.sample(68, random_state=seed) for seed in range(6))):
        results = bayeside.validate(panel, some, "death", accept=True)
        points = results.performance["death"].calibration
        # Of the file's last 68, two points lie on the line, and one far above it.
        if (points["observed"] > points["predicted"] - 0.015).all():
            assert "too high" not in results.text()
            too_low += "too low overall" in results.text()
    assert too_low
