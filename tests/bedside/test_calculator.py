from dataclasses import replace

import numpy as np
import openpyxl
import pandas as pd
import pytest
from bedside.kinds import AWKWARD, KINDS, as_typed, model_of, questions, register
from bedside.test_card import independent_findings

import bayeside
from bayeside.bedside import calculator
from bayeside.bedside.course import spoken
from bayeside.core.errors import LimitError
from bayeside.core.messages import Message
from bayeside.evidence.cohort.recipe import Recipe
from bayeside.model import RiskModel, Source, Target
from bayeside.model.explaining import MOST_STEPS
from bayeside.model.format.storage import open_model
from bayeside.network import Network, TableNode
from bayeside.study import BINARY, Column
from bayeside.study.derived import yes_no

# Enters each patient through the page's own fields, and reads back what the page shows.
ENTER = """(patients) => patients.map((answers) => {
  // For speed, the page is brought up to date once per patient.
  const update = window.update;
  window.update = () => {};
  for (const [name, text, slice] of answers) {
    const fits = (f) => (f.type === "radio" ? f.value === text : f.dataset.slice === slice);
    const field = [...document.getElementsByName(name)].find(fits);
    Object.assign(field, field.type === "radio" ? { checked: true } : { value: text });
    field.dispatchEvent(new Event("input"));
  }
  (window.update = update)();
  const shown = (path) => [...document.querySelectorAll(path)].map((e) => ({ ...e.dataset }));
  return { results: shown(".result"), effects: shown("#explanation section:first-child li") };
})"""
FIGURES = {"risk": "risk", "low": "low", "high": "high"} | {
    "predictiveLow": "predictive_low",
    "predictiveHigh": "predictive_high",
}


def suffix(name, first):
    return name.removeprefix(first) if name.partition("_at_")[0] == first else f"_{name}"


def figures(shown):
    """What the page showed, under the names that `predict` gives its columns."""
    return pd.DataFrame(
        {
            FIGURES[key] + suffix(result["outcome"], patient["results"][0]["outcome"]): float(value)
            for result in patient["results"]
            for key, value in result.items()
            if key in FIGURES
        }
        for patient in shown
    )


def risk_on(page):
    text = page.locator(".result").first.get_attribute("data-risk")
    return text and float(text)


@pytest.mark.parametrize("kind", KINDS)
def test_the_page_agrees_with_predict_and_explain(opened, kind):
    model, patients = model_of(kind), questions(kind, 200)
    patients.iloc[0] = np.nan
    shown = opened(model).evaluate(ENTER, as_typed(patients))
    expected = model.predict(patients).drop(columns="flag")
    pd.testing.assert_frame_equal(figures(shown), expected, check_like=True, rtol=0, atol=1e-4)

    explained = model.explain(patients)
    for row, patient in enumerate(shown):
        sizes, steps = explained.contributions.iloc[row].dropna(), patient["effects"]
        listed = {step["input"]: float(step["contribution"]) for step in steps if "input" in step}
        assert listed == pytest.approx(sizes[list(listed)].to_dict(), abs=1e-3)
        assert len(listed) + sum(int(step.get("others", 0)) for step in steps) == len(sizes)
        if steps:
            ends = explained.starting_risk.iloc[row], expected["risk"].iloc[row]
            assert [float(steps[at]["reached"]) for at in (0, -1)] == pytest.approx(ends, abs=1e-4)
        gains = explained.information.iloc[row].fillna(0)
        assert gains.get(patient["results"][0].get("next"), 0) >= gains.max() - 2e-6


