"""A validation's record: how `results.json` carries it, and how it enters a model."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from datetime import date
from typing import Any

from bayeside.core.errors import DataError
from bayeside.core.files import SUMMARY, StrPath, within
from bayeside.core.messages import Message
from bayeside.model import RiskModel
from bayeside.model.format.schema import CheckRecord
from bayeside.model.history import OUTSIDE, Check
from bayeside.model.identity import weights_code
from bayeside.report.verdict import calibration_fault
from bayeside.validation.performance import Performance

# Its key in `results.json`.
RECORD = "record"


def dated_check(found: Performance) -> Check:
    return replace(
        found.check(),
        day=date.today().isoformat(),
        predicted_share=round(found.mean_risk, 3),
        observed_share=round(found.observed.value, 3),
        miscalibration=calibration_fault(found),
    )


def record_of(model: RiskModel, checks: Sequence[Check]) -> dict[str, Any]:
    return {"weights": weights_code(model), "checks": list(map(asdict, checks))}


def read_summary(given: StrPath) -> Mapping[str, Any]:
    """A `results.json`, or the one in a folder."""
    file = within(given, SUMMARY)
    try:
        return dict(json.loads(file.read_bytes()))
    except (OSError, ValueError, TypeError, RecursionError):
        raise DataError(Message("updating.check.unreadable", path=str(given))) from None


def outside_checks(model: RiskModel, summary: Mapping[str, Any]) -> list[Check]:
    """A validation's checks, if they are of these very weights and on other patients."""
    try:
        weights, stored = str(summary[RECORD]["weights"]), summary[RECORD]["checks"]
        checks: list[Check] = [CheckRecord.model_validate(each).built() for each in stored]
    except (LookupError, TypeError, ValueError):
        raise DataError(Message("updating.check.no_validation")) from None
    if weights != (own := weights_code(model)):
        raise DataError(Message("updating.check.other_weights", checked=weights, own=own))
    if any(check.kind not in OUTSIDE for check in checks):
        raise DataError(Message("updating.check.own_patients"))
    # A cut-off that was tried in a validation must not become the model's.
    return [
        replace(check, outcome=model.target(check.outcome).name, cutoff=None) for check in checks
    ]


def with_checks(model: RiskModel, checks: Sequence[Check]) -> RiskModel:
    """One that is recorded already is not recorded twice."""
    held = [replace(check, cutoff=None) for check in model.checks]
    return replace(model, checks=(*model.checks, *(c for c in checks if c not in held)))
