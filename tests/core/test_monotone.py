from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import LinearConstraint, minimize
from scipy.special import expit

import bayeside
from bayeside import RiskClassifier, Study, reading
from bayeside.core.logistic import fit_logistic, nearest_feasible
from bayeside.core.messages import Place
from bayeside.evidence.cohort.enrolment import read_enrolment
from bayeside.evidence.cohort.recipe import Recipe
from bayeside.fitting.directions import direction_questions
from bayeside.model import Target
from bayeside.model.format.storage import open_model
from bayeside.model.points import scorecard
from bayeside.study.derived import yes_no
from bayeside.workflows.review import rehearse

DEMOS = Path(bayeside.__file__).parent / "workflows/demos"
STAGES = ["none", "local", "spread"]
BOUND = Study(
    variables={
        "lactate": {"monotone": "increasing"},
        "albumin": {"monotone": "decreasing"},
        "stage": {"monotone": "increasing", "levels": STAGES},
        "shock": {"monotone": "increasing"},
    }
)


def contrary(n, seed=0):
    """Invented patients in whom every effect but that of age runs the unusual way somewhere."""
    rng = np.random.default_rng(seed)
    age, lactate, albumin = rng.normal(size=(3, n))
    stage, shock = rng.integers(0, 3, n), rng.random(n) < 0.3
    log_odds = age + lactate - 0.6 * lactate**2 + 0.5 * albumin - shock
    log_odds += np.array([-1, 0.8, 0])[stage]
    return pd.DataFrame(
        {
            "age": (60 + 10 * age).round(),
            "lactate": np.exp(0.7 + 0.5 * lactate).round(2),
            "albumin": (3.2 + 0.5 * albumin).round(2),
            "stage": np.array(STAGES)[stage],
            "shock": np.where(shock, "yes", "no"),
            "died": (rng.random(n) < expit(log_odds)).astype(int),
        }
    )


def fitted(frame, study, **options):
    study = study.overlaid(Study(outcomes={"died": {}}))
    classifier = RiskClassifier(study=study, **options)
    return classifier.fit(frame.drop(columns="died"), frame["died"]).model_


def worst_reversal(model):
    """The largest fall in risk, as each bound input worsens and the others stay."""
    patient = {"age": 60, "lactate": 2.0, "albumin": 3.0, "stage": "none", "shock": "no"}
    paths = {
        "lactate": np.linspace(0.1, 20, 200),
        "albumin": np.linspace(6, 1, 200),
        "stage": STAGES,
        "shock": ["no", "yes"],
    }
    frames = (pd.DataFrame(patient | {name: path}) for name, path in paths.items())
    return max(-np.diff(open_model(model).risks(frame)).min() for frame in frames)


