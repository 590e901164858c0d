"""What must be said beside the risks of an equation."""

from bayeside.core.messages import Message, series
from bayeside.model import RiskModel

# These hold until the model has learned from any patients.
PROVISIONAL = ("equation.unknown_uncertainty", "equation.required")


def cautions_of(model: RiskModel) -> tuple[Message, ...]:
    target, said = model.target(), []
    if model.network.additive[target.name].unknown_uncertainty:
        said.append(Message("equation.unknown_uncertainty"))
    if target.required:
        names = series(map(model.study.labels, target.required), 12)
        said.append(Message("equation.required", names=names))
    return tuple(said)


def lasting_cautions(model: RiskModel) -> tuple[Message, ...]:
    return tuple(caution for caution in model.cautions if caution.code not in PROVISIONAL)
