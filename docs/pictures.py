"""Take the pictures of the walk through the app: `python docs/pictures.py`.

It drives the real app in Chromium, on invented patients, once in each language.
"""

import io
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from PIL import Image
from playwright.sync_api import Browser, Page, sync_playwright

import bayeside

DOCS = Path(__file__).parent
sys.path.insert(0, str(DOCS.parent / "tests"))

from webapp.driving import Person, Server  # noqa: E402

WIDTH, PHONE = 1180, {"width": 390, "height": 760}
# What the register and its owner say in French.
FRENCH = {
    "Age": "Âge",
    "Sex": "Sexe",
    "Respiratory rate": "Fréquence respiratoire",
    "Systolic BP": "PAS",
    "Outcome": "Issue",
    "female": "femme",
    "male": "homme",
    "yes": "oui",
    "no": "non",
    "Died": "Décédé",
    "Recovered": "Guéri",
    "Transferred": "Transféré",
    "Intubated": "Intubé",
    "years": "ans",
    "Death": "Décès",
    "pneumonia": "pneumonies",
    "Death from pneumonia": "Décès par pneumonie",
    "Invented adults. Never use this for a real patient.": "Adultes fictifs. Ne l’utilisez jamais "
    "pour un vrai patient.",
}


def register() -> pd.DataFrame:
    """The invented hospitals' patients, with a few transfers, and a column known too late."""
    demo = Path(bayeside.__file__).parent / "workflows" / "demos" / "invented_hospitals.csv"
    frame, rng = pd.read_csv(demo)[:900], np.random.default_rng(0)
    died = frame["died"] == "yes"
    names = {"age": "Age", "sex": "Sex", "respiratory_rate": "Respiratory rate", "spo2": "SpO2"}
    names |= {"systolic": "Systolic BP", "lactate": "Lactate", "confusion": "Confusion"}
    frame = frame[list(names)].rename(columns=names)
    frame["Intubated"] = np.where(rng.random(900) < np.where(died, 0.6, 0.05), "yes", "no")
    frame["Outcome"] = np.where(died, "Died", "Recovered")
    frame.loc[rng.choice(900, 12, replace=False), "Outcome"] = "Transferred"
    return frame


def walk(browser: Browser, scratch: Path, language: str) -> None:
    words = FRENCH if language == "fr" else {}

    def say(text: str) -> str:
        return words.get(text, text)

    def picture(name: str, page: Page, last: str, first: str | None = None) -> None:
        """From the top of `first`, or of the page, down to the foot of `last`."""
        page.evaluate("document.activeElement.blur(); scrollTo(0, 0)")
        top = page.locator(first).first.bounding_box()["y"] - 12 if first else 0
        foot = page.locator(last).first.bounding_box()
        clip = {"x": 0, "y": top, "width": page.viewport_size["width"]}
        clip["height"] = foot["y"] + foot["height"] + 12 - top
        shot = Image.open(io.BytesIO(page.screenshot(clip=clip))).convert("RGB")
        small = shot.quantize(64, Image.Quantize.MAXCOVERAGE, kmeans=1)
        small.save(DOCS / "images" / language / f"{name}.png", optimize=True)

    def downloaded(to: str, viewport: dict[str, int]) -> Page:
        her.download(f"#export-{to}").save_as(saved := scratch / f"{to}.html")
        page = her.context.new_page()
        page.set_viewport_size(viewport)
        page.goto(saved.as_uri())
        return page

    file = scratch / f"{say('pneumonia')}.xlsx"
    register().replace(words).rename(columns=words).to_excel(file, index=False)
    server = Server(scratch / language)
    try:
        her = Person(browser, server, language, viewport={"width": WIDTH, "height": 2000})
        page = her.page
        picture("start", page, ".cards")

        her.start("cohort", file)
        her.choose("#option-outcome", say("Outcome"))
        her.tick(f".placing tr:has-text('{say('Transferred')}') [value=unknown]")
        her.type("#event-1", say("Death"))
        picture("data", page, "#continue")

        her.press("#continue")
        her.type("#c1-unit", say("years"))
        her.type("#about-title", say("Death from pneumonia"))
        her.type("#about-population", say("Invented adults. Never use this for a real patient."))
        picture("review", page, "#columns")

        her.build()
        page.set_viewport_size({"width": WIDTH, "height": 720})
        page.frame_locator("#calculator").locator("#summary").wait_for()
        picture("verdict", page, "#calculator")
        page.set_viewport_size({"width": WIDTH, "height": 2000})

        with her.context.expect_page() as opened:
            page.click("#report")
        report = opened.value
        report.wait_for_load_state()
        report.set_viewport_size({"width": 760, "height": 6000})
        picture("report", report, "figure", "figure")

        phone = downloaded("calculator", PHONE)
        for name, value in (("Systolic BP", "85"), ("Age", "74")):
            phone.fill(f"input[name='{say(name)}']", value)
        picture("phone", phone, "body")

        score = downloaded("score", {"width": 730, "height": 1200})
        score.emulate_media(media="print")
        score.locator("body").evaluate("body => body.style.margin = '16px'")
        picture("score", score, "body")
        assert not her.faults, her.faults
    finally:
        server.stop()


if __name__ == "__main__":
    with sync_playwright() as playwright, TemporaryDirectory() as folder:
        chromium = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for code in sys.argv[1:] or ("en", "fr"):
            (DOCS / "images" / code).mkdir(exist_ok=True)
            walk(chromium, Path(folder), code)
