"""A project: its versions in order, and keeping, moving or deleting it."""

import shutil
from contextlib import ExitStack
from pathlib import Path

from starlette.background import BackgroundTask
from starlette.responses import FileResponse, Response

from bayeside.core.errors import DataError
from bayeside.core.messages import Message, in_language
from bayeside.webapp import backups
from bayeside.webapp.history import history, offered, title_of
from bayeside.webapp.projects import Missing
from bayeside.webapp.runs import Run, new_run, runs_of
from bayeside.webapp.visits import PROJECT, RUN, Visit, attachment, on


@on("GET", PROJECT)
def project(visit: Visit) -> Response:
    entries = history(visit.project, visit.dispatcher)
    in_use = next((e for e in entries if e.run.key == visit.project.record().in_use), None)
    return visit.show(
        "project.html",
        entries=entries,
        in_use=in_use,
        nexts=offered("next"),
        starts=offered("start"),
    )


@on("POST", PROJECT + "/name")
def rename(visit: Visit) -> None:
    if not (name := visit.text()):
        raise DataError(Message("webapp.name_needed"))
    with visit.project.changing() as record:
        record.name = name


@on("POST", PROJECT + "/start/{job}")
def start(visit: Visit) -> Response:
    """From the version that the form names, if the job takes one. A blank run is used again."""
    jobs = {job.name: job for job in (*offered("start"), *offered("next"))}
    if (job := jobs.get(visit.part("job"))) is None:
        raise Missing(visit.part("job"))
    entered = {}
    if job.offered == "next":
        if (version := visit.text("of")) not in visit.project.record().versions:
            raise Missing(version)
        entered[job.options[0].name] = f"results/{version}"
    for run in runs_of(visit.project):
        if run.record.job == job.name and run.blank and run.record.entered == entered:
            return visit.go(run.url)
    return visit.go(new_run(visit.project, job.name, entered).url)


@on("POST", RUN + "/use")
def use(visit: Visit) -> None:
    with visit.project.changing() as record:
        record.in_use = visit.run.key


@on("POST", RUN + "/again")
def again(visit: Visit) -> Response:
    """A copy to change, since what has been built stays as it is."""
    old = visit.run
    for run in runs_of(visit.project):
        if run.record.copy_of == old.key and not run.done:
            return visit.go(run.url)
    run = new_run(visit.project, old.job.name, old.record.entered)
    if old.study_file.exists():
        shutil.copyfile(old.study_file, run.study_file)
    with run.changing() as record:
        record.copy_of, record.answers = old.key, old.record.answers
        record.guessed, record.typed = old.record.guessed, old.record.typed
    return visit.go(run.url)


@on("GET", PROJECT + "/backup")
def backup(visit: Visit) -> Response:
    folder = visit.project.folder
    name = in_language(visit.project.record().name, visit.language)
    with ExitStack() as stack, visit.project.lock:
        files = [path for path in folder.rglob("*") if path.is_file()]
        archive = backups.pack(folder, files, stack.enter_context(visit.library.scratch()) / "zip")
        sent = BackgroundTask(stack.pop_all().close)
    return FileResponse(archive, headers=attachment(f"{name}.bayeside.zip"), background=sent)


@on("GET", PROJECT + "/delete")
def deleting_project(visit: Visit) -> Response:
    going = history(visit.project, visit.dispatcher)
    return visit.show("delete.html", entries=going, files=visit.project.data_files(), title=None)


@on("POST", PROJECT + "/delete")
def delete_project(visit: Visit) -> Response:
    for run in runs_of(visit.project):
        visit.dispatcher.cancel(run)
    visit.library.remove([visit.project.folder])
    return visit.go("/")


@on("GET", RUN + "/delete")
def deleting_run(visit: Visit) -> Response:
    entries = history(visit.project, visit.dispatcher)
    going = [entry for entry in entries if entry.run.key == visit.run.key]
    files = visit.run.own_files()
    return visit.show("delete.html", entries=going, files=files, title=title_of(visit.run))


@on("POST", RUN + "/delete")
def delete_run(visit: Visit) -> Response:
    visit.dispatcher.cancel(run := visit.run)
    visit.library.remove(_parts(run))
    return visit.go(visit.project.url)


def _parts(run: Run) -> list[Path]:
    return [run.results, run.study_file, run.record_file, *run.own_files()]
