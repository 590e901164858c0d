"""A frame of state names, as the codes that inference works on."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd

from bayeside.core import progress
from bayeside.core.arrays import Integers
from bayeside.core.errors import DataError, refuse
from bayeside.core.spelling import NO_WORDS, YES_WORDS, fold
from bayeside.network.network import Findings, Network

MOST_STRAYS_NAMED = 20
NO_CHANCE = (
    "the network gives those findings, together, a probability of zero. Correct one, or leave it "
    "blank."
)


def encode(network: Network, frame: pd.DataFrame) -> dict[str, Integers]:
    """The state numbers of each node that has a value in some row; -1 is unknown."""
    codes: dict[str, Integers] = {}
    problems = []
    for name, (column, values) in zip(
        _nodes_of(network, frame.columns), frame.items(), strict=True
    ):
        if name is None:
            continue
        if isinstance(values.dtype, pd.CategoricalDtype):
            found, labels = values.array.codes, values.dtype.categories
        else:
            found, labels = _factorized(values)
        states = network[name].states
        numbers = [_state_number(label, states) for label in labels.tolist()]
        for position, number in enumerate(numbers):
            if number is None and (rows := np.flatnonzero(found == position)).size:
                problems.append(
                    f"Column {column!r}, row {frame.index[rows[0]]}: {labels[position]!r} is not "
                    f"one of its states ({', '.join(states)}). Correct it, or leave it blank."
                )
        coded = np.array([-1 if n is None else n for n in (*numbers, -1)], np.int16).take(found)
        if coded.size and coded.max() >= 0:
            codes[name] = coded
    refuse(problems)
    return codes


def encode_patient(network: Network, findings: Findings) -> dict[str, int]:
    """One patient's known states, as numbers. Every name must be a node's."""
    frame = as_frame(findings)
    if len(frame) != 1:
        raise DataError(f"Give the findings of one patient; there are {len(frame):,} rows.")
    folded = {fold(name) for name in network.names}
    strays = [name for name in frame.columns if fold(str(name)) not in folded]
    refuse(f"The network has no node {name!r}." for name in strays)
    return {name: int(codes[0]) for name, codes in encode(network, frame).items()}


def as_frame(findings: Findings) -> pd.DataFrame:
    """A frame as it is, or one patient's findings as its only row."""
    if isinstance(findings, pd.DataFrame):
        return findings
    if not isinstance(findings, Mapping | pd.Series):
        raise DataError(
            "Give the findings as a pandas DataFrame, or as a dictionary for one patient, not as "
            f"{type(findings).__name__}."
        )
    return pd.DataFrame([dict(findings.items())], dtype=object)


def _factorized(values: pd.Series) -> tuple[Integers, pd.Index]:
    try:
        return pd.factorize(values)
    except TypeError:
        raise DataError(
            f"Column {values.name!r} holds lists or the like. Give one state to a cell, and "
            "several patients as a DataFrame."
        ) from None


def _nodes_of(network: Network, columns: pd.Index) -> list[str | None]:
    """The node that each column stands for, if any."""
    loose = defaultdict(list)
    for name in network.names:
        loose[fold(name)].append(name)
    nodes, strays, problems = [], [], []
    for column in map(str, columns.tolist()):
        matches = [column] if column in network else loose.get(fold(column), [])
        if len(matches) > 1:
            problems.append(
                f"Column {column!r} could stand for any of {matches}. Spell it exactly."
            )
        strays += [column] * (not matches)
        nodes.append(matches[0] if matches else None)
    twice = [name for name, count in Counter(nodes).items() if name and count > 1]
    refuse(problems + [f"Two columns stand for the node {name!r}. Remove one." for name in twice])
    if nodes and len(strays) == len(nodes):
        raise DataError(f"No column is a node of the network, such as {network.names[0]!r}.")
    if strays:
        from bayeside.core.messages import listing, suggestion

        absent = sorted(set(network.names).difference(nodes))
        hints = {column: suggestion(column, absent) for column in strays[:MOST_STRAYS_NAMED]}
        for column, hint in hints.items():
            if hint:
                progress.note(f"Column {column!r} is not a node, so it is left out.{hint}")
        # Any of the rest may be a finding under another name, unless only a target lacks one.
        if len(absent) > 1 and (rest := [column for column in strays if not hints.get(column)]):
            progress.note(f"These columns are not nodes, so they are left out: {listing(rest)}.")
    return nodes


def _state_number(label: object, states: Sequence[str]) -> int | None:
    if label in states:
        return states.index(label)
    folded = [fold(state) for state in states]
    for spellings in _spellings(fold(str(label))):
        if len(matches := [n for n, state in enumerate(folded) if state in spellings]) == 1:
            return matches[0]
    return None if str(label).strip() else -1


def _spellings(word: str) -> Iterator[frozenset[str]]:
    yield frozenset({word})
    with suppress(ValueError):
        word = f"{float(word):.15g}"
        yield frozenset({word})
    # A 0 or 1 is never taken for a word's synonym among numbered states.
    yield from (words - {"0", "1"} for words in (YES_WORDS, NO_WORDS) if word in words)