def test_a_timeline_page_agrees_with_predict(opened):
    model, generator = model_of("timeline"), np.random.default_rng(3)
    timeline, slices = open_model(model).encoder, 4

    def drawn(column):
        if column.levels:
            return generator.choice(column.levels)
        value = float(f"{generator.uniform(*column.usual):.3g}")
        return round(value) if column.whole else value

    records, entries = [], []
    for patient in range(200):
        static = {c.name: drawn(c) for c in timeline.static if generator.random() < 0.7}
        answers = [(c.name, str(static.get(c.name, ""))) for c in timeline.static]
        for number in range(slices):
            seen = number <= patient % slices
            row = {c.name: drawn(c) for c in timeline.dynamic if seen and generator.random() < 0.5}
            answers += [(c.name, str(row.get(c.name, "")), str(number)) for c in timeline.dynamic]
            when = {
                timeline.headings.id: patient,
                timeline.headings.time: number * timeline.clock.width,
            }
            records += [when | static | row] * (bool(row) or not number)
        entries.append(answers)
    expected = model.predict(pd.DataFrame(records)).reset_index(drop=True)
    shown = figures(opened(model).evaluate(ENTER, entries))
    pd.testing.assert_frame_equal(shown, expected[list(shown)], rtol=0, atol=1e-4)


def test_a_period_can_be_added_without_losing_entries(opened):
    page = opened(model_of("timeline"))
    cell = page.locator("#slices input[data-slice='1']").first
    cell.fill("2")
    before, columns = risk_on(page), page.locator("#slices [name=bili]").count()
    page.click("#add-slice")
    assert page.locator("#slices [name=bili]").count() == columns + 1
    assert (cell.input_value(), risk_on(page)) == ("2", before)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_time_can_pass_without_new_values(opened):
    model = model_of("timeline")
    page, headings, width = (
        opened(model),
        open_model(model).encoder.headings,
        open_model(model).encoder.clock.width,
    )
    page.fill("[name=bili][data-slice='0']", "2")
    page.select_option("#reached", "3")
    records = pd.DataFrame({headings.id: 1, headings.time: [0, 3 * width], "bili": [2, np.nan]})
    assert risk_on(page) == pytest.approx(model.predict(records)["risk"].item(), abs=1e-5)


def test_an_earlier_period_gives_the_risk_as_it_was_then(opened):
    page = opened(model_of("timeline"))
    page.fill("[name=bili][data-slice='0']", "2")
    first = risk_on(page)
    page.fill("[name=bili][data-slice='2']", "10.6")
    last = risk_on(page)
    assert "within 5 years from now. Time since admission: 2 to 3 years" in page.inner_text(
        "#status"
    )
    assert "latest: 10.6" in page.inner_text(".effects")
    page.select_option("#reached", "0")
    assert risk_on(page) == first != last and "are not counted" in page.inner_text("#status")
    page.fill("[name=bili][data-slice='2']", "10.60")
    assert risk_on(page) == last and page.input_value("#reached") == ""
    page.click("#language")
    assert "2 à 3 ans" in " ".join(page.inner_text("#status").split())


def test_no_period_is_partly_hidden_on_a_phone(opened):
    page = opened(model_of("timeline"))
    page.click("#add-slice")
    for cell in page.locator("#slices [name=bili]").all():
        cell.fill("10.6")
        box = cell.bounding_box()
        assert 0 <= box["x"] <= 360 - box["width"]
        assert cell.evaluate("cell => cell.scrollWidth <= cell.clientWidth")


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ((1825, "days"), (5, "years")),
        ((182.625, "days"), (6, "months")),
        ((28, "days"), (28, "days")),
        ((48, "hours"), (2, "days")),
        ((36, "hours"), (36, "hours")),
        ((365, None), (365, None)),
    ],
)
def test_times_are_said_in_the_largest_whole_unit(given, said):
    assert spoken(*given) == said


def test_a_finding_is_explained_with_its_value(opened):
    page = opened(independent_findings([0.5] * (MOST_STEPS + 3)))
    page.check("[name=x0][value=no]")
    start, step = page.locator(".effects li").all_inner_texts()
    assert start.startswith("Overall risk") and step.startswith("x0: No")
    assert step.endswith(f"▼ {page.inner_text('.risk')}")
    for choice in page.locator("[value=yes]").all():
        choice.check()
    last = page.locator(".effects li").last.inner_text()
    assert last == f"3 weaker findings, together\n▲ {page.inner_text('.risk')}"


