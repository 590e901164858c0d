"""What holds for the report of every kind of evidence: French, order, print and manuscript."""

import base64
import json
import re
import subprocess
from unicodedata import normalize

import pandas as pd
import pytest
from lxml import html

import bayeside
from bayeside import Study
from bayeside.report import Figure
from bayeside.report.manuscript import manuscript
from bayeside.report.page import report_files
from bayeside.report.redrawing import redrawn
from bayeside.workflows.demo import demo_inputs
from tests.invented import patients

KINDS = ["cohort", "follow-up", "sites", "literature", "experts", "timeline"]
# No French sentence has these, and hardly an English one lacks them all.
ENGLISH = re.compile(r"\b(the|and|with|of|to|is|for|from|risk|than|each|yes|not)\b(?![^«]*»)", re.I)


def update():
    """A second batch, so that the record is a series."""
    file, study, _ = demo_inputs("cohort")
    register, once = pd.read_csv(file), {"quick": True, "accept": True}
    first = bayeside.cohort(register[:300], "death", study=study, comparators=[], **once).model
    return bayeside.update(first.update(register[300:400]), register[400:600], **once)


def combination():
    panel, studies = (bayeside.demo(kind).model for kind in ("experts", "literature"))
    return bayeside.combine(panel, studies, outcome="death")


def validation():
    """With follow-up, another model, a score and subgroups."""
    file, study, options = demo_inputs("follow-up")
    register = pd.read_csv(file)
    new = register["id"] % 2 == 0
    model = bayeside.cohort(register[~new], study=study, quick=True, jobs=1, **options).model
    compared = {"against": bayeside.revise(model, max_inputs=2).model, "score": "bili"}
    return bayeside.validate(model, register[new], study=study, subgroup="sex", **compared)


def equation():
    terms = {"variable": ["intercept", "age", "lactate"], "coefficient": [-5.5, 0.05, 0.5]}
    study = Study(outcomes={"died": {"label": {"en": "Death", "fr": "Décès"}}})
    return bayeside.equation(pd.DataFrame(terms), "died", cohort=patients(200)[0], study=study)


def revision():
    return bayeside.revise(
        validation().model, max_inputs=3, study=Study(variables={"bili": {"range": [0, 60.5]}})
    )


MADE = {make.__name__: make for make in (validation, equation, revision, update, combination)}


@pytest.fixture(scope="module", params=[*KINDS, *MADE])
def report(request):
    if request.param in MADE:
        return MADE[request.param]().report
    return bayeside.demo(request.param, quick=True, jobs=1).report


@pytest.fixture(scope="module")
def french(report):
    return report_files(report, language="fr")


def test_nothing_is_left_in_english(french):
    page = html.fromstring(french["report.html"])
    texts = page.xpath("//body//text()[not(parent::script)] | //@alt")
    for name, picture in french.items():
        if name.endswith(".svg"):
            texts += html.fromstring(picture).xpath("//text//text()")
    assert page.get("lang") == "fr"
    assert [text for text in texts if ENGLISH.search(text)] == []
    assert [text for text in texts if re.search(r"(?<![\d.])\d+\.\d+(?![\d.])|\d%", text)] == []


def test_it_opens_on_the_summary_and_numbers_what_it_shows(french):
    page = html.fromstring(french["report.html"])
    opening = set(page.xpath("//section[@class='verdict']/div/@class"))
    assert {"scope", "findings", "drivers", "advice"} <= opening
    for kind in ("Figure", "Tableau"):
        captions = page.xpath(f"//figcaption/strong[starts-with(., '{kind}')]/text()")
        assert captions == [f"{kind}\xa0{number + 1}." for number in range(len(captions))]
    assert len(page.xpath("//figure")) == len(page.xpath("//figcaption/strong"))
    assert not re.search("MMHC|BDeu|DTW", " ".join(page.xpath("//main/section//text()")))
    assert {"tables/coefficients.csv", "tables/equation.csv"} & french.keys()


def test_every_figure_for_a_clinician_can_go_in_the_manuscript(report):
    blocks = (b for s in report.sections if s.role or not s.appendix for b in s.blocks)
    assert [b.name for b in blocks if isinstance(b, Figure) and not b.drawing.recipe] == []


def test_its_figures_can_be_drawn_again_from_what_is_saved(report):
    parts = json.loads(json.dumps(manuscript(report)))["parts"]
    recipes = {part["recipe"][0]: part["recipe"] for part in parts if part["kind"] == "figure"}
    assert all(b"<svg" in redrawn(*recipe).render("svg") for recipe in recipes.values())


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_it_prints(french, browser, tmp_path, paper):
    page, pdf = browser.new_page(), tmp_path / "report.pdf"
    page.set_content(french["report.html"])
    page.pdf(path=pdf, format=paper)
    page.close()
    sheets = subprocess.check_output(["pdftotext", "-layout", pdf, "-"], text=True).split("\f")[:-1]
    sheets = ["".join(normalize("NFKC", sheet).split()) for sheet in sheets]
    source = html.fromstring(french["report.html"])
    headings = {"".join(text.split()) for text in source.xpath("//h2/text() | //h3/text()")}
    for number, sheet in enumerate(sheets, start=1):
        body = sheet.removesuffix(f"{number}/{len(sheets)}")
        assert body and not any(map(body.endswith, headings)), number
    # A table's last column reaches the paper, and a picture is whole on its caption's sheet.
    for heading in source.xpath("//th[last()]"):
        assert all(word in "".join(sheets) for word in heading.text_content().split())
    for figure in source.xpath("//figure[contains(@class, 'picture')]"):
        name = "".join(figure.find(".//strong").text.split())
        sheet = next(sheet for sheet in sheets if name in sheet)
        drawn = html.fromstring(_picture(figure)).xpath(
            "//text[contains(@transform, '(-0 ')]/text()"
        )
        assert [
            word for text in drawn for word in normalize("NFKC", text).split() if word not in sheet
        ] == [], name


def _picture(figure):
    return base64.b64decode(figure.find(".//img").get("src").partition(",")[2])
