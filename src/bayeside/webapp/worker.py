"""The process that runs jobs, so that pages stay quick and a crash costs one run at most."""

import logging
import os
import signal
import threading
import time
import traceback
from collections.abc import Iterable, Iterator
from contextlib import suppress
from multiprocessing import parent_process
from typing import Any

from bayeside.core import progress
from bayeside.core.errors import DataError, PartlyDone
from bayeside.core.messages import Message
from bayeside.core.process import collect_seldom
from bayeside.jobs import every_job
from bayeside.jobs.declaring import Values
from bayeside.webapp.records import Problem, said
from bayeside.webapp.warming import warm_up_fitting

# They speak of a folder or a pause that the page itself accounts for.
UNSAID = ("workflows.wrote", "kernels.compiling")
# A cancelled job stops at its next step. After this long, its process is ended instead.
SECONDS_TO_STOP = 4.0


class _Cancelled(BaseException):
    """Not an Exception, so that nothing on the way up can take it for a failure."""


def serve(pipe: Any, cancelled: Any) -> None:
    """Takes (job, values), and sends (event, content) until the job ends."""
    collect_seldom()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_the_app, args=(cancelled,), daemon=True).start()
    reporter = _Reporter(pipe, cancelled)
    warm_up_fitting()
    progress.logger.addHandler(reporter)
    with suppress(EOFError, ConnectionError), progress.shown_by(reporter.tracked):
        while task := pipe.recv():
            pipe.send(_ending(pipe, *task))


def _ending(pipe: Any, name: str, values: Values) -> tuple[str, list[Problem]]:
    try:
        _run(pipe, name, values)
    except _Cancelled:
        return "cancelled", []
    except PartlyDone as error:
        return "done", Problem.each(error.messages)
    except DataError as error:
        return "failed", Problem.each(error.messages)
    except Exception as error:
        traceback.print_exc()
        return "failed", Problem.each([Message("webapp.fault", fault=repr(error))])
    return "done", []


def _run(pipe: Any, name: str, values: Values) -> None:
    job = every_job()[name]
    if job.first_look and not values.get("quick"):
        with progress.holding_notes():
            first = job.run(values, out=None, **dict.fromkeys(job.first_look, True))
        pipe.send(("verdict", first.summary["verdict"]))
    job.run(values)


class _Reporter(logging.Handler):
    def __init__(self, pipe: Any, cancelled: Any) -> None:
        super().__init__()
        self.pipe, self.cancelled = pipe, cancelled

    def emit(self, record: logging.LogRecord) -> None:
        if getattr(record, "code", "") not in UNSAID:
            self.pipe.send(("note", said(record.msg)))

    def tracked(self, steps: Iterable[Any], label: object, total: int) -> Iterator[Any]:
        stage = said(label)
        self.pipe.send(("stage", (stage, 0, total)))
        for done, step in enumerate(steps, start=1):
            if self.cancelled.value:
                raise _Cancelled
            yield step
            self.pipe.send(("stage", (stage, done, total)))


def _end_with_the_app(cancelled: Any) -> None:
    """By cancelling if that will do, since the job then ends the processes that it started."""
    if parent := parent_process():
        parent.join()
        cancelled.value = True
        time.sleep(SECONDS_TO_STOP)
        os._exit(1)
