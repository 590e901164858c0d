"""What a report says is what was done, and what its numbers bear out."""

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.special import expit

import bayeside
from bayeside.core.messages import speaking
from bayeside.report.curves_chart import Panel, curves_chart
from bayeside.report.manuscript import manuscript


@pytest.fixture(scope="module")
def register():
    """Invented. Only `lactate` bears on the outcome."""
    rng, n = np.random.default_rng(0), 600
    frame = pd.DataFrame({f"sign{k}": rng.choice(["no", "yes"], n) for k in range(6)})
    frame["lactate"] = rng.uniform(1, 9, n).round(1)
    frame["triage"] = (frame["lactate"] + rng.normal(0, 2, n)).round(1)
    frame["wave"] = np.repeat(["first", "second"], [400, 200])
    frame["hospital"] = rng.choice(["North", "South", "East"], n)
    return frame.assign(died=(rng.random(n) < expit(frame["lactate"] - 5)).astype(int))


@pytest.fixture(scope="module")
def results(register):
    design = {"split": "wave", "holdout": "second", "site": "hospital", "prevalence": 0.05}
    return bayeside.cohort(register, "died", scores="triage", quick=True, accept=True, **design)


def english(text):
    return text if isinstance(text, str) else text["en"]


def chapter(results, first, last):
    texts = [english(part["text"]) for part in manuscript(results.report)["parts"]]
    return " ".join(texts[texts.index(first) : texts.index(last)])


def test_a_weighted_share_is_not_given_as_that_of_the_events(results, register):
    events = register["died"][400:].sum()
    said = f"{events} had the event. After weighting, the observed risk was 5.0%"
    assert said in str(results.report.verdict)
    assert chapter(results, "Results", "Discussion").count("After weighting") == 2


def test_the_methods_and_the_checklist_tell_the_design(results, register):
    table = next(b for b in results.report.blocks() if getattr(b, "name", "") == "tripod_ai")
    items = table.data.set_index("Item")["This study"]
    design = {"12d": "left out in turn", "13": "cases and controls", "16": "set apart"}
    for item, words in design.items():
        assert words in items[item] and words in chapter(results, "Methods", "Results")
    assert "200 were held out" in items["20"]
    assert f"{register['died'][400:].sum()} events in 200 patients" in items["21"]
    assert items["23"].count("AUC") == 2


def test_noise_is_not_said_to_drive_the_risk(results):
    said = results.report.verdict.drivers[0].text("en")
    assert "lactate" in said.lower() and "sign" not in said.lower()


def test_a_score_to_compare_with_is_no_cause_for_caution(results):
    assert "Not used to predict" not in str(results.report.verdict)


def test_long_tables_are_folded_on_the_page_and_are_results_in_a_paper(results):
    sections = [section for section in results.report.sections if not section.appendix]
    in_sight = {getattr(block, "name", "") for section in sections for block in section.blocks}
    assert not {"odds_ratios", "cohort"} & in_sight
    printed = chapter(results, "Results", "Discussion")
    assert printed.index("The patients, by outcome") < printed.index("Odds ratios, each")


def test_the_axis_of_risk_keeps_its_whole_label():
    points = pd.DataFrame({"value": [1, 2], "risk": [0.2, 0.9], "low": 0.1, "high": 1.0})
    chart = curves_chart([Panel("Lactate", "mmol/L", points)], 0.3, 1.0)
    with speaking("fr"), matplotlib.rc_context({"font.size": 9}):
        chart.draw(figure := Figure(figsize=(chart.width, chart.height)))
        figure.draw_without_rendering()
    boxes = {" ".join(text.get_text().split()): text.get_window_extent() for text in figure.texts}
    assert 0 < boxes["Risque"].x0 < boxes["Risque"].x1 < boxes["100 %"].x0


def test_the_event_is_defined_once_for_all_its_horizons(register):
    followed = register[["lactate", "died"]].assign(days=np.arange(len(register)) % 400 + 1)
    options = {"time": "days", "horizon": [100, 300], "quick": True, "model_only": True}
    results = bayeside.cohort(followed, "died", accept=True, **options)
    assert chapter(results, "Methods", "Results").count("The event is") == 1


def test_a_panel_s_agreement_says_on_which_scale_its_cut_off_is():
    said = str(bayeside.demo("experts").report.verdict)
    assert "becomes 56%" in said and "At a cut-off of 40% on the panel's own scale," in said
