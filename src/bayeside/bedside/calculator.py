"""The calculator: one page that needs no network, stores nothing and agrees with `predict`."""

import math
from dataclasses import asdict
from typing import Any

from bayeside.bedside.bands import bands_of
from bayeside.bedside.compiling import LAST_DIGITS, LEADING_DIGITS, compiled, rounded
from bayeside.bedside.course import course, horizon_names, spoken
from bayeside.bedside.pages import render
from bayeside.bedside.questions import FormField, Questionnaire, questionnaire
from bayeside.bedside.words import Words
from bayeside.core.errors import LimitError
from bayeside.core.messages import Message, catalogue, languages
from bayeside.model import RiskModel, extrapolation
from bayeside.model.explaining import LEAST_INFORMATION, MOST_STEPS, TIE
from bayeside.study import Language
from bayeside.study.units import SAME_UNIT, UnitChange, ward_units

MOST_INPUTS = 500
SCRIPTS = (
    "messages.js",
    "plan.js",
    "answers.js",
    "units.js",
    "display.js",
    "course.js",
    "fields.js",
    "calculator.js",
)
# The catalogue's messages that the page's script uses.
_PAGE_KEYS = ("page.", "percent", "not_measured", "entry.")


def calculator(model: RiskModel, language: Language = "en") -> str:
    """The page for every outcome. It holds every language, and opens in `language`."""
    if len(model.inputs) > MOST_INPUTS:
        raise LimitError(
            Message("bedside.too_many_for_calculator", count=len(model.inputs), limit=MOST_INPUTS)
        )
    words = Words(model, language)
    plans = {target.name: model.plan(target.name) for target in model.targets}
    outcomes = [
        {
            "name": t.name,
            "evidence": t.evidence,
            "required": t.required,
            "cutoff": t.cutoff,
            "bands": [{"start": b.start, "below": b.below} for b in bands_of(model, t.name)],
            "course": course(model, t),
            "follows": t.outcome != t.name,
            "plan": compiled(plans[t.name]),
        }
        for t in model.targets
    ]
    asked = questionnaire(model, list(plans))
    nodes = {node.name: node for plan in plans.values() for node in plan.tables.nodes}
    timeline, elapsed = asked.slicing, []
    if timeline:
        period = spoken(timeline["width"], timeline["unit"] or None)
        timeline = timeline | {"period": period._asdict()}
        elapsed = [each["name"] for each in timeline["summaries"] if each["how"] == "elapsed"]
    # Lists of pairs, since a script's objects give some names a meaning of their own.
    document = {
        "questions": [
            {
                **asdict(question.column),
                "range": question.range
                and [x if math.isfinite(x) else None for x in question.range],
                "whole": question.whole,
                "units": [{"name": n, **asdict(c)} for n, c in _units(model, question).items()],
                # It was exported in a ward's own unit.
                "unitSettled": bool(model.study.variable(question.name).written_in),
                "dynamic": question.name in asked.repeated,
            }
            for question in asked.questions
        ],
        "rules": [asdict(rule) for rule in asked.rules],
        "gaps": list(asked.gaps.items()),
        "inputs": [
            {
                "name": name,
                "cuts": None if column.levels else column.cuts,
                "ask": asked.answered_by.get(name),
                "elapsed": name in elapsed,
                "usual": column.usual,
                "reaches": extrapolation.reaches(column),
            }
            for name, column in model.inputs.items()
        ],
        "extrapolation": {
            "margin": extrapolation.MARGIN,
            "perReach": extrapolation.DEVIATION_PER_REACH,
            "most": extrapolation.MOST_DEVIATION,
        },
        "tables": [
            [name, {"counts": rounded(node.counts.ravel()), "fixed": node.fixed}]
            for name, node in nodes.items()
        ],
        "outcomes": outcomes,
        "digits": {"last": LAST_DIGITS, "leading": LEADING_DIGITS},
        "leastInformation": LEAST_INFORMATION,
        "steps": {"most": MOST_STEPS, "tie": TIE},
        "timeline": timeline,
        "texts": {code: _texts(Words(model, code), asked) for code in languages()},
    }
    return render("calculator", SCRIPTS, words=words, document=document)


def _units(model: RiskModel, question: FormField) -> dict[str, UnitChange]:
    """The model's unit and then the others, if there are any."""
    declared = model.study.variable(question.name)
    others = ward_units(question.column, declared)
    return {str(declared.unit): SAME_UNIT, **others} if others else {}


def _finding(words: Words, asked: Questionnaire, name: str) -> dict[str, Any] | None:
    """How the explanation says an input and its value. None where that is as its question does."""
    column, summaries = words.model.inputs[name], (asked.slicing or {}).get("summaries", ())
    gaps = asked.gaps | {s["name"]: s["variable"] for s in summaries if s["how"] == "unmeasured"}
    if name in gaps:
        levels = [words("measured"), words("not_measured")]
        return {"label": words.label(gaps[name]), "unit": "", "levels": levels}
    if any(question.column == column for question in asked.questions):
        return None
    levels = words.states(column) if column.levels else []
    return {"label": words.label(name), "unit": words.unit(name), "levels": levels}


def _texts(words: Words, asked: Questionnaire) -> dict[str, Any]:
    model, wording = words.model, catalogue("bedside", words.language)
    clock = asked.slicing or {}
    horizon = clock.get("horizon") and spoken(clock["horizon"], clock["unit"] or None)
    return {
        "messages": {key: text for key, text in wording.items() if key.startswith(_PAGE_KEYS)},
        "title": words.title(),
        "population": words.population(),
        "unchecked": words.unchecked(),
        "cautions": words.cautions(),
        "record": [*words.record(), *words.footer()],
        "outcomes": [words.risk_of(target.name) for target in model.targets],
        "horizons": [horizon_names(model, target, words.language) for target in model.targets],
        "horizon": horizon and horizon.words.text(words.language),
        "bands": [
            [
                {"name": words.band(band), "advice": words.advice(band)}
                for band in bands_of(model, target.name)
            ]
            for target in model.targets
        ],
        "inputs": [_finding(words, asked, name) for name in model.inputs],
        "questions": [
            {
                "label": words.label(question.name),
                "unit": words.unit(question.name),
                "hints": [
                    words.hint(question, change)
                    for change in _units(model, question).values() or [SAME_UNIT]
                ],
                "levels": words.states(question.column) if question.column.levels else [],
            }
            for question in asked.questions
        ],
    }
