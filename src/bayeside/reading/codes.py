"""Numbers that may stand for "not measured": zeros, and codes such as 999 or -1."""

from collections.abc import Sequence

import numpy as np

from bayeside.core.arrays import Flags, Floats, Integers
from bayeside.core.messages import Message
from bayeside.core.questions import Question, ask
from bayeside.reading.cells import Field
from bayeside.reading.impossible import MOST_SLIPS, likely_units
from bayeside.reading.words import plain_number

# Sentinels: numbers that registers use for "not measured".
NINES = (99, 99.9, 99.99, 999, 999.9, 999.99, 9999, 9999.9, 99999, 999999, 9999999, 99999999)
NEGATIVES = (-1, -7, -8, -9, -77, -88, -98, -888, *(-code for code in NINES))
_RARER = (77, 88, 97, 98, 777, 888, 997, 998, 7777, 8888, 9997, 9998)
# Codes that real values, of an enzyme say, may exceed.
_HEAPED = (999, 9999)
_HIGH = frozenset((9, *NINES, *_RARER))
# Fewer doubtful zeros than this share hardly move a curve, whatever they mean.
_FEW_ZEROS = 0.02


def without_codes(field: Field, numbers: Floats) -> Floats:
    """The distinct values, less any likely code, which is asked about. A range allows any."""
    known = ~np.isnan(numbers) & ~np.isin(numbers, field.declared.real)
    if field.declared.range or known.sum() < 3:
        return numbers
    values, positions = np.unique(numbers[known], return_inverse=True)
    counts = np.bincount(positions, field.cells.counts[known]).astype(np.int64)
    codes = _labelled_codes(field, values)
    rest = ~np.isin(values, codes)
    values, counts = values[rest], counts[rest]
    if counts.sum() >= 10:
        codes += _outlying_codes(values, counts)
    why = Message("reading.sentinel.outlying" if codes else "reading.sentinel.heaped")
    for i in np.flatnonzero(np.isin(values, _HEAPED)).tolist() if len(values) >= 10 else ():
        nearby = np.delete(counts, i)[max(i - 5, 0) : i + 5]
        if counts[i] >= 5 + 2 * nearby.max() and values[i] not in codes:
            codes.append(values[i])
    if not codes:
        return numbers
    coded = np.isin(numbers, codes)
    ask_about_codes(field, field.cells.spread(coded, False), codes, why)
    return np.where(coded, np.nan, numbers)


def ask_about_codes(field: Field, rows: Flags, codes: Sequence[float], why: Message) -> None:
    written = [int(code) if code % 1 == 0 else float(code) for code in sorted(codes)]
    missing = field.choice(Message("reading.choice.not_measured"), missing=written)
    real = field.choice(Message("reading.choice.real"), real=[*field.declared.real, *written])
    # A lone 9 or 99 may well be an extreme patient.
    safe = all(code < 0 or code > 100 for code in codes) or rows.sum() >= 5 * len(codes)
    message = field.quote(rows, "reading.sentinel", why=why)
    field.fault("code", rows, message, (missing, real), missing if safe else None)


def _labelled_codes(field: Field, values: Floats) -> list[float]:
    """Values that the file names, in whatever language, far beyond those that it does not."""
    named = np.isin(values, [plain_number(code) for code in field.cells.labels])
    if not named.any() or len(rest := values[~named]) < 3:
        return []
    margin = 3 * np.median(np.diff(rest))
    apart = (values > rest[-1] + margin) | (values < min(rest[0] - margin, 0))
    return list(values[named & apart])


