import numpy as np
import pandas as pd
import pytest
from cohort.followed import followed
from invented import patients

import bayeside
from bayeside import reading
from bayeside.core.errors import DataError
from bayeside.evidence.cohort.analysis import ResamplingPlan, resampling_plan, sampled_rows
from bayeside.evidence.cohort.enrolment import read_enrolment
from bayeside.evidence.cohort.options import CohortOptions
from bayeside.evidence.cohort.recipe import Recipe
from bayeside.fitting.input_network import PRODUCTS_PER_VARIABLE
from bayeside.model import Target
from bayeside.model.explaining import risk_curves
from bayeside.model.format.storage import open_model
from bayeside.study import Study
from bayeside.study.derived import derive, yes_no
from bayeside.workflows.demo import DEMOS


def fitted(frame, study=None, **options):
    study = Study.model_validate(study or {})
    typed = derive(reading.type_frame(frame.drop(columns="died")), study)
    recipe = Recipe((Target("died", tuple(typed)),), study, **options)
    return recipe.fit(typed.assign(died=yes_no(frame["died"].to_numpy(float))))


def test_rounding_error_parts_no_patients_whom_the_tables_tie():
    frame = pd.read_csv(DEMOS / "support2.csv")[:260]
    model = (
        bayeside.RiskClassifier("tables").fit(frame.drop(columns="death"), frame["death"]).model_
    )
    typed = model.prepare(frame)
    typed = typed.mask(np.random.default_rng(0).random(typed.shape) < 0.3)
    # Ranks, and so the AUC, the cut-off and the calibration's groups, would follow that error.
    distinct = np.unique(open_model(model).risks(typed))
    assert len(distinct) > 20 and np.diff(distinct).min() > 1e-13
    idle = [curve.name for curve in risk_curves(open_model(model)) if curve.influence < 1e-9]
    assert len(idle) > 1 and idle == sorted(idle)


def test_a_wrong_method_is_refused():
    with pytest.raises(DataError, match="not 'forest'"):
        Recipe((), Study(), "forest")


def test_tables_are_laplace_counts_at_the_declared_threshold():
    frame = patients(400)[0][["age", "died"]]
    model = fitted(frame, {"variables": {"age": {"thresholds": [65]}}}, method="tables")
    old = frame["died"][frame["age"] >= 65]
    risk = bayeside.load(model).predict(pd.DataFrame({"age": [65, 90]}))["risk"]
    assert risk.tolist() == pytest.approx([(old.sum() + 1) / (len(old) + 2)] * 2)


def test_a_tangled_network_of_tables_stays_cheap():
    rng, columns = np.random.default_rng(0), []
    for number in range(60):
        earlier = [columns[n] for n in rng.choice(number, 3, replace=False)] if number > 8 else []
        columns.append(sum(earlier) / 2.2 + 0.5 * rng.normal(size=8000))
    frame = pd.DataFrame(np.transpose(columns)).add_prefix("lab")
    model = fitted(frame.assign(died=sum(columns[-4:]) > rng.normal(size=8000)), method="tables")
    assert open_model(model).plan().tables.circuit().cost <= 61 * PRODUCTS_PER_VARIABLE
    assert model.network["died"].parents


@pytest.mark.parametrize("method", ["additive", "tables"])
def test_a_short_model_keeps_the_true_predictors_and_no_copy(method):
    frame, rng = patients(3000)[0], np.random.default_rng(1)
    frame["age_again"] = frame["age"] + rng.normal(0, 4, 3000)
    model = fitted(frame, method=method, max_inputs=3)
    assert set(model.inputs) == {"age", "lactate", "confused"}
    assert set(fitted(frame.iloc[:, ::-1], method=method, max_inputs=3).inputs) == set(model.inputs)


def test_a_short_model_keeps_a_required_input():
    model = fitted(patients(500)[0], {"arcs": {"required": [["pressure", "died"]]}}, max_inputs=1)
    assert list(model.inputs) == ["pressure"]


def test_a_short_model_that_keeps_only_a_gap_still_reads_it():
    frame, rng = patients(600)[0], np.random.default_rng(0)
    frame["pressure"] = frame["pressure"].mask(rng.random(600) < 0.1 + 0.7 * frame["died"])
    model = fitted(
        frame, {"variables": {"pressure": {"missing_is_informative": True}}}, max_inputs=1
    )
    assert list(model.inputs) == ["pressure not measured"]
    measured, unmeasured = bayeside.load(model).predict(
        pd.DataFrame({"pressure": [110, None], "age": 60})
    )["risk"]
    assert measured < 0.15 and unmeasured > 0.5


def test_a_small_cohort_gets_the_full_study_and_larger_ones_never_more():
    efforts = [
        resampling_plan(n, n, 40, 1, CohortOptions(), False) for n in (124, 1000, 10**4, 10**6)
    ]
    assert efforts[0] == ResamplingPlan(
        repeats=10, comparator_repeats=3, short_repeats=3, draws=20, bootstraps=1000
    )
    assert efforts[-1] == ResamplingPlan(
        repeats=1, comparator_repeats=1, short_repeats=1, draws=5, bootstraps=20
    )
    assert [e.bootstraps for e in efforts] == sorted((e.bootstraps for e in efforts), reverse=True)
    assert resampling_plan(10**6, 0, 40, 1, CohortOptions(bootstraps=700), False).bootstraps == 700


def test_a_sample_keeps_enough_of_a_rare_outcome():
    outcome = 1.0 * (np.arange(100_000) < 300)
    rows = sampled_rows(outcome, seed=0)
    assert outcome[rows].sum() == 100
    assert len(set(rows)) == len(rows) < 2100


@pytest.mark.parametrize("timed", [False, True])
def test_resamples_learn_the_same_risks_without_intervals(timed):
    frame, _ = followed(300, gaps=0.3)
    frame.loc[:1, "x4"] = "rare"
    said = {"time": "days", "horizon": [500, 900], "censored": ["0"]} if timed else {}
    study = Study.model_validate({"outcomes": {"status": {"event": ["1"], **said}}})
    found = read_enrolment(frame if timed else frame.drop(columns="days"), "status", None, study)
    whole, lean = (recipe.fit(found.frame) for recipe in (found.recipe, found.recipe.for_risks))
    for target in whole.targets:
        risks = (model.risks(found.frame, target.name) for model in (whole, lean))
        np.testing.assert_array_equal(*risks)
