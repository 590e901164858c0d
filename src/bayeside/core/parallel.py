"""Running folds, bootstraps and simulations in this process, in workers or on a Dask cluster."""

import math
import os
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import cache, partial
from multiprocessing import Pipe
from pathlib import Path
from tempfile import gettempdir
from threading import Thread
from typing import Any, TypeVar

import numpy as np

from bayeside.core import progress
from bayeside.core.errors import DataError
from bayeside.core.messages import Message
from bayeside.core.process import collect_seldom

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")

# A worker process needs a few seconds to import its libraries. Once started, it is kept.
SECONDS_WORTH_WORKERS, SECONDS_WORTH_SENDING = 4.0, 0.5
SECONDS_KEPT = 300
SECONDS_TO_CONNECT = 5

_client: ContextVar[Any] = ContextVar("client", default=None)
_last_sent = -np.inf


def seeds(seed: int, count: int) -> list[np.random.SeedSequence]:
    """One independent seed per task, so that results do not depend on who runs which."""
    return np.random.SeedSequence(seed).spawn(count)


def one_thread() -> AbstractContextManager[Any]:
    """Hold linear algebra to one thread: its rounding varies with the number of threads."""
    return _thread_pools().limit(limits=1)


def spread(
    task: Callable[[Shared, Item], Result],
    shared: Shared,
    items: Sequence[Item],
    *,
    jobs: int = 1,
    label: Message | None = None,
) -> list[Result]:
    """`task(shared, item)` for each item, in order. `jobs=-1` uses every core.

    `shared` is the bulky data, and `items` are small: seeds or row numbers.
    """
    _check(jobs)
    return list(progress.track(_results(task, shared, items, jobs), label, len(items)))


def side_by_side(calls: Sequence[Callable[[], object]], jobs: int) -> None:
    """A run of them on each core: the first in this process, and the others in its workers."""
    import joblib

    _check(jobs)
    size = math.ceil(len(calls) / joblib.effective_n_jobs(jobs))
    first, *rest = (calls[start : start + size] for start in range(0, len(calls), size))
    others = _in_workers(_call, None, rest, jobs)
    for call in first:
        call()
    list(others)


@contextmanager
def cluster(address: str) -> Iterator[None]:
    """Run the enclosed work's resampling on a Dask cluster. Patient rows travel to its workers."""
    try:
        from distributed import Client, Security
        from distributed.comm import get_address_host_port
    except ImportError:
        raise DataError(Message("core.cluster.needs_dask")) from None
    with ExitStack() as stack:
        try:
            # Checked first, since a client that fails on these hangs as it is discarded.
            get_address_host_port(address)
            certificates = Security().get_connection_args("client")["ssl_context"]
            if address.startswith("tls://") and certificates is None:
                raise DataError(Message("core.cluster.no_certificates"))
            client = Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
            stack.enter_context(client).wait_for_workers(1, timeout=SECONDS_TO_CONNECT)
        except (OSError, ValueError, RuntimeError) as error:
            cause = error.messages if isinstance(error, DataError) else str(error)
            raise DataError(
                Message("core.cluster.unusable", address=address, cause=cause)
            ) from None
        stack.callback(_client.reset, _client.set(client))
        yield


def _check(jobs: int) -> None:
    if not jobs:
        raise DataError(Message("core.no_processes"))


def _results(
    task: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item], jobs: int
) -> Iterator[Result]:
    if (client := _client.get()) is not None:
        yield from _on_cluster(client, task, shared, items)
        return
    for done, item in enumerate(items, start=1):
        started, modules = time.perf_counter(), len(sys.modules)
        result = _run(task, shared, item)
        # A task that had to import something says little of how long the others will take.
        seconds = (time.perf_counter() - started) * (len(sys.modules) == modules)
        yield result
        if jobs != 1 and len(left := items[done:]) > 1 and seconds * len(left) >= _worth_workers():
            yield from _in_workers(task, shared, left, jobs)
            return


def _worth_workers() -> float:
    """The least work, in seconds, that they would shorten."""
    running = time.monotonic() < _last_sent + SECONDS_KEPT
    return min(SECONDS_WORTH_WORKERS, SECONDS_WORTH_SENDING if running else np.inf)


def _in_workers(
    task: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item], jobs: int
) -> Iterator[Result]:
    """They start at once."""
    import joblib

    global _last_sent
    _last_sent = time.monotonic()
    results: Iterator[Result] = joblib.Parallel(
        jobs,
        return_as="generator",
        # Arrays go by pipe, not through a temporary folder. joblib names one all the same,
        # and fails on an accent in its path, as in that of many a Windows user.
        max_nbytes=None,
        temp_folder=Path(gettempdir()).anchor,
        idle_worker_timeout=SECONDS_KEPT,
        initializer=_start_worker,
        initargs=(_lifeline()[0],),
    )(joblib.delayed(_run)(task, shared, item) for item in items)
    return results


def _call(_: None, calls: Sequence[Callable[[], object]]) -> None:
    with progress.holding_notes():
        for call in calls:
            call()


@cache
def _lifeline() -> tuple[Any, Any]:
    """A pipe that is never written to, and closes when this process ends, however it does."""
    return Pipe(duplex=False)


def _start_worker(lifeline: Any) -> None:
    """It ends with its parent, or it would stay, and on Windows lock the program's folder."""
    collect_seldom()

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    Thread(target=watch, daemon=True).start()


def _on_cluster(
    client: Any, task: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item]
) -> Iterator[Result]:
    # Not through joblib's Dask backend, which runs the work locally when one worker is left.
    import cloudpickle
    from distributed import KilledWorker
    from distributed.comm import CommClosedError

    # Sent once, as a task: the scheduler can then restore it if the worker holding it dies.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        sent = client.submit(cloudpickle.loads, cloudpickle.dumps(shared), pure=False)
    try:
        futures = [
            client.submit(partial(_run, task, item=item), sent, pure=False) for item in items
        ]
        yield from (future.result() for future in futures)
    except (KilledWorker, CommClosedError, CancelledError, ModuleNotFoundError) as error:
        raise DataError(Message("core.cluster.failed", cause=repr(error))) from None


def _run(task: Callable[[Shared, Item], Result], shared: Shared, item: Item) -> Result:
    with one_thread(), progress.shown_by(None):
        return task(shared, item)


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401 - the controller sees only libraries already loaded
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
