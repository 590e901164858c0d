"""A patient has one risk, whatever units the file or the ward writes."""

import numpy as np
import pandas as pd
import pytest
from bedside.kinds import model_of
from bedside.test_calculator import risk_on
from bedside.test_xlsform import converted, submissions
from lxml import html
from scipy.special import expit

import bayeside
from bayeside import Study
from bayeside.model.format.storage import open_model
from bayeside.model.units import in_units, unit_choices

WARD = {"bili": "µmol/L", "temp": "°F", "Lab.X1": "g/L"}
HEADINGS = {"bili": "bili (µmol/L)", "temp": "temp (°F)", "Lab.X1": "Lab.X1 (g/L)"}
STUDY = {
    "variables": {
        "bili": {"unit": "mg/dL", "range": [0, 70]},
        "temp": {"unit": "°C"},
        "Lab.X1": {"unit": "g/dL", "label": {"en": "Albumin (g/dL)", "fr": "Albumine"}},
    },
    "derived": {"jaundice": {"any": [{"column": "bili", "at_least": 2}]}},
}


def register(n, seed=0):
    """Invented patients, in the model's units."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "bili": rng.lognormal(0.3, 0.8, n).round(1) + 0.1,
            "temp": rng.normal(37.5, 1, n).round(1),
            "Lab.X1": rng.normal(3.2, 0.5, n).round(1),
        }
    )
    score = np.log(frame["bili"]) + 0.5 * (frame["temp"] - 38) - 1.5 * (frame["Lab.X1"] - 3)
    return frame.assign(died=(rng.random(n) < expit(score)).astype(int))


def in_ward_units(frame):
    others = {"bili": frame["bili"] * 17.1, "temp": frame["temp"] * 1.8 + 32}
    return frame.assign(**others, **{"Lab.X1": frame["Lab.X1"] * 10}).round(6)


def ward_study(**more):
    return Study(
        variables={name: {"unit": unit} | more.get(name, {}) for name, unit in WARD.items()}
    )


@pytest.fixture(scope="module", params=["additive", "tables"])
def model(request):
    options = {"quick": True, "model_only": True, "method": request.param}
    return bayeside.cohort(register(600), "died", study=Study(**STUDY), **options).model


def test_a_file_whose_study_declares_other_units_is_converted_and_told_so(model, caplog):
    new = register(300, 1)
    expected = model.predict(new)
    found = bayeside.predict(model, in_ward_units(new), study=ward_study())
    np.testing.assert_allclose(found["risk"], expected["risk"], atol=1e-6)
    assert "µmol/L" in caplog.text and "converted" in caplog.text
    checks = (
        bayeside.validate(model, *given).performance["died"]["brier"].value
        for given in [(new,), (in_ward_units(new).rename(columns=lambda n: HEADINGS.get(n, n)),)]
    )
    assert next(checks) == pytest.approx(next(checks))


def test_a_studys_numbers_are_in_its_own_unit_unless_copied_from_the_model(model):
    def told(limits):
        return open_model(model).with_study(ward_study(bili={"range": limits})).study

    assert told([0, 171]).variable("bili").range == pytest.approx((0, 10))
    assert told([0, 70]).variable("bili").range == (0, 70)
    copied = Study(**STUDY).overlaid(ward_study())
    assert open_model(model).with_study(copied).study.derived == Study(**STUDY).derived


def test_an_update_in_other_units_learns_the_same_and_keeps_the_models(model):
    batch, later = register(80, 2), register(20, 3)
    ours = model.update(in_ward_units(batch), study=ward_study(), accept=True)
    same = model.update(batch, accept=True)
    np.testing.assert_allclose(ours.predict(later)["risk"], same.predict(later)["risk"], atol=1e-4)


def test_a_checked_model_forgets_the_files_units(model):
    checked = bayeside.validate(model, in_ward_units(register(99, 6)), study=ward_study()).model
    assert checked.predict(register(9))["risk"].equals(model.predict(register(9))["risk"])


def test_a_code_for_not_measured_is_not_converted_into_a_measurement(model):
    patient = pd.DataFrame({"bili": [999.0, 17.1]})
    with pytest.warns(bayeside.WithheldRiskWarning):
        found = bayeside.predict(model, patient, study=ward_study())
    assert found["risk"].isna().tolist() == [True, False]


def test_a_heading_that_contradicts_the_study_is_refused(model):
    with pytest.raises(bayeside.DataError, match="heading says mg/L, but the study says µmol/L"):
        bayeside.predict(model, pd.DataFrame({"bili (mg/L)": [9.0]}), study=ward_study())


def test_a_model_in_a_wards_units_gives_the_same_risks(model):
    new = register(400, 4).mask(np.random.default_rng(0).random((400, 4)) < 0.2)
    ours = in_units(open_model(model), WARD)
    plain = Study(variables={name: {"written_in": unit} for name, unit in WARD.items()})
    found = bayeside.predict(ours, in_ward_units(new), study=plain)
    np.testing.assert_allclose(found.iloc[:, :3], model.predict(new).iloc[:, :3], atol=1e-6)


def test_an_equation_keeps_its_steps_and_curves():
    terms = pd.DataFrame(
        {
            "variable": ["intercept", "bili", "bili", "temp"],
            "coefficient": [-2, 0.7, 0.4, 0.3],
            "from": [None, 2, None, None],
            "centre": [None, None, None, 37],
            "power": [None, None, 0, 2],
            "min": [None, None, 0.1, 33],
            "max": [None, None, 40, 42],
        }
    )
    study = Study(variables={"bili": {"unit": "mg/dL"}, "temp": {"unit": "°C"}})
    model = open_model(bayeside.equation(terms, "died", study=study).model)
    new = register(300)[["bili", "temp", "Lab.X1"]]
    ours, there = in_units(model, {"bili": "µmol/L", "temp": "°F"}), in_ward_units(new)
    assert (new["bili"] == 2).any()
    np.testing.assert_allclose(ours.risks(there), model.risks(new), atol=1e-6)
    total = sum(each.effect(there[each.name].to_numpy()) for each in ours.equation.predictors)
    np.testing.assert_allclose(expit(total - 2), model.risks(new), atol=1e-3)


@pytest.mark.parametrize("row_per_measurement", [False, True])
def test_a_timelines_heading_is_converted(row_per_measurement):
    def risks(frame):
        if row_per_measurement:
            frame = frame.melt(["id", "day"], var_name="variable", value_name="value")
        return model_of("timeline").predict(frame)["risk"]

    own = pd.DataFrame({"id": [1, 1, 2, 2], "day": [0, 400] * 2, "bili": [0.8, 1, 5, 12]})
    own["albumin"] = 3.4
    ward = own.assign(bili=own["bili"] * 17.1)
    np.testing.assert_allclose(risks(ward.rename(columns=HEADINGS)), risks(own))
    with pytest.raises(bayeside.DataError, match="cannot be converted"):
        risks(ward.rename(columns={"bili": "bili (mmol/L)"}))


def test_a_timeline_keeps_its_risks():
    model = open_model(model_of("timeline"))
    ours = in_units(model, {"bili": "µmol/L"})
    names = [
        s.name for s in model.encoder.summaries if s.variable == "bili" and s.how != "unmeasured"
    ]
    inputs = pd.DataFrame({name: [0.5, 2.0, 9.0] for name in names})
    np.testing.assert_allclose(ours.risks(inputs * 17.1), model.risks(inputs), atol=1e-6)


def test_a_wards_form_asks_in_its_units_and_exports_in_the_models(model, tmp_path):
    new = register(12, 5).drop(columns="died")
    typed = in_ward_units(new).add_prefix("calc_value_typed_")
    exported = submissions(converted(model, tmp_path, units=WARD), typed)
    expected = model.predict(new)["risk"]
    np.testing.assert_allclose(exported["risk"].astype(float), expected, atol=1e-4)
    np.testing.assert_allclose(exported["bili"].astype(float), new["bili"])
    np.testing.assert_allclose(model.predict(exported)["risk"], expected, atol=1e-6)


def test_a_card_in_a_wards_units(model, tmp_path, bayeside_command):
    saved, out = model.save(tmp_path / "model.json"), tmp_path / "card.html"
    command = "export", saved, "--to", "card", "--out", out, "--unit"
    assert bayeside_command(*command, "BILI=umol/l", "--unit", "Lab.X1=g/L").code == 0
    text = html.fromstring(out.read_text("utf-8")).find(".//main").text_content()
    assert "Albumin (g/L)" in text and "34.2 µmol/L" in text and "/dL" not in text
    assert "cannot convert that to kPa" in bayeside_command(*command, "bili=kPa").err
    assert "Did you mean 'bili'" in bayeside_command(*command, "billi=g/L").err
    assert "NAME=UNIT" in bayeside_command(*command, "g/L").err


def test_only_units_that_fit_are_offered(model):
    assert unit_choices(open_model(model)) == {
        "bili": ["mg/dL", "µmol/L", "mg/L"],
        "temp": ["°C", "°F"],
        "Lab.X1": ["g/dL", "g/L"],
    }


def test_the_calculator_converts_and_keeps_the_unit(model, opened):
    def risk(**values):
        return pytest.approx(model.predict(pd.DataFrame([values]))["risk"].item(), abs=1e-4)

    page = opened(model)
    page.fill("[name=bili]", "17.1")
    assert risk_on(page) == risk(bili=17.1) and "doubtful" in page.get_attribute(
        "#summary", "class"
    )
    page.click(".note button:text('µmol/L')")
    assert risk_on(page) == risk(bili=1) and not page.locator(".doubtful").count()
    page.get_by_label("Unit of temp").select_option(label="°F")
    page.fill("[name=temp]", "102.2")
    assert risk_on(page) == risk(bili=1, temp=39)
    assert "17.1 µmol/L" in page.inner_text("#explanation")
    for leave in (lambda: page.click("#clear"), page.reload):
        leave()
        # At the very cut of a rule.
        page.fill("[name=bili]", "34.2")
        assert risk_on(page) == risk(bili=2)
    page.fill("[name=bili]", "1300")
    assert not risk_on(page) and "1197" in page.inner_text("#questions").replace(",", "")


def test_the_calculator_asks_about_a_unit_only_once(model, opened):
    page = opened(model)
    page.fill("[name=bili]", "1.4")
    assert not page.locator(".note button").count()
    page.fill("[name=bili]", "17")
    page.click(".note button:text('mg/dL')")
    page.click("#clear")
    page.fill("[name=bili]", "18")
    assert not page.locator(".note button").count()


@pytest.fixture(scope="module")
def coded():
    """Its columns have a database's codes for names, and the dictionary knows one by its label."""
    variables = {
        "L1": {"unit": "mg/dL", "label": "Bilirubin"},
        "L2": {"unit": "mmol/L"},
        "wbc": {"unit": "/µL"},
    }
    frame = register(600).rename(columns={"bili": "L1", "temp": "L3", "Lab.X1": "L2"})
    frame["wbc"] = np.random.default_rng(1).normal(8000 + 900 * frame["died"], 1500).round()
    options = {"quick": True, "model_only": True}
    return bayeside.cohort(frame, "died", study=Study(variables=variables), **options).model


