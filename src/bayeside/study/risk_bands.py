"""What a team says should be done at each level of risk."""

from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import AfterValidator, model_validator

from bayeside.core.errors import DataError
from bayeside.core.messages import Message
from bayeside.study.declarations import StudyTable, Text

# Risks are shown in tenths of a percent below this, and in whole percents from it to the highest.
WHOLE_FROM, HIGHEST = 10, 99


class RiskBand(StudyTable):
    """It runs from its own risk up to that of the outcome's next band."""

    from_percent: float
    label: Text | None = None
    advice: Text | None = None
    # By default the model's first. A later horizon is named as in `death_at_30`.
    outcome: str | None = None

    @model_validator(mode="after")
    def _can_be_shown(self) -> Self:
        start = self.from_percent
        if not 0 <= start <= HIGHEST or start != round(start, int(start < WHOLE_FROM)):
            raise DataError(Message("study.risk_band.start", start=start))
        return self


def distinct(bands: Sequence[RiskBand]) -> Sequence[RiskBand]:
    starts = [(band.outcome, band.from_percent) for band in bands]
    for at, start in enumerate(starts):
        if start in starts[:at]:
            raise DataError(Message("study.risk_band.twice", start=start[1]))
    return bands


RiskBands = Annotated[tuple[RiskBand, ...], AfterValidator(distinct)]
