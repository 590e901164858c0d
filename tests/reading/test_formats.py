"""Workbooks, SPSS and Stata. Invented, unless read from `data`."""

import shutil
import subprocess
import zipfile
from datetime import datetime

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import xlsxwriter

from bayeside.core.errors import DataError, LimitError
from bayeside.evidence.cohort.register import read_register
from bayeside.reading import limits, read_table

ODS = """<o:document-content xmlns:o="urn:oasis:names:tc:opendocument:xmlns:office:1.0"
xmlns:t="urn:oasis:names:tc:opendocument:xmlns:table:1.0"><t:table>
<t:table-row t:number-rows-repeated="999999"><t:table-cell/></t:table-row>
<t:table-row><t:table-cell t:number-columns-repeated="78"/>
<t:table-cell o:value-type="float" o:value="1"/></t:table-row></t:table></o:document-content>"""


@pytest.mark.skipif(not shutil.which("soffice"), reason="needs LibreOffice")
@pytest.mark.parametrize("suffix", ["xls", "ods"])
def test_a_workbook_reads_the_same_in_other_formats(tmp_path, suffix):
    with xlsxwriter.Workbook(tmp_path / "ward.xlsx", {"default_date_format": "dd/mm/yyyy"}) as book:
        sheet = book.add_worksheet("Données")
        sheet.write("A1", "Ward 3")
        sheet.write_row("A3", ["âge", "crp", "fever", "seen"])
        sheet.write_row("A4", [50, 1.234, True, datetime(2024, 2, 1)])
        sheet.write_row("A5", [61, "<0,5", "non", datetime(2024, 3, 4)])
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    convert = ["soffice", profile, "--headless", "--convert-to", suffix, "ward.xlsx"]
    subprocess.run(convert, cwd=tmp_path, check=True, capture_output=True)
    table = read_table(tmp_path / f"ward.{suffix}")
    assert table.numbers("crp").to_dict() == {4: 1.234, 5: 0.5}
    assert table.typed("fever").tolist() == ["yes", "no"]
    assert table.typed("seen").tolist() == [pd.Timestamp(2024, 2, 1), pd.Timestamp(2024, 3, 4)]


@pytest.mark.parametrize(
    ("content", "error", "message"),
    [(ODS, LimitError, "column CA and row 1000000"), ("<a><b></a>", DataError, "cannot be opened")],
)
def test_a_faulty_ods_is_refused_before_loading(tmp_path, content, error, message):
    with zipfile.ZipFile(tmp_path / "far.ods", "w") as archive:
        archive.writestr("content.xml", content)
    with pytest.raises(error, match=message):
        read_table(tmp_path / "far.ods")


@pytest.mark.parametrize("name", ["a.csv.gz", "a.xlsx", "a.zsav"])
def test_the_size_limit_applies_once_unpacked(tmp_path, monkeypatch, name):
    frame, path = pd.DataFrame({"note": ["x" * 200] * 2000}), tmp_path / name
    if name == "a.zsav":
        pyreadstat.write_sav(frame, path, compress=True)
    else:
        (frame.to_excel if name == "a.xlsx" else frame.to_csv)(path)
    monkeypatch.setattr(limits, "MOST_BYTES", 2 * path.stat().st_size)
    with pytest.raises(LimitError, match="once unpacked"):
        read_table(path)


def test_spss_labels_and_missing_codes_are_applied(tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame({"smoker": [1, 2, 9], "age": [50, 999, 70]}),
        tmp_path / "a.sav",
        variable_value_labels={"smoker": {1: "Oui", 2: "Non", 9: "Inconnu"}},
        missing_ranges={"age": [999]},
    )
    table = read_table(tmp_path / "a.sav")
    assert table.typed("smoker").cat.codes.tolist() == [1, 0, -1]
    np.testing.assert_array_equal(table.numbers("age"), [50, np.nan, 70])


def test_stata_s_short_floats_are_the_numbers_that_were_typed(tmp_path):
    pd.DataFrame({"temp": np.float32([38.1, 36.7])}).to_stata(tmp_path / "a.dta")
    assert read_table(tmp_path / "a.dta").numbers("temp").tolist() == [38.1, 36.7]


@pytest.mark.parametrize(
    ("name", "separator"),
    [
        ("Intima_Media.csv", ";"),
        ("Intima_Media_quoted_commas.csv", ","),
        ("satisfaction_hopital.csv", ";"),
    ],
)
def test_real_french_files_hold_what_pandas_finds_when_told_how(data, name, separator):
    path = data / "as-saved" / name
    table, told = read_table(path), pd.read_csv(path, sep=separator, decimal=",")
    assert table.columns == tuple(told)
    for column in told:
        np.testing.assert_allclose(table.numbers(column), told[column])


def test_the_real_register_keeps_its_outcomes_and_ages(data):
    path = data / "as-saved" / "UmgCovidWave.csv"
    frame, told = read_register(path, ["death"]).frame, pd.read_csv(path, sep=";")
    assert (frame.death == "yes").tolist() == (told.death == 1).tolist()
    assert frame[["age", "sex"]].to_numpy().tolist() == told[["age", "sex"]].to_numpy().tolist()


def test_the_real_stata_outcome_follows_its_labels(data):
    path = data / "as-saved" / "indo_rct_pep.dta"
    frame = read_register(path, ["outcome"]).frame
    codes = pd.read_stata(path, convert_categoricals=False)
    assert (frame.outcome == "yes").tolist() == (codes.outcome == 1).tolist()
    assert frame.outcome.value_counts().to_dict() == {"no": 523, "yes": 79}


def test_the_real_spss_file_loses_only_its_missing_codes(data):
    path = data / "as-saved" / "electric.sav"
    codes, _ = pyreadstat.read_sav(path, user_missing=True)
    table = read_table(path)
    assert table.typed("DAYOFWK").isna().tolist() == (codes.DAYOFWK == 9).tolist()
    np.testing.assert_array_equal(table.typed("CHOL58"), codes.CHOL58)
