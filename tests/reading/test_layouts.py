"""Files as spreadsheets, REDCap, ODK and KoBo write them. Invented, but `odk` is from SUPPORT."""

import shutil
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

import bayeside
from bayeside.core.errors import DataError
from bayeside.core.questions import OpenQuestions, collecting
from bayeside.network import interchange
from bayeside.reading import chunks, read_table
from bayeside.reading.screening import timing_of
from bayeside.study import Study
from bayeside.study.headings import band_in

CASES = Path(__file__).parents[1] / "cases"


@pytest.fixture
def saved(tmp_path):
    def save(text, name="a.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return save


def bands(table):
    return {name: band_in(table.labels.get(name, "")) for name in table.columns}


def codes(table):
    return {note.code.removeprefix("reading.") for note in table.notes}


def answer(path, choice, study=None):
    with pytest.raises(OpenQuestions) as raised:
        read_table(path, study)
    (question,) = raised.value.questions
    return read_table(path, (study or Study()).answered(question.choices[choice]))


@pytest.mark.parametrize("name", ["layouts/two_header_rows", "hindsight/band_above_header"])
@pytest.mark.parametrize("as_csv", [False, True])
def test_two_header_rows_give_names_and_bands(tmp_path, name, as_csv):
    path = CASES / f"{name}.xlsx"
    raw = pd.read_excel(path, header=None, engine="openpyxl")
    if as_csv:
        raw.to_csv(path := tmp_path / "a.csv", header=False, index=False, sep=";")
    table = read_table(path)
    assert table.columns[1:] == ("Age", "Lactate", "Pulse", "GCS", "CRP", "Died")
    assert list(bands(table).values())[2:6] == ["On admission"] * 2 + ["At discharge"] * 2
    assert table.numbers("Pulse").tolist() == raw[3][2:].tolist()


@pytest.mark.parametrize(
    "header",
    [
        "Registro\n\nEdad,Ingreso,,Alta,\n,FC,TA,FC,TA",
        ",Ingreso,,Alta,\nEdad,FC,TA,FC,TA",
        "Edad,Ingreso,Ingreso,Alta,Alta\n,FC,TA,FC,TA",
    ],
)
def test_bands_tell_repeated_headings_apart(saved, header):
    table = read_table(saved(f"{header}\n50,80,120,70,110\n60,90,130,75,115\n"))
    assert table.columns == ("Edad", "FC (Ingreso)", "TA (Ingreso)", "FC (Alta)", "TA (Alta)")
    assert table.numbers("FC (Alta)").tolist() == [70, 75]


@pytest.mark.parametrize("title", ["Ward 3,,", "Printed:,,today", "Ward,,2024"])
def test_a_title_is_no_band(saved, title):
    table = read_table(saved(f"{title}\nage,crp,sex\n50,1,f\n60,2,m\n"))
    assert bands(table) == {"age": "", "crp": "", "sex": ""}


def test_a_repeated_heading_gets_a_number_and_can_be_renamed(saved):
    path = saved("crp,CRP,crp (2)\n1,2,3\n4,5,6\n")
    with collecting() as asked:
        assert read_table(path).columns == ("crp", "CRP (3)", "crp (2)")
    (assumption,) = asked.values()
    for choice, name in zip(assumption.choices, ("later", "CRP (3)"), strict=True):
        with collecting() as again:
            table = read_table(path, Study().answered(choice.filled("later")))
        assert not again
        assert table.numbers(name).tolist() == [2, 5]


def test_the_sheet_the_header_and_totals_are_asked(tmp_path, saved):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        for sheet, age in (("2023", 50), ("2024", 60)):
            frame = pd.DataFrame({"age": [age, 70], "crp": 1, "hb": 9})
            frame.to_excel(book, sheet_name=sheet, index=False)
    assert answer(tmp_path / "a.xlsx", 1).numbers("age").tolist() == [60, 70]
    assert answer(saved("0,24,48\n1,2,3\n"), 0).columns == ("0", "24", "48")
    totals = saved("a,b\n1,2\n3,4\nTotal,6\n")
    assert (len(answer(totals, 0)), len(answer(totals, 1))) == (2, 3)
    assert len(read_table(totals, Study(exclude=[{"rows": [4]}]))) == 2


@pytest.mark.parametrize("patients", [1, 2, 30])
@pytest.mark.parametrize(
    ("foot", "totals"),
    [
        (["Total,81,"], [0]),
        (["Total,81,-"], [0]),
        (["Total,81,moyenne"], [0]),
        (["Moyenne,60,", ",,", ",,", "Vu le 3 mai,,"], [0]),
        (["Total,81,", "Moyenne,60,", "Médiane,60,", "Somme,81,"], [0, 1, 2, 3]),
        (["Total,81,male"], []),
        (["-,81,total"], []),
    ],
)
def test_totals_are_found_at_the_foot_of_any_list(saved, patients, foot, totals):
    lines = ["bed,age,sex", *(f"B{n},{40 + n},male" for n in range(patients)), *foot]
    with collecting() as asked:
        (table,) = chunks(saved("\n".join(lines)))
    left_out = sorted(set(range(2, len(lines) + 1)) - set(table.index))
    assert left_out == [patients + 2 + at for at in totals]
    assert len(asked) == bool(totals)


def ward_list(seed, patients):
    rng = np.random.default_rng(seed)
    columns = {"age": rng.integers(18, 95, patients), "crp": rng.gamma(2, 30, patients).round(1)}
    beds = [f"B{seed}-{n}" for n in range(patients)]
    return pd.DataFrame({"bed": beds, **columns, "died": rng.integers(0, 2, patients)})


def summed_up(patients, label, statistic):
    return pd.DataFrame([{"bed": label, **patients.iloc[:, 1:].agg(statistic).round(1)}])


def beds_read(saved, parts, **style):
    with collecting() as asked:
        (table,) = chunks(saved(pd.concat(parts).to_csv(index=False, **style)))
    cells = table.cells("bed")
    return cells.values[cells.codes].tolist(), len(asked)


@pytest.mark.parametrize(
    "style", [{}, {"sep": ";", "decimal": ","}, {"columns": ["crp", "age", "bed", "died"]}]
)
@pytest.mark.parametrize(
    ("label", "statistic"),
    [("Sous-total", "sum"), ("Ward {} Total", "sum"), ("Moyenne {}", "mean"), ("MAX", "max")],
)
def test_subtotals_are_no_patients(saved, label, statistic, style):
    wards = [ward_list(seed, patients) for seed, patients in enumerate([12, 1, 30, 7])]
    parts = [p for n, w in enumerate(wards) for p in (w, summed_up(w, label.format(n), statistic))]
    everyone = pd.concat(wards)
    parts.append(summed_up(everyone, "Total général", "sum"))
    assert beds_read(saved, parts, **style) == (everyone.bed.tolist(), 1)


def test_a_foot_of_many_statistics_holds_no_patient(saved):
    ward = ward_list(0, 40)
    foot = {"Total": "sum", "Médiane": "median", "Écart-type": "std", "Min": "min", "Max": "max"}
    parts = [ward, *(summed_up(ward, *each) for each in foot.items())]
    assert beds_read(saved, parts) == (ward.bed.tolist(), 1)


@pytest.mark.parametrize("texts", [["légère", "moyenne", "grave"], ["total", "partial"], None])
def test_a_patient_whose_text_names_a_statistic_stays(saved, texts):
    for seed in range(30):
        ward, rng = ward_list(seed, 40), np.random.default_rng(seed)
        if texts:
            ward["bed"] = rng.choice(texts, 40)
        else:
            ward.loc[rng.integers(10, 40), "bed"] = "Max"
        assert beds_read(saved, [ward]) == (ward.bed.tolist(), 0)


def test_a_second_file_has_answers_of_its_own(saved):
    path, study = saved("0,24\n1,2\n"), Study(file={"sheet": "visits", "decimal": ","})
    with pytest.raises(OpenQuestions) as raised:
        read_table(path, study.model_copy(update={"file": study.file.of_other("patients")}))
    file = study.answered(raised.value.questions[0].choices[0]).file
    own = file.of_other("patients")
    assert (file.header_row, own.header_row, own.sheet, own.decimal) == (None, 1, None, ",")


@pytest.mark.parametrize("suffix", ["xlsx", "ods", "xls"])
def test_a_sheet_is_read_as_it_is_shown(tmp_path, suffix):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet("empty")
        sheet = book.add_worksheet("data")
        sheet.write_row("B2", ["ward", "spo2", "age"])
        sheet.merge_range("B3:B5", "A")
        sheet.write("B6", "B")
        sheet.write_column("D3", [50, 60, 70, 80])
        for row, (value, shape) in enumerate(
            [(0.95, "0%"), (0.875, "0.0 %"), (91, '0"%"'), (99, "0")]
        ):
            sheet.write(row + 2, 2, value, book.add_format({"num_format": shape}))
        sheet.set_row(3, options={"hidden": True})
    if suffix != "xlsx":
        if not shutil.which("soffice"):
            pytest.skip("needs LibreOffice")
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        convert = ["soffice", profile, "--headless", "--convert-to", suffix, "a.xlsx"]
        subprocess.run(convert, cwd=tmp_path, check=True, capture_output=True)
    table = read_table(path := tmp_path / f"a.{suffix}")
    assert table.text("ward").tolist() == ["A", "A", "A", "B"]
    if suffix == "xls":
        return
    assert table.numbers("spo2").tolist() == [95, 87.5, 91, 99]
    assert {"hidden_rows", "merged_cells"} <= codes(table)
    skipping = Study(file={"hidden_rows": "skip"})
    assert read_table(path, skipping).numbers("age").to_dict() == {3: 50, 5: 70, 6: 80}
    assert len(next(chunks(path, skipping))) == 4


def test_percent_cells_and_hidden_rows():
    spo2 = read_table(CASES / "values/percent_cells.xlsx").numbers("spo2")
    assert spo2[:4].tolist() == [92, 100, 89, 88]
    table = read_table(CASES / "layouts/hidden_rows.xlsx")
    assert (len(table), table.notes[0].parameters["count"]) == (120, 30)


def test_old_stata_files_are_read_in_either_encoding(tmp_path):
    assert "Pédiatrie" in set(read_table(CASES / "layouts/stata13_utf8.dta").text("ward"))
    pd.DataFrame({"ward": ["Pédiatrie", "Réa"]}).to_stata(tmp_path / "a.dta", version=117)
    assert read_table(tmp_path / "a.dta").text("ward").tolist() == ["Pédiatrie", "Réa"]


def test_the_boxes_of_a_blank_form_are_unknown():
    path = CASES / "layouts/redcap_unfilled_form.csv"
    table, raw = read_table(path), pd.read_csv(path)
    assert "exam_complete" not in table.columns
    np.testing.assert_array_equal(
        table.numbers("signs___2"), raw.signs___2.where(raw.exam_complete > 0)
    )


def test_an_incomplete_form_is_not_blank_where_others_like_it_have_ticks():
    table = read_table(CASES / "layouts/redcap_labelled.csv")
    assert table.columns == ("Record ID", "Age", "Signs (choice=Fever)", "Died")
    assert table.typed("Signs (choice=Fever)").value_counts().to_dict() == {"yes": 70, "no": 50}


def test_a_users_own_complete_column_stays(saved):
    for text in (
        "id,vaccination_complete\n1,0\n2,1\n",
        "record_id,vaccination_complete,a_complete\n1,0,2\n2,1,2\n",
    ):
        assert "vaccination_complete" in read_table(saved(text)).columns


def test_a_records_events_are_joined():
    path = CASES / "layouts/redcap_events.csv"
    table, joined = read_table(path), pd.read_csv(path).groupby("record_id").first()
    assert bands(table) == {"record_id": "", "age": "", "lactate": "", "died": "discharge"}
    for name in ("age", "lactate", "died"):
        assert table.numbers(name).tolist() == joined[name].tolist()
    assert next(chunks(path)).numbers("age").tolist() == np.repeat(joined.age, 2).tolist()
    assert len(read_table(path, keys=["record_id"])) == 240


def test_no_predictor_comes_from_a_later_event_and_no_outcome_from_an_early_one(saved):
    rows = [
        "1,day_3_arm_1,9,no",
        "2,entry_arm_2,2,no",
        "2,day_3_arm_2,8,yes",
        "3,entry_arm_1,,no",
        "3,day_3_arm_1,7,",
    ]
    path = saved("\n".join(["n,redcap_event_name,crp,dead", *rows]))
    table = answer(path, 2)
    np.testing.assert_array_equal(table.numbers("crp"), [np.nan, 2, np.nan])
    assert table.text("dead").tolist() == ["no", "yes", "no"]


def test_raw_and_labelled_exports_are_one_table_under_their_dictionary(saved):
    fields = [
        "record_id,entry,,text,Record ID,,,,,,",
        "who,entry,,text,Nom,,,,,,y",
        'sex,entry,,radio,<b>Sexe</b>,"1, Homme | 2, Femme, enceinte ou non",,,,,',
        'signs,exam,,checkbox,Signes,"1, Fièvre | -9, Toux",,,,,',
        "rr,exam,,text,FR,,,,,,",
    ]
    saved("\n".join([",".join("abcdefghijk"), *fields]), "fields.csv")
    raw = "record_id,who,sex,entry_complete,signs___1,signs____9,rr,exam_complete\n"
    raw += "1,Aa,1,2,1,0,20,0\n2,Bb,2,2,0,0,,0\n3,Cc,1,2,0,1,30,2\n"
    labelled = (
        "Record ID,Nom,Sexe,Complete?,Signes (choice=Fièvre),Signes (choice=Toux),FR,Complete?\n"
    )
    labelled += "1,Aa,Homme,Complete,Checked,Unchecked,20,Incomplete\n"
    labelled += '2,Bb,"Femme, enceinte ou non",Complete,Unchecked,Unchecked,,Incomplete\n'
    labelled += "3,Cc,Homme,Complete,Unchecked,Checked,30,Complete\n"
    study = Study(file={"dictionary": "fields.csv"})
    one, other = (read_table(saved(text), study) for text in (raw, labelled))
    assert one.columns == ("record_id", "sex", "signs___1", "signs____9", "rr")
    assert one.labels["signs____9"] == "Signes: Toux"
    pd.testing.assert_frame_equal(
        frame := one.typed_frame(one.columns), other.typed_frame(one.columns)
    )
    assert frame.signs___1.cat.codes.tolist() == [1, -1, 0]
    with pytest.raises(DataError, match="none of the fields"):
        read_table(saved("x,y\n1,2\n"), study)


@pytest.mark.parametrize(("name", "outcome"), [("central", "death"), ("status_central", "status")])
def test_a_central_export_is_its_answers_less_the_rejected(tmp_path, name, outcome):
    path = CASES / f"odk/{name}.csv"
    with zipfile.ZipFile(tmp_path / "form.zip", "w") as archive:
        archive.writestr("form-visits.csv", "crp,PARENT_KEY,KEY\n1,a,b\n")
        archive.write(path, "form.csv")
    raw = pd.read_csv(path).query("ReviewState != 'rejected'")
    for table in map(read_table, (path, tmp_path / "form.zip")):
        plain = {*pd.read_csv(CASES / "odk/plain.csv").columns[:-1], outcome, "SubmissionDate"}
        assert set(table.columns) == plain
        assert table.text(outcome).tolist() == raw[outcome].tolist()
        assert table.kind("SubmissionDate") == "date"
        assert "rejected_submissions" in codes(table)
    assert len(next(chunks(path))) == 120


def test_the_forms_own_sums_go_and_a_variable_of_the_same_name_stays(saved):
    assert len(read_table(CASES / "odk/panel20.csv").columns) == 9
    path = saved("risk,calc_score,calc_log_odds,risk_x\n1,2,3,4\n")
    assert read_table(path).columns == ("risk", "calc_score")


@pytest.mark.parametrize(
    "text",
    [
        "SubmissionDate,a-age,a-b-il-6,a-signs,a-signs/fever,exit-Status,meta-instanceID,KEY,Status,"
        "ReviewState\n2024-01-01,50,1,fever,1,dead,u,u,,\n2024-01-02,9,1,,0,x,v,v,,rejected\n",
        "_submission_time;a/age;a/b/il-6;a/signs;a/signs/fever;exit/Status;deviceid;_uuid;_status;"
        "_validation_status\n2024-01-01;50;1;fever;1;dead;u;u;web;\n"
        "2024-01-02;9;1;;0;x;v;v;;Not Approved\n",
    ],
)
def test_groups_become_bands(saved, text):
    table = read_table(saved(text))
    assert table.columns[1:] == ("age", "il-6", "signs/fever", "Status")
    assert (table.text("Status").tolist(), bands(table)["Status"]) == (["dead"], "exit")


def test_a_slash_in_a_kobo_label_may_be_a_units(saved):
    header = "Pouls/min;Urée (g/L);À la sortie/Poids;À la sortie/Hb (g/dL);_uuid;_submission_time"
    table = read_table(saved(f"{header}\n80;1;60;9;u;2024-01-01\n"))
    assert table.columns[:4] == ("Pouls/min", "Urée (g/L)", "Poids", "Hb (g/dL)")


@pytest.mark.parametrize(
    ("name", "states"),
    [
        ("brackets", ("Young (<40)", "Middle (40-65)", "Old (65+)")),
        ("intervals", ("[0,40]", "(40,65]", "(65,99]")),
    ],
)
def test_bif_states_may_hold_brackets(name, states):
    network = interchange.read(CASES / f"layouts/{name}.bif")
    assert network["age.group"].states == states
    np.testing.assert_allclose(network["death"].probabilities[:, 1], [0.1, 0.2, 1e-4])


def test_a_second_header_row_may_stand_over_words(saved):
    text = "Id,Entrée,,Sortie,,Décès\n,Toux,Rash,Plaie,Douleur,\n"
    text += "1,oui,non,non,non,oui\n2,non,oui,oui,non,non"
    table = read_table(saved(text))
    assert table.columns == ("Id", "Toux", "Rash", "Plaie", "Douleur", "Décès")
    assert [timing_of(table, name) for name in ("Rash", "Plaie")] == [None, "later"]


def asked_about(path):
    return {q.message.place.column for q in bayeside.review(path, "died").questions}


def test_what_a_band_or_a_later_event_dates_is_asked_about(tmp_path):
    assert asked_about(CASES / "hindsight/band_above_header.xlsx") == {"GCS", "CRP"}
    assert asked_about(CASES / "layouts/redcap_events.csv") == set()
    frame = pd.read_csv(CASES / "layouts/redcap_events.csv").replace(
        {"discharge_arm_1": "v2_arm_1"}
    )
    frame["pulse"] = (60 + frame.record_id % 40).where(frame.died.notna())
    frame.to_csv(tmp_path / "a.csv", index=False)
    assert asked_about(tmp_path / "a.csv") == {"pulse"}


def test_a_redcap_export_may_have_been_through_another_program(tmp_path):
    path = CASES / "layouts/redcap_events.csv"
    pd.read_csv(path).rename(columns=str.upper).to_csv(tmp_path / "a.csv", index=False, na_rep="NA")
    assert read_table(tmp_path / "a.csv").numbers("died").equals(read_table(path).numbers("died"))


@pytest.mark.parametrize(
    "added",
    [
        ("_submitted_by",),
        ("_index", "__version__"),
        ("SubmitterName", "ReviewState", "FormVersion"),
    ],
)
def test_a_servers_columns_are_known_though_some_were_deleted(saved, added):
    frame = pd.DataFrame({"age": [50, 60], "died": [0, 1], **dict.fromkeys(added, ("a", "b"))})
    for source in (frame, saved(frame.to_csv(index=False))):
        assert read_table(source).columns == ("age", "died")


def test_a_rejected_submission_is_left_out_of_a_frame_too():
    frame = pd.read_csv(path := CASES / "odk/central.csv")
    table = read_table(frame)
    assert table.columns == read_table(path).columns
    assert table.index.tolist() == frame.index[frame.ReviewState != "rejected"].tolist()


def test_sheets_with_the_same_headings_can_be_read_as_one(tmp_path):
    sheets = {
        "2023": [["age", "died"], *([50 + n, n % 2] for n in range(9)), ["Total", 4]],
        "2024": [["Died", "Age"], *([n % 2, 70 + n] for n in range(9))],
    }
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    with pytest.raises(OpenQuestions) as raised:
        read_table(path)
    study = Study().answered(raised.value.questions[0].choices[-1])
    table = read_table(path, study.patched({"file": {"totals": "skip"}}))
    assert table.numbers("age").tolist() == [*range(50, 59), *range(70, 79)]
    assert table.index.tolist() == [*range(2, 11), *range(102, 111)]


def test_the_question_about_hindsight_names_the_band():
    found = bayeside.review(CASES / "hindsight/band_above_header.xlsx", "died")
    assert ["At discharge" in question.heading() for question in found.questions] == [True, True]


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice writes the XLS file")
def test_fractions_in_a_format_whose_percentages_are_unseen_are_pointed_out(saved, tmp_path):
    path = saved("age,sat,died\n50,0.95,0\n60,0.9,1\n")
    own = f"-env:UserInstallation={(tmp_path / 'office').as_uri()}"
    command = ["soffice", own, "--headless", "--convert-to", "xls", "--outdir", tmp_path, path]
    subprocess.run(command, check=True, capture_output=True)
    (note,) = read_table(path.with_suffix(".xls")).notes
    assert "values of 'sat' lie between 0 and 1" in note.text()
    assert not read_table(path).notes


@pytest.mark.parametrize("name", ["redcap_unfilled_form", "redcap_events"])
def test_a_redcap_export_is_the_same_table_as_a_frame(name):
    path = CASES / f"layouts/{name}.csv"
    tables = [read_table(source) for source in (path, pd.read_csv(path))]
    of_file, of_frame = (t.typed_frame(t.columns).reset_index(drop=True) for t in tables)
    pd.testing.assert_frame_equal(of_frame, of_file)


@pytest.mark.parametrize("change", [str.lower, str.upper, lambda name: name.replace("rN", "r N")])
@pytest.mark.parametrize("moved", [[], ["SubmitterName", "ReviewState"]])
def test_a_central_export_may_have_been_through_another_program(tmp_path, change, moved):
    export = pd.read_csv(CASES / "odk/central.csv", dtype=str)
    export.loc[0, "ReviewState"] = "rejected"
    export.to_csv(tmp_path / "a.csv", index=False)
    export = export[[*moved, *export.columns.drop(moved)]]
    export.rename(columns=change).to_csv(tmp_path / "b.csv", index=False)
    served, changed = read_table(tmp_path / "a.csv"), read_table(tmp_path / "b.csv")
    assert changed.index.tolist() == served.index.tolist()
    assert set(changed.columns) - {change("meta-instanceID")} == set(map(change, served.columns))
