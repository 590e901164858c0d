"""Both layouts of a panel's answers, and what is refused."""

import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayeside
from bayeside import DataError, Study
from bayeside.core.messages import catalogue
from bayeside.model.format.storage import open_model
from bayeside.workflows.demo import DEMOS


@pytest.fixture
def filled(tmp_path):
    """The blank workbook, with cells typed in as {sheet number: {address: value}}."""

    def fill(sheets, **options):
        book = openpyxl.load_workbook(
            bayeside.template("experts", tmp_path / "blank.xlsx", **options)
        )
        for number, cells in sheets.items():
            for address, value in cells.items():
                book.worksheets[number][address] = value
        book.save(tmp_path / "panel.xlsx")
        return tmp_path / "panel.xlsx"

    return fill


TYPED = {
    "A5": "décès",
    "A6": "toux sèche",
    "E4": "NA",
    "E5": 4,
    "E6": 8,
    "E7": 2,
    "F5": 6,
    "F6": "6/10",
    "F7": 4,
}


@pytest.mark.parametrize("language", ["en", "fr"])
def test_the_papers_panel_through_the_workbook(filled, answers, profiles, language):
    cells = {
        f"{column}{row}": count
        for column, (_, own) in zip("EFGHIJK", answers.groupby("expert"), strict=True)
        for row, count in enumerate(own["count"], 5)
    }
    model = bayeside.experts(
        filled({0: cells}, language=language, study=DEMOS / "ebola_panel.toml"), undiscounted=True
    ).model
    assert_allclose(model.predict(profiles)["risk"], profiles["p_death"], rtol=1e-7)
    assert (
        open_model(model).study.label("F4") == {"en": "Pain", "fr": "Syndrome douloureux"}[language]
    )


@pytest.mark.parametrize("language", ["en", "fr"])
def test_a_workbook_without_a_study(filled, language, saved_table):
    cases = {
        "C5": "Toux seche",
        "E5": "oui",
        "E6": "non",
        "D7": "toux sèche",
        "E7": "yes",
        "E25": "no",
    }
    beside = {"O4": "Moyenne", "O5": 5, "O6": 1, "O7": 9}
    results = bayeside.experts(filled({0: TYPED | beside, 1: cases}, language=language))
    assert open_model(results.model).target().name == "décès"
    assert open_model(results.model).sources[0].size == 2
    assert saved_table(results, "cases")["risk"].tolist() == pytest.approx([0.7, 0.3, 0.5])
    assert saved_table(results, "cases")["consensus"].tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ({"F7": 12}, "row 7: asked how many patients without .* 'toux sèche', expert 'Expert 2'"),
        ({"F7": "3-4"}, "'3-4' out of 10"),
        ({"F7": "5%"}, "'5%' out of 10"),
        ({"F5": 0.6, "F6": 0.6, "F7": 0.4}, "look like probabilities"),
        ({"A5": None}, "the outcome has no name"),
        ({"E8": 3}, "row 8: these answers have no factor"),
        ({"C7": "survivors"}, "row 7: 'survivors' does not say"),
        ({"E5": None, "F5": None}, "no expert said how many patients have"),
        ({"F4": "Max"}, "could be an expert or a summary"),
        ({"O5": 3}, "column O has no heading"),
    ],
)
def test_workbook_refusals(filled, cells, message):
    with pytest.raises(DataError, match=message):
        bayeside.experts(filled({0: TYPED | cells}))


def test_a_studys_text_is_never_a_formula(tmp_path):
    study = Study(outcomes={"=1+1": {}}, variables={"{=2+2}": {"label": '=HYPERLINK("x")'}})
    sheet = openpyxl.load_workbook(
        bayeside.template("experts", tmp_path / "b.xlsx", study=study)
    ).active
    assert [sheet[address].data_type for address in ("A5", "A6", "B6")] == ["s"] * 3
    assert "HYPERLINK" not in sheet["D6"].value


def test_the_workbook_asks_about_factors_not_their_ingredients(tmp_path):
    study = Study(
        variables={
            "age": {"unit": "years"},
            "rash": {},
            "coma": {},
            "ward": {"levels": ["a", "b"]},
        },
        derived={"skin": {"any": ["rash"]}, "score": {"count": ["a", "b"]}},
    )
    sheet = openpyxl.load_workbook(
        bayeside.template("experts", tmp_path / "b.xlsx", study=study)
    ).active
    assert [cell.value for cell in sheet["A"][4:] if cell.value] == ["coma", "skin"]


