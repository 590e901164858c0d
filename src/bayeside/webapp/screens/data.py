"""The first step of a run: its files as they are read, its options, and the outcome's values."""

from contextlib import suppress
from pathlib import Path
from shutil import copy, copyfile
from typing import TYPE_CHECKING

from starlette.responses import Response

from bayeside.core.errors import DataError
from bayeside.core.files import private_name
from bayeside.core.messages import Message
from bayeside.jobs import every_job
from bayeside.jobs.declaring import PATHS, Option
from bayeside.webapp.drafts import Draft, saved_model
from bayeside.webapp.projects import Library, Missing, safe_name
from bayeside.webapp.records import Problem
from bayeside.webapp.runs import Entered, Run, runs_of
from bayeside.webapp.visits import RUN, Elsewhere, Visit, on

if TYPE_CHECKING:
    from bayeside.reading.outcomes import Coding

# Answers that point at a file's rows and sheets, and would be wrong for another file.
_OF_ONE_FILE = ("file", "exclude")


def opened(visit: Visit) -> Draft:
    """A study file that was spoilt by hand must be mended before anything can be read."""
    draft = Draft(visit.draft)
    if draft.study_error:
        raise Elsewhere(f"{draft.run.url}/study")
    return draft


@on("GET", RUN + "/data")
def data(visit: Visit) -> Response:
    draft = opened(visit)
    if draft.run.job.name == "revise":
        raise Elsewhere(f"{draft.run.url}/review")
    found = draft.profiles.values()
    codings, problems = _codings(draft)
    return visit.show(
        "data.html",
        draft=draft,
        questions=[
            q for q in draft.questions(q for p in found for q in p.questions) if not q.column
        ],
        codings=codings,
        outcome_problems=problems,
        entry_problems=draft.run.entry_problems(),
        problems=draft.problems if "checked" in visit.request.query_params else [],
        other_models=_other_models(visit.library, draft.run),
        has_template=draft.run.job.name in every_job()["template"].options[0].choices,
    )


@on("POST", RUN + "/options/{option}")
def enter(visit: Visit) -> None:
    run, option = visit.draft, _option(visit)
    given = visit.form.get("value", "")
    if option.kind in PATHS and given:
        give_file(run, option, _copied_model(visit, str(given)))
        return
    value: Entered = bool(given) if option.kind == "flag" else str(given).strip()
    if option.many:
        value = list(dict.fromkeys(str(each) for each in given if each))
    if option.name == "outcome" and option.many:
        _forget_outcomes(run, set(run.record.entered.get("outcome") or ()) - set(value))  # type: ignore[arg-type]
    unset = value == bool(option.default) if option.kind == "flag" else not value
    set_option(run, option, None if unset and not (option.many and option.negative) else value)


@on("PUT", RUN + "/options/{option}")
def upload(visit: Visit) -> None:
    run, option = visit.draft, _option(visit)
    if option.kind == "model":
        saved_model(visit.upload)
    elif option.kind != "data":
        raise Missing(option.name)
    replaced = Path(run.files().get(option.name, "")).stem
    give_file(run, option, run.project.keep(visit.upload))
    with run.project.changing() as record:
        if record.name in ("", replaced) and not record.versions:
            record.name = visit.upload.stem


@on("POST", RUN + "/place")
def place(visit: Visit) -> None:
    from bayeside.study.outcomes import PLACEMENTS
    from bayeside.workflows.editing import patching

    draft = opened(visit)
    for coding in _codings(draft)[0]:
        for placement in PLACEMENTS:
            if (coding.name, placement) == (visit.text("of"), visit.text()):
                draft.edit(patching(coding.choice(visit.text("cell"), placement).patch))


@on("POST", RUN + "/data")
def go_on(visit: Visit) -> Response:
    """Going on takes the suggestions that this page showed, and fills in those of the next."""
    from bayeside.workflows.editing import patching

    draft = opened(visit)
    draft.take_suggestions((q for p in draft.profiles.values() for q in p.questions), visit.shown)
    if lacking := draft.run.lacking():
        labels = [draft.run.job.wording(option.name, "label") for option in lacking]
        raise DataError(Message("webapp.lacking", labels=labels))
    draft, edits = Draft(draft.run), []
    if draft.run.entry_problems() or any(p.table is None for p in draft.profiles.values()):
        raise DataError(Message("webapp.mend_first"))
    codings, problems = _codings(draft)
    if problems:
        raise DataError(Message("webapp.mend_first"))
    for coding in codings:
        suggested = ((v.value, v.suggestion) for v in coding.values if not v.placement)
        edits += [patching(coding.choice(v, where).patch) for v, where in suggested if where]
    draft.edit(*edits)
    if draft.run.job.reads_patients and not draft.model:
        _suggest_wording(Draft(draft.run))
        _suggest_wording(Draft(draft.run).rearranged())
    first = {option.flag for option in draft.run.job.options if option.asked == "first"}
    if any(first.intersection(problem.options) for problem in Draft(draft.run).problems):
        return visit.go(f"{draft.run.url}/data?checked")
    return visit.go(f"{draft.run.url}/review")


