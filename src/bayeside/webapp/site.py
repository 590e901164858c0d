"""Every screen under its address, and what they all do with a request."""

import json
import logging
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from threading import Thread

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from bayeside.core import progress
from bayeside.core.errors import DataError, LimitError
from bayeside.core.messages import Message, Place
from bayeside.webapp.dispatcher import Dispatcher
from bayeside.webapp.pages import in_app, language_of, page
from bayeside.webapp.projects import Library, Missing, safe_name
from bayeside.webapp.screens import bands, columns, data, home, panel, project, result, review  # noqa: F401
from bayeside.webapp.visits import SCREENS, Elsewhere, Screen, Visit

MOST_FORM_BYTES = 2_000_000


def site(
    library: Library, dispatcher: Dispatcher, stop: Callable[[], None], warming: Thread
) -> Starlette:
    """Only the first screen is shown while `warming` runs. The others import what it does, and
    two threads that import one package can each find it half made.
    """

    def route(screen: Screen) -> Route:
        async def endpoint(request: Request) -> Response:
            if screen.path != "/" and warming.is_alive():
                await run_in_threadpool(warming.join)
            return await _answer(screen, Visit(request, library, dispatcher, stop))

        return Route(screen.path, endpoint, methods=[screen.method])

    async def missing(request: Request, _: Exception) -> Response:
        return _failure(request, Message("webapp.missing"), 404)

    static = Mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    return Starlette(routes=[*map(route, SCREENS), static], exception_handlers={404: missing})


async def _answer(screen: Screen, visit: Visit) -> Response:
    request = visit.request
    try:
        with visit.library.scratch() if screen.method == "PUT" else nullcontext() as scratch:
            if scratch:
                visit.upload = await _received(request, scratch)
            elif screen.method == "POST":
                visit.form = await _form(request)
            return await run_in_threadpool(_handled, screen, visit)
    except Elsewhere as other:
        return visit.go(other.url)
    except Missing:
        return _failure(request, Message("webapp.missing"), 404)
    except DataError as error:
        status = 413 if isinstance(error, LimitError) else 422
        return _failure(request, error.text(visit.language), status)
    except ClientDisconnect:
        return Response(status_code=400)
    except Exception as error:
        logging.getLogger("uvicorn").exception("%s failed", screen.path)
        return _failure(request, Message("webapp.fault", fault=repr(error)), 500)


def _handled(screen: Screen, visit: Visit) -> Response:
    changes = screen.method != "GET"
    lock = visit.project.lock if "project" in visit.request.path_params else visit.library.lock
    # Notes may quote cells, and the pages show those that matter.
    with lock if changes else nullcontext(), progress.holding_notes():
        return screen.handler(visit) or JSONResponse({})


async def _form(request: Request) -> dict[str, object]:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > MOST_FORM_BYTES:
            raise LimitError(Message("webapp.too_much_text"))
    try:
        return dict(json.loads(body or b"{}"))
    except (ValueError, TypeError):
        raise Missing from None


async def _received(request: Request, scratch: Path) -> Path:
    from bayeside.reading.limits import check_size

    given = request.query_params.get("name", "").replace("\\", "/").rpartition("/")[2]
    name = safe_name(given)
    check_size(name, int(request.headers.get("content-length", 0)))
    try:
        with (scratch / name).open("wb") as file:
            async for chunk in request.stream():
                check_size(name, file.tell() + len(chunk))
                file.write(chunk)
    except OSError as error:
        raise DataError(Message("core.cannot_write", Place(name), cause=error.strerror)) from None
    return scratch / name


def _failure(request: Request, why: object, status: int) -> Response:
    language = language_of(request)
    if request.method != "GET" or "x-bayeside" in request.headers:
        return JSONResponse({"error": in_app(why, language)}, status)
    return HTMLResponse(page("failure.html", language, why=why), status)
