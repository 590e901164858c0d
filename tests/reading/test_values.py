"""Doubtful cells, their questions, and what each answer gives. All patients are invented."""

from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import bayeside
from bayeside.core.spelling import one_slip_apart
from bayeside.reading import conform, read_table
from bayeside.study import BINARY, Column, Study
from bayeside.workflows.answering import answered, asking, read_once

CASES = Path(__file__).parents[1] / "cases" / "values"


def reader(source):
    def read(study):
        table = read_table(pd.DataFrame(source) if isinstance(source, dict) else source, study)
        table.ask_about_compound_columns()
        return table.typed_frame(table.columns)

    return read


def questions(source):
    return read_once(reader(source), Study()).questions


def unasked(source):
    return answered(reader(source), Study()).value


def after(source, choice):
    """The typed frame after one round, with this choice for every question."""
    study = Study().answered(*(q.choices[choice].filled(1000) for q in questions(source)))
    return answered(reader(source), study).value


def lab(median, spread=0.3, count=200, digits=1, seed=0):
    return (median * np.random.default_rng(seed).lognormal(0, spread, count)).round(digits)


def planted(values, cell, count):
    return [cell] * count + list(values[count:])


MESSY = {
    "zeros": {"Harnstoff": planted(lab(40), 0, 30), "glucose": planted(lab(6), 0, 9)},
    "codes": {"a": planted(lab(40), 999, 9), "b": planted(lab(6), -9, 9)},
    "text": {"a": planted(lab(40), "haemolysed", 9), "b": planted(lab(6), "see notes", 1)},
    "impossible": {"age": planted(lab(50, 0.2, digits=0), 430, 4)},
    "two units": {"créatinine": [*lab(90)[:150], *lab(1, digits=2)[:50]]},
    "two unknown units": {"Zellen": [*lab(8)[:150], *lab(8000)[:50]]},
    "bare numbers": {"age": [*range(1, 24), "2 ans", "3 ans"]},
    "decimal mark": {"a": ["1,234", "7", "9"]},
    "date order": {"a": ["01/02/2024", "03/04/2024"]},
    "two date orders": {"a": ["13/02/2024", "02/14/2024", "03/04/2024"]},
    "third answer": {"a": ["yes", "no"] * 9 + ["yse"]},
    "misspelt": {"a": ["pneumonia", "sepsis"] * 20 + ["pnuemonia"] * 3},
    "tick boxes": {"a": planted([None] * 40, "ja", 9), "b": planted([None] * 40, "✓", 9)},
    "foreign unit": {"Leeftijd": ["8 maanden", "3 weken", *range(20, 80)]},
    "coded unit": {"age": [*range(1, 41)], "sex": ["f", "m"] * 20, "age_unit": [1, 2] * 20},
    "blank ticks": {"a": ["a", "b", "c", "a b", "a c", "b c", None] * 9},
    "unreadable pressure": {"TA": ["12/8", "13/7", "11/6", "14/9"] * 9 + ["imprenable"]},
    "fractions": {"a": ["90%", "95%", 0.88, "97%"]},
    "unit beside": {"age": [*range(1, 41)], "onset": ["days", "weeks"] * 20},
}


@pytest.mark.parametrize("name", MESSY)
def test_any_answer_settles_its_question_in_one_round(name):
    asked = questions(MESSY[name])
    assert asked
    for choice in (0, -1 if name not in ("zeros", "codes", "tick boxes") else 1):
        choices = [q.choices[choice].filled(1000) for q in asked]
        again = read_once(reader(MESSY[name]), Study().answered(*choices))
        assert (again.questions, again.error) == ((), None)
    assert all(q.message.place.column and "study file" not in q.heading() for q in asked)


def test_zeros_are_one_question_that_spares_true_counts():
    file = CASES / "zero_for_not_measured.csv"
    (question,) = questions(file)
    assert list(question.suggested.patch["variables"]) == ["creatinine", "spo2", "il6"]
    expected = pd.read_csv(file).replace(dict.fromkeys(["creatinine", "spo2", "il6"], 0), np.nan)
    np.testing.assert_array_equal(after(file, 0).iloc[:, :6], expected.iloc[:, :6])
    assert after(file, 1).notna().all(axis=None)
    one_by_one = read_once(reader(file), Study().answered(question.choices[2])).questions
    assert [q.message.place.column for q in one_by_one] == ["creatinine", "spo2", "il6"]