def _forget_outcomes(run: Run, names: set[str]) -> None:
    """A column that the study still called an outcome could not be a predictor."""
    from bayeside.workflows.editing import setting

    Draft(run).edit(*(setting(("outcomes", name), None) for name in names))


def _suggest_wording(draft: Draft) -> None:
    from bayeside.workflows.editing import setting

    guessed: dict[str, dict[str, object]] = {}
    for name, column in draft.columns.items():
        unit = column.units[0] if len(column.units) == 1 else None
        for key, value in (("label", column.label), ("unit", unit)):
            if value and getattr(draft.study.variable(name), key) is None:
                guessed.setdefault(name, {})[key] = value
    with draft.run.changing() as record:
        record.guessed |= {n: record.guessed.get(n, {}) | keys for n, keys in guessed.items()}
    pairs = ((name, *pair) for name, keys in guessed.items() for pair in keys.items())
    draft.edit(*(setting(("variables", name, key), value) for name, key, value in pairs))


def _option(visit: Visit) -> Option:
    option = visit.run.job.option(visit.part("option"))
    if option is None or option.asked == "never":
        raise Missing(visit.part("option"))
    return option


def set_option(run: Run, option: Option, value: Entered | None) -> None:
    own = run.own_files()
    with run.changing() as record:
        record.entered.pop(option.name, None)
        record.entered |= {} if value is None else {option.name: value}
    for file in set(own) - set(run.own_files()):
        file.unlink(missing_ok=True)


def give_file(run: Run, option: Option, path: str) -> None:
    from bayeside.workflows.editing import setting

    if option.name == "file" and "file" in run.record.entered:
        # What was guessed from the old values is guessed again from the new.
        draft, keys = Draft(run), [(key,) for key in _OF_ONE_FILE]
        guesses = [
            ("variables", name, key)
            for name, guessed in run.record.guessed.items()
            for key, value in guessed.items()
            if getattr(draft.study.variable(name), key, None) == value
        ]
        draft.edit(*(setting(each, None) for each in (*keys, *guesses)))
    set_option(run, option, path)


def _other_models(library: Library, run: Run) -> dict[str, Message]:
    """Every version of every project, for a job that takes a second model."""
    if not any(o.kind == "model" and o.asked != "never" for o in run.job.options):
        return {}
    found = {}
    for project in library.projects():
        about = project.record()
        for other in runs_of(project):
            if other.has_model and (project, other.key) != (run.project, run.parent):
                number = about.versions[other.key]
                found[f"{project.key}/{other.key}"] = Message(
                    "webapp.version_of", project=about.name, number=number
                )
    return found


def _copied_model(visit: Visit, chosen: str) -> str:
    """A copy, so that the project is whole in itself."""
    if (title := _other_models(visit.library, visit.run).get(chosen)) is None:
        raise Missing(chosen)
    project, _, key = chosen.partition("/")
    model = visit.library.project(project).folder / "results" / key / "model.json"
    name = safe_name(title.text(visit.language))
    with visit.library.scratch() as scratch:
        kept = visit.project.keep(Path(copyfile(model, scratch / f"{name}.json")))
    # By its private file a model knows the patients whom it has learned from.
    if (private := model.with_name(private_name(model.name))).exists():
        copy(private, visit.project.inside(private_name(kept)))
    return kept


def _codings(draft: Draft) -> tuple[list["Coding"], list[Problem]]:
    """The values of each outcome that was chosen, or else of the model's own."""
    from bayeside.core import progress, questions
    from bayeside.core.errors import Problems
    from bayeside.reading.outcomes import coding_of

    option, codings, problems = draft.run.job.option("outcome"), [], Problems()
    if option is None or option.kind != "column":
        return [], []
    own = [target.name for target in draft.model.targets] if draft.model else []
    tables = draft.tables
    for name in draft.run.record.entered.get("outcome") or own:  # type: ignore[union-attr]
        with (
            problems.gather(),
            questions.collecting(),
            progress.holding_notes(),
            suppress(StopIteration),
        ):
            codings.append(coding_of(next(t for t in reversed(tables) if t.find(name)), name))
    return codings, Problem.each(problems.found)
