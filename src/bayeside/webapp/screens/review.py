"""The second step of a run: its questions, its columns and its other options. Then it starts."""

from starlette.responses import Response

from bayeside.core.errors import DataError
from bayeside.core.files import replace_file
from bayeside.core.messages import Message
from bayeside.core.questions import Question
from bayeside.webapp.drafts import Draft
from bayeside.webapp.projects import Missing
from bayeside.webapp.records import FILES
from bayeside.webapp.screens.columns import matches, rows
from bayeside.webapp.screens.data import opened
from bayeside.webapp.screens.revise import revision_form
from bayeside.webapp.visits import RUN, Elsewhere, Visit, download, on


@on("GET", RUN + "/review")
def review(visit: Visit) -> Response:
    draft = opened(visit)
    if draft.run.job.name == "revise":
        return revision_form(visit)
    if draft.run.lacking():
        raise Elsewhere(f"{draft.run.url}/data")
    every = draft.questions(_all_asked(draft))
    problems = draft.problems
    return visit.show(
        "review.html",
        draft=draft,
        questions=[question for question in every if question.blocks],
        assumptions=[question for question in every if not question.blocks],
        problems=problems,
        entry_problems=draft.run.entry_problems(),
        rows=rows(draft, every, problems, visit.language),
        matches=matches(draft),
        other_models={},
    )


@on("POST", RUN + "/answers/{question}")
def answer(visit: Visit) -> None:
    draft, key, chosen = opened(visit), visit.part("question"), visit.text()
    question = next((q for q in draft.questions(_all_asked(draft)) if q.key == key), None)
    if question is None or not (chosen.isdecimal() or not chosen):
        raise Missing(key)
    draft.answer(question, int(chosen) if chosen else None, visit.text(f"typed-{chosen}"))


@on("POST", RUN + "/forget")
def forget(visit: Visit) -> None:
    """What was said of columns that have gone, as when the file has been replaced."""
    from bayeside.workflows.editing import setting

    draft, tables = opened(visit), ("variables", "outcomes", "rename")
    names = [problem.stray for problem in draft.problems if problem.stray]
    draft.edit(*(setting((table, name), None) for name in names for table in tables))


@on("POST", RUN + "/build")
def build(visit: Visit) -> Response:
    """Only suggestions that were on her screen are taken. Any new question is shown first."""
    if visit.run.done or visit.dispatcher.task(visit.run):
        return visit.go(visit.run.url)
    draft = opened(visit)
    if draft.take_suggestions(draft.review.questions, visit.shown):
        draft = Draft(draft.run)
    if left := len(draft.review.questions):
        raise DataError(Message("webapp.answer_first", count=left))
    if not draft.run.ready or draft.review.problems:
        raise DataError(Message("webapp.mend_first"))
    if visit.form.get("of") == "quick":
        with draft.run.changing() as record:
            record.entered["quick"] = True
    visit.dispatcher.submit(draft.run, visit.language)
    return visit.go(draft.run.url)


@on("GET", RUN + "/study")
def study(visit: Visit) -> Response:
    draft = Draft(visit.draft)
    problem = error.text(visit.language) if (error := draft.study_error) else ""
    return visit.show("study.html", text=draft.study_text, problem=problem)


@on("POST", RUN + "/study")
def write_study(visit: Visit) -> None:
    """Saved even if it is not valid yet, so that nothing typed is lost. Empty, it forgets all."""
    with FILES:
        replace_file(visit.draft.study_file, text + "\n" if (text := visit.text()) else "")


@on("PUT", RUN + "/study")
def upload_study(visit: Visit) -> None:
    from bayeside.reading import load_study

    load_study(visit.upload)
    with FILES:
        replace_file(visit.draft.study_file, visit.upload.read_bytes())


@on("GET", RUN + "/study.toml")
def study_file(visit: Visit) -> Response:
    return download(Draft(visit.run).study_text.encode(), "study.toml")


def _all_asked(draft: Draft) -> list[Question]:
    asked = [question for found in draft.profiles.values() for question in found.questions]
    return [*asked, *draft.review.questions, *draft.review.assumptions]
