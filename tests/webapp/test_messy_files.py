"""A messy file takes one round of answers on the screen, and a clean one takes none."""

from pathlib import Path

import pytest

CASES = Path(__file__).parents[1] / "cases"
MESSY = {
    "outcomes/lost.csv": "exit",
    "outcomes/three_spellings.csv": "issue",
    "hindsight/band_above_header.xlsx": None,
    "hindsight/informative_gaps.csv": None,
    "values/french_register.csv": "Issue",
    "values/zero_for_not_measured.csv": None,
    "values/tick_box.csv": None,
    "values/multi_select.csv": None,
    "layouts/redcap_events.csv": None,
    "layouts/two_header_rows.xlsx": None,
}


def reviewed(her, file, outcome):
    her.start("cohort", file)
    names = her.page.locator("#option-outcome option").all_inner_texts()
    outcome = outcome or next(n for n in names if n.lower().endswith(("died", "death")))
    her.choose("#option-outcome", outcome)
    her.press("#continue")


@pytest.mark.parametrize("name", MESSY)
def test_one_round_of_answers_leaves_nothing_open(visiting, name):
    her = visiting(locale="fr" if list(MESSY).index(name) % 2 else "en")
    reviewed(her, CASES / name, MESSY[name])
    for key in her.page.locator("#questions fieldset").evaluate_all("all => all.map(q => q.id)"):
        ticked = her.page.locator(f"#{key} :checked")
        (ticked if ticked.count() else her.page.locator(f"#{key} input").first).click()
        her.settled()
    assert her.page.locator(".question.open, .question.suggested, .problem").count() == 0


@pytest.mark.parametrize(("name", "locale"), [("asah", "fr"), ("burn1000", "en")])
def test_a_public_cohort_needs_no_answer(visiting, data, name, locale):
    her = visiting(locale=locale)
    reviewed(her, data / f"cohorts/{name}.csv", "y")
    assert her.page.locator(".good").count() == 1 and "AUC" in her.build()
