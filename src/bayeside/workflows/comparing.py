"""Reading what a model is to be compared with: another model, scores and subgroups."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayeside import reading
from bayeside.core.arrays import Floats
from bayeside.core.errors import DataError
from bayeside.core.messages import Message, listing, series
from bayeside.core.spelling import fold
from bayeside.model import RiskModel, Target
from bayeside.model.encoders import LandmarkEncoder
from bayeside.model.history import CheckKind
from bayeside.model.outcome import Labelled, Outcome
from bayeside.model.roster import Roster
from bayeside.reading.arguments import Columns, Events
from bayeside.reading.outcomes import declaration
from bayeside.study.derived import derive
from bayeside.updating.batch_answers import answers_about
from bayeside.updating.earlier_patients import Recognised, recognise
from bayeside.updating.step import FEWEST_PATIENTS
from bayeside.workflows.patients import reader_for


class Request(NamedTuple):
    """The patients, as they were given."""

    source: reading.Source
    patients: reading.Source | None
    outcome: Columns | None
    event: Events


class OtherModel(NamedTuple):
    """The other model's view of the patients who are scored."""

    # By the first model's outcome. NaN where it gives no risk, or has learned from the patient.
    risks: dict[str, Floats]
    kind: CheckKind
    cautions: list[Message]


def other_model(
    model: RiskModel,
    other: RiskModel,
    rosters: Sequence[Roster],
    request: Request,
    everyone: Labelled,
    scored: Labelled,
    recognised: Recognised,
) -> OtherModel:
    """`scored` are those of `everyone` whom `model` is checked on. Its outcomes judge both.

    `recognised` are those whom `model` has learned from.
    """
    _require_one_clock(model, other)
    pairs, reader = _paired_targets(model, other, everyone), reader_for(other, request.patients)
    table, source, said = None, request.source, list[Message]()
    outcomes = {target.name: everyone.outcomes[name] for name, target in pairs.items()}
    if other.encoder.extensible:
        table = reading.read_table(source, other.study)
        prepared = reader.prepare(table)
        for name, target in pairs.items():
            own = model.target(name)
            said += _assumptions(model, other, own, target, everyone, table)
            # It knows its patients best by its own reading, which has all its horizons.
            outcomes |= _own_reading(model, other, own, target, everyone, table, request)
    else:
        prepared = reader.labelled(source, request.outcome, request.event).prepared
    prepared = prepared.loc[everyone.prepared.index]
    theirs, answers = Labelled(prepared, outcomes, []), answers_about(source, other)
    earlier = recognise(other, rosters, theirs, table, answers, learning=False)
    rows = everyone.prepared.index.get_indexer(scored.prepared.index)
    learned = {name: earlier.known[target.name][rows] for name, target in pairs.items()}
    risks = {name: other.risks(prepared.iloc[rows], target.name) for name, target in pairs.items()}
    if count := int(np.isnan(list(risks.values())).any(axis=0).sum()):
        said.append(Message("workflows.against.no_risk", count=count))
    if absent := [n for n in other.inputs if n not in prepared or prepared[n].isna().all()]:
        names = series(map(other.study.labels, absent), 12)
        said.append(Message("workflows.against.inputs_absent", count=len(absent), absent=names))
    new = min((scored.outcomes[name].observed & ~own).sum() for name, own in learned.items())
    count = int(np.any(list(learned.values()), axis=0).sum())
    if earlier.mixed or (count and new < FEWEST_PATIENTS):
        return OtherModel(risks, "apparent", [*said, Message("workflows.against.all_learned")])
    said += [Message("workflows.against.learned", count=count)] * bool(count)
    # For one model, a twin may as well be left out as the patient. For two, it matters which.
    if earlier.size and recognised.size:
        twins = np.logical_or(earlier.twins, recognised.twins)[rows]
        if doubtful := int((twins & ~np.any(list(learned.values()), axis=0)).sum()):
            said.append(Message("workflows.against.twins", count=doubtful))
        learned = {name: each | twins for name, each in learned.items()}
    risks = {name: np.where(learned[name], np.nan, each) for name, each in risks.items()}
    return OtherModel(risks, "held-out" if count else "external", said)


def _require_one_clock(model: RiskModel, other: RiskModel) -> None:
    clocks = {
        (each.clock.landmark, each.clock.horizon, each.clock.unit)
        if isinstance(each, LandmarkEncoder)
        else None
        for each in (model.encoder, other.encoder)
    }
    if len(clocks) > 1:
        raise DataError(
            Message(f"workflows.against.{'records' if None in clocks else 'landmarks'}")
        )


