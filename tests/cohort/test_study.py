"""The whole job, as users run it."""

import json

import numpy as np
import pandas as pd
import pytest
from invented import patients

import bayeside
from bayeside.model.format import storage
from bayeside.model.format.storage import open_model
from bayeside.report import ReportTable
from bayeside.report.page import report_files

STUDY = {
    "variables": {"shock": {"known": "later"}, "pressure": {"label": "<b>=Pressure"}},
    "derived": {"severe": {"any": [{"column": "lactate", "above": 2.5}]}},
    "cohort": {"comparators": ["logistic"], "repeats": 1, "bootstraps": 10},
}


def register():
    frame, risk = patients(240, gaps=0.1)
    rng = np.random.default_rng(0)
    frame["shock"] = 1 * (rng.random(240) < 0.1 + 0.5 * frame["died"])
    frame["oracle"] = risk.round(3)
    frame["fate"] = frame.pop("died").map({0: "home", 1: "mortuary"}).mask(np.arange(240) < 40)
    return frame


def run(**options):
    study = bayeside.Study.model_validate(STUDY)
    return bayeside.cohort(
        register(),
        ["fate", "severe"],
        event={"fate": "mortuary"},
        study=study,
        scores="oracle",
        **options,
    )


@pytest.fixture(scope="module")
def results():
    return run(subgroups="ward", max_inputs=3)


def tables(results):
    return {b.name: b.data for b in results.report.blocks() if isinstance(b, ReportTable)}


def test_one_run_writes_every_part_of_the_study(results, tmp_path):
    results.save(tmp_path)
    parts = {
        "comparators",
        "short_models",
        "subgroups",
        "robustness",
        "instability",
    }
    parts |= {f"{part}_severe" for part in parts} | {"implicative_graph", "cohesive_tree"}
    assert parts <= {path.stem for path in (tmp_path / "figures").glob("*.svg")}
    parts |= {
        "cohort",
        "flow",
        "sample_size",
        "optimism",
        "effects",
        "card",
        "rules",
        "arc_support",
    }
    parts |= {"critical_paths", "transition_variables", "chosen_inputs", "tripod_ai"}
    assert parts <= {path.stem for path in (tmp_path / "tables").glob("*.csv")}
    assert "<b>=Pressure" not in (tmp_path / "report.html").read_text("utf-8")
    found = json.loads((tmp_path / "results.json").read_text("utf-8"))["study"]["fate"]
    assert set(found["comparators"]) == {"tables", "logistic"}
    assert found["card"]["auc"] == pytest.approx(results.performance["fate"]["auc"].value, abs=0.05)
    assert found["short_models"]["3"]["auc"] == pytest.approx(
        results.performance["fate"]["auc"].value, abs=1e-5
    )
    assert {"risk", "risk_severe"} <= set(bayeside.load(tmp_path).predict(register()))


def test_each_outcome_is_scored_where_it_is_known(results):
    frame, flow = register(), results.summary["flow"]
    assert results.performance["fate"].n == 200
    assert results.performance["severe"].n == frame["lactate"].count()
    assert flow["without_outcome"] == (frame["fate"].isna() & frame["lactate"].isna()).sum() > 0
    assert "lactate" not in open_model(results.model).target("severe").evidence
    assert not {"shock", "oracle", "fate", "severe"} & set(results.model.inputs)
    assert len(results.model.inputs) == 3


def test_an_outcome_is_not_split_by_its_own_ingredient():
    study = bayeside.Study.model_validate({"derived": STUDY["derived"]})
    asked = {"subgroups": ["lactate", "ward"], "study": study, "quick": True}
    found = tables(bayeside.cohort(patients(200)[0], ["died", "severe"], **asked))
    assert set(found["subgroups"]["variable"]) == {"lactate", "ward"}
    assert set(found["subgroups_severe"]["variable"]) == {"ward"}


def test_the_verdict_names_the_event_and_what_to_beware_of(results):
    said = str(results.report.verdict)
    assert "The event is “mortuary” in the column “fate”, as against “home”." in said
    assert "Riley's criteria ask for" in said
    assert "Not used to predict: shock." in said
    assert "clearly beaten by: oracle (score)" in said


