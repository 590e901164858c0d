"""The Interchange Format for Bayesian Networks (BIF), and the dialects of bnlearn and pgmpy."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np

from bayeside.core.errors import DataError
from bayeside.core.messages import Message, listing
from bayeside.network.interchange.parsing import ParsedNetwork, Tokens, fill, unquoted
from bayeside.network.interchange.writing import IDENTIFIER, IDENTIFIER_OR_NUMBER, numbers
from bayeside.network.nodes import TableNode

SPELLING = IDENTIFIER, IDENTIFIER_OR_NUMBER

# Tokens, and the text that they were read from.
Written = tuple[list[str], str]
# The parents' states, or "table" or "default"; then the numbers.
Entry = tuple[Written | str, list[str]]


def parse(text: str) -> ParsedNetwork:
    word = r'(?:[^\s{}();,|"/]|/(?![/*]))++'
    tokens = Tokens(text, r"//.*|/\*(?s:.*?)(?:\*/|\Z)", rf"[{{}}();,|]|{word}")
    parsed, tables = ParsedNetwork(), []
    while tokens.current:
        if tokens.accept("network"):
            tokens.until("{")
            for _ in tokens.block():
                tokens.until(";")
        elif tokens.accept("variable"):
            name = _joined(tokens.until("{"))
            parsed.declare(name, _states(tokens, name))
        elif tokens.accept("probability"):
            tokens.expect("(")
            tables.append((tokens.until(")"), list(_entries(tokens))))
        elif not tokens.accept(";"):
            raise tokens.unexpected(Message("network.bif.keyword"))
    for header, entries in tables:
        _fill_table(parsed, _family(header, parsed), entries)
    return parsed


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
            raise DataError(Message("network.bif.not_discrete", name=name))
        states = _state_names(tokens.written("}"), count := int(kind[1]))
        if len(states) != count:
            raise DataError(
                Message("network.bif.state_count", name=name, count=count, listed=len(states))
            )
    return states


def _entries(tokens: Tokens) -> Iterator[Entry]:
    tokens.expect("{")
    for keyword in tokens.block():
        label: Written | str = keyword
        words, text = tokens.written(";")
        if keyword == "(":
            # A state may hold brackets of its own, but no number does.
            end = max((n for n, word in enumerate(words) if word == ")"), default=None)
            if end is None:
                raise tokens.unexpected(")")
            label, words = (words[:end], text.rpartition(")")[0]), words[end + 1 :]
        if label != "property":
            yield label, [word for word in words if word != ","]


def _family(header: list[str], parsed: ParsedNetwork) -> list[str]:
    """The node, then its parents."""
    names = _items(["," if token == "|" else token for token in header], 1)
    if names and all(name in parsed.states for name in names):
        return names
    return [unquoted(token) for token in header if token not in (",", "|")] or [""]


def _fill_table(parsed: ParsedNetwork, family: list[str], entries: list[Entry]) -> None:
    name, *parents = family
    table = parsed.table(name, parents)
    places = [{state: n for n, state in enumerate(parsed.states[parent])} for parent in parents]
    default = np.full(table.shape[-1], np.nan)
    for label, words in entries:
        if label == "default":
            cells = default
        elif label == "table":
            # Here the node's own state changes slowest.
            cells = np.moveaxis(table, -1, 0)
        else:
            states = [label] if isinstance(label, str) else _state_names(label, len(parents))
            row = [place.get(state, -1) for place, state in zip(places, states, strict=False)]
            if len(states) != len(parents) or -1 in row:
                raise DataError(
                    Message("network.bif.unknown_row", name=name, states=listing(states))
                )
            cells = table[tuple(row)]
        if not np.isnan(cells).all():
            raise DataError(Message("network.bif.repeated_row", name=name))
        fill(cells, words, name)
    np.copyto(table, default, where=np.isnan(table))


def _state_names(written: Written, expected: int) -> list[str]:
    """bnlearn quotes nothing, so a comma between brackets, as in (55,90], is part of a state."""
    tokens, text = written
    if re.search(r"[][()]", text) and not re.search(r'"|/[/*]', text):
        names, open_name = [], list[str]()
        for part in text.split(","):
            inside = bool(open_name) != bool(len(re.findall(r"[][()]", part)) % 2)
            open_name.append(part)
            if not inside:
                names.append(" ".join(",".join(open_name).split()))
                open_name = []
        if len(names) == expected and not open_name:
            return names
    return _items(tokens, expected)


def _items(tokens: list[str], expected: int) -> list[str]:
    """Commas are optional between names, unless names have spaces and no quotes."""
    if "," not in tokens and expected != 1:
        return [unquoted(token) for token in tokens]
    return [_joined(list(run)) for comma, run in groupby(tokens, ",".__eq__) if not comma]


def _joined(tokens: list[str]) -> str:
    return " ".join(map(unquoted, tokens))
