"""Names and number formats that the sections of a cohort report share."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from bayeside.core.messages import Message
from bayeside.evidence.cohort.analysis import Analysis, Appraisal
from bayeside.model import Target
from bayeside.study import Study


@dataclass(frozen=True, eq=False)
class Subject:
    """One outcome of an analysis, as the report speaks of it."""

    analysis: Analysis
    name: str

    @property
    def found(self) -> Appraisal:
        return self.analysis.outcomes[self.name]

    @property
    def target(self) -> Target:
        return self.analysis.model.target(self.name)

    @property
    def study(self) -> Study:
        return self.analysis.enrolment.study

    @property
    def label(self) -> str:
        return self.study.label(self.name)

    @property
    def suffix(self) -> str:
        """What keeps a further outcome's file names apart."""
        return "" if self.name == self.analysis.model.target().name else f"_{self.name}"

    def title(self, heading: str) -> str:
        return f"{heading}: {self.label}" if len(self.analysis.outcomes) > 1 else heading


def subjects(analysis: Analysis) -> list[Subject]:
    return [Subject(analysis, name) for name in analysis.outcomes]


def p_value(p: float) -> str:
    if math.isnan(p):
        return ""
    return "<0.001" if p < 0.001 else f"{p:.3f}" if p < 0.1 else f"{p:.2f}"


def share_figure(value: float) -> Message:
    """A percentage that is never rounded to none or all."""
    if 0 < value < 0.005 or 0.995 <= value < 1:
        return Message("cohort.share.few" if value < 0.5 else "cohort.share.most")
    return Message("report.figure", value=value, spec=".0%")


def share(value: float) -> str:
    return "" if math.isnan(value) else str(share_figure(value))


def points(change: float) -> str:
    """A difference between risks, in percentage points."""
    return f"{100 * change:.1f}"


def with_unit(name: str, study: Study) -> str:
    unit = study.variable(name).unit
    return f"{study.label(name)} ({unit})" if unit else study.label(name)


def headed(rows: Iterable[Iterable[object]], *headings: str) -> pd.DataFrame:
    return pd.DataFrame(list(rows), columns=list(headings))
