import os
import shutil
from collections import namedtuple
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

TESTS = Path(__file__).parent
SHARED = TESTS.parent.parent / "shared"
Ran = namedtuple("Ran", ["code", "out", "err"])


@pytest.fixture(scope="session")
def reference():
    """Invented inputs, with the results that other programs give for them."""
    return TESTS / "reference"


@pytest.fixture(scope="session")
def data():
    """Real public data that may not be shipped with the project."""
    folder = SHARED / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def browser():
    program = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "chrome"])), None
    )
    if program is None:
        pytest.skip("Chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def bayeside_command(capsys):
    """Runs the command line in this process: its exit code, standard output and standard error."""
    from bayeside.cli import main

    def run(*arguments):
        code = main([str(argument) for argument in arguments])
        return Ran(code, *capsys.readouterr())

    return run


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _unless_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _unless_skipped((yield))


def _unless_skipped(report):
    """CI installs every tool. Once the public data are there too, nothing has cause to skip."""
    strict = os.environ.get("CI") and SHARED.is_dir()
    if strict and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"CI allows no skip: {report.longrepr}"
    return report
