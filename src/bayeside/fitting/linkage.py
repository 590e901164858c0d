"""Record linkage on keyed hashes: which rows of a file are patients of an earlier source.

Each patient has several match keys, so that one edit spoils only some of them. Different patients
may have identical rows, so matches count only as far as they go beyond chance.
"""

import base64
import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import gammaln, logsumexp, pdtrc

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.fitting.fingerprints import Hashes, cell_codes, row_codes
from bayeside.model.outcome import Labelled, Outcome
from bayeside.model.roster import Roster
from bayeside.reading.screening import DATE, IDENTIFIER
from bayeside.reading.table import Table
from bayeside.reading.words import as_text, id_key

# The match keys: the identifier; findings and outcome; the findings alone; those that no rounding
# changes; and from BLOCKS on, findings and outcome without each block of columns in turn.
ID, ROW, FINDINGS, DISCRETE, BLOCKS = range(5)
MOST_BLOCKS = 6
# Matches this unlikely by chance are believed, and these are worth a question.
COINCIDENCE, SUSPICION = 1e-4, 1e-2
# A register given again may have lost this many of its rows, or this share.
LOST_ROWS, LOST_SHARE = 2, 0.1
# Where any file would match most of them, a shortfall above this share shows other patients.
SHORTFALL = 0.02
# A looser key is of no use where more than this share of the rows have a twin by it.
MOST_TWINS = 0.25
# A column with more values than this is a measurement. Measurements are linked, so their values
# may coincide this many times more often than if they were not.
FEW_VALUES, DEPENDENCE = 8, 5

Extent = Literal["all", "some", "none", "unknown"]


class Identifiers(NamedTuple):
    """A column that tells patients apart, with a text for each row, or "" for none."""

    name: str
    texts: Sequence[str]
    # A date may be written otherwise next time, so another value need not be another patient.
    stable: bool = True


@dataclass(frozen=True, eq=False)
class Overlap:
    """How much of a source a file holds, and the rows that are, or would be, its patients."""

    extent: Extent
    rows: Flags
    # The share of other patients who would be taken for one of these by chance.
    false_match_rate: float = 0.0


def identifiers_of(
    table: Table, aside: Mapping[str, object], rows: pd.Index, name: str | None = None
) -> Identifiers | None:
    """For these rows, the named column, or else the best of those that were set `aside`."""
    if not table.index.is_unique:
        return None
    names = [n for why in (IDENTIFIER, DATE) for n in sorted(aside) if aside[n] == why]
    for column in filter(None, map(table.find, [name] if name else names)):
        cells = table.cells(column).take(table.index.get_indexer(rows))
        if name or len(np.unique(cells.codes)) > len(rows) / 2:
            texts = np.array(list(map(_spelling, cells.texts)), object)
            return Identifiers(column, cells.spread(texts, "").tolist(), aside.get(column) != DATE)
    return None


def identifiers_in(index: pd.Index) -> Identifiers:
    """For a timeline's patients, who are indexed by their ids."""
    return Identifiers("id", [_spelling(as_text(each)) for each in index])


def _spelling(identifier: str) -> str:
    """A spreadsheet drops leading zeros."""
    return id_key(identifier).lstrip("0")


def roster_of(
    patients: Labelled,
    inputs: Iterable[str],
    identifiers: Identifiers | None,
    follows: int = 0,
    before: str | None = None,
) -> Roster:
    frame, outcomes = patients.prepared, list(patients.outcomes)
    columns = sorted(name for name in inputs if name in frame and frame[name].count())
    cells = _cells(patients, columns, outcomes[0])
    # It takes every row to work out the key, and yet the same patients give the same file.
    key = hashlib.sha256(np.sort(row_codes(cells)).tobytes()).hexdigest()[:16]
    discrete = [n for n in columns if frame[n].dtype == "category" or not (frame[n] % 1).any()]
    hashes = _match_keys(cells, np.isin(columns, discrete), identifiers, key)
    packed = base64.b64encode(hashes[:, np.lexsort(hashes)].astype("<u8").tobytes()).decode()
    name = identifiers.name if identifiers else None
    return Roster(follows, len(frame), outcomes, columns, discrete, name, key, packed, before)


