"""The first screen: ways to start, and the projects."""

import shutil
from pathlib import Path

from starlette.responses import JSONResponse, Response

from bayeside.core.errors import DataError
from bayeside.core.files import replace_file
from bayeside.core.messages import Message
from bayeside.jobs import every_job
from bayeside.webapp import backups
from bayeside.webapp.drafts import saved_model
from bayeside.webapp.history import offered
from bayeside.webapp.pages import page
from bayeside.webapp.projects import Missing, ProjectRecord
from bayeside.webapp.records import said
from bayeside.webapp.runs import Entered, new_run, runs_of
from bayeside.webapp.visits import Visit, download, on

TEMPLATE, DEMO = every_job()["template"], every_job()["demo"]


@on("GET", "/")
def home(visit: Visit) -> Response:
    projects = [(project, project.record()) for project in visit.library.projects()]
    return visit.show(
        "home.html",
        projects=[(project, about) for project, about in projects if about.name],
        starts=offered("start"),
        templates=TEMPLATE.options[0].choices,
        demo=DEMO,
    )


@on("POST", "/start/{job}")
def start(visit: Visit) -> Response:
    """A project that was opened and given nothing is used again, so a double click makes one."""
    if (job := visit.part("job")) not in [each.name for each in offered("start")]:
        raise Missing(job)
    for project in visit.library.projects():
        runs = [] if project.record().name else runs_of(project)
        if len(runs) == 1 and runs[0].blank and runs[0].record.job == job:
            return visit.go(runs[0].url)
    return visit.go(new_run(visit.library.create(ProjectRecord()), job, {}).url)


@on("POST", "/demo/{kind}")
def demo(visit: Visit) -> Response:
    """With its file and answers filled in, so that it goes through the same screens as her own."""
    from bayeside.study.outcomes import listed
    from bayeside.workflows.demo import demo_inputs, demo_job

    if (kind := visit.part("kind")) not in DEMO.options[0].choices:
        raise Missing(kind)
    for project in visit.library.projects():
        if project.record().demo == kind:
            return visit.go(project.url)
    file, study, options = demo_inputs(kind)
    name = said(Message("webapp.demo_name", about=DEMO.wording("kind", kind)))
    project = visit.library.create(ProjectRecord(name=name, demo=kind))

    def kept(path: Path) -> str:
        with visit.library.scratch() as scratch:
            return project.keep(Path(shutil.copy(path, scratch)))

    entered: dict[str, Entered] = {"file": kept(file)}
    for option in every_job()[demo_job(kind)].options:
        if option.name in options and option.kind == "data":
            entered[option.name] = kept(options[option.name])
        elif option.name in options:
            values = list(map(str, listed(options[option.name])))
            entered[option.name] = values if option.many else values[0]
    run = new_run(project, demo_job(kind), entered)
    replace_file(run.study_file, study.read_bytes())
    return visit.go(run.url)


@on("GET", "/template/{kind}")
def template(visit: Visit) -> Response:
    values = {"kind": visit.part("kind"), "language": visit.language}
    with visit.library.scratch() as scratch:
        written = TEMPLATE.run(values | {"out": scratch / "blank.xlsx"})
        return download(written.read_bytes(), f"{values['kind']}.xlsx")


@on("PUT", "/open")
def open_saved(visit: Visit) -> Response:
    """A model file or a project's backup."""
    if backups.is_backup(visit.upload):
        return visit.go(backups.restore(visit.upload, visit.library).url)
    try:
        model = saved_model(visit.upload)
    except DataError as error:
        if visit.upload.suffix.lower() == ".json":
            raise
        raise DataError(Message("webapp.not_saved_by_us", file=visit.upload.name)) from error
    name = model.study.title or model.study.labels(model.target().name)
    project = visit.library.create(ProjectRecord(name=name))
    run = new_run(project, "", {})
    replace_file(run.results / "model.json", visit.upload.read_bytes())
    return visit.go(run.url)


@on("GET", "/quit")
def quitting(visit: Visit) -> Response:
    return visit.show("quit.html", running=len(visit.dispatcher.tasks))


@on("POST", "/quit")
def quit_(visit: Visit) -> Response:
    visit.stop()
    return JSONResponse({"page": page("stopped.html", visit.language)})
