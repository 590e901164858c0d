"""One outcome of a cohort study, as the sections of its report speak of it."""

from dataclasses import dataclass
from functools import cached_property

from bayeside.core.messages import Message, Text
from bayeside.evidence.cohort.analysis import Analysis, Appraisal
from bayeside.model import Target
from bayeside.model.explaining import risk_curves
from bayeside.study import Study


@dataclass(frozen=True, eq=False)
class Subject:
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
    def label(self) -> Text:
        return self.study.labels(self.name)

    @property
    def suffix(self) -> str:
        """What keeps a further outcome's file names apart."""
        return "" if self.name == self.analysis.model.target().name else f"_{self.name}"

    def title(self, code: str) -> Message:
        if len(self.analysis.outcomes) == 1:
            return Message(code)
        return Message("report.finding", label=Message(code), value=self.label)

    def rank(self, name: str) -> int:
        """An input's place in the report's one ranking, that of the risk curves."""
        return self._ranks.get(name, len(self._ranks))

    @cached_property
    def _ranks(self) -> dict[str, int]:
        return {c.name: at for at, c in enumerate(risk_curves(self.analysis.model, self.name))}


def subjects(analysis: Analysis) -> list[Subject]:
    return [Subject(analysis, name) for name in analysis.outcomes]