def test_an_updated_model_says_that_its_checks_came_first(opened):
    about = opened(model_of("updated")).inner_text("#about")
    assert "the answers of 7 experts and 80 patients" in about
    assert "(Before the last update) Death: checked on 80 new patients" in about


def test_numbers_are_read_as_meant_or_refused(opened):
    model = model_of("cohort")
    page = opened(model)
    for text, value in {"2,5": 2.5, " 2.5 ": 2.5, ",9": 0.9, "0,950": 0.95, "1.234": 1.234}.items():
        page.fill("[name=lactate]", text)
        expected = model.predict(pd.DataFrame({"lactate": [value]}))["risk"].item()
        assert risk_on(page) == pytest.approx(expected, abs=1e-5)
    for text in ("1,234", "abc", "1,2,3", "2 5", "-", "1e2", "<2", "2 mg", "1.234,5"):
        page.fill("[name=lactate]", text)
        assert risk_on(page) is None
        assert page.get_attribute("[name=lactate]", "aria-invalid") == "true"
    page.fill("[name=lactate]", "1,230")
    page.get_by_role("button", name="1.23", exact=True).click()
    expected = model.predict(pd.DataFrame({"lactate": [1.23]}))["risk"].item()
    assert risk_on(page) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("language", ["en", "fr"])
def test_a_point_may_part_thousands_too(opened, language):
    frame = register("cohort", 150).assign(urine=np.random.default_rng(0).uniform(-200, 3000, 150))
    frame["urine"] = frame["urine"].clip(0).round()
    recipe = Recipe((Target("died", ("urine",)),), bayeside.Study())
    model = bayeside.load(recipe.fit(frame.assign(died=yes_no(frame["died"].to_numpy(float)))))
    page = opened(model, language=language)
    page.fill("[name=urine]", "1.500")
    assert risk_on(page) is None
    page.get_by_role("button", name="1500", exact=True).click()
    expected = model.predict(pd.DataFrame({"urine": [1500]}))["risk"].item()
    assert risk_on(page) == pytest.approx(expected, abs=1e-5)


def test_a_stage_is_a_whole_number_and_a_weight_need_not_be(opened, tmp_path):
    stage, weight = np.random.default_rng(0).integers([1, 3], [5, 12], (200, 2)).T
    frame = register("cohort", 200)[["died"]].assign(stage=stage, weight=weight)
    model = bayeside.cohort(frame, "died", model_only=True, accept=True).model
    page = opened(model.save(tmp_path / "model.json"))
    page.fill("[name=weight]", "4.5")
    page.fill("[name=stage]", "2")
    assert risk_on(page) > 0
    page.fill("[name=stage]", "2.5")
    assert risk_on(page) is None and "Enter a whole number" in page.inner_text("#questions")
    form = pd.read_excel(
        model.export("xlsform", tmp_path / "form.xlsx"), index_col="name", engine="calamine"
    )
    assert form["type"][["stage", "weight"]].tolist() == ["integer", "decimal"]
    book = openpyxl.load_workbook(model.export("workbook", tmp_path / "book.xlsx"))
    rules = book.active.data_validations.dataValidation
    assert sorted(rule.type for rule in rules) == ["decimal", "whole"]


def test_an_impossible_value_is_refused_and_an_unusual_one_flagged(opened):
    page = opened(model_of("derived"))
    page.fill("[name=age]", "250")
    assert risk_on(page) is None
    assert "from 18 to 110" in page.inner_text("#questions")
    page.fill("[name=age]", "50")
    page.fill("[name=pressure]", "14")
    assert risk_on(page) > 0
    assert "Check this value: pressure" in page.inner_text("#summary")


