"""A model as an equation file."""

from bayeside.core import progress
from bayeside.core.errors import DataError
from bayeside.core.messages import Language, Message
from bayeside.evidence.equation.writing import as_file, equation_of, terms_table
from bayeside.model import RiskModel
from bayeside.updating.converting import as_additive, is_additive


def equation_file(
    model: RiskModel, outcome: str | None, ending: str, language: Language
) -> str | bytes:
    """One outcome of any model with a row per patient, as a table that `equation` reads."""
    model.encoder.require_one_row("equation")
    name, study = model.target(outcome).name, model.study
    if not is_additive(model, name):
        raise DataError(Message("equation.export.not_additive"))
    found = equation_of(as_additive(model), name)
    if outcome is None and (others := [target.name for target in model.targets[1:]]):
        said = {"to": "equation", "name": name, "others": others}
        progress.note(Message("workflows.holds_one_outcome", None, **said))
    if found.risks or study.derived or study.rename or study.missing:
        progress.note(Message("equation.export.needs_study"))
    return as_file(terms_table(found, study, language), ending)
