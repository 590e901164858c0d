import io
import math

import openpyxl
import pandas as pd
import pytest

import bayeside
from bayeside import DataError, Study
from bayeside.core.messages import catalogue
from bayeside.evidence.literature.overlaps import (
    likely_levels,
    spelling_cautions,
    without_complements,
)
from bayeside.evidence.literature.reading.effects import read_effects

RATIOS = "study,factor,or,lo,hi\n"
COUNTS = "study,factor,exposed_events,exposed_nonevents,unexposed_events,unexposed_nonevents\n"
LEVELS = "study,factor,level,reference_level,or,lo,hi\n"


@pytest.fixture
def read(tmp_path):
    def effects(text, **options):
        (tmp_path / "studies.csv").write_text(text, encoding="utf-8")
        return read_effects(tmp_path / "studies.csv", Study(literature=options))

    return effects


def test_every_form_gives_the_same_result(read):
    se = math.sqrt(1 / 20 + 1 / 30 + 1 / 10 + 1 / 45)
    low, high = (3 * math.exp(side * 1.959964 * se) for side in (-1, 1))
    for text in (
        f"{RATIOS}A,x,3,{low},{high}",
        f"study,factor,log_or,se\nA,x,{math.log(3)},{se}",
        f"study,factor,log_or,variance\nA,x,{math.log(3)},{se**2}",
        f"{COUNTS}A,x,20,30,10,45",
        "study,factor,exposed_events,total_events,exposed_nonevents,total_nonevents\nA,x,20,30,30,75",
        "study,factor,exposed_events,total_exposed,unexposed_events,total_unexposed\nA,x,20,50,10,55",
    ):
        (result,) = read(text).results
        assert (result.log_or, result.se) == pytest.approx((math.log(3), se))


def test_zero_cells_and_blank_rows(read):
    found = read(f"{COUNTS}A,x,5,0,5,17\nB,x,0,0,9,20\nC,x,,,,\nD,x,3,,4,5")
    (result,) = found.results
    assert result.log_or == pytest.approx(math.log(5.5 * 17.5 / (0.5 * 5.5)))
    assert (found.blank, len(found.uninformative)) == (2, 1)
    assert any("2 rows skipped" in note and "4, 5" in note for note in map(str, found.notes))


def test_all_bad_rows_are_refused_together_and_can_be_excluded(read):
    text = f"{RATIOS}A,x,2,1,4\nB,x,2,4,1\nC,x,5,1,4\nD,x,2,2,2\na ,X,2,1,4\n,x,2,1,4\nE,x,0,0,1"
    with pytest.raises(DataError) as refusal:
        read(text)
    lines = str(refusal.value).splitlines()
    faults = {3: "reversed", 4: "outside", 5: "zero", 6: "twice", 7: "empty", 8: "above zero"}
    for row, fault in faults.items():
        assert any(f"row {row}" in line and fault in line for line in lines)
    assert len(read(text, exclude=[{"rows": list(faults)}]).results) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("study,factor,log_or,se\nA,x,1,0", "row 2: the standard error is 0"),
        (f"{COUNTS}A,x,0.4,0.6,0.2,0.8", "not a number of patients"),
        ("author,factor,or,lo,hi\nA,x,2,1,4\nB,x,2,1,4", "already pooled"),
        ("study,or,lo,hi\nA,2,1,4", "which column holds the risk factors"),
        ("study,factor,outcome,or,lo,hi\nA,x,death,2,1,4\nB,x,ICU,2,1,4", "one outcome"),
        (f"{LEVELS}A,age,old,young,2,1,4\nB,age,old,middle,2,1,4", "different groups"),
        (f"{LEVELS}A,age,old,,2,1,4", "which group"),
        (f"{LEVELS}A,age,old,young,2,1,4\nB,age,,young,2,1,4", "name none"),
    ],
)
def test_refusals_name_the_cause(read, text, message):
    with pytest.raises(DataError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("study,factor,hr,lo,hi\nA,x,2,1,4", {}),
        ("study,factor,Adjusted HR,lo,hi\nA,x,2,1,4", {"columns": {"or": "Adjusted HR"}}),
        ("study,factor,HR_multi,lo,hi\nA,x,2,1,4", {"columns": {"or": "HR_multi"}}),
        ("study,factor,or,rr,lo,hi\nA,x,2,,1,4\nB,x,,2,1,4", {}),
        ("study,factor,measure,or,lo,hi\nA,x,OR,2,1,4\nB,x,aHR,2,1,4", {}),
        ("study,factor,kind,or,lo,hi\nA,x,OR,2,1,4\nB,x,Relative risk,2,1,4", {}),
        ("study,factor,kind,or,lo,hi\nA,x,,2,1,4\nB,x,HR,2,1,4", {}),
        ("study,factor,measure,or,lo,hi\nA,x,SMD,2,1,4", {}),
    ],
)
def test_other_ratios_are_never_taken_for_odds_ratios(read, text, options):
    with pytest.raises(DataError, match=r"not (an )?odds ratio"):
        read(text, **options)


@pytest.mark.parametrize(
    ("measure", "risk"), [("RR", lambda r: 0.2 * r), ("HR", lambda r: 1 - 0.8**r)]
)
def test_other_ratios_are_converted_given_a_baseline_risk(read, measure, risk):
    text = f"study,factor,measure,baseline_risk,or,lo,hi\nA,x,{measure},0.2,2,1.98,2.02"
    low, middle, high = (math.log(risk(r) / (1 - risk(r)) * 4) for r in (1.98, 2, 2.02))
    (result,) = read(text).results
    assert (result.log_or, result.se) == pytest.approx((middle, (high - low) / 3.92), rel=1e-3)