def test_the_page_says_when_a_value_is_beyond_the_range(opened):
    page = opened(model_of("cohort"))
    page.fill("[name=lactate]", "3")
    assert page.locator("#extrapolated").count() == 0
    page.fill("[name=lactate]", "15")
    assert "lactate. It is beyond the model’s range" in page.inner_text("#extrapolated")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_what_is_plainly_impossible_is_refused_with_no_study_file(opened):
    page = opened(model_of("cohort"))
    for name, text in (("age", "-5"), ("age", "250"), ("lactate", "-0,5")):
        page.fill(f"[name={name}]", text)
        assert risk_on(page) is None and "Not possible" in page.inner_text("#questions")
        page.fill(f"[name={name}]", "")
    page.fill("[name=lactate]", "900")
    assert risk_on(page) > 0 and page.locator(".doubtful .risk").count() == 2


def test_a_french_page_asks_about_thousands_only_where_they_are_believable(opened):
    model = model_of("cohort")
    page = opened(model, language="fr")
    page.fill("[name=lactate]", "1,234")
    expected = model.predict(pd.DataFrame({"lactate": [1.234]}))["risk"].item()
    assert risk_on(page) == pytest.approx(expected, abs=1e-5)
    assert "Lu comme 1,234" in page.inner_text("#questions")
    page.fill("[name=pressure]", "1,200")
    assert risk_on(page) is None


def test_the_next_patient_starts_afresh(opened):
    page = opened(model_of("cohort"))
    start = risk_on(page)
    for restart in (page.reload, page.locator("#ending button").click):
        page.fill("[name=age]", "80")
        page.check("[name=confused][value=yes]")
        assert risk_on(page) != start
        restart()
        assert risk_on(page) == start and page.input_value("[name=age]") == ""
        assert page.is_checked("[name=confused][value='']")
    assert page.evaluate("scrollY") == 0


def test_a_second_tap_on_new_patient_answers_nothing(opened):
    page = opened(model_of("experts"))
    page.set_viewport_size({"width": 360, "height": 800})
    start, under_the_finger = risk_on(page), page.locator("[value=yes]").first.bounding_box()
    x, y = under_the_finger["x"] + 10, under_the_finger["y"] + 10
    page.locator("[value=yes]").last.check()
    page.evaluate("y => { document.body.style.paddingBottom = '100vh'; }", y)
    page.evaluate("y => scrollBy(0, ending.lastChild.getBoundingClientRect().y + 10 - y)", y)
    page.mouse.click(x, y)
    page.mouse.click(x, y)
    assert risk_on(page) == start and page.evaluate("scrollY") == 0
    page.locator("[value=yes]").first.check()
    assert risk_on(page) != start


def test_the_language_outlasts_a_reload(opened):
    page = opened(model_of("cohort"))
    page.click("#language")
    page.click(".progress a")
    page.reload()
    assert page.inner_text("#clear") == "Nouveau patient"


def test_a_sex_coded_in_numbers_is_not_offered_as_no_and_yes(opened):
    frame = register("cohort", 150).rename(columns={"confused": "Sex"})
    page = opened(bayeside.cohort(frame, "died", quick=True).model)
    page.get_by_role("radiogroup", name="Sex").get_by_role("radio", name="Code 1").check()
    assert page.is_checked("[name=Sex][value=yes]")


def test_a_derived_finding_is_worked_out_and_a_contradiction_is_flagged(opened):
    page = opened(model_of("derived"))
    page.check("[name=confused][value=yes]")
    assert "Worked out from your other answers: Yes" in page.inner_text("#questions")
    page.check("[name=warning][value=no]")
    assert "Check this value: warning" in page.inner_text("#summary")


def test_the_risk_stays_in_view_and_survives_a_change_of_language(opened):
    page = opened(model_of("experts"), language="fr")
    start = risk_on(page)
    assert "Jamais vérifié sur des patients" in page.inner_text("#summary")
    page.locator("[value=yes]").last.check()
    risk, box = risk_on(page), page.locator(".risk").bounding_box()
    assert risk > start and page.evaluate("scrollY") > 200 and 0 <= box["y"] < 100
    assert page.locator(".people .event").count() == round(100 * risk)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.click("#language")
    assert "never been checked on patients" in page.inner_text("#summary") and risk_on(page) == risk
    page.click("#clear")
    assert risk_on(page) == start