def overlap(
    roster: Roster, patients: Labelled, identifiers: Identifiers | None, free: Flags
) -> Overlap:
    """Only the `free` rows may be matched: the others are patients of another source."""
    cells = _cells(patients, roster.columns, roster.outcomes[0])
    discrete = np.isin(roster.columns, roster.discrete)
    new, cells = _match_keys(cells, discrete, identifiers, roster.key)[:, free], cells[:, free]
    old = np.frombuffer(base64.b64decode(roster.hashes), "<u8").reshape(-1, roster.size)
    # A column that has gone spoils each key that it is part of.
    blocks = max(len(old) - BLOCKS, 1)
    gone = {at % blocks for at, name in enumerate(roster.columns) if name not in patients.prepared}
    intact = (
        [k for k in range(BLOCKS, len(old)) if gone == {k - BLOCKS}] if gone else [ROW, FINDINGS]
    )
    found = _overlap(old, new, cells, bool(identifiers and identifiers.stable), intact)
    rows = np.zeros(len(free), bool)
    rows[free] = found.rows
    return Overlap(found.extent, rows, found.false_match_rate)


def same_findings(roster: Roster, patients: Labelled, rows: Flags) -> Flags:
    """These rows, and all others that have the findings of one of them, whatever their outcome."""
    findings = row_codes(_cells(patients, roster.columns, roster.outcomes[0])[1:])
    return np.isin(findings, findings[rows])


def could_hold(rows: int, size: int) -> bool:
    """Whether a file is long enough to be a source of this size, given again."""
    return rows >= size - max(LOST_ROWS, LOST_SHARE * size)


def _overlap(old: Hashes, new: Hashes, cells: Hashes, stable: bool, intact: list[int]) -> Overlap:
    """`intact` is the strictest keys that the file has the columns for."""
    size, nobody = old.shape[1], np.zeros(new.shape[1], bool)
    if not len(nobody):
        return Overlap("none", nobody)
    chances = size * _row_probabilities(cells)
    rare = chances * len(chances) <= 1
    same_id = _paired([old[ID]], [new[ID]])
    if _identifiers_agree(old, new, int(same_id.sum())):
        both = [each[ID] + each[FINDINGS] for each in (old, new)]
        rows = _paired([both[0], old[ROW], old[ID]], [both[1], new[ROW] * rare, new[ID]])
        return Overlap("all" if could_hold(rows.sum(), size) else "some", rows)
    strict = intact[:1] or [ROW]
    exact = _paired(old[strict], new[strict])
    others = stable and old[ID].any() and new[ID].any() and not same_id.any()
    hits = int((exact & rare).sum())
    # A column may have been corrected throughout, but then the others must all match.
    whole = (k for k in range(ROW, len(old)) if could_hold(_among(old[k], new[k]).sum(), size))
    log_chance = min((_log_chance(old[k], new[k]) for k in {*intact, *whole}), default=0.0)
    by_rarity = pdtrc(hits - 1, DEPENDENCE * chances[rare].sum()) if hits else 1.0
    if log_chance > np.log(COINCIDENCE) and by_rarity > COINCIDENCE:
        # Rows as coarse as these match whoever the patients are: only a shortfall tells.
        contained = exact.sum() >= size - max(LOST_ROWS, SHORTFALL * size)
        unknown = contained if intact else could_hold(len(exact), size)
        suspect = exact.any() and log_chance < np.log(SUSPICION)
        extent: Extent = "unknown" if unknown else "some" if suspect else "none"
        return Overlap("none" if others else extent, exact, 1.0)
    # The looser keys find edited rows, where they would seldom find a stranger's.
    rates = {k: _twin_share(new[[k]][:, ~exact]) for k in range(ROW, len(old))}
    keys = [*strict, *(k for k in sorted(rates, key=rates.__getitem__) if rates[k] < MOST_TWINS)]
    rows, false_rate = _paired(old[keys], new[keys]), _twin_share(new[keys][:, ~exact])
    exact_rate = rates[strict[0]]
    for found, rate in ((rows, false_rate), (exact, exact_rate)):
        # Of the patients who are gone, that share has been matched with a stranger.
        if could_hold(size - int((size - found.sum()) / max(1 - rate, 1e-9)), size):
            return Overlap("all", rows, false_rate)
    if false_rate * (size - exact.sum()) < 0.5 and rows.any():
        return Overlap("some", rows, false_rate)
    return Overlap("some" if exact.any() else "unknown", exact, exact_rate)


def _cells(patients: Labelled, columns: Sequence[str], outcome: str) -> Hashes:
    """(column, patient), with the outcome first. What the file lacks is unknown."""
    frame = patients.prepared.reindex(columns=list(columns))
    y = patients.outcomes.get(outcome) or Outcome.of(np.full(len(frame), np.nan))
    return cell_codes(frame, columns, y)


