"""The pages in Firefox, over HTTP. Mozilla's Marionette drives it, since Playwright cannot."""

import base64
import re
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pandas as pd
import pytest
from bedside.kinds import as_typed, model_of, questions
from bedside.test_calculator import ENTER, figures


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    if not (program := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("Firefox is not on PATH")
    from marionette_driver.marionette import Marionette

    folder = tmp_path_factory.mktemp("firefox")
    log = str(folder / "gecko.log")
    driver = Marionette(bin=program, headless=True, port=0, workspace=str(folder), gecko_log=log)
    driver.start_session()
    yield driver
    driver.quit(in_app=False)
    driver.cleanup()


@pytest.fixture
def served(firefox, tmp_path):
    """Exports a page, and opens it from a server on this computer."""
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()

        def open_page(model, to="calculator", **options):
            model.export(to, tmp_path / f"{to}.html", **options)
            firefox.navigate(f"http://127.0.0.1:{server.server_port}/{to}.html")

        yield open_page
        server.shutdown()


def find(firefox, selector):
    return firefox.find_element("css selector", selector)


@pytest.mark.parametrize("kind", ["derived", "tables", "followed"])
def test_the_page_agrees_with_predict(firefox, served, kind):
    model, patients = model_of(kind), questions(kind, 20)
    served(model)
    script = f"return ({ENTER})(arguments[0])"
    shown = firefox.execute_script(script, [as_typed(patients)], sandbox=None)
    expected = model.predict(patients).drop(columns="flag")
    pd.testing.assert_frame_equal(figures(shown), expected, check_like=True, rtol=0, atol=1e-4)


def test_back_and_reload_keep_the_language_and_forget_the_patient(firefox, served):
    model = model_of("followed")
    served(model)
    start = find(firefox, ".result").get_attribute("data-risk")
    # Marionette's own click would keep the page out of the cache that Back restores it from.
    firefox.execute_script("document.getElementById('language').click()")

    def leave_and_come_back():
        firefox.execute_script("window.kept = true", sandbox=None)
        served(model, "score")
        firefox.go_back()
        assert firefox.execute_script("return window.kept", sandbox=None)

    for restart in (leave_and_come_back, firefox.refresh):
        find(firefox, "[name=age]").send_keys("80,5")
        assert "80,5" in find(firefox, ".effects").text
        restart()
        assert find(firefox, ".result").get_attribute("data-risk") == start
        assert find(firefox, "[name=age]").get_property("value") == ""
        assert find(firefox, "#clear").text == "Nouveau patient"


@pytest.mark.parametrize(
    ("kind", "to"), [("experts", "card"), ("derived", "card"), ("derived", "score")]
)
def test_it_prints_on_one_page(firefox, served, kind, to):
    served(model_of(kind), to, language="fr")
    # Letter, which is shorter than A4, in centimetres. The Python client has no call for this.
    paper = {"page": {"width": 21.59, "height": 27.94}}
    pdf = base64.b64decode(firefox._send_message("WebDriver:Print", paper, key="value"))
    info = subprocess.check_output(["pdfinfo", "-"], input=pdf).decode()
    assert re.search(r"Pages:\s+1\n", info)
