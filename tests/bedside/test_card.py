import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from bedside.kinds import AWKWARD, KINDS, model_of
from sklearn.linear_model import LogisticRegression

import bayeside
from bayeside.bedside.card_layout import PAGE_HEIGHT
from bayeside.core.errors import LimitError
from bayeside.model import RiskModel, Source, Target
from bayeside.model.card_points import MOST_LINES
from bayeside.model.format.storage import open_model
from bayeside.model.invented import approximation_errors, invent, with_gaps
from bayeside.model.points import scorecard
from bayeside.model.score_tables import MOST_ENTRIES
from bayeside.network import AdditiveNode, Gaussian, Network, TableNode, Term
from bayeside.study import BINARY, Column


def independent_findings(log_odds_ratios, frequencies=0.3, intercept=-2.0, study=None):
    names = [f"x{number}" for number in range(len(log_odds_ratios))]
    shares = zip(names, np.broadcast_to(frequencies, len(names)), strict=True)
    roots = [TableNode(name, BINARY, (), [1 - p, p], fixed=True) for name, p in shares]
    weights = np.array([intercept, *log_odds_ratios])
    terms = tuple(Term(name, np.array([[0.0], [1.0]])) for name in names)
    node = AdditiveNode("y", BINARY, terms, weights, (Gaussian(weights, np.eye(len(weights))),))
    columns, target = tuple(Column(name, BINARY) for name in names), Target("y", tuple(names))
    parts = columns, Network((*roots, node)), (target,), (Source("literature", 3),)
    return bayeside.load(RiskModel(study or bayeside.Study(), *parts))


def test_points_are_in_proportion_to_known_log_odds_ratios():
    card = scorecard(independent_findings([0.6, 1.2, -1.8, 0.0]))
    points = {finding.column.name: finding.points for finding in card.findings}
    step = points["x0"][1]
    assert points == {"x0": (0, step), "x1": (0, 2 * step), "x2": (3 * step, 0)}
    assert card.left_out == ("x3",)
    everything = pd.DataFrame({"x0": ["yes"], "x1": ["yes"], "x2": ["no"]})
    assert card.risks(everything)[0] == pytest.approx(1 / (1 + np.exp(0.2)), abs=0.02)


def test_a_very_rare_finding_still_gets_its_points():
    card = scorecard(independent_findings([1.0, 3.0], [0.3, 1e-5]))
    points = {finding.column.name: finding.points[1] for finding in card.findings}
    assert points["x1"] == pytest.approx(3 * points["x0"], abs=1)


def test_a_model_that_tells_nothing_gives_the_overall_risk():
    card = scorecard(independent_findings([0.0, 0.0], intercept=0.0))
    assert not card.findings and card.risks(pd.DataFrame(index=[0]))[0] == 0.5


def test_a_long_model_keeps_its_strongest_findings():
    card = scorecard(independent_findings([0.1] * 30 + [1.5] * 5, intercept=-4))
    kept = [finding.column.name for finding in card.findings]
    assert len(kept) <= MOST_LINES and set(kept[:5]) == {f"x{n}" for n in range(30, 35)}


@pytest.mark.parametrize("kind", KINDS)
def test_the_card_follows_the_model(kind):
    model = model_of(kind)
    card = scorecard(model)
    assert card == scorecard(replace(open_model(model), network=Network(model.network.nodes[::-1])))
    assert len(card.table) <= MOST_ENTRIES and (np.diff(card.table, axis=0) >= 0).all()
    nobody = pd.DataFrame(index=[0])
    errors = np.array(
        [stray.mean for stray in approximation_errors(open_model(model), None, card.risks)]
    )
    without_card = [
        stray.mean
        for stray in approximation_errors(
            open_model(model), None, lambda _: open_model(model).risks(nobody)
        )
    ]
    assert (errors < np.array(without_card) / 2).all()
    assert errors.max() < 0.04 + (best_sum_strays(model) if kind == "tables" else 0)
    assert card.risks(nobody) == pytest.approx(open_model(model).risks(nobody), abs=0.05)


def best_sum_strays(model):
    """A table has interactions. This is how far they leave scikit-learn's best sum of effects."""
    patients = invent(open_model(model), None, 2000, seed=5)
    risks, design = (
        open_model(model).risks(patients),
        pd.get_dummies(patients.astype(str)).to_numpy(float),
    )
    events, weights = np.repeat([1, 0], len(risks)), np.concatenate([risks, 1 - risks])
    fitted = LogisticRegression(C=1e4).fit(np.vstack([design, design]), events, weights)
    return np.abs(fitted.predict_proba(design)[:, 1] - risks).mean()


