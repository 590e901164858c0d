"""Revising a version in one form: its wording, its number of inputs, and a validation to record."""

from typing import TYPE_CHECKING, Any

from starlette.responses import Response

from bayeside.core.errors import DataError
from bayeside.core.messages import Message, Text, in_language, languages
from bayeside.jobs.declaring import Option
from bayeside.webapp.drafts import Draft
from bayeside.webapp.history import summary_of
from bayeside.webapp.projects import Missing
from bayeside.webapp.runs import parsed, runs_of
from bayeside.webapp.screens.data import opened, set_option
from bayeside.webapp.visits import RUN, Visit, on

if TYPE_CHECKING:
    from bayeside.model import RiskModel


def revision_form(visit: Visit) -> Response:
    """It reads no data, so this is its only step."""
    from bayeside.report.names import is_yes_or_no
    from bayeside.updating.rewording import named_columns

    draft, model = _revising(visit)
    return visit.show(
        "revise.html",
        draft=draft,
        model=model,
        columns=named_columns(model).values(),
        wording=_wording,
        is_yes_or_no=is_yes_or_no,
        validations=_validations(draft, model),
        problems=draft.problems if _has_changes(draft) else [],
        entry_problems=draft.run.entry_problems(),
    )


@on("POST", RUN + "/revise/checked")
def choose_validation(visit: Visit) -> None:
    draft, model = _revising(visit)
    option, chosen = draft.run.job.option("checked"), visit.text()
    if option is None or (chosen and chosen not in _validations(draft, model)):
        raise Missing(chosen)
    set_option(draft.run, option, chosen or None)


@on("POST", RUN + "/revise/wording/{key}")
def reword(visit: Visit) -> None:
    """The study holds only what she has typed, so the rest stays as the model has it."""
    from bayeside.updating.rewording import OF_THE_STUDY, named_columns
    from bayeside.workflows.editing import setting

    (draft, model), name, key = _revising(visit), visit.text("of"), visit.part("key")
    language, text, variable = visit.text("language"), visit.text(), ["variables", name, key]
    value: Any = text
    if key in OF_THE_STUDY and language in languages():
        keys = [key, language]
    elif name not in (*named_columns(model), *model.outcomes):
        raise Missing(name)
    elif key in ("label", "level_labels") and language in languages():
        keys = [*variable, *[visit.text("level")] * (key != "label"), language]
    elif key == "unit":
        keys = variable
    elif key == "range":
        ends = [visit.text(end).removesuffix("%") for end in ("low", "high")]
        if any(ends) and not all(ends):
            raise DataError(Message("webapp.revise.both_ends"))
        keys, value = variable, [parsed(Option(key, "number"), end) for end in ends if end] or None
    else:
        raise Missing(key)
    draft.edit(setting(keys, value))


def _revising(visit: Visit) -> tuple[Draft, "RiskModel"]:
    draft = opened(visit)
    if draft.run.job.name != "revise" or draft.model is None:
        raise Missing("revise")
    return draft, draft.model


def _has_changes(draft: Draft) -> bool:
    return bool(draft.study_text) or not draft.run.blank


def _wording(held: Text | None, typed: Text | None, language: str) -> str:
    """What a box shows: what she has typed in it, or else the model's own."""
    if isinstance(typed, dict) and language in typed:
        return typed[language]
    return held.get(language, "") if isinstance(held, dict) else in_language(held)


def _validations(draft: Draft, model: "RiskModel") -> dict[str, Message]:
    """Those of the project that this version could record, by their folder."""
    from bayeside.updating.recording import outside_checks

    found = {}
    for run in reversed(runs_of(draft.run.project)):
        try:
            check, *_ = outside_checks(model, summary_of(run))
        except DataError:
            continue
        facts = {"day": check.day, "count": check.n, "files": run.data_names() or [run.key]}
        found[f"results/{run.key}"] = Message("webapp.revise.validation", None, **facts)
    return found
