"""The queue of runs, and the worker that takes them one at a time."""

import multiprocessing
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from queue import Queue
from typing import Any

from bayeside.core.errors import DataError
from bayeside.core.messages import Language, Message
from bayeside.webapp.projects import Library
from bayeside.webapp.records import FILES, Problem, Said
from bayeside.webapp.runs import Run
from bayeside.webapp.worker import SECONDS_TO_STOP, serve


@dataclass
class Task:
    run: Run
    language: Language
    begun: bool = False
    # The stage's name, steps done and steps in all; and the names of the stages before it.
    stage: tuple[Said, int, int] | None = None
    finished: list[Said] = field(default_factory=list)
    verdict: dict[str, list[Said]] | None = None
    notes: list[Said] = field(default_factory=list)
    cancelled_at: float | None = None
    ended: threading.Event = field(default_factory=threading.Event)


class Dispatcher:
    def __init__(self, library: Library) -> None:
        self.library = library
        self.tasks: dict[Path, Task] = {}
        self._waiting: Queue[Task | None] = Queue()
        self._start_worker()
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def task(self, run: Run) -> Task | None:
        return self.tasks.get(run.record_file)

    def submit(self, run: Run, language: Language) -> None:
        with run.changing() as record:
            record.state, record.problems = "started", []
            self.tasks[run.record_file] = task = Task(run, language)
        self._waiting.put(task)

    def cancel(self, run: Run) -> None:
        """Returns once nothing more can be written for it."""
        with FILES:
            if (task := self.task(run)) is None:
                return
            task.cancelled_at = task.cancelled_at or time.monotonic()
            if not task.begun:
                self._end(task, "cancelled", [])
        task.ended.wait()

    def close(self) -> None:
        for task in list(self.tasks.values()):
            self.cancel(task.run)
        self._waiting.put(None)
        self._thread.join()
        self.process.join(1)
        self.process.kill()

    def _start_worker(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        # Not an Event, whose lock a killed worker could take with it.
        self._cancelled = context.RawValue("b", 0)
        self.process = context.Process(target=serve, args=(theirs, self._cancelled))
        self.process.start()
        theirs.close()

    def _work(self) -> None:
        while task := self._waiting.get():
            try:
                self._end(task, *self._carry_out(task))
            except (DataError, OSError, LookupError) as error:
                fault = Message("webapp.fault", fault=repr(error))
                self._end(task, "failed", Problem.each(getattr(error, "messages", [fault])))
        if self.process.is_alive():
            self._pipe.send(None)

    def _carry_out(self, task: Task) -> tuple[str, list[Problem]]:
        with self.library.scratch() as scratch:
            for event, content in self._events(task, scratch / "out"):
                if event == "stage":
                    if task.stage and task.stage[0] not in (content[0], *task.finished):
                        task.finished.append(task.stage[0])
                    task.stage = content
                elif event == "verdict":
                    task.verdict, task.finished, task.stage = content, [], None
                elif event == "note" and content not in task.notes:
                    task.notes.append(content)
                elif event == "done":
                    task.run.results.parent.mkdir(exist_ok=True)
                    (scratch / "out").replace(task.run.results)
                    return "started", content
                elif event in ("cancelled", "failed"):
                    return event, content
        if task.cancelled_at:
            return "cancelled", []
        return "failed", Problem.each([Message("webapp.worker_died")])

    def _events(self, task: Task, out: Path) -> Iterator[tuple[str, Any]]:
        """They end early if the worker dies, or has to be killed."""
        with FILES:
            if task.cancelled_at:
                return
            task.begun = True
        values = task.run.values(out) | {"language": task.language}
        if not self.process.is_alive():
            self._start_worker()
        self._cancelled.value = 0
        try:
            self._pipe.send((task.run.job.name, values))
            while time.monotonic() - (task.cancelled_at or time.monotonic()) < SECONDS_TO_STOP:
                self._cancelled.value = bool(task.cancelled_at)
                if self._pipe.poll(0.1):
                    yield self._pipe.recv()
                elif not self.process.is_alive():
                    break
        except (EOFError, OSError):
            pass
        self.process.kill()
        self.process.join()
        self._start_worker()

    def _end(self, task: Task, state: Any, problems: list[Problem]) -> None:
        with FILES:
            if task.ended.is_set():
                return
            try:
                with task.run.changing() as record:
                    record.state, record.problems, record.notes = state, problems, task.notes
            except (DataError, OSError):
                # On a full disk the record stays as it was, and the run shows as interrupted.
                pass
            del self.tasks[task.run.record_file]
            task.ended.set()