@pytest.mark.parametrize("seed", range(20))
def test_ordinary_columns_raise_no_question(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(30, 2000)
    columns = {
        "count": rng.poisson(rng.uniform(0.5, 6), size),
        "skewed": rng.lognormal(1, rng.uniform(0.2, 2), size).round(1),
        "receptor": (rng.exponential(80, size) * (rng.random(size) > 0.2)).round(),
        "weight": np.where(rng.random(size) > 0.5, lab(12, count=size), lab(60, 0.2, size)),
        "age": np.where(rng.random(size) > 0.5, lab(0.5, count=size), lab(40, 0.2, size)),
        "organ": rng.choice([f"{a} {b}" for a in ("heart", "liver", "lung") for b in "xyz"], size),
        "unit": rng.choice(["surgery", "medicine"], size),
        "bed": [
            f"{n}{side}"
            for n, side in zip(rng.integers(1, 7, size), rng.choice(["a", "d"], size), strict=True)
        ],
        "grade": rng.choice(["very good", "good", "poor", "very poor", "fair", "very fair"], size),
    }
    read = unasked(columns)
    assert list(read) == list(columns) and read.bed.dtype == "category"


def test_a_few_zeros_of_the_pulse_may_be_arrests():
    found = read_once(reader({"pulse": planted(lab(90, 0.2), 0, 4)}), Study())
    assert (found.value.pulse == 0).sum() == 4
    assert [q.code for q in found.assumptions] == ["reading.zeros_kept"]


@pytest.mark.parametrize(("count", "asks"), [(5, False), (6, True)])
@pytest.mark.parametrize("study", [{}, {"variables": {"age": {"range": [0, 110]}}}])
def test_up_to_one_impossible_cell_in_two_hundred_is_left_out(count, asks, study):
    ages = pd.DataFrame({"age": planted(lab(50, 0.15, 1000, 0), 430, count)})
    study, model = Study.model_validate(study), [Column("age", usual=(20, 90), median=50)]
    for read in (reader(ages), lambda study: conform(ages, model, study).frame):
        found = read_once(read, study)
        assert (bool(found.questions), found.value.age.isna().sum()) == (asks, count)


def test_impossible_ages_are_listed():
    (question,) = questions(CASES / "impossible_ages.csv")
    assert all(f"'{age}'" in question.heading() for age in (-61, -74, 430))
    ages = after(CASES / "impossible_ages.csv", 0).age
    assert (ages.min(), ages.max(), ages.count()) == (19, 88, 117)


def test_a_unit_in_the_next_column_converts():
    given = pd.read_csv(CASES / "age_with_unit.csv")
    read = unasked(CASES / "age_with_unit.csv")
    assert "age_unit" not in read
    years = given.age / np.where(given.age_unit == "months", 12, 1)
    np.testing.assert_allclose(read.age, years, 1e-4)


@pytest.mark.parametrize(
    ("heading", "cells", "expected"),
    [
        ("âge", ["70", "6 mois", "2 ans 6 mois", "1,5 an", "73 jours"], [70, 0.5, 2.5, 1.5, 0.2]),
        ("edad", ["3 años", "18 meses", "1 año y 3 meses"], [3, 1.5, 1.25]),
        ("age", ["3", "4", "6m", "9 months old"], [3, 4, 0.5, 0.75]),
        ("Age (months)", ["7", "2 y", "11"], [7, 24, 11]),
        ("temp", ["37.5", "98.6 F", "39 °C"], [37.5, 37, 39]),
        ("Paino", ["2500 g", *(f"{n} kg" for n in range(3, 11))], [2.5, *range(3, 11)]),
        ("creatinine", ["90", "70", "2 mg/dL"], [90, 70, 176.84]),
    ],
)
def test_units_in_cells_convert(heading, cells, expected):
    np.testing.assert_allclose(unasked({heading: cells * 3})[heading], expected * 3, 1e-3)


def test_units_that_the_dictionary_lacks_are_asked_about_and_remembered():
    def pick(asked):
        meant = {"1": "'1' means years", "2": "'2' means months"}
        return [c for q in asked for c in q.choices if str(c.label) in meant.values()]

    with asking(pick):
        answer = answered(reader(MESSY["coded unit"]), Study())
    np.testing.assert_allclose(answer.value.age[:4], [1, 2 / 12, 3, 4 / 12], 1e-4)
    new = pd.DataFrame({"age": [6, 6, 6], "age_unit": [2, 1, 3]})
    read = conform(new, [Column("age", usual=(0.2, 39), median=3)], answer.study, asks=False)
    np.testing.assert_allclose(read.frame.age, [0.5, 6, np.nan], 1e-4)
    assert after(MESSY["foreign unit"], 0).Leeftijd[:3].tolist() == [0.008, 0.003, 20]


def test_ages_in_words_convert():
    ages = unasked(CASES / "age_in_words.csv").age.nsmallest(3)
    np.testing.assert_allclose(ages, [6 / 365.25, 8 / 12, 11 / 12], 1e-4)


def test_two_units_become_the_commoner():
    expected = [*lab(90)[:150], *lab(1, digits=2)[:50] * 88.42]
    np.testing.assert_allclose(after(MESSY["two units"], 0)["créatinine"], expected, 1e-5)
    study = Study(variables={"x": {"convert": {"above": 25, "divide_by": 88.42}}})
    new, model = pd.DataFrame({"x": [88.42, 999]}), [Column("x", usual=(0.4, 8), median=1)]
    np.testing.assert_array_equal(conform(new, model, study, asks=False).frame.x, [1, np.nan])
    celsius = lab(37.5, 0.02)
    mixed = {"temp": [*celsius[:150], *celsius[150:] * 1.8 + 32]}
    np.testing.assert_allclose(after(mixed, 0).temp, celsius, 1e-5)


def test_pressures_split_whatever_their_unit():
    answer = answered(reader(CASES / "french_register.csv"), Study())
    assert answer.value[["TA systolic", "TA diastolic"]].iloc[0].tolist() == [90, 50]
    assert answer.study.variable("Hb (g/dL)").unit == "g/dL"
    new = pd.DataFrame({"ta": ["12/8", "120 x 80 mmHg", "12,5-7", "ND", "0/0"]})
    read = conform(new, [Column("TA systolic"), Column("TA diastolic")], answer.study).frame
    np.testing.assert_array_equal(read.T, [[120, 120, 125, np.nan, 0], [80, 80, 70, np.nan, 0]])


@pytest.mark.parametrize("between", [" ", ", ", ";", " + ", "|"])
def test_several_ticks_become_findings(between):
    signs = pd.read_csv(CASES / "multi_select.csv", sep=";").signs
    read = unasked({"signs": signs.str.replace(" ", between)})
    for sign in ("cough", "fever", "rash", "vomiting"):
        expected = np.where(signs.isna(), -1, signs.str.contains(sign))
        np.testing.assert_array_equal(read.pop(f"signs: {sign}").cat.codes, expected)
    assert read.empty


def test_a_rare_text_enters_no_study():
    signs = [*pd.read_csv(CASES / "multi_select.csv", sep=";").signs, "fever Quorbel"]
    source = {"signs": signs, "crp": planted(lab(40, count=121), "ask Quorbel", 1)}
    with asking(lambda asked: [question.choices[-1] for question in asked]):
        assert "Quorbel" not in answered(reader(source), Study()).study.model_dump_json()


def test_a_cell_that_is_left_out_is_quoted_on_the_screen_only(caplog):
    study = Study.model_validate({"variables": {"crp": {"unreadable": "missing"}}})
    table = read_table(pd.DataFrame({"crp": planted(lab(40), "ask Quorbel", 1)}), study)
    assert table.typed_frame(["crp"]).crp.isna().sum() == 1
    assert "Quorbel" in caplog.text and "Quorbel" not in repr(table.notes)
    assert "(row 0)" in str(table.notes[0])


@pytest.mark.parametrize("name", ["multi_select", "tick_box", "age_with_unit", "age_in_words"])
def test_a_saved_model_reads_a_lone_patient_as_it_read_its_register(name, tmp_path):
    given = pd.read_csv(CASES / f"{name}.csv", sep=None, engine="python", dtype=str)
    with asking(lambda asked: [question.choices[0] for question in asked]):
        model = bayeside.cohort(given, "death" if "death" in given else "died", quick=True).model
    model.save(tmp_path / "model.json")
    model = bayeside.load(tmp_path / "model.json")
    rows = [*range(4), *np.flatnonzero(given.age.str.contains(" "))]
    alone = [model.predict(given.iloc[[row]]).risk.item() for row in rows]
    np.testing.assert_allclose(alone, model.predict(given).risk.iloc[rows])
    if name == "tick_box":
        blank, no, ticked = model.predict(pd.DataFrame({"coma": [None, "no", "X"]})).risk
        assert blank == no != ticked


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y"])
def test_half_swapped_dates_are_mended(form):
    true = [datetime(2023, 3, 1, 8) + timedelta(days=3 * day) for day in range(60)]
    cells = [
        day.replace(day=day.month, month=day.day) if day.day <= 12 else f"{day:{form} %H:%M}"
        for day in true
    ]
    assert questions({"date": cells})[0].suggested
    assert after({"date": cells}, 0).date.tolist() == true
    assert not questions({"date": [*true[:30], *(f"{day:{form}}" for day in true[30:])]})


def test_the_half_swapped_stays_last_six_days():
    read = after(CASES / "half_swapped_dates.xlsx", 0)
    assert set(read.groupby("id").date.agg(np.ptp)) == {pd.Timedelta(days=6)}


def test_a_labelled_code_is_missing_or_asked_about(tmp_path):
    assert unasked(CASES / "labelled_missing.sav").glucose.isna().sum() == 10
    frame = pd.DataFrame({"x": planted(lab(200, digits=0), 600.0, 9)})
    pyreadstat.write_sav(
        frame, tmp_path / "f.sav", variable_value_labels={"x": {600: "Ei kysytty"}}
    )
    assert after(tmp_path / "f.sav", 0).x.isna().sum() == 9


def test_hexadecimal_ids_are_no_numbers():
    ids = [f"{n:06x}" for n in np.random.default_rng(0).integers(16**6, size=300)]
    assert read_table(pd.DataFrame({"source": ids})).kind("source") == "text"


@pytest.mark.parametrize(
    ("one", "other", "near"),
    [
        *[("femal", "female", True), ("yse", "yes", True), ("sepsus", "sepsis", True)],
        *[("ward a", "ward b", False), ("stage ii", "stage iii", False), ("t1a", "t1b", False)],
        *[("male", "female", False), ("hiv+", "hiv-", False)],
    ],
)
def test_slips_are_told_from_other_categories(one, other, near):
    assert one_slip_apart(one, other) == one_slip_apart(other, one) == near


MODEL = [
    Column("albumin", usual=(1.2, 4.9), median=2.9),
    Column("age", usual=(18, 95), median=60),
    Column("fever", BINARY),
]


def test_faults_are_data_by_row_and_column():
    given = {
        "albumin": [3, 12, 2.5, 2, "clotted", 999],
        "age": [40, 50, 430, "6 months", 70, 80],
        "fever": ["yes", "no", "no", "maybe", None, "no"],
    }
    with pytest.raises(bayeside.OpenQuestions):
        conform(pd.DataFrame(given), MODEL)
    read = conform(pd.DataFrame(given), MODEL, asks=False)
    kinds = read.fault_kinds().stack().dropna().to_dict()
    assert kinds == {
        (1, "albumin"): "unit",
        (2, "age"): "impossible",
        (3, "fever"): "category",
        (4, "albumin"): "unreadable",
        (5, "albumin"): "code",
    }
    assert all(pd.isna(read.frame.loc[cell]) for cell in kinds)
    assert read.frame.age[3] == pytest.approx(0.5, 1e-4)


def test_a_new_file_in_another_unit_converts_by_its_heading_or_an_answer():
    values = lab(30, 0.15)
    read = conform(pd.DataFrame({"Albumin (g/L)": values}), MODEL)
    np.testing.assert_allclose(read.frame.albumin, values / 10)
    with asking(lambda asked: [question.choices[0] for question in asked]):
        answer = answered(lambda s: conform(pd.DataFrame({"albumin": values}), MODEL, s), Study())
    np.testing.assert_allclose(answer.value.frame.albumin, values / 10)
    assert conform(pd.DataFrame({"albumin": [3]}), MODEL, answer.study).frame.albumin[0] == 3


def test_values_that_cannot_be_in_the_stated_unit_are_asked_about():
    values = lab(90)
    declared = Study.model_validate({"variables": {"Kreatinin": {"unit": "mg/dL"}}})
    for heading, study in (("Kreatinin", declared), ("Kreatinin (mg/dL)", Study())):
        read = reader({heading: values})
        (question,) = read_once(read, study).questions
        assert question.code == "reading.not_in_unit"
        for choice in question.choices[:-1]:
            assert not read_once(read, study.answered(choice)).questions
        converted = study.answered(question.choices[-3])
        assert answered(read, converted).value[heading].to_numpy() == pytest.approx(values / 88.42)
        # Later patients, who are in the stated unit, stay as they are.
        later = answered(reader({heading: lab(1.0)}), converted).value
        assert later[heading].tolist() == lab(1.0).tolist()
    assert not questions({"Kreatinin (µmol/L)": values, "Age (days)": lab(12, digits=0)})


def test_an_answer_about_words_leaves_the_question_about_a_unit():
    read = reader({"Créatinine": ["hémolysé", "1,2 mg", *lab(1.0, digits=2)]})
    one, other = read_once(read, Study()).questions
    for first, second in ((one, other), (other, one)):
        (left,) = read_once(read, Study().answered(first.choices[-1])).questions
        assert left.message == second.message


def test_signs_among_yeses_and_noes_can_be_read_as_answers():
    found = after({"Fièvre": ["+", "-", "neg", *["oui", "non"] * 30]}, 0)["Fièvre"]
    assert found[:5].tolist() == ["yes", "no", "no", "yes", "no"]


def test_units_of_time_are_said_in_the_language_of_the_message():
    notes = read_once(
        reader({"Alter": ["8 Monate", *(f"{n} Jahre" for n in range(2, 60))]}), Study()
    )
    assert any("en années" in note.text("fr") for note in notes.notes)
