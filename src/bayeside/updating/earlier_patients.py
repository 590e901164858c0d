"""Finding in a file the patients whom a model has learned from, so that they count once."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bayeside import reading
from bayeside.core import progress
from bayeside.core.arrays import Flags
from bayeside.core.errors import DataError
from bayeside.core.messages import Message, Place
from bayeside.core.questions import BLANK, Choice, Question, ask, collecting
from bayeside.evidence.cohort.new_patients import RowReader
from bayeside.fitting import fingerprints
from bayeside.fitting.linkage import (
    Identifiers,
    Overlap,
    could_hold,
    identifiers_in,
    identifiers_of,
    overlap,
    same_findings,
)
from bayeside.model import RiskModel
from bayeside.model.history import Fingerprint
from bayeside.model.outcome import Labelled
from bayeside.model.roster import Roster
from bayeside.updating.batch_answers import Answers, place_of
from bayeside.updating.sites import most_seen_before

# Leaving out the rows that match is safe to suggest where it would take this few new patients.
SAFE_FALSE_MATCH_RATE = 0.1


@dataclass(frozen=True, eq=False)
class _Source:
    """Patients that the model learned from at one time. `roster` is None if it has been lost."""

    size: int
    outcomes: Sequence[str]
    roster: Roster | None
    found: Overlap


class Recognised(NamedTuple):
    # By outcome, the rows that must not count again.
    known: dict[str, Flags]
    # The last batches, which the file holds whole and so replaces.
    replaced: tuple[Roster, ...] = ()
    # Whether others are said to be among them, who cannot be picked out.
    mixed: bool = False
    # The labels of the rows that those batches held.
    relearned: tuple[Hashable, ...] = ()
    # Rows with the very findings of a patient who was known by those alone. Either may be the one.
    twins: Flags | bool = False

    @property
    def size(self) -> int:
        return int(np.any(list(self.known.values()), axis=0).sum())

    def left_out(self, patients: Labelled) -> Labelled:
        outcomes = {name: y.only(~self.known[name]) for name, y in patients.outcomes.items()}
        return patients._replace(outcomes=outcomes).with_outcome(Message("report.flow.learned"))


def identifiers(
    patients: Labelled, table: reading.Table | None, name: str | None = None
) -> Identifiers | None:
    """With no table, the patients are a timeline's, and indexed by their ids."""
    rows = patients.prepared.index
    if table is None:
        return identifiers_in(rows)
    others = (column for column in table.columns if column not in patients.prepared)
    wanted = [c for c in others if name is None or c == table.find(name)]
    return identifiers_of(
        table, {c: reading.reason_to_set_aside(table, c) for c in wanted}, rows, name
    )


def recognise(
    model: RiskModel,
    rosters: Sequence[Roster],
    patients: Labelled,
    table: reading.Table | None,
    answers: Answers,
    *,
    learning: bool,
) -> Recognised:
    """Unless `learning`, no batch is replaced, and rows that match are left out unasked."""
    patients = _with_retired(model, patients, table)
    answer, first_new_row = answers.said.earlier_patients, answers.said.first_new_row
    place = place_of(table)
    sources = list(_sources(model, rosters, patients, table, whole=answer == "all"))
    lost = [s for s in sources if s.found.extent == "unknown" and not s.found.rows.any()]
    coarse = [s for s in sources if s.found.extent == "unknown" and s not in lost]
    partial = [s for s in sources if s.found.extent == "some"]
    unplaced = bool(lost) and answer != "none" and first_new_row is None
    mixed = not learning and answer in ("all", "some") and (unplaced or bool(coarse))
    if unplaced and not mixed:
        numbered = table is not None and patients.prepared.index.dtype.kind in "iu"
        ask(_absent_question(lost, place, answers, numbered=numbered, learning=learning))
    if coarse and answer not in ("all", "none") and not mixed:
        ask(_coarse_question(coarse, place, answers, learning=learning))
    if partial and learning and answer is None:
        ask(_partial_question(partial, place, answers))

    whole = {"all", *(("some", "unknown") if answer == "all" else ())}
    replaced: list[Roster] = []
    for source in reversed(sources if learning else []):
        roster = source.roster
        if not (roster and roster.before and source.found.extent in whole and source not in lost):
            break
        if not set(source.outcomes) <= set(patients.outcomes):
            break
        replaced.insert(0, roster)
    matched = {*whole, *(() if answer == "none" else ("some",))}
    known = {name: np.zeros(len(patients.prepared), bool) for name in patients.outcomes}
    twins = np.zeros(len(patients.prepared), bool)
    for source in sources[: len(sources) - len(replaced)]:
        rows = source.found.rows & (source.found.extent in matched)
        if source in lost and first_new_row and table is not None:
            rows = np.asarray(patients.prepared.index < first_new_row)
        for name in known.keys() & set(source.outcomes):
            known[name] |= rows
        if source.roster and source.found.false_match_rate:
            twins |= same_findings(source.roster, patients, rows)
    index, undone = patients.prepared.index, sources[len(sources) - len(replaced) :]
    relearned = tuple(row for source in undone for row in index[source.found.rows])
    return Recognised(known, tuple(replaced), mixed, relearned, twins)