def test_levels_come_from_columns_or_from_the_study(read):
    by_column = read(f"{LEVELS}A,age,40-69,<40,2,1,4\nA,Age,70+,<40,3,2,4.5")
    age = {"reference": "<40", "levels": {"40-69": "middle", "70+": ["old", "elderly"]}}
    declared = read(f"{RATIOS}A,middle,2,1,4\nA,Elderly,3,2,4.5", factors={"age": age})
    assert list(by_column.states.values()) == [declared.states["age"]] == [("<40", "40-69", "70+")]


def test_a_misspelt_factor_in_the_study_is_refused(read):
    with pytest.raises(DataError, match="Did you mean 'asthma'"):
        read(f"{RATIOS}A,asthma,2,1,4", factors={"astma": {"frequency": 0.1}})


def test_a_factor_and_its_opposite_count_once(read):
    rows = "A,ill,20,30,10,45\nA,well,10,45,20,30\nB,ill,9,8,7,20\nB,well,7,20,9,8"
    assert list(without_complements(read(COUNTS + rows)).states) == ["ill"]
    rows = "A,sex_female,0.5,0.25,1\nA,Male sex,2,1,4\nB,Male sex,3,2,4.5\nA,asthma,2,1,4"
    assert list(without_complements(read(RATIOS + rows)).states) == ["Male sex", "asthma"]


def test_spellings_merge_and_a_likely_typo_draws_a_caution(read):
    rows = (
        "A,Heart failure,2,1,4\nB,heart-failure.,2,1,4\nC,Heart failure,2,1,4\nD,hart failure,2,1,4"
    )
    found = read(RATIOS + rows)
    assert list(found.states) == ["Heart failure", "hart failure"]
    assert len(spelling_cautions(found)) == 1


def test_undeclared_bands_are_noticed(read):
    rows = "A,age_40_69,2,1,4\nA,age 70 plus,3,2,4.5\nA,factor 1,2,1,4\nA,factor 2,2,1,4"
    assert likely_levels(read(RATIOS + rows)) == [["age_40_69", "age 70 plus"]]


@pytest.mark.parametrize("language", ["en", "fr"])
def test_a_filled_template_reads_as_it_is(tmp_path, language):
    factors = {"=1+1": {}, "age": {"reference": "<40", "levels": ["40+"]}, "unfilled": {}}
    study = Study(literature={"factors": factors})
    path = bayeside.template("literature", tmp_path / "blank.xlsx", language=language, study=study)
    book = openpyxl.load_workbook(io.BytesIO(path.read_bytes()))
    sheet = book.worksheets[0]
    assert sheet["B2"].data_type == "s"
    places = {cell.value: cell.column for cell in sheet[1]}
    for row in (2, 3):
        for name, value in {
            "study": "A 2020",
            "or": 2,
            "lo": 1,
            "hi": 4,
            "adjusted": "oui",
        }.items():
            sheet.cell(row, places[name], value)
    book.save(tmp_path / "filled.xlsx")
    found = read_effects(tmp_path / "filled.xlsx", Study())
    assert found.states == {"=1+1": ("no", "yes"), "age": ("<40", "40+")}
    assert all(result.adjusted for result in found.results)
    assert (
        catalogue("literature.template", language).keys()
        == catalogue("literature.template", "en").keys()
    )


def test_a_frame_with_a_repeated_index_reads():
    rows = pd.DataFrame({"factor": ["a", "b"], "log_or": [1, 2], "se": 0.1}, index=[0, 0])
    assert [result.log_or for result in read_effects(rows, Study()).results] == [1, 2]


def test_results_that_were_not_reported_are_blank(read):
    found = read(f"{RATIOS}A,x,2,1,4\nB,x,NR,nr,Not reported")
    assert (len(found.results), found.blank) == (1, 1)


def test_a_ratio_per_unit_is_not_taken_for_a_yes_or_no(read):
    names = ["Age (per year)", "age_per_10_years", "CRP per SD", "over 20 cigarettes per day"]
    found = read(RATIOS + "".join(f"A,{name},1.1,1.05,1.15\n" for name in names))
    assert list(found.states) == names[-1:]
    assert any("3 rows skipped" in note and "per unit" in note for note in map(str, found.notes))


def test_columns_that_are_passed_over_are_named(read):
    (note,) = read("Paper,Risk factor,OR,low,high\nA,x,2,1,4").notes
    assert "'Paper'" in note.text()
    assert "already pooled" in note.text()


@pytest.mark.parametrize("reference", ["yes", "Vaccinated"])
def test_a_ratio_against_those_with_the_factor_is_not_read_backwards(read, reference):
    with pytest.raises(DataError, match=r"row 2 has .* as the reference of 'vaccinated'"):
        read(f"{LEVELS}A,vaccinated,,{reference},2,1,4")
    assert read(f"{LEVELS}A,vaccinated,no,yes,2,1,4").states == {"vaccinated": ("yes", "no")}


def test_names_that_one_column_would_match_are_one_factor(read):
    found = read(f"{RATIOS}A,heart failure,2,1,4\nB,HeartFailure,2,1,4\nC,heart failure,2,1,4")
    assert list(found.states) == ["heart failure"]
