"""Nobody else is let in, users' text stays text, and every word has its translation."""

import json
import re
import zipfile
from http.client import HTTPConnection
from io import BytesIO
from pathlib import Path
from urllib.parse import quote, urlsplit

import pandas as pd
import pytest

from bayeside.core.messages import PACKAGE, catalogue


@pytest.fixture
def ask(server):
    def request(path="/", method="GET", body=None, key=True, **headers):
        given = urlsplit(server.address).query.removeprefix("key=")
        cookie = {"Cookie": f"bayeside-{urlsplit(server.address).port}={given}"} if key else {}
        connection = HTTPConnection(server.host, timeout=30)
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        connection.request(method, path, body, cookie | named)
        response = connection.getresponse()
        response.content = response.read().decode()
        connection.close()
        return response

    return request


def test_it_listens_on_the_loopback_alone(server):
    port = f"{urlsplit(server.address).port:04X}"
    lines = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    listening = [each[1] for each in lines if each[1].endswith(port) and each[3] == "0A"]
    assert listening == [f"0100007F:{port}"]


def test_only_the_printed_address_is_let_in(ask, server):
    assert ask().status == 200
    opened = ask(f"/?{urlsplit(server.address).query}", key=False)
    assert opened.status == 200 and "HttpOnly; SameSite=Strict" in opened.headers["Set-Cookie"]
    refused = [
        ask(key=False),
        ask("/static/app.js", key=False),
        ask("/?key=%C3%A9", key=False),
        ask(Host="example.invalid"),
        ask("/quit", "POST", Origin="http://example.invalid"),
        ask("/quit", "POST", Origin="null"),
        ask(Sec_Fetch_Site="same-site"),
    ]
    assert [response.status for response in refused] == [403] * len(refused)
    assert not any(str(server.folder) in response.content for response in refused)


def test_names_never_become_paths(ask, server):
    run = json.loads(ask("/start/cohort", "POST").content)["go"]
    for name in ("../../up.csv", "..\\..\\up.csv", "CON.csv", "..", "a" * 400 + ".csv"):
        assert ask(f"{run}/options/file?name={quote(name, '')}", "PUT", b"a,b\n1,2\n").status == 200
        (kept,) = (
            p for p in (server.folder / run.split("/")[2] / "data").rglob("*") if p.is_file()
        )
        assert kept.parent.parent.name == "data" and kept.stem.upper() != "CON"
    assert not list(server.folder.parent.rglob("up.csv"))
    for path in ("/projects/..", "/projects/%2E%2E/runs/1", f"{run}/files/..%2Fproject.json"):
        assert ask(path).status == 404
    assert (
        ask(f"{run}/options/file", "POST", json.dumps({"value": "../.app-address"})).status == 404
    )


def test_a_backup_cannot_reach_outside_its_project(ask, server):
    record = {"job": "cohort", "when": "2020-01-01", "entered": {"file": "../.app-address"}}
    with zipfile.ZipFile(content := BytesIO(), "w") as packed:
        packed.writestr("project.json", '{"name": "x"}')
        packed.writestr("../escaped.txt", "")
        packed.writestr("runs/1.json", json.dumps(record))
    project = json.loads(ask("/open?name=b.zip", "PUT", content.getvalue()).content)["go"]
    assert ask(f"{project}/runs/1/data").status == 404
    assert [p.parent.name for p in server.folder.rglob("escaped.txt")] == [project.split("/")[2]]


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(ask):
    refused = ask("/open?name=huge.csv", "PUT", Content_Length=str(2 * 10**9))
    assert refused.status == 413 and "huge.csv" in refused.content


def test_users_text_stays_text(her, ward):
    markup = "<i>x</i>\"'{{ 7 * 7 }}"
    file = ward()
    frame = pd.read_csv(file).rename(columns={"age": markup})
    frame["fever"] = frame["fever"].replace({"yes": markup})
    frame.to_csv(file, index=False)
    her.review(file, "exit")
    her.type("#about-title", markup)
    for step in (lambda: None, her.build, lambda: her.press("#crumb a")):
        step()
        assert her.page.locator("i").count() == 0
    her.type("#name", markup)
    her.home()
    assert markup in her.text() and her.page.locator("i").count() == 0


def test_the_language_follows_the_browser_until_it_is_switched(visiting):
    her = visiting(locale="fr-CD")
    assert "Partez de ce que vous avez" in her.text()
    her.press("[data-language=en]")
    her.home()
    assert "Start from what you have" in her.text()


def test_every_wording_of_the_app_is_used_and_every_use_is_worded():
    folder, worded = PACKAGE / "webapp", catalogue("webapp", "en")
    source = "".join(p.read_text("utf-8") for p in [*folder.rglob("*.html"), *folder.rglob("*.py")])
    assert set(re.findall(r"""\bt\(["']([\w.]+)["'][,)]""", source)) <= worded.keys()
    quoted = set(re.findall(r"""["'](?:webapp\.)?([\w.-]+)(?=["'{])""", source))
    families = tuple(start for start in quoted if start.endswith("."))
    assert [key for key in worded if key not in quoted and not key.startswith(families)] == []
