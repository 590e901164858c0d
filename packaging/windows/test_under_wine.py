"""The zip file that BAYESIDE_ZIP names, used under Wine as on Windows. Run by `.ci/windows`."""

import json
import os
import shutil
import subprocess
import time
import zipfile
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from playwright.sync_api import expect, sync_playwright
from webapp.driving import Person

import bayeside

ZIP = Path(os.environ["BAYESIDE_ZIP"])
PLACE = "Hôpital d’Œuf & Cie (100 %)/Bayeside é"
USER = "Hélène N’Diaye"
PROCESS_PRNG = """
int __stdcall SystemFunction036(void *, unsigned long);
__declspec(dllexport) int ProcessPrng(void *to, long long n) { return SystemFunction036(to, n); }
"""


class Windows:
    """A new Wine prefix, whose browser only writes down the addresses that it is given."""

    def __init__(self, prefix):
        self.drive = prefix / "drive_c"
        self.home = self.drive / "users" / USER
        # Wine 8 cannot answer Python's WMI query. Its own Visual C++ would hide a lack of ours.
        overrides = "mscoree,mshtml,_wmi.pyd=;ucrtbase=n,b;msvcp140,vcomp140,vcruntime140=n"
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(prefix),
            "USER": USER,
            "LANG": "C.UTF-8",
            "WINEPREFIX": str(prefix),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": overrides,
        }
        self.run("winecfg", "-v", "win10")
        self.register(r"HKCR\http\shell\open\command", "/ve", "/d", r'cmd /c echo "%1">>C:\opened')
        self.run("reg", "delete", r"HKCR\http\shell\open\ddeexec", "/f")

    def start(self, *command, **environment):
        return subprocess.Popen(
            ["wine", *command],
            env=self.environment | environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )

    def run(self, *command):
        process = self.start(*command)
        return process.communicate(timeout=300)[0], process.returncode

    def register(self, *entry):
        assert self.run("reg", "add", *entry, "/f")[1] == 0

    def opened(self):
        file = self.drive / "opened"
        return file.read_text().split('"')[1:-1:2] if file.exists() else []

    def log(self):
        return (self.home / "AppData/Local/Bayeside/log.txt").read_text("utf-8")

    def server(self, option, timeout=60):
        subprocess.run(["wineserver", option], env=self.environment, timeout=timeout)


class DoubleClick:
    def __init__(self, windows, folder, **environment):
        before = len(windows.opened())
        self.process = windows.start(folder / "Bayeside.exe", **environment)
        deadline = time.monotonic() + 120
        while len(windows.opened()) == before:
            assert time.monotonic() < deadline and not self.process.poll(), windows.log()
            time.sleep(0.05)
        self.address = windows.opened()[-1]
        self.host, self.folder = urlsplit(self.address).netloc, windows.home / "Bayeside"


@pytest.fixture(scope="module")
def windows(tmp_path_factory):
    windows = Windows(prefix := tmp_path_factory.mktemp("wine"))
    # Two parts of Windows 10 that Wine 8 lacks: what Rust's wheels and NumPy call.
    system = windows.drive / "windows/system32"
    compiler = ["x86_64-w64-mingw32-gcc", "-shared", "-xc", "-", "-ladvapi32", "-o"]
    subprocess.run([*compiler, system / "bcryptprimitives.dll"], input=PROCESS_PRNG.encode())
    create = ["micromamba", "create", "-qy", "-c", "conda-forge", "--platform", "win-64"]
    subprocess.run([*create, "-p", prefix / "ucrt", "ucrt"], check=True)
    windows.server("-w")
    (prefix / "ucrt/ucrtbase.dll").replace(system / "ucrtbase.dll")
    yield windows
    windows.server("-k")
    shutil.rmtree(prefix)


@pytest.fixture(scope="module")
def folder(windows):
    return unzipped(windows.home / PLACE)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def unzipped(folder, names=None):
    with zipfile.ZipFile(ZIP) as archive:
        archive.extractall(folder, names)
    if not names:
        # Wine 8 lacks this call, and Python can do without it.
        start = folder / "program/start.py"
        start.write_bytes(b"import _winapi; del _winapi.CopyFile2\n" + start.read_bytes())
    return folder