def _paired_targets(model: RiskModel, other: RiskModel, patients: Labelled) -> dict[str, Target]:
    """The other model's target for each outcome that it also predicts."""
    own = [model.target(name) for name in patients.outcomes]
    alone = len({target.outcome for target in own}) == len(other.outcomes) == 1
    pairs = {
        a.name: b
        for a in own
        for b in other.targets
        if (alone or fold(a.outcome) == fold(b.outcome)) and _same_horizon(a, b)
    }
    if not pairs:
        first, second = (
            series(each.study.labels(target.name) for target in targets)
            for each, targets in ((model, own), (other, other.targets))
        )
        raise DataError(Message("workflows.against.different", own=first, other=second))
    return pairs


def _same_horizon(one: Target, other: Target) -> bool:
    """A model that states no horizon meets the other's first."""
    if one.horizon and other.horizon:
        return one.horizon.is_at(other.horizon.length)
    return one.name == one.outcome and other.name == other.outcome


def _assumptions(
    model: RiskModel,
    other: RiskModel,
    own: Target,
    target: Target,
    patients: Labelled,
    table: reading.Table,
) -> Iterator[Message]:
    """Where the two are taken to predict the same thing, and the file cannot show that they do."""
    labels = {"own": model.study.labels(own.name), "other": other.study.labels(target.name)}
    timed = patients.outcomes[own.name].horizon is not None
    if fold(own.outcome) != fold(target.outcome):
        if not _can_tell(other, target, table, timed):
            yield Message("workflows.against.taken_as", None, **labels)
        return
    if target.event in own.others:
        yield Message("workflows.against.other_event", own=own.event, other=target.event)
    if timed != bool(declaration(other.study, target.outcome).horizon):
        yield Message("workflows.against.one_horizon", None, **labels)


def _own_reading(
    model: RiskModel,
    other: RiskModel,
    own: Target,
    target: Target,
    patients: Labelled,
    table: reading.Table,
    request: Request,
) -> dict[str, Outcome]:
    """The outcome as the other model reads it, where it can. The two readings must agree."""
    mine, how = patients.outcomes[own.name], patients.written.get(own.outcome)
    # What the caller says of this file's column holds for both.
    told = request.event or (how and fold(how.column) != fold(own.outcome))
    if told and fold(own.outcome) == fold(target.outcome):
        return {target.outcome: mine}
    if not _can_tell(other, target, table, mine.horizon is not None):
        return {target.outcome: mine}
    read = reader_for(other).labelled(table, target.outcome, None)
    rows = read.prepared.index.get_indexer(patients.prepared.index)
    found = {name: each[rows].only(rows >= 0) for name, each in read.outcomes.items()}
    first, second = mine.at_horizon, found[target.name].at_horizon
    if count := int((first.known & second.known & (first.event != second.event)).sum()):
        labels = {"own": model.study.labels(own.name), "other": other.study.labels(target.name)}
        raise DataError(Message("workflows.against.disagree", table.where(), count=count, **labels))
    return found


def _can_tell(other: RiskModel, target: Target, table: reading.Table, timed: bool) -> bool:
    """Whether the file holds this outcome, with follow-up if and only if it is `timed`."""
    declared = declaration(other.study, target.outcome)
    columns = filter(None, (target.outcome, *(declared.time, declared.start) * timed))
    held = all(table.find(column) or column in other.study.derived for column in columns)
    return held and timed == bool(declared.horizon)


def named_columns(
    model: RiskModel, scored: Labelled, table: reading.Table | None, names: Sequence[str]
) -> dict[str, pd.Series]:
    """Typed columns of the file, or variables that the study derives, for the scored patients."""
    study, prepared = model.study, scored.prepared
    if table is None or not names:
        if lacking := [name for name in names if name not in prepared]:
            known = listing(prepared.columns, 30)
            raise DataError(Message("workflows.not_an_input", column=lacking[0], inputs=known))
        return {name: prepared[name] for name in names}
    names = [name if name in study.derived else table.require(name) for name in names]
    outcomes = {*scored.outcomes, *(how.column for how in scored.written.values())}
    clocks = (declaration(study, name) for name in tuple(outcomes))
    outcomes |= {table.find(clock.time) or clock.time for clock in clocks if clock.time}
    for name in names:
        if name in outcomes or (name in table.columns and table.kind(name) == "date"):
            raise DataError(Message("workflows.unfit_column", column=name))
    parts = {part for name in names for part in study.ingredients(name) or [name]}
    typed = derive(reading.conform(table, (), study, also=sorted(parts)).frame, study)
    return {name: typed.reindex(prepared.index, columns=names)[name] for name in names}
