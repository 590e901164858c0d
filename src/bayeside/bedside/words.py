"""How a model's variables, figures and record are put to a reader, in one language."""

import math
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from babel.numbers import format_decimal

from bayeside.bedside.bands import Band
from bayeside.bedside.questions import COMPARISONS, FormField
from bayeside.core.messages import Message, worded
from bayeside.model import RiskModel
from bayeside.model.invented import GAP_SHARE, PATIENTS_JUDGED, ApproximationError
from bayeside.model.sites import AVERAGE_SITE
from bayeside.report import names, provenance
from bayeside.study import NO, OTHER, YES, Column, Condition, Language, in_language
from bayeside.study.units import SAME_UNIT, UnitChange

_SIGNS = {">=": "≥", "<=": "≤"}
# A simplified form carries a caution if one patient in twenty is further than this from the model.
ROUGH = 0.15


@dataclass(frozen=True, eq=False)
class Words:
    model: RiskModel
    language: Language

    def __call__(self, key: str, **values: Any) -> str:
        """A message of the catalogue, with its placeholders filled."""
        return Message(f"bedside.{key}", **values).text(self.language)

    def number(self, value: float, pattern: str = "0.############") -> str:
        return format_decimal(f"{value:.12g}", pattern, locale=self.language)

    def amount(self, value: float) -> str:
        """A measurement. One with more digits than anyone writes was converted, and is rounded."""
        return self.number(
            value if float(f"{value:.5g}") == value or value % 1 == 0 else float(f"{value:.4g}")
        )

    def percent(self, share: float) -> str:
        return self("percent", number=self.number(float(f"{100 * share:.2g}")))

    def band(self, band: Band) -> str:
        """The team's name for it, and the risks that it covers."""
        low, high = self.percent(band.low), self.percent(band.high)
        kind = "from" if band.high == 1 else "between" if band.low else "under"
        risks = self(f"risk_band.{kind}", low=low, high=high)
        label = in_language(band.declared.label, self.language)
        return self("risk_band.named", label=label, risks=risks) if label else risks

    def advice(self, band: Band) -> str:
        return in_language(band.declared.advice, self.language)

    def band_with_advice(self, band: Band) -> str:
        name, advice = self.band(band), self.advice(band)
        return self("risk_band.advised", band=name, advice=advice) if advice else name

    def title(self, outcome: str | None = None) -> str:
        return in_language(self.model.study.title, self.language) or self.risk_of(outcome)

    def population(self) -> str:
        declared = in_language(self.model.study.population, self.language)
        return declared or self("population.unstated")

    def outcome(self, outcome: str | None = None) -> str:
        """The event. A bare column name would not say which of its values that is."""
        target = self.model.target(outcome)
        if self.is_described(target.name):
            return self.label(target.name)
        return f"{self.label(target.name)} = {self.level(target.name, target.event)}"

    def is_described(self, outcome: str) -> bool:
        declared = self.model.study.outcomes.get(outcome)
        return self.model.target(outcome).event == YES or bool(declared and declared.label)

    def risk_of(self, outcome: str | None = None) -> str:
        return self("risk.of", outcome=self.outcome(outcome))

    def label(self, name: str) -> str:
        return worded(names.input_name(self.model.study, name), self.language) or name

    def unit(self, name: str) -> str:
        return worded(names.unit_name(self.model.study, name), self.language)

    def with_unit(self, name: str) -> str:
        return worded(names.with_unit(self.model.study, name), self.language)

    def level(self, name: str, level: str) -> str:
        """As in a report, but for the words that stand alone on a button."""
        study = self.model.study
        if level not in (NO, YES, OTHER) or study.level_label(name, level, self.language) != level:
            return worded(names.level_name(study, name, level), self.language) or level
        if level != OTHER and names.is_coded(self.label(name)):
            return self("level.code", code=int(level == YES))
        return self(f"level.{level}")

    def states(self, column: Column) -> list[str]:
        """A label for each level or band. No two are the same, whatever their letter case."""
        if not column.levels:
            return self._bands(column)
        labels = [self.level(column.name, level) for level in column.levels]
        uses = Counter(label.casefold() for label in [*labels, self("not_measured")])
        return [
            label if uses[label.casefold()] == 1 else f"{label} ({level})"
            for label, level in zip(labels, column.levels, strict=True)
        ]

    def definition(self, name: str) -> str:
        """What a derived variable means, or nothing."""
        rule = self.model.study.derived.get(name)
        if rule is None or rule.bands:
            return ""
        parts = self("separator").join(map(self._condition, rule.conditions))
        if rule.count:
            kind = "count" if rule.at_least is None else "at_least"
        else:
            kind = "one" if len(rule.conditions) == 1 else "any" if rule.any else "all"
        return self(f"rule.{kind}", parts=parts, count=rule.at_least)

    def hint(self, question: FormField, unit: UnitChange = SAME_UNIT) -> str:
        """What helps to answer a question: its definition, or the values that are usual."""
        rule, usual = self.model.study.derived.get(question.name), question.column.usual
        if rule and question.name not in rule.ingredients:
            return self.definition(question.name)
        return self.between("usual", unit.each(usual)) if usual else ""

    def refusal(self, question: FormField) -> str:
        """What a question accepts, for someone who has entered something else."""
        if question.whole:
            low, high = question.range or (0, math.inf)
            bounded = (
                self.between("entry.not_whole.between", (low, high)) if high < math.inf else ""
            )
            return bounded or self("entry.not_whole")
        if question.range is None:
            return self("entry.not_choice" if question.column.levels else "entry.not_number")
        if math.isinf(question.range[1]):
            return self("entry.negative")
        return self.between("entry.impossible", question.range)

    def between(self, key: str, limits: tuple[float, float]) -> str:
        return self(key, low=self.amount(limits[0]), high=self.amount(limits[1]))

    def record(self, outcome: str | None = None) -> list[str]:
        """What the model was built from, and how one outcome, or each, was checked."""
        lines = provenance.record(self.model, self._outcomes(outcome), self.outcome)
        return [line.text(self.language) for line in lines]

    def unchecked(self, outcome: str | None = None) -> list[str]:
        """That an outcome was never checked, or that its check found the risks wrong."""
        lines = provenance.warnings(self.model, self._outcomes(outcome), self.outcome)
        return [line.text(self.language) for line in lines]

    def cautions(self, outcome: str | None = None) -> list[str]:
        """What must be said beside any risk."""
        average = [AVERAGE_SITE] if self.model.sites and self.model.sites.names else []
        own = (caution.text(self.language) for caution in (*average, *self.model.cautions))
        return [*self.unchecked(outcome), *self._opinion(), *own]

    def rough(self, errors: tuple[ApproximationError, ApproximationError]) -> list[str]:
        """The caution for a simplified form that is often far from its model, or nothing."""
        most = max(error.most for error in errors)
        return [self("rough", points=math.floor(100 * most))] * (most > ROUGH)

    def approximation(self, complete: ApproximationError, gappy: ApproximationError) -> str:
        """How far a simplified form is from the model. Figures are rounded up."""

        def points(share: float) -> str:
            return self.number(math.ceil(round(1000 * share, 2)) / 10)

        target = self.model.target()
        if len(target.required) == len(target.evidence) > 0 and complete.most <= 1e-5:
            return self("approximation.none")
        return self(
            "approximation" if complete.most > 1e-5 else "approximation.exact",
            patients=self.number(PATIENTS_JUDGED, "#,##0"),
            gaps=self.percent(GAP_SHARE),
            mean=points(complete.mean),
            most=points(complete.most),
            gap_mean=points(gappy.mean),
            gap_most=points(gappy.most),
        )

    def footer(self) -> list[str]:
        credit = in_language(self.model.study.credit, self.language)
        return [self("judgement"), *filter(None, [credit])]

    def _opinion(self) -> list[str]:
        """The cautions of a model that rests on a panel alone."""
        sources = self.model.sources
        if any(source.kind != "experts" for source in sources):
            return []
        if len(self.model.inputs) < 2:
            return [self("panel.opinion")]
        counted_twice = any(source.discount == 1 for source in sources)
        return [self("panel.opinion"), self("panel.twice" if counted_twice else "panel.overlap")]

    def _outcomes(self, outcome: str | None) -> list[str]:
        return [outcome] if outcome else [target.name for target in self.model.targets]

    def _bands(self, column: Column) -> list[str]:
        if not (marks := [self.amount(cut) for cut in column.cuts]):
            return [self("band.any")]
        inner = [self("band", low=low, high=high) for low, high in pairwise(marks)]
        own = self.model.inputs.get(column.name)
        if own and own.whole and not self.unit(column.name):
            # Stage "3 to <4" is stage 3.
            for at, (low, high) in enumerate(pairwise(map(math.ceil, column.cuts))):
                inner[at] = self.amount(low) if high == low + 1 else inner[at]
        return [f"< {marks[0]}", *inner, f"≥ {marks[-1]}"]

    def _condition(self, test: Condition) -> str:
        parts = [
            f"{_SIGNS.get(sign, sign)} {self.amount(limit)} {self.unit(test.column)}".strip()
            for key, sign in COMPARISONS.items()
            if (limit := getattr(test, key)) is not None
        ]
        if test.equals:
            parts.append("= " + self("or").join(self.level(test.column, v) for v in test.equals))
        return f"{self.label(test.column)} {self('and').join(parts)}".strip()
