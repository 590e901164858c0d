"""A project's runs as they are listed: where each stands, and what each version changed."""

import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from bayeside.core.errors import DataError
from bayeside.core.messages import Message, series
from bayeside.jobs import every_job
from bayeside.jobs.declaring import Job
from bayeside.webapp.dispatcher import Dispatcher
from bayeside.webapp.drafts import Draft, saved_model
from bayeside.webapp.projects import Project
from bayeside.webapp.records import read_json
from bayeside.webapp.runs import Run, runs_of


@dataclass(frozen=True)
class Entry:
    run: Run
    # done, running, draft, cancelled, failed or interrupted.
    state: str
    title: Message
    version: int | None
    # The version that it started from.
    of_version: int | None
    files: list[str]
    facts: list[Message]


def offered(how: str) -> list[Job]:
    jobs = (job for job in every_job().values() if job.offered == how)
    return sorted(jobs, key=lambda job: job.rank)


def history(project: Project, dispatcher: Dispatcher) -> list[Entry]:
    versions, entries = project.record().versions, []
    runs = {run.key: run for run in runs_of(project) if not run.blank}
    last: Run | None = None
    for run in runs.values():
        facts = list(_checked(run))
        if run.has_model:
            before = runs.get(run.record.copy_of) or runs.get(run.parent) or last
            with suppress(DataError):
                facts = [
                    *_changed(run, before if before and before.has_model else None, versions),
                    *facts,
                ]
            last = run
        entries.append(
            Entry(
                run,
                state_of(run, dispatcher),
                title_of(run),
                versions.get(run.key) if run.has_model else None,
                versions.get(run.parent),
                run.data_names(),
                facts,
            )
        )
    return entries


def state_of(run: Run, dispatcher: Dispatcher) -> str:
    if dispatcher.task(run):
        return "running"
    if run.done:
        return "done"
    return "interrupted" if run.record.state == "started" else run.record.state


def title_of(run: Run) -> Message:
    if run.record.job:
        return run.job.wording("done")
    return Message("webapp.from_command_line" if summary_of(run) else "webapp.saved_model")


def summary_of(run: Run) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return dict(read_json(run.results / "results.json"))
    return {}


def _checked(run: Run) -> Iterator[Message]:
    for found in list(summary_of(run).get("outcomes", {}).values())[:1]:
        if auc := found.get("auc"):
            yield Message(f"webapp.auc.{found['validation']}", auc=auc, count=found["n"])


def _changed(run: Run, before: Run | None, versions: dict[str, int]) -> Iterator[Message]:
    from bayeside.report.provenance import built_from, leading
    from bayeside.workflows.editing import changes

    model = saved_model(run.results)
    yield from leading(model, model.outcomes[:1], model.study.labels)
    yield built_from(model)
    if before is None:
        yield Message("webapp.inputs", count=len(model.inputs))
        return
    old, version = saved_model(before.results), versions[before.key]
    added = [model.study.labels(name) for name in model.inputs if name not in old.inputs]
    dropped = [old.study.labels(name) for name in old.inputs if name not in model.inputs]
    if added:
        yield Message("webapp.inputs_added", version=version, inputs=series(added))
    if dropped:
        yield Message("webapp.inputs_dropped", version=version, inputs=series(dropped))
    if not added and not dropped:
        yield Message("webapp.same_inputs", version=version, count=len(model.inputs))
    if run.record.copy_of == before.key:
        then, now = (tomllib.loads(Draft(each).study_text) for each in (before, run))
        if about := {c.keys[1]: None for c in changes(then, now) if len(c.keys) > 2}:
            yield Message("webapp.answers_changed", columns=series(map(model.study.labels, about)))
        entered = before.record.entered, run.record.entered
        differing = (o for o in run.job.options if entered[0].get(o.name) != entered[1].get(o.name))
        if labels := [run.job.wording(o.name, "label") for o in differing if o.asked != "never"]:
            yield Message("webapp.options_changed", options=series(labels))
