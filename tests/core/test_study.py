import itertools

import numpy as np
import pandas as pd
import pytest

from bayeside.study import Study
from bayeside.study.derived import derive, yes_no


def test_a_derived_finding_is_known_exactly_when_the_known_parts_settle_it():
    rows = np.array(list(itertools.product([0, 1, np.nan], repeat=3)))
    frame = pd.DataFrame({name: yes_no(rows[:, n]) for n, name in enumerate("abc")})
    rules = {
        1: {"any": list("abc")},
        2: {"count": list("abc"), "at_least": 2},
        3: {"all": list("abc")},
    }
    for needed, rule in rules.items():
        found = derive(frame, Study(derived={"d": rule}))["d"]
        for row, result in zip(rows, found, strict=True):
            completions = itertools.product(*([0, 1] if np.isnan(x) else [x] for x in row))
            answers = {"yes" if sum(values) >= needed else "no" for values in completions}
            assert result == answers.pop() if len(answers) == 1 else pd.isna(result)


def test_counts_bands_and_given_values():
    qsofa = [{"column": "rate", "at_least": 22}, {"column": "pressure", "at_most": 100}]
    study = Study(
        derived={
            "qsofa": {"count": qsofa},
            "size": {"bands": {"column": "size", "cuts": [20, 50], "upper_inclusive": True}},
        },
        variables={"rate": {"missing_is_informative": True}},
    )
    frame = pd.DataFrame(
        {
            "rate": [22, 21, np.nan, np.nan],
            "pressure": [100, 101, 90, 90],
            "size": [20, 20.5, 50, 51],
            "qsofa": [np.nan, np.nan, np.nan, 2],
        }
    )
    found = derive(frame, study)
    np.testing.assert_array_equal(found["qsofa"], [2, 0, np.nan, 2])
    assert found["size"].tolist() == ["<=20", ">20 to 50", ">20 to 50", ">50"]
    assert found["rate not measured"].tolist() == ["no", "no", "yes", "yes"]
    assert frame["size"].tolist() == [20, 20.5, 50, 51]


def test_a_later_study_keeps_what_it_does_not_mention():
    first = Study(
        variables={"age": {"label": "Age", "unit": "years"}}, derived={"d": {"any": ["a"]}}
    )
    both = first.overlaid(
        Study(variables={"age": {"missing": [999]}}, derived={"d": {"all": ["b"]}})
    )
    assert (both.label("age"), both.variable("age").missing) == ("Age", ("999",))
    assert both.ingredients("d") == {"b"}


def test_a_model_keeps_no_exclusion_since_one_may_name_a_patient():
    study = Study(exclude=[{"where": [{"column": "id", "equals": "P-017"}]}])
    assert "P-017" not in study.for_model().model_dump_json()


@pytest.mark.parametrize(
    ("declarations", "complaint"),
    [
        ({"derived": {"a": {"any": ["b"]}, "b": {"any": ["a"]}}}, "loop"),
        ({"arcs": {"required": [["a", "b"], ["b", "a"]]}}, "cycle"),
        ({"variables": {"a": {"thresholds": [2, 1]}}}, "must increase"),
    ],
)
def test_contradictions_are_refused(declarations, complaint):
    with pytest.raises(ValueError, match=complaint):
        Study(**declarations)