def without_zeros(field: Field, numbers: Floats) -> Floats:
    """The distinct values, less a zero that is likely to mean "not measured", which is asked about.

    A true zero is the first step of its scale, as in a count. This one is a heap apart.
    """
    declared, zero, counts = field.declared, numbers == 0, field.cells.counts
    if not zero.any() or (numbers < 0).any() or declared.zero_is_real or declared.range:
        return numbers
    if field.model and (field.model.usual is None or field.model.usual[0] <= 0):
        return numbers
    others = np.repeat(numbers[numbers > 0], counts[numbers > 0])
    entry, units = likely_units(field.name, declared, others, field.model)
    in_arrest = bool(entry and "stops" in entry.traits)
    impossible = bool(entry and all(entry.possible_in(unit)[0] > 0 for unit in units))
    if not impossible and not _is_apart(others, known_scale=entry is not None):
        return numbers
    count = counts[zero].sum()
    total, rows = count + len(others), field.cells.spread(zero, False)
    missing = field.choice(Message("reading.choice.not_measured"), missing=[0])
    real = field.choice(Message("reading.choice.real"), zero_is_real=True)
    few = _FEW_ZEROS * total
    if impossible and not in_arrest:
        if count <= MOST_SLIPS * total:
            return numbers  # to be left out with any other impossible value
    elif count < 3 or count <= few + 3 * np.sqrt(few) * in_arrest:
        if not field.model:
            message = field.describe("reading.zeros_kept", count=count)
            field.on_note(message)
            ask(Question(message, (missing, real), real, blocks=False))
        return numbers
    message = field.describe("reading.zeros", count=count, share=count / total)
    suggested = missing if impossible and not in_arrest else None
    field.fault("code", rows, message, (missing, real), suggested)
    return np.where(zero, np.nan, numbers)


def _is_apart(others: Floats, *, known_scale: bool) -> bool:
    """Whether the positive values stop well short of zero, by their own size and fineness."""
    if len(steps := np.diff(np.unique(others))) < 8:
        return False
    least, median = others.min(), np.median(others)
    # A few halves among whole years do not make the scale finer.
    grids = 10.0 ** np.arange(-3, 2)
    scaled = others[:: len(others) // 500 + 1, None] / grids
    step = grids[np.isclose(scaled, scaled.round()).mean(axis=0) > 0.8].max(initial=steps.min())
    return bool(least >= 5 * step and least > median / (5 if known_scale else 30))


def _outlying_codes(values: Floats, counts: Integers) -> list[float]:
    """The likely codes among sorted distinct values."""
    start, stop = 0, len(values)
    while stop - start > 2 and values[start] in NEGATIVES:
        start += 1
    while stop - start > 2 and values[stop - 1] in _HIGH:
        stop -= 1
    # Real values may happen to be codes too, so try each place where the codes could begin.
    low, high = start, stop
    while high < len(values):
        if _is_high_outlier(values[high:], counts[high:].sum(), values[start:high]):
            break
        high += 1
    while low and not _is_low_outlier(values[low - 1], counts[:low].sum(), values[low:high]):
        low -= 1
    return [*values[:low].tolist(), *values[high:].tolist()]


def _is_high_outlier(codes: Floats, count: int, rest: Floats) -> bool:
    gap = (codes[0] - rest[-1]) / (rest[-1] - rest[0])
    if codes[0] == 9:
        # A count may reach 9 once; a short list of codes from 0 or 1 does not jump there.
        listed = rest[0] <= 1 and (rest % 1 == 0).all()
        return bool(gap >= 1 and listed and (count >= 3 or len(rest) == 2))
    if not np.isin(codes, NINES).any():
        return bool(gap > 3 and (count >= 3 or len(rest) == 2))
    if codes[0] < 100:
        return bool(gap > (0.5 if count >= 5 else 1) and rest[-1] < 90)
    return bool(gap > (0.1 if count >= 3 else 0.5))


def _is_low_outlier(code: float, count: int, rest: Floats) -> bool:
    gap = rest[0] - code
    if rest[0] < 0:
        return bool(code <= -77 and gap > rest[-1] - rest[0])
    if code < -1:
        return bool(count >= 2 or gap > 3 * np.median(np.diff(rest[:10])))
    # On a scale that runs through zero, -1 is one more step.
    return bool(gap > (1.5 if count >= 3 else 5) * np.median(np.diff(rest[:10])))