def test_an_input_that_nearly_gives_the_outcome_away_is_named():
    frame = patients(300)[0]
    frame["final"] = 2.2 * frame["died"] + np.random.default_rng(1).normal(size=300)
    assert "the outcome: final (AUC 0.9" in str(bayeside.cohort(frame, "died", quick=True))


def test_heavy_missingness_is_named_or_dropped():
    frame = patients(200)[0]
    frame.loc[:99, "pressure"] = np.nan
    kept = bayeside.cohort(frame, "died", quick=True)
    assert "Often missing: pressure (50%)" in str(kept.report.verdict)
    dropped = bayeside.cohort(frame, "died", quick=True, max_missing=0.3, method="tables")
    assert "pressure" not in dropped.model.network
    assert "over 30%" in dropped.summary["set_aside"]["pressure"]


def test_no_table_holds_a_patients_risk_or_an_extreme_value(results):
    numbers = np.concatenate(
        [t.select_dtypes("number").to_numpy(float).ravel() for t in tables(results).values()]
    )
    risks = results.model.predict(register())["risk"].drop_duplicates(keep=False)
    assert not np.isin(risks.round(9), numbers.round(9)).any()
    described = (
        tables(results)["cohort"].set_index("variable").loc["pressure"].filter(regex="q1|median|q3")
    )
    assert described.between(*register()["pressure"].quantile([0.05, 0.95])).all()


def test_quick_builds_the_same_model_and_says_what_it_skipped(results):
    quick = run(subgroups="ward", max_inputs=3, quick=True)
    whole, brief = (json.loads(storage.dumps(open_model(each.model))) for each in (results, quick))
    assert whole == brief
    assert "optimism" not in tables(quick) and "short_models" in tables(quick)
    assert any(
        "quick run" in str(text) for b in quick.report.blocks() for text in getattr(b, "items", ())
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_inputs": 0}, "max_inputs should be greater than or equal to 1, not 0"),
        ({"max_missing": 30}, "max_missing should be less than 1"),
        ({"method": "forest"}, "method should be 'additive' or 'tables'"),
        ({"scores": "lactat"}, "no column 'lactat' to use as a --score.*lactate"),
        ({"scores": "ward"}, "list its `levels` from best to worst"),
        ({"subgroups": "died"}, "cannot be a --subgroup"),
    ],
)
def test_a_wrong_option_is_explained(options, message):
    with pytest.raises(bayeside.DataError, match=message):
        bayeside.cohort(patients(100)[0], "died", quick=True, **options)


def test_a_count_is_refused_as_an_outcome():
    study = bayeside.Study.model_validate({"derived": {"signs": {"count": ["confused", "died"]}}})
    with pytest.raises(bayeside.DataError, match="'signs' is not yes or no"):
        bayeside.cohort(patients(100)[0], "signs", study=study)


def test_a_study_of_noise_with_one_input_claims_nothing():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"coin": rng.integers(2, size=60), "y": np.arange(60) % 2})
    for method in ("additive", "tables"):
        found = bayeside.cohort(frame, "y", method=method, comparators=[], repeats=1, bootstraps=5)
        assert "do not show that the model does better than chance" in str(found)


def test_every_real_cohort_runs(data):
    for path in sorted((data / "cohorts").glob("*.csv")):
        found = bayeside.cohort(pd.read_csv(path, nrows=600), "y", quick=True)
        assert found.performance["y"]["auc"].low > 0.55, path.name


@pytest.mark.parametrize("method", ["additive", "tables"])
def test_an_outcome_left_with_no_input_gets_its_prevalence(method):
    study = bayeside.Study.model_validate(
        {"derived": STUDY["derived"], "arcs": {"required": [["lactate", "died"]]}}
    )
    frame, brief = patients(200)[0], {"comparators": [], "repeats": 1, "bootstraps": 3}
    found = bayeside.cohort(
        frame, ["died", "severe"], study=study, method=method, max_inputs=1, **brief
    )
    assert open_model(found.model).target("severe").evidence == ()
    risks = found.model.predict(frame)["risk_severe"]
    assert risks.to_numpy() == pytest.approx((frame["lactate"] > 2.5).mean(), abs=0.02)
    assert "What to beware of" in report_files(found.report)["report.html"]
