"""Invented files, saved in many ways."""

import gzip
import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from bayeside.core.errors import DataError, LimitError
from bayeside.reading import chunks, load_study, read_table, sheet_names
from bayeside.reading.outcomes import coding_of
from bayeside.study import BINARY, Study

CLEAN = "âge,crp,fever\n50,1.5,yes\n61,,no\n72,30.25,yes\n"
FRENCH = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "semicolons.csv": FRENCH.encode("cp1252"),
    "unicode.txt": CLEAN.replace(",", "\t").encode("utf-16"),
    "mark.csv": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "mac.csv": CLEAN.replace("\n", "\r").encode(),
    "title.csv": ("Register, 2024\n\n" + FRENCH + ";;\n").encode(),
    "spelt.csv": "ÂGE ,CRP,Fever\n50, 1.5,OUI\n61,ND,0\n72,30.25,Y \n".encode(),
    "units.csv": CLEAN.replace("fever\n", "fever\nyears,mg/L,yes/no\n").encode(),
    "declared.csv": ("sep=;\n" + FRENCH).encode(),
    "packed.csv.gz": gzip.compress(CLEAN.encode()),
}


def column(*cells, **study):
    return read_table(pd.DataFrame({"x": list(cells)}), Study.model_validate(study))


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return path


@pytest.mark.parametrize("name", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, name):
    (tmp_path / name).write_bytes(SAVED[name])
    table = read_table(tmp_path / name)
    assert table.typed("age").tolist() == [50, 61, 72]
    np.testing.assert_array_equal(table.typed("crp"), [1.5, np.nan, 30.25])
    assert table.typed("fever").tolist() == ["yes", "no", "yes"]


def test_a_workbook_is_read_from_its_one_sheet_of_records(tmp_path):
    rows = [["Ward 3"], [], ["age", "crp", "sex"], [50, 1.234, "f"], [61, "2,5", "m"]]
    path = workbook(tmp_path / "a.xlsx", notes=[["Read me"]], data=rows)
    assert sheet_names(path) == ["notes", "data"]
    assert read_table(path).numbers("crp").to_dict() == {4: 1.234, 5: 2.5}
    with pytest.raises(DataError, match="could each be the data"):
        read_table(workbook(tmp_path / "b.xlsx", a=rows, b=rows))


def test_a_distant_cell_is_refused_before_loading(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "age")
        sheet.write("XFD1048576", 1)
    with pytest.raises(LimitError, match="XFD"):
        read_table(tmp_path / "far.xlsx")


def test_too_many_rows_are_refused(tmp_path):
    (tmp_path / "big.csv.gz").write_bytes(gzip.compress(b"a,b\n" + b"1,2\n" * 3_100_000, 1))
    with pytest.raises(LimitError, match="3,000,000 rows"):
        read_table(tmp_path / "big.csv.gz")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("\0\0\0\1", "not a table of text"),
        (",".join(f"c{i}" for i in range(5001)), "5,000 columns"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "row 3: 3 cells"),
        ('a,b\n1,"2\n3,4\n', "row 2: a quotation mark"),
        ("a,b\n1,2\n3,4\nTotal,6\n", "row 4 looks like a row of totals"),
        ("a,b\n" + "".join(f"{i},{i}\n" for i in range(10)) + "45,45\n", "row of totals"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "f.csv").write_text(text)
    with pytest.raises(DataError, match=message):
        read_table(tmp_path / "f.csv")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["<0,5", "2", "3,5", "4", ">1000"], [0.5, 2, 3.5, 4, 1000]),
        (["88%", "91 %", "97"], [88, 91, 97]),
        (["1,234.5", "2,000", "7"], [1234.5, 2000, 7]),
        (["1.234,5", "2.000", "7"], [1234.5, 2000, 7]),
        (["1\u00a0234,5", "−2", "0,125"], [1234.5, -2, 0.125]),
        (["1.234", "2.345", "3"], [1.234, 2.345, 3]),
        (["90+", "71", "64"], [90, 71, 64]),
        (["pos", "Positive", "pos", "NEG"], ["pos", "pos", "pos", "NEG"]),
        ([">60", "<=60"], [">60", "<=60"]),
        (["None", "Mild", "mild ", "Mild"], ["None", "Mild", "Mild", "Mild"]),
        (["-", "+", "++"], ["-", "+", "++"]),
        ([1, 2.0, "1"], ["1", "2", "1"]),
        (["31/01/2024", "01/02/2024"], [pd.Timestamp(2024, 1, 31), pd.Timestamp(2024, 2, 1)]),
    ],
)
def test_cells_get_their_right_value(cells, expected):
    assert column(*cells).typed("x").tolist() == expected


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1,234", "7", "9"], "row 0: '1,234' is ambiguous"),
        (["01/02/2024", "03/04/2024"], "ambiguous date"),
        ([*range(20), "see notes"], "row 20: 'see notes' is not a number"),
        ([*range(20, 80), "8 months"], "In which unit are the numbers that have none"),
        ([*range(20, 80), 999], "'999' lies apart"),
        ([*range(20, 80), -1], "'-1' lies apart"),
        ([0, 1] * 20 + [9], "'9' lies apart"),
        ([1, 2, 3, 4, 5, 9] * 5, "'9' lies apart"),
        ([*range(20, 80), *[999] * 9, 1200], "'999' is far commoner"),
        (["420", "950", "77", "1.204"], "'1.204' is ambiguous"),
        (["yes", "no", "Y", "9"], "'9' is neither yes nor no"),
        (["yes", "no"] * 9 + ["yse"], "'yse' is neither yes nor no"),
    ],
)
def test_doubtful_cells_are_refused(cells, message):
    with pytest.raises(DataError, match=re.escape(message)):
        column(*cells).typed("x")


