"""A paper's unit is often not the hospital's."""

import numpy as np
import pandas as pd
import pytest
from equation.papers import built

import bayeside
from bayeside.core.questions import OpenQuestions
from bayeside.study import Study

LINE = "variable,coefficient,unit\nintercept,-3,\ncreatinine,0.5,mg/dL"
STEP = "variable,from,coefficient,unit\nintercept,,-3,\ncreatinine,1.2,1.5,mg/dL"
OWN = pd.DataFrame({"creatinine": np.linspace(0.61, 2.03, 40), "died": [0, 0, 0, 1] * 10})


def written(size):
    return OWN.assign(creatinine=OWN.creatinine * size)


@pytest.mark.parametrize("terms", [LINE, STEP])
@pytest.mark.parametrize("size, rows", [(88.42, 40), (88.42, 1), (10, 40)])
def test_values_in_another_unit_get_no_risk(terms, size, rows):
    with pytest.warns(UserWarning, match="not be scored"):
        found = built(terms).model.predict(written(size)[:rows])
    assert found.risk.isna().all() and found.flag.str.contains("unit:creatinine").all()


@pytest.mark.parametrize("terms", [LINE, STEP])
@pytest.mark.parametrize("unit, size", [("µmol/L", 88.42), ("mg/L", 10)])
def test_a_check_asks_for_the_unit_and_then_converts(terms, unit, size):
    model = built(terms).model
    with pytest.raises(OpenQuestions) as raised:
        bayeside.validate(model, written(size))
    (question,) = raised.value.questions
    (choice,) = (each for each in question.choices if unit in each.label.text())
    found = bayeside.validate(model, written(size), study=Study().answered(choice))
    mean = found.summary["outcomes"]["died"]["mean_risk"]
    assert mean == pytest.approx(model.predict(OWN).risk.mean(), abs=1e-3)


def test_a_unit_that_matters_is_asked_for(caplog):
    caplog.set_level("INFO")
    built("variable,coefficient\nintercept,-3\ncreatinine,0.5\nage,0.01")
    assert "'creatinine' has no unit" in caplog.text and "'age' has no unit" not in caplog.text