def _match_keys(
    cells: Hashes, discrete: Flags, identifiers: Identifiers | None, key: str
) -> Hashes:
    """(match key, patient), by SipHash. A row with no identifier has 0 for it."""
    count = min(len(cells) - 1, MOST_BLOCKS) if len(cells) > 2 else 0
    parts = np.array([cells[0], *(row_codes(cells[1 + b :: count]) for b in range(count))])
    findings = row_codes(cells[1:])
    codes = [row_codes(np.array([cells[0], findings])), findings, row_codes(cells[1:][discrete])]
    codes += [row_codes(np.delete(parts, 1 + block, axis=0)) for block in range(count)]
    texts = np.array(identifiers.texts if identifiers else [""] * cells.shape[1], object)
    messages = [texts, *(each.astype("<u8").view("V8").astype(object) for each in codes)]
    hashes = np.array([pd.util.hash_array(m, hash_key=key, categorize=False) for m in messages])
    hashes[ID] *= texts != ""
    return hashes


def _paired(old: Sequence[Hashes] | Hashes, new: Sequence[Hashes] | Hashes) -> Flags:
    """The new rows that have a partner, one to one, by each key in turn. 0 matches nothing."""
    waiting, free = np.ones(len(old[0]), bool), np.ones(len(new[0]), bool)
    for theirs, ours in zip(old, new, strict=True):
        left, right = np.flatnonzero(waiting & (theirs > 0)), np.flatnonzero(free & (ours > 0))
        waiting[left[_among(theirs[left], ours[right])]] = False
        free[right[_among(ours[right], theirs[left])]] = False
    return ~free


def _among(these: Hashes, those: Hashes) -> Flags:
    """Of equal values, the first are taken, as many as `those` has."""
    order, those = np.argsort(these, kind="stable"), np.sort(those)
    ordered, found = these[order], np.empty(len(these), bool)
    there = np.searchsorted(those, ordered, "right") - np.searchsorted(those, ordered)
    found[order] = np.arange(len(these)) - np.searchsorted(ordered, ordered) < there
    return found


def _identifiers_agree(old: Hashes, new: Hashes, shared: int) -> bool:
    """Two registers may both number their rows from 1, so the findings must agree as well."""
    if not shared:
        return False
    for key in range(FINDINGS, len(old)):
        both = [(each[ID] + each[key]) * (each[ID] > 0) for each in (old, new)]
        agreeing = _paired(both[:1], both[1:])
        chance = np.mean(_multiplicity(new[key])) / new.shape[1]
        # Chernoff's bound, for all but a few agreeing.
        share = min(agreeing.mean() * len(agreeing) / shared, 1 - 1e-9)
        if share > max(chance, 1 - 2 * LOST_SHARE):
            gain = share * np.log(share / chance) + (1 - share) * np.log((1 - share) / (1 - chance))
            if -shared * gain < np.log(COINCIDENCE):
                return True
    return False


def _multiplicity(values: Hashes) -> Integers:
    codes = pd.factorize(values)[0]
    return np.asarray(np.bincount(codes)[codes])


def _twin_share(keys: Hashes) -> float:
    """Good and Turing's estimate of the chance that one more patient matches one of these."""
    twinned = np.any([_multiplicity(key) > 1 for key in keys], axis=0)
    return float(twinned.mean()) if twinned.size else 0.0


def _row_probabilities(cells: Hashes) -> Floats:
    """That another patient has a row's measurements. Gaps come together, so they do not count."""
    chances = np.ones(cells.shape[1])
    for column in cells:
        if len(pd.unique(column)) > FEW_VALUES:
            chances *= np.where(column == 1, 1, _multiplicity(column) / len(column))
    return chances


def _log_chance(old: Hashes, new: Hashes) -> float:
    """Of so many matches, were the pooled rows dealt to the two files at random.

    If the patients differ, equal rows fall within a file as readily as across. That holds however
    coarse or linked the columns are. The tail is Chernoff's bound.
    """
    pooled = np.unique_counts(np.concatenate([old, new])).counts
    share, tilts = len(old) / (len(old) + len(new)), np.geomspace(0.01, 20, 30)
    bound = -tilts * _among(old, new).sum()
    for total, patterns in zip(*np.unique_counts(pooled), strict=True):
        k = np.arange(total + 1)
        log_pmf = gammaln(total + 1) - gammaln(k + 1) - gammaln(total - k + 1)
        log_pmf += k * np.log(share) + (total - k) * np.log1p(-share)
        bound += patterns * logsumexp(log_pmf + np.outer(tilts, np.minimum(k, total - k)), axis=1)
    return float(bound.min())
