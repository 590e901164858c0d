"""The sections that show a saved model, whatever its evidence."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from bayeside.evidence.equation.report import terms_section
from bayeside.model import RiskModel
from bayeside.report import Section
from bayeside.report.model import curves_section, model_sections
from bayeside.report.whole_model import whole_model_section


def saved_model_sections(model: RiskModel, outcomes: Iterable[str]) -> Iterator[Section]:
    """Curves are drawn about the average patient, whom not every equation has."""
    for place, name in enumerate(outcomes):
        target, suffix = model.target(name), f"_{name}" * bool(place)
        if equation := model.equation:
            if not (target.required or equation.risks):
                yield curves_section(model, name, suffix)
            yield replace(terms_section(model, equation), appendix=True, role="supplement")
        # An outcome's horizons share their effects.
        elif target.required or (place and name != target.outcome):
            yield whole_model_section(model, name, suffix)
        else:
            yield from model_sections(model, name, suffix)
