"""A run once it has started: its progress, then its verdict and all that can be taken away."""

from pathlib import Path

from starlette.responses import HTMLResponse, Response

from bayeside.core.files import MANUSCRIPT
from bayeside.core.messages import Message, Words, is_worded, worded
from bayeside.jobs import every_job
from bayeside.webapp import backups
from bayeside.webapp.drafts import saved_model
from bayeside.webapp.history import offered, state_of, summary_of, title_of
from bayeside.webapp.projects import Missing
from bayeside.webapp.runs import Run
from bayeside.webapp.visits import RUN, Visit, download, on

EXPORT = every_job()["export"]
# Whatever else a folder of results may hold is never handed out.
SHARED = ("report.html", "model.json", "tables.xlsx", "results.json", "calculator.html", MANUSCRIPT)
# A report or calculator may come from someone's backup, so it gets no access to the app.
_SANDBOX = (
    "sandbox allow-scripts allow-modals; default-src 'none'; img-src data:; "
    "style-src 'unsafe-inline'; script-src 'unsafe-inline'; frame-ancestors 'self'"
)


@on("GET", RUN)
def result(visit: Visit) -> Response:
    task = visit.dispatcher.task(visit.run)
    # Read again, since the task may have ended just before it was looked for.
    del visit.run
    run = visit.run
    state = "running" if task else state_of(run, visit.dispatcher)
    if state == "draft":
        typing = run.record.typed and "file" not in run.record.entered
        reviewed = run.ready and (run.study_file.exists() or run.record.copy_of)
        return visit.go(f"{run.url}/{'panel' if typing else 'review' if reviewed else 'data'}")
    if state != "done":
        return visit.show("running.html", state=state, task=task, title=title_of(run))
    model = saved_model(run.results) if run.has_model else None
    exports: dict[str, list[str]] = {}
    described = []
    if model:
        from bayeside.report.provenance import provenance
        from bayeside.workflows.export import exports_of

        exports, described = exports_of(model), provenance(model)
    if (run.results / MANUSCRIPT).exists():
        exports["manuscript"] = []
    sites = model.sites.names if model and model.sites else ()
    return visit.show(
        "result.html",
        title=title_of(run),
        verdict=summary_of(run).get("verdict") or {"findings": described, "cautions": []},
        model=model,
        sites=sites,
        units=_units(visit),
        lengths=_score_lengths(visit) if "score" in exports else None,
        at=_chosen_site(visit, sites) if sites else "",
        export=EXPORT,
        bedside={
            to: each for to, each in exports.items() if is_worded(f"jobs.export.to.{to}.about")
        },
        exports=exports,
        files=[path.name for path in _handed_out(run) if path.parent == run.results],
        nexts=offered("next"),
    )


def _units(visit: Visit) -> dict[str, tuple[str, list[str]]]:
    """By measurement: the ward's unit, and those that it may choose."""
    if not visit.run.has_model:
        return {}
    from bayeside.model.units import unit_choices

    chosen, offers = visit.project.record().units, unit_choices(saved_model(visit.run.results))
    return {n: (chosen[n] if chosen.get(n) in own else own[0], own) for n, own in offers.items()}


@on("POST", RUN + "/unit")
def choose_unit(visit: Visit) -> None:
    if (name := visit.text("of")) not in _units(visit):
        raise Missing(name)
    with visit.project.changing() as record:
        record.units[name] = visit.text()


def _score_lengths(visit: Visit) -> tuple[int, int, range]:
    """The number of items that was chosen, that of the model's study, and those on offer."""
    from bayeside.evidence.cohort.options import CohortOptions
    from bayeside.model.card_points import MOST_LINES

    own = CohortOptions.of(saved_model(visit.run.results).study).items
    return visit.project.record().items or own, own, range(1, MOST_LINES + 1)


@on("POST", RUN + "/items")
def choose_score_length(visit: Visit) -> None:
    if not visit.run.has_model or visit.text() not in map(str, _score_lengths(visit)[2]):
        raise Missing(visit.text())
    with visit.project.changing() as record:
        record.items = int(visit.text())


def _chosen_site(visit: Visit, sites: tuple[str, ...]) -> str:
    """Until one is chosen, the site that has just joined the model, or is alone in it."""
    from bayeside.reading.sites import site_named

    own = visit.run.record.entered.get("at") or (sites[0] if len(sites) == 1 else "")
    name = site_named(visit.request.query_params.get("at", own), sites)
    return name if name in sites else ""


@on("POST", RUN + "/cancel")
def cancel(visit: Visit) -> None:
    visit.dispatcher.cancel(visit.run)


@on("GET", RUN + "/report")
def report(visit: Visit) -> Response:
    return _sandboxed(_file(visit.run, "report.html").read_bytes())


@on("GET", RUN + "/calculator")
def calculator(visit: Visit) -> Response:
    return _sandboxed(_exported(visit, "calculator")[0])


@on("GET", RUN + "/export/{to}")
def export(visit: Visit) -> Response:
    content, name = _exported(visit, to := visit.part("to"))
    chosen = [visit.request.query_params.get(key) for key in ("outcome", "at")]
    return download(content, _saved_as(visit, name, EXPORT.wording("to", to), *chosen))


@on("GET", RUN + "/files/{name}")
def file(visit: Visit) -> Response:
    found = _file(visit.run, visit.part("name"))
    code = f"webapp.file.{found.stem}"
    label = Message(code) if is_worded(code) else title_of(visit.run)
    return download(found.read_bytes(), _saved_as(visit, found.name, label))


@on("GET", RUN + "/results.zip")
def everything(visit: Visit) -> Response:
    with visit.library.scratch() as scratch:
        archive = backups.pack(visit.run.results, _handed_out(visit.run), scratch / "zip")
        name = _saved_as(visit, "results.zip", Message("webapp.file.all"))
        return download(archive.read_bytes(), name)


def _saved_as(visit: Visit, name: str, *labels: Words | None) -> str:
    """On a ward's phone or in a folder of downloads, only its name tells a file from the last."""
    record = visit.project.record()
    whose: Words = record.name
    if number := record.versions.get(visit.run.key):
        whose = Message("webapp.version_of", project=record.name, number=number)
    parts = (worded(part, visit.language) for part in (whose, *labels))
    return " - ".join(filter(None, parts)) + Path(name).suffix


def _handed_out(run: Run) -> list[Path]:
    patterns = ("[!.]*",) if run.holds_patients else (*SHARED, "tables/*", "figures/*")
    return [path for pattern in patterns for path in sorted(run.results.glob(pattern))]


def _file(run: Run, name: str) -> Path:
    if found := [path for path in _handed_out(run) if path.name == name]:
        return found[0]
    raise Missing(name)


def _exported(visit: Visit, to: str) -> tuple[bytes, str]:
    from bayeside.workflows.export import BEDSIDE

    if to not in EXPORT.options[1].choices or not EXPORT.file_name:
        raise Missing(to)
    outcome = visit.request.query_params.get("outcome") or None
    values = {"model": visit.run.results, "to": to, "outcome": outcome, "language": visit.language}
    values["at"] = visit.request.query_params.get("at") or None
    if to in BEDSIDE:
        values["unit"] = {name: unit for name, (unit, _) in _units(visit).items()}
    if to == "score":
        values["items"] = visit.project.record().items
    with visit.library.scratch() as scratch:
        written = EXPORT.run(values | {"out": scratch / EXPORT.file_name(values)})
        return written.read_bytes(), written.name


def _sandboxed(content: bytes) -> Response:
    return HTMLResponse(content, headers={"Content-Security-Policy": _SANDBOX})