def card_obeys(model):
    study = open_model(model).study
    signs = {"increasing": 1, "decreasing": -1, None: 0}
    return all(
        (signs[study.variable(finding.column.name).monotone] * np.diff(finding.points) >= 0).all()
        for finding in scorecard(model).findings
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_constrained_fit_equals_a_general_optimiser(seed):
    rng = np.random.default_rng(seed)
    design, constraints = rng.normal(size=(200, 6)), rng.normal(size=(4, 6))
    y = (rng.random(200) < expit(design @ rng.normal(size=6))).astype(float)
    found = fit_logistic(design, y, precision=1.0, constraints=constraints).coefficients

    def loss(b):
        return np.logaddexp(0, design @ b).sum() - y @ design @ b + b @ b / 2

    limits = LinearConstraint(constraints, 0)
    expected = minimize(loss, np.zeros(6), method="SLSQP", constraints=limits, tol=1e-11).x
    assert found == pytest.approx(expected, abs=1e-4)


def test_the_nearest_ordered_point_pools_its_violators():
    found = nearest_feasible(np.array([1.0, 5, 2, 7]), np.eye(4), np.diff(np.eye(4), axis=0))
    assert found == pytest.approx([1, 3.5, 3.5, 7])


@pytest.mark.parametrize(("n", "seed"), [(80, 1), (400, 2), (3000, 3)])
def test_risks_and_card_obey_and_the_mean_risk_is_kept(n, seed):
    frame = contrary(n, seed)
    assert worst_reversal(fitted(frame, Study())) > 0.01
    model = fitted(frame, BOUND)
    assert worst_reversal(model) < 1e-9 and card_obeys(model)
    risks = model.predict(frame)["risk"]
    assert risks.mean() == pytest.approx(frame["died"].mean(), abs=0.01)
    assert risks.corr(frame["lactate"]) > 0.1


def test_updates_obey_too():
    model = fitted(contrary(150), BOUND)
    for seed in (1, 2):
        batch = contrary(1000, seed)
        model = model.update(batch, outcome="died")
        assert worst_reversal(model) < 1e-9 and card_obeys(model)
        assert model.predict(batch)["risk"].mean() == pytest.approx(batch["died"].mean(), abs=0.03)


def test_the_card_obeys_even_where_the_risks_that_it_follows_do_not():
    study = Study(variables={"stage": {"levels": STAGES}})
    model = open_model(fitted(contrary(1000), study)).with_study(BOUND)
    assert worst_reversal(bayeside.load(model)) > 0.01 and card_obeys(model)
    points = {finding.column.name: finding.points for finding in scorecard(model).findings}
    assert points["stage"][0] < points["stage"][1] == points["stage"][2]


def test_a_timeline_binds_every_summary():
    study = reading.load_study(DEMOS / "pbcseq.toml")
    study = study.overlaid(Study(variables={"bili": {"monotone": "decreasing"}}))
    layout = {"id": "id", "time": "day", "end": "futime", "slice": 365, "horizon": 1825}
    results = bayeside.timeline(DEMOS / "pbcseq.csv", "status", study=study, quick=True, **layout)
    model = open_model(results.model)
    node = model.network[model.target().name]
    own = [e for name, e in zip(node.parents, node.effects, strict=True) if name.startswith("bili")]
    assert len(own) > 1 and max(np.diff(effect).max() for effect in own) < 1e-9


def test_the_card_of_the_demonstration_makes_clinical_sense():
    study = reading.load_study(DEMOS / "support2.toml")
    enrolment = read_enrolment(DEMOS / "support2.csv", "death", None, study)
    model = enrolment.recipe.fit(enrolment.frame)
    points = {finding.column.name: finding.points for finding in scorecard(model).findings}
    assert card_obeys(model)
    assert points["ca"][0] < points["ca"][1] <= points["ca"][2]
    assert study.variable("num.co").monotone == "increasing"


def test_categories_in_no_order_are_refused_and_tables_carry_a_caution():
    with pytest.raises(bayeside.DataError, match="in which order"):
        fitted(contrary(100), Study(variables={"stage": {"monotone": "increasing"}}))
    cautions = open_model(fitted(contrary(100), BOUND, method="tables")).cautions
    assert [caution.code for caution in cautions] == ["model.monotone_tables"]


def asked(frame, study, event="yes"):
    typed = reading.type_frame(frame.drop(columns="died"), study)
    target = Target("died", tuple(typed), event)
    typed["died"] = yes_no(frame["died"].to_numpy(float))
    return direction_questions(typed, target, study, partial(Place, "ward.csv")), typed, target


@pytest.mark.parametrize("n", [1500, 70_000])
def test_an_unusual_direction_is_asked_about_once_and_its_choice_binds_it(n):
    frame, study = contrary(n), Study(variables={"stage": {"levels": STAGES, "worse": "high"}})
    questions, typed, target = asked(frame, study)
    assert [q.message.place.column for q in questions] == list(frame)[1:-1]
    assert not any(question.blocks for question in questions)
    assert "lower risk at spread than at local" in questions[2].text()
    study = study.answered(*(question.choices[0] for question in questions))
    assert asked(frame, study)[0] == []
    assert worst_reversal(bayeside.load(Recipe((target,), study).fit(typed[:1500]))) < 1e-9


def test_the_review_offers_the_binding_beside_its_column_and_blocks_nothing():
    frame = contrary(1500)[["age", "albumin", "died"]].rename(columns={"albumin": "Albumine"})

    def offers(study):
        found = bayeside.review(frame, "died", study=study)
        assert not found.questions
        return [each for each in found.assumptions if each.code.startswith("fitting.direction")]

    (offer,) = offers(Study())
    assert offer.message.place.column == "Albumine" and "'Albumine'" in offer.text()
    assert offer.choices[0].patch == {"variables": {"Albumine": {"monotone": "decreasing"}}}
    assert not offers(Study().answered(*offer.choices))
    assert offer in rehearse(lambda: bayeside.cohort(frame, "died")).assumptions


def test_nothing_is_asked_where_the_values_do_not_fit_or_the_event_is_good():
    frame = contrary(1500)[["age", "albumin", "died"]]
    assert len(asked(frame, Study())[0]) == 1
    assert asked(frame.assign(albumin=frame["albumin"] - 1000), Study())[0] == []
    assert asked(frame, Study(), event="guéri")[0] == []
