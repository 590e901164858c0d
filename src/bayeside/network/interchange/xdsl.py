"""The XDSL format of GeNIe and SMILE, for table and deterministic nodes.

A table runs through its first parent slowest, and the node's own state fastest: BayesFusion,
SMILE Programmer's Manual, "Multidimensional arrays".
"""

from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

import numpy as np

from bayeside.core.arrays import Floats
from bayeside.core.errors import DataError
from bayeside.core.messages import quoted
from bayeside.network.interchange import markup
from bayeside.network.interchange.draft import Draft, fill
from bayeside.network.interchange.layout import numbers, positions
from bayeside.network.interchange.names import IDENTIFIER
from bayeside.network.nodes import TableNode

SPELLING = IDENTIFIER, IDENTIFIER
COMMENT = markup.COMMENT

_STYLE = (
    '<interior color="e5f6f7"/><outline color="000080"/>'
    '<font color="000000" name="Arial" size="8"/>'
)


def parse(root: Element) -> Draft:
    if root.find("dynamic") is not None:
        raise DataError("It is a dynamic network. Unroll it in GeNIe, and save the result.")
    draft, elements = Draft(), root.findall("nodes/*")
    for element in elements:
        name = element.get("id", "")
        if element.tag not in ("cpt", "deterministic"):
            raise DataError(
                f"{quoted(name)} is a {quoted(element.tag)} node. Only general chance nodes and "
                "deterministic ones are read: change its type in GeNIe."
            )
        draft.declare(name, [state.get("id", "") for state in element.iterfind("state")])
    for element, (name, states) in zip(elements, draft.states.items(), strict=True):
        table = draft.table(name, markup.words(element, "parents"))
        if element.tag == "cpt":
            fill(table, markup.words(element, "probabilities"), name)
        else:
            _fill_certain(table, markup.words(element, "resultingstates"), states, name)
    by_agrum = any("aGrUM" in genie.get("app", "") for genie in root.iterfind("extensions/genie"))
    if by_agrum and any(len(parents) > 1 for parents, _ in draft.families.values()):
        raise DataError(
            "It was saved by aGrUM, whose XDSL tables can take their parents in the opposite "
            "order to GeNIe's. Save it as BIF or XMLBIF instead."
        )
    return draft


def write(nodes: Sequence[TableNode]) -> Iterator[str]:
    places, by_name = positions(nodes), {node.name: node for node in nodes}
    yield f'{markup.DECLARATION}\n<smile version="1.0" id="bayeside" numsamples="10000">\n<nodes>'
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
        raise DataError(f"{quoted(name)} needs one of its states for each row of its table.")
    chosen = np.reshape([places[result] for result in results], (*table.shape[:-1], 1))
    table[...] = chosen == np.arange(len(states))
