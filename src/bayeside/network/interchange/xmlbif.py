"""XMLBIF 0.3. A table runs through its first GIVEN slowest, and the node's own state fastest."""

from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element
from xml.sax.saxutils import escape

from bayeside.core.errors import DataError
from bayeside.core.messages import quoted
from bayeside.network.interchange import markup
from bayeside.network.interchange.draft import Draft, fill
from bayeside.network.interchange.layout import numbers, positions
from bayeside.network.nodes import TableNode

SPELLING = (r"\S(?:.*\S)?",) * 2
COMMENT = markup.COMMENT


def parse(root: Element) -> Draft:
    if len(root.findall("network")) != 1:
        raise DataError("It should hold one XMLBIF <NETWORK>, or be an XDSL <smile> file.")
    draft = Draft()
    for variable in root.iterfind("network/variable"):
        name = "".join(markup.texts(variable, "name"))
        if variable.get("TYPE", variable.get("type", "")).lower() in ("decision", "utility"):
            raise DataError(f"{quoted(name)} is a decision or utility. Only chance nodes are read.")
        draft.declare(name, markup.texts(variable, "outcome"))
    for definition in root.iterfind("network/definition"):
        name = "".join(markup.texts(definition, "for"))
        table = draft.table(name, markup.texts(definition, "given"))
        fill(table, markup.words(definition, "table"), name)
    return draft


def write(nodes: Sequence[TableNode]) -> Iterator[str]:
    places = positions(nodes)
    yield f'{markup.DECLARATION}\n<BIF VERSION="0.3">\n<NETWORK>\n<NAME>bayeside</NAME>'
    for node in nodes:
        yield f'<VARIABLE TYPE="nature">\n  <NAME>{escape(node.name)}</NAME>'
        yield from (f"  <OUTCOME>{escape(state)}</OUTCOME>" for state in node.states)
        yield f"  <PROPERTY>position = {places[node.name]}</PROPERTY>\n</VARIABLE>"
    for node in nodes:
        yield f"<DEFINITION>\n  <FOR>{escape(node.name)}</FOR>"
        yield from (f"  <GIVEN>{escape(parent)}</GIVEN>" for parent in node.parents)
        yield f"  <TABLE>{numbers(node.probabilities)}</TABLE>\n</DEFINITION>"
    yield "</NETWORK>\n</BIF>"
