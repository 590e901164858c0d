"""A model in a form for the bedside, or for another program."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from bayeside import network
from bayeside.core import progress
from bayeside.core.errors import DataError, check_choice, refuse
from bayeside.core.files import Content, StrPath, write_file
from bayeside.core.messages import Message, languages, series
from bayeside.evidence.cohort.options import CohortOptions
from bayeside.model import RiskModel
from bayeside.model.format.storage import ModelSource, open_model
from bayeside.model.units import in_units
from bayeside.study import Language
from bayeside.workflows.sites import located

# What each kind of file must end in, for the program that opens it to know it.
ENDINGS = {
    "calculator": (".html", ".htm"),
    "card": (".html", ".htm"),
    "score": (".html", ".htm"),
    "workbook": (".xlsx",),
    "xlsform": (".xlsx",),
    "equation": (".csv", ".xlsx"),
    "manuscript": (".docx",),
}
NETWORK_FORMATS = ("bif", "xmlbif", "net", "xdsl")
# These hold every outcome, and any kind of model.
_WHOLE = ("calculator", *NETWORK_FORMATS)
BEDSIDE = ("calculator", "card", "score", "workbook", "xlsform")
MOST_NAMED = 5


def export(
    model: ModelSource,
    to: str,
    out: StrPath,
    *,
    language: Language = "en",
    outcome: str | None = None,
    at: str | None = None,
    items: int | None = None,
    units: Mapping[str, str] | Sequence[str] = (),
) -> Path:
    """Write a calculator, card, score, workbook, xlsform or equation, or a network in four formats.

    A card, score, workbook or form gives the risk of one `outcome`, by default the first.
    A score has at most `items` lines: six, unless the model's study said otherwise.
    `units` names a ward's own, as {"bili": "µmol/L"} or ["bili=µmol/L"].
    A `manuscript` is written from a study's results, or their folder, and not from a model.
    Risks are those of the site `at`, or else of an average site.
    """
    if to not in (*ENDINGS, *NETWORK_FORMATS):
        raise DataError(
            Message("workflows.no_such_export", exports=[*ENDINGS, *NETWORK_FORMATS], to=to)
        )
    check_choice("language", language, languages())
    if to in ENDINGS and Path(out).suffix.lower() not in ENDINGS[to]:
        advice = Message("workflows.print_from_browser") if to in ("card", "score") else None
        raise DataError(
            Message("workflows.wrong_ending", to=to, ending=ENDINGS[to][0], out=out, advice=advice)
        )
    if items is not None and to != "score":
        raise DataError(Message("workflows.items_for_score"))
    if units and to not in BEDSIDE:
        raise DataError(Message("workflows.units_for_bedside", exports=BEDSIDE))
    if to == "manuscript":
        from bayeside.workflows.manuscript import manuscript_file

        return _written(out, manuscript_file(model, language), model)
    loaded = in_units(located(open_model(model), at), _by_name(units))
    if to == "equation":
        from bayeside.workflows.equation_file import equation_file

        content: Content = equation_file(loaded, outcome, Path(out).suffix.lower(), language)
    else:
        content = _content(loaded, to, language, outcome, items)
    if to in NETWORK_FORMATS and (required := loaded.target().required):
        progress.note(Message("equation.network_stand_ins", names=series(required, MOST_NAMED)))
    if to in ENDINGS and (names := _without_unit(loaded)):
        progress.note(Message("workflows.no_units", names=series(names, MOST_NAMED)))
    return _written(out, content, model)


def _by_name(units: Mapping[str, str] | Sequence[str]) -> Mapping[str, str]:
    if isinstance(units, Mapping):
        return units
    pairs = [text.rpartition("=") for text in ([units] if isinstance(units, str) else units)]
    refuse(Message("workflows.unit_pair", text=unit) for name, _, unit in pairs if not name)
    return {name.strip(): unit.strip() for name, _, unit in pairs}


def _written(out: StrPath, content: Content, source: object) -> Path:
    path = write_file(out, content, inputs=[source])
    progress.note(Message("workflows.wrote", path=path))
    return path


def exports_of(model: RiskModel) -> dict[str, list[str]]:
    """Each export that this model allows, with its outcomes if it holds one of several."""
    from bayeside.updating.converting import is_additive

    sums = all(is_additive(model, target.name) for target in model.targets)
    unspread = any(target.required for target in model.targets)
    barred = ["manuscript", *["equation"] * (not sums), *["score"] * unspread]
    names = [target.name for target in model.targets] if len(model.targets) > 1 else []
    found: dict[str, list[str]] = {}
    for to in (*ENDINGS, *NETWORK_FORMATS):
        if to in _WHOLE:
            found[to] = []
        elif to not in barred:
            with suppress(DataError):
                model.encoder.require_one_row(to)
                found[to] = names
    return found


def _without_unit(model: RiskModel) -> list[str]:
    """Measurements of which the study says nothing. A score may have a range and no unit."""
    columns = model.encoder.measured(model.inputs)
    measured = {c.name: model.study.variable(c.name) for c in columns if not c.levels}
    return [
        name
        for name, declared in measured.items()
        if not (declared.unit or declared.range or name in model.study.derived)
    ]


def _content(
    model: RiskModel, to: str, language: Language, outcome: str | None, items: int | None
) -> Content:
    if to in _WHOLE and outcome is not None:
        raise DataError(Message("workflows.holds_every_outcome", to=to))
    if to in NETWORK_FORMATS:
        return network.dumps(model.network, to)
    if to == "calculator":
        from bayeside.bedside.calculator import calculator

        return calculator(model, language)
    model.encoder.require_one_row(to)
    name = model.target(outcome).name
    if outcome is None and len(model.targets) > 1:
        others = [target.name for target in model.targets[1:]]
        progress.note(Message("workflows.holds_one_outcome", to=to, name=name, others=others))
    if to == "score":
        from bayeside.bedside.score import score

        return score(
            model, name, language, CohortOptions.of(model.study).items if items is None else items
        )
    from bayeside.bedside import card, workbook, xlsform

    makers = {"card": card.card, "workbook": workbook.workbook, "xlsform": xlsform.xlsform}
    return makers[to](model, name, language)  # type: ignore[return-value]