@pytest.mark.parametrize(
    ("heading", "value", "own"), [("L1 (µmol/L)", 17.1, {"L1": 1}), ("wbc (G/L)", 9, {"wbc": 9000})]
)
def test_a_headings_unit_is_converted_wherever_a_studys_would_be(coded, heading, value, own):
    found, expected = (coded.predict(pd.DataFrame([row])) for row in ({heading: value}, own))
    assert found["risk"].item() == pytest.approx(expected["risk"].item())


@pytest.mark.parametrize(
    ("heading", "value", "own"),
    [
        ("bili_umol_l", 171, {"bili": 10}),
        ("Bili en µmol/L", 171, {"bili": 10}),
        ("temp.F", 104, {"temp": 40}),
    ],
)
def test_a_headings_unit_needs_no_brackets(model, heading, value, own):
    found, expected = (model.predict(pd.DataFrame([row])) for row in ({heading: value}, own))
    assert found["risk"].item() == pytest.approx(expected["risk"].item(), rel=1e-3)


@pytest.mark.parametrize("name", ["crp_mg_dl", "crp (mg/dL)"])
def test_a_bare_heading_gets_no_risk_while_its_values_suit_two_units(name):
    frame = register(300).rename(columns={"bili": name})
    model = bayeside.RiskClassifier().fit(frame.drop(columns="died"), frame["died"]).model_

    def risk(heading, value, study=None):
        patient = pd.DataFrame({heading: [value]})
        return bayeside.predict(model, patient, study=study and Study(**study))["risk"].item()

    # In mg/L, 12 would be a tenth as much, and no less usual.
    with pytest.warns(bayeside.WithheldRiskWarning):
        assert np.isnan(risk("crp", 12))
    with pytest.raises(bayeside.OpenQuestions) as raised:
        bayeside.validate(model, frame.rename(columns={name: "crp"}), "died")
    (question,) = raised.value.questions
    answered = [risk("crp", 12, choice.patch) for choice in question.choices]
    assert answered == pytest.approx([risk(name, 12), risk(name, 1.2)])
    assert risk("crp", "12 mg/L") == pytest.approx(risk(name, 1.2))
    assert risk("crp", 12, {"rename": {"crp": name}}) == risk(name, 12)


