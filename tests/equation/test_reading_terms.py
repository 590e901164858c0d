"""A table of terms as people write it gives the same risks, or an answer that names the row."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from equation.papers import BARE, SCORE, WITH_RISKS, built

import bayeside
from bayeside.core.errors import DataError
from bayeside.core.questions import OpenQuestions
from bayeside.study import Study

HEAD = [
    "variable",
    "level",
    "coefficient",
    "or",
    "lo",
    "hi",
    "from",
    "to",
    "power",
    "min",
    "max",
    "mean",
    "sd",
    "frequency",
]


def refusal(tmp_path, text, **study):
    (file := tmp_path / "terms.csv").write_text(text, "utf-8")
    with pytest.raises(DataError) as raised:
        bayeside.equation(file, "died", study=Study(**study))
    return raised.value.messages[0]


@pytest.mark.parametrize(
    "cells, code",
    [
        ({"variable": "age*shock", "coefficient": 1}, "interaction"),
        ({"variable": "age x shock", "coefficient": 1}, "interaction"),
        ({"variable": "age:sex", "coefficient": 1}, "interaction"),
        ({"variable": "log(crp)", "coefficient": 1}, "formula"),
        ({"variable": "S0(10)", "coefficient": 0.9}, "cox"),
        ({"variable": "Age", "coefficient": 1}, "repeated"),
        ({"variable": "constant", "coefficient": 1}, "repeated"),
        ({"variable": "crp", "coefficient": "0.3 (0.1)"}, "not_number"),
        ({"variable": "crp", "mean": 3, "sd": 1}, "no_coefficient"),
        ({"variable": "crp", "or": -2}, "not_positive"),
        ({"variable": "crp", "or": 2, "coefficient": 2}, "or_disagrees"),
        ({"variable": "crp", "coefficient": 0.7, "lo": 1.5, "hi": 2.7}, "interval"),
        ({"variable": "crp", "coefficient": 1, "power": 2}, "needs_range"),
        ({"variable": "crp", "coefficient": 1, "power": 0, "min": 0, "max": 9}, "undefined"),
        ({"variable": "crp", "coefficient": 1, "from": 5, "to": 2}, "order"),
        ({"variable": "crp", "coefficient": 1, "from": 5, "power": 1}, "step_or_slope"),
        ({"variable": "crp", "coefficient": 1, "mean": 5}, "mean_and_sd"),
        ({"variable": "crp", "coefficient": 1, "mean": 5, "sd": 1, "max": 4}, "mean_outside"),
        ({"variable": "crp", "coefficient": 1, "level": ">100"}, "level_is_band"),
        ({"variable": "crp", "coefficient": 1, "level": "a", "from": 3}, "level_and_shape"),
        ({"coefficient": 1}, "no_variable"),
        ({"variable": "Total", "coefficient": 1}, "total_row"),
        ({"variable": "cd4", "coefficient": 1, "from": "1,500"}, "thousands"),
    ],
)
def test_a_faulty_term_is_refused_by_its_row(tmp_path, cells, code):
    sound = [{"variable": v, "coefficient": 0.1} for v in ("intercept", "age", "shock")]
    message = refusal(tmp_path, pd.DataFrame([*sound, cells], columns=HEAD).to_csv(index=False))
    assert (message.code, message.place.rows) == (f"equation.{code}", (5,))
    assert "row 5" in message.text() and "ligne 5" in message.text("fr")


@pytest.mark.parametrize(
    "text, code",
    [
        ("variable,HR\nage,1.03\nshock,2", "cox"),
        ("variable,or\nshock,2.5", "no_intercept"),
        ("variable,coefficient,times\nintercept,1,\nage,0.1,sex", "unknown_column"),
        ("variable,points\nmarker,2", "points_need_range"),
        (SCORE, "no_risks"),
        ("variable,level,or,frequency\nintercept,,1,\nw,a,1,70%\nw,b,2,50%", "shares_sum"),
    ],
)
def test_what_is_no_whole_logistic_equation_is_refused(tmp_path, text, code):
    assert refusal(tmp_path, text).code == f"equation.{code}"


@pytest.mark.parametrize(
    "risks, code",
    [
        ("<3: 1%; 4+: 9%", "no_risk_for"),
        ("<=3: 1%; 3+: 9%", "two_risks"),
        ("low: 1%", "risk_entry"),
    ],
)
def test_a_table_of_risks_must_give_each_total_one(tmp_path, risks, code):
    assert refusal(tmp_path, SCORE, equation={"risks": risks}).code == f"equation.{code}"


def test_an_answer_settles_an_unknown_column():
    text = "variable,poids\nintercept,-1\nage,0.02"
    with pytest.raises(OpenQuestions) as raised:
        built(text)
    choice = next(c for c in raised.value.questions[0].choices if '"coefficient"' in c.lines())
    model = built(text, choice.patch).model
    assert model.predict(pd.DataFrame({"age": [50]})).risk[0] == pytest.approx(0.5)


def test_a_french_table_as_a_paper_prints_it(tmp_path):
    (file := tmp_path / "équation.csv").write_bytes(
        "Variable;Modalité;OR;IC inf;IC sup;Échelle;p\n"
        "Constante;;0,05;0,02;0,125;;\n"
        "Âge;;1,250;1,1;1,42;10;<0,001\n"
        "Service;Médecine;Réf.;;;;\n"
        ";Réanimation;4;2;8;;0,01\n"
        "Sexe;Homme;2;1;4;;0,05\n".encode("cp1252")
    )
    patients = pd.DataFrame(
        {"age": [0, 20], "service": ["médecine", "REANIMATION"], "sexe": ["F", "M"]}
    )
    found, odds = bayeside.equation(file, "décès").model.predict(patients), np.array([0.05, 0.625])
    assert np.allclose(found.risk, odds / (1 + odds)) and (found.low < found.risk).all()


def test_a_bare_coefficient_reads_yes_and_no_as_one_and_zero():
    model = built("variable,or\nintercept,1\nshock,3").model
    for cells in (["no", "yes"], [0, 1], ["non", "oui"]):
        assert np.allclose(model.predict(pd.DataFrame({"shock": cells})).risk, [0.5, 0.75])


def test_the_worked_example_stops_a_miscopied_term():
    def study(**result):
        patient = {"age": 70, "tbsa": "30,0", "inh": "oui"}
        return {"equation": {"example": {"patient": patient, **result}}}

    for risk in ("56%", 0.562, "56,2"):
        findings = built(BARE, study(risk=risk)).report.verdict.findings
        assert "equation.example.agrees" in [message.code for message in findings]
    with pytest.raises(DataError, match="where the paper gives 56"):
        built(BARE.replace("1.3175", "1.5238"), study(risk="56%"))
    patient = {"confused": True, "age": 80, "sbp": 90, "sex": "F"}
    built(
        SCORE,
        {"equation": WITH_RISKS["equation"] | {"example": {"patient": patient, "points": 2.5}}},
    )
    for example, words in (
        ({"patient": patient, "points": 3}, "2.5 points"),
        ({"risk": 0.3}, "usable"),
    ):
        with pytest.raises(DataError, match=words):
            built(SCORE, {"equation": WITH_RISKS["equation"] | {"example": example}})


@pytest.mark.parametrize("language", ["en", "fr"])
def test_the_filled_template_goes_through_the_command_line(tmp_path, bayeside_command, language):
    file, out = tmp_path / "terms.xlsx", tmp_path / "results"
    assert not bayeside_command("template", "equation", "--out", file, "--language", language).code
    book = openpyxl.load_workbook(file)
    book.worksheets[0]["A2"], book.worksheets[0]["E2"] = "intercept", -2
    book.worksheets[0]["A3"], book.worksheets[0]["E3"] = "age", 0.04
    book.save(file)
    ran = bayeside_command(
        "equation", file, "--outcome", "died", "--out", out, "--language", language
    )
    assert not ran.code and (out / "calculator.html").exists()
    (patients := tmp_path / "patients.csv").write_text("id,age\na,50\nb,\n")
    ran = bayeside_command("predict", out, patients)
    assert ran.code == 2 and ran.out.splitlines()[1:] == ["0.5,,,", ",,,missing:age"]


@pytest.mark.parametrize("text", [BARE, "factor,or,lo,hi\n(Intercept),0.1,0.05,0.2\nshock,2,1,4"])
def test_literature_refuses_an_equation(tmp_path, text):
    (file := tmp_path / "terms.csv").write_text(text)
    with pytest.raises(DataError) as raised:
        bayeside.literature(file, 0.2)
    assert raised.value.messages[0].code == "literature.is_equation"


@pytest.mark.parametrize("end, start", [("64", "65"), ("38,4", "38,5"), ("36", "36,1")])
def test_bands_copied_with_their_printed_ends_leave_nobody_out(tmp_path, end, start):
    text = f"variable;from;to;coefficient\nintercept;;;-3\nx;30;{end};0,7\nx;{start};;1,5\n"
    message = refusal(tmp_path, text)
    assert (message.code, message.place.rows) == ("equation.band_gap", (3,))
    (file := tmp_path / "meant.csv").write_text(f"{text}x;{end};{start};0\n")
    at_end = pd.DataFrame({"x": [float(end.replace(",", "."))]})
    risk = bayeside.equation(file, "died").model.predict(at_end).risk[0]
    assert risk == pytest.approx(1 / (1 + np.exp(3)), abs=1e-6)


@pytest.mark.parametrize(
    "row", ["age,,per 10 years", "Âge (par tranche de 5 ans),,", "age,per decade,", "crp,,per SD"]
)
def test_words_do_not_pass_for_a_scale(tmp_path, row):
    message = refusal(tmp_path, f"variable,level,unit,or\nintercept,,,0.1\n{row},1.4")
    assert (message.code, message.place.rows) == ("equation.per_amount", (3,))


@pytest.mark.parametrize("row", ["per 1000 cells,1", "per 1 mmol,", "per minute,"])
def test_a_unit_may_say_per(row):
    model = built(f"variable,unit,scale,coefficient\nintercept,,,-1\nx,{row},0.5").model
    assert model.predict(pd.DataFrame({"x": [2]})).risk[0] == pytest.approx(0.5)


def test_a_bare_risk_among_percentages_is_refused(tmp_path):
    risks = {"0": "0.5", "1": "4%"}
    message = refusal(tmp_path, "variable,level,points\ncoma,yes,1", equation={"risks": risks})
    assert message.code == "equation.bare_risk"


def test_literature_refuses_an_equation_before_it_asks_anything(tmp_path):
    (file := tmp_path / "terms.csv").write_text(BARE)
    with pytest.raises(DataError) as raised:
        bayeside.literature(file)
    assert [message.code for message in raised.value.messages] == ["literature.is_equation"]


def test_a_bare_coefficient_for_sex_takes_zero_and_one_but_no_other_code():
    terms = pd.DataFrame({"variable": ["intercept", "sex"], "coefficient": [0, np.log(3)]})
    model = bayeside.equation(terms, "death").model
    risks = model.predict(pd.DataFrame({"sex": [0, 1]}))["risk"]
    assert risks.tolist() == pytest.approx([0.5, 0.75], abs=1e-4)
    with pytest.warns(bayeside.WithheldRiskWarning):
        coded = model.predict(pd.DataFrame({"sex": [1, 2]}))
    assert np.isnan(coded["risk"][1])
