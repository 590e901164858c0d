import pytest

import bayeside


@pytest.fixture
def opened(browser, tmp_path):
    """Exports a page and opens it on a small phone. Any error or request fails the test."""
    context, faults = browser.new_context(viewport={"width": 360, "height": 640}), []

    def open_page(model, to="calculator", **options):
        path = bayeside.load(model).export(to, tmp_path / f"{len(context.pages)}.html", **options)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda message: faults.append(message.text))
        page.on("request", lambda asked: asked.url == path.as_uri() or faults.append(asked.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    assert context.storage_state() == {"cookies": [], "origins": []}
    context.close()
    assert not faults
