"""Who may ask for a page: only a browser on this computer that was given the printed address."""

from secrets import compare_digest

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.types import Message as Event

from bayeside.webapp.pages import language_of, page

HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'",
    # Pages hold patients' cells, and Back must never show an earlier state.
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Guard:
    def __init__(self, app: ASGIApp, port: int, key: str) -> None:
        self.app, self.key = app, key
        self.hosts = (f"127.0.0.1:{port}", f"localhost:{port}")
        # Browsers share cookies between ports.
        self.cookie = f"bayeside-{port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        request = Request(scope)
        in_address = self._is_key(request.query_params.get("key"))
        admitted = self._admits(request, in_address)

        async def with_headers(event: Event) -> None:
            if event["type"] == "http.response.start":
                headers = MutableHeaders(scope=event)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
                if admitted and in_address:
                    cookie = f"{self.cookie}={self.key}; Path=/; HttpOnly; SameSite=Strict"
                    headers.append("Set-Cookie", cookie)
            await send(event)

        if admitted:
            await self.app(scope, receive, with_headers)
        else:
            refusal = HTMLResponse(page("refused.html", language_of(request)), 403)
            await refusal(scope, receive, with_headers)

    def _admits(self, request: Request, in_address: bool) -> bool:
        # Another name for this address would let a web page read the answers.
        if (host := request.headers.get("host")) not in self.hosts:
            return False
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return False
        ours = request.headers.get("sec-fetch-site", "none") in ("same-origin", "none")
        return in_address or (ours and self._is_key(request.cookies.get(self.cookie)))

    def _is_key(self, given: str | None) -> bool:
        return compare_digest((given or "").encode(), self.key.encode())
