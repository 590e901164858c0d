import numpy as np
import pandas as pd
import pytest

from bayeside.core.errors import DataError
from bayeside.structure import Discrete, hill_climb


@pytest.mark.parametrize("dtype", [object, "str", "category"])
def test_spellings_merge_and_blanks_are_gaps(dtype):
    cells = pd.Series(["Yes", "yes ", "YES", "", " ", None, "None"], dtype=dtype)
    data = Discrete.of(pd.DataFrame({"fever": cells}))
    assert data.states == (("None", "yes"),)
    assert data.codes.tolist() == [[1, 1, 1, -1, -1, -1, 0]]


def test_numbers_and_booleans_are_states_in_order():
    flags = pd.array([True, None, False], dtype="boolean")
    data = Discrete.of(pd.DataFrame({"a": [10, 2, np.nan], "b": flags, "c": [1, "1", 1.0]}))
    assert data.states == (("2", "10"), ("False", "True"), ("1",))
    assert data.codes.tolist() == [[1, 0, -1], [1, -1, 0], [0, 0, 0]]


@pytest.mark.parametrize("dtype", [None, "category"])
def test_identifiers_are_set_aside(dtype):
    rows = np.arange(120)
    columns = {
        "number": rows + 1000,
        "code": [f"P{row}" for row in rows],
        "patient_id": rows // 4,
        "Patient": rows // 8,
        "SUBJID": rows // 6,
        "rapid": rows // 10,
        "STEROID": rows % 12,
        "death": rows < 40,
    }
    found = hill_climb(pd.DataFrame(columns, dtype=dtype), "bdeu", tiers={"code": 0})
    assert found.nodes == ("rapid", "STEROID", "death")
    assert found.set_aside == ("number", "code", "patient_id", "Patient", "SUBJID")


@pytest.mark.parametrize("categories", [90, 150])
def test_categories_left_over_from_filtering_are_no_states(categories):
    ward = pd.Categorical.from_codes([7, 3, -1, 7] * 20, [f"W{n}" for n in range(categories)])
    data = Discrete.of(pd.DataFrame({"ward": ward}))
    assert data.states == (("W3", "W7"),)
    assert data.codes[0, :4].tolist() == [1, 0, -1, 1]


def test_a_gap_turned_into_text_is_still_a_gap():
    data = Discrete.of(pd.DataFrame({"a": np.array([1, np.nan, 0]).astype(str)}))
    assert data.codes.tolist() == [[1, -1, 0]]


def test_columns_read_alike_through_the_public_pandas_interface(monkeypatch):
    frame = pd.DataFrame(
        {"a": [1.0, None], "b": ["y", "x"], "c": pd.to_datetime(["2020", None]), 4: [True, False]}
    ).assign(e=pd.Categorical(["x", None]))
    quick = Discrete.of(frame)
    monkeypatch.setattr(pd.DataFrame, "_iter_column_arrays", None, raising=False)
    slow = Discrete.of(frame)
    assert (quick.states, quick.codes.tolist()) == (slow.states, slow.codes.tolist())


def test_measurements_are_refused_together():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"crp": rng.random(200), "age": rng.integers(20, 90, 200)})
    frame["urea"] = [f"{value:.2f}".replace(".", ",") for value in rng.random(200)]
    with pytest.raises(DataError, match=r"(?s)'crp'.*qcut.*'age'.*'urea'"):
        Discrete.of(frame)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Discrete(("a",), (("x", "y"),), np.array([[0, 2]])), "no state"),
        (lambda: Discrete(("a",), (("x", "y"),), np.zeros((3, 1), int)), "one row"),
        (lambda: Discrete.of(pd.DataFrame({"a": []})), "no data"),
        (lambda: Discrete.of(pd.DataFrame([[0, 1]], columns=["a", "a"])), "Two columns"),
        (lambda: Discrete.of([[0, 1]]), "DataFrame"),
        (lambda: Discrete.of(pd.DataFrame({"a": [[0], [1]]})), "'a' holds lists"),
    ],
)
def test_bad_data_is_refused(build, message):
    with pytest.raises(DataError, match=message):
        build()


def test_changing_the_array_later_changes_nothing():
    codes = np.array([[0, 1]], np.int16)
    data = Discrete(("a",), (("x", "y"),), codes)
    codes[:] = 0
    assert data.codes.tolist() == [[0, 1]]
    assert not data.codes.flags.writeable
