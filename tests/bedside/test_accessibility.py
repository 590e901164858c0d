import pytest
from accessibility import violations
from bedside.kinds import model_of, register

import bayeside
from bayeside.model.format.storage import open_model

BANDS = bayeside.Study(risk_bands=[{"from_percent": 0, "label": "Any", "advice": "Review. " * 20}])


@pytest.mark.parametrize("kind", ["followed", "timeline"])
def test_the_calculator_with_answers_and_with_a_mistake(opened, kind):
    page = opened(open_model(model_of(kind)).with_study(BANDS), language="fr")
    field = page.locator("input[type=text]").first
    for text in ("1", "abc"):
        field.fill(text)
        field.blur()
        assert violations(page) == []


@pytest.mark.parametrize("to", ["card", "score"])
def test_the_printed_pages(opened, to):
    assert violations(opened(open_model(model_of("cohort")).with_study(BANDS), to)) == []


def test_the_report(browser, tmp_path):
    folder = bayeside.cohort(register("cohort", 150), "died", quick=True, jobs=1).save(tmp_path)
    page = browser.new_page(viewport={"width": 360, "height": 640})
    page.goto((folder / "report.html").as_uri())
    page.evaluate("document.querySelectorAll('details').forEach((each) => { each.open = true; })")
    found = violations(page)
    page.close()
    assert found == []
