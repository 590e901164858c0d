"""The short score: its shape, its search against brute force, its page and its validation."""

import re
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from invented import patients
from lxml import html
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import bayeside
from bayeside.model.points import scorecard
from bayeside.model.score_tables import risk_groups
from bayeside.model.short_score import Candidate, short_score
from bayeside.report import ReportTable


@pytest.fixture(scope="module")
def results():
    return bayeside.cohort(patients(1500, gaps=0.05)[0], "died", quick=True, items=3)


@pytest.mark.parametrize("items", [1, 2, 3, 6])
def test_its_shape(results, items):
    card = scorecard(results.model, items=items)
    assert 1 <= len(card.findings) <= items
    for finding in card.findings:
        assert 2 <= len(finding.bands) <= 3
        assert 0 == min(finding.points) <= finding.not_measured <= max(finding.points) <= 4
        assert all(
            any(float(f"{x:.2g}") == x for x in (cut, 2 * cut)) for cut in finding.column.cuts
        )
    assert 3 <= len(card.table) <= 5
    assert (np.diff(card.table, axis=0) > 0).all()


def test_a_band_of_one_stage_is_named_by_it(tmp_path):
    rng = np.random.default_rng(0)
    stage = rng.integers(1, 4, 900)
    frame = pd.DataFrame({"stage": stage, "weight": rng.normal(70, 9, 900).round(1)})
    frame["died"] = rng.random(900) < expit(1.5 * stage - 4)
    model = bayeside.cohort(frame, "died", quick=True, model_only=True).model
    page = html.parse(model.export("score", tmp_path / "score.html")).getroot().text_content()
    assert "= 2" in page and "2 to <3" not in page


def test_its_groups_hold_in_new_patients(results):
    new, truth = patients(20_000, seed=3, gaps=0.2)
    card = scorecard(results.model, items=4)
    prepared = results.model.prepare(new)
    for risk, true in pd.Series(truth).groupby(card.risks(prepared)).mean().items():
        assert risk == pytest.approx(true, abs=0.06)
    whole = roc_auc_score(new["died"], results.model.predict(new)["risk"])
    assert roc_auc_score(new["died"], card.scores(prepared)) > whole - 0.03


@pytest.mark.parametrize("seed", range(8))
def test_the_search_is_near_the_best_of_all_scores(seed):
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=600)
    states = {n: np.digitize(shared + rng.normal(size=600), [-1, 0, 1]) for n in "abc"}
    log_odds = sum(rng.exponential(size=4).cumsum()[each] for each in states.values())
    candidates = {name: Candidate(each, 4, (0, 0), True) for name, each in states.items()}
    found = short_score(candidates, log_odds, np.full(600, 1 / 600), 2)
    ours = np.corrcoef(sum(found[name][states[name]] for name in found), log_odds)[0, 1]
    lines = [np.array(p) for p in product(range(5), repeat=4) if p[0] == 0 < p[3]]
    lines = [p for p in lines if (np.diff(p) >= 0).all() and len(set(p)) <= 3]
    best = max(
        np.corrcoef(p[states[a]] + q[states[b]], log_odds)[0, 1]
        for a, b in combinations(states, 2)
        for p, q in product(lines, lines)
    )
    assert best - 0.01 <= ours <= best + 1e-9


def test_groups_are_the_best_runs_of_totals():
    totals = np.random.default_rng(0).binomial(9, 0.45, 3000)
    risks = expit(totals - 5.0)

    def entropy(starts):
        means = pd.Series(risks).groupby(np.digitize(totals, starts)).transform("mean")
        return -(risks * np.log(means) + (1 - risks) * np.log(1 - means)).sum()

    roomy = (
        starts
        for starts in combinations(range(1, 10), 4)
        if np.bincount(np.digitize(totals, starts), minlength=5).min() >= 120
    )
    assert tuple(start for start, _ in risk_groups(totals, risks)[1:]) == min(roomy, key=entropy)