def dates(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


@contextmanager
def timed(what):
    start = time.monotonic()
    yield
    print(f"\n{what}: {time.monotonic() - start:.1f} s")


def invented_register(patients=150):
    rng = np.random.default_rng(0)
    age, lactate = rng.integers(20, 90, patients), rng.lognormal(0.7, 0.5, patients).round(1)
    died = rng.logistic(size=patients) < (age - 65) / 20 + np.log(lactate) - 1
    frame = pd.DataFrame({"âge": age, "lactate": lactate})
    frame["œdème"] = rng.choice(["oui", "non"], patients)
    return frame.assign(décès=np.where(died, "oui", "non"))


def another_python(windows):
    """Its settings and packages, any of which would stop ours."""
    site = windows.home / "AppData/Roaming/Python/Python312/site-packages"
    site.mkdir(parents=True)
    (site / "stop.pth").write_text("import os; os._exit(9)")
    (windows.drive / "other").mkdir()
    (windows.drive / "other/numpy.py").write_text("raise SystemExit(9)")
    windows.register(r"HKCR\.js", "/v", "Content Type", "/d", "text/plain")
    return {"PYTHONHOME": r"C:\other", "PYTHONPATH": r"C:\other", "MPLBACKEND": "absent"}


def quit_from_the_page(her, app, windows):
    her.press("a[href='/quit']")
    her.page.click("#quit")
    expect(her.page.locator("a[href='/quit']")).to_have_count(0)
    assert app.process.wait(30) == 0 and her.faults == []
    # Returns once no process is left, such as a worker.
    windows.server("-w")
    assert "Traceback" not in windows.log() and "key=" not in windows.log()


def test_a_register_becomes_a_calculator_and_outlives_the_folder(
    windows, folder, browser, tmp_path
):
    top = ["Bayeside.exe", "Licences.txt", "Lisez-moi - Read me.txt", "program"]
    assert sorted(path.name for path in folder.iterdir()) == top
    shipped, foreign = dates(folder), another_python(windows)
    register = tmp_path / "Registre de février.csv"
    invented_register().to_csv(register, index=False, sep=";", decimal=",", encoding="cp1252")
    with timed("First start, until the browser is opened"):
        app = DoubleClick(windows, folder, **foreign)
    her = Person(browser, app, locale="fr-FR")
    with timed("First quick study, with compiling"):
        her.review(register, "décès")
        assert "Version 1" in her.build()

    results = her.project_folder() / "results/1"
    here = bayeside.cohort(register, "décès", quick=True, accept=True, jobs=1)
    pd.testing.assert_frame_equal(
        bayeside.load(results).predict(register), here.model.predict(register), atol=1e-6
    )
    for link in her.page.locator(".downloads a").all():
        assert her.download(f"#{link.get_attribute('id')}").path().stat().st_size > 200
    her.download("#export-calculator").save_as(tmp_path / "calculator.html")
    calculator = browser.new_page()
    calculator.goto((tmp_path / "calculator.html").as_uri())
    calculator.get_by_label("Âge").fill("80")
    risk = here.model.predict(pd.DataFrame({"âge": [80]}))["risk"].iloc[0]
    expect(calculator.locator("#summary")).to_contain_text(f"{100 * risk:.0f}")

    with timed("Second double-click"):
        again = DoubleClick(windows, folder)
    assert (again.address, again.process.wait(30)) == (app.address, 0)
    quit_from_the_page(her, app, windows)
    assert dates(folder) == shipped

    compiled = dates(cache := windows.home / "AppData/Local/Bayeside/numba")
    shutil.rmtree(folder)
    unzipped(folder)
    with timed("Start of a replaced folder"):
        app = DoubleClick(windows, folder)
    her = Person(browser, app, locale="fr-FR")
    her.page.goto(f"http://{app.host}/projects/{results.parents[1].name}/runs/1")
    her.press("#again")
    with timed("Quick study, already compiled"):
        assert "Version 2" in her.build()
    assert compiled and dates(cache) == compiled
    quit_from_the_page(her, app, windows)


LIBRARIES = """
import importlib, json, os, pkgutil, sys, zoneinfo
from pathlib import Path
import bayeside
from bayeside.core import parallel
from bayeside.reading.labelled import read_labelled
from bayeside.report.graph import Graph

for module in pkgutil.walk_packages(bayeside.__path__, "bayeside."):
    importlib.import_module(module.name)
parallel.SECONDS_WORTH_WORKERS = 0
print(json.dumps({
    "rows": len(read_labelled(Path.home() / "février.sav").rows),
    "drawn": [Graph({"a": "Œdème"}, []).render(kind)[1:4].decode() for kind in ("pdf", "png")],
    "zone": zoneinfo.ZoneInfo("Africa/Conakry").key,
    "workers": parallel.spread(lambda *_: os.getpid(), 0, [0] * 3, jobs=2)[-1] != os.getpid(),
}))
"""


def test_what_one_quick_study_does_not_use_is_there_too(windows, folder):
    pyreadstat.write_sav(invented_register(), windows.home / "février.sav")
    printed, code = windows.run(folder / "program/python.exe", "-c", LIBRARIES)
    assert code == 0, printed
    expected = {"rows": 150, "drawn": ["PDF", "PNG"], "zone": "Africa/Conakry", "workers": True}
    assert json.dumps(expected) in printed


@pytest.mark.parametrize(
    ("place", "more", "words"),
    [
        ("AppData/Local/Temp/Temp1_Bayeside.zip", [], "« Extraire tout »"),
        ("dossier/" * 15, ["program/python.exe"], "trop long"),
        ("Bayeside", ["program/python.exe"], "celui de vos projets"),
        ("Half unzipped", ["program/python.exe"], "n’a pas pu démarrer"),
    ],
)
def test_a_start_that_fails_says_what_to_do(windows, place, more, words):
    folder = unzipped(windows.home / place, ["Bayeside.exe", *more])
    printed, code = windows.run(folder / "Bayeside.exe")
    assert code == 1 and words in printed.replace("\u00a0", " ")
