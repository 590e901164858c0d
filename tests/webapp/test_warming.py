import asyncio
from concurrent.futures import ThreadPoolExecutor
from threading import Event, Thread

from bayeside.webapp.projects import Library
from bayeside.webapp.site import site


async def status_of(pages, path):
    sent = []

    async def send(message):
        sent.append(message)

    scope = {"type": "http", "method": "GET", "path": path, "headers": [], "query_string": b""}
    await pages(scope, asyncio.Queue().get, send)
    return sent[0]["status"]


def test_only_the_first_screen_is_answered_while_the_libraries_load(tmp_path):
    loaded = Event()
    warming = Thread(target=loaded.wait, daemon=True)
    pages = site(Library(tmp_path), None, None, warming)
    pages.state.language = "en"
    warming.start()

    async def visit():
        other = asyncio.create_task(status_of(pages, "/projects/none"))
        first = await status_of(pages, "/")
        early, _ = await asyncio.wait([other], timeout=0.3)
        loaded.set()
        return first, len(early), await other

    # Playwright may already have a loop running in this thread.
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(asyncio.run, visit()).result() == (200, 0, 404)
