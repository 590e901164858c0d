"""The XML formats: XMLBIF 0.3, and GeNIe's XDSL for table and deterministic nodes.

In both, a table runs through its first parent slowest, and the node's own state fastest. For XDSL,
see BayesFusion's SMILE Programmer's Manual, "Multidimensional arrays".
"""

from collections.abc import Iterator, Sequence
from html import escape
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np

from bayeside.core.arrays import Floats
from bayeside.core.errors import DataError, LimitError
from bayeside.core.messages import Message
from bayeside.network.interchange.parsing import ParsedNetwork, fill
from bayeside.network.interchange.writing import IDENTIFIER, numbers, positions
from bayeside.network.nodes import TableNode

MOST_TAGS = 1_000_000
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'
XMLBIF_SPELLING = (r"\S(?:.*\S)?",) * 2
XDSL_SPELLING = IDENTIFIER, IDENTIFIER
_STYLE = (
    '<interior color="e5f6f7"/><outline color="000080"/>'
    '<font color="000000" name="Arial" size="8"/>'
)


def parse(text: str) -> ParsedNetwork:
    root = _root(text)
    return _parse_xdsl(root) if root.tag == "smile" else _parse_xmlbif(root)


def _root(text: str) -> Element:
    """With every tag in lower case. Nothing that the file itself defines is expanded."""
    if text.count("<") > MOST_TAGS:
        raise LimitError(Message("network.xml.too_many_tags", limit=MOST_TAGS))
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.buffer_text = parser.specified_attributes = True
    parser.StartElementHandler = lambda tag, attributes: builder.start(tag.lower(), attributes)
    parser.EndElementHandler = lambda tag: builder.end(tag.lower())
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = parser.SkippedEntityHandler = _refuse_entity
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise DataError(Message("network.xml.malformed", reason=str(error))) from None
    return builder.close()


def _texts(element: Element, *tags: str) -> list[str]:
    """The text of each child that has one of these tags."""
    return [(child.text or "").strip() for child in element if child.tag in tags]


def _words(element: Element, tag: str) -> list[str]:
    return " ".join(_texts(element, tag)).split()


def _refuse_entity(name: str, *_: object) -> NoReturn:
    raise DataError(Message("network.xml.entity", name=name[:60]))


def _parse_xmlbif(root: Element) -> ParsedNetwork:
    if len(root.findall("network")) != 1:
        raise DataError(Message("network.xml.no_network"))
    parsed = ParsedNetwork()
    for variable in root.iterfind("network/variable"):
        name = "".join(_texts(variable, "name"))
        if variable.get("TYPE", variable.get("type", "")).lower() in ("decision", "utility"):
            raise DataError(Message("network.xml.not_chance", name=name))
        parsed.declare(name, _texts(variable, "outcome"))
    for definition in root.iterfind("network/definition"):
        name = "".join(_texts(definition, "for"))
        table = parsed.table(name, _texts(definition, "given"))
        fill(table, _words(definition, "table"), name)
    return parsed


def write_xmlbif(nodes: Sequence[TableNode]) -> Iterator[str]:
    places = positions(nodes)
    yield f'{DECLARATION}\n<BIF VERSION="0.3">\n<NETWORK>\n<NAME>bayeside</NAME>'
    for node in nodes:
        yield f'<VARIABLE TYPE="nature">\n  <NAME>{escape(node.name, quote=False)}</NAME>'
        yield from (f"  <OUTCOME>{escape(state, quote=False)}</OUTCOME>" for state in node.states)
        yield f"  <PROPERTY>position = {places[node.name]}</PROPERTY>\n</VARIABLE>"
    for node in nodes:
        yield f"<DEFINITION>\n  <FOR>{escape(node.name, quote=False)}</FOR>"
        yield from (f"  <GIVEN>{escape(parent, quote=False)}</GIVEN>" for parent in node.parents)
        yield f"  <TABLE>{numbers(node.probabilities)}</TABLE>\n</DEFINITION>"
    yield "</NETWORK>\n</BIF>"


def _parse_xdsl(root: Element) -> ParsedNetwork:
    if root.find("dynamic") is not None:
        raise DataError(Message("network.xdsl.dynamic"))
    parsed, elements = ParsedNetwork(), root.findall("nodes/*")
    for element in elements:
        name = element.get("id", "")
        if element.tag not in ("cpt", "deterministic"):
            raise DataError(Message("network.xdsl.node_type", name=name, tag=element.tag))
        parsed.declare(name, [state.get("id", "") for state in element.iterfind("state")])
    for element, (name, states) in zip(elements, parsed.states.items(), strict=True):
        table = parsed.table(name, _words(element, "parents"))
        if element.tag == "cpt":
            fill(table, _words(element, "probabilities"), name)
        else:
            _fill_certain(table, _words(element, "resultingstates"), states, name)
    by_agrum = any("aGrUM" in genie.get("app", "") for genie in root.iterfind("extensions/genie"))
    if by_agrum and any(len(parents) > 1 for parents, _ in parsed.families.values()):
        raise DataError(Message("network.xdsl.by_agrum"))
    return parsed


def write_xdsl(nodes: Sequence[TableNode]) -> Iterator[str]:
    places, by_name = positions(nodes), {node.name: node for node in nodes}
    yield f'{DECLARATION}\n<smile version="1.0" id="bayeside" numsamples="10000">\n<nodes>'
    for node in (by_name[name] for name in places):
        yield f'  <cpt id="{node.name}">'
        yield from (f'    <state id="{state}"/>' for state in node.states)
        if node.parents:
            yield f"    <parents>{' '.join(node.parents)}</parents>"
        yield f"    <probabilities>{numbers(node.probabilities)}</probabilities>\n  </cpt>"
    yield '</nodes>\n<extensions>\n<genie version="1.0" app="Bayeside" name="bayeside">'
    for name, (x, y) in places.items():
        position = f"<position>{x} {y} {x + 120} {y + 40}</position>"
        yield f'  <node id="{name}"><name>{name}</name>{_STYLE}{position}</node>'
    yield "</genie>\n</extensions>\n</smile>"


def _fill_certain(table: Floats, results: list[str], states: Sequence[str], name: str) -> None:
    places = {state: number for number, state in enumerate(states)}
    if len(results) * len(states) != table.size or not places.keys() >= set(results):
        raise DataError(Message("network.xdsl.deterministic_states", name=name))
    chosen = np.reshape([places[result] for result in results], (*table.shape[:-1], 1))
    table[...] = chosen == np.arange(len(states))