def test_labels_stay_text_and_nothing_is_remembered(opened):
    page = opened(model_of("awkward"))
    assert all(label in page.inner_text("main") for label in AWKWARD)
    assert page.title() == AWKWARD[0] and page.locator("b").count() == 0
    assert page.locator(":is(input, select):not([autocomplete=off])").count() == 0


def test_findings_that_cannot_occur_together_give_no_risk(opened):
    nodes = (
        TableNode("y", BINARY, (), [3, 1]),
        TableNode("a", BINARY, ("y",), [[5, 2], [1, 4]]),
        TableNode("b", BINARY, ("a",), [[1, 0], [0.5, 0.5]], fixed=True),
    )
    columns, target = (Column("a", BINARY), Column("b", BINARY)), Target("y", ("a", "b"))
    model = RiskModel(bayeside.Study(), columns, Network(nodes), (target,), (Source("experts", 1),))
    page = opened(bayeside.load(model))
    page.check("[name=b][value=yes]")
    assert risk_on(page) == pytest.approx(0.25 * 0.8 / (0.25 * 0.8 + 0.75 * 2 / 7))
    page.check("[name=a][value=no]")
    assert risk_on(page) is None and "cannot occur together" in page.inner_text("#summary")


def test_cautions_are_beside_the_risk(opened):
    page = opened(
        replace(
            open_model(model_of("cohort")),
            cautions=(Message("core.text", text="Smoking was assumed rare."),),
        )
    )
    assert "Smoking was assumed rare." in page.inner_text("#cautions")
    assert "Read the cautions" in page.inner_text("#summary")


def test_thirty_inputs_take_under_200_kb():
    generator = np.random.default_rng(0)
    values = generator.normal(size=(600, 30)).cumsum(axis=1)
    frame = pd.DataFrame(values.round(3)).add_prefix("measurement_")
    frame["y"] = (values[:, 9] + 4 * generator.normal(size=600) > 0).astype(int)
    model = bayeside.cohort(frame, "y", quick=True).model
    assert (
        len(model.inputs) == 30 and len(calculator.calculator(open_model(model)).encode()) < 200_000
    )


def test_thirty_categories_of_ten_levels_take_under_200_kb_and_stay_accurate(opened):
    generator = np.random.default_rng(0)
    values = generator.normal(size=(1500, 30)) + generator.normal(size=(1500, 1))
    levels = [f"level {letter}" for letter in "abcdefghij"]
    frame = pd.DataFrame(values).add_prefix("category_").apply(pd.qcut, q=10, labels=levels)
    died = yes_no(1.0 * (values[:, :8].mean(axis=1) + generator.logistic(size=1500) > 1))
    recipe = Recipe((Target("y", tuple(frame)),), bayeside.Study())
    model = bayeside.load(recipe.fit(frame.assign(y=died)))
    assert len(calculator.calculator(open_model(model)).encode()) < 200_000
    patients = frame[:6].astype(object).mask(generator.random((6, 30)) < 0.1)
    shown = figures(opened(model).evaluate(ENTER, as_typed(patients)))
    pd.testing.assert_frame_equal(
        shown, model.predict(patients).drop(columns="flag"), rtol=0, atol=1e-4
    )


def test_a_built_model_gets_a_calculator_unless_it_is_too_large(tmp_path, monkeypatch, caplog):
    results = bayeside.cohort(register("cohort", 120), "died", quick=True)
    assert (results.save(tmp_path) / "calculator.html").exists()
    monkeypatch.setattr(calculator, "MOST_INPUTS", 3)
    with pytest.raises(LimitError, match="--max-inputs"):
        calculator.calculator(open_model(results.model))
    assert not (results.save(tmp_path) / "calculator.html").exists()
    assert "No calculator was written" in caplog.text and (tmp_path / "model.json").exists()