def test_a_bare_heading_is_read_where_its_values_suit_one_unit():
    frame = register(300).rename(columns={"temp": "temp (°C)"})
    model = bayeside.RiskClassifier().fit(frame.drop(columns="died"), frame["died"]).model_
    bare, named = (model.predict(pd.DataFrame({each: [40.0]})) for each in ("temp", "temp (°C)"))
    pd.testing.assert_frame_equal(bare, named)


@pytest.mark.parametrize("name", ["age_months", "age (months)"])
def test_a_bare_age_is_not_taken_for_months(name, caplog):
    frame = register(300).rename(columns={"Lab.X1": name})
    frame[name] = (20 * frame[name] - 30).round().clip(1)
    children = bayeside.cohort(frame, "died", quick=True, model_only=True, accept=True).model

    def risk(**row):
        return children.predict(pd.DataFrame([{"temp": 38, **row}]))["risk"].item()

    assert risk(age_years=4) == pytest.approx(risk(**{name: 48}), abs=1e-3)
    caplog.clear()
    assert risk(age=4) == risk() and name in caplog.text


@pytest.mark.parametrize("heading", ["L2 (mg/dL)", "L1 (mmol/L)", "wbc (%)"])
def test_a_headings_unit_that_cannot_be_converted_is_refused(coded, heading):
    with pytest.raises(bayeside.DataError, match="cannot be converted"):
        coded.predict(pd.DataFrame({heading: [3.0], "L3": [37.0]}))


def test_a_headings_unit_that_the_model_cannot_check_is_noted(coded, caplog):
    coded.predict(pd.DataFrame({"L3 (°F)": [38.0]}))
    assert "the model does not say which unit" in caplog.text
