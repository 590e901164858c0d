"""What `validate` adds to its report for another model, for scores and for subgroups."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from bayeside.core.messages import Message, Words
from bayeside.fitting.grouping import grouping
from bayeside.model import RiskModel
from bayeside.report import Section
from bayeside.report.head_to_head import head_to_head_section, which_to_use
from bayeside.report.subgroups import subgroup_cautions, subgroups_section
from bayeside.validation.head_to_head import HeadToHead, head_to_head
from bayeside.validation.performance import Performance
from bayeside.validation.resampling import Scored
from bayeside.validation.scores import oriented_score
from bayeside.validation.subgroups import by_subgroup
from bayeside.workflows.comparing import OtherModel

THIS_MODEL = Message("workflows.this_model")


@dataclass
class Comparisons:
    """Gathered one outcome after another."""

    model: RiskModel
    sentences: list[Message] = field(default_factory=list)
    cautions: list[Message] = field(default_factory=list)
    # In place of the usual advice, where that could be to use the model that lost.
    advice: list[Message] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)
    # For `results.json`.
    details: dict[str, Any] = field(default_factory=dict)

    def against(
        self, found: Performance, scored: Scored, other: OtherModel, called: Words, suffix: str
    ) -> None:
        name = found.outcome
        if name not in other.risks:
            label = self.model.study.labels(name)
            self.sentences.append(Message("workflows.against.lacks", other=called, outcome=label))
            return
        theirs, kinds = other.risks[name][scored.rows], (found.kind, other.kind)
        result = head_to_head(name, scored, theirs, kinds, risks=True)
        self._tell(result, name, called, other.cautions, f"against{suffix}")
        self.cautions += other.cautions
        if result and result.choice.use == "other":
            self.advice = [Message("workflows.against.advice", other=called)]
        self.details.setdefault("against", {})[name] = result and result.summary()

    def scores(
        self, found: Performance, scored: Scored, columns: Mapping[str, pd.Series], suffix: str
    ) -> None:
        name, study = found.outcome, self.model.study
        for place, (column, values) in enumerate(columns.items(), 1):
            score = oriented_score(values.iloc[scored.rows], study, scored.outcome)
            risks = score.like_risks
            result = head_to_head(
                name,
                scored,
                score.values,
                (found.kind, "external"),
                risks=risks,
                ranking_decides=True,
            )
            label = study.labels(column)
            notes = [
                Message(f"workflows.score.{'like_risks' if risks else 'ranking'}", score=label)
            ]
            if score.worse == "low":
                how = "declared" if study.variable(column).worse else "found"
                notes.append(Message(f"workflows.score.low.{how}", score=label))
            if count := int(pd.isna(score.values).sum()):
                notes.append(Message("workflows.score.unrecorded", score=label, count=count))
            called = Message("workflows.the_score", score=label)
            self._tell(result, name, called, notes, f"score_{place}{suffix}")
            self.sentences += notes[1:]
            entry = result and {"worse": score.worse, **result.summary()}
            self.details.setdefault("scores", {}).setdefault(name, {})[column] = entry

    def subgroups(
        self, found: Performance, scored: Scored, columns: Mapping[str, pd.Series], suffix: str
    ) -> None:
        if not columns:
            return
        study = self.model.study
        groupings = {name: grouping(each, study.variable(name)) for name, each in columns.items()}
        groups, label = by_subgroup(scored, groupings), study.labels(found.outcome)
        self.sections.append(subgroups_section(groups, list(columns), study, label, suffix))
        self.cautions += subgroup_cautions(groups, found["calibration_intercept"], study, label)
        rows = groups.astype(object).where(groups.notna(), None).to_dict("records")
        self.details.setdefault("subgroups", {})[found.outcome] = rows

    def _tell(
        self, result: HeadToHead | None, name: str, other: Words, notes: list[Message], file: str
    ) -> None:
        names, label = (THIS_MODEL, other), self.model.study.labels(name)
        self.sentences.append(which_to_use(result, names, label))
        if result:
            self.sections.append(head_to_head_section(result, names, label, notes, file))
