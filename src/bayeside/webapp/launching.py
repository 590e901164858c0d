"""Starting the app, or finding the one that is already running."""

import asyncio
import mimetypes
import os
import secrets
import shutil
import socket
import threading
import time
import webbrowser
from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from bayeside.core import progress
from bayeside.core.errors import DataError
from bayeside.core.files import StrPath
from bayeside.core.messages import Language, Message, Place
from bayeside.webapp.projects import SCRATCH, Library

LOOPBACK = "127.0.0.1"
LOCK, ADDRESS, PORT = ".app-lock", ".app-address", ".app-port"
# A virus scanner reads every library at the first start.
SECONDS_TO_START = 120
# Python takes these from Windows' registry, where programs leave wrong ones that browsers refuse.
TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def app(
    folder: StrPath | None = None,
    *,
    port: int | None = None,
    browser: bool = True,
    language: Language = "en",
) -> None:
    """Serve the app until it is quit, and print its address.

    Projects are kept in `folder`: by default `Bayeside` in the user's home, and not in Documents,
    which Windows often copies to the cloud. A `language` but English overrules the browser's.
    """
    home = Path(folder or Path.home() / "Bayeside").absolute()
    lock = FileLock(home / LOCK)
    try:
        home.mkdir(parents=True, exist_ok=True)
        running = _running_address(home, lock)
    except OSError as error:
        cause = error.strerror
        raise DataError(Message("core.cannot_write", Place(str(home)), cause=cause)) from None
    if running:
        progress.note(Message("webapp.already_running"))
        _show(running, browser)
        return
    try:
        _withdraw_address(home)
        shutil.rmtree(home / SCRATCH, ignore_errors=True)
        with _listening(home, port) as listener:
            # Or each answer's body waits 40 ms behind its headers.
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            _serve(Library(home), listener, browser, language)
    finally:
        _withdraw_address(home)
        lock.release()


def _serve(library: Library, listener: socket.socket, browser: bool, language: Language) -> None:
    import uvicorn

    from bayeside.webapp.dispatcher import Dispatcher
    from bayeside.webapp.guard import Guard
    from bayeside.webapp.site import site
    from bayeside.webapp.warming import warm_up_reading

    def stop() -> None:
        _withdraw_address(library.folder)
        server.should_exit = True

    for ending, kind in TYPES.items():
        mimetypes.add_type(kind, ending)
    port, key = listener.getsockname()[1], secrets.token_urlsafe(24)
    address = f"http://{LOOPBACK}:{port}/?key={key}"
    dispatcher = Dispatcher(library)
    try:
        warming = threading.Thread(target=warm_up_reading, daemon=True)
        pages = site(library, dispatcher, stop, warming)
        pages.state.language = language
        # No access log: addresses hold the key and the names of files.
        settings = uvicorn.Config(
            Guard(pages, port, key),
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            ws="none",
            timeout_graceful_shutdown=2,
        )
        server = uvicorn.Server(settings)
        with open(library.folder / ADDRESS, "w", opener=_for_owner_only) as file:
            file.write(f"{address}\n")
        progress.note(Message("webapp.running", folder=str(library.folder)))
        threading.Thread(target=_show, args=(address, browser), daemon=True).start()
        warming.start()
        # Windows' default loop stops listening for good if a browser drops a connection early.
        with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
            runner.run(server.serve([listener]))
    finally:
        dispatcher.close()


def _listening(home: Path, port: int | None) -> socket.socket:
    """On the last port if it is free, so that tabs left open work again after a restart."""
    if port is None:
        with suppress(OSError, ValueError, OverflowError):
            return socket.create_server((LOOPBACK, int((home / PORT).read_text())))
    try:
        listener = socket.create_server((LOOPBACK, port or 0))
    except OSError:
        raise DataError(Message("webapp.port_taken", port=str(port))) from None
    (home / PORT).write_text(str(listener.getsockname()[1]))
    return listener


def _running_address(home: Path, lock: BaseFileLock) -> str | None:
    """None once the lock is ours. Another that holds it may be still starting, or quitting."""
    for _ in range(10 * SECONDS_TO_START):
        with suppress(Timeout):
            lock.acquire(blocking=False)
            return None
        with suppress(OSError):
            if (address := (home / ADDRESS).read_text()).endswith("\n"):
                return address.strip()
        time.sleep(0.1)
    raise DataError(Message("webapp.not_answering"))


def _withdraw_address(home: Path) -> None:
    # Windows cannot delete it while another start is reading it.
    with suppress(FileNotFoundError, PermissionError):
        (home / ADDRESS).unlink()


def _show(address: str, browser: bool) -> None:
    print(address, flush=True)
    if browser:
        webbrowser.open(address)


def _for_owner_only(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
