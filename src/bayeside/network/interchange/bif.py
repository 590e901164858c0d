"""The Interchange Format for Bayesian Networks (BIF), and the dialects of bnlearn and pgmpy."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from bayeside.core.errors import DataError
from bayeside.core.messages import listing, quoted
from bayeside.network.interchange.draft import Draft, fill
from bayeside.network.interchange.layout import numbers
from bayeside.network.interchange.names import IDENTIFIER, IDENTIFIER_OR_NUMBER
from bayeside.network.interchange.tokens import Tokens, unquoted
from bayeside.network.nodes import TableNode

SPELLING = IDENTIFIER, IDENTIFIER_OR_NUMBER
COMMENT = "// {}"

# The parents' states, or "table" or "default"; then the numbers.
Entry = tuple[list[str] | str, list[str]]


def parse(text: str) -> Draft:
    word = r'(?:[^\s{}();,|"/]|/(?![/*]))++'
    tokens = Tokens(text, r"//.*|/\*(?s:.*?)(?:\*/|\Z)", rf"[{{}}();,|]|{word}")
    draft, tables = Draft(), []
    while tokens.current:
        if tokens.accept("network"):
            tokens.until("{")
            for _ in tokens.block():
                tokens.until(";")
        elif tokens.accept("variable"):
            name = _joined(tokens.until("{"))
            draft.declare(name, _states(tokens, name))
        elif tokens.accept("probability"):
            tokens.expect("(")
            tables.append((tokens.until(")"), list(_entries(tokens))))
        elif not tokens.accept(";"):
            raise tokens.unexpected("a BIF file's 'network', 'variable' or 'probability'")
    for header, entries in tables:
        _fill_table(draft, _family(header, draft), entries)
    return draft


def write(nodes: Sequence[TableNode]) -> Iterator[str]:
    states = {node.name: node.states for node in nodes}
    yield "network bayeside {\n}"
    for node in nodes:
        yield f"variable {node.name} {{"
        yield f"  type discrete [ {len(node.states)} ] {{ {', '.join(node.states)} }};\n}}"
    for node in nodes:
        given = " | " * bool(node.parents) + ", ".join(node.parents)
        yield f"probability ( {node.name}{given} ) {{"
        for row in np.ndindex(node.counts.shape[:-1]):
            label = ", ".join(states[p][n] for p, n in zip(node.parents, row, strict=True))
            yield f"  {f'({label})' if row else 'table'} {numbers(node.probabilities[row], ', ')};"
        yield "}"


def _states(tokens: Tokens, name: str) -> list[str]:
    states: list[str] = []
    for keyword in tokens.block():
        if keyword != "type":
            tokens.until(";")
            continue
        kind = re.fullmatch(r"discrete\[([0-9]{1,9})\]", "".join(tokens.until("{")))
        if not kind:
            raise DataError(f"{quoted(name)} must be of 'type discrete [ number of states ]'.")
        states = _items(tokens.until("}"), int(kind[1]))
        if len(states) != int(kind[1]):
            raise DataError(f"{quoted(name)} declares {kind[1]} states, but lists {len(states)}.")
    return states


def _entries(tokens: Tokens) -> Iterator[Entry]:
    tokens.expect("{")
    for keyword in tokens.block():
        label = tokens.until(")") if keyword == "(" else keyword
        words = [word for word in tokens.until(";") if word != ","]
        if label != "property":
            yield label, words


def _family(header: list[str], draft: Draft) -> list[str]:
    """The node, then its parents."""
    names = _items(["," if token == "|" else token for token in header], 1)
    if names and all(name in draft.states for name in names):
        return names
    return [unquoted(token) for token in header if token not in (",", "|")] or [""]


def _fill_table(draft: Draft, family: list[str], entries: list[Entry]) -> None:
    name, *parents = family
    table = draft.table(name, parents)
    places = [{state: n for n, state in enumerate(draft.states[parent])} for parent in parents]
    default = np.full(table.shape[-1], np.nan)
    for label, words in entries:
        if label == "default":
            cells = default
        elif label == "table":
            # Here the node's own state changes slowest.
            cells = np.moveaxis(table, -1, 0)
        else:
            states = [label] if isinstance(label, str) else _items(label, len(parents))
            row = [place.get(state, -1) for place, state in zip(places, states, strict=False)]
            if len(states) != len(parents) or -1 in row:
                raise DataError(
                    f"The table of {quoted(name)} has a row for {listing(states)}, which is not "
                    "one state of each of its parents."
                )
            cells = table[tuple(row)]
        if not np.isnan(cells).all():
            raise DataError(f"The table of {quoted(name)} gives a row twice. Remove one.")
        fill(cells, words, name)
    np.copyto(table, default, where=np.isnan(table))


def _items(tokens: list[str], expected: int) -> list[str]:
    """Commas are optional between names, unless names have spaces and no quotes."""
    if "," not in tokens and expected != 1:
        return [unquoted(token) for token in tokens]
    return [_joined(list(run)) for comma, run in groupby(tokens, ",".__eq__) if not comma]


def _joined(tokens: list[str]) -> str:
    return " ".join(map(unquoted, tokens))
