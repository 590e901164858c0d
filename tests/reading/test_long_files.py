"""Long files are cut into columns in bulk, and must read as they do row by row."""

import csv
import io

import numpy as np
import pandas as pd
import pytest

from bayeside import reading
from bayeside.core.csv_text import to_csv
from bayeside.core.errors import DataError
from bayeside.reading import delimited, grid
from bayeside.reading.splitting import records, split_columns

ORDINARY = ["", " ", "1", "-2.5", "oui", " décédé", "a text of three words", '"a,b;c"', '""', "1,5"]
ODD = ['5"', '"open', 'a"b,c"', '"x"y', '"two\nlines"', '"say ""no"""', ' "a,b"', "x" * 200, "\0"]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("separator", [";", ",", "\t"])
def test_columns_are_those_of_the_csv_module(separator, ending):
    generator, split = np.random.default_rng(0), 0
    for _ in range(200):
        cells = [*ORDINARY, *(ODD[i] for i in generator.integers(len(ODD), size=2))]
        rows = [[cells[i] for i in row] for row in generator.integers(len(cells), size=(2, 3))]
        text = ending.join(map(separator.join, rows)) + ending * generator.integers(2)
        lines = list(io.StringIO(text, newline=""))
        if columns := split_columns(lines, separator, 3):
            found = [column.decoded(column.codes) for column in columns]
            assert list(map(list, zip(*found, strict=True))) == list(records(lines, separator))
            split += 1
    assert split > 20


@pytest.mark.parametrize("odd", ["7", "1e-3", "+4", "0.12345678901234567", "1.2.3", "-", "1-2"])
def test_decimals_are_read_to_the_last_bit(odd):
    generator = np.random.default_rng(0)
    numbers = generator.normal(size=2000) * 10.0 ** generator.integers(-3, 7, 2000)
    texts = [f"{x:.{i % 8}f}" for i, x in enumerate(numbers)] + ["", ".5", "-5.", "007", odd]
    column, _ = split_columns([f"{text},x\n" for text in texts], ",", 2)
    if odd in ("1.2.3", "-", "1-2"):
        assert column.numbers() is None
    else:
        expected = [float(text or "nan") for text in texts]
        np.testing.assert_array_equal(column.numbers()[column.codes], expected)


@pytest.fixture
def lines(monkeypatch):
    monkeypatch.setattr(grid, "_CELLS_AT_FIRST", 1)
    monkeypatch.setattr(grid, "_CELLS_AT_ONCE", 3 * 600)
    values = np.random.default_rng(0).normal(50, 9, 3000)
    return ["dose,ward,note", *(f'{x:.4f},"W, {i % 3}",' for i, x in enumerate(values))]


def test_odd_rows_among_plain_ones_keep_their_numbers(lines, tmp_path, monkeypatch):
    lines[800], lines[1500], lines[2500] = '1.5,"W, 1","two\nlines"', "", "n/a,W,late"
    (path := tmp_path / "long.csv").write_text("\n".join(lines))

    def read():
        return reading.read_table(path).typed_frame(["dose", "ward", "note"], sentinels=False)

    found = read()
    monkeypatch.setattr(delimited, "split_columns", lambda *_: None)
    pd.testing.assert_frame_equal(found, read())
    assert len(found) == 2999
    assert found.loc[2501, "note"] == "late"


@pytest.mark.parametrize(
    ("line", "code"), [('1,"open,', "reading.open_quote"), ("1,2,3,4", "reading.long_row")]
)
def test_a_late_fault_names_its_row(lines, tmp_path, line, code):
    lines[2222] = line
    (path := tmp_path / "long.csv").write_text("\n".join(lines))
    with pytest.raises(DataError) as raised:
        reading.read_table(path)
    (message,) = raised.value.messages
    assert (message.code, message.place.rows) == (code, (2223,))


@pytest.mark.parametrize("block", [1, 2, 3, 5, 8])
def test_lines_do_not_depend_on_where_a_block_ends(block, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", block)
    data = "a,é\r\n\r\nb\x0c\u2028\rc\n\r\rd".encode()
    first, second = (io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="") for _ in range(2))
    assert [line for part in delimited._blocks_of_lines(first) for line in part] == list(second)


def test_tables_are_written_as_pandas_writes_them():
    table = pd.DataFrame(
        {
            "risk, %": [1 / 3, np.nan, 1e-12, -np.inf],
            "text": ['a "b"', None, "x,y", "two\nlines"],
            "count": pd.array([1, None, -3, 4], "Int64"),
            "yes": [True, False, True, False],
            "day": pd.to_datetime(["2020-01-02", None, "2021-03-04", "2021-03-04"]),
            "level": pd.Categorical(["banana", "b", None, "b"]),
        }
    )
    for part in (table, table[["text"]], table[:0]):
        expected = part.to_csv(index=False, lineterminator="\n", float_format="%.10g")
        assert to_csv(part) == expected
    assert next(csv.reader([to_csv(pd.DataFrame({"a": ["=1,2"]}), header=False)])) == ["'=1,2"]
