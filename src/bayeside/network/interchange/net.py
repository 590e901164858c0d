"""Hugin's NET language, for discrete chance nodes."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from bayeside.core.arrays import Floats
from bayeside.core.errors import DataError
from bayeside.core.messages import Message
from bayeside.network.interchange.parsing import ParsedNetwork, Tokens, fill, unquoted
from bayeside.network.interchange.writing import (
    IDENTIFIER,
    IDENTIFIER_OR_NUMBER,
    numbers,
    positions,
)
from bayeside.network.nodes import TableNode

# pgmpy takes the parents "lymph_node age" for the declaration of a node.
SPELLING = rf"(?!.*node$){IDENTIFIER}", IDENTIFIER_OR_NUMBER


def parse(text: str) -> ParsedNetwork:
    tokens = Tokens(text, "%.*", r'[{}();,|=]|[^\s{}();,|="%]+')
    parsed, tables = ParsedNetwork(weights=True), []
    if in_class := tokens.accept("class"):
        tokens.until("{")
    while tokens.current and not (in_class and tokens.accept("}")):
        if tokens.accept("net"):
            _attributes(tokens)
        elif tokens.accept("potential"):
            tokens.expect("(")
            tables.append((tokens.until(")"), _attributes(tokens)))
        elif tokens.accept("node") or (tokens.accept("discrete") and tokens.accept("node")):
            name = tokens.take()
            parsed.declare(name, _states(_attributes(tokens)))
        else:
            error = tokens.unexpected(Message("network.net.keyword"))
            if not (in_class and tokens.take() and tokens.accept("=")):
                raise DataError(Message("network.net.not_discrete", problem=error.messages))
            tokens.until(";")
    if tokens.current:
        raise tokens.unexpected(Message("network.net.end"))
    for header, attributes in tables:
        name, *parents = [token for token in header if token not in (",", "|")] or [""]
        if "data" not in attributes:
            raise DataError(Message("network.net.no_data", name=name))
        fill(parsed.table(name, parents), attributes["data"], name)
    return parsed


def write(nodes: Sequence[TableNode]) -> Iterator[str]:
    places = positions(nodes)
    bottom = max((y for _, y in places.values()), default=0) + 40
    yield "net\n{\n  node_size = (120 40);\n}"
    for node in nodes:
        x, y = places[node.name]
        states = " ".join(f'"{state}"' for state in node.states)
        yield f"node {node.name}\n{{\n  states = ({states});\n  position = ({x} {bottom - y});\n}}"
    for node in nodes:
        given = " | " * bool(node.parents) + " ".join(node.parents)
        yield f"potential ({node.name}{given})\n{{\n  data = {_nested(node.probabilities)};\n}}"


def _attributes(tokens: Tokens) -> dict[str, list[str]]:
    """Each attribute's values, without the brackets that group them."""
    tokens.expect("{")
    found = {}
    for key in tokens.block():
        tokens.expect("=")
        found[key] = [token for token in tokens.until(";") if token not in ("(", ")", ",")]
    return found


def _states(attributes: dict[str, list[str]]) -> list[str]:
    """Numbered, interval and Boolean nodes may leave their states unlabelled."""
    labels = [unquoted(token) for token in attributes.get("states", [])]
    values, kind = attributes.get("state_values", []), attributes.get("subtype")
    if kind == ["interval"]:
        values = [f"{low} - {high}" for low, high in pairwise(values)]
    elif kind == ["boolean"]:
        values = ["false", "true"]
    if len(values) != len(labels):
        values = [str(number) for number in range(len(labels))]
    return [label or value for label, value in zip(labels, values, strict=True)]


def _nested(cells: Floats) -> str:
    inside = numbers(cells) if cells.ndim == 1 else "\n    ".join(map(_nested, cells))
    return f"({inside})"