def _with_retired(model: RiskModel, patients: Labelled, table: reading.Table | None) -> Labelled:
    """Earlier patients are known by the inputs of their day, of which some have since gone."""
    held = {column.name for column in model.columns}
    retired = [column for column in model.history.retired if column.name not in held]
    if table is None or not retired:
        return patients
    reader = RowReader(replace(model, columns=(*model.columns, *retired)))
    # A doubt about those columns is no concern of this model's user.
    with collecting(), progress.holding_notes(), suppress(DataError):
        wider = reader.prepare(table.unheard())
        return patients._replace(prepared=wider[table.index.isin(patients.prepared.index)])
    return patients


def _sources(
    model: RiskModel,
    rosters: Sequence[Roster],
    patients: Labelled,
    table: reading.Table | None,
    *,
    whole: bool,
) -> Iterator[_Source]:
    """In the order in which they were learned. No row is a patient of two, for one outcome."""
    marks, size = model.history.fingerprints, len(patients.prepared)
    taken = {name: np.zeros(size, bool) for name in patients.outcomes}
    linked, room = [], most_seen_before(model, patients.prepared)
    for roster in rosters:
        found, shared = Overlap("none", np.zeros(size, bool)), taken.keys() & set(roster.outcomes)
        if shared:
            free = ~np.any([taken[name] for name in shared], axis=0)
            # Another hospital may well use the same numbers.
            numbered = roster.identifier and room
            ids = identifiers(patients, table, roster.identifier) if numbered else None
            found = overlap(roster, patients, ids, free)
            # Coarse rows are known again by their order.
            own = (mark for mark in marks[roster.follows :] if mark.n == roster.size)
            coarse = found.extent == "unknown" or (found.extent == "all" and found.false_match_rate)
            if coarse and (runs := _runs(own, patients, free)):
                found = Overlap("all", runs[0])
            if found.extent == "unknown" and roster.size > room:
                found = Overlap("none", np.zeros(size, bool))
        assumed = found.extent == "unknown" and not whole
        for name in shared if found.extent != "none" and not assumed else ():
            taken[name] |= found.rows
        linked.append(_Source(roster.size, roster.outcomes, roster, found))
    unlinked = marks[: rosters[0].follows] if rosters else marks
    batches = Counter((batch.outcome, batch.n) for batch in model.history.batches)
    batches -= Counter((name, roster.size) for roster in rosters for name in roster.outcomes)
    unseen = []
    for name, n in dict.fromkeys((m.outcome, m.n) for m in unlinked if m.outcome in taken):
        runs = _runs((m for m in unlinked if (m.outcome, m.n) == (name, n)), patients, ~taken[name])
        for run in runs:
            taken[name] |= run
            yield _Source(n, [name], None, Overlap("all", run))
        if len(runs) < max(batches[name, n], 1):
            unseen.append((name, n))
    for name, n in unseen:
        if n <= room and could_hold(
            int((patients.outcomes[name].observed & ~taken[name]).sum()), n
        ):
            yield _Source(n, [name], None, Overlap("unknown", np.zeros(size, bool)))
    yield from linked


def _runs(marks: Iterator[Fingerprint], patients: Labelled, free: Flags) -> list[Flags]:
    """The unchanged runs of rows that the model file's own checksums know."""
    runs = []
    for mark in (mark for mark in marks if mark.outcome in patients.outcomes):
        y = patients.outcomes[mark.outcome].only(free)
        if (run := fingerprints.repeated(mark, patients.prepared, y)) is not None:
            runs.append(np.isin(np.arange(len(free)), run))
            free = free & ~runs[-1]
    return runs


def _choice(answers: Answers, answer: str) -> Choice:
    return Choice(Message(f"updating.earlier.{answer}"), answers.patch(earlier_patients=answer))


def _mixed_choice(answers: Answers) -> Choice:
    return Choice(Message("updating.earlier.mixed"), answers.patch(earlier_patients="some"))


def _absent_question(
    lost: Sequence[_Source], place: Place, answers: Answers, *, numbered: bool, learning: bool
) -> Question:
    new = Choice(Message("updating.earlier.none"), answers.patch(first_new_row=0))
    later = Choice(Message("updating.earlier.from_row"), answers.patch(first_new_row=BLANK))
    asked = Message("updating.earlier.absent", place, size=min(source.size for source in lost))
    held = all(source.roster for source in lost)
    advice = Message("updating.earlier.columns_differ" if held else "updating.earlier.restore")
    choices = (new, *[later] * numbered, *[_mixed_choice(answers)] * (not learning))
    return Question(asked, choices, evidence=(advice,))


def _coarse_question(
    coarse: Sequence[_Source], place: Place, answers: Answers, *, learning: bool
) -> Question:
    asked = Message("updating.earlier.coarse", place, size=sum(source.size for source in coarse))
    advice = Message("updating.earlier.number_them")
    held = _choice(answers, "all") if learning else _mixed_choice(answers)
    return Question(asked, (_choice(answers, "none"), held), evidence=(advice,))


def _partial_question(partial: Sequence[_Source], place: Place, answers: Answers) -> Question:
    count, size = sum(int(s.found.rows.sum()) for s in partial), sum(s.size for s in partial)
    asked = Message("updating.earlier.partial", place, count=count, size=size)
    batch = any(source.roster and source.roster.before for source in partial)
    safe = all(source.found.false_match_rate < SAFE_FALSE_MATCH_RATE for source in partial)
    choices = tuple(_choice(answers, each) for each in ("some", *["all"] * batch, "none"))
    return Question(asked, choices, choices[0] if safe else None)
