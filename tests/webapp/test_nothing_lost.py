"""Reloads, tabs, double clicks, kills and restarts."""

import os
import signal
import tomllib
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect
from webapp.driving import PATIENCE, Server


@pytest.fixture
def own_server(tmp_path):
    servers = []

    def start():
        servers.append(Server(tmp_path / "projects"))
        return servers[-1]

    yield start
    for each in servers:
        each.stop()


def study_of(her):
    return tomllib.loads((her.project_folder() / "studies/1.toml").read_text())


def test_answers_survive_a_reload_back_and_a_second_tab(her, ward):
    her.review(ward(hindsight=True), "exit")
    second = her.context.new_page()
    second.goto(her.page.url)
    her.page.fill("#c1-label", "Typed, and never left")
    her.page.reload()
    second.fill("#c2-label", "From the other tab")
    second.locator(".question input:not(:checked)").first.check()
    expect(second.locator(".question.answered")).to_have_count(1)
    her.page.go_back()
    her.page.go_forward()
    assert her.page.input_value("#c1-label") == "Typed, and never left"
    assert her.page.input_value("#c2-label") == "From the other tab"
    kept = study_of(her)["variables"]["destination"]
    her.page.locator(".question input:not(:checked)").first.check()
    her.settled()
    assert her.page.locator(".question.answered").count() == 1
    assert study_of(her)["variables"]["destination"] != kept

    her.build()
    second.fill("#c2-label", "Too late")
    second.wait_for_selector("#result")
    assert "Too late" not in str(study_of(her))


def test_a_double_click_starts_one_project_and_one_run(her, ward):
    before = len(list(her.server.folder.glob("*/project.json")))
    with her.page.expect_navigation():
        her.page.dblclick("#start-timeline")
    her.home()
    her.press("#start-timeline")
    assert len(list(her.server.folder.glob("*/project.json"))) == before + 1
    her.review(ward(), "exit")
    her.page.click("#more summary")
    her.tick("#option-quick")
    with her.page.expect_navigation():
        her.page.dblclick("#build")
    her.finished()
    assert [path.name for path in (her.project_folder() / "results").iterdir()] == ["1"]


def test_an_error_stands_beside_its_field_and_keeps_the_text(her, ward):
    her.review(ward(), "exit")
    her.press("#c1-name")
    her.type("#range", "90; 20")
    expect(her.page.locator("#range-box .problem")).to_be_visible()
    her.type("#missing", "999")
    assert her.page.input_value("#range") == "90; 20"
    assert "range" not in study_of(her)["variables"]["age"]


def workers(server):
    children = Path(f"/proc/{server.process.pid}/task").glob("*/children")
    pids = [int(pid) for path in children for pid in path.read_text().split()]
    return [pid for pid in pids if b"spawn_main" in Path(f"/proc/{pid}/cmdline").read_bytes()]


def test_a_first_verdict_then_a_cancel_a_killed_worker_and_a_restart(visiting, own_server, ward):
    her = visiting(server := own_server())
    her.review(ward(), "exit")
    her.type("#c1-label", "Kept throughout")
    her.press("#build")
    expect(her.page.locator("#first-verdict")).to_contain_text("AUC", timeout=PATIENCE)
    her.page.click("#cancel")
    expect(her.page.locator("#stopped")).to_contain_text("Cancelled")

    her.press("#retry")
    expect(her.page.locator("#first-verdict")).to_contain_text("AUC", timeout=PATIENCE)
    os.kill(*workers(server), signal.SIGKILL)
    expect(her.page.locator("#stopped")).to_contain_text("stopped from outside")

    her.press("#retry")
    server.stop()
    run = her.page.url
    her.page.goto("about:blank")
    restarted = own_server()
    assert restarted.host == server.host and restarted.address != server.address
    her.page.goto(restarted.address)
    her.page.goto(run)
    assert "Interrupted" in her.text() and not (her.project_folder() / "results/1").exists()
    her.press("a[href$='/review']")
    assert her.page.input_value("#c1-label") == "Kept throughout"
    her.build()

    again = own_server()
    assert (again.address, again.process.wait(30)) == (restarted.address, 0)
    her.press("a[href='/quit']")
    her.page.click("#quit")
    expect(her.page.locator("h1")).to_have_text("Bayeside has stopped")
    assert restarted.process.wait(30) == 0


def test_progress_goes_on_after_a_page_that_broke_off_halfway(her, ward):
    her.review(ward(), "exit")
    her.press("#build")
    her.page.evaluate("""() => {
        const broken = { pull: (stream) => stream.error(new TypeError("Failed to fetch")) };
        window.whole = fetch;
        window.fetch = async () => new Response(new ReadableStream(broken));
    }""")
    expect(her.page.locator("#status")).to_contain_text("not answering")
    her.page.evaluate("() => { window.fetch = window.whole }")
    expect(her.page.locator("#first-verdict")).to_contain_text("AUC", timeout=PATIENCE)
    expect(her.page.locator("#status")).to_be_empty()
    her.page.click("#cancel")
    expect(her.page.locator("#stopped")).to_contain_text("Cancelled")


def test_deleting_asks_first_and_says_what_goes(her, ward):
    her.review(ward("March.csv"), "exit")
    folder = her.project_folder()
    her.press("#crumb a")
    her.press("#delete")
    assert "copy of March.csv" in her.text() and folder.exists()
    her.press("#delete")
    assert not folder.exists() and "March" not in her.text()


def test_300_columns_can_be_searched_and_changed_by_keyboard_at_double_zoom(visiting, ward):
    her = visiting(viewport={"width": 683, "height": 325}, device_scale_factor=2)
    rng = np.random.default_rng(0)
    more = {f"marker_{n}": rng.normal(size=200).round(2) for n in range(296)}
    her.review(ward(**more), "exit")
    assert her.page.evaluate("document.documentElement.scrollWidth") <= 683
    her.page.fill("#filter", "MARKER_295")
    expect(her.page.locator("#column-rows tr:visible")).to_have_count(1)
    for _ in range(4):
        her.page.keyboard.press("Tab")
    her.page.keyboard.type("mg/L")
    her.page.keyboard.press("Tab")
    her.page.keyboard.press("Tab")
    her.page.keyboard.press("ArrowDown")
    her.settled()
    assert study_of(her)["variables"]["marker_295"] == {"unit": "mg/L", "known": "later"}
    assert her.page.evaluate("document.activeElement.id") == "c300-use"
    expect(her.page.locator("#column-rows tr:visible")).to_have_count(1)


def test_what_was_guessed_or_said_by_mistake_does_not_outlast_the_mistake(her, ward):
    rng = np.random.default_rng(0)
    creatinine = rng.lognormal(0, 0.3, 200).round(2)
    her.review(ward(creatinine=creatinine), "fever")
    assert her.page.input_value("#c5-unit") == "mg/dL"
    her.press(".steps a")
    her.tick(".placing tr:has-text('yes') [value=event]")
    her.give(ward("local.csv", creatinine=(88.4 * creatinine).round()))
    her.choose("#option-outcome", "exit")
    her.press("#continue")
    assert her.page.input_value("#c5-unit") == "µmol/L"
    assert her.page.input_value("#c3-use") == "yes" and her.page.inner_text("#crumb") == "local"


def test_an_answer_can_always_be_changed(her, reference):
    her.review(reference.parent / "cases/values/impossible_ages.csv", "died")
    for number in (1, 0, 1, 0):
        her.page.locator("#questions input").nth(number).check()
        her.settled()
        assert her.page.locator("#questions .answered input").nth(number).is_checked()
