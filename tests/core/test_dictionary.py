"""The clinical dictionary agrees with itself, and with conversions that are common knowledge."""

from collections import defaultdict

import numpy as np
import pytest

from bayeside.study import dictionary


def test_no_name_stands_for_two_entries_and_typical_values_are_possible():
    owners = defaultdict(set)
    for entry in dictionary.entries().values():
        for name in (entry.key, *entry.label.values(), *entry.names):
            owners[dictionary.named(name).key].add(entry.key)
        assert entry.possible[0] <= entry.typical[0] < entry.typical[1] <= entry.possible[1]
        assert all(entry.unit(unit) == unit for unit in entry.units)
    assert {key: others for key, others in owners.items() if len(others) > 1} == {}


@pytest.mark.parametrize(
    ("heading", "value", "new", "converted"),
    [
        ("Créatinine (µmol/l)", 88.42, "mg/dL", 1),
        ("temp_F", 98.6, "°C", 37),
        ("Âge en mois", 18, "years", 1.5),
        ("Glucemia [mg/dl]", 180.16, "mmol/L", 10),
        ("hba1c_mmol_mol", 53, "%", 7),
        ("WBC (/mm3)", 8000, "10^9/L", 8),
    ],
)
def test_a_heading_gives_its_variable_and_unit(heading, value, new, converted):
    entry, unit = dictionary.split_unit(heading)
    assert entry.converted(value, unit, new) == pytest.approx(converted, rel=1e-3)


def test_a_word_within_a_name_or_a_name_alone_is_no_match():
    assert not any(map(dictionary.named, ["stay_in_endemic_area", "death_in_household", "page"]))
    albumin = dictionary.named("Albumine")
    assert albumin.fitting_units(np.array([2.9, 3.4, 4.1])) == ["g/dL"]
    assert albumin.fitting_units(np.array([290.0, 340, 4100])) == []
