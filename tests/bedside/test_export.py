import re
import subprocess
import sys
from pathlib import Path
from string import Formatter

import pytest
from bedside.kinds import model_of

import bayeside
from bayeside import bedside
from bayeside.core.messages import catalogue
from bayeside.workflows.export import ENDINGS, NETWORK_FORMATS, export


def test_the_command_writes_the_chosen_outcome_in_french(tmp_path):
    model = model_of("cohort").save(tmp_path / "model.json")
    options = [
        "--to",
        "card",
        "--outcome",
        "stayed",
        "--language",
        "fr",
        "--out",
        tmp_path / "c.html",
    ]
    subprocess.run([sys.executable, "-m", "bayeside", "export", model, *options], check=True)
    page = (tmp_path / "c.html").read_text(encoding="utf-8")
    assert "Risque\u00a0: stayed" in page and "lactate" not in page


@pytest.mark.parametrize("to", [to for to in ENDINGS if to != "manuscript"])
def test_the_same_model_gives_the_same_bytes(to, tmp_path):
    model = model_of("derived")
    again = model.save(tmp_path / "model.json")
    first = export(model, to, tmp_path / f"a{ENDINGS[to][0]}").read_bytes()
    assert export(again, to, tmp_path / f"b{ENDINGS[to][0]}").read_bytes() == first


@pytest.mark.parametrize("to", NETWORK_FORMATS)
def test_a_network_can_be_read_back(to, tmp_path):
    model = model_of("experts")
    written = bayeside.network.read(export(model, to, tmp_path / f"model.{to}"))
    assert set(written.edges) == set(model.network.edges)


@pytest.mark.parametrize(
    ("to", "name", "options", "message"),
    [
        ("poster", "a.html", {}, "one of calculator, card"),
        ("card", "a.pdf", {}, "end --out with .html.*save it as PDF"),
        ("workbook", "a.csv", {}, "end --out with .xlsx"),
        ("card", "a.html", {"language": "de"}, "en or fr"),
        ("card", "a.html", {"outcome": "icu"}, "It predicts died, stayed"),
        ("calculator", "a.html", {"outcome": "died"}, "leave out --outcome"),
        ("bif", "model.json", {}, "never overwritten"),
    ],
)
def test_a_wrong_request_says_how_to_mend_it(tmp_path, to, name, options, message):
    model = model_of("experts" if to == "bif" else "cohort").save(tmp_path / "model.json")
    with pytest.raises(bayeside.DataError, match=message):
        export(model, to, tmp_path / name, **options)


def test_measurements_with_no_unit_are_named(tmp_path, caplog):
    export(model_of("derived"), "card", tmp_path / "card.html")
    assert "No unit" not in caplog.text
    export(model_of("cohort"), "card", tmp_path / "card.html")
    assert "No unit is shown for age, lactate and pressure." in caplog.text


def test_a_timeline_model_has_no_card(tmp_path):
    with pytest.raises(bayeside.DataError, match="--to calculator"):
        export(model_of("timeline"), "card", tmp_path / "card.html")


def test_both_languages_have_every_message_that_is_used():
    def placeholders(language):
        messages = catalogue("bedside", language).items()
        return {
            key: {part[1] for part in Formatter().parse(text)} - {None} for key, text in messages
        }

    assert placeholders("en") == placeholders("fr")
    files = [
        *Path(bedside.__file__).parent.glob("*.py"),
        *Path(bedside.__file__).parent.glob("templates/*"),
    ]
    source = " ".join(file.read_text(encoding="utf-8") for file in files)
    used = set(re.findall(r"""\b(?:say|words|self|w)\(["']([\w.]+)["']""", source))
    assert len(used) > 40 and used <= set(placeholders("en"))
