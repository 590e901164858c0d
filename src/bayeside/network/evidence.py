"""A frame of state names, as the codes that inference works on."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TypeAlias

import numpy as np
import pandas as pd

from bayeside.core import progress
from bayeside.core.arrays import Integers
from bayeside.core.errors import DataError, refuse
from bayeside.core.messages import Message, listing, suggestion
from bayeside.core.spelling import NO_WORDS, YES_WORDS, fold
from bayeside.network.nodes import Dag

MOST_COLUMNS_SUGGESTED = 20

# A row per patient, or one patient's states by node.
Findings: TypeAlias = pd.DataFrame | pd.Series | Mapping[str, object]
# Each patient's state number, by node.
Evidence = Mapping[str, Integers]


def encode(network: Dag, frame: pd.DataFrame) -> dict[str, Integers]:
    """The state numbers of each node that has a value in some row; -1 is unknown."""
    codes: dict[str, Integers] = {}
    problems = []
    names = _nodes_of(network, frame.columns)
    for name, (column, values) in zip(names, frame.items(), strict=True):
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
                cell = {
                    "column": column,
                    "row": str(frame.index[rows[0]]),
                    "value": labels[position],
                }
                problems.append(Message("network.not_a_state", None, states=states, **cell))
        coded = np.array([-1 if n is None else n for n in (*numbers, -1)], np.int16).take(found)
        if coded.size and coded.max() >= 0:
            codes[name] = coded
    refuse(problems)
    return codes


def encode_patient(network: Dag, findings: Findings) -> dict[str, int]:
    """One patient's known states, as numbers. Every name must be a node's."""
    frame = as_frame(findings)
    if len(frame) != 1:
        raise DataError(Message("network.not_one_patient", count=len(frame)))
    folded = {fold(name) for name in network.names}
    unmatched = [name for name in frame.columns if fold(str(name)) not in folded]
    refuse(Message("network.no_node", name=name) for name in unmatched)
    return {name: int(codes[0]) for name, codes in encode(network, frame).items()}


def as_frame(findings: Findings) -> pd.DataFrame:
    """A frame as it is, or one patient's findings as its only row."""
    if isinstance(findings, pd.DataFrame):
        return findings
    if not isinstance(findings, Mapping | pd.Series):
        raise DataError(Message("network.not_findings", type=type(findings).__name__))
    return pd.DataFrame([dict(findings.items())], dtype=object)


def _factorized(values: pd.Series) -> tuple[Integers, pd.Index]:
    try:
        return pd.factorize(values)
    except TypeError:
        raise DataError(Message("network.nested_cells", column=values.name)) from None


def _nodes_of(network: Dag, columns: pd.Index) -> list[str | None]:
    """The node that each column stands for, if any."""
    loose = defaultdict(list)
    for name in network.names:
        loose[fold(name)].append(name)
    nodes, unmatched, problems = [], [], []
    for column in map(str, columns.tolist()):
        matches = [column] if column in network else loose.get(fold(column), [])
        if len(matches) > 1:
            problems.append(Message("network.ambiguous_column", column=column, matches=matches))
        unmatched += [column] * (not matches)
        nodes.append(matches[0] if matches else None)
    twice = [name for name, count in Counter(nodes).items() if name and count > 1]
    refuse(problems + [Message("network.repeated_column", name=name) for name in twice])
    if nodes and len(unmatched) == len(nodes):
        raise DataError(Message("network.no_columns", example=network.names[0]))
    if unmatched:
        absent = sorted(set(network.names).difference(nodes))
        hints = {
            column: suggestion(column, absent) for column in unmatched[:MOST_COLUMNS_SUGGESTED]
        }
        for column, hint in hints.items():
            if hint:
                progress.note(Message("network.misspelt_column", column=column, hint=hint))
        # Any of the rest may be a finding under another name, unless only a target lacks one.
        if len(absent) > 1 and (rest := [column for column in unmatched if not hints.get(column)]):
            progress.note(Message("network.unused_columns", columns=listing(rest)))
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
