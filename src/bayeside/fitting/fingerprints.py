"""Knowing patients who were learned from before, without keeping them."""

import hashlib
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import gammaln

from bayeside.core.arrays import Integers
from bayeside.core.spelling import fold
from bayeside.fitting.discretisation import FEWEST_BEYOND
from bayeside.model.history import Fingerprint
from bayeside.model.outcome import Outcome

Hashes = NDArray[np.uint64]

# Rows count as seen before only if other patients would so rarely match them by chance.
COINCIDENCE = 1e-4
# A long checksum of the rows would let a guess at ten of them be confirmed. So the long one is
# of each column apart, and those of the rows and their order pass many wrong guesses.
TALLY_BITS, ROW_BITS, ORDER_BITS = 32, 12, 12


def fingerprint(frame: pd.DataFrame, names: Iterable[str], outcome: str, y: Outcome) -> Fingerprint:
    """Of the named columns of a typed frame, for the patients with an outcome."""
    recorded = without_lone_values(frame[y.observed].filter(items=list(names)))
    columns = tuple(sorted(recorded.columns))
    cells = cell_codes(frame, columns, y)[:, y.observed]
    rows = row_codes(cells)
    tallies, unordered = _short(_tallies(cells).sum(), TALLY_BITS), _short(rows.sum(), ROW_BITS)
    return Fingerprint(outcome, columns, len(rows), int(tallies), int(unordered), _order(rows))


def repeated(seen: Fingerprint, frame: pd.DataFrame, y: Outcome) -> Integers | None:
    """The positions of a run of rows, in any order, that is the batch `seen`."""
    known = np.flatnonzero(y.observed)
    if len(known) < seen.n or not all(name in frame for name in seen.columns):
        return None
    cells = cell_codes(frame, seen.columns, y)[:, y.observed]
    rows = row_codes(cells)
    matches = _short(_run_sums(_tallies(cells), seen.n), TALLY_BITS) == seen.tallies
    matches &= _short(_run_sums(rows, seen.n), ROW_BITS) == seen.rows
    if len(rows) == seen.n and matches[0] and _order(rows) == seen.order:
        return known
    for start in np.flatnonzero(matches)[:100].tolist():
        run = slice(start, start + seen.n)
        if _log_chance(cells[:, run], rows[run]) < np.log(COINCIDENCE / len(matches)):
            return known[run]
    return None


def cell_codes(frame: pd.DataFrame, columns: Sequence[str], y: Outcome) -> Hashes:
    """(column, patient). Numbers are cut to single precision, in which some formats save them."""
    cells = [y.event.astype(np.float32).view(np.uint32).astype(np.uint64)]
    for name in columns:
        column = frame[name].array
        if isinstance(column, pd.Categorical):
            words = [_digest(fold(str(level)).encode()) for level in column.categories.tolist()]
            cells.append(np.array([*words, 1], np.uint64)[column.codes])
        else:
            values = np.asarray(column, np.float64).clip(-1e38, 1e38).astype(np.float32) + 0
            cells.append(np.where(np.isnan(values), 1, values.view(np.uint32)).astype(np.uint64))
    return np.array(cells)


def row_codes(cells: Hashes) -> Hashes:
    rows = np.zeros(cells.shape[1], np.uint64)
    for column in cells:
        rows = pd.util.hash_array(rows + column + np.uint64(1), categorize=False)
    return rows


def _tallies(cells: Hashes) -> Hashes:
    """Per patient. Their sum does not depend on which values go together in a row."""
    tallies = np.zeros(cells.shape[1], np.uint64)
    for number, column in enumerate(cells):
        tallies += row_codes(np.array([np.full_like(column, number), cells[0], column]))
    return tallies


def _run_sums(hashes: Hashes, length: int) -> Hashes:
    sums = np.concatenate([np.zeros(1, np.uint64), hashes.cumsum()])
    return sums[length:] - sums[:-length]


def _order(rows: Hashes) -> int:
    return _digest(rows.astype("<u8").tobytes()) % 2**ORDER_BITS


def _digest(content: bytes) -> int:
    return int.from_bytes(hashlib.sha256(content).digest()[:4])


def _short(sums: Hashes, bits: int) -> Hashes:
    return sums >> np.uint64(64 - bits)


def _log_chance(cells: Hashes, rows: Hashes) -> float:
    """That as many other patients, with the same frequencies, would have just these rows."""
    n = len(rows)
    orders = gammaln(n + 1) - gammaln(np.unique_counts(rows).counts + 1).sum()
    tallies = (np.unique_counts(column).counts for column in cells)
    return float(orders + sum(counts @ np.log(counts / n) for counts in tallies))


def without_lone_values(frame: pd.DataFrame) -> pd.DataFrame:
    """A sum over the one or two patients who have a column would be their own values."""
    return frame.loc[:, frame.count() >= FEWEST_BEYOND]