def test_points_go_only_in_clinically_possible_directions():
    """In these invented patients, fever and high lactate protect, and middling values harm."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "temperature": rng.normal(37.2, 1.1, 4000).round(1),
            "lactate": rng.lognormal(0.6, 0.5, 4000).round(1),
            "marker": rng.normal(50, 10, 4000).round(),
        }
    )
    score = 37.2 - frame["temperature"] - np.log(frame["lactate"]) - abs(frame["marker"] - 50) / 6
    frame["died"] = rng.random(4000) < expit(score + 1)
    model = bayeside.cohort(frame, "died", event="True", quick=True, model_only=True).model
    found = {each.column.name: each for each in scorecard(model, items=6).findings}
    assert "lactate" not in found
    temperature = found["temperature"]
    assert temperature.points[np.searchsorted(temperature.column.cuts, 37.5, "right")] == 0
    assert np.argmax(found["marker"].points) in (0, len(found["marker"].points) - 1)


def test_the_report_validates_it(results):
    tables = {b.name: b.data for b in results.report.blocks() if isinstance(b, ReportTable)}
    frame, card = patients(1500, gaps=0.05)[0], scorecard(results.model, items=3)
    prepared = results.model.prepare(frame)
    observed = frame["died"].groupby(card.risks(prepared)).mean()
    assert tables["score_groups"]["observed"].tolist() == pytest.approx(observed.tolist())
    assert tables["score"]["input"].nunique() == 3
    apparent = roc_auc_score(frame["died"], card.scores(prepared))
    assert apparent - 0.03 < results.summary["study"]["died"]["score"]["auc"] < apparent + 0.005


def test_the_page_holds_the_score(results, tmp_path, bayeside_command):
    saved, out = results.model.save(tmp_path / "model.json"), tmp_path / "score.html"
    command = "export", saved, "--to", "score", "--out", out, "--language", "fr"
    assert bayeside_command(*command, "--items", 2).code == 0
    page, card = html.fromstring(out.read_text("utf-8")), scorecard(results.model, items=2)
    assert [list(map(int, line.xpath(".//dd/text()"))) for line in page.xpath("//dl")] == [
        [*(points for _, points in each.bands), each.not_measured] for each in card.findings
    ]
    risks = [float(text.split()[0].replace(",", ".")) for text in page.xpath("//td/b/text()")]
    assert risks == pytest.approx([100 * risk for _, risk in card.table])
    assert "de 1 à 15" in bayeside_command(*command, "--items", 0).err


@pytest.mark.parametrize("seed", range(20))
def test_no_group_holds_totals_of_two_risk_bands(seed):
    rng = np.random.default_rng(seed)
    totals = rng.binomial(14, 0.35, 2000)
    risks = expit(0.5 * totals - 3.5)
    starts = np.sort(rng.choice([0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 0.7, 0.9], seed % 7 + 1, False))
    lowest, shown = np.array(risk_groups(totals, risks, starts.tolist())).T
    exact = np.digitize([float(f"{risk:.2g}") for risk in risks], starts)
    assert (np.digitize(shown[np.digitize(totals, lowest[1:])], starts) == exact).all()
    assert 3 <= len(shown) <= max(5, len(set(exact)))


def test_the_page_says_how_often_its_band_is_not_the_models(results, tmp_path):
    bands = bayeside.Study(risk_bands=[{"from_percent": 30}])
    model = bayeside.revise(results.model, study=bands).model
    text = model.export("score", tmp_path / "score.html", items=2).read_text("utf-8")
    said = re.search(r"lower band than the calculator for (\S+)%.*higher one for (\S+)%", text)
    new = patients(4000, seed=3, gaps=0)[0]
    ours = scorecard(model, items=2).risks(model.prepare(new)) >= 0.3
    exact = model.predict(new)["risk"] >= 0.3
    found = [100 * (ours < exact).mean(), 100 * (ours > exact).mean()]
    assert list(map(float, said.groups())) == pytest.approx(found, abs=4)