def test_both_languages_have_every_message():
    assert catalogue("experts.template", "en").keys() == catalogue("experts.template", "fr").keys()


def test_a_french_spreadsheets_csv_in_another_order(answers, profiles, tmp_path):
    saved = answers.sample(frac=1, random_state=0).replace({"death": "Décès", "survival": "survie"})
    saved.loc[::2, "factor"] = saved["factor"].str.lower()
    saved = saved.assign(count=saved["count"] / 2, out_of=5).rename(columns=str.upper)
    text = "Panel Ebola\n\n" + saved.to_csv(sep=";", decimal=",", index=False)
    (tmp_path / "panel.csv").write_bytes(text.encode("cp1252"))
    model = bayeside.experts(tmp_path / "panel.csv", undiscounted=True).model
    assert open_model(model).target().name == "Décès"
    assert_allclose(model.predict(profiles)["risk"], profiles["p_death"], rtol=1e-7)


def test_a_prior_about_survivors_still_predicts_death(answers, profiles):
    prior = answers["quantity"] == "prior"
    answers.loc[prior, ["outcome", "count"]] = pd.DataFrame(
        {"outcome": "survival", "count": 10 - answers["count"]}
    )
    model = bayeside.experts(answers, undiscounted=True).model
    assert_allclose(model.predict(profiles)["risk"], profiles["p_death"], rtol=1e-7)


def test_a_registers_exclusions_do_not_drop_answers(reference, profiles):
    study = Study(exclude=[{"rows": [2, 9, 10]}], missing=[9])
    model = bayeside.experts(
        reference / "expert" / "answers_long.csv", study=study, undiscounted=True
    ).model
    assert_allclose(model.predict(profiles)["risk"], profiles["p_death"], rtol=1e-7)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        (
            "count",
            12,
            "patients with the outcome 'death' show 'F1', expert 'E2' answered '12' out of 10",
        ),
        ("count", -1, "'-1' out of 10"),
        ("expert", "E1", "twice, differently"),
        ("expert", None, "has no expert"),
        ("out_of", 0, "how many patients the answer is out of"),
        ("outcome", "deth", r"'deth' \(row 8\)"),
        ("outcome", None, "which patients this answer is about"),
        ("factor", None, "does not fit this row"),
        ("factor", "Death", "is also a factor"),
    ],
)
def test_long_refusals(answers, column, value, message):
    answers.loc[8, column] = value
    with pytest.raises(DataError, match=message):
        bayeside.experts(answers)


def test_a_factor_must_be_yes_or_no(answers):
    with pytest.raises(DataError, match="'F1' is present or absent"):
        bayeside.experts(answers, study=Study(derived={"F1": {"count": ["a", "b"]}}))


@pytest.mark.parametrize(("rows", "slip"), [([1], "fevre"), ([1, 2], "fevre"), ([1], "hot")])
def test_a_misspelt_factor_is_refused(long_layout, rows, slip):
    answers = long_layout([[5, 8, 2, 7, 3]] * 3).replace({"F1": "fever"})
    answers.loc[rows, "factor"] = slip
    with pytest.raises(DataError, match=f"row 1: '{slip}' stands where a row for 'fever'"):
        bayeside.experts(answers)


def test_experts_may_share_out_the_factors(long_layout):
    answers = long_layout([[5, 8, 2, None, None], [5, None, None, 7, 3]])
    assert list(bayeside.experts(answers.dropna(subset="count")).model.inputs) == ["F1", "F2"]
    alike = answers.replace({"F1": "hypotension", "F2": "hypertension"})
    assert len(bayeside.experts(alike).model.inputs) == 2


def test_the_overall_question_need_not_repeat_the_outcome(long_layout):
    answers = long_layout([[3, 8, 2], [4, 7, 3]])
    answers.loc[answers["factor"].isna(), "outcome"] = None
    assert bayeside.experts(answers).summary["experts"]["prior"] == pytest.approx(0.35)


def test_a_case_may_list_factors_whose_names_hold_commas(long_layout, saved_table):
    answers = long_layout([[5, 8, 2, 6, 3]] * 2).replace({"F1": "T > 38,5", "F2": "rash, itch"})
    cases = pd.DataFrame({"present": ["t > 38,5, rash, itch", "rash, itch;"], "E1": ["yes", "no"]})
    risks = saved_table(bayeside.experts(answers, cases=cases), "cases")["risk"]
    assert_allclose(risks, [8 / 9, 1 / 3])
