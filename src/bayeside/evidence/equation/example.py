"""The paper's worked example, which catches a term that was copied wrongly."""

import pandas as pd

from bayeside import reading
from bayeside.core.errors import DataError, refuse
from bayeside.core.messages import Message, listing, suggestion
from bayeside.core.questions import collecting
from bayeside.evidence.equation.building import total
from bayeside.evidence.equation.options import Example
from bayeside.evidence.equation.rows import figure, last_digit, shares
from bayeside.model import RiskModel
from bayeside.reading.names import Names
from bayeside.report.formatting import number
from bayeside.study import Study
from bayeside.study.derived import derive

# Beyond the rounding of the printed risk, which is never taken to be coarser than a whole percent.
ALLOWANCE, COARSEST = 0.001, 0.005


def check_example(model: RiskModel, example: Example) -> Message:
    """What to say of an example that agrees. One that does not is an error."""
    if example.risk is None and example.points is None:
        raise DataError(Message("equation.example.no_result"))
    patient = _patient(model, example)
    if example.points is not None:
        points = float(total(model, patient)[0])
        if abs(points - example.points) > 0.05:
            said = {"ours": number(points, "g"), "theirs": number(example.points, "g")}
            raise DataError(Message("equation.example.other_total", None, **said))
    risk = float(model.risks(patient)[0])
    if example.risk is not None:
        printed, digits = shares([example.risk])[0], example.risk.removesuffix("%")
        if printed is None or not 0 <= printed <= 1:
            raise DataError(Message("equation.example.no_result"))
        last = last_digit(digits) / (100 if printed != figure(example.risk) else 1)
        if abs(risk - printed) > min(last / 2, COARSEST) + ALLOWANCE:
            said = {"ours": number(risk, ".1%"), "theirs": number(printed, ".1%")}
            raise DataError(Message("equation.example.other_risk", None, **said))
    return Message("equation.example.agrees", risk=number(risk, ".1%"))


def _patient(model: RiskModel, example: Example) -> pd.DataFrame:
    """As a typed frame. The example is in the paper's terms, and not in those of a local file."""
    parts = sorted({part for name in model.inputs for part in model.study.ingredients(name)})
    names = [*model.inputs, *parts]
    refuse(
        Message("equation.example.no_variable", name=name, hint=suggestion(name, names))
        for name in example.patient
        if not Names(names).find(name)
    )
    cells = {
        name: [text if (value := figure(text)) is None else f"{value:.15g}"]
        for name, text in example.patient.items()
    }
    labels = {n: {"level_labels": v.level_labels} for n, v in model.study.variables.items()}
    study = Study(derived=model.study.derived).patched({"variables": labels})
    with collecting():
        found = reading.conform(pd.DataFrame(cells), model.columns, study, also=parts, asks=False)
    patient = derive(found.frame, study).reindex(columns=list(model.inputs), index=[0])
    if lacking := patient.columns[patient.isna().any()].tolist():
        raise DataError(Message("equation.example.incomplete", names=listing(lacking)))
    return patient
