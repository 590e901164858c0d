"""A first round as it is typed. The signs are invented."""

import pandas as pd

from bayeside import Study
from bayeside.evidence.experts.signs import grouped_signs


def test_spellings_of_a_factor_or_a_sign_are_one():
    typed = {
        "sign": ["Unresponsive", "no gag reflex", "unresponsive.", "seizures"],
        "factor": ["Deep coma", "deep coma.", "DEEP COMA", "deep_coma"],
        "expert": ["A", "a", "B", "B"],
    }
    (signs,) = grouped_signs(pd.DataFrame(typed), Study()).factors.values()
    assert [(sign.name, sign.named_by) for sign in signs] == [
        ("Unresponsive", ("A", "B")),
        ("no gag reflex", ("A",)),
        ("seizures", ("B",)),
    ]
