"""Rows that may be one patient: they share an identifier, or are copies beyond chance."""

from collections.abc import Iterator, Mapping
from functools import reduce
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayeside.core.arrays import Flags, Floats, Integers, as_floats
from bayeside.core.messages import Message
from bayeside.core.questions import Question, ask
from bayeside.reading.levels import read_categories
from bayeside.reading.screening import DATE, FREE_TEXT, IDENTIFIER, VERY_MANY, names_patients
from bayeside.reading.table import Table
from bayeside.reading.words import id_key
from bayeside.study import dictionary

# Copies: in each of the most varied columns, rows that agree on all the others must go this far
# from chance towards always agreeing on that one too; and, over those columns, this many SDs.
COLUMNS_TRIED, LEAST_EXCESS, LEAST_Z = 5, 0.5, 4.0
# A column that identifies patients has many values, each on few rows.
FEWEST_VALUES, MOST_ROWS_EACH = 20, 10
# An ordinary id on up to this share of the rows is a patient who often came back.
MOST_OF_ONE_PATIENT = 0.2
# Under an unknown heading, its repeats must agree on another column this often, beyond chance.
LEAST_AGREEMENT, BEYOND_CHANCE, MOST_PAIRS = 0.8, 1e-4, 200
# Two measurements agree within this share of their SD, as an age does a year later.
CLOSE = 0.15


class Repeats(NamedTuple):
    # Each row's patient, numbered from 0 in order of appearance.
    group: Integers
    # Likewise for rows that agree in every finding, if there are more than chance gives.
    same: Integers
    # Columns that were read as findings, but that number the patients.
    keys: tuple[str, ...]


def find_repeats(table: Table, findings: pd.DataFrame, aside: Mapping[str, Message]) -> Repeats:
    """`findings` is the table's typed predictors, and `aside` says why the others are none."""
    rows, links, keys = len(table), list[Integers](), []
    values = {str(name): as_floats(column) for name, column in findings.items()}
    traits = _Traits.of(findings, values)
    for name, codes, sure in _possible_keys(table, values, aside):
        if sure or traits.agree_within(codes, name):
            joined = _joined([*links, codes], rows)
            # A chain of shared telephones and birthdays must not leave too few groups to part.
            if names_patients(table, name) or np.bincount(joined).max() <= _largest_group(rows):
                links.append(codes)
                if name in values and _is_numbering(values[name]):
                    keys.append(name)
                count = int((np.bincount(codes + 1)[1:] > 1).sum())
                _say(Message("reading.repeats.shared", table.where(name), count=count))
    compared = [v for name, v in values.items() if name not in keys]
    # A village is no input, but it still tells two patients apart.
    for name in (name for name in table.columns if aside.get(name) == VERY_MANY):
        compared.append(as_floats(pd.Series(read_categories(table.field(name)))))
    if (same := _copied(compared, rows)) is None:
        return Repeats(_joined(links, rows), np.arange(rows), tuple(keys))
    return Repeats(_joined([*links, same], rows), same, tuple(keys))


def _say(message: Message) -> None:
    ask(Question(message, blocks=False))


def _largest_group(rows: int) -> float:
    return max(MOST_ROWS_EACH, rows / 20)


def _possible_keys(
    table: Table, values: Mapping[str, Floats], aside: Mapping[str, Message]
) -> Iterator[tuple[str, Integers, bool]]:
    """Columns with repeats: their codes, and whether they are identifiers by themselves."""
    for name in sorted(table.columns, key=lambda name: aside.get(name) != IDENTIFIER):
        if name in values:
            if dictionary.named(name) or (values[name] > np.floor(values[name])).any():
                continue
            codes = pd.factorize(values[name], sort=True)[0]
        elif aside.get(name) in (IDENTIFIER, FREE_TEXT, VERY_MANY, DATE):
            cells = table.field(name).cells
            spellings = np.array([id_key(text) for text in cells.texts], object)
            numbers, texts = pd.factorize(spellings, sort=True)
            codes = cells.spread(numbers, -1)
        else:
            continue
        sizes = np.bincount(codes + 1)[1:]
        sure = aside.get(name) == IDENTIFIER
        many, small = len(sizes) >= FEWEST_VALUES, sizes.sum() <= MOST_ROWS_EACH * len(sizes)
        # A "study id" with six values names studies.
        named = sure and (many or small) and names_patients(table, name)
        if not len(sizes) or not (named or (many and small)):
            continue
        # A filler, such as "0" or "unknown patient", joins nobody.
        filler = sizes > max(_largest_group(len(table)), 3 * np.median(sizes))
        if named and filler.any():
            filler &= ~(_like_the_rest(texts) & (sizes <= MOST_OF_ONE_PATIENT * len(table)))
        if (sizes[~filler] > 1).any():
            yield name, np.where(np.append(filler, True)[codes], -1, codes), sure


def _like_the_rest(ids: NDArray[np.object_]) -> Flags:
    """Whether each has letters and digits where most do, and is no run of one digit."""
    texts = pd.Series(ids, dtype=object)
    shapes = texts.str.replace(r"[^\W\d]+", "a", regex=True).str.replace(r"\d+", "0", regex=True)
    return np.asarray((shapes == shapes.mode()[0]) & ~texts.str.fullmatch(r"\D*(\d)\1*"))