def test_a_tables_card_is_nearly_as_close_as_any_sum_can_be():
    model = model_of("tables")
    complete, _ = approximation_errors(open_model(model), None, scorecard(model).risks)
    assert complete.mean < best_sum_strays(model) + 0.01


def test_many_gaps_do_not_pile_up_rounding_errors():
    model, nobody = independent_findings([0.5] * 14 + [3.0], 0.1), pd.DataFrame(index=[0])
    assert scorecard(model).risks(nobody) == pytest.approx(
        open_model(model).risks(nobody), abs=0.05
    )


def test_a_rough_card_says_so_and_a_misleading_one_is_not_issued(opened, tmp_path):
    def spread_over(count):
        return independent_findings([0.6] * count, 0.5, intercept=-0.3 * count)

    assert "rough guide only" not in opened(spread_over(12), "card").inner_text("main")
    assert "rough guide only" in opened(spread_over(18), "card").inner_text(".cautions")
    with pytest.raises(LimitError, match=r"would mislead.*--max-inputs"):
        spread_over(60).export("card", tmp_path / "card.html")
    assert not (tmp_path / "card.html").exists()


def test_reading_the_printed_card_gives_the_scored_risks(opened):
    model = model_of("cohort")
    page, patients = opened(model, "card"), with_gaps(invent(open_model(model), None, 50, seed=9))
    totals = np.zeros(len(patients), int)
    for line in page.locator(".findings tbody tr").all():
        values, points = (
            patients[line.locator("th").inner_text().splitlines()[0]],
            line.locator("b").all_inner_texts(),
        )
        totals += values.isna() * int(points[-1])
        for label, worth in zip(line.locator("td small").all_inner_texts(), points, strict=False):
            if values.dtype == "category":
                totals += (values == label.lower()) * int(worth)
                continue
            ends = [float(end) for end in re.findall(r"[\d.]+", label)]
            ends = {"<": [-np.inf, *ends], "≥": [*ends, np.inf]}.get(label[0], ends)
            totals += values.between(*ends, inclusive="left") * int(worth)
    runs, risks = (page.locator(f".risks tr:nth-child({n}) td").all_inner_texts() for n in (1, 2))
    table = {
        total: float(risk.strip("≤≥%")) / 100
        for run, risk in zip(runs, risks, strict=True)
        for total in range(int(run.split("–")[0]), int(run.split("–")[-1]) + 1)
    }
    assert [table[total] for total in totals] == pytest.approx(scorecard(model).risks(patients))


@pytest.mark.parametrize("words", [1, 8, 20])
def test_the_card_prints_on_one_page(opened, words):
    labels = {f"x{number}": {"label": "Œdème " * words} for number in range(40)}
    study = bayeside.Study(variables=labels, population="Adultes hospitalisés. " * words)
    page = opened(
        independent_findings([0.8] * 15 + [0.1] * 25, intercept=-5, study=study),
        "card",
        language="fr",
    )
    assert re.search(r"La fiche garde les \d+ .* 40", page.inner_text("main"))
    for paper in ("A4", "Letter"):
        assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format=paper))) == 1


@pytest.mark.parametrize("language", ["en", "fr"])
@pytest.mark.parametrize("kind", ["cohort", "experts", "literature", "derived"])
def test_the_type_is_nearly_as_large_as_the_page_allows(opened, kind, language):
    page = opened(model_of(kind), "card", language=language)
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="Letter"))) == 1
    points = 0.75 * page.locator("main").bounding_box()["height"]
    assert page.get_attribute("main", "class") == "size-120" or points > 0.85 * PAGE_HEIGHT


@pytest.mark.parametrize("to", ["card", "score"])
def test_a_panels_card_gives_its_cutoff_and_cautions(opened, to):
    model = open_model(model_of("experts"))
    model = replace(model, targets=(replace(model.target(), cutoff=0.6),))
    page = opened(model, to)
    assert "a panel's opinion" in page.inner_text(".cautions")
    total = int(re.search(r"60%\. A total of (\d+) or more", page.inner_text(".cutoff"))[1])
    card = scorecard(model, items=6 if to == "score" else None)
    patients = with_gaps(invent(model, None, 300, seed=1))
    assert ((card.scores(patients) >= total) == (card.risks(patients) >= 0.6)).all()


def test_labels_stay_text(opened):
    page = opened(model_of("awkward"), "card")
    assert all(label in page.inner_text("main") for label in (*AWKWARD[:4], AWKWARD[5]))
    assert page.locator("script").count() == 0
