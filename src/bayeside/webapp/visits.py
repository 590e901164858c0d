"""What a screen is given, and the answers that it can make."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from bayeside.core.errors import DataError
from bayeside.core.messages import Language, Message
from bayeside.webapp.dispatcher import Dispatcher
from bayeside.webapp.pages import language_of, page
from bayeside.webapp.projects import Library, Missing, Project
from bayeside.webapp.runs import Run, run_of

PROJECT = "/projects/{project}"
RUN = PROJECT + "/runs/{run}"


class Elsewhere(Exception):
    """The screen that was asked for does not fit the run as it now is."""

    def __init__(self, url: str) -> None:
        self.url = url


@dataclass
class Visit:
    request: Request
    library: Library
    dispatcher: Dispatcher
    stop: Callable[[], None]
    form: dict[str, Any] = field(default_factory=dict)
    # The file that came with a PUT. It is deleted afterwards, unless it is moved.
    upload: Path = Path()

    @cached_property
    def language(self) -> Language:
        return language_of(self.request)

    @cached_property
    def project(self) -> Project:
        return self.library.project(self.part("project"))

    @cached_property
    def run(self) -> Run:
        return run_of(self.project, self.part("run"))

    @property
    def draft(self) -> Run:
        """The run, if it can still be changed. Another tab may have started it."""
        if self.run.done or self.dispatcher.task(self.run):
            if self.request.method == "GET":
                raise Elsewhere(self.run.url)
            raise DataError(Message("webapp.already_started"))
        return self.run

    @property
    def shown(self) -> list[str]:
        """The keys of the questions that were on her screen."""
        return list(self.form.get("shown") or ())

    def part(self, name: str) -> str:
        return str(self.request.path_params[name])

    def text(self, name: str = "value") -> str:
        if not isinstance(value := self.form.get(name, ""), str):
            raise Missing(name)
        return value.strip()

    def show(self, template: str, **shown: Any) -> Response:
        if "project" in self.request.path_params:
            shown |= {"project": self.project, "about": self.project.record()}
        if "run" in self.request.path_params:
            shown |= {"run": self.run}
        return HTMLResponse(page(template, self.language, library=self.library, **shown))

    def go(self, url: str) -> Response:
        if self.request.method == "GET":
            return RedirectResponse(url, 303)
        return JSONResponse({"go": url})


def download(content: bytes, name: str) -> Response:
    return Response(content, media_type="application/octet-stream", headers=attachment(name))


def attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f"attachment; filename*=utf-8''{quote(name, safe='')}"}


Handler = Callable[[Visit], Response | None]


class Screen(NamedTuple):
    method: str
    path: str
    handler: Handler


SCREENS: list[Screen] = []


def on(method: str, path: str) -> Callable[[Handler], Handler]:
    """GET shows, POST takes a form as JSON, and PUT takes a file."""

    def register(handler: Handler) -> Handler:
        SCREENS.append(Screen(method, path, handler))
        return handler

    return register