class _Traits(NamedTuple):
    """The findings, any of which may stay the same from one admission to the next."""

    names: NDArray[np.str_]
    values: list[Floats]
    tolerance: Floats
    # How much a steady one counts. A category may simply be coarser, as a region is than a town.
    weight: Floats

    @classmethod
    def of(cls, findings: pd.DataFrame, values: Mapping[str, Floats]) -> "_Traits":
        measured = np.array([dtype != "category" for dtype in findings.dtypes], bool)
        sex = np.array([dictionary.named(n) is dictionary.entries()["sex"] for n in values], bool)
        spread = [np.nan_to_num(pd.Series(each[:1000]).std()) for each in values.values()]
        tolerance, weight = CLOSE * measured * spread, np.where(measured | sex, 1, 0.4)
        return cls(np.array(list(values), str), list(values.values()), tolerance, weight)

    def agree_within(self, codes: Integers, key: str) -> bool:
        """Whether rows with one value of `key` are more alike than rows with the next value.

        Neighbours are the yardstick, lest two related measurements pass for a patient's.
        """
        from scipy.special import bdtrc

        order = np.argsort(codes, kind="stable")[(codes < 0).sum() :]
        shared = np.diff(codes[order]) == 0
        within, between = (np.flatnonzero(kind) for kind in (shared, ~shared))
        if not self.values or not len(between):
            return False
        (hits, tries), (chance_hits, chance_tries) = (
            self._agreeing(order, at[:: len(at) // MOST_PAIRS + 1]) for at in (within, between)
        )
        chance = (chance_hits + 2) / (chance_tries + 3)
        steady = hits >= tries * (chance + LEAST_AGREEMENT * (1 - chance))
        unlikely = bdtrc(hits - 1, tries, chance) < BEYOND_CHANCE / len(self.values)
        return bool(self.weight[steady & unlikely & (self.names != key)].sum() >= 1)

    def _agreeing(self, order: Integers, at: Integers) -> tuple[Integers, Integers]:
        first, second = order[at], order[at + 1]
        gaps = np.abs([each[first] - each[second] for each in self.values])
        return (gaps <= self.tolerance[:, None]).sum(axis=1), (~np.isnan(gaps)).sum(axis=1)


def _is_numbering(values: Floats) -> bool:
    """Nearly consecutive, or long: otherwise it may be a patient's own steady measurement."""
    distinct = np.unique(values[~np.isnan(values)])
    return bool(np.ptp(distinct) < 1.2 * len(distinct) or distinct[0] >= 1e5)


def _copied(columns: list[Floats], rows: int) -> Integers | None:
    """A number for each distinct row, if identical rows are commoner than chance makes them.

    Among rows that agree on all columns but one, chance says how many agree on that one too.
    This allows for coarse columns and for links between them, which shuffling would not.
    """
    if len(columns) < 2:
        return None
    salts = np.random.default_rng(0).integers(2**63, size=len(columns), dtype=np.uint64)
    bits = (np.where(np.isnan(column), np.inf, column + 0.0).view(np.uint64) for column in columns)
    parts = [pd.util.hash_array(each ^ salt) for each, salt in zip(bits, salts, strict=True)]
    whole = reduce(np.add, parts)
    same = pd.factorize(whole)[0]
    if not (twinned := np.bincount(same)[same] > 1).any():
        return None
    shares = [np.bincount(codes)[codes] / rows for codes, _ in map(pd.factorize, parts)]
    scores = []
    for at in np.argsort([share.mean() for share in shares], kind="stable")[:COLUMNS_TRIED]:
        near = pd.factorize(whole - parts[at])[0]
        # Gaps come together without any copying, so they are no evidence.
        seen = ~np.isnan(columns[at])
        neighbours = np.bincount(near)[near[seen]] - 1
        chance = 1 - (1 - shares[at][seen]) ** neighbours
        excess = twinned[seen].sum() - chance.sum()
        if excess < LEAST_EXCESS * ((neighbours > 0).sum() - chance.sum()):
            return None
        # Twins come in pairs, which doubles the variance.
        scores.append(excess / np.sqrt(2 * (chance * (1 - chance)).sum() + 1e-9))
    return same if np.sum(scores) / np.sqrt(len(scores)) >= LEAST_Z else None


def _joined(links: list[Integers], rows: int) -> Integers:
    """Rows that share a code in any of these, at any remove, are one group."""
    if not links:
        return np.arange(rows)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    starts = np.concatenate([np.flatnonzero(codes >= 0) for codes in links])
    ends = []
    for codes in links:
        _, firsts, inverse = np.unique(codes, return_index=True, return_inverse=True)
        ends.append(firsts[inverse][codes >= 0])
    graph = coo_array((np.ones(len(starts)), (starts, np.concatenate(ends))), (rows, rows))
    return np.asarray(pd.factorize(connected_components(graph, directed=False)[1])[0])
