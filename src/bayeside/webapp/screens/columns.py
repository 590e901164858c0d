"""What is said of each column: a row of the review's table, or a page of its own."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from starlette.responses import Response

from bayeside.core.messages import Language, Message, Text, catalogue, in_language, languages
from bayeside.webapp.drafts import Draft
from bayeside.webapp.projects import Missing
from bayeside.webapp.records import Problem
from bayeside.webapp.runs import Asked, typed_number
from bayeside.webapp.screens.data import opened
from bayeside.webapp.visits import RUN, Visit, on

if TYPE_CHECKING:
    from bayeside.study import Variable
    from bayeside.workflows.profile import ColumnProfile

# Whether a column is known when the risk is needed, as the study's `role` and `known`.
USES = {
    "yes": ("predictor", "baseline"),
    "later": (None, "later"),
    "id": ("id", None),
    "ignore": ("ignore", None),
}
_WORDS = ("unit", "type", "monotone")
_LISTS = ("missing", "levels")
_NUMBERS = ("range", "thresholds")


@dataclass(frozen=True)
class Row:
    column: "ColumnProfile"
    declared: "Variable"
    label: str
    unit: str
    # A key of USES, "aside" if the job set it aside by itself, or "" if an option names it.
    use: str
    # Why it is set aside, or which option names it.
    remark: Message | None
    open_questions: list[Asked]
    problems: list[Problem]

    @property
    def shows_codes(self) -> bool:
        """Whether the calculator and the score would show bare codes for its categories."""
        from bayeside.report.names import is_coded

        if self.use != "yes" or self.declared.level_labels:
            return False
        if self.column.kind == "binary":
            return is_coded(self.label or self.column.name)
        codes = [level.isdecimal() for level, _ in self.column.levels]
        return self.column.kind == "category" and all(codes)


def rows(
    draft: Draft, asked: Sequence[Asked], problems: Sequence[Problem], language: Language
) -> list[Row]:
    job, entered = draft.run.job, draft.run.record.entered
    if not job.reads_patients:
        return []
    named = {
        str(name): job.wording(option.name, "label")
        for option in job.options
        if option.kind == "column" and option.asked == "first" and option.name in entered
        for name in (entered[option.name] if option.many else [entered[option.name]])  # type: ignore[union-attr]
    }
    if draft.model and not entered.get("outcome"):
        named |= {target.name: Message("webapp.column.outcome") for target in draft.model.targets}
    aside, found = draft.review.set_aside, []
    study, words = draft.as_suggested(), catalogue("bedside", language)
    for name, column in draft.columns.items():
        declared = study.variable(name)
        use = "later" if declared.known == "later" else "aside" if name in aside else "yes"
        use = declared.role if declared.role in USES else use
        own = draft.whole_study.labels(name)
        found.append(
            Row(
                column,
                declared,
                in_language(own if own != name else declared.label, language),
                words.get(f"unit.{declared.unit}", declared.unit or ""),
                "" if name in named else str(use),
                named.get(name) or (aside[name] if use == "aside" else None),
                [q for q in asked if q.column == column.heading and q.is_open],
                [problem for problem in problems if problem.column == column.heading],
            )
        )
    return found


def matches(draft: Draft) -> dict[str, str]:
    """Each of the model's measurements that the file does not have under that name, with the
    heading that was said to be it."""
    table = draft.profiles["file"].table if "file" in draft.profiles else None
    if draft.model is None or table is None:
        return {}
    study, renamed = draft.whole_study, {new: old for old, new in draft.study.rename.items()}
    inputs = [column.name for column in draft.model.encoder.measured(draft.model.inputs)]
    needed = (part for name in inputs for part in sorted(study.ingredients(name)) or [name])
    tables = draft.tables
    return {
        name: renamed.get(name, "")
        for name in needed
        if name not in study.derived and (name in renamed or not any(t.find(name) for t in tables))
    }


@on("POST", RUN + "/match")
def match(visit: Visit) -> None:
    from bayeside.workflows.editing import setting

    draft, name = opened(visit), visit.text("of")
    earlier = (old for old, new in draft.study.rename.items() if new == name)
    edits = [setting(("rename", old), None) for old in earlier]
    draft.edit(*edits, *[setting(("rename", visit.text()), name)] * bool(visit.text()))


@on("GET", RUN + "/column")
def column(visit: Visit) -> Response:
    draft, name = opened(visit), visit.request.query_params.get("name")
    found = [row for row in rows(draft, (), (), visit.language) if row.column.name == name]
    if not found:
        raise Missing(name)
    return visit.show("column.html", row=found[0], draft=draft)


@on("POST", RUN + "/column/{key}")
def declare(visit: Visit) -> None:
    from bayeside.workflows.editing import setting

    draft, name, key = opened(visit), visit.text("of"), visit.part("key")
    if name not in draft.columns:
        raise Missing(name)
    if key == "label" and draft.event_label(name):
        name_event(visit)
        return
    values = _declared(visit, draft.whole_study.variable(name), key)
    draft.edit(*(setting(("variables", name, *keys), value) for keys, value in values.items()))


@on("POST", RUN + "/event")
def name_event(visit: Visit) -> None:
    from bayeside.workflows.editing import setting

    draft, name = opened(visit), visit.text("of")
    label = _reworded(visit, draft.event_label(name))
    draft.edit(setting(("outcomes", name, "label"), label or None))


@on("POST", RUN + "/about/{key}")
def describe(visit: Visit) -> None:
    from bayeside.workflows.editing import setting

    draft, key = opened(visit), visit.part("key")
    if key not in ("title", "population"):
        raise Missing(key)
    draft.edit(setting([key], _reworded(visit, getattr(draft.study, key)) or None))


def _declared(visit: Visit, old: "Variable", key: str) -> dict[tuple[str, ...], Any]:
    """An emptied label or unit is kept as "", so that it is not suggested again."""
    text = visit.text()
    items = [item.strip() for item in text.split(";" if ";" in text else ", ") if item.strip()]
    if key == "use" and text in (*USES, "aside"):
        return dict(zip([("role",), ("known",)], USES.get(text, (None, None)), strict=True))
    if key == "label":
        return {(key,): _reworded(visit, old.label)}
    if key == "level_labels":
        level = visit.text("level")
        return {(key, level): _reworded(visit, old.level_labels.get(level)) or None}
    if key in _WORDS:
        return {(key,): text if text or key == "unit" else None}
    if key in _LISTS:
        return {(key,): items or None}
    if key in _NUMBERS:
        return {(key,): list(map(typed_number, items)) or None}
    raise Missing(key)


def _reworded(visit: Visit, old: Text | None) -> Text:
    """With the wording of one language changed: the form's, or else the page's."""
    text, language = visit.text(), visit.text("language")
    if language not in languages() and not isinstance(old, dict):
        return text
    others = old if isinstance(old, dict) else dict.fromkeys(languages(), old or "")
    every = others | {language if language in languages() else visit.language: text}
    return {code: wording for code, wording in every.items() if wording} or ""
