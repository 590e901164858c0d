"""The real server in its own process, and a person at a real browser."""

import subprocess
import sys
from urllib.parse import urlsplit

from playwright.sync_api import expect

# Generous, since the first job of a fresh install compiles.
PATIENCE = 180_000
expect.set_options(timeout=30_000)


class Server:
    def __init__(self, folder, *options):
        self.folder = folder
        command = [sys.executable, "-m", "bayeside", "app", str(folder), "--no-browser", *options]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.address = self.process.stdout.readline().strip()
        self.host = urlsplit(self.address).netloc

    def stop(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()


class Person:
    """Any request to another host, script error or server fault is kept in `faults`."""

    def __init__(self, browser, server, locale="en-GB", **context):
        context.setdefault("viewport", {"width": 1366, "height": 650})
        self.context = browser.new_context(locale=locale, **context)
        self.context.set_default_timeout(30_000)
        self.server, self.faults = server, []
        self.context.on("request", self._check_host)
        self.context.on("weberror", lambda error: self.faults.append(error.error))
        self.context.on("response", lambda r: r.status >= 500 and self.faults.append(r.url))
        self.page = self.context.new_page()
        self.page.goto(server.address)

    def _check_host(self, request):
        if request.url.startswith("http") and urlsplit(request.url).netloc != self.server.host:
            self.faults.append(request.url)

    def home(self):
        self.page.goto(f"http://{self.server.host}/")

    def settled(self):
        expect(self.page.locator("main[aria-busy]")).to_have_count(0)

    def press(self, selector):
        """A button that leads to another page."""
        with self.page.expect_navigation():
            self.page.click(selector)

    def give(self, file, option="file"):
        self.page.set_input_files(f"#option-{option} input", file)
        self.settled()

    def choose(self, selector, value):
        self.page.select_option(selector, value)
        self.settled()

    def tick(self, selector):
        self.page.check(selector)
        self.settled()

    def type(self, selector, text):
        self.page.fill(selector, text)
        self.page.locator(selector).blur()
        self.settled()

    def start(self, job, file):
        self.press(f"#start-{job}")
        self.give(file)

    def review(self, file, outcome):
        self.home()
        self.start("cohort", file)
        self.choose("#option-outcome", outcome)
        self.press("#continue")

    def build(self, quick=True):
        if quick and self.page.locator("#option-quick").count():
            self.page.locator("#more").evaluate("details => details.open = true")
            self.tick("#option-quick")
        self.press("#build")
        return self.finished()

    def finished(self):
        self.page.wait_for_selector("#result, #stopped", timeout=PATIENCE)
        assert self.page.locator("#result").count(), self.text()
        return self.text()

    def download(self, selector):
        with self.page.expect_download() as started:
            self.page.click(selector)
        return started.value

    def download_text(self, selector):
        self.page.locator(f"details:has({selector})").evaluate("details => details.open = true")
        return self.download(selector).path().read_text("utf-8")

    def text(self):
        return self.page.inner_text("main")

    def project_folder(self):
        return self.server.folder / urlsplit(self.page.url).path.split("/")[2]
