"""How long the app keeps its user waiting, with its worker warm. Needs Chromium.

python benchmarks/app.py

Times are wall seconds in a real browser, the median of three invented registers of each size.
"""

import shutil
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
from playwright.sync_api import sync_playwright

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from webapp.driving import PATIENCE, Person, Server

SIZES = ((124, 23), (1000, 40), (1000, 300), (10_000, 100))
# Waits by the frame, where the driver's own waits back off to half a second.
SHOWN = "selector => document.querySelector(selector)"


def register(rows, columns, seed, path):
    """Linked measurements with 10% gaps, and a quarter of the columns yes or no."""
    rng = np.random.default_rng(seed)
    severity = rng.normal(size=(rows, 1))
    values = severity * rng.uniform(0, 0.6, columns - 1) + rng.normal(size=(rows, columns - 1))
    frame = pd.DataFrame(np.exp(values / 3 + 3).round(1)).add_prefix("marker_")
    for name in frame.columns[::4]:
        frame[name] = np.where(frame[name] > 22, "Oui", "Non")
    frame = frame.mask(rng.random(frame.shape) < 0.1)
    frame["issue"] = np.where(severity[:, 0] + rng.logistic(size=rows) > 1, "Décédé", "Guéri")
    frame.to_excel(path, index=False)
    return path


def journey(her, file, times):
    page = her.page

    @contextmanager
    def timed(name, until):
        started = time.perf_counter()
        yield
        page.wait_for_function(SHOWN, arg=until, timeout=PATIENCE)
        times[name].append(time.perf_counter() - started)

    her.home()
    her.press("#start-cohort")
    with timed("drop the file, and see it read", ".preview"):
        page.set_input_files("#option-file input", file)
    with timed("choose the outcome", ".placing"):
        page.select_option("#option-outcome", "issue")
    with timed("continue to the review", "#build"):
        page.click("#continue")
    with timed("change a column", "#c2.unused"):
        page.select_option("#c2-use", "ignore")
    review = page.url
    for name, url in (("review", review), ("project", review.split("/runs")[0]), ("home", "/")):
        started = time.perf_counter()
        page.request.get(url if "//" in url else f"http://{her.server.host}{url}")
        times[f"server's answer: {name}"].append(time.perf_counter() - started)
    with timed("build, to the first verdict", ".verdict"):
        page.click("#build")
    page.click("#cancel")
    page.wait_for_selector("#stopped")
    # Cancelling may have replaced the worker.
    her.review(file.with_name("warming.xlsx"), "issue")
    her.build()


def main():
    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        folder = Path(name)
        server = Server(folder / "projects")
        try:
            her = Person(
                playwright.chromium.launch(executable_path=shutil.which("chromium")), server
            )
            her.review(register(120, 5, 99, folder / "warming.xlsx"), "issue")
            her.build()
            found = {}
            for rows, columns in SIZES:
                times = defaultdict(list)
                for seed in range(3):
                    journey(her, register(rows, columns, seed, folder / "register.xlsx"), times)
                found[f"{rows} x {columns}"] = {step: median(t) for step, t in times.items()}
                print(pd.DataFrame(found).round(2), flush=True)
        finally:
            server.stop()


if __name__ == "__main__":
    main()
