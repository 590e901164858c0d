"""Starting the app, or finding the one that is already running."""

import os
import secrets
import shutil
import socket
import threading
import time
import webbrowser
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from bayeside.core import progress
from bayeside.core.errors import DataError
from bayeside.core.files import StrPath
from bayeside.core.messages import Language, Message, Place
from bayeside.webapp.projects import SCRATCH, Library

LOOPBACK = "127.0.0.1"
LOCK, ADDRESS, PORT = ".app-lock", ".app-address", ".app-port"
SECONDS_TO_START = 30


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
        lock.acquire(blocking=False)
    except Timeout:
        progress.note(Message("webapp.already_running"))
        _show(_running_address(home), browser)
        return
    except OSError as error:
        cause = error.strerror
        raise DataError(Message("core.cannot_write", Place(str(home)), cause=cause)) from None
    try:
        (home / ADDRESS).unlink(missing_ok=True)
        shutil.rmtree(home / SCRATCH, ignore_errors=True)
        with _listening(home, port) as listener:
            _serve(Library(home), listener, browser, language)
    finally:
        (home / ADDRESS).unlink(missing_ok=True)
        lock.release()


def _serve(library: Library, listener: socket.socket, browser: bool, language: Language) -> None:
    import uvicorn

    from bayeside.webapp.dispatcher import Dispatcher
    from bayeside.webapp.guard import Guard
    from bayeside.webapp.site import site
    from bayeside.webapp.warming import warm_up_reading

    port, key = listener.getsockname()[1], secrets.token_urlsafe(24)
    address = f"http://{LOOPBACK}:{port}/?key={key}"
    dispatcher = Dispatcher(library)
    try:
        pages = site(library, dispatcher, lambda: setattr(server, "should_exit", True))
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
        threading.Thread(target=warm_up_reading, daemon=True).start()
        server.run([listener])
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


def _running_address(home: Path) -> str:
    """The other one may itself have only just been started."""
    for _ in range(10 * SECONDS_TO_START):
        with suppress(FileNotFoundError):
            if (address := (home / ADDRESS).read_text()).endswith("\n"):
                return address.strip()
        time.sleep(0.1)
    raise DataError(Message("webapp.not_answering"))


def _show(address: str, browser: bool) -> None:
    print(address, flush=True)
    if browser:
        webbrowser.open(address)


def _for_owner_only(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
