"""The model: a network, plus what is needed to read a patient's raw values."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Protocol, Self

import numpy as np
import pandas as pd

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.core.errors import DataError, refuse
from bayeside.core.messages import Message
from bayeside.core.spelling import fold
from bayeside.model.encoders import Encoder, RowEncoder
from bayeside.model.equation import Equation
from bayeside.model.extrapolation import extrapolation_deviation
from bayeside.model.history import Check, History, Source
from bayeside.model.horizons import Baseline, Horizon, labelled
from bayeside.model.pooled import Pooled
from bayeside.model.rows import Rows, Typed
from bayeside.model.sites import Baselines, Sites
from bayeside.network import Network
from bayeside.network.inference import refuse_impossible
from bayeside.network.nodes import Node
from bayeside.network.plan import Evaluation, Plan
from bayeside.network.tables import blocks
from bayeside.study import YES, Column, Study, disclosure
from bayeside.study.derived import as_numbers
from bayeside.study.units import in_units_of


@dataclass(frozen=True)
class Target:
    """An outcome, and the variables that may be evidence for it."""

    name: str
    evidence: tuple[str, ...]
    # How the training file wrote the event and, unless that was as yes and no, the other values.
    event: str = YES
    others: tuple[str, ...] = ()
    # A cut-off that was chosen without patients, as by an expert panel.
    cutoff: float | None = None
    # Inputs of which nothing says how they are spread. A patient who lacks one has no risk.
    required: tuple[str, ...] = ()
    # Where it was learned from follow-up. An outcome's first horizon has the baseline.
    horizon: Horizon | None = None
    baseline: Baseline | None = None

    @property
    def outcome(self) -> str:
        """The column that it is read from."""
        return self.horizon.outcome if self.horizon else self.name


class HoldsModel(Protocol):
    """A risk model, or the `bayeside.Model` through which users hold one."""

    def __risk_model__(self) -> "RiskModel": ...


@dataclass(frozen=True, eq=False, repr=False)
class RiskModel:
    """What every source of evidence yields, and what `model.json` holds."""

    study: Study
    # Every variable that may be evidence, and the columns that derived ones are made from.
    columns: tuple[Column, ...]
    network: Network
    targets: tuple[Target, ...]
    sources: tuple[Source, ...]
    checks: tuple[Check, ...] = ()
    # What must be said beside any risk, such as a frequency that had to be assumed.
    cautions: tuple[Message, ...] = ()
    encoder: Encoder = field(default_factory=RowEncoder)
    # What only a score from published studies has.
    pooled: Pooled | None = None
    history: History = field(default_factory=History)
    sites: Sites | None = None
    # The published terms, for as long as the weights are theirs.
    equation: Equation | None = None

    def __post_init__(self) -> None:
        refuse(self._misfits())

    def __risk_model__(self) -> "RiskModel":
        return self

    def __repr__(self) -> str:
        outcomes = ", ".join(target.name for target in self.targets)
        return f"{type(self).__name__}({outcomes}, from {len(self.inputs)} inputs)"

    @cached_property
    def inputs(self) -> dict[str, Column]:
        """The variables that are evidence for some outcome."""
        used = {name for target in self.targets for name in target.evidence}
        return {column.name: column for column in self.columns if column.name in used}

    @property
    def outcomes(self) -> list[str]:
        """The targets that a file has a column for: all but the later horizons."""
        return [target.name for target in self.targets if target.name == target.outcome]

    def horizons(self, outcome: str) -> dict[str, Horizon]:
        """By target, with the first first."""
        return {t.name: t.horizon for t in self.targets if t.horizon and t.outcome == outcome}

    def target(self, outcome: str | None = None) -> Target:
        """The named outcome, or the first."""
        for target in self.targets:
            if outcome in (None, target.name):
                return target
        names = [target.name for target in self.targets]
        raise DataError(Message("model.no_such_outcome", outcome=outcome, names=names))

    def target_for(self, column: str, *, alone: bool) -> Target:
        """The outcome that a file's column holds. With one on each side, names need not agree."""
        named = (target for target in self.targets if fold(target.name) == fold(column))
        return next(named, None) or self.target(
            None if alone and len(self.outcomes) == 1 else column
        )

    def plan(self, outcome: str | None = None) -> Plan:
        return self._plans[self.target(outcome).name]

    def cutoff(self, outcome: str | None = None, risks: Floats | None = None) -> float:
        """The risk at which to flag a patient: as at the last check, else the overall risk.

        A model with required inputs has no overall risk, so the mean of `risks` stands in.
        """
        target = self.target(outcome)
        chosen = [check.cutoff for check in self.checks if check.outcome == target.name]
        known = [value for value in (target.cutoff, *chosen) if value]
        if not known and target.required and risks is not None and np.isfinite(risks).any():
            return float(np.nanmean(risks))
        return known[-1] if known else float(self.plan(outcome).overall.risk[0])

    def with_study(self, study: Study) -> Self:
        """The same model, reading files as `study` says. What it leaves unsaid is kept."""
        study, faults = in_units_of(self.study, study)
        refuse(faults)
        disclosure.inherit(self.study, (*self.columns, *self.encoder.measured(self.inputs)))
        overlaid = self.study.overlaid(study)
        for name, declared in study.outcomes.items():
            if declared.label and (horizons := self.horizons(name)):
                overlaid = labelled(overlaid, horizons, declared.label)
        return replace(self, study=overlaid)

    def with_nodes(self, nodes: Iterable[Node]) -> Self:
        """With these in place of its nodes of the same names."""
        return replace(self, network=self.network.replacing(nodes))

    def baselines(self, outcome: str | None = None) -> Baselines | None:
        return self.sites.baselines.get(self.target(outcome).name) if self.sites else None

    def at(self, site: str) -> Self:
        """The model of one site, which asks for none. Only for giving risks, never for updating."""
        each = self.sites.baselines.items() if self.sites else ()
        nodes = [own.node_at(self.network.additive[name], site) for name, own in each]
        return replace(self, network=self.network.replacing(nodes), sites=None)

    def suffix(self, name: str) -> str:
        """What follows `risk` in a target's column: nothing, `_at_T`, `_name` or `_name_at_T`."""
        first = self.targets[0].name
        return name.removeprefix(first) if self.target(name).outcome == first else f"_{name}"

    def estimate(self, prepared: pd.DataFrame) -> pd.DataFrame:
        """Each outcome's risk and intervals, for a typed frame."""
        results: dict[str, Floats] = {}
        deviations = self._extrapolation_deviations(prepared)
        for target in self.targets:
            plan = self.plan(target.name)
            wider = getattr(plan.node, "new_setting_variance", None) is not None
            names = ["risk", "low", "high", *["predictive_low", "predictive_high"] * wider]
            table = np.empty((len(names), len(prepared)))
            added = np.zeros(len(prepared))
            for name in filter(deviations.__contains__, target.evidence):
                added += deviations[name] ** 2
            for rows, found in self.evaluations(prepared, target.name):
                interval = partial(plan.interval, found, extrapolation=added[rows])
                table[:3, rows] = found.risk, *interval()
                if wider:
                    table[3:, rows] = interval(new_setting=True)
            table[:, self.encoder.already_happened(prepared, target.name)] = np.nan
            table[:, self.lacking(prepared, target.name).any(axis=0)] = np.nan
            suffix = self.suffix(target.name)
            results |= {name + suffix: row for name, row in zip(names, table, strict=True)}
        return pd.DataFrame(results, index=prepared.index)

    def beyond_range(self, prepared: pd.DataFrame) -> pd.DataFrame:
        """Which cells of a typed frame lie well beyond the training range, and so widen intervals.

        It has the frame's index, and a column of booleans for each input that the frame holds.
        """
        deviations = self._extrapolation_deviations(prepared)
        names = [name for name in self.inputs if name in prepared]
        cells = {name: deviations.get(name, 0) > 0 for name in names}
        for each in self.equation.predictors if self.equation else ():
            if each.name in cells and not each.levels:
                cells[each.name] |= each.outside(as_numbers(prepared[each.name], each.name))
        return pd.DataFrame(cells, index=prepared.index, dtype=bool)

    def lacking(self, prepared: Typed, outcome: str | None = None) -> Flags:
        """(required input, row of a typed frame): whether it is missing."""
        names = self.target(outcome).required
        if not names:
            return np.zeros((0, len(prepared)), bool)
        return Rows.of(prepared).frame.reindex(columns=list(names)).isna().to_numpy().T

    def risks(self, prepared: Typed, outcome: str | None = None) -> Floats:
        """One outcome's risks alone, for a typed frame."""
        prepared = Rows.of(prepared)
        risks, (codes, values) = np.empty(len(prepared)), self.findings(prepared, outcome)
        plan, own = self.plan(outcome), self.baselines(outcome)
        for rows in blocks(len(prepared)):
            if own:
                offsets = own.offsets(own.numbers(prepared.frame.iloc[rows]))
                risks[rows] = plan.additive.risks(codes[:, rows], values[:, rows], offsets)
            else:
                risks[rows] = plan.risks(codes[:, rows], values[:, rows])
        if (impossible := np.isnan(risks)).any():
            refuse_impossible(prepared.frame.index[impossible])
        risks[self.lacking(prepared, outcome).any(axis=0)] = np.nan
        return risks

    def evaluations(
        self, prepared: pd.DataFrame, outcome: str | None = None
    ) -> Iterator[tuple[slice, Evaluation]]:
        """The plan's results, a block of patients at a time."""
        codes, values = self.findings(prepared, outcome)
        plan, own = self.plan(outcome), self.baselines(outcome)
        for rows in blocks(len(prepared)):
            if own:
                sites = own.numbers(prepared.iloc[rows])
                found = plan.additive.evaluate(codes[:, rows], values[:, rows], own.offsets(sites))
                found = own.narrowed(found, sites)
            else:
                found = plan.evaluate(codes[:, rows], values[:, rows])
            if (impossible := np.isnan(found.risk)).any():
                refuse_impossible(prepared.index[rows][impossible])
            yield rows, found

    def findings(self, prepared: Typed, outcome: str | None = None) -> tuple[Integers, Floats]:
        """The arrays that an outcome's plan evaluates, holding only its allowed evidence."""
        prepared, numbers = Rows.of(prepared), self.plan(outcome).tables.numbers
        codes = np.full((len(numbers), len(prepared)), -1, np.int16)
        values = np.full(codes.shape, np.nan)
        for name in self.target(outcome).evidence:
            if name in prepared:
                row = numbers[name]
                codes[row], values[row] = prepared.code(self.inputs[name])
        return codes, values

    def _extrapolation_deviations(self, prepared: pd.DataFrame) -> dict[str, Floats]:
        """Only for the inputs of which some value lies beyond the range."""
        each = (
            (name, extrapolation_deviation(as_numbers(prepared[name], name), column))
            for name, column in self.inputs.items()
            if column.usual and name in prepared
        )
        return {name: deviation for name, deviation in each if deviation.any()}

    @cached_property
    def _plans(self) -> dict[str, Plan]:
        return {t.name: Plan.of(self.network, t.name, t.evidence) for t in self.targets}

    def _misfits(self) -> Iterator[Message]:
        if not self.targets:
            yield Message("model.no_outcome")
        for target in self.targets:
            if len(self.network[target.name].states) != 2 or target.name in target.evidence:
                yield Message("model.outcome_not_binary", name=target.name)
            for name in target.evidence:
                column = self.inputs.get(name)
                states = column and (len(column.levels) or len(column.cuts) + 1)
                if states != len(self.network[name].states):
                    yield Message("model.input_misfit", name=name)