@pytest.mark.parametrize(
    "cells",
    [
        [*range(18, 86), 99],
        [-1, 0, 1, 2, 3] * 4,
        [-7.5, -1, 0.4] * 5,
        [6, 7, 9] * 5,
        [95, 96, 99] * 5,
        [0, 0, 1, 2, 3] * 9 + [9],
    ],
)
def test_real_values_are_not_taken_for_codes(cells):
    assert column(*cells).typed("x").tolist() == cells


def test_declarations_are_honoured():
    coded = column(2, 1, 9, missing=[9], variables={"x": {"type": "binary", "levels": [2, 1]}})
    assert coded.typed("x").cat.codes.tolist() == [0, 1, -1]
    assert tuple(coded.typed("x").cat.categories) == BINARY
    with pytest.raises(DataError, match="outside the study's range"):
        column(5, 130, variables={"x": {"range": [0, 120]}}).typed("x")
    filled = column(7, None, 8, variables={"x": {"fill_down": True}})
    assert filled.text("x").tolist() == ["7", "7", "8"]


def test_a_long_file_is_typed_by_variable():
    long = pd.DataFrame({"variable": ["Na", "sex", "Na"], "value": ["140", "f", "131.5"]})
    parts = read_table(long).split("variable", "value")
    typed = {name: part.typed(name).to_dict() for name, _, part in parts}
    assert typed == {"Na": {0: 140, 2: 131.5}, "sex": {1: "f"}}


def test_chunks_hold_every_row_once(tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 500)).round(1))
    frame.add_prefix("x").to_csv(tmp_path / "wide.csv", index=False)
    parts = [table.numbers("x7") for table in chunks(tmp_path / "wide.csv", rows=300)]
    assert len(parts) > 1
    np.testing.assert_array_equal(pd.concat(parts), frame[7])


def test_later_chunks_are_read_as_the_first_was(tmp_path, monkeypatch):
    monkeypatch.setattr("bayeside.reading.grid._CELLS_AT_ONCE", 200_000)
    header = ";".join(f"x{i}" for i in range(1000))
    rows = ["1,5;2"] * 200 + ["1,250;2"] * 801
    (tmp_path / "wide.csv").write_text("\n".join([header, *(row + ";1" * 600 for row in rows)]))
    parts = [table.numbers("x0") for table in chunks(tmp_path / "wide.csv", rows=200)]
    assert len(parts) > 2
    assert pd.concat(parts).tolist() == [1.5] * 200 + [1.25] * 801


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_study_file_reads_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "study.toml").write_text('title = "Décès ½ ‰"\n', encoding, newline="\r\n")
    assert load_study(tmp_path / "study.toml").title == "Décès ½ ‰"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[variables.age]\nrnage = [0, 1]", "Did you mean 'range'"),
        ("[file]\ndates = 'iso'", "file.dates should be 'day-first' or 'month-first', not 'iso'"),
        ("[[exclude]]\nreason = 'a'", r"study.toml: exclude \(item 1\): give rows or where\.$"),
        ("[file]\nheader_row = 0", "greater than or equal to 1, not 0"),
        ("format = 9", "newer Bayeside"),
        ("title = ", "not valid TOML"),
        ('[arcs]\nrequired = [["a", "b"], ["b", "a"]]', "cycle"),
    ],
)
def test_a_faulty_study_file_is_explained(tmp_path, text, message):
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(DataError, match=message):
        load_study(tmp_path / "study.toml")


@given(st.lists(st.integers(-(10**9), 10**9), min_size=1), st.sampled_from([",.", ".,", " ,"]))
def test_formatted_numbers_read_back(cents, marks):
    cells = [f"{n / 100:,.2f}".translate(str.maketrans(",.", marks)) for n in cents]
    assert column(*cells).numbers("x").tolist() == [n / 100 for n in cents]


@given(st.permutations(["b", "B", "a 10", "a 2", "A 2", "é", "e", "3"]))
def test_levels_do_not_depend_on_row_order(cells):
    assert list(column(*cells).categories("x").cat.categories) == ["3", "a 2", "a 10", "b", "é"]


@settings(max_examples=250)
@given(st.lists(st.text("0129.,-+ <>%e/:nayo²", max_size=11) | st.text(max_size=4), max_size=6))
def test_any_cells_give_a_value_per_row_or_our_error(cells):
    table = column(*cells)
    for read in (table.typed, table.numbers, table.dates, lambda n: coding_of(table, n).codes):
        with suppress(DataError):
            assert len(read("x")) == len(cells)


@settings(max_examples=150)
@given(content=st.binary(max_size=40) | st.text('a1,;"\n\r \t', max_size=40).map(str.encode))
def test_any_bytes_give_a_table_or_our_error(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes(content)
    with suppress(DataError):
        table = read_table(path)
        assert len(table.typed_frame(table.columns)) == len(table) > 0
