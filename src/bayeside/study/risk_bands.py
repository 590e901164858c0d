"""What a team says should be done at each level of risk."""

from collections.abc import Sequence
from typing import Annotated, Self

from pydantic import AfterValidator, model_validator

from bayeside.core.errors import DataError, refuse
from bayeside.core.messages import Message
from bayeside.study.declarations import StudyTable, Text

# Risks are shown in tenths of a percent below this, and in whole percents from it to the highest.
WHOLE_FROM, HIGHEST = 10, 99


class RiskBand(StudyTable):
    """A band of risk, which runs up to the outcome's next. A risk below the first has none."""

    from_percent: float
    """Where it starts: a whole percentage up to 99, or with one decimal below 10."""
    label: Text | None = None
    """Its name."""
    advice: Text | None = None
    """What the team does for such a patient."""
    outcome: str | None = None
    """By default the model's first. A later horizon is named as in `death_at_30`."""

    @property
    def low(self) -> float:
        return round(self.from_percent / 100, 9)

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


def by_outcome(bands: Sequence[RiskBand], outcomes: Sequence[str]) -> dict[str, list[RiskBand]]:
    """Each outcome's bands, rising. A band for any other outcome is refused."""
    every = [band.model_copy(update={"outcome": band.outcome or outcomes[0]}) for band in bands]
    refuse(
        Message("study.risk_band.no_outcome", outcome=name, names=list(outcomes))
        for name in dict.fromkeys(band.outcome for band in every)
        if name not in outcomes
    )
    rising = sorted(distinct(every), key=lambda band: band.from_percent)
    return {name: [band for band in rising if band.outcome == name] for name in outcomes}


RiskBands = Annotated[tuple[RiskBand, ...], AfterValidator(distinct)]
